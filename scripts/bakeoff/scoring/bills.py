"""Money beyond the cost of a result: who is cheaper, a month's bill, and what the comparison itself cost."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from bakeoff.config.model import Comparison
from bakeoff.scoring.cost import Spending
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.paired import units_of
from bakeoff.scoring.pairing import Pairing, Value
from bakeoff.scoring.statistics import Interval, student_t
from bakeoff.store.price_lists import price_list_title
from bakeoff.store.records import Record
from bakeoff.words import listed, percent


class ComparisonCost(Record, frozen=True, kw_only=True):
    """What the comparison itself took, errors and retries included."""

    total_usd: float  # that the providers charged
    exact: bool  # if not, some charge is unknown and every amount is a lower bound
    lanes_usd: float
    judge_usd: float | None  # null where there is none
    user_usd: float | None  # of the simulated user
    review_minutes: float | None  # part of no lane's cost


class Saving(NamedTuple):
    """On a month's bill."""

    usd: float
    interval: Interval | None
    is_least: bool  # a bill is one end of a range, so it may well be more


class _Price(NamedTuple):
    """Of one result."""

    least: float
    most: float  # infinite where a part is unknown
    hours: float  # of repair

    def over(self, share: float) -> "_Price":
        return _Price(*(amount / share for amount in self)) if share else _Price(math.inf, math.inf, 0)

    def plus(self, usd: float) -> "_Price":
        return _Price(self.least + usd, self.most + usd, self.hours)


def _price(side: Contender, comparison: Comparison) -> _Price:
    if not side.scored:
        return _Price(0, math.inf, 0)
    spent = side.spending
    price = _Price(
        side.per_result(spent.money - spent.less_usd),
        side.per_result(spent.money + spent.lost_usd + spent.more_usd) if spent.money_bounded else math.inf,
        (side.repair_minutes or 0) / 60 / len(side.scored),
    )
    return price.plus(_idle_plans(side, comparison.volume_per_month))


def _idle_plans(side: Contender, volume: float | None) -> float:
    """For each result. A policy pays for a lane's whole plan, however seldom it asks that lane."""
    plans = {trust.lane.name: usd for trust in side.lanes if side.made_of and (usd := trust.lane.costs.plan_share_usd)}
    if not (plans and volume and side.scored):
        return 0
    used = (sum(plans.get(asked.lane, 0) for asked in one.asked) for one in side.scored)
    return (sum(plans.values()) - fmean(used)) / volume


@dataclass(frozen=True)
class Costs:
    """Whether a candidate costs less than the baseline, whatever the unknown parts turn out to be. Null if unknown."""

    pairing: Pairing
    rates: tuple[float, float]  # the shares that are accepted
    comparison: Comparison

    @cached_property
    def prices(self) -> tuple[_Price, _Price]:
        """Repairs that nobody has yet looked for in the candidate's answers are no saving."""
        ours, theirs = (_price(side, self.comparison) for side in self.pairing.sides)
        return ours, theirs._replace(hours=0) if self.pairing.candidate.repair_minutes is None else theirs

    @property
    def per_result(self) -> tuple[float, float]:
        """With repairs. Of a range, the end that does not flatter a switch, as in the lanes' own figures."""
        (ours, theirs), rate = self.prices, self.comparison.hourly_rate_usd or 0
        return (
            ours.most if ours.most < math.inf else ours.least
        ) + ours.hours * rate, theirs.least + theirs.hours * rate

    @property
    def less_per_result(self) -> bool | None:
        return self._is_lower(*self.prices)

    @property
    def less_per_accepted(self) -> bool | None:
        ours, theirs = (price.over(rate) for price, rate in zip(self.prices, self.rates, strict=True))
        return self._is_lower(ours, theirs) if self.rates[0] else False

    @property
    def less_with_failures(self) -> bool | None:
        """Per result, with `failure_cost_usd` for each that is not accepted."""
        each = self.comparison.failure_cost_usd or 0
        return self._is_lower(*(one.plus(each * (1 - rate)) for one, rate in zip(self.prices, self.rates, strict=True)))

    @property
    def break_even_hourly_usd(self) -> float | None:
        """Where one side costs less money and more minutes: the hourly rate at which a result costs the same."""
        ours, theirs = self.prices
        saved, hours = theirs.least - ours.least, round(ours.hours - theirs.hours, 12)
        return saved / hours if self._is_known and saved * hours > 0 else None

    @property
    def break_even_failure_usd(self) -> float | None:
        """Where the candidate is ahead and dearer: what each extra accepted result costs."""
        ours, theirs = self.per_result
        extra, gain = round(ours - theirs, 12), self.rates[0] - self.rates[1]
        return extra / gain if self._is_known and extra > 0 and gain > 0 else None

    @property
    def _is_known(self) -> bool:
        return all(price.least == price.most for price in self.prices)

    def _is_lower(self, ours: _Price, theirs: _Price) -> bool | None:
        hours, rate = round(ours.hours - theirs.hours, 12), self.comparison.hourly_rate_usd
        extra = hours * (rate or 0)
        if round(ours.most + extra, 12) < round(theirs.least, 12) and (rate is not None or hours <= 0):
            return True
        is_dearer = round(ours.least + extra, 12) >= round(theirs.most, 12) and (rate is not None or hours >= 0)
        return False if is_dearer else None


def monthly_usd(side: Contender, comparison: Comparison) -> float | None:
    """Provider and tool costs. A dropped call counts at its reservation, unless that would add to a saving."""
    spent, volume = side.spending, comparison.volume_per_month
    if volume is None or not (side.scored and spent.money_bounded):
        return None
    each = side.per_result(spent.money + spent.lost_usd * (side.name != comparison.baseline))
    return round((each + _idle_plans(side, volume)) * volume, 6)


def monthly_saving(pairing: Pairing, comparison: Comparison) -> Saving | None:
    """The interval is Student's, on the paired costs of the sampling units."""
    ours, theirs = (monthly_usd(side, comparison) for side in pairing.sides)
    if ours is None or theirs is None or not comparison.volume_per_month:
        return None
    saved, is_least = round(theirs - ours, 6), any(side.spending.doubts for side in pairing.sides)
    theirs_each: Value = _money
    if pairing.rows and all(one.result.cell.logged for one in pairing.baseline.scored):
        # That bill is the whole log's, and the candidate's is scaled to the log's size, which leaves less to chance.
        rate = math.fsum(map(_money, pairing.candidate.scored)) / (sum(map(_size, pairing.candidate.scored)) or 1)
        theirs_each = lambda one: rate * _size(one)  # noqa: E731
    units = units_of((row.case, row.means(_money, theirs_each)) for row in pairing.rows)
    if len(units) < 2 or is_least:
        return Saving(saved, None, is_least)
    gaps, rows = [unit.means[1] - unit.means[0] for unit in units], [unit.cases for unit in units]
    centre, usual = fmean(gaps, rows), fmean(rows)
    squares = math.fsum(((gap - centre) * count / usual) ** 2 for gap, count in zip(gaps, rows, strict=True))
    reach = comparison.volume_per_month * student_t(len(units) - 1) * math.sqrt(squares / (len(units) - 1) / len(units))
    return Saving(saved, (round(saved - reach, 6), round(saved + reach, 6)), is_least)


def _money(outcome: Outcome) -> float:
    return outcome.spending.money


def _size(outcome: Outcome) -> int:
    return outcome.case.logged.size if outcome.case.logged else 0


def price_notes(scores: Scores, sides: Sequence[Contender]) -> Iterator[str]:
    """Which list the prices are from, and each of these costs that is one end of a range."""
    for side in (side for side in sides if side.spending.doubts and side.scored and side.spending.money):
        spent = side.spending
        reach, way = (spent.more_usd, "more") if side.name == scores.comparison.baseline else (spent.less_usd, "less")
        if (share := round(reach / spent.money, 2)) > 0:
            yield f"{scores.title(side.name)} may cost up to {percent(share)} {way}. Unknown: {listed(spent.in_doubt)}."
    if any(_is_at_list_price(one) for side in sides for one in side.scored):
        yield f"List prices are those of the next 30 days, by {price_list_title()}."


def _is_at_list_price(outcome: Outcome) -> bool:
    cell = outcome.result.cell
    if logged := cell.logged:
        return bool(logged.price_list) and not (logged.billed or cell.lane.price)
    return "genai-prices" in outcome.result.run.charge.sources


def charged(outcomes: Sequence[Outcome]) -> Spending:
    return Spending.sum(one.paid for one in outcomes)


def comparison_cost(outcomes: Sequence[Outcome]) -> ComparisonCost:
    runs = [one.result.run for one in outcomes]
    judge = [one.result.judge.charge for one in outcomes if one.result.judge.charge.sources]
    user = [run.user_charge for run in runs if run.user_charge]
    judge_usd, user_usd = (math.fsum(charge.known_usd for charge in own) if own else None for own in (judge, user))
    spent = charged([one for one in outcomes if not one.result.cell.lane.runs_model])
    lanes_usd = math.fsum([spent.provider, *(run.unfinished_charge.known_usd for run in runs if run.unfinished_charge)])
    marks = {mark for one in outcomes for mark in one.marks if mark.review_minutes is not None}
    return ComparisonCost(
        total_usd=round(lanes_usd + (judge_usd or 0) + (user_usd or 0), 12),
        exact=not spent.unpriced and all(charge.usd is not None for charge in (*judge, *user)),
        lanes_usd=lanes_usd,
        judge_usd=judge_usd,
        user_usd=user_usd,
        review_minutes=math.fsum(mark.review_minutes or 0 for mark in marks) if marks else None,
    )


def usd_per_cell(lane: Contender) -> float | None:
    """What one more of a lane's cells would add to the comparison, with the judge and the simulated user."""
    answered = [one for one in lane.every if one.scored]
    cost = comparison_cost(answered)
    return cost.total_usd / len(answered) if answered and cost.exact else None
