"""Built-in checks that cannot fail, cannot pass, or check less than they seem to."""

import re
from collections.abc import Iterator
from functools import lru_cache
from json import dumps, loads
from typing import Literal

from bakeoff.checks import patterns
from bakeoff.checks.contains import expected_text
from bakeoff.checks.json_fields import MISSING, compare_fields
from bakeoff.checks.json_value import expected_value
from bakeoff.checks.number import expected_number
from bakeoff.checks.outcomes import BadCheck, shown
from bakeoff.comparison.model import Case, Check

Fault = tuple[Literal["error", "warning"], str]

_ASSERTION = re.compile(r"\$|\\[ZzbBmM]|\(\?<?[=!]|\(\*|\(\?\(")
_PLACEHOLDER = re.compile(r"\{\{ *[^\W\d][\w .-]* *\}\}")


def built_in_faults(check: Check, case: Case) -> Iterator[Fault]:
    if case.row_id is None and (left := _PLACEHOLDER.search(f"{check.expected} {check.pattern} {check.extract}")):
        yield "warning", f"{left[0]} is taken as it stands, since only a case with a `table` is a template."
    try:
        if check.extract is not None:
            patterns.compiled(check.extract, check.ignore_case)
        match check.kind:
            case "equals" if not (check.expected or "").strip() and not (check.extract or check.absent or check.guard):
                yield "error", "`expected` is empty, so only an empty answer passes. Fill it in."
            case "contains":
                expected_text(check)
            case "number":
                expected_number(check)
            case "regex":
                yield from _regex_faults(check)
            case "json":
                yield from _json_faults(check)
    except BadCheck as fault:
        yield "error", str(fault)
    except TimeoutError:
        yield "error", "the pattern takes too long even on an empty text. Simplify it."


def _regex_faults(check: Check) -> Iterator[Fault]:
    pattern = check.pattern or ""
    if patterns.search(pattern, "", check.ignore_case) and not _ASSERTION.search(pattern):
        cannot = "pass" if check.absent else "fail"
        message = (
            f"the pattern {shown(pattern)} matches any text, so it cannot {cannot}. Make some part of it required."
        )
        yield "warning" if check.extract and not check.absent else "error", message
    if "\b" in pattern:
        yield (
            "warning",
            r"the pattern holds a backspace, which is what YAML makes of \b in double quotes. Use single ones.",
        )


def _json_faults(check: Check) -> Iterator[Fault]:
    expected = expected_value(check)
    if expected is MISSING and (check.tolerance or check.unordered or check.ignore):
        yield "warning", "tolerance, unordered and ignore do nothing without `expected`. Add it, or remove them."
    if check.ignore and isinstance(expected, dict) and expected and not compare_fields(expected, {}, check)[1]:
        yield "warning", "`ignore` covers every expected field, so no value is compared. Shorten it."
    if check.schema is not None:
        yield from _schema_faults(dumps(check.schema))


@lru_cache(maxsize=256)
def _schema_faults(text: str) -> list[Fault]:
    from bakeoff.checks.json_schema import weaknesses

    try:
        return [("warning", weakness) for weakness in weaknesses(loads(text))]
    except BadCheck as fault:
        return [("error", str(fault))]
