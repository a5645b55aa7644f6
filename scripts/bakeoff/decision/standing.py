"""How a candidate stands against the baseline: whose verdicts decide, and what they say."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from bakeoff.config.model import Case
from bakeoff.scoring.bills import Costs
from bakeoff.scoring.figures import AgreementChecks, Basis, agreement_checks, basis_of
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.measures import FEW, SMALLEST_TESTABLE, Measure, score_measures, slice_measures
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.paired import Paired
from bakeoff.scoring.pairing import Pairing, Row, Value, is_good, is_proved, paired
from bakeoff.scoring.sample import Sample
from bakeoff.scoring.statistics import GOOD_ENOUGH, RateVerdict, z_among

FIRST_LOOK = 40  # reviewed cases, or as many as two equal lanes need
LEAST_USEFUL_RATE = 0.1  # two lanes below it are within any usual margin of each other, and that shows nothing
LEAST_SELF_AGREEMENT = 0.5  # a baseline below it words its answers so freely that to agree with it means nothing


@dataclass(frozen=True)
class Evidence:
    """All that is known of a candidate beside the baseline, whatever the width of the intervals."""

    pairing: Pairing
    scores: Scores

    def where(self, wanted: Callable[[Case], bool]) -> "Evidence":
        return Evidence(self.pairing.where(wanted), self.scores)

    @cached_property
    def moved_rows(self) -> "Evidence":
        """On the cases that a route takes away from the baseline."""
        candidate, baseline = self.pairing.sides
        moved = {one.case.name for one in candidate.every if one.lane != baseline.name}
        return self.where(lambda case: case.name in moved)

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.pairing.rows)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [one for row in self.pairing.rows for one in row.outcomes]

    @cached_property
    def overruled(self) -> list[Outcome]:
        """The answers on which a review and the checks or the judge differ."""
        return [one for one in self.outcomes if one.marks and one.is_overruled and one.was_drawn]

    @cached_property
    def checks_are_in_doubt(self) -> bool:
        return self.scores.checks_leak or bool(self.overruled)

    @cached_property
    def agreement(self) -> AgreementChecks:
        return agreement_checks(self.outcomes)

    @cached_property
    def needs_people(self) -> bool:
        """Whether the checks alone cannot speak for the candidate."""
        rates = self.pairing.counted.rates
        if self.checks_are_in_doubt or (self.agreement != "none" and rates and rates[1] < LEAST_SELF_AGREEMENT):
            return True
        return not all(one.proxy == "checks" for one in self.outcomes)

    @cached_property
    def has_disagreements(self) -> bool:
        return any(one.only_disagrees and not one.is_final for one in self.pairing.candidate.scored)

    @cached_property
    def at_worst(self) -> Paired:
        """If people were to side with the baseline on every differing answer that is still open."""
        is_sure = (lambda one: one.is_final) if self.checks_are_in_doubt else _is_surely_right_or_wrong
        ours: Value = lambda one: is_sure(one) and is_good(one)  # noqa: E731
        theirs: Value = lambda one: not is_sure(one) or is_good(one)  # noqa: E731
        return Paired.of((row.case, row.means(ours, theirs) if row.differs else (0, 0)) for row in self.pairing.rows)

    @cached_property
    def at_best(self) -> Paired:
        """If people were to accept each failure of the candidate's that is in doubt."""
        return paired(self.pairing.rows, lambda one: is_good(one) or self.is_doubtful(one, trust_judge=True), is_good)

    def is_doubtful(self, failure: Outcome, *, trust_judge: bool = False) -> bool:
        """Whether a failure rests on mere disagreement, on an opinion, or on checks that people find too strict."""
        is_opinion = failure.proxy == "judge" and not trust_judge
        return not failure.is_final and (failure.unchecked or failure.only_disagrees or is_opinion or self._too_strict)

    @cached_property
    def _too_strict(self) -> bool:
        return any(one.accepted for one in self.overruled)

    @cached_property
    def lacking(self) -> dict[str, float]:
        comparison = self.scores.comparison
        return self.pairing.lacking(comparison.work_order, comparison.concurrency)

    @cached_property
    def measures(self) -> list[Measure]:
        slices = slice_measures(self.pairing, self.scores.slicings, self.lacking)
        return [*slices, *score_measures(self.pairing, self.sample)]

    @cached_property
    def measures_z(self) -> float:
        """So that luck raises no alarm, their intervals hold for all of them together."""
        return z_among(sum(one.paired.units >= SMALLEST_TESTABLE for one in self.measures))

    @cached_property
    def behind(self) -> list[Measure]:
        """The measures on which the candidate is shown to be behind by the margin, the furthest first."""
        return sorted((one for one in self.measures if self.is_behind(one.paired)), key=lambda one: one.paired.estimate)

    def is_behind(self, table: Paired) -> bool:
        return table.verdict(self.scores.comparison.margin, self.measures_z) == "worse"

    @cached_property
    def looks_behind(self) -> list[Measure]:
        """The scores and preferences that are not shown to be behind, and whose estimate is.

        People's preference comes from a sample that was sized for acceptance. While there is more to review, half the
        margin is reason enough to go on.
        """
        margin, is_all = self.scores.comparison.margin, self.sample.is_complete
        others = (
            one for one in self.measures if one.kind != "slice" and not any(one is other for other in self.behind)
        )
        return [
            one
            for one in others
            if round(one.paired.estimate + margin / (1 if is_all or one.name != "reviewers" else 2), 9) <= 0
            and one.paired.losses >= FEW
        ]

    @cached_property
    def wiped_out(self) -> list[Measure]:
        """The other slices in which it has nothing right. They are too small to tell, and too bad to pass."""
        return [one for one in self.measures if one.lost_all >= FEW and not any(one is other for other in self.behind)]

    @cached_property
    def critical_losses(self) -> list[tuple[Row, Outcome]]:
        """The candidate's failed or unchecked answers to critical cases that the baseline always got right."""
        rows = (row for row in self.pairing.every_row if row.case.critical and all(map(is_good, row.sides[1])))
        return [
            (row, one) for row in rows for one in row.sides[0] if not is_good(one) or (one.unchecked and row.differs)
        ]


def _is_surely_right_or_wrong(outcome: Outcome) -> bool:
    return is_proved(outcome) and (outcome.is_final or not outcome.only_disagrees)


@dataclass(frozen=True)
class Standing:
    """The evidence at intervals that hold for so many candidates together."""

    evidence: Evidence
    among: int = 1

    @property
    def pairing(self) -> Pairing:
        return self.evidence.pairing

    @property
    def scores(self) -> Scores:
        return self.evidence.scores

    @property
    def margin(self) -> float:
        return self.scores.comparison.margin

    @cached_property
    def z(self) -> float:
        return self.z_after(len(self.evidence.sample.drawn))

    def z_after(self, reviewed: int) -> float:
        """A longer review has been looked at each time that it doubled, and each look is a chance to err.

        One that has found no loss had no reason to go on, so more marks of the same kind unsettle nothing.
        """
        first = max(FIRST_LOOK, z_among(self.among) ** 2 / self.margin if self.margin else math.inf)
        evidence = self.evidence
        is_long = reviewed > first and (evidence.needs_people or evidence.has_disagreements)
        had_to_go_on = is_long and any(row.gap(is_good) < 0 for row in evidence.sample.drawn)
        return z_among(self.among * (1 + math.log2(reviewed / first) if had_to_go_on else 1))

    @cached_property
    def names(self) -> tuple[str, str]:
        """Of the candidate and the baseline, for sentences."""
        return self.scores.title(self.pairing.candidate.name), self.scores.title(self.pairing.baseline.name)

    def verdict_of(self, table: Paired) -> RateVerdict:
        return table.verdict(self.margin, self.z)

    @cached_property
    def is_for_people(self) -> bool:
        """To agree with another model's answer can earn the work. To differ from it only asks for a review."""
        evidence = self.evidence
        is_short = self.verdict_of(self.pairing.counted) not in GOOD_ENOUGH
        return evidence.needs_people or (is_short and evidence.has_disagreements)

    @cached_property
    def is_good_at_worst(self) -> bool:
        """Whether so few answers are still open that no review could turn it."""
        sample = self.evidence.sample
        if not self.is_for_people or (sample.speaks and self.verdict_of(sample.paired) != "undecided"):
            return False
        return self.verdict_of(self.evidence.at_worst) in GOOD_ENOUGH

    @property
    def by_sample(self) -> bool:
        return self.is_for_people and self.evidence.sample.speaks and not self.is_good_at_worst

    @property
    def waits_for_people(self) -> bool:
        return self.is_for_people and not (self.by_sample or self.is_good_at_worst)

    @cached_property
    def table(self) -> Paired:
        """The figures that decide."""
        if self.is_good_at_worst:
            return self.evidence.at_worst
        return self.evidence.sample.paired if self.by_sample else self.pairing.counted

    @cached_property
    def rates(self) -> tuple[float, float]:
        """Of both sides, with what nothing has checked taken to be good."""
        ours, theirs = self.pairing.counted.rates or (0, 0)
        if not self.by_sample:
            return ours, theirs
        theirs = self.table.rates[1] if self.table.rates else theirs
        return max(0, min(1, theirs + self.table.estimate)), theirs

    @property
    def both_fail(self) -> bool:
        is_low = max(self.rates) < LEAST_USEFUL_RATE and self.verdict_of(self.table) != "better"
        return is_low and bool(self.table.cases) and not (self.waits_for_people and self.evidence.has_disagreements)

    @cached_property
    def verdict(self) -> RateVerdict:
        found = self.verdict_of(self.table)
        if self.both_fail:
            return "undecided"
        if self.waits_for_people:
            return "worse" if self.verdict_of(self.evidence.at_best) == "worse" else "undecided"
        # To agree with a reference more often than its own model does is not to be better than it.
        return "within_margin" if found == "better" and self.agreement != "none" else found

    @cached_property
    def basis(self) -> Basis:
        return "reviewers" if self.by_sample else basis_of(self.evidence.outcomes)

    @property
    def agreement(self) -> AgreementChecks:
        return "none" if self.by_sample else self.evidence.agreement

    @cached_property
    def unchecked(self) -> int:
        """The results that enter the figures with nobody's verdict."""
        return sum(one.unchecked for one in self.evidence.outcomes) if self.waits_for_people else 0

    @cached_property
    def costs(self) -> Costs:
        return Costs(self.pairing, self.rates, self.scores.comparison)

    @cached_property
    def cheaper(self) -> bool | None:
        return self.is_cheaper_by(self.costs)

    def is_cheaper_by(self, costs: Costs) -> bool | None:
        """To pay more for each result takes proof that more of them are good."""
        has_price = self.scores.comparison.failure_cost_usd is not None
        tests = [costs.less_with_failures if has_price else costs.less_per_accepted]
        tests += [] if self.verdict == "better" else [costs.less_per_result]
        return False if False in tests else None if None in tests else True
