"""What a run shows in the terminal: progress, messages and the closing table."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import msgspec

from bakeoff.config.model import Cell, Comparison
from bakeoff.config.text import shown
from bakeoff.decision.summary import Summary
from bakeoff.engine.session import Session
from bakeoff.pipeline.live import sentences, so_far
from bakeoff.store.results import Finding, RunRecord
from bakeoff.terminal import say
from bakeoff.words import printable

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.progress import Progress, TaskID

_PLAIN_EVERY_S = 10
_LOOK_EVERY_S = 0.5


def say_warnings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.level == "warning":
            say(f"Warning: {finding.where}: {finding.message}")


def read_summary(comparison: Comparison) -> Summary:
    return msgspec.json.decode((comparison.folder / "summary.json").read_bytes(), type=Summary)


def print_closing(comparison: Comparison) -> None:
    from rich.console import Console

    from bakeoff.reports.document import document
    from bakeoff.reports.races import read_race
    from bakeoff.reports.terminal import print_document

    print_document(document(read_summary(comparison), read_race(comparison)), Console())
    print(f"\nReport: {shown(comparison.folder / 'report.html', comparison.project)}", flush=True)


class RunProgress:
    """A bar for each lane on a terminal; elsewhere, a line now and then. Both say which lanes wait, and why."""

    def __init__(self, cells: Iterable[Cell], session: Session) -> None:
        cells = list(cells)
        self._totals = Counter(cell.lane.name for cell in cells)
        self._proved = {cell.case.name for cell in cells if cell.case.is_proved_by_checks}
        self._counts: dict[str, Counter[str]] = {lane: Counter() for lane in self._totals}
        self._noted: dict[tuple[str, str, int], str] = {}  # a search comes back to the cells that it put off
        self._session = session
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._said_at, self._said_done = time.monotonic(), 0
        self._holdups: dict[str, str] = {}  # by lane, shown below the bars
        self._told: set[str] = set()  # the lanes that a line has named
        self._stops_told: set[str] = set()
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    def start(self) -> None:
        self._session.on_run = self._note
        if self._totals and sys.stderr.isatty():
            self._start_bars()
        threading.Thread(target=self._keep_showing, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        if self._bars:
            self._bars.stop()

    def _start_bars(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
        from rich.text import Text

        name, tally = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[tally]}")
        columns = (name, BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn(), tally)

        class Bars(Progress):
            """The terminal's progress bars."""

            def get_renderables(bars) -> Iterator["RenderableType"]:
                yield from super().get_renderables()
                yield from (Text(printable(line), "yellow") for line in sentences(self._holdups))

        self._bars = Bars(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
        for lane, total in self._totals.items():
            self._tasks[lane] = self._bars.add_task(printable(lane), total=total, tally="")
        self._bars.start()

    def _note(self, run: RunRecord) -> None:
        with self._lock:
            if (counts := self._counts.get(run.lane)) is None:
                return
            if earlier := self._noted.pop(cell := (run.case, run.lane, run.repeat), None):
                counts[earlier] -= 1
            if (status := so_far(run, run.case in self._proved)) != "not run":
                self._noted[cell] = status
                counts[status] += 1
            if self._bars:
                self._bars.update(self._tasks[run.lane], completed=counts.total(), tally=_tally(counts))

    def _keep_showing(self) -> None:
        while not self._stopped.wait(_LOOK_EVERY_S):
            if caller := self._session.caller:
                stops = {lane: why for lane, why in caller.stops().items() if lane not in self._stops_told}
                self._stops_told |= stops.keys()
                for sentence in sentences(stops):
                    say(sentence)
                self._holdups = caller.waits()
            if not self._bars:
                self._say_line(self._holdups)

    def _say_line(self, holdups: dict[str, str]) -> None:
        """A lane's first wait is said at once. Otherwise a line needs time to have passed, and something new."""
        with self._lock:
            done = sum(self._counts.values(), Counter[str]())
        is_due = time.monotonic() - self._said_at > _PLAIN_EVERY_S and (holdups or done.total() > self._said_done)
        if is_due or holdups.keys() - self._told:
            self._said_at, self._said_done = time.monotonic(), done.total()
            self._told |= holdups.keys()
            count = f"{done.total():,} of {self._totals.total():,} cells" + (f": {_tally(done)}" if done else "")
            say(" | ".join([count, *sentences(holdups)] if self._totals else sentences(holdups)))


def _tally(counts: Counter[str]) -> str:
    return ", ".join(
        f"{counts[status]:,} {status}" for status in ("pass", "answered", "fail", "error") if counts[status]
    )
