"""How far a run has come, read from its files alone, so that it does not matter what or where runs it."""

import os
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec

from bakeoff.store.records import Failure
from bakeoff.store.results import JudgeRecord, RunRecord, Status
from bakeoff.workflow.live import LIVE_FILE, PULSE_FILE, PULSE_S, LiveCell, LiveRun, is_unpriced

SILENCE_S = 10 * PULSE_S  # after this long with no pulse, the run was killed
UNREADABLE = (OSError, msgspec.DecodeError, UnicodeDecodeError)
_TAIL_BYTES = 4096
_RECENT = 5


def _title(cell: LiveCell) -> str:
    return f"{cell.case} · {cell.lane}" + (f" · repeat {cell.repeat}" if cell.repeat > 1 else "")


@dataclass
class LaneProgress:
    name: str
    model: str
    harness: str
    ended: Counter[Status]
    known_usd: float
    unpriced: bool
    running: int = 0
    waiting: int = 0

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
    cell: LiveCell
    written_ns: int
    status: Status
    failure: Failure | None
    duration_s: float | None
    usd: float  # in this run
    unpriced: bool

    @property
    def title(self) -> str:
        return _title(self.cell)


@dataclass(frozen=True)
class Progress:
    alive: bool
    lanes: list[LaneProgress]
    calls: list[Call] = field(default_factory=list)
    recent: list[Ended] = field(default_factory=list)  # the last first
    unjudged: int = 0
    spent_usd: float | None = None  # in this run, with the judge
    unpriced: bool = False
    budget_usd: float | None = None
    elapsed_s: float | None = None
    left_s: float | None = None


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
        elapsed_s = max(0, time.time() - datetime.fromisoformat(self.run.started_at).timestamp())
        return Progress(
            alive=alive,
            lanes=list(lanes.values()),
            calls=[Call(self._name(path), log) for path, log in logs.items()],
            recent=self._ended[: -_RECENT - 1 : -1],
            unjudged=len(self._unjudged),
            spent_usd=sum(ended.usd for ended in self._ended) + sum(filter(None, self._judge_usd.values())),
            unpriced=any(ended.unpriced for ended in self._ended) or None in self._judge_usd.values(),
            budget_usd=self.run.budget_usd,
            elapsed_s=elapsed_s if alive else None,
            left_s=self._time_left(elapsed_s) if alive else None,
        )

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
                    run = msgspec.json.decode(written[1], type=RunRecord)
                    usd = max(0, run.charge.known_usd - cell.known_usd)
                    new.append(Ended(cell, written[0], run.status, run.failure, run.duration_s, usd, is_unpriced(run)))
                    del self._waiting[cell.path]
        self._ended += sorted(new, key=lambda ended: ended.written_ns)
        for path in self._unjudged - self._waiting.keys():
            if written := self._written(path, "judge"):
                with suppress(*UNREADABLE):
                    receipts = msgspec.json.decode(written[1], type=JudgeRecord).receipts
                    self._judge_usd |= {r.attempt: r.charge.usd for r in receipts if r.time >= self.run.started_at}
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

    def _time_left(self, elapsed_s: float) -> float | None:
        """At the pace so far. Cells that need no call are over too quickly to count."""
        done = sum(ended.cell.to_call for ended in self._ended)
        left = sum(cell.to_call for cell in self._waiting.values())
        return elapsed_s / done * left if done and left else None
