"""What a run leaves for the dashboard: what it set out to do, and a sign that it is still alive.

The dashboard could not learn either from the lock: trying it would turn away a run that starts at that moment.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

import msgspec

from bakeoff.config.model import Comparison
from bakeoff.engine.staleness import Staleness
from bakeoff.errors import UserError
from bakeoff.grouping import grouped
from bakeoff.history.charges import record_stopped
from bakeoff.pipeline.build import Build
from bakeoff.scoring.outcomes import NOT_RUN
from bakeoff.store.files import write_atomic
from bakeoff.store.records import FORMAT, Record, now
from bakeoff.store.results import RunRecord
from bakeoff.store.store import Store

LIVE_FILE = ".live.json"  # from the start of a run until the outputs are written
PULSE_FILE = ".pulse"  # touched for as long as the run lives. It holds the Holdups
REFUSAL_FILE = ".refusal"  # the error that ended the last run, until the next one starts
PULSE_S = 2
UNREADABLE = (OSError, msgspec.DecodeError, UnicodeDecodeError)
SoFar = Literal["pass", "answered", "fail", "error", "not run"]


class LiveLane(Record, frozen=True, kw_only=True):
    """A lane as the dashboard is told of it when a run starts."""

    name: str
    model: str
    harness: str
    kept: dict[SoFar, int]  # the cells that this run leaves as they are
    known_usd: float  # before this run
    unpriced: bool


class LiveCell(Record, frozen=True, kw_only=True):
    """A cell that the run is about to work on, as the dashboard is told of it."""

    path: str
    case: str
    lane: str
    repeat: int
    to_run: bool
    to_call: bool
    to_judge: bool
    proved: bool = True  # its checks can say that an answer is right
    known_usd: float  # before this run
    user_usd: float = 0  # likewise, of the lane that plays the user


class LiveRun(Record, frozen=True, kw_only=True):
    """.live.json"""

    schema_version: int = FORMAT
    name: str
    started_at: str
    budget_usd: float | None
    round: str | None = None
    lanes: tuple[LiveLane, ...]
    cells: tuple[LiveCell, ...]  # only those with something to do


class Holdups(Record, frozen=True, kw_only=True):
    """What the terminal says of the lanes that get nowhere, as sentences."""

    stops: tuple[str, ...] = ()
    waits: tuple[str, ...] = ()


def sentences(holdups: Mapping[str, str]) -> tuple[str, ...]:
    """One for each holdup, after the lanes that it holds up."""
    lanes = grouped(holdups, holdups.__getitem__)
    return tuple(f"{', '.join(names)}: {holdup}" for holdup, names in lanes.items())


def so_far(run: RunRecord, proved: bool) -> SoFar:
    """How the delivered answer stands before the judge and people have spoken."""
    if run.status == "error":
        return "not run" if run.failure and run.failure.detail in NOT_RUN else "error"
    return "fail" if not run.passes_as_delivered else "pass" if proved else "answered"


def is_unpriced(run: RunRecord) -> bool:
    return bool(run.charge.sources) and run.charge.usd is None


def user_usd(run: RunRecord) -> float:
    return run.user_charge.known_usd if run.user_charge else 0


def _live_run(comparison: Comparison, staleness: Staleness) -> LiveRun:
    calls = {cell.path for cell, _ in staleness.calls}
    runs: dict[str, list[RunRecord]] = defaultdict(list)
    kept: dict[str, Counter[SoFar]] = defaultdict(Counter)
    cells = []
    for cell in comparison.cells:
        run, stale = staleness.runs[cell.path], staleness.stale.get(cell.path, ())
        runs[run.lane].append(run)
        to_run, to_judge = "run" in stale, comparison.judge is not None and "judge" in stale
        if not to_run:
            kept[run.lane][so_far(run, cell.case.is_proved_by_checks)] += 1
        if to_run or to_judge:
            cells.append(
                LiveCell(
                    path=cell.path,
                    case=run.case,
                    lane=run.lane,
                    repeat=run.repeat,
                    to_run=to_run,
                    to_call=cell.path in calls,
                    to_judge=to_judge,
                    proved=cell.case.is_proved_by_checks,
                    known_usd=run.paid_usd,
                    user_usd=user_usd(run),
                )
            )
    lanes = tuple(
        LiveLane(
            name=lane.name,
            model=lane.model,
            harness=lane.harness,
            kept=dict(kept[lane.name]),
            known_usd=sum(run.paid_usd for run in runs[lane.name]),
            unpriced=any(map(is_unpriced, runs[lane.name])),
        )
        for lane in comparison.lanes
    )
    return LiveRun(
        name=comparison.name,
        started_at=now(),
        budget_usd=comparison.budget_usd,
        round=comparison.round,
        lanes=lanes,
        cells=tuple(cells),
    )


def _keep_charges_of_last_run(comparison: Comparison) -> None:
    """If it was stopped. The files of its cells are about to be written anew."""
    folder, runs = comparison.folder, []
    try:
        last = msgspec.json.decode((folder / LIVE_FILE).read_bytes(), type=LiveRun)
    except UNREADABLE:
        return
    for cell in last.cells:
        with suppress(*UNREADABLE):
            runs.append(msgspec.json.decode((folder / "cells" / cell.path / "run.json").read_bytes(), type=RunRecord))
    own = (run for run in runs if run.attempts and run.attempts[0].round == last.round)
    record_stopped(Store(comparison.evidence_folder), last.name, last.round, own)


class Heartbeat:
    """Make one only while holding the comparison's lock."""

    def __init__(self, build: Build) -> None:
        comparison = build.comparison
        self._folder, self._session = comparison.folder, build.session
        self._stopped = threading.Event()
        _keep_charges_of_last_run(comparison)
        (self._folder / REFUSAL_FILE).unlink(missing_ok=True)
        write_atomic(self._folder / PULSE_FILE, b"")
        write_atomic(self._folder / LIVE_FILE, msgspec.json.encode(_live_run(comparison, build.staleness)))
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.stop(reported=error is None, refusal=error if isinstance(error, UserError) else None)

    def _beat(self) -> None:
        while not self._stopped.wait(PULSE_S):
            caller = self._session.caller
            said = Holdups(stops=sentences(caller.stops()), waits=sentences(caller.waits())) if caller else Holdups()
            with suppress(OSError, UserError, UnicodeEncodeError):
                write_atomic(self._folder / PULSE_FILE, msgspec.json.encode(said))

    def stop(self, *, reported: bool, refusal: UserError | None = None) -> None:
        self._stopped.set()
        self._thread.join()
        if refusal:
            with suppress(OSError, UserError):
                write_atomic(self._folder / REFUSAL_FILE, str(refusal).encode(errors="replace"))
        for name in (LIVE_FILE, PULSE_FILE) if reported else (PULSE_FILE,):
            with suppress(OSError):
                (self._folder / name).unlink()
