"""Money beyond the cost of a result: a month's bill, the saving on it, and what the comparison itself cost."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from bakeoff.scoring.outcomes import Contender, values
from bakeoff.scoring.statistics import student_t
from bakeoff.scoring.summary import ComparisonCost, Interval
from bakeoff.scoring.units import unit_means
from bakeoff.store.results import CellResult, Charge


class Saving(NamedTuple):
    """On a month's bill."""

    usd: float
    interval: Interval | None


def monthly_usd(side: Contender, volume: float | None, *, is_baseline: bool = False) -> float | None:
    """Provider and tool costs. A dropped call counts at its reservation, unless that would add to a saving."""
    spending = side.spending
    if volume is None or not (side.scored and spending.money_bounded):
        return None
    return round((spending.money + (0 if is_baseline else spending.lost_usd)) / len(side.scored) * volume, 6)


def monthly_saving(candidate: Contender, baseline: Contender, volume: float | None) -> Saving | None:
    """The interval is Student's, on the paired costs of the sampling units."""
    ours, theirs = monthly_usd(candidate, volume), monthly_usd(baseline, volume, is_baseline=True)
    if volume is None or ours is None or theirs is None:
        return None
    saved = round(theirs - ours, 6)
    sides = (values(side.scored, lambda outcome: outcome.spending.money) for side in (baseline, candidate))
    units = list(unit_means(*sides).values())
    if len(units) < 2:
        return Saving(saved, None)
    gaps, rows = [unit.means[0] - unit.means[1] for unit in units], [unit.cases for unit in units]
    mean, usual = fmean(gaps, rows), fmean(rows)
    squares = math.fsum(((gap - mean) * count / usual) ** 2 for gap, count in zip(gaps, rows, strict=True))
    reach = volume * student_t(len(units) - 1) * math.sqrt(squares / (len(units) - 1) / len(units))
    return Saving(saved, (round(saved - reach, 6), round(saved + reach, 6)))


def cached_share(side: Contender) -> float | None:
    """Of the input tokens that were paid for, those read from a prompt cache."""
    asked = (one for outcome in side.scored for one in outcome.asked)
    calls = (call for one in asked for call in one.result.run.attempts[: one.attempt + 1])
    usages = [request.usage for call in calls for request in call.reply.requests if request.usage]
    total = sum(usage.input_tokens for usage in usages)
    return min(1, sum(usage.cache_read_tokens for usage in usages) / total) if total else None


def side_charges(cells: Sequence[CellResult]) -> tuple[list[Charge], list[Charge]]:
    """The judge's, and the simulated user's."""
    judge = [result.judge.charge for result in cells if result.judge.charge.sources]
    return judge, [charge for result in cells if (charge := result.run.user_charge)]


def comparison_cost(lanes: Sequence[Contender]) -> ComparisonCost:
    outcomes = [outcome for lane in lanes for outcome in lane.outcomes]
    judge, user = side_charges([outcome.result for outcome in outcomes])
    judge_usd, user_usd = (math.fsum(charge.known_usd for charge in own) if own else None for own in (judge, user))
    unfinished = [charge.known_usd for outcome in outcomes if (charge := outcome.result.run.unfinished_charge)]
    lanes_usd = math.fsum([*(outcome.all_spending.provider for outcome in outcomes), *unfinished])
    unpriced = any(one.all_spending.unpriced and not one.result.cell.lane.runs_model for one in outcomes)
    return ComparisonCost(
        total_usd=round(lanes_usd + (judge_usd or 0) + (user_usd or 0), 12),
        exact=not unpriced and all(charge.usd is not None for charge in (*judge, *user)),
        lanes_usd=lanes_usd,
        judge_usd=judge_usd,
        user_usd=user_usd,
    )
