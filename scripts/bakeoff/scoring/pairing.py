"""The figures of a candidate against the baseline, and which of them a decision rests on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import asdict, replace

from bakeoff.scoring.calibration import Calibration, calibrate, random_sample
from bakeoff.scoring.cost_comparison import Account, cheaper_per_result, compare_costs
from bakeoff.scoring.differences import Paired
from bakeoff.scoring.outcomes import Contender, Outcome, Test, agreement_checks, basis_of, values
from bakeoff.scoring.ranking import Trust
from bakeoff.scoring.statistics import verdict, z_among
from bakeoff.scoring.summary import CalibratedDifference, CostComparison, Deciding, Difference, RateVerdict
from bakeoff.scoring.tallies import accepted_at_once, passed
from bakeoff.scoring.units import Values
from bakeoff.store.results import CellResult

GOOD_ENOUGH = ("better", "within_margin")
LEAST_USEFUL_RATE = 0.1  # two lanes below it are within any usual margin of each other, and that shows nothing


@dataclass(frozen=True)
class Pairing:
    """A candidate against the baseline, in numbers. Either can be a lane or a policy."""

    candidate: Contender
    baseline: Contender
    margin: float
    failure_cost_usd: float | None = None
    proxy_refuted: bool = False  # by the sample of a whole that these cases are part of
    among: int = 1  # its intervals are widened to hold for so many comparisons together

    @property
    def sides(self) -> tuple[Contender, Contender]:
        return self.candidate, self.baseline

    @property
    def new_lanes(self) -> list[Trust]:
        """Those that the candidate asks, without the baseline, which a policy may ask too."""
        return [trust for trust in self.candidate.lanes if trust.lane.name != self.baseline.name]

    @cached_property
    def on_moved_rows(self) -> "Pairing":
        """On the cases that a route takes away from the baseline."""
        moved = {one.case.name for one in self.candidate.outcomes if one.result.run.lane != self.baseline.name}
        ours, theirs = (side.where(lambda case: case.name in moved) for side in self.sides)
        refuted = self.proxy_refuted or self.contradiction is not None
        return Pairing(ours, theirs, self.margin, self.failure_cost_usd, refuted, self.among)

    def paired(self, test: Test) -> Paired:
        return self._paired(lambda side: values(side.rated, test))

    @cached_property
    def sample(self) -> set[str]:
        return random_sample(self.candidate.scored, self.baseline.scored)

    @cached_property
    def calibration(self) -> Calibration | None:
        return calibrate(self.sample, self.candidate.scored, self.baseline.scored, z=z_among(self.among))

    @cached_property
    def calibrated(self) -> CalibratedDifference | None:
        return self.calibration.difference_record(self.margin) if self.calibration else None

    @cached_property
    def contradiction(self) -> Calibration | None:
        """The sample's figures on the results that the checks or the judge gave a verdict on, if they contradict it."""
        if self.calibration is None:
            return None
        tested = ([one for one in side.scored if one.proxy and not one.unjudged] for side in self.sides)
        found = calibrate(self.sample, *tested, z=z_among(self.among))
        return found if found and found.contradicts_proxy else None

    @cached_property
    def overruled(self) -> list[Outcome]:
        """The answers of the sample on which people and the proxy differ."""
        sampled = (one for side in self.sides for one in side.scored if one.case.sampling_unit in self.sample)
        return [one for one in sampled if one.proxy and not one.unjudged and one.human not in (None, one.passed)]

    @cached_property
    def deciding_sample(self) -> Calibration | None:
        """The calibration, unless executed checks decide. They do until a sample contradicts them."""
        if self.calibration and not (self.contradiction or self.proxy_refuted):
            all_checked = all(outcome.proxy == "checks" for side in self.sides for outcome in side.scored)
            return None if all_checked else self.calibration
        return self.calibration

    @cached_property
    def measured(self) -> Difference:
        """Of the delivered answers, by whoever decides. An answer that nothing has checked counts as good."""
        return self._by(self.deciding_sample) if self.deciding_sample else self._difference(self._delivered)

    @cached_property
    def measured_first_tries(self) -> Difference:
        if not any(outcome.attempt for side in self.sides for outcome in side.scored):
            return self.measured
        scored = self.candidate.scored, self.baseline.scored
        if self.deciding_sample and (found := calibrate(self.sample, *scored, first_tries=True, z=z_among(self.among))):
            return self._by(found)
        return self._difference(self.paired(lambda outcome: outcome.accepted_at_once))

    @cached_property
    def unchecked(self) -> int:
        """The results that enter the figures with nobody's verdict."""
        outcomes = (outcome for side in self.sides for outcome in side.scored)
        return 0 if self.deciding_sample else sum(outcome.unchecked and outcome.passed for outcome in outcomes)

    @property
    def both_fail(self) -> bool:
        found = self.measured
        best = max(found.candidate_rate or 0, found.baseline_rate or 0)
        return bool(found.cases) and best < LEAST_USEFUL_RATE and found.verdict != "better"

    @property
    def lacks_own_sample(self) -> bool:
        return self.proxy_refuted and self.calibration is None

    @cached_property
    def deciding(self) -> Deciding:
        found, rated = self.measured, [*self.candidate.rated, *self.baseline.rated]
        if self.both_fail or self.lacks_own_sample or (self.unchecked and found.verdict != "worse"):
            found = replace(found, verdict="undecided", more_cases=None, more_cases_usd=None)
        if self.unchecked and found.verdict != "worse":
            found = replace(found, difference=None, interval=None, candidate_rate=None, baseline_rate=None)
        return Deciding(
            **asdict(found),
            basis="reviewers" if self.deciding_sample else basis_of(rated),
            agreement="none" if self.deciding_sample else agreement_checks(rated),
            unchecked=self.unchecked,
            contradicted=self.contradiction is not None,
            estimated=self.deciding_sample is not None and len(self.sample) < self.units,
            cost=self.costs,
        )

    @property
    def p_value(self) -> float:
        """Of the claim that the deciding verdict makes, to correct for the number of candidates with."""
        if self.deciding.verdict == "undecided":
            return 1
        return (self.deciding_sample or self._delivered).p_value(self.margin)

    @cached_property
    def accounts(self) -> tuple[Account, Account]:
        found = self.measured
        ours, theirs = (found.candidate_rate, found.baseline_rate) if self.deciding_sample else (None, None)
        return Account(self.candidate, rate=ours), Account(self.baseline, rate=theirs)

    @cached_property
    def costs(self) -> CostComparison:
        return compare_costs(*self.accounts, self.units)

    @property
    def units(self) -> int:
        return self.measured.groups or self.measured.cases

    @cached_property
    def failures_usd(self) -> tuple[float, float] | None:
        """What the results that are not accepted add to the cost of each result, in either lane."""
        ours, theirs = self.measured.candidate_rate, self.measured.baseline_rate
        if self.failure_cost_usd is None or ours is None or theirs is None:
            return None
        return self.failure_cost_usd * (1 - ours), self.failure_cost_usd * (1 - theirs)

    @cached_property
    def cheaper(self) -> bool | None:
        """Per accepted result or, where failures have a price, per result with that price. Null if unknown."""
        return cheaper_per_result(*self.accounts, self.failures_usd) if self.failures_usd else self.costs.cheaper

    @cached_property
    def saves_only_by_fewer_failures(self) -> bool:
        return bool(self.cheaper and not self.costs.cheaper and not cheaper_per_result(*self.accounts))

    @cached_property
    def break_even_failure_usd(self) -> float | None:
        """For a better and dearer candidate: the extra spend for each extra accepted result."""
        gain, (ours, theirs) = self.deciding.difference, self.accounts
        if self.deciding.verdict != "better" or not gain or not (ours.spending.exact and theirs.spending.exact):
            return None
        extra = round(ours.spending.total / ours.results - theirs.spending.total / theirs.results, 12)
        is_dearer = extra > 0 and (self.failure_cost_usd is not None or not self.costs.cheaper)
        return extra / gain if is_dearer else None

    @cached_property
    def errors(self) -> list[Outcome]:
        """What was left out because the candidate is clearly worse is not missing."""
        return [one for side in self.sides for one in self._expected(side) if not self._counts(one)]

    @cached_property
    def verdict_if_errors_failed(self) -> RateVerdict:
        found = self.measured
        if not self.errors or found.interval is None:
            return found.verdict
        if not self.deciding_sample:
            return self._paired(lambda side: values(self._expected(side), lambda one: one.accepted)).verdict(
                self.margin
            )
        ours, theirs = (1 - len(side.scored) / len(self._expected(side)) for side in self.sides)
        shift = theirs * (found.baseline_rate or 0) - ours * (found.candidate_rate or 0)
        return verdict((found.interval[0] + shift, found.interval[1] + shift), self.margin)

    @cached_property
    def worse_only_by_disagreeing(self) -> bool:
        """Whether the verdict `worse` would not stand without the checks that have `agreement: true`."""
        if self.deciding.verdict != "worse" or self.deciding.agreement == "none":
            return False
        forgiven = self.paired(lambda one: one.accepted or (one.only_disagrees and one.human is None))
        return forgiven.verdict(self.margin) != "worse"

    def of_all_attempts(self) -> tuple[Difference, Difference, Difference, CostComparison]:
        """With every retry and no judge: on first tries, in the end, by the checks alone, and the costs."""

        def by(test: Callable[[CellResult], bool]) -> Difference:
            return self._difference(self._paired(lambda side: values(side.scored, lambda one: test(one.result))))

        first_try, eventual, checks_only = by(accepted_at_once), by(lambda result: result.accepted), by(passed)
        ours, theirs = (Account(side, all_attempts=True) for side in self.sides)
        return first_try, eventual, checks_only, compare_costs(ours, theirs, eventual.groups or eventual.cases)

    @cached_property
    def _delivered(self) -> Paired:
        return self.paired(lambda outcome: outcome.accepted)

    @cached_property
    def _usd_per_case(self) -> float | None:
        """To test a policy, each of its lanes answers every case."""
        lanes = {lane.name: lane for side in self.sides for lane in side.made_of or [side]}
        charges = [_charge_per_case(lane.outcomes) for lane in lanes.values()]
        return None if None in charges else sum(filter(None, charges))

    def _paired(self, values_of: Callable[[Contender], Values]) -> Paired:
        return Paired.of(values_of(self.candidate), values_of(self.baseline), z_among(self.among))

    def _difference(self, paired: Paired) -> Difference:
        return paired.difference(self.margin, self._usd_per_case)

    def _by(self, calibration: Calibration) -> Difference:
        """Wins and losses are those of the sample."""
        units, found = calibration.proxy, calibration.difference
        cases, on_sample = sum(unit.cases for unit in units.values()), self._difference(calibration.paired)
        if cases == on_sample.cases:
            return on_sample
        return replace(
            on_sample,
            difference=found.value,
            interval=found.interval,
            verdict=calibration.verdict(self.margin),
            cases=cases,
            groups=len(units) if len(units) < cases else None,
            candidate_rate=calibration.rate(0).value,
            baseline_rate=calibration.rate(1).value,
            more_cases=None,
            more_cases_usd=None,
        )

    def _counts(self, outcome: Outcome) -> bool:
        return outcome.scored if self.deciding_sample else outcome.rated

    def _expected(self, side: Contender) -> list[Outcome]:
        return [one for one in side.outcomes if not (self.measured.verdict == "worse" and one.stopped)]


def _charge_per_case(outcomes: Iterable[Outcome]) -> float | None:
    served = [outcome for outcome in outcomes if outcome.all_spending.served]
    if not served or any(outcome.all_spending.unpriced for outcome in served):
        return None
    return sum(outcome.all_spending.provider for outcome in served) / len({outcome.case.name for outcome in served})
