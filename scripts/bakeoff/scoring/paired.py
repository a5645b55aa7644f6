"""Rates and paired differences. They weigh cases, and their intervals count sampling units."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from bakeoff.config.model import Case
from bakeoff.scoring.statistics import (
    Z_LIKELY,
    Interval,
    Rate,
    RateVerdict,
    Z,
    effective_size,
    fewest,
    mcnemar,
    tango,
    verdict,
    wilson,
)
from bakeoff.store.records import Record

Means = Iterable[tuple[Case, tuple[float, ...]]]  # for each case, each lane's mean over its repeats

_FURTHEST, _LEAST_ASK = 4, 200  # it asks for at most so many times the cases that there are, or else so many


class Difference(Record, frozen=True, kw_only=True):
    """Candidate less baseline, on the cases that both have, with Tango's interval."""

    difference: float | None
    interval: Interval | None
    verdict: RateVerdict
    cases: int
    groups: int | None  # where cases go together; the interval, wins and losses then go by these
    candidate_rate: float | None
    baseline_rate: float | None
    wins: int  # cases where the candidate did better
    losses: int
    mcnemar_p: float  # for information: the interval alone gives the verdict


class Unit(NamedTuple):
    """The cases of one sampling unit: how many they are, and each lane's mean over them."""

    cases: int
    means: tuple[float, ...]
    copies: int = 0  # of its cases, those that repeat another's assignment

    @classmethod
    def of(cls, rows: Sequence[tuple[float, ...]], copies: int = 0) -> "Unit":
        """From each lane's mean on each of its cases."""
        return cls(len(rows), tuple(map(fmean, zip(*rows, strict=True))), copies)


def units_of(means: Means) -> list[Unit]:
    found = defaultdict(list)
    for pair in means:
        found[pair[0].sampling_unit].append(pair)
    return [Unit(1, own[0][1]) if len(own) == 1 else _joined(own) for own in found.values()]


def _joined(own: Sequence[tuple[Case, tuple[float, ...]]]) -> Unit:
    return Unit.of([row for _, row in own], len(own) - distinct(case for case, _ in own))


def distinct(cases: Iterable[Case]) -> int:
    """A question that is asked twenty times is still one case."""
    return len({(case.sampling_unit, case.prompt_digest, case.inputs_digest) for case in cases})


def _worth(values: Sequence[float], units: Sequence[Unit]) -> float:
    rows = [unit.cases for unit in units]
    return min(effective_size(values, rows), sum(unit.cases - unit.copies for unit in units))


def rate_of(units: Iterable[Unit]) -> Rate:
    """One lane's mean over the cases, with Wilson's interval."""
    if not (found := list(units)):
        return Rate(rate=None, interval=None)
    means = [unit.means[0] for unit in found]
    rate, size = fmean(means, [unit.cases for unit in found]), _worth(means, found)
    return Rate(rate=rate, interval=wilson(rate * size, size))


@dataclass(frozen=True)
class Paired:
    """What a candidate won and lost against the baseline, out of a number of independent cases."""

    won: float = 0
    lost: float = 0
    size: float = 0
    cases: int = 0
    units: int = 0
    wins: int = 0  # of the units
    losses: int = 0
    rates: tuple[float, float] | None = None  # the candidate's, then the baseline's

    @classmethod
    def of(cls, means: Means) -> "Paired":
        return cls.of_units(units_of(means))

    @classmethod
    def of_units(cls, units: Iterable[Unit]) -> "Paired":
        if not (found := list(units)):
            return cls()
        gaps, rows = [unit.means[0] - unit.means[1] for unit in found], [unit.cases for unit in found]
        size, cases = _worth(gaps, found), sum(rows)
        won = [gap * count for gap, count in zip(gaps, rows, strict=True) if gap > 0]
        lost = [-gap * count for gap, count in zip(gaps, rows, strict=True) if gap < 0]
        ours, theirs = (math.fsum(unit.means[n] * unit.cases for unit in found) / cases for n in (0, 1))
        sums = math.fsum(won) * size / cases, math.fsum(lost) * size / cases
        return cls(*sums, size, cases, len(found), len(won), len(lost), (ours, theirs))

    @property
    def estimate(self) -> float:
        return (self.won - self.lost) / self.size if self.size else 0

    def interval(self, z: float = Z) -> Interval | None:
        return tango(self.won, self.lost, self.size, z) if self.size else None

    def verdict(self, margin: float, z: float = Z) -> RateVerdict:
        return verdict(self.won, self.lost, self.size, margin, z) if self.size else "undecided"

    def times(self, factor: float) -> "Paired":
        """On so many times the cases, if they went like these."""
        return replace(self, won=self.won * factor, lost=self.lost * factor, size=self.size * factor)

    def with_more(self, cases: float, lost: float = 0) -> "Paired":
        """With further cases, of which it lost so many and won none."""
        each = self.size / self.cases if self.cases else 1
        return replace(self, lost=self.lost + lost * each, size=self.size + cases * each)

    def is_likely_settled(self, margin: float, z: float) -> bool:
        """Whether a trial of this size gives a verdict four times in five, if the estimate is the truth."""
        return self.verdict(margin, z + Z_LIKELY) != "undecided"

    def more_cases(self, margin: float, z: float) -> tuple[int, bool]:
        """How many to add, and whether those are likely to settle it. Each look is a chance to err, so it doubles."""
        most = max(_FURTHEST * self.cases, _LEAST_ASK)
        more = fewest(lambda n: self.times(1 + n / self.cases).is_likely_settled(margin, z), self.cases, most)
        return more or most, more is not None

    def record(self, margin: float, z: float = Z) -> Difference:
        return Difference(
            difference=self.estimate if self.size else None,
            interval=self.interval(z),
            verdict=self.verdict(margin, z),
            cases=self.cases,
            groups=self.units if self.units < self.cases else None,
            candidate_rate=self.rates and self.rates[0],
            baseline_rate=self.rates and self.rates[1],
            wins=self.wins,
            losses=self.losses,
            mcnemar_p=mcnemar(self.wins, self.losses),
        )
