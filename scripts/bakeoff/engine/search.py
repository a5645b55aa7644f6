"""The rule of `early_stopping`: which lane gets more cases next, and which are left. It buys nothing.

The cheapest candidate that may still earn the work goes first. To leave a lane can miss a good one, but cannot cause a
false switch: a lane that was left is never recommended, and it still counts in the correction for their number.
The rule reads nothing but the results so far, so a run that was killed goes on where it was.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

from bakeoff.config.model import Case, Cell, Comparison
from bakeoff.decision.assessment import EARNED, Assessment
from bakeoff.decision.choice import Choice
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import LEFT, Outcome
from bakeoff.scoring.statistics import GOOD_ENOUGH
from bakeoff.store.records import Failure
from bakeoff.store.results import Results
from bakeoff.words import percent

FIRST_CASES = 20  # that every candidate gets
LEAST_CHANCE = 0.02
LAST_CHANCE = 0.001  # where no other lane is left, since to miss this one would cost the whole saving
COST_SLACK = 1.25  # a cost that is known from a few cases may yet fall below the best

_RULED_OUT = {
    "data_path_acceptable": "Its data path is ruled out.",
    "critical_cases": "It failed a critical case.",
    "slices": "It is behind on a slice of the cases.",
}


def searches(comparison: Comparison) -> bool:
    return comparison.early_stopping and comparison.mode == "bakeoff" and len(comparison.lanes) > 1


@dataclass(frozen=True)
class Step:
    """What to buy next: answers, or else the judge's verdicts on answers that are there."""

    answers: Sequence[Cell] = ()
    verdicts: Sequence[Cell] = ()
    is_probe: bool = False  # one cell of each lane that has yet to give an answer


@dataclass(frozen=True)
class Tried:
    """What this run has asked for already, so that an error is not met twice."""

    answers: Collection[str] = ()  # by the cell's path
    verdicts: Collection[str] = ()
    stopped: Collection[str] = ()  # lanes that cannot be called


def chance_to_earn(found: Assessment, share: float) -> float:
    """That it is shown to be good enough on all of the cases, of which it has answered this share."""
    table = found.table
    if not table.size:
        return 1
    spread = (table.won + table.lost + 1) / (table.size + 2) - ((table.won - table.lost) / (table.size + 2)) ** 2
    needed = -found.margin + found.z * math.sqrt(spread * share / table.size)
    still_open = math.sqrt(spread * (1 - share) / table.size)
    return 1 - NormalDist().cdf((needed - table.estimate) / still_open) if still_open else table.estimate > needed


class Search:
    """Where the search stands on these results, in which a cell that nobody has asked for is an error."""

    def __init__(self, results: Results, tried: Tried | None = None) -> None:
        self._comparison, self._tried = results.comparison, tried or Tried()
        self._choice = Choice(Scores(results))
        self._lanes, self._baseline = self._choice.scores.lanes, results.comparison.baseline
        self._candidates = [name for name in self._lanes if name != self._baseline and name not in self._tried.stopped]

    @cached_property
    def step(self) -> Step | None:
        """None when the search is over."""
        order = self._comparison.work_order
        if probes := [cell for name in self._unheard for cell in self._to_answer(name, order)[:1]]:
            return Step(probes, is_probe=True)
        finished = [name for name in self._candidates if not self._missing[name]]
        return next(filter(None, map(self._step_for, [*finished, *self._live])), None)

    @cached_property
    def left(self) -> dict[str, Failure]:
        """By lane, why it gets no more for now. Once the search is over, that is for good."""
        in_turn = [*self._unheard, *self._live[:1]]
        waiting = {name: self._why_left(name) for name in self._candidates if self._missing[name]}
        reasons = {name: why or "A cheaper lane comes first." for name, why in waiting.items() if name not in in_turn}
        if len(reasons) == len(self._candidates):
            reasons[self._baseline] = "No candidate needs more of its answers."
        next_step = "Try other models or a better prompt, or set early_stopping: false to run the rest."
        return {
            name: Failure(layer="setup", detail=LEFT, message=why, next_step=next_step) for name, why in reasons.items()
        }

    @cached_property
    def behind(self) -> list[str]:
        """The candidates that are cheap enough, and fall short only in what is accepted of their answers."""
        in_reach = (name for name in self._candidates if not (self._ruled_out(name) or self._too_dear(name)))
        return [name for name in in_reach if name not in (*self._holders, *self._live)]

    # What there is to buy

    @cached_property
    def _missing(self) -> dict[str, list[Case]]:
        """By candidate, the cases that it or the baseline has never been asked."""

        def is_missing(one: Outcome) -> bool:
            run = one.result.run
            return run.pending and not run.attempts and one.result.cell.path not in self._tried.answers

        return {
            name: [case for case in self._comparison.work_order if any(map(is_missing, self._pair(name, case)))]
            for name in self._candidates
        }

    def _pair(self, name: str, case: Case) -> list[Outcome]:
        return [*self._lanes[self._baseline].by_case[case.name], *self._lanes[name].by_case[case.name]]

    def _to_answer(self, name: str, cases: Sequence[Case]) -> list[Cell]:
        results = (one.result for case in cases for one in self._lanes[name].by_case[case.name])
        return [one.cell for one in results if one.run.pending and one.cell.path not in self._tried.answers]

    def _step_for(self, name: str) -> Step | None:
        """The judge sees a lane's answers only once the free checks have kept it in the search."""
        missing = self._missing[name]
        unasked = {case.name for case in missing}
        had = [case for case in self._comparison.work_order if case.name not in unasked]
        to_judge = (case for case in had if not (missing and case.is_proved_by_checks))
        results = (one.result for case in to_judge for one in self._pair(name, case))
        unjudged = [one.cell for one in results if one.judge.pending and one.cell.path not in self._tried.verdicts]
        if unjudged and (len(had) >= FIRST_CASES or not missing):
            return Step(verdicts=unjudged)
        cases = [*had, *missing[: max(FIRST_CASES - len(had), len(had) // 2 * (len(had) >= FIRST_CASES))]]
        answers = [cell for case in cases for lane in (self._baseline, name) for cell in self._to_answer(lane, [case])]
        return Step(answers) if answers else None

    # Who is still in it

    @cached_property
    def _unheard(self) -> list[str]:
        return [name for name in self._candidates if not (self._has_answered(name) or self._ruled_out(name))]

    def _has_answered(self, name: str) -> bool:
        return any(one.scored or any(one.result.check.verdicts) for one in self._lanes[name].every)

    @cached_property
    def _live(self) -> list[str]:
        """The unfinished candidates that go on, the cheapest first."""
        live = (name for name in self._candidates if self._missing[name] and not self._why_left(name))
        return sorted(live, key=self._cost)

    def _why_left(self, name: str) -> str | None:
        if any(name in policy.lanes for policy in self._comparison.policies):
            return None  # a lane that is worse alone can still earn its part of the work
        if why := self._ruled_out(name) or self._too_dear(name):
            return why
        if self._is_new(name) or self._chance(name) >= LEAST_CHANCE or name == self._best_hope:
            return None
        ours, theirs = self._choice.assessments[name].rates
        return f"Unlikely to earn the work: {percent(ours)} against {percent(theirs)}."

    def _ruled_out(self, name: str) -> str | None:
        gates = self._choice.assessments[name].gates
        return next((_RULED_OUT[gate.name] for gate in gates if gate.final and gate.name in _RULED_OUT), None)

    def _is_new(self, name: str) -> bool:
        return len(self._comparison.cases) - len(self._missing[name]) < FIRST_CASES

    def _cost(self, name: str) -> float:
        """The first few answers say little of how many are accepted, so a new lane goes by what one costs."""
        each = self._choice.figures[name].cost.per_result
        return each if each is not None and self._is_new(name) else self._choice.cost(name)

    def _too_dear(self, name: str) -> str | None:
        best = min([self._baseline, *self._holders], key=self._choice.cost)
        if self._is_new(name) or self._cost(name) <= COST_SLACK * self._choice.cost(best):
            return None
        if self._choice.figures[name].cost.per_result is None:
            return "Its cost is not known."
        if not self._choice.assessments[name].rates[0]:
            return "None of its answers is accepted."
        return f"It costs more than {self._choice.scores.title(best)}."

    @cached_property
    def _holders(self) -> list[str]:
        """The finished candidates that have earned the work, or will if a review agrees with the judge."""

        def holds(found: Assessment) -> bool:
            by_proxy = found.waits_for_people and found.verdict_of(found.pairing.counted) in GOOD_ENOUGH
            return found.decision in EARNED or (by_proxy and found.decision == "challenger" and found.is_open)

        return [name for name in self._candidates if not self._missing[name] and holds(self._choice.assessments[name])]

    def _chance(self, name: str) -> float:
        found = self._choice.assessments[name]
        share = len(found.pairing.rows) / sum(not case.top_up for case in self._comparison.cases)
        return chance_to_earn(found, share)

    @cached_property
    def _best_hope(self) -> str | None:
        """Where none is likely to earn the work: a long shot, or else one that more cases or a review could carry.

        That one is finished all the same, so that the decision says what would settle it.
        """
        unfinished = [name for name in self._candidates if self._missing[name]]
        in_reach = [name for name in unfinished if not (self._ruled_out(name) or self._too_dear(name))]
        if self._holders or any(self._is_new(name) or self._chance(name) >= LEAST_CHANCE for name in in_reach):
            return None
        if long_shots := [name for name in in_reach if self._chance(name) >= LAST_CHANCE]:
            return min(long_shots, key=self._cost)
        hopes = {}
        for name in self._candidates:
            found = self._choice.assessments[name]
            behind = -found.table.estimate
            is_near = behind < found.margin or (found.waits_for_people and found.evidence.has_disagreements)
            is_open = name in in_reach if self._missing[name] else found.is_open
            if is_open and is_near and found.verdict != "worse":
                hopes[name] = max(0, behind - found.margin / 2), self._cost(name)
        return min(hopes, key=hopes.__getitem__, default=None)
