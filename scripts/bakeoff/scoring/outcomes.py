"""Results as production would have delivered them: the plain records that every decision is made from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from bakeoff.checks.base import Check
from bakeoff.checks.verdict import all_checks
from bakeoff.config.model import Case
from bakeoff.scoring.cost import Ledger, Spending
from bakeoff.scoring.ranking import Trust
from bakeoff.scoring.statistics import percentile
from bakeoff.scoring.summary import AgreementChecks, Basis
from bakeoff.scoring.tallies import (
    Cells,
    accepted_at_once,
    is_scored,
    majority,
    marks_on,
    passed,
    passed_as_delivered,
    stopped_early,
)
from bakeoff.store.records import CheckResult, Mark
from bakeoff.store.results import CellResult

Proxy = Literal["checks", "judge"]  # what stands in for people's verdicts


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """One result as production would have delivered it. A policy's is that of the lane which gave the answer."""

    result: CellResult  # the cell that it came from
    attempt: int  # which of its attempts was delivered
    spending: Spending  # up to that attempt
    all_spending: Spending  # with a retry that production could not have made
    proxy: Proxy | None  # what gave the automatic verdict; null where nothing did
    passed: bool  # the automatic verdict; with no proxy, whether there is a whole answer
    unjudged: bool = False  # the judge was to give that verdict and failed to
    only_disagrees: bool = False  # it failed no check but those with `agreement: true`
    marks: tuple[Mark, ...] = ()  # on the delivered answer
    human: bool | None = None  # their majority
    passed_over: tuple["Outcome", ...] = ()  # of the lanes that a cascade asked first; the spendings include theirs

    @property
    def case(self) -> Case:
        return self.result.cell.case

    @property
    def asked(self) -> tuple["Outcome", ...]:
        """One for each lane that was asked, in turn."""
        return *self.passed_over, self

    @property
    def duration_s(self) -> float | None:
        """Of every attempt up to the delivered one. Null if one was not timed."""
        times = [call.reply.duration_s for one in self.asked for call in one.result.run.attempts[: one.attempt + 1]]
        return None if None in times or not times else sum(filter(None, times))

    @property
    def check_results(self) -> list[tuple[Check, CheckResult]]:
        """On the delivered answer. There are none where the model failed before any check, as by a cut-off."""
        verdict = self.result.check.verdicts[self.attempt] if self.result.check.verdicts else None
        return list(zip(all_checks(self.case), verdict.results, strict=False)) if verdict else []

    @property
    def scored(self) -> bool:
        """Whether it is the lane's own work, and no error."""
        return is_scored(self.result)

    @property
    def rated(self) -> bool:
        """Whether it enters a rate. The judge's failure is an error too, until someone reviews the answer."""
        return self.scored and not (self.unjudged and self.human is None)

    @property
    def stopped(self) -> bool:
        return stopped_early(self.result)

    @property
    def accepted(self) -> bool:
        """The reviewers' verdict where there is one, else the automatic one."""
        return self.rated and (self.passed if self.human is None else self.human)

    @property
    def unchecked(self) -> bool:
        """Whether no check, judge or person has said how good it is."""
        return self.proxy is None and self.human is None and self.scored

    @property
    def accepted_at_once(self) -> bool:
        return accepted_at_once(self.result) if self.attempt else self.accepted


Test = Callable[[Outcome], float]


@dataclass(frozen=True)
class Contender:
    """A lane or a policy, as one side of a decision."""

    name: str
    outcomes: Sequence[Outcome]  # one for each case and repeat
    lanes: tuple[Trust, ...]  # each lane that it asks
    made_of: tuple["Contender", ...] = ()  # for a policy, those lanes on all cases

    @cached_property
    def scored(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.scored]

    @cached_property
    def rated(self) -> list[Outcome]:
        return [outcome for outcome in self.scored if outcome.rated]

    @cached_property
    def spending(self) -> Spending:
        return Spending.sum(outcome.spending for outcome in self.outcomes)

    @cached_property
    def p95_latency_s(self) -> float | None:
        """Null unless every result was timed: the untimed ones could be the slow ones."""
        times = [time for outcome in self.scored if (time := outcome.duration_s) is not None]
        return round(percentile(sorted(times), 95), 6) if times and len(times) == len(self.scored) else None

    def where(self, wanted: Callable[[Case], bool]) -> "Contender":
        """The same lane or policy on some of the cases."""
        return replace(self, outcomes=[outcome for outcome in self.outcomes if wanted(outcome.case)])


def values(outcomes: Iterable[Outcome], test: Test) -> Iterator[tuple[Case, float]]:
    return ((outcome.case, test(outcome)) for outcome in outcomes)


def basis_of(outcomes: Sequence[Outcome]) -> Basis:
    """The weakest of those whose verdicts count in these results."""
    if any(outcome.proxy == "judge" and outcome.human is None for outcome in outcomes):
        return "judge"
    by_people = any(outcome.proxy != "checks" and outcome.human is not None for outcome in outcomes)
    return "reviewers" if by_people and not any(outcome.unchecked for outcome in outcomes) else "checks"


def agreement_checks(outcomes: Iterable[Outcome]) -> AgreementChecks:
    """How many of their cases are checked for agreement with another model's answer."""
    found = {any(check.agreement for check in outcome.case.checks) for outcome in outcomes if outcome.proxy}
    return "all" if found == {True} else "some" if True in found else "none"


def is_left_to_opinion(case: Case) -> bool:
    """Whether its checks leave it to the config's judge, or to people, to say how good an answer is."""
    has_checks = bool(case.checks or case.expect_files) and not case.unchecked
    return not has_checks and not any(check.is_opinion for check in case.checks)


def lane_contender(ledger: Ledger, cells: Cells, trust: Trust, *, every_retry: bool = False) -> Contender:
    """With `every_retry`, as if production could run all the checks."""
    has_judge = any(result.judge.acceptable is not None for result in cells)
    outcomes = [_outcome(result, ledger, has_judge, every_retry) for result in cells]
    return Contender(ledger.lane.name, outcomes, (trust,))


def _outcome(result: CellResult, ledger: Ledger, has_judge: bool, every_retry: bool) -> Outcome:
    run, case = result.run, result.cell.case
    attempt = max(0, len(run.attempts) - 1) if every_retry else run.delivered
    passes = passed(result) if every_retry else passed_as_delivered(run)
    proxy: Proxy | None = "judge" if any(check.is_opinion for check in case.checks) else "checks"
    unjudged = False
    if is_left_to_opinion(case):
        proxy = "judge" if has_judge else None
        unjudged = has_judge and passes and result.judge.acceptable is None
        passes = passes and result.judge.acceptable is not False
    marks = marks_on(result, attempt)
    all_spending = ledger.spending_on(result)
    is_whole = attempt + 1 >= len(run.attempts) and not run.errors
    return Outcome(
        result=result,
        attempt=attempt,
        spending=all_spending if is_whole else ledger.spending_on(result, attempt + 1),
        all_spending=all_spending,
        proxy=proxy,
        passed=passes,
        unjudged=unjudged,
        only_disagrees=not passes and _only_disagrees(result, attempt),
        marks=marks,
        human=majority(marks),
    )


def _only_disagrees(result: CellResult, attempt: int) -> bool:
    case, verdicts = result.cell.case, result.check.verdicts
    if not any(check.agreement for check in case.checks) or not verdicts or not (verdict := verdicts[attempt]):
        return False
    failed = [check for check, found in zip(all_checks(case), verdict.results, strict=False) if found.outcome == "fail"]
    return bool(failed) and all(check.agreement for check in failed)
