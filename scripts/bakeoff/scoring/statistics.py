"""The formulas. docs/decision.md says which is used where, and how well each holds."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import NormalDist, fmean, median
from typing import Literal

from bakeoff.store.records import Record

Interval = tuple[float, float]  # 95%, low then high
RateVerdict = Literal["better", "within_margin", "worse", "undecided"]
GOOD_ENOUGH = ("better", "within_margin")

Z = 1.959964
ALPHA = 0.05
Z_LIKELY = 0.841621  # so much beyond Z, four trials in five give a verdict
PRIOR_SQUARES = 2  # added to a sum of squares, so that a sample that shows no spread is not taken to have none


class Rate(Record, frozen=True, kw_only=True):
    """A share, with its interval."""

    rate: float | None
    interval: Interval | None


class Spread(Record, frozen=True, kw_only=True):
    """The least, the median, the 90th percentile and the most of some values."""

    count: int
    minimum: float
    median: float
    p90: float
    maximum: float


def mean(values: Iterable[float | None]) -> float | None:
    """Of those that are known."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def known_median(values: Iterable[float | None]) -> float | None:
    """Of those that are known."""
    known = [value for value in values if value is not None]
    return median(known) if known else None


def z_among(comparisons: float) -> float:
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


def verdict(b: float, c: float, cases: float, margin: float, z: float = Z) -> RateVerdict:
    """By Tango's interval. One that lies below 0 is not yet `worse`: a lane may be behind, and still good enough."""
    if _score(b, c, cases, -margin) > z:
        return "better" if _score(b, c, cases, 0) > z else "within_margin"
    return "worse" if _score(b, c, cases, 0) < -z and round((b - c) / cases + margin, 9) <= 0 else "undecided"


def smallest_margin(cases: int) -> float:
    """The tightest margin that so many cases can show for two lanes that never disagree."""
    return Z**2 / (cases + Z**2)


def fewest(is_enough: Callable[[int], bool], least: int, most: int) -> int | None:
    """The smallest number in a range that is enough, given that more is then enough too. Null if none is."""
    found = bisect_left(range(most + 1), True, lo=least, key=is_enough)
    return found if found <= most else None


def effective_size(means: Sequence[float], rows: Sequence[int]) -> float:
    """How many independent cases some groups of rows are worth. `means` are the groups' rates or differences.

    Kish's effective number of groups, raised as far as their means spread less than Wilson's and Tango's intervals
    assume.
    """
    total = sum(rows)
    if total == len(rows):
        return total
    groups, centre = kish(rows), fmean(means, rows)
    assumed = groups * (fmean(list(map(abs, means)), rows) - centre**2)
    seen = math.fsum((groups * count / total * (one - centre)) ** 2 for one, count in zip(means, rows, strict=True))
    return min(total, worth_of_groups(rows, assumed, seen))


def kish(rows: Sequence[int]) -> float:
    return sum(rows) ** 2 / sum(count**2 for count in rows)


def worth_of_groups(rows: Sequence[int], assumed: float, seen: float) -> float:
    """Groups that show no spread at all are worth a quarter more than their number.

    So 28 of them show a margin of 0.1. A lane that loses one whole group in ten loses none of 28 one time in twenty.
    """
    groups = kish(rows)
    credit = (min(1.25 * len(rows), 2 * groups) - groups) * max(0, 1 - seen)  # one group that stands out ends it
    return (groups * assumed + PRIOR_SQUARES * (groups + credit)) / (seen + PRIOR_SQUARES)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def mcnemar(b: int, c: int) -> float:
    """Exact and two-sided."""
    return min(
        1.0, 2 * math.fsum(math.exp(_log_choose(b + c, i) - (b + c) * math.log(2)) for i in range(min(b, c) + 1))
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


def percentile(ordered: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is a value that occurred."""
    return ordered[-(-percent * len(ordered) // 100) - 1]


def spread(values: Iterable[float | None]) -> Spread | None:
    ordered = sorted(value for value in values if value is not None)
    if not ordered:
        return None
    p90 = percentile(ordered, 90)
    return Spread(count=len(ordered), minimum=ordered[0], median=median(ordered), p90=p90, maximum=ordered[-1])
