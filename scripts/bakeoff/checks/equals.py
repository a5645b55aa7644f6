"""The kind `equals`."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.checks.base import Context
from bakeoff.checks.loose import loosely_equal
from bakeoff.checks.matching import MatchCheck
from bakeoff.checks.output import Output
from bakeoff.config.model import Case
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault


@dataclass(frozen=True, kw_only=True)
class Equals(MatchCheck):
    """Passes when the text is the expected one."""

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        text, subject = self.text(output, context.case), self.subject(output, context.case)
        feedback = f"{subject} is not correct, or not in exactly the form that was asked for."
        return self.verdict(text, self.matches(text), "anything but " if self.absent else "", feedback)

    def matches_exactly(self, expected: str, text: str) -> bool:
        return expected == text if self.raw else expected.strip() == text.strip()

    def matches_loosely(self, expected: str, text: str) -> bool:
        return loosely_equal(expected, text)

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        if not (any(self.accepted) or self.extract or self.absent or self.guard):
            yield "error", "`expected` is empty, so only an empty answer passes. Fill it in."
