"""Slices: the cases that share a value in a column."""

from collections import Counter
from collections.abc import Iterable, Sequence

from bakeoff.config.model import Case
from bakeoff.scoring.tallies import grouped

EMPTY, OTHERS = "(empty)", "(others)"
MOST_VALUES = 200  # of one column; the rarer ones share a slice
SMALLEST_TESTABLE = 4  # sampling units; fewer cannot be shown to be worse, even if all are lost


class Slicing:
    """The slices of one column. Values that differ only in letter case are one, spelt as it first occurs."""

    def __init__(self, column: str, cases: Sequence[Case]) -> None:
        self.column = column
        alike = grouped(cases, lambda case: case.value_of(column).casefold())
        kept = Counter({key: len(own) for key, own in alike.items()}).most_common(MOST_VALUES)
        self._spellings = {key: alike[key][0].value_of(column) or EMPTY for key, _ in kept}
        self.cases = grouped(cases, self.value_of)

    def value_of(self, case: Case) -> str:
        return self._spellings.get(case.value_of(self.column).casefold(), OTHERS)


def testable_slices(slicings: Iterable[Slicing]) -> int:
    """How many slices could raise a false alarm, and so must be corrected for."""
    sizes = (len({case.sampling_unit for case in own}) for slicing in slicings for own in slicing.cases.values())
    return max(1, sum(size >= SMALLEST_TESTABLE for size in sizes))
