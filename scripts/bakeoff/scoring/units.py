"""Sampling units: a case, or the rows that `group_column` joins. Rates weigh cases, and intervals count units."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from bakeoff.config.digests import digest
from bakeoff.config.model import Case
from bakeoff.scoring.statistics import effective_size, wilson
from bakeoff.scoring.summary import Rate

Values = Iterable[tuple[Case, float]]  # one for each result of a lane


class Unit(NamedTuple):
    """The cases of one sampling unit: how many they are, and each lane's mean over them."""

    cases: int
    means: tuple[float, ...]

    @classmethod
    def of(cls, rows: Sequence[tuple[float, ...]]) -> "Unit":
        """From each lane's mean on each of its cases."""
        return cls(len(rows), rows[0] if len(rows) == 1 else tuple(map(fmean, zip(*rows, strict=True))))


def unit_means(*lanes: Values) -> dict[str, Unit]:
    """By sampling unit, on the cases that all lanes have. Repeats are averaged within their case first."""
    repeats: list[dict[str, list[float]]] = [defaultdict(list) for _ in lanes]
    unit_of = {}
    for own, values in zip(repeats, lanes, strict=True):
        for case, value in values:
            own[case.name].append(value)
            unit_of[case.name] = case.sampling_unit
    rows = defaultdict(list)
    for name, unit in unit_of.items():
        if all(name in own for own in repeats):
            rows[unit].append(tuple(sum(own[name]) / len(own[name]) for own in repeats))
    return {unit: Unit.of(means) for unit, means in rows.items()}


def rate_of(units: Iterable[Unit], lane: int = 0) -> Rate:
    """One lane's mean over the cases, with Wilson's interval."""
    found = list(units)
    if not found:
        return Rate(rate=None, interval=None)
    means, cases = [unit.means[lane] for unit in found], [unit.cases for unit in found]
    rate, size = fmean(means, cases), effective_size(means, cases)
    return Rate(rate=rate, interval=wilson(rate * size, size))


def place_in_review(unit: str, seed: int) -> str:
    """What a review sorts the units by. Stored marks rely on this order, so it must never change."""
    return digest([seed, unit])
