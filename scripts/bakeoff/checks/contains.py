"""The kind `contains`."""

from bakeoff.checks.outcomes import BadCheck, judged, shown
from bakeoff.checks.reading import comparable, subject, text_for
from bakeoff.checks.work import Work
from bakeoff.comparison.model import Case, Check, Comparison
from bakeoff.evidence.records import CheckResult


def check_contains(check: Check, work: Work, case: Case, comparison: Comparison) -> CheckResult:
    expected, text = expected_text(check), text_for(check, work, case)
    found = comparable(expected, check) in comparable(text, check)
    return judged(
        check,
        found != check.absent,
        f"Expected text {'without' if check.absent else 'with'} {shown(expected)}, found {shown(text)}.",
        f"{subject(check, work, case)} {'holds something that it must not' if found else 'lacks something required'}.",
    )


def expected_text(check: Check) -> str:
    if not check.expected or check.expected.isspace():
        raise BadCheck("`expected` is empty, so this check tells no answer from another. Give the text to look for.")
    return check.expected.strip()
