"""The kind `regex`."""

from bakeoff.checks.outcomes import judged, shown
from bakeoff.checks.patterns import search
from bakeoff.checks.reading import subject, text_for
from bakeoff.checks.work import Work
from bakeoff.comparison.model import Case, Check, Comparison
from bakeoff.evidence.records import CheckResult


def check_regex(check: Check, work: Work, case: Case, comparison: Comparison) -> CheckResult:
    pattern, text = check.pattern or "", text_for(check, work, case)
    match = search(pattern, text, check.ignore_case)
    found = f"found {shown(match[0])}" if match else f"found none in {shown(text)}"
    fault = "holds something that it must not" if match else "lacks the content or form that was asked for"
    return judged(
        check,
        bool(match) != check.absent,
        f"Expected {'no' if check.absent else 'a'} match of {shown(pattern)}, {found}.",
        f"{subject(check, work, case)} {fault}.",
    )
