"""That there is work at all: `expect_files`, and the answer to an `unchecked` case."""

from bakeoff.checks.outcomes import judged
from bakeoff.checks.thinking import without_thinking
from bakeoff.checks.work import Work
from bakeoff.comparison.model import Case, Check
from bakeoff.evidence.records import CheckResult

_FILES = Check(kind="expect_files")
_UNCHECKED = Check(kind="unchecked")


def check_expected_files(work: Work, case: Case) -> CheckResult:
    faults = "\n".join(fault for name in case.expect_files if (fault := _fault(name, work, case)))
    return judged(_FILES, not faults, faults or f"Found {', '.join(case.expect_files)}.", faults)


def check_answered(work: Work) -> CheckResult:
    answered = bool(work.files or without_thinking(work.answer).strip())
    empty = "The answer is empty."
    return judged(_UNCHECKED, answered, "There is an answer. Nothing else was checked." if answered else empty, empty)


def _fault(name: str, work: Work, case: Case) -> str | None:
    if name == work.answer_file:
        return None if work.answer_as_file().strip() else f"The answer is empty. It should be the content of {name}."
    if name in work.files:
        return None if work.files[name].path.stat().st_size else f"The file {name} is empty."
    if name not in work.deleted and any(file.name == name for file in case.inputs):
        return f"The file {name} is still as it was given."
    return f"The file {name} is missing."
