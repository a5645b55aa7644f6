"""What a run shows in the terminal: progress, messages and the closing table."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

from bakeoff.config.model import Cell, Comparison
from bakeoff.config.text import shown
from bakeoff.scoring.summary import Summary
from bakeoff.store.results import Finding, RunRecord
from bakeoff.terminal import harmless, say

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_PLAIN_EVERY_S = 10


def say_warnings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.level == "warning":
            say(f"Warning: {finding.where}: {finding.message}")


def read_summary(comparison: Comparison) -> Summary:
    return msgspec.json.decode((comparison.folder / "summary.json").read_bytes(), type=Summary)


def print_closing(comparison: Comparison) -> None:
    from rich.console import Console

    from bakeoff.reports.terminal import print_summary

    print_summary(read_summary(comparison), Console())
    print(f"\nReport: {shown(comparison.folder / 'report.html', comparison.project)}", flush=True)


class RunProgress:
    """A bar for each lane on a terminal; elsewhere, a line now and then."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self._totals = Counter(cell.lane.name for cell in cells)
        self._counts: dict[str, Counter[str]] = {lane: Counter() for lane in self._totals}
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._said_at = time.monotonic()
        self._lock = threading.Lock()

    def start(self) -> None:
        if not (self._totals and sys.stderr.isatty()):
            return
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        name, tally = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[tally]}")
        columns = (name, BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn(), tally)
        self._bars = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
        for lane, total in self._totals.items():
            self._tasks[lane] = self._bars.add_task(harmless(lane), total=total, tally="")
        self._bars.start()

    def note(self, run: RunRecord) -> None:
        with self._lock:
            if (counts := self._counts.get(run.lane)) is None:
                return
            counts[run.status] += 1
            if self._bars:
                self._bars.update(self._tasks[run.lane], completed=counts.total(), tally=_tally(counts))
            elif time.monotonic() - self._said_at > _PLAIN_EVERY_S:
                self._said_at = time.monotonic()
                done = sum(self._counts.values(), Counter[str]())
                say(f"{done.total()} of {self._totals.total()} cells: {_tally(done)}")

    def stop(self) -> None:
        if self._bars:
            self._bars.stop()


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[status]} {status}" for status in ("pass", "fail", "error") if counts[status])
