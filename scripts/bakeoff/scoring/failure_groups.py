"""A lane's failures, grouped by what was found."""

import re
from collections import defaultdict
from collections.abc import Sequence

from bakeoff.checks.base import Check
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.veil import Veil
from bakeoff.store.records import CallResult, CheckResult, Record
from bakeoff.words import listed, one_line

MOST_GROUPS = 10  # the smaller ones are counted together
EXAMPLES = 3
_LONGEST = 200  # characters of a finding
_VALUE = re.compile(r'("(?:[^"\\]|\\.)*"|(?<![\w.])-?\d[\d,]*(?:\.\d+)?)')  # a quoted text, or a number


class FailureGroup(Record, frozen=True, kw_only=True):
    """Delivered answers that were not accepted for the same reason."""

    check: str  # its name; or `model`, `judge` or `reviewers`
    finding: str  # what the answers differ in is left out, as "…"
    count: int
    examples: tuple[str, ...]  # the first few cases


class _Finding:
    """Why one answer was not accepted. Two are of a kind if only the values in them differ."""

    def __init__(self, check: str, text: str, *, has_values: bool = False) -> None:
        self.parts = _VALUE.split(text[: 10 * _LONGEST]) if has_values else [text]
        self.kind = check, *self.parts[::2]


def _call_fault(call: CallResult, veil: Veil) -> str:
    arguments = listed(veil("argument", name) for name in call.arguments)
    fault = f"wrong {arguments}" if call.outcome == "wrong_arguments" and arguments else call.outcome.replace("_", " ")
    return f"{veil('tool', call.tool)}: {fault}"


def _of_check(check: Check, result: CheckResult, veil: Veil) -> _Finding:
    if key := check.label_key:
        expected, given = veil("label", key.expected), veil("label", result.label or "")
        return _Finding(result.name, f"Expected {expected}, gave {given or 'no label'}.")
    if calls := sorted({_call_fault(call, veil) for call in result.calls if call.outcome != "right"}):
        return _Finding(result.name, f"{'; '.join(calls)}.")
    if tests := result.tests:
        counts = {"still failing": tests.still_failing, "broken": tests.broken, "not run": tests.not_run}
        if faults := [fault for fault, count in counts.items() if count]:
            return _Finding(result.name, f"Some tests are {listed(faults)}.")
    if not veil.with_text:
        return _Finding(result.name, "Failed.")
    wrong = [name for name, right in result.fields.items() if not right]
    if wrong and len(wrong) < len(result.fields):
        return _Finding(result.name, f"Wrong: {listed(wrong)}.")
    lines = result.output.strip().splitlines() or ["Failed."]
    # A program tends to end with its conclusion, and the other checks begin with theirs.
    return _Finding(result.name, lines[-1] if check.command else lines[0], has_values=True)


def _finding(outcome: Outcome, veil: Veil) -> _Finding:
    results = outcome.check_results
    if failed := [(check, result) for check, result in results if result.outcome == "fail"]:
        # An answer of the wrong form fails the answer key too, and its form is the cause.
        return _of_check(*min(failed, key=lambda pair: not pair[0].runs_in_production), veil)
    if failure := outcome.attempt.reply.failure:
        return _Finding("model", f"{failure.detail.replace('_', ' ').capitalize()}.")
    if outcome.human is None:
        return _Finding("judge", "Not acceptable.")
    types = sorted({mark.failure_type for mark in outcome.marks if mark.failure_type and veil.with_text})
    return _Finding("reviewers", f"Rejected: {listed(types)}." if types else "Rejected.")


def _shared(findings: Sequence[_Finding]) -> str:
    columns = zip(*(finding.parts for finding in findings), strict=True)
    text = "".join(column[0] if len(set(column)) == 1 else "…" for column in columns)
    return one_line(text.replace("….", "…"), _LONGEST)


def _group(check: str, finding: str, outcomes: list[Outcome], veil: Veil) -> tuple[FailureGroup, list[Outcome]]:
    examples = tuple(dict.fromkeys(veil.case(outcome.case) for outcome in outcomes))[:EXAMPLES]
    return FailureGroup(check=check, finding=finding, count=len(outcomes), examples=examples), outcomes


def failure_groups(side: Contender, veil: Veil) -> list[tuple[FailureGroup, list[Outcome]]]:
    """The largest first, each with its results."""
    kinds = defaultdict(list)
    for outcome in side.every:
        if outcome.accepted is False:
            finding = _finding(outcome, veil)
            kinds[finding.kind].append((finding, outcome))
    ordered = sorted(kinds.items(), key=lambda item: -len(item[1]))
    kept = len(ordered) if len(ordered) <= MOST_GROUPS else MOST_GROUPS - 1
    groups = [
        _group(kind[0], _shared([finding for finding, _ in own]), [outcome for _, outcome in own], veil)
        for kind, own in ordered[:kept]
    ]
    if rest := [outcome for _, own in ordered[kept:] for _, outcome in own]:
        groups.append(_group("various", f"{len(ordered) - kept:,} rarer findings.", rest, veil))
    return groups
