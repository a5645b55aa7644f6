"""The kind `equals`."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.checks.base import Context, shown
from bakeoff.checks.output import Output
from bakeoff.checks.text import TextCheck, comparable
from bakeoff.config.model import Case
from bakeoff.config.options import Json, option
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault


@dataclass(frozen=True, kw_only=True)
class Equals(TextCheck):
    """Passes when the text is the expected one."""

    expected: Json = option(template=True)
    absent: bool = False

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        expected, found = self.expected.strip(), self.text(output, context.case)
        return self.result(
            (comparable(found, self.ignore_case) == comparable(expected, self.ignore_case)) != self.absent,
            f"Expected {'anything but ' if self.absent else ''}{shown(expected)}, found {shown(found)}.",
            f"{self.subject(output, context.case)} is not correct, or not in exactly the form that was asked for.",
        )

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        if not (self.expected.strip() or self.extract or self.absent or self.guard):
            yield "error", "`expected` is empty, so only an empty answer passes. Fill it in."

    @property
    def expected_answer(self) -> str | None:
        return None if self.absent else self.expected
