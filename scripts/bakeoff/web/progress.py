"""How far a run has come, read from its files alone, so that it does not matter what or where runs it."""

import os
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec

from bakeoff.pipeline.live import (
    LIVE_FILE,
    PULSE_FILE,
    PULSE_S,
    REFUSAL_FILE,
    UNREADABLE,
    Holdups,
    LiveCell,
    LiveRun,
    SoFar,
    is_unpriced,
    so_far,
    user_usd,
)
from bakeoff.store.records import Failure
from bakeoff.store.results import JudgeRecord, RunRecord

SILENCE_S = 10 * PULSE_S  # after this long with no pulse, the run was killed
_TAIL_BYTES = 4096
_RECENT = 5


def _title(cell: LiveCell) -> str:
    return f"{cell.case} · {cell.lane}" + (f" · repeat {cell.repeat}" if cell.repeat > 1 else "")


@dataclass
class LaneProgress:
    """How far one lane is in the current run."""

    name: str
    model: str
    harness: str
    ended: Counter[SoFar]
    known_usd: float
    unpriced: bool
    running: int = 0
    waiting: int = 0
    left_s: float | None = None  # at its own pace; null until one of its calls has ended
    calls_left: int = 0

    @property
    def cells(self) -> int:
        return self.ended.total() + self.running + self.waiting


@dataclass(frozen=True)
class Call:
    """One that is in flight."""

    title: str
    log: Path

    @property
    def tail(self) -> str:
        with suppress(OSError), self.log.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return ("…" if start else "") + file.read(_TAIL_BYTES).decode(errors="replace").rstrip()
        return ""


@dataclass(frozen=True)
class Ended:
    """A cell that the current run has finished."""

    cell: LiveCell
    written_ns: int
    status: SoFar
    failure: Failure | None
    duration_s: float | None
    usd: float  # in this run
    user_usd: float  # likewise, of the lane that plays the user
    unpriced: bool
    log: str | None  # of its last call, below the evidence folder

    @classmethod
    def of(cls, cell: LiveCell, written_ns: int, run: RunRecord) -> "Ended":
        usd, for_user = max(0, run.paid_usd - cell.known_usd), max(0, user_usd(run) - cell.user_usd)
        status = so_far(run, cell.proved)
        failure = None if status in ("pass", "answered") else run.failure
        return cls(cell, written_ns, status, failure, run.duration_s, usd, for_user, is_unpriced(run), last_log(run))

    @property
    def title(self) -> str:
        return _title(self.cell)


@dataclass(frozen=True)
class Progress:
    """How far a run is, as its files show."""

    alive: bool
    lanes: list[LaneProgress]
    calls: list[Call] = field(default_factory=list)
    recent: list[Ended] = field(default_factory=list)  # the last first
    holdups: Holdups = field(default_factory=Holdups)
    unjudged: int = 0
    judge_left_s: float | None = None  # null until it has given a verdict
    spent_usd: float | None = None  # in this run, with the judge
    unpriced: bool = False
    budget_usd: float | None = None
    elapsed_s: float | None = None
    refusal: str | None = None  # the error that ended the run

    @property
    def left_s(self) -> float | None:
        """The slowest lane's, or the judge's."""
        known = (left for left in (self.judge_left_s, *(lane.left_s for lane in self.lanes)) if left is not None)
        return max(known, default=None)

    @property
    def not_run(self) -> int:
        """Cells that the search had no need of, or the budget no room for."""
        return sum(lane.ended["not run"] for lane in self.lanes)

    @property
    def has_unknown_pace(self) -> bool:
        lanes = any(lane.calls_left and lane.left_s is None for lane in self.lanes)
        return lanes or bool(self.unjudged and self.judge_left_s is None)


def last_log(run: RunRecord) -> str | None:
    calls = sorted((*run.attempts, *run.errors), key=lambda attempt: attempt.started_at)
    return calls[-1].log if calls else None


class Follower:
    """Follows one run. A cell's file is read once, when it has been written; until then it costs one stat a look."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with (folder / LIVE_FILE).open("rb") as file:
            # The file system's own clock, since a cluster's nodes each have another.
            self.started_ns = os.fstat(file.fileno()).st_ctime_ns
            self.run = msgspec.json.decode(file.read(), type=LiveRun)
        self._waiting = {cell.path: cell for cell in self.run.cells if cell.to_run}
        self._unjudged = {cell.path for cell in self.run.cells if cell.to_judge}
        self._ended: list[Ended] = []
        self._judge_usd: dict[str, float | None] = {}  # by attempt
        self._judged = 0  # cells that took a call

    def progress(self) -> Progress:
        alive = self._is_alive()
        self._catch_up()
        lanes = {
            lane.name: LaneProgress(
                lane.name, lane.model, lane.harness, Counter(lane.kept), lane.known_usd, lane.unpriced
            )
            for lane in self.run.lanes
        }
        for ended in self._ended:
            lane = lanes[ended.cell.lane]
            lane.ended[ended.status] += 1
            lane.known_usd += ended.usd
            lane.unpriced |= ended.unpriced
        logs = self._running_logs() if alive else {}
        for path, cell in self._waiting.items():
            lanes[cell.lane].running += path in logs
            lanes[cell.lane].waiting += path not in logs
            lanes[cell.lane].calls_left += cell.to_call
        elapsed_s = max(0, time.time() - datetime.fromisoformat(self.run.started_at).timestamp())
        for lane in lanes.values() if alive else ():
            lane.left_s = self._time_left(lane, elapsed_s)
        return Progress(
            alive=alive,
            lanes=list(lanes.values()),
            calls=[Call(self._name(path), log) for path, log in logs.items()],
            recent=self._ended[: -_RECENT - 1 : -1],
            holdups=self._holdups() if alive else Holdups(),
            unjudged=len(self._unjudged),
            judge_left_s=self._judge_time_left(elapsed_s) if alive else None,
            spent_usd=sum(one.usd + one.user_usd for one in self._ended) + sum(filter(None, self._judge_usd.values())),
            unpriced=any(ended.unpriced for ended in self._ended) or None in self._judge_usd.values(),
            budget_usd=self.run.budget_usd,
            elapsed_s=elapsed_s if alive else None,
            refusal=None if alive else self._refusal(),
        )

    def _holdups(self) -> Holdups:
        with suppress(*UNREADABLE):
            return msgspec.json.decode((self._folder / PULSE_FILE).read_bytes(), type=Holdups)
        return Holdups()

    def _refusal(self) -> str | None:
        with suppress(*UNREADABLE):
            return (self._folder / REFUSAL_FILE).read_text(encoding="utf-8")
        return None

    def _is_alive(self) -> bool:
        with suppress(OSError):
            return time.time() - (self._folder / PULSE_FILE).stat().st_mtime < SILENCE_S
        return False

    def _written(self, path: str, step: str) -> tuple[int, bytes] | None:
        # Plain strings: making a Path for each of 10,000 cells would take longer than their stats.
        name = f"{self._folder}/cells/{path}/{step}.json"
        try:
            written_ns = os.stat(name).st_ctime_ns  # noqa: PTH116
            return (written_ns, Path(name).read_bytes()) if written_ns >= self.started_ns else None
        except OSError:
            return None

    def _catch_up(self) -> None:
        new = []
        for cell in list(self._waiting.values()):
            if written := self._written(cell.path, "run"):
                with suppress(*UNREADABLE):
                    new.append(Ended.of(cell, written[0], msgspec.json.decode(written[1], type=RunRecord)))
                    del self._waiting[cell.path]
        self._ended += sorted(new, key=lambda ended: ended.written_ns)
        for path in self._unjudged - self._waiting.keys():
            if written := self._written(path, "judge"):
                with suppress(*UNREADABLE):
                    receipts = msgspec.json.decode(written[1], type=JudgeRecord).receipts
                    new_calls = {r.attempt: r.charge.usd for r in receipts if r.time >= self.run.started_at}
                    self._judge_usd |= new_calls
                    self._judged += bool(new_calls)
                    self._unjudged.remove(path)

    def _running_logs(self) -> dict[str, Path]:
        """By cell. Those that a killed run left behind are older than this run."""
        logs = {}
        for log in sorted((self._folder / "running").glob("*.log")):
            with suppress(OSError):
                if log.stat().st_ctime_ns >= self.started_ns:
                    logs[log.stem.replace(",", "/")] = log
        return logs

    def _name(self, path: str) -> str:
        cell = self._waiting.get(path)
        return _title(cell) if cell else path

    def _time_left(self, lane: LaneProgress, elapsed_s: float) -> float | None:
        """At the lane's pace since its first call began. Cells that need no call are over too quickly to count."""
        done = [one for one in self._ended if one.cell.lane == lane.name and one.cell.to_call]
        if not (done and lane.calls_left):
            return None
        began_s = min((one.written_ns - self.started_ns) / 1e9 - (one.duration_s or 0) for one in done)
        return max(0, elapsed_s - max(0, began_s)) / len(done) * lane.calls_left

    def _judge_time_left(self, elapsed_s: float) -> float | None:
        """At its pace since the run began, since it works beside the lanes."""
        return elapsed_s / self._judged * len(self._unjudged) if self._judged and self._unjudged else None
