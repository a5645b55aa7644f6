"""That there is work at all: `expect_files`, and the answer to an `unchecked` case."""

from dataclasses import dataclass

from bakeoff.checks.base import Check, Context
from bakeoff.checks.output import Output
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.model import Case
from bakeoff.store.records import CheckResult


@dataclass(frozen=True, kw_only=True)
class ExpectedFiles(Check):
    """Passes when each file of `expect_files` was made or changed, and is not empty."""

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        names = context.case.expect_files
        faults = "\n".join(fault for name in names if (fault := _fault(name, output, context.case)))
        return self.result(not faults, faults or f"Found {', '.join(names)}.", faults)


@dataclass(frozen=True, kw_only=True)
class Answered(Check):
    """Passes any answer that is not empty."""

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        answered = bool(output.files or without_thinking(output.answer).strip())
        empty = "The answer is empty."
        return self.result(answered, "There is an answer. Nothing else was checked." if answered else empty, empty)


def presence_checks(case: Case) -> tuple[Check, ...]:
    """The check, if any, that runs before the case's own."""
    if case.expect_files:
        return (ExpectedFiles(kind="expect_files", in_production=True),)
    return (Answered(kind="unchecked", in_production=True),) if case.unchecked or not case.checks else ()


def _fault(name: str, output: Output, case: Case) -> str | None:
    if name == output.answer_file:
        return None if output.answer_as_file().strip() else f"The answer is empty. It should be the content of {name}."
    if name in output.files:
        return None if output.files[name].path.stat().st_size else f"The file {name} is empty."
    if name not in output.deleted and any(file.name == name for file in case.inputs):
        return f"The file {name} is still as it was given."
    return f"The file {name} is missing."
