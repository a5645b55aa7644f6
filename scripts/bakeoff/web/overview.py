"""All comparisons of a project, as its results folder has them: running, stopped or finished."""

import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import msgspec

from bakeoff.decision.summary import Summary, Verdict
from bakeoff.history.charges import EarlierCharge, earlier_charges
from bakeoff.pipeline.live import LIVE_FILE, UNREADABLE, Checked
from bakeoff.reports.document import error_notes
from bakeoff.reports.tables import is_tested
from bakeoff.scoring.lane_summary import LaneSummary
from bakeoff.store.store import Store
from bakeoff.web.progress import Follower, LaneProgress, Progress


@dataclass(frozen=True)
class Listed:
    """One comparison in the dashboard's list."""

    folder: Path
    name: str
    changed_ns: int
    progress: Progress
    round: str | None
    settled_usd: tuple[tuple[str, float], ...]  # each lane's charges as of `changed_ns`
    checked: Checked
    summary: Summary | None = None  # once it is finished

    @property
    def state(self) -> str:
        if self.summary:
            return "incomplete" if self.errors else "finished"
        return "running" if self.progress.alive else "refused" if self.progress.refusal else "stopped"

    @property
    def errors(self) -> list[tuple[str, str | None]]:
        """What kept cells or verdicts from a result, each with its next step."""
        return [(note.text, note.next_step) for note in error_notes(self.summary)] if self.summary else []

    @property
    def earlier(self) -> dict[str, EarlierCharge]:
        """By lane. All history is read for it, so only once, and only for a comparison that is shown."""
        return _earlier(self.folder, self.changed_ns, self.name, self.round, self.settled_usd)

    @property
    def changed(self) -> datetime:
        return datetime.fromtimestamp(self.changed_ns / 1e9)

    @property
    def decisions(self) -> dict[str, Verdict]:
        """By lane or policy. A race or an olympiad decides nothing."""
        return self.summary.verdicts if self.summary and self.summary.recommendation else {}

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()


@lru_cache(maxsize=32)
def _earlier(
    folder: Path, changed_ns: int, name: str, round: str | None, settled_usd: tuple[tuple[str, float], ...]
) -> dict[str, EarlierCharge]:
    return earlier_charges(Store(folder.with_name("evidence")), name, round, dict(settled_usd))


class Overview:
    """The comparisons of a project, read anew when their files change."""

    def __init__(self, results: Path) -> None:
        self._results = results
        self._followers: dict[Path, Follower] = {}
        self._finished: dict[Path, Listed] = {}
        self._lock = threading.Lock()

    def comparisons(self) -> list[Listed]:
        """Those that are running first, then the latest."""
        with self._lock:
            found = [self._under_way(folder) or self._ended(folder) for folder in self._results.glob("*/")]
        return sorted(filter(None, found), key=lambda one: (one.state != "running", -one.changed_ns))

    def _under_way(self, folder: Path) -> Listed | None:
        try:
            started_ns = (folder / LIVE_FILE).stat().st_ctime_ns
            if folder not in self._followers or self._followers[folder].started_ns != started_ns:
                self._followers[folder] = Follower(folder)
        except UNREADABLE:
            self._followers.pop(folder, None)
            return None
        follower = self._followers[folder]
        run, settled = follower.run, tuple((lane.name, lane.known_usd) for lane in follower.run.lanes)
        return Listed(folder, run.name, started_ns, follower.progress(), run.round, settled, run.checked)

    def _ended(self, folder: Path) -> Listed | None:
        with suppress(*UNREADABLE):
            path = folder / "summary.json"
            written_ns = path.stat().st_mtime_ns
            if folder not in self._finished or self._finished[folder].changed_ns != written_ns:
                summary = msgspec.json.decode(path.read_bytes(), type=Summary)
                progress = _final_progress(summary)
                settled = tuple((lane.name, lane.known_usd) for lane in progress.lanes)
                self._finished[folder] = Listed(
                    folder, summary.name, written_ns, progress, summary.round, settled, _checked(summary), summary
                )
            return self._finished[folder]
        return None


def _checked(summary: Summary) -> Checked:
    if all(lane.basis == "checks" and not lane.unchecked for lane in summary.lanes.values()):
        return "all"
    return "some" if is_tested(summary) and summary.mode != "race" else "none"


def _final_progress(summary: Summary) -> Progress:
    lanes, cost = [_final(name, lane) for name, lane in summary.lanes.items()], summary.comparison_cost
    return Progress(alive=False, lanes=lanes, spent_usd=cost.total_usd, unpriced=not cost.exact)


def _final(name: str, lane: LaneSummary) -> LaneProgress:
    not_run = sum(
        failure.count
        for failure in lane.failures
        if failure.detail in ("not_run", "no_answer", "budget", "stopped_early")
    )
    passes = lane.accepted + lane.unchecked
    return LaneProgress(
        name=name,
        model=lane.model,
        harness=lane.harness,
        ended=Counter({"pass": passes, "fail": lane.scored - passes, "error": lane.errors + lane.left - not_run}),
        known_usd=lane.known_charge_usd,
        unpriced=lane.provider_charge is None,
        waiting=not_run,
    )
