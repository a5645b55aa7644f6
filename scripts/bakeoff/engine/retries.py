"""What a retry is told, which stored retry stands, and whether production could have made it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.checks.verdict import all_checks
from bakeoff.config.digests import digest
from bakeoff.config.model import Case, Cell
from bakeoff.harnesses.base import Retry
from bakeoff.store.attempts import read_attempts
from bakeoff.store.records import Attempt, CheckResult, Verdict
from bakeoff.store.store import RecordDir

_FAILED = "Your answer did not pass its check."
_HIDDEN = "It was tested with tests that you cannot see. Read the task again, and run the repository's own tests."
_AGAIN = {False: "Give the whole corrected answer.", True: "Correct your work, and give your whole answer again."}
_VOLATILE = re.compile(r"\b\d+\.\d+ ?(s|sec|seconds)\b|\b\d+(\.\d+)? ?ms\b|\b0x[0-9a-f]{8,}")  # timings and addresses
_LINE_NUMBER = re.compile(r"(?<=\bline )\d+|(?<=\.)([a-z]{1,4})(?::\d+)+")


@dataclass(frozen=True)
class RetryPlan:
    """The retry of one failed first try."""

    prefix: str  # of its records
    retry: Retry
    in_production: bool  # production would have made it too, and told it the same


@dataclass(frozen=True)
class _Telling:
    """What a retry is told of its checks, and whether production could have told it."""

    text: str
    in_production: bool


def plan_retry(cell: Cell, first: Attempt, verdict: Verdict | None, record_dir: RecordDir) -> RetryPlan:
    """`verdict` is None where the model failed before any check, as by a cut-off, which production sees too."""
    case = cell.case
    if verdict is None:
        said = first.reply.failure.message if first.reply.failure and case.feedback != "none" else ""
        telling = _Telling(said, in_production=True)
    else:
        telling = next(_tellings(verdict, case))
    feedback = retry_message(telling.text, has_workspace=cell.lane.has_workspace)
    retry, prefix = Retry(first.reply, feedback), _prefix(first, telling.text)
    stored = record_dir.prefixes("retry-")
    if verdict and stored and not _is_answered(prefix, record_dir):
        for earlier in _same_findings(first, verdict, case, record_dir):
            for told in _tellings(earlier, case):
                if _is_answered(former := _prefix(first, told.text), record_dir):
                    return RetryPlan(former, retry, told.in_production and telling.in_production)
    return RetryPlan(prefix, retry, telling.in_production)


def retry_message(findings: str, *, has_workspace: bool) -> str:
    return "\n\n".join(filter(None, [_FAILED, findings, _AGAIN[has_workspace]]))


def _prefix(first: Attempt, told: str) -> str:
    """Keyed by the check's output and not by the words around it, so that rewording those buys nothing."""
    return f"retry-{digest([first.id, _VOLATILE.sub('', told)])[:16]}"


def _is_answered(prefix: str, record_dir: RecordDir) -> bool:
    return any(not attempt.is_error for attempt in read_attempts(record_dir, prefix))


def _tellings(verdict: Verdict, case: Case) -> Iterator[_Telling]:
    """What a new retry is told of a verdict, then what a stored one may have been told."""
    checks = all_checks(case)
    known = [check.runs_in_production for check in checks] if len(checks) == len(verdict.results) else []
    failed = {n: _feedback(result, case) for n, result in enumerate(verdict.results) if result.outcome == "fail"}
    noticed = [feedback for n, feedback in failed.items() if known and known[n]]
    if case.feedback == "none":
        yield _Telling("", bool(noticed))
        return
    if noticed:
        yield _Telling("\n".join(noticed), in_production=True)
    yield _Telling("\n".join(failed.values()), in_production=False)


def _feedback(result: CheckResult, case: Case) -> str:
    """What hidden tests print holds their names, source and expected values."""
    return _HIDDEN if result.tests_digest and case.feedback == "hide_tests" else result.feedback


def _same_findings(first: Attempt, verdict: Verdict, case: Case, record_dir: RecordDir) -> list[Verdict]:
    """The verdicts on the first try that differ from today's only in line numbers, or in bakeoff's own words."""

    def gist(one: Verdict) -> str:
        return _LINE_NUMBER.sub("", _VOLATILE.sub("", next(_tellings(one, case)).text))

    stored = [one for prefix in record_dir.prefixes(f"check-{first.id}-") for one in record_dir.read(prefix, Verdict)]
    failing = [verdict, *(one for one in stored if one.outcome == "fail")]
    same_checks = {one.checks_digest for one in failing if gist(one) == gist(verdict)}
    return [one for one in failing if one.checks_digest in same_checks]
