"""What people would say of all cases, from a proxy's verdict on all and theirs on a random sample.

It is prediction-powered inference with a tuned weight (PPI++: Angelopoulos, Duchi and Zrnic, 2023), with
PRIOR_SQUARES added to each sum of squares.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from bakeoff.scoring.statistics import PRIOR_SQUARES, Z, fewest, verdict
from bakeoff.scoring.summary import Interval

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimate:
    """People's rate or difference over all sampling units, as estimated from a sample of them."""

    value: float
    interval: Interval
    proxy: float  # the proxy's own figure
    units: int
    reviewed: int
    spread: float  # the variance of people's values
    residual_spread: float  # and of what the proxy leaves unexplained
    z: float = Z

    @property
    def contradicts_proxy(self) -> bool:
        low, high = self.interval
        return not low - _ROUNDING <= self.proxy <= high + _ROUNDING

    def error_at(self, reviewed: int) -> float:
        """The standard error that a sample of this size would give."""
        return _error(self.spread, self.residual_spread, self.units, reviewed)

    def more_reviews(self, margin: float) -> int | None:
        """How many more units would give a difference its verdict, if they went like these. Null if all would not."""

        def settled(reviewed: int) -> bool:
            reach = self.z * self.error_at(reviewed)
            return verdict((self.value - reach, self.value + reach), margin) != "undecided"

        needed = fewest(settled, self.reviewed + 1, self.units)
        return None if needed is None else needed - self.reviewed


def _error(spread: float, residual_spread: float, units: int, reviewed: int) -> float:
    return math.sqrt(spread / units + (1 / reviewed - 1 / units) * residual_spread)


def _deviations(values: Sequence[float], rows: Sequence[int]) -> list[float]:
    """From the mean over rows, each scaled by the size of its unit."""
    mean, usual = fmean(values, rows), fmean(rows)
    return [(value - mean) * count / usual for value, count in zip(values, rows, strict=True)]


def estimate(
    proxy: Mapping[str, float], people: Mapping[str, float], rows: Mapping[str, int], lowest: int, z: float = Z
) -> Estimate:
    """All three are by unit, and `people` has two or more. `lowest` is 0 for a rate and -1 for a difference."""
    all_rows, sample_rows = [rows[unit] for unit in proxy], [rows[unit] for unit in people]
    every, sampled, marked = list(proxy.values()), [proxy[unit] for unit in people], list(people.values())
    reviewed, prior = len(marked), PRIOR_SQUARES * fmean(count**2 for count in all_rows) / fmean(all_rows) ** 2

    def spread(values: Sequence[float]) -> float:
        return (math.fsum(one**2 for one in _deviations(values, sample_rows)) + prior) / (reviewed - 1)

    pairs = zip(_deviations(marked, sample_rows), _deviations(sampled, sample_rows), strict=True)
    proxy_spread = fmean(one**2 for one in _deviations(every, all_rows))
    weight = min(1, max(0, (math.fsum(y * f for y, f in pairs) + prior) / (reviewed * proxy_spread + prior)))
    residuals = [y - weight * f for y, f in zip(marked, sampled, strict=True)]
    figure = fmean(every, all_rows)
    value = min(1, max(lowest, weight * figure + fmean(residuals, sample_rows)))
    spreads = spread(marked), spread(residuals)
    reach = z * _error(*spreads, len(every), reviewed)
    interval = max(lowest, value - reach), min(1, value + reach)
    return Estimate(value, interval, figure, len(every), reviewed, *spreads, z)
