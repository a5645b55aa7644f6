"""A reviewed random sample: which marks form it, and what it says of all cases."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from bakeoff.config.model import Case
from bakeoff.scoring.differences import Paired
from bakeoff.scoring.inference import Estimate, estimate
from bakeoff.scoring.outcomes import Outcome, values
from bakeoff.scoring.statistics import Z, verdict
from bakeoff.scoring.summary import CalibratedDifference, RateVerdict
from bakeoff.scoring.tallies import grouped
from bakeoff.scoring.units import Unit, place_in_review, rate_of, unit_means
from bakeoff.store.records import Mark

SMALLEST_SAMPLE = 20  # sampling units


class Marked(Protocol):
    """A delivered answer, as far as a sample is concerned."""

    @property
    def case(self) -> Case: ...

    @property
    def marks(self) -> tuple[Mark, ...]: ...


def random_sample(*lanes: Sequence[Marked]) -> set[str]:
    """The sampling units whose marks speak for all cases. The lanes' scored outcomes are given.

    They are the unbroken start of each review's seeded order in which every lane's answers are marked, and the labels
    that were imported as a random sample. Other marks are on cases that someone picked.
    """
    if not all(any(outcome.marks for outcome in lane) for lane in lanes):
        return set()
    shared = set.intersection(*({outcome.case.name for outcome in lane} for lane in lanes))
    outcomes = [outcome for lane in lanes for outcome in lane if outcome.case.name in shared]
    units = grouped(outcomes, lambda outcome: outcome.case.sampling_unit)
    marked = {unit for unit, own in units.items() if all(outcome.marks for outcome in own)}

    def unbroken_start(seed: int) -> set[str]:
        gap = min((place_in_review(unit, seed) for unit in units.keys() - marked), default=None)
        return {unit for unit in marked if gap is None or place_in_review(unit, seed) < gap}

    drawn = {unit for unit in marked if all(any(mark.random_sample for mark in one.marks) for one in units[unit])}
    for seed in {mark.seed for outcome in outcomes for mark in outcome.marks}:
        drawn |= set() if seed is None else unbroken_start(seed)
    return drawn if len(drawn) >= SMALLEST_SAMPLE and marked != units.keys() else max(drawn, unbroken_start(0), key=len)


@dataclass(frozen=True)
class Calibration:
    """The proxy's verdicts on all cases beside people's on a sample, for one lane or for a pair."""

    proxy: dict[str, Unit]
    people: dict[str, Unit]
    z: float = Z

    def rate(self, lane: int = 0) -> Estimate:
        found = self._estimate(lambda unit: unit.means[lane], lowest=0)
        exact = rate_of(self.people.values(), lane)
        if self._is_complete and exact.rate is not None and exact.interval:
            return replace(found, value=exact.rate, interval=exact.interval)
        return found

    @cached_property
    def paired(self) -> Paired:
        """People's verdicts on the sample alone."""
        return Paired.of_units(self.people.values(), self.z)

    @cached_property
    def difference(self) -> Estimate:
        found = self._estimate(lambda unit: unit.means[0] - unit.means[1], lowest=-1)
        if self._is_complete and self.paired.interval:
            won, lost, size = self.paired.table
            return replace(found, value=(won - lost) / size, interval=self.paired.interval)
        return found

    @cached_property
    def contradicts_proxy(self) -> bool:
        """Whether an interval leaves out the proxy's figure. A sample that agrees on every unit is only unusual."""
        differs = any(unit.means != self.proxy[name].means for name, unit in self.people.items())
        return differs and any(found.contradicts_proxy for found in (self.difference, self.rate(0), self.rate(1)))

    def verdict(self, margin: float) -> RateVerdict:
        return verdict(self.difference.interval, margin)

    def p_value(self, margin: float) -> float:
        """Of the claim that the verdict makes."""
        if self._is_complete:
            return self.paired.p_value(margin)
        found, gap = self.verdict(margin), self.difference
        distance = abs(gap.value + (margin if found == "within_margin" else 0)) / gap.error_at(gap.reviewed)
        return 1 if found == "undecided" else math.erfc(distance / math.sqrt(2))

    def difference_record(self, margin: float) -> CalibratedDifference:
        found = self.verdict(margin)
        return CalibratedDifference(
            difference=self.difference.value,
            interval=self.difference.interval,
            verdict=found,
            reviewed_cases=self.cases,
            reviewed_groups=self.groups,
            more_reviews=self.difference.more_reviews(margin) if found == "undecided" else None,
        )

    @property
    def cases(self) -> int:
        """Of the sample."""
        return sum(unit.cases for unit in self.people.values())

    @property
    def groups(self) -> int | None:
        return len(self.people) if len(self.people) < self.cases else None

    @property
    def _is_complete(self) -> bool:
        return len(self.people) == len(self.proxy)

    def _estimate(self, figure: Callable[[Unit], float], lowest: int) -> Estimate:
        proxy, people = ({name: figure(unit) for name, unit in units.items()} for units in (self.proxy, self.people))
        return estimate(proxy, people, {name: unit.cases for name, unit in self.proxy.items()}, lowest, self.z)


def calibration_of(proxy: dict[str, Unit], people: dict[str, Unit], z: float = Z) -> Calibration | None:
    """Null where the sample is too small."""
    return Calibration(proxy, people, z) if len(people) >= SMALLEST_SAMPLE else None


def calibrate(
    sample: Collection[str], *lanes: Sequence[Outcome], first_tries: bool = False, z: float = Z
) -> Calibration | None:
    """Of the lanes' scored outcomes. Marks outside the sample are left out, or their correction would count twice."""
    if len(sample) < SMALLEST_SAMPLE:
        return None

    def proxy(outcome: Outcome) -> bool:
        return outcome.passed and not (first_tries and outcome.attempt)

    def people(outcome: Outcome) -> bool:
        return outcome.accepted_at_once if first_tries else outcome.accepted

    sampled = ([outcome for outcome in lane if outcome.case.sampling_unit in sample] for lane in lanes)
    return calibration_of(
        unit_means(*(values(lane, proxy) for lane in lanes)), unit_means(*(values(lane, people) for lane in sampled)), z
    )
