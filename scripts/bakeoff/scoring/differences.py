"""A candidate less the baseline, paired by case."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from bakeoff.scoring.statistics import Z, cases_to_settle, effective_size, mcnemar, tango, tango_p, verdict
from bakeoff.scoring.summary import Difference, Interval, RateVerdict
from bakeoff.scoring.units import Unit, Values, unit_means


@dataclass(frozen=True)
class Paired:
    """Two lanes' means on each sampling unit that both have: the candidate's, then the baseline's."""

    means: Sequence[tuple[float, ...]]
    rows: Sequence[int] | None = None  # the cases in each unit; by default one
    z: float = Z

    @classmethod
    def of(cls, candidate: Values, baseline: Values, z: float = Z) -> "Paired":
        return cls.of_units(unit_means(candidate, baseline).values(), z)

    @classmethod
    def of_units(cls, units: Iterable[Unit], z: float = Z) -> "Paired":
        found = list(units)
        return cls([unit.means for unit in found], [unit.cases for unit in found], z)

    @cached_property
    def _rows(self) -> Sequence[int]:
        return self.rows or [1] * len(self.means)

    @cached_property
    def table(self) -> tuple[float, float, float]:
        """What the candidate won, what it lost, and out of how many independent cases."""
        gaps = [ours - theirs for ours, theirs in self.means]
        size = effective_size(gaps, self._rows)
        scale = size / sum(self._rows) if gaps else 0
        weighted = [gap * rows * scale for gap, rows in zip(gaps, self._rows, strict=True)]
        return math.fsum(gap for gap in weighted if gap > 0), math.fsum(-gap for gap in weighted if gap < 0), size

    @cached_property
    def interval(self) -> Interval | None:
        return tango(*self.table, self.z) if self.means else None

    def verdict(self, margin: float) -> RateVerdict:
        return verdict(self.interval, margin) if self.interval else "undecided"

    def p_value(self, margin: float) -> float:
        """Of the claim that the verdict makes."""
        found = self.verdict(margin)
        return 1 if found == "undecided" else tango_p(*self.table, -margin if found == "within_margin" else 0)

    def difference(self, margin: float, usd_per_case: float | None = None) -> Difference:
        """`usd_per_case` is what one more case would cost in both lanes."""
        (won, lost, size), cases, found = self.table, sum(self._rows), self.verdict(margin)
        needed = cases_to_settle(won, lost, size, margin, self.z) if cases and found == "undecided" else None
        more = math.ceil(round(needed * cases / size, 6)) - cases if needed else None
        wins = sum(one > other for one, other in self.means)
        losses = sum(one < other for one, other in self.means)
        return Difference(
            difference=(won - lost) / size if cases else None,
            interval=self.interval,
            verdict=found,
            cases=cases,
            groups=len(self.means) if len(self.means) < cases else None,
            candidate_rate=fmean([one for one, _ in self.means], self._rows) if cases else None,
            baseline_rate=fmean([other for _, other in self.means], self._rows) if cases else None,
            wins=wins,
            losses=losses,
            mcnemar_p=mcnemar(wins, losses),
            more_cases=more,
            more_cases_usd=None if more is None or usd_per_case is None else more * usd_per_case,
        )
