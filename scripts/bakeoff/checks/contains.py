"""The kind `contains`."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.checks.base import BadCheck, Context, shown
from bakeoff.checks.output import Output
from bakeoff.checks.text import TextCheck, comparable
from bakeoff.config.model import Case
from bakeoff.config.options import Json, option
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault


@dataclass(frozen=True, kw_only=True)
class Contains(TextCheck):
    """Passes when the text holds the expected one."""

    expected: Json = option(template=True)
    absent: bool = False

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        expected, text = self._wanted(), self.text(output, context.case)
        found = comparable(expected, self.ignore_case) in comparable(text, self.ignore_case)
        fault = "holds something that it must not" if found else "lacks something required"
        return self.result(
            found != self.absent,
            f"Expected text {'without' if self.absent else 'with'} {shown(expected)}, found {shown(text)}.",
            f"{self.subject(output, context.case)} {fault}.",
        )

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        self._wanted()

    @property
    def expected_answer(self) -> str | None:
        return None if self.absent else self.expected

    def _wanted(self) -> str:
        if not self.expected.strip():
            raise BadCheck(
                "`expected` is empty, so this check tells no answer from another. Give the text to look for."
            )
        return str(self.expected.strip())
