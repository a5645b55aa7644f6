"""The formulas. docs/decision.md says which is used where, and how well each holds."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import NormalDist, fmean, median, stdev

from bakeoff.scoring.summary import Interval, RateVerdict, Spread

Z = 1.959964
ALPHA = 0.05
MOST_CASES = 10_000_000
PRIOR_SQUARES = 2  # added to a sum of squares, so that a sample that shows no spread is not taken to have none


def z_among(comparisons: int) -> float:
    """The Z of intervals that hold for so many comparisons together (Bonferroni)."""
    return Z if comparisons <= 1 else NormalDist().inv_cdf(1 - ALPHA / 2 / comparisons)


def wilson(passes: float, cases: float) -> Interval:
    """With repeats, `passes` is the sum of the cases' means."""
    rate = passes / cases
    centre = rate + Z**2 / (2 * cases)
    reach = Z * math.sqrt(max(0, rate * (1 - rate)) / cases + Z**2 / (4 * cases**2))
    scale = 1 + Z**2 / cases
    return (0.0 if passes <= 0 else (centre - reach) / scale, 1.0 if passes >= cases else (centre + reach) / scale)


def _score(b: float, c: float, cases: float, difference: float) -> float:
    """How many standard errors the data lie above a supposed true difference."""
    linear = -b - c + (2 * cases - b + c) * difference
    variance = difference * (1 - difference)
    loss_chance = (math.sqrt(max(0, linear**2 + 8 * cases * c * variance)) - linear) / (4 * cases)
    error = math.sqrt(max(0, cases * (2 * loss_chance + variance)))
    gap = b - c - cases * difference
    if error == 0:
        return math.copysign(math.inf, gap) if abs(gap) > 1e-9 else 0.0
    return gap / error


def _edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(45):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


def tango(b: float, c: float, cases: float, z: float = Z) -> Interval:
    """The interval of (b - c) / cases, where b is what one side won and c is what it lost."""

    def plausible(difference: float) -> bool:
        return abs(_score(b, c, cases, difference)) <= z

    estimate = (b - c) / cases
    return _edge(plausible, estimate, -1), _edge(plausible, estimate, 1)


def tango_p(b: float, c: float, cases: float, difference: float) -> float:
    """Two-sided, and below 0.05 just when `difference` lies outside Tango's interval."""
    return math.erfc(abs(_score(b, c, cases, difference)) / math.sqrt(2))


def verdict(interval: Interval, margin: float) -> RateVerdict:
    low, high = interval
    return "better" if low > 0 else "within_margin" if low > -margin else "worse" if high < 0 else "undecided"


def smallest_margin(cases: int) -> float:
    """The tightest margin that so many cases can show for two lanes that never disagree."""
    return Z**2 / (cases + Z**2)


def cases_to_settle(b: float, c: float, cases: float, margin: float, z: float = Z) -> int | None:
    """How many cases in all would give a verdict, if wins and losses kept their shares. Null if none would."""

    def settled(total: int) -> bool:
        table = b * total / cases, c * total / cases, total
        return _score(*table, -margin) > z or _score(*table, 0) < -z  # the interval lies above -margin, or below 0

    return fewest(settled, math.ceil(cases), MOST_CASES)


def fewest(is_enough: Callable[[int], bool], least: int, most: int) -> int | None:
    """The smallest number in a range that is enough, given that more is then enough too. Null if none is."""
    found = bisect_left(range(most + 1), True, lo=least, key=is_enough)
    return found if found <= most else None


def effective_size(means: Sequence[float], rows: Sequence[int]) -> float:
    """How many independent cases some groups of rows are worth. `means` are the groups' rates or differences.

    Kish's effective number of groups, raised as far as their means spread less than Wilson's and Tango's intervals
    assume. Groups whose rows all go the same way so count once each.
    """
    total = sum(rows)
    if total == len(rows):
        return total
    groups = total**2 / sum(count**2 for count in rows)
    mean = fmean(means, rows)
    assumed = groups * (fmean(list(map(abs, means)), rows) - mean**2)
    seen = math.fsum((groups * count / total * (one - mean)) ** 2 for one, count in zip(means, rows, strict=True))
    return min(total, groups * (assumed + PRIOR_SQUARES) / (seen + PRIOR_SQUARES))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def mcnemar(b: int, c: int) -> float:
    """Exact and two-sided."""
    return min(
        1.0, 2 * math.fsum(math.exp(_log_choose(b + c, i) - (b + c) * math.log(2)) for i in range(min(b, c) + 1))
    )


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = highest
    return adjusted


def e_value(b: int, c: int) -> float:
    """The evidence that two sides do not win cases equally often. It stays valid however often one looks."""
    logarithm = (b + c) * math.log(2) - math.log(b + c + 1) - _log_choose(b + c, b)
    return math.exp(logarithm) if logarithm < 700 else math.inf


def clearly_worse(
    wins: int, losses: int, cases: float, margin: float, candidates: int = 1, sizes: Sequence[float] | None = None
) -> bool:
    """Whether to stop a candidate. One that loses steadily but stays within the margin could still earn the work.

    With repeats a case can be won or lost in part: `sizes` are then the sums of what was won and of what was lost.
    """
    won, lost = sizes or (wins, losses)
    return (
        losses > wins
        and e_value(wins, losses) >= candidates / ALPHA
        and verdict(tango(won, lost, cases), margin) == "worse"
    )


def pass_at_k(passes: int, repeats: int, k: int) -> float:
    return 1 - math.comb(repeats - passes, k) / math.comb(repeats, k)


def pass_hat_k(passes: int, repeats: int, k: int) -> float:
    return math.comb(passes, k) / math.comb(repeats, k)


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen's. Null when chance alone explains full agreement."""
    count = len(pairs)
    first, second = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    by_chance = sum(first[label] * second[label] for label in first)
    agreed = sum(one == other for one, other in pairs)
    return None if by_chance == count**2 else (agreed * count - by_chance) / (count**2 - by_chance)


def student_t(freedom: int) -> float:
    """The .975 quantile, from the finite series for whole degrees of freedom (Abramowitz and Stegun 26.7.3, 26.7.4)."""
    if freedom > 200:
        return Z + (Z**3 + Z) / (4 * freedom) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * freedom**2)
    odd = freedom % 2

    def covers_less(t: float) -> bool:
        angle = math.atan(t / math.sqrt(freedom))
        term, series = math.cos(angle) ** odd, 0.0
        for power in range(odd, freedom - 1, 2):
            series += term
            term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
        series *= math.sin(angle)
        return (2 / math.pi * (angle + series) if odd else series) < 1 - ALPHA

    return _edge(covers_less, 0, 13)


def cost_ratio(rows: Sequence[tuple[float, float, float, float]]) -> tuple[float, Interval] | None:
    """A's cost per accepted result over B's. A row is one case: A's cost and accepted count, then B's."""
    means = [fmean(column) for column in zip(*rows, strict=True)]
    if len(rows) < 2 or not all(means):
        return None
    cost_a, accepted_a, cost_b, accepted_b = means
    ratio = (cost_a / accepted_a) / (cost_b / accepted_b)
    influences = [ka / cost_a - sa / accepted_a - kb / cost_b + sb / accepted_b for ka, sa, kb, sb in rows]
    factor = math.exp(student_t(len(rows) - 1) * stdev(influences) / math.sqrt(len(rows)))
    return ratio, (ratio / factor, ratio * factor)


def percentile(ordered: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is a value that occurred."""
    return ordered[-(-percent * len(ordered) // 100) - 1]


def spread(values: Iterable[float]) -> Spread | None:
    ordered = sorted(values)
    if not ordered:
        return None
    p90 = percentile(ordered, 90)
    return Spread(count=len(ordered), minimum=ordered[0], median=median(ordered), p90=p90, maximum=ordered[-1])
