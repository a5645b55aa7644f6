"""All comparisons of a project, as its results folder has them: running, stopped or finished."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec

from bakeoff.decision.summary import Summary
from bakeoff.history.charges import EarlierCharge, earlier_charges
from bakeoff.pipeline.live import LIVE_FILE, UNREADABLE
from bakeoff.reports.document import Document, document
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
    summary: Summary | None = None  # once it is finished

    @property
    def state(self) -> str:
        if self.summary:
            return "incomplete" if self.document.errors or self.not_run else "finished"
        return "running" if self.progress.alive else "refused" if self.progress.refusal else "stopped"

    @cached_property
    def document(self) -> Document:
        """What the report says, once it is finished."""
        assert self.summary
        return document(self.summary)

    @property
    def not_run(self) -> int:
        return sum(lane.waiting for lane in self.progress.lanes)

    @property
    def earlier(self) -> dict[str, EarlierCharge]:
        """By lane. All history is read for it, so only once, and only for a comparison that is shown."""
        return _earlier(self.folder, self.changed_ns, self.name, self.round, self.settled_usd)

    @property
    def changed(self) -> datetime:
        return datetime.fromtimestamp(self.changed_ns / 1e9)

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()


def rechecks_by_comparison(listed: Sequence[Listed]) -> dict[str, list[Listed]]:
    """The finished ones, by the name of the comparison that they recheck, with the latest log first."""
    found = defaultdict(list)
    for one in listed:
        if one.summary and (recheck := one.summary.recheck):
            found[recheck.of].append((recheck.period[-10:] or f"{one.changed:%Y-%m-%d}", one.changed_ns, one))
    return {name: [one for *_, one in sorted(own, key=lambda entry: entry[:2])][::-1] for name, own in found.items()}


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

    def outdated(self, listed: Sequence[Listed]) -> list[str]:
        """The folders whose summary cannot be read, as after an upgrade."""
        known = {one.folder for one in listed}
        return sorted(path.parent.name for path in self._results.glob("*/summary.json") if path.parent not in known)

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
        return Listed(folder, run.name, started_ns, follower.progress(), run.round, settled)

    def _ended(self, folder: Path) -> Listed | None:
        with suppress(*UNREADABLE):
            path = folder / "summary.json"
            written_ns = path.stat().st_mtime_ns
            if folder not in self._finished or self._finished[folder].changed_ns != written_ns:
                summary = msgspec.json.decode(path.read_bytes(), type=Summary)
                progress = _final_progress(summary)
                settled = tuple((lane.name, lane.known_usd) for lane in progress.lanes)
                self._finished[folder] = Listed(
                    folder, summary.name, written_ns, progress, summary.round, settled, summary
                )
            return self._finished[folder]
        return None


def _final_progress(summary: Summary) -> Progress:
    lanes, cost = [_final(name, lane) for name, lane in summary.lanes.items()], summary.comparison_cost
    return Progress(alive=False, lanes=lanes, spent_usd=cost.total_usd, unpriced=not cost.exact)


def _final(name: str, lane: LaneSummary) -> LaneProgress:
    return LaneProgress(
        name=name,
        model=lane.model,
        harness=lane.harness,
        ended=Counter(
            {
                "pass": lane.accepted,
                "answered": lane.unchecked,
                "not run": lane.left,
                "fail": lane.scored - lane.accepted - lane.unchecked,
                "error": lane.errors - lane.unasked,
            }
        ),
        known_usd=lane.known_charge_usd,
        unpriced=lane.provider_charge is None,
        waiting=lane.unasked,
    )
