"""What `equals` and `contains` share: `absent`, `loose`, and the differences that never count."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from bakeoff.checks.any_of import AnyOfCheck
from bakeoff.checks.base import shown
from bakeoff.checks.loose import with_formatting_at_fault
from bakeoff.checks.text import comparable, is_about_typography
from bakeoff.config.check import CheckSource
from bakeoff.config.options import derived
from bakeoff.store.records import CheckResult


@dataclass(frozen=True, kw_only=True)
class MatchCheck(AnyOfCheck):
    """A check that looks for one of the expected texts."""

    absent: bool = False
    loose: bool = False
    states_loose: bool = derived(False)  # `loose: false` gives the verdicts of no `loose`, so both have one key

    revision = 2

    @classmethod
    def parse(cls, options: dict[str, Any], source: CheckSource) -> Self:
        return super().parse(options | {"states_loose": "loose" in options}, source)

    @abstractmethod
    def matches_exactly(self, expected: str, text: str) -> bool: ...

    @abstractmethod
    def matches_loosely(self, expected: str, text: str) -> bool: ...

    def matches(self, text: str) -> bool:
        ignore_case = self.ignore_case or self.loose
        for expected in self.accepted:
            exact = is_about_typography(expected)
            if self.raw:
                pair = (one.lower() if ignore_case else one for one in (expected, text))
            else:
                pair = (comparable(one, ignore_case, exact=exact) for one in (expected, text))
            if self.matches_exactly(*pair):
                return True
        return self.loose and any(self.matches_loosely(expected, text) for expected in self.accepted)

    def verdict(self, text: str, found: bool, wanted: str, feedback: str) -> CheckResult:
        """`wanted` is the words between "Expected" and the value."""
        values = f"one of {shown(self.listed)}" if self.listed else shown(self.accepted[0])
        result = self.result(found != self.absent, f"Expected {wanted}{values}, found {shown(text)}.", feedback)
        if found or self.absent or self.loose or not any(self.matches_loosely(one, text) for one in self.accepted):
            return result
        return with_formatting_at_fault(result)

    @property
    def tells_right_from_wrong(self) -> bool:
        return not self.absent

    @property
    def says_if_formatting_counts(self) -> bool:
        return self.states_loose or self.absent or self.raw

    @property
    def expected_answer(self) -> str | None:
        return None if self.absent else super().expected_answer
