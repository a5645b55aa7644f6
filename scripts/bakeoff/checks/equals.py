"""The kind `equals`."""

from bakeoff.checks.outcomes import judged, shown
from bakeoff.checks.reading import comparable, subject, text_for
from bakeoff.checks.work import Work
from bakeoff.comparison.model import Case, Check, Comparison
from bakeoff.evidence.records import CheckResult


def check_equals(check: Check, work: Work, case: Case, comparison: Comparison) -> CheckResult:
    expected, found = (check.expected or "").strip(), text_for(check, work, case)
    return judged(
        check,
        (comparable(found, check) == comparable(expected, check)) != check.absent,
        f"Expected {'anything but ' if check.absent else ''}{shown(expected)}, found {shown(found)}.",
        f"{subject(check, work, case)} is not correct, or not in exactly the form that was asked for.",
    )
