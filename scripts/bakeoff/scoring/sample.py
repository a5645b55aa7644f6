"""A reviewed random sample: which marks form it, and what people would say of all cases.

Where both lanes gave the same answer, the difference is 0 with no review. So the sample is drawn from the cases that
differ. It is carried over by prediction-powered inference with a tuned weight (PPI++: Angelopoulos, Duchi and Zrnic,
2023), with PRIOR_SQUARES added to each sum of squares.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from bakeoff.config.digests import digest
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.paired import Paired, distinct, rate_of, units_of
from bakeoff.scoring.pairing import Row, Value, is_good
from bakeoff.scoring.statistics import PRIOR_SQUARES, Rate, Z, kish, student_t, wilson, worth_of_groups

SMALLEST_SAMPLE = 20  # cases, unless they are all that differ


def place_in_review(name: str, seed: int) -> str:
    """What a review sorts the cases by. Stored marks rely on this order, so it must never change."""
    return digest([seed, name])


def drawn_at_random(rows: Sequence[Row]) -> list[Row]:
    """The unbroken start of each review's order that is marked, and the labels that came as a random sample.

    Other marks are on cases that somebody picked. A stored review may have gone group by group.
    """
    marked = [row for row in rows if row.is_final]
    if len(marked) in (0, len(rows)):
        return marked
    labelled = [row for row in rows if any(mark.random_sample for one in row.outcomes for mark in one.marks)]
    # The labels of another lane reach this one only where it gave the same answer, and that is no random part.
    is_own = sum(row.is_final for row in labelled) >= 0.9 * len(labelled)
    drawn = {row.case.name for row in labelled if is_own}
    for seed in {mark.seed for row in marked for one in row.outcomes for mark in one.marks if mark.seed is not None}:
        for keys in {tuple(row.case.name for row in rows), tuple(row.case.sampling_unit for row in rows)}:
            places = [place_in_review(key, seed) for key in keys]
            gap = min(place for place, row in zip(places, rows, strict=True) if not row.is_final)
            drawn |= {row.case.name for place, row in zip(places, rows, strict=True) if place < gap}
    return [row for row in marked if row.case.name in drawn]


def _by_proxy(outcome: Outcome) -> float:
    return outcome.passed


class _Fit(NamedTuple):
    """People's mean over some cases, from the proxy's values on all of them and theirs on a sample."""

    mean: float
    weight: float  # of the proxy
    residuals: list[float]
    spread: float  # the variance of people's values
    sampling: float  # the variance that comes of reviewing only some


def _fit(proxy: Sequence[float], sampled: Sequence[float], people: Sequence[float], size: int) -> _Fit:
    """With a `size` above the sample's own, as if it went on as it began."""
    growth, usual = size / len(people), fmean(proxy)

    def products(one: Sequence[float], other: Sequence[float]) -> float:
        total = math.fsum(a * b for a, b in zip(one, other, strict=True)) - sum(one) * sum(other) / len(one)
        return max(0, total * growth + PRIOR_SQUARES)

    proxy_spread = fmean((value - usual) ** 2 for value in proxy)
    weight = min(1, products(people, sampled) / (size * proxy_spread + PRIOR_SQUARES))
    residuals = [y - weight * f for y, f in zip(people, sampled, strict=True)]
    sampling = (1 / size - 1 / len(proxy)) * products(residuals, residuals) / (size - 1)
    return _Fit(weight * usual + fmean(residuals), weight, residuals, products(people, people) / (size - 1), sampling)


@dataclass(frozen=True)
class Sample:
    """The marks on the cases of a pair of lanes, or of one lane."""

    rows: Sequence[Row]

    @cached_property
    def is_begun(self) -> bool:
        return any(one.marks for row in self.rows for one in row.outcomes)

    @cached_property
    def differing(self) -> list[Row]:
        return [row for row in self.rows if row.differs]

    @cached_property
    def drawn(self) -> list[Row]:
        return drawn_at_random(self.differing) if self.is_begun else []

    @property
    def is_complete(self) -> bool:
        return len(self.drawn) == len(self.differing)

    @property
    def speaks(self) -> bool:
        """Whether it is large enough to be carried over."""
        return self.is_begun and (len(self.drawn) >= SMALLEST_SAMPLE or self.is_complete)

    @property
    def seed(self) -> int:
        """That its reviews have mostly gone by."""
        seeds = Counter(mark.seed for row in self.rows for one in row.outcomes for mark in one.marks)
        return next((seed for seed, _ in seeds.most_common() if seed is not None), 0)

    def in_order(self, seed: int) -> list[Row]:
        """The cases that differ, as a review takes them."""
        return sorted(self.differing, key=lambda row: place_in_review(row.case.name, seed))

    @cached_property
    def paired(self) -> Paired:
        """People's difference over all cases. Wins and losses are the sample's own."""
        rates = self.rate(0).rate, self.rate(1).rate
        found = self.difference(self.drawn)
        return replace(found, rates=None if rates[0] is None or rates[1] is None else (rates[0], rates[1]))

    def difference(self, drawn: Sequence[Row], size: int = 0, value: Value = is_good) -> Paired:
        """By these cases, or by `size` that go like them. One that is not marked counts as a tie."""
        people = [row.gap(value) if row.is_final else 0 for row in drawn]
        if len(drawn) == len(self.differing):
            gaps = {row.case.name: gap for row, gap in zip(drawn, people, strict=True)}
            return Paired.of((row.case, (gaps.get(row.case.name, 0), 0)) for row in self.rows)
        cases, share = len(self.rows), len(self.differing) / len(self.rows)
        proxy = self._proxy_gaps
        fit = _fit(list(proxy.values()), [proxy[row.case.name] for row in drawn], people, size or len(drawn))
        mean = max(-1, min(1, fit.mean))
        estimate = share * mean
        spread = share * (fit.spread + mean**2) - estimate**2
        moved = max(share * fmean(map(abs, people)), abs(estimate))
        worth = spread / (spread / cases + share**2 * fit.sampling)
        if len(self._units) < cases:
            worth = min(worth, self._worth_in_groups(drawn, fit, spread, moved, size or len(drawn)))
        won, lost = worth * (moved + estimate) / 2, worth * (moved - estimate) / 2
        wins, losses = sum(gap > 0 for gap in people), sum(gap < 0 for gap in people)
        return Paired(won, lost, worth, cases, len(self._units), wins, losses)

    def rate(self, side: int) -> Rate:
        """What people would accept of one side. Answers that both gave keep their own verdicts until reviewed."""
        same = self._same_drawn
        if self.is_complete and len(same) in (0, len(self._same)):
            known = (*self.differing, *self._same_known)
            return rate_of(units_of((row.case, (row.means(is_good)[side],)) for row in known))
        parts = [(self.differing, self.drawn), (self._same, same) if same else (self._same_known, self._same_known)]
        total, rate, sampling = sum(len(rows) for rows, _ in parts), 0.0, 0.0
        for rows, drawn in parts:
            people, share = [row.means(is_good)[side] for row in drawn], len(rows) / total
            if len(drawn) == len(rows):
                rate += sum(people) / total
                continue
            proxy, sampled = ([row.means(_by_proxy)[side] for row in own] for own in (rows, drawn))
            fit = _fit(proxy, sampled, people, len(drawn))
            rate, sampling = rate + share * max(0, min(1, fit.mean)), sampling + share**2 * fit.sampling
        spread = rate * (1 - rate) + PRIOR_SQUARES / max(1, len(self.drawn) + len(same))
        worth = spread / (spread / min(total, self._worth_with_no_spread) + sampling)
        return Rate(rate=rate, interval=wilson(rate * worth, worth))

    @cached_property
    def _same(self) -> list[Row]:
        return [row for row in self.rows if not row.differs]

    @cached_property
    def _same_known(self) -> list[Row]:
        return [row for row in self._same if not any(one.unchecked for one in row.outcomes)]

    @cached_property
    def _same_drawn(self) -> list[Row]:
        """A sample of the cases that do not differ, if there is one. Labels made elsewhere cover those too."""
        drawn = drawn_at_random(self._same)
        return drawn if sum(any(one.marks for one in row.outcomes) for row in drawn) >= SMALLEST_SAMPLE / 2 else []

    @cached_property
    def _proxy_gaps(self) -> dict[str, float]:
        return {row.case.name: row.gap(_by_proxy) for row in self.differing}

    @cached_property
    def _units(self) -> Counter[str]:
        return Counter(row.case.sampling_unit for row in self.rows)

    @property
    def _worth_with_no_spread(self) -> float:
        return len(self.rows) if len(self._units) == len(self.rows) else worth_of_groups([*self._units.values()], 0, 0)

    def _worth_in_groups(self, drawn: Sequence[Row], fit: _Fit, spread: float, moved: float, size: int) -> float:
        """Cases of one group may go alike. So the variance is also taken between the groups, and the larger counts."""
        sizes, usual, cases = list(self._units.values()), fmean(fit.residuals), len(self.rows)
        most = min(worth_of_groups(sizes, kish(sizes) * moved, 0), distinct(row.case for row in self.rows))
        if len(sizes) < 2:
            return min(1, most)
        reach = len(self.differing) / math.sqrt(len(drawn) * size)
        totals: dict[str, float] = defaultdict(float)
        for row in self.differing:
            totals[row.case.sampling_unit] += fit.weight * self._proxy_gaps[row.case.name] + usual
        for row, residual in zip(drawn, fit.residuals, strict=True):
            totals[row.case.sampling_unit] += reach * (residual - usual)
        estimate = math.fsum(totals.values()) / cases
        squares = math.fsum((totals[unit] - count * estimate) ** 2 for unit, count in self._units.items())
        variance = squares / cases**2 * len(sizes) / (len(sizes) - 1) * (student_t(len(sizes) - 1) / Z) ** 2
        return min(most, spread / variance) if variance > 1e-12 else most
