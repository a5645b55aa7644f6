"""Which of two lanes is cheaper, whatever the unknown parts of their costs turn out to be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bakeoff.scoring.cost import Spending
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.statistics import cost_ratio
from bakeoff.scoring.summary import CostComparison
from bakeoff.scoring.tallies import grouped

CASES_FOR_RATIO_INTERVAL = 50
UNEVEN_REVIEW = 0.2  # the gap between two lanes' shares of reviewed results


@dataclass(frozen=True)
class Account:
    """What a lane or a policy spent, and what it got for that."""

    side: Contender
    all_attempts: bool = False  # with the retries that production could not have made
    rate: float | None = None  # an estimate of the share accepted, in place of the count

    @cached_property
    def spending(self) -> Spending:
        return self._spent_on(self.side.outcomes) if self.all_attempts else self.side.spending

    @property
    def results(self) -> int:
        return len(self.side.scored)

    @cached_property
    def accepted(self) -> float:
        """A result that the judge failed on is taken to be like the others."""
        if self.rate is not None:
            return self.rate * self.results
        count = self._accepted_of(self.side.outcomes)
        return count if self.all_attempts or not count else count * self.results / len(self.side.rated)

    @cached_property
    def reviewed_share(self) -> float:
        return sum(bool(outcome.result.marks) for outcome in self.side.scored) / self.results if self.results else 0

    @cached_property
    def by_unit(self) -> dict[str, tuple[float, float]]:
        """Each sampling unit's cost and accepted results."""
        units = grouped(self.side.outcomes, lambda outcome: outcome.case.sampling_unit)
        return {unit: (self._spent_on(own).total, self._accepted_of(own)) for unit, own in units.items()}

    def _spent_on(self, outcomes: Sequence[Outcome]) -> Spending:
        parts = [outcome.all_spending if self.all_attempts else outcome.spending for outcome in outcomes]
        return parts[0] if len(parts) == 1 else Spending.sum(parts)

    def _accepted_of(self, outcomes: Sequence[Outcome]) -> int:
        return sum(outcome.result.accepted if self.all_attempts else outcome.accepted for outcome in outcomes)


@dataclass(frozen=True)
class _Price:
    """A spending over some number of results, with what their failures add to each."""

    spending: Spending
    count: float
    failures_usd: float = 0

    @property
    def money(self) -> float:
        return self.spending.money / self.count + self.failures_usd

    @property
    def hours(self) -> float:
        return self.spending.hours / self.count

    def is_surely_below(self, other: "_Price", *, or_equal: bool) -> bool:
        at_most = self.money + self.spending.lost_usd / self.count
        saved_money, saved_hours = round(other.money - at_most, 12), round(other.hours - self.hours, 12)
        if not self.spending.money_bounded or (self.spending.hourly_rate is None and saved_hours < 0):
            return False
        saved = round(saved_money + saved_hours * (self.spending.hourly_rate or 0), 12)
        return saved >= 0 if or_equal else saved > 0


def _is_lower(ours: _Price, theirs: _Price, review_gap: float) -> bool | None:
    if ours.is_surely_below(theirs, or_equal=False):
        # Minutes that nobody has yet spent on the candidate's answers are no saving.
        return None if ours.money >= theirs.money and review_gap > UNEVEN_REVIEW else True
    return False if theirs.is_surely_below(ours, or_equal=True) else None


def _cheaper_per_accepted(candidate: Account, baseline: Account) -> bool | None:
    if not candidate.accepted:
        return False
    if not baseline.accepted:
        return candidate.spending.money_bounded or None
    ours, theirs = (_Price(account.spending, account.accepted) for account in (candidate, baseline))
    return _is_lower(ours, theirs, baseline.reviewed_share - candidate.reviewed_share)


def cheaper_per_result(candidate: Account, baseline: Account, failures_usd: Sequence[float] = (0, 0)) -> bool | None:
    """`failures_usd` is what the results that are not accepted add to each result, in either lane."""
    if not (candidate.results and baseline.results):
        return None
    accounts = zip((candidate, baseline), failures_usd, strict=True)
    ours, theirs = (_Price(account.spending, account.results, extra) for account, extra in accounts)
    return _is_lower(ours, theirs, baseline.reviewed_share - candidate.reviewed_share)


def compare_costs(candidate: Account, baseline: Account, shared_units: int) -> CostComparison:
    """Per accepted result."""
    ours, theirs = candidate.spending, baseline.spending
    ratio = interval = break_even = cheaper_below = None
    lopsided = abs(baseline.reviewed_share - candidate.reviewed_share) > UNEVEN_REVIEW and (ours.hours or theirs.hours)
    if candidate.accepted and baseline.accepted and ours.money_known and theirs.money_known:
        saved_money = theirs.money / baseline.accepted - ours.money / candidate.accepted
        extra_hours = round(ours.hours / candidate.accepted - theirs.hours / baseline.accepted, 12)
        if saved_money * extra_hours > 0:
            break_even = saved_money / extra_hours
            cheaper_below = (candidate if saved_money > 0 else baseline).side.name
        if ours.exact and theirs.exact and ours.total and theirs.total and not lopsided:
            ratio = (ours.total / candidate.accepted) / (theirs.total / baseline.accepted)
            if shared_units >= CASES_FOR_RATIO_INTERVAL and candidate.rate is None:
                rows = [(*own, *baseline.by_unit[unit]) for unit, own in candidate.by_unit.items()]
                interval = found[1] if (found := cost_ratio(rows)) else None
    return CostComparison(
        cheaper=_cheaper_per_accepted(candidate, baseline),
        ratio=ratio,
        interval=interval,
        break_even_hourly_usd=break_even,
        cheaper_below_break_even=cheaper_below,
    )
