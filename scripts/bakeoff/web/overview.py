"""All comparisons of a project, as its results folder has them: running, stopped or finished."""

import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import msgspec

from bakeoff.history.charges import EarlierCharge, earlier_charges
from bakeoff.pipeline.live import LIVE_FILE, UNREADABLE, Checked
from bakeoff.reports.choice_passages import results_of
from bakeoff.reports.lane_table import is_tested
from bakeoff.reports.passages import error_lines, headlines, why_no_decisions
from bakeoff.scoring.summary import DecisionResult, LaneSummary, Summary
from bakeoff.store.store import Store
from bakeoff.web.progress import Follower, LaneProgress, Progress
from bakeoff.words import counted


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
        if self.summary is None:
            return []
        judge = self.summary.judge
        unjudged = judge and judge.errors and f"The judge gave no usable verdict on {counted(judge.errors, 'answer')}."
        return [*error_lines(self.summary), *([(unjudged, "JUDGE.md says why.")] if unjudged else [])]

    @property
    def earlier(self) -> dict[str, EarlierCharge]:
        """By lane. All history is read for it, so only once, and only for a comparison that is shown."""
        return _earlier(self.folder, self.changed_ns, self.name, self.round, self.settled_usd)

    @property
    def changed(self) -> datetime:
        return datetime.fromtimestamp(self.changed_ns / 1e9)

    @property
    def decisions(self) -> dict[str, DecisionResult]:
        """By lane or policy. A race or an olympiad decides nothing."""
        return results_of(self.summary) if self.summary and not why_no_decisions(self.summary) else {}

    @property
    def headlines(self) -> list[str]:
        return list(headlines(self.summary).values()) if self.summary and self.decisions else []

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
    if all(lane.production.basis == "checks" and not lane.production.unchecked for lane in summary.lanes.values()):
        return "all"
    return "some" if is_tested(summary) and summary.mode != "race" else "none"


def _final_progress(summary: Summary) -> Progress:
    lanes, judge = [_final(name, lane) for name, lane in summary.lanes.items()], summary.judge
    if cost := summary.comparison_cost:
        return Progress(alive=False, lanes=lanes, spent_usd=cost.total_usd, unpriced=not cost.exact)
    judge_usd = judge.known_charge_usd if judge else 0  # a summary from the first release has no total
    return Progress(
        alive=False,
        lanes=lanes,
        spent_usd=sum(lane.known_usd for lane in lanes) + judge_usd,
        unpriced=any(lane.unpriced for lane in lanes) or bool(judge and judge.judged and judge.charge_usd is None),
    )


def _final(name: str, lane: LaneSummary) -> LaneProgress:
    not_run = sum(
        failure.count
        for failure in lane.failures
        if failure.detail in ("not_run", "no_answer", "budget", "stopped_early")
    )
    return LaneProgress(
        name=name,
        model=lane.model,
        harness=lane.harness,
        ended=Counter({"pass": lane.passes, "fail": lane.scored - lane.passes, "error": lane.errors - not_run}),
        known_usd=lane.cost.spent.provider,
        unpriced=lane.provider_charge is None,
        waiting=not_run,
    )
