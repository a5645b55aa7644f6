"""What a comparison's lanes were charged for answers that it no longer shows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bakeoff.config.digests import digest
from bakeoff.store.history import (
    PREFIX,
    STOPPED,
    HistoryReader,
    Outcomes,
    PastLane,
    PastOutcome,
    history_dir,
    history_dirs,
)
from bakeoff.store.records import now
from bakeoff.store.results import RunRecord
from bakeoff.store.store import Store


class EarlierCharge(NamedTuple):
    """What a lane's earlier answers cost."""

    known_usd: float = 0
    unpriced: bool = False


def record_stopped(store: Store, comparison: str, round: str | None, runs: Iterable[RunRecord]) -> None:
    """Keeps the charges of a run that wrote no report. After an edit, no later report would have them."""
    by_lane = defaultdict(list)
    for run in runs:
        if run.attempts and run.attempts[0].evidence != "manual" and run.charge.sources:
            by_lane[run.lane, digest(run.attempts[0].settings)].append(run)
    for (name, lane_id), own in by_lane.items():
        record_dir, settings = history_dir(store, comparison, round, lane_id), own[0].attempts[0].settings
        known = HistoryReader().latest(record_dir)
        new = (run for run in own if run.key not in known or known[run.key][0].left_out == STOPPED)
        if cells := tuple(map(_charge_only, new)):
            lane = PastLane(id=lane_id, name=name, model=settings["model"], harness="", provider="", settings={})
            record_dir.append(PREFIX, Outcomes(at=now(), comparison=comparison, round=round, lane=lane, cells=cells))


def _charge_only(run: RunRecord) -> PastOutcome:
    first = run.attempts[0]
    charge = None if run.charge.usd is None else run.paid_usd
    return PastOutcome(
        key=run.key,
        attempt=first.id,
        at=first.started_at,
        case=run.case,
        left_out=STOPPED,
        charge_usd=charge,
        task_type="",
        prompt="",
        checks="",
    )


def earlier_charges(
    store: Store, comparison: str, round: str | None, current_usd: Mapping[str, float]
) -> dict[str, EarlierCharge]:
    """By lane: the charges in other rounds, and for answers of this round that an edit has replaced.

    `current_usd` is what each lane's present answers cost. History may or may not have them yet.
    """
    reader, unpriced = HistoryReader(), set()
    usd: dict[tuple[str, bool], float] = defaultdict(float)
    for record_dir in history_dirs(store):
        for outcome, record in reader.latest(record_dir).values():
            if record.comparison == comparison:
                usd[record.lane.name, record.round == round] += outcome.charge_usd or 0
                if record.round != round and outcome.charge_usd is None:
                    unpriced.add(record.lane.name)
    return {
        lane: EarlierCharge(usd[lane, False] + max(0, usd[lane, True] - current), lane in unpriced)
        for lane, current in current_usd.items()
    }
