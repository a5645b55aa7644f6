"""The kind `regex`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.checks.base import Context, shown
from bakeoff.checks.output import Output
from bakeoff.checks.patterns import search
from bakeoff.checks.text import TextCheck
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault

_ASSERTION = re.compile(r"\$|\\[ZzbBmM]|\(\?<?[=!]|\(\*|\(\?\(")
_CONTRACTION = re.compile(r"[^\W\d]'\??[^\W\d]")  # a pattern with can't in it also means can’t


@dataclass(frozen=True, kw_only=True)
class RegexMatch(TextCheck):
    """Passes when a regular expression matches somewhere in the text."""

    pattern: str = option(template=True)
    absent: bool = False

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        text = self.text(output, context.case)
        match = search(self.pattern, text, self.ignore_case)
        if not (match or self.raw) and _CONTRACTION.search(self.pattern):
            match = search(self.pattern, text.replace("’", "'"), self.ignore_case)
        found = f"found {shown(match[0])}" if match else f"found none in {shown(text)}"
        fault = "holds something that it must not" if match else "lacks the content or form that was asked for"
        return self.result(
            bool(match) != self.absent,
            f"Expected {'no' if self.absent else 'a'} match of {shown(self.pattern)}, {found}.",
            f"{self.subject(output, context.case)} {fault}.",
        )

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        if search(self.pattern, "", self.ignore_case) and not _ASSERTION.search(self.pattern):
            cannot = "pass" if self.absent else "fail"
            yield (
                "warning" if self.extract and not self.absent else "error",
                f"the pattern {shown(self.pattern)} matches any text, so it cannot {cannot}. "
                "Make some part of it required.",
            )
        if "\b" in self.pattern:
            yield (
                "error",
                r"the pattern holds a backspace, which is what YAML makes of \b in double quotes. Use single ones.",
            )

    @property
    def has_answer_key(self) -> bool:
        return self.from_row

    @property
    def tells_right_from_wrong(self) -> bool:
        return False
