"""The kind `contains`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from bakeoff.checks.base import BadCheck, Context
from bakeoff.checks.loose import loosely_within
from bakeoff.checks.matching import MatchCheck
from bakeoff.checks.output import Output
from bakeoff.config.model import Case
from bakeoff.config.options import derived
from bakeoff.config.templates import Filler
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault


@dataclass(frozen=True, kw_only=True)
class Contains(MatchCheck):
    """Passes when the text holds the expected one."""

    for_every_row: bool = derived(False)  # it looks for the same text whatever the question

    def filled(self, filler: Filler) -> Self:
        check = super().filled(filler)
        return replace(check, for_every_row=bool(filler.values) and check.expected == self.expected)

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        self._demand_text()
        text = self.text(output, context.case)
        found = self.matches(text)
        fault = "holds something that it must not" if found else "lacks something required"
        wanted = f"text {'without' if self.absent else 'with'} "
        return self.verdict(text, found, wanted, f"{self.subject(output, context.case)} {fault}.")

    def matches_exactly(self, expected: str, text: str) -> bool:
        return expected in text

    def matches_loosely(self, expected: str, text: str) -> bool:
        return loosely_within(expected, text)

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        self._demand_text()

    @property
    def tells_right_from_wrong(self) -> bool:
        return not (self.absent or self.for_every_row)

    def _demand_text(self) -> None:
        if not all(self.accepted):
            raise BadCheck(
                "`expected` is empty, so this check tells no answer from another. Give the text to look for."
            )
