"""The kind `json`."""

from msgspec.structs import replace

from bakeoff.checks.embedded_json import find_json
from bakeoff.checks.json_fields import MISSING, compare_fields
from bakeoff.checks.outcomes import BadCheck, NothingToRead, judged, shown
from bakeoff.checks.reading import subject, text_for
from bakeoff.checks.work import Work
from bakeoff.comparison.json_text import parse_json
from bakeoff.comparison.model import Case, Check, Comparison, Json
from bakeoff.evidence.records import CheckResult

_LISTED = 20


def check_json(check: Check, work: Work, case: Case, comparison: Comparison) -> CheckResult:
    expected, found = expected_value(check), MISSING
    faults: list[tuple[str, str]] = []  # as the user and as the model are told them
    try:
        found = _found_value(check, work, case)
    except NothingToRead as lack:
        faults.append((f"{lack} {lack.detail}".strip(), str(lack)))
    if found is not MISSING and check.schema is not None:
        from bakeoff.checks.json_schema import schema_faults

        faults += schema_faults(check.schema, found)
    fields: dict[str, bool] = {}
    if expected is not MISSING:
        fields, differences = compare_fields(expected, found, check)
        if found is not MISSING:
            faults += [(difference.output, difference.feedback) for difference in differences]
    more = [f"And {len(faults) - _LISTED} more."] if len(faults) > _LISTED else []
    output, feedback = ("\n".join([fault[side] for fault in faults[:_LISTED]] + more) for side in (0, 1))
    return replace(judged(check, not faults, output or f"As expected: {shown(found)}.", feedback), fields=fields)


def expected_value(check: Check) -> Json:
    """MISSING if the check has none."""
    try:
        return MISSING if check.expected is None else parse_json(check.expected)
    except ValueError as error:
        raise BadCheck(
            f"`expected` is {shown(check.expected)}, which is not valid JSON ({error}). Text needs double quotes."
        ) from None


def _found_value(check: Check, work: Work, case: Case) -> Json:
    text = text_for(check, work, case)
    try:
        return parse_json(text) if check.bare else find_json(text)
    except ValueError as error:
        alone = " with nothing around it" if check.bare else ""
        raise NothingToRead(
            f"{subject(check, work, case)} is not valid JSON{alone} ({error}).", f"Found {shown(text)}."
        ) from None
