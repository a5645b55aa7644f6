"""All comparisons of a project, as its results folder has them: running, stopped or finished."""

import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from bakeoff.reports.passages import why_no_decisions
from bakeoff.scoring.summary import LaneSummary, Summary, Versus
from bakeoff.web.progress import UNREADABLE, Follower, LaneProgress, Progress
from bakeoff.workflow.live import LIVE_FILE


@dataclass(frozen=True)
class Listed:
    folder: Path
    name: str
    changed_ns: int
    progress: Progress
    summary: Summary | None = None  # once it is finished

    @property
    def state(self) -> str:
        return "finished" if self.summary else "running" if self.progress.alive else "stopped"

    @property
    def changed(self) -> datetime:
        return datetime.fromtimestamp(self.changed_ns / 1e9)

    @property
    def decisions(self) -> dict[str, Versus]:
        """By candidate. A race or an olympiad decides nothing."""
        return self.summary.versus_baseline if self.summary and not why_no_decisions(self.summary) else {}

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()


class Overview:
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
        return Listed(folder, follower.run.name, started_ns, follower.progress())

    def _ended(self, folder: Path) -> Listed | None:
        with suppress(*UNREADABLE):
            path = folder / "summary.json"
            written_ns = path.stat().st_mtime_ns
            if folder not in self._finished or self._finished[folder].changed_ns != written_ns:
                summary = msgspec.json.decode(path.read_bytes(), type=Summary)
                progress = Progress(False, [_final(name, lane) for name, lane in summary.lanes.items()])
                self._finished[folder] = Listed(folder, summary.name, written_ns, progress, summary)
            return self._finished[folder]
        return None


def _final(name: str, lane: LaneSummary) -> LaneProgress:
    not_run = sum(failure.count for failure in lane.failures if failure.detail in ("not_run", "no_answer"))
    return LaneProgress(
        name=name,
        model=lane.model,
        harness=lane.harness,
        ended=Counter({"pass": lane.passes, "fail": lane.scored - lane.passes, "error": lane.errors - not_run}),
        known_usd=lane.cost.spent.provider,
        unpriced=lane.provider_charge is None,
        waiting=not_run,
    )
