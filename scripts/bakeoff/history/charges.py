"""What a comparison's lanes were charged for answers that it no longer shows."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from bakeoff.store.history import HistoryReader, history_dirs
from bakeoff.store.store import Store


class EarlierCharge(NamedTuple):
    """What a lane's earlier answers cost."""

    known_usd: float = 0
    unpriced: bool = False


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
