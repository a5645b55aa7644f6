"""Ending the spending on a candidate that is clearly worse."""

import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Comparison
from bakeoff.scoring.outcomes import grouped, majority
from bakeoff.scoring.paired import Paired
from bakeoff.store.marks import MarkedAnswers
from bakeoff.store.records import Failure, Mark
from bakeoff.store.results import RunRecord
from bakeoff.store.store import Store


class _Answer(NamedTuple):
    """A delivered answer, with the verdicts of its checks and of its reviewers."""

    case: Case
    passed: bool
    marks: tuple[Mark, ...]

    @property
    def accepted(self) -> bool:
        return bool(majority(self.marks)) if self.marks else self.passed


@dataclass
class _Count:
    """How a candidate stands against the baseline, on the first so many sampling units."""

    units: int = 0
    gaps: list[float] = field(default_factory=list)
    verdict: Failure | None = None
    is_final: bool = False


class EarlyStop:
    """Cases count in the order of work, never in the order that they finish: quick failures would come first."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._answers: dict[tuple[str, str], dict[int, _Answer | None]] = defaultdict(dict)  # by case and lane
        self._counts: dict[str, _Count] = defaultdict(_Count)
        self._lock = threading.Lock()

    def note(self, run: RunRecord) -> None:
        if self._comparison.early_stopping and run.evidence != "blocked":
            with self._lock:
                self._answers[run.case, run.lane][run.repeat] = None if run.status == "error" else self._answer(run)

    def blocked_reason(self, lane: Lane) -> Failure | None:
        if not self._comparison.early_stopping or lane.name == self._comparison.baseline:
            return None
        if any(lane.name in policy.lanes for policy in self._comparison.policies):
            return None  # a lane that is worse alone can still earn its part of the work
        with self._lock:
            count = self._counts[lane.name]
            while not count.is_final and self._count_next_unit(lane.name, count):
                pass
            return count.verdict

    @cached_property
    def _marks(self) -> MarkedAnswers:
        return MarkedAnswers(Store(self._comparison.evidence_folder))

    @cached_property
    def _units(self) -> list[list[Case]]:
        """To differ from another model's answer is no failure, so such cases stop nothing."""
        cases = (case for case in self._comparison.work_order if not any(check.agreement for check in case.checks))
        return list(grouped(cases, lambda case: case.sampling_unit).values())

    def _answer(self, run: RunRecord) -> _Answer:
        case = self._comparison.cells_by_case[run.case][0].case
        return _Answer(
            case,
            run.status == "pass" if run.delivered else run.first_try,
            self._marks.on(case, run.attempts[run.delivered]),
        )

    def _scored(self, lane: str, cases: Sequence[Case]) -> list[list[_Answer]]:
        """The candidate's answers to these cases, then the baseline's."""
        return [
            [answer for case in cases for answer in self._answers[case.name, name].values() if answer]
            for name in (lane, self._comparison.baseline)
        ]

    def _count_next_unit(self, lane: str, count: _Count) -> bool:
        comparison = self._comparison
        if count.units == len(self._units):
            return False
        cases = self._units[count.units]
        ended = (len(self._answers[case.name, name]) for case in cases for name in (lane, comparison.baseline))
        if min(ended) < comparison.repeats:
            return False
        count.units += 1
        if all(sides := self._scored(lane, cases)):
            ours, theirs = (sum(one.accepted for one in side) / len(side) for side in sides)
            count.gaps.append(ours - theirs)
            if ours < theirs:
                self._stop_if_worse(lane, count)
        return True

    def _stop_if_worse(self, lane: str, count: _Count) -> None:
        """By an e-value, which stays valid however often one looks."""
        comparison = self._comparison
        won, lost = [gap for gap in count.gaps if gap > 0], [-gap for gap in count.gaps if gap < 0]
        moved, table = len(won) + len(lost), Paired(math.fsum(won), math.fsum(lost), len(count.gaps))
        is_clear = 2**moved >= 20 * (len(comparison.lanes) - 1) * (moved + 1) * math.comb(moved, len(won))
        count.is_final = is_clear and table.verdict(comparison.margin) == "worse"
        if count.is_final:
            message = f"Stopped early: it lost {len(lost)} cases to the baseline and won {len(won)}."
            next_step = "Set early_stopping: false to run the rest."
            count.verdict = Failure(layer="setup", detail="stopped_early", message=message, next_step=next_step)
