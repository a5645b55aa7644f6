"""One cell as production would have had it. This is the only place that says whether a cell is accepted."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import fsum
from typing import Literal

from bakeoff.checks.base import Check
from bakeoff.checks.verdict import all_checks
from bakeoff.config.model import Case
from bakeoff.grouping import grouped
from bakeoff.scoring.cost import Ledger, Spending
from bakeoff.scoring.provenance import Trust, is_scored
from bakeoff.scoring.statistics import mean, percentile
from bakeoff.store.marks import answer_digest
from bakeoff.store.records import Attempt, CheckResult, Failure, Mark, Verdict
from bakeoff.store.results import CellResult, Status

Proxy = Literal["checks", "judge"]  # what stands in for people's verdicts

LEFT = "stopped_early"  # the detail of a cell that the search had no need of
NOT_RUN = ("budget", "not_run", LEFT)  # of cells that no call was made for, whatever their case
BY_CHOICE = (*NOT_RUN, "no_answer")  # of cells that lack an answer by the user's own choice, and by no fault


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The answer that production would have delivered, and who accepts it. A policy's is that of one of its lanes."""

    result: CellResult
    spending: Spending  # up to that answer
    paid: Spending  # for all its attempts in this comparison, whether or not production would have made them
    scored: bool  # it is the lane's own work, and no error
    proxy: Proxy | None = None  # what gave the automatic verdict; null where nothing could
    passed: bool = False  # that verdict; with no proxy, true of any whole answer
    unusable: bool = False  # a check that production runs rejects it, which nobody overrules
    only_disagrees: bool = False  # it failed no check but those with `agreement: true`
    only_formatting: bool = False  # formatting alone gave that verdict, and its case does not say if that counts
    marks: tuple[Mark, ...] = ()
    human: bool | None = None  # their majority
    passed_over: tuple["Outcome", ...] = ()  # of the lanes that a cascade asked first; `spending` includes theirs

    @cached_property
    def accepted(self) -> bool | None:
        """Null for an error, and where nothing has checked it."""
        if not self.scored:
            return None
        if self.unusable:
            return False
        return self.human if self.human is not None else self.passed if self.proxy else None

    @property
    def unchecked(self) -> bool:
        return self.scored and self.accepted is None

    @property
    def is_final(self) -> bool:
        """Whether no review is left to change it."""
        return self.unusable or self.human is not None

    @property
    def is_overruled(self) -> bool:
        return self.proxy is not None and self.scored and self.accepted != self.passed

    @property
    def status(self) -> Status:
        return "error" if not self.scored else "fail" if self.accepted is False else "pass"

    @cached_property
    def case(self) -> Case:
        return self.result.cell.case

    @property
    def lane(self) -> str:
        return self.result.run.lane

    @property
    def attempt(self) -> Attempt:
        """The delivered one. An error may have none."""
        return self.result.run.attempts[self.result.run.delivered]

    @property
    def answer(self) -> str | None:
        return None if self.result.run.answer is None else self.attempt.reply.answer

    @cached_property
    def digest(self) -> str:
        """The same for two answers that a reviewer could not tell apart."""
        return answer_digest(self.attempt)

    @property
    def verdict(self) -> Verdict | None:
        """Null where the model failed before any check, as by a cut-off."""
        verdicts = self.result.check.verdicts
        return verdicts[self.result.run.delivered] if verdicts else None

    @property
    def check_results(self) -> list[tuple[Check, CheckResult]]:
        verdict = self.verdict
        return list(zip(all_checks(self.case), verdict.results, strict=False)) if verdict else []

    @property
    def failure(self) -> Failure | None:
        """Why it is an error, or is not accepted."""
        run = self.result.run
        if self.status != "fail":
            return None if self.scored else run.failure
        if failure := self.attempt.reply.failure:
            return failure
        if failed := [found for _, found in self.check_results if found.outcome == "fail"]:
            is_own = run.failure and run.failure.layer == "model" and self.retry_passed is None
            return run.failure if is_own else Failure(layer="model", detail="wrong", message=failed[0].output)
        if self.human is None:
            return Failure(layer="model", detail="judge", message="The judge does not accept it.")
        return Failure(layer="model", detail="review", message="Rejected in review.")

    @property
    def unrun(self) -> str | None:
        """One of NOT_RUN, if that is why it has no answer."""
        failure = self.result.run.failure
        return failure.detail if not self.scored and failure and failure.detail in NOT_RUN else None

    @property
    def was_answered(self) -> bool:
        """Also where that is no result, as when its check broke."""
        return any(attempt.reply.failure is None for attempt in self.result.run.attempts)

    @property
    def is_caught(self) -> bool:
        """Whether production would know that it is no good. It sees a cut-off or a refusal without a check."""
        return self.unusable or (self.scored and self.verdict is None and not self.passed)

    @property
    def held_up(self) -> Failure | None:
        """The error that keeps it from a retry which production would have made."""
        return self.result.run.hold if self.is_caught else None

    @property
    def missing(self) -> Failure | None:
        """Why its answer or its retry is missing."""
        return self.held_up if self.scored else self.failure

    @property
    def retried(self) -> bool:
        """Whether the delivered answer is a retry."""
        return self.scored and self.result.run.delivered > 0

    @property
    def retry_passed(self) -> bool | None:
        """Of a retry that production could not have made, and that so counts nowhere. Null where there is none."""
        run = self.result.run
        return run.status == "pass" if self.scored and len(run.attempts) > run.delivered + 1 else None

    @property
    def accepted_at_once(self) -> bool | None:
        return False if self.retried else self.accepted

    @property
    def asked(self) -> tuple["Outcome", ...]:
        """One for each lane that was asked, in turn."""
        return *self.passed_over, self

    @property
    def calls(self) -> list[Attempt]:
        """All that production would have made for it."""
        return [call for one in self.asked for call in one.result.run.attempts[: one.result.run.delivered + 1]]

    @cached_property
    def duration_s(self) -> float | None:
        """Null if a call was not timed."""
        times = [call.reply.duration_s for call in self.calls]
        return None if None in times or not times else round(sum(filter(None, times)), 4)

    @property
    def judge_points(self) -> int | None:
        judge = self.result.judge
        return sum(score.score for score in judge.scores) if judge.status == "judged" else None

    @property
    def repair_minutes(self) -> float | None:
        """Several reviewers count as their mean: in production it is repaired once."""
        return mean(mark.repair_minutes for mark in self.marks)

    @property
    def was_drawn(self) -> bool:
        """Whether it was marked in a review or a random sample, and not because somebody picked it."""
        return any(mark.seed is not None or mark.random_sample for mark in self.marks)


def majority(marks: Sequence[Mark]) -> bool | None:
    """The reviewers' verdict: null with no mark, and a tie rejects."""
    return 2 * sum(bool(mark.accepted) for mark in marks) > len(marks) if marks else None


def breaks_a_logged_tool(case: Case, result: CheckResult) -> bool:
    """Whether a call does not fit the schema that production gave its tool. Such a call could not be run."""
    is_own = case.logged is not None and not case.logged.rebuilt
    return is_own and any(call.outcome == "invalid" for call in result.calls)


def outcome_of(result: CellResult, ledger: Ledger) -> Outcome:
    run, case = result.run, result.cell.case
    spending, paid = ledger.spending_on(result, run.delivered + 1), ledger.paid_for(result)
    if not is_scored(result):
        return Outcome(result=result, spending=spending, paid=paid, scored=False)
    passed = run.status == "pass" if run.delivered else run.first_try
    verdict = result.check.verdicts[run.delivered] if result.check.verdicts else None
    found = list(zip(all_checks(case), verdict.results, strict=False)) if verdict else []
    unsaid = [one.outcome for check, one in found if one.passes_if_loose and not check.says_if_formatting_counts]
    failed = [(check, one) for check, one in found if one.outcome == "fail"]
    proxy: Proxy | None = "checks"
    if not passed:
        proxy = "judge" if failed and all(check.is_opinion for check, _ in failed) else "checks"
    elif any(check.is_opinion for check in case.checks):
        proxy = "judge"
    elif not case.is_proved_by_checks:
        proxy, passed = None if result.judge.acceptable is None else "judge", result.judge.acceptable is not False
    unusable = any(check.runs_in_production or breaks_a_logged_tool(case, one) for check, one in failed)
    marks = result.marks.get(run.attempts[run.delivered].id, ())
    return Outcome(
        result=result,
        spending=spending,
        paid=paid,
        scored=True,
        proxy=proxy,
        passed=passed,
        unusable=unusable,
        only_disagrees=bool(failed) and not unusable and all(check.agreement for check, _ in failed),
        only_formatting=unsaid.count("fail") == len(failed) if failed else passed and bool(unsaid),
        marks=marks,
        human=majority(marks),
    )


@dataclass(frozen=True)
class Contender:
    """A lane or a policy, with an outcome for each case and repeat."""

    name: str
    every: Sequence[Outcome]
    lanes: tuple[Trust, ...]  # each lane that it asks
    made_of: tuple["Contender", ...] = ()  # for a policy, those lanes
    sizes: Mapping[str, float] = field(default_factory=dict)  # from `case_sizes`

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Those that its figures count. A row that only fills a rare slice would tilt them."""
        return [one for one in self.every if not one.case.top_up]

    @cached_property
    def scored(self) -> list[Outcome]:
        return [one for one in self.outcomes if one.scored]

    @cached_property
    def by_case(self) -> dict[str, list[Outcome]]:
        return grouped(self.every, lambda one: one.case.name)

    @cached_property
    def spending(self) -> Spending:
        return Spending.sum(one.spending for one in self.outcomes)

    @cached_property
    def scale(self) -> float:
        """What makes the cost of its results speak for the cases that it lacks too, which may be the long ones."""
        sizes, spent = self.sizes, self.spending.money
        if not (self.scored and spent) or any(trust.lane.costs.plan_share_usd for trust in self.lanes):
            return 1
        lacking = [
            one for one in self.outcomes if not one.scored and one.case.name in sizes and one.lane in self._rates
        ]
        to_buy = [sizes[one.case.name] * self._rates[one.lane] for one in lacking if not one.was_answered]
        to_buy += [one.spending.money / len(one.calls) for one in self.scored if one.held_up]
        return round((spent + fsum(to_buy)) / (len(self.scored) + len(lacking)) / (spent / len(self.scored)), 12)

    @cached_property
    def _rates(self) -> dict[str, float]:
        """By lane, what a case costs for its size from the moment that the lane is asked."""
        usd, size = defaultdict[str, float](float), defaultdict[str, float](float)
        for one in (one for one in self.scored if one.case.name in self.sizes):
            for n, asked in enumerate(one.asked):
                usd[asked.lane] += one.spending.money - fsum(before.spending.money for before in one.asked[:n])
                size[asked.lane] += self.sizes[one.case.name]
        alone = {name: rate for lane in self.made_of for name, rate in lane._rates.items()}
        return alone | {name: usd[name] / size[name] for name in size}

    def per_result(self, usd: float) -> float:
        """Of an amount that its results cost together."""
        return usd * self.scale / len(self.scored)

    @cached_property
    def repair_minutes(self) -> float | None:
        """Over all its results: those that a review drew speak for the ones that nobody saw. Null with no review."""
        seen = [one for one in self.scored if one.marks]
        usual = mean(one.repair_minutes or 0 for one in seen if one.was_drawn) or 0
        return fsum(one.repair_minutes or 0 for one in seen) + usual * (len(self.scored) - len(seen)) if seen else None

    @cached_property
    def p95_latency_s(self) -> float | None:
        """Null unless every result was timed: the untimed ones could be the slow ones."""
        times = [time for one in self.scored if (time := one.duration_s) is not None]
        return percentile(sorted(times), 95) if times and len(times) == len(self.scored) else None

    def where(self, wanted: Callable[[Case], bool]) -> "Contender":
        """The same lane or policy on some of the cases."""
        return replace(self, every=[one for one in self.every if wanted(one.case)])
