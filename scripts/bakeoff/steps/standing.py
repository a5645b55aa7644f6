"""Where a cell stands: which stored attempts and verdicts count today, and what is missing next. It only reads."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from bakeoff.checks.verdict import REVISION
from bakeoff.comparison.digests import digest
from bakeoff.comparison.model import Case, Cell, Comparison
from bakeoff.evidence.attempts import FIRST_TRY, standing_attempt
from bakeoff.evidence.identity import identity_of
from bakeoff.evidence.records import Attempt, Failure, Verdict
from bakeoff.evidence.store import DamagedEvidence, Shelf
from bakeoff.workers.base import Retry
from bakeoff.workers.spending import mismatch_failure

_FAILED = "Your answer did not pass its check."
_VOLATILE = re.compile(r"\b\d+\.\d+ ?(s|sec|seconds)\b|\b\d+(\.\d+)? ?ms\b|\b0x[0-9a-f]{8,}")  # timings and addresses
_AGAIN = {False: "Give the whole corrected answer.", True: "Correct your work, and give your whole answer again."}


@dataclass(frozen=True)
class Call:
    series: str
    retry: Retry | None = None


@dataclass(frozen=True)
class Checking:
    series: str
    attempt: Attempt


@dataclass(frozen=True)
class Try:
    attempt: Attempt
    verdict: Verdict | None
    failure: Failure | None  # null when it passed


@dataclass
class Standing:
    tries: list[Try] = field(default_factory=list)
    errors: list[Attempt] = field(default_factory=list)
    need: Call | Checking | None = None
    last_error: Attempt | None = None  # of the call that is needed
    damage: Failure | None = None


Foresee = Callable[[Attempt], Verdict]


def read_standing(cell: Cell, comparison: Comparison, shelf: Shelf, foresee: Foresee | None = None) -> Standing:
    """`foresee` stands in for a verdict that is not stored yet."""
    standing = Standing()
    try:
        first = _read_try(standing, cell, shelf, Call(FIRST_TRY), foresee)
        can_retry = comparison.attempts > 1 and cell.lane.harness != "recorded"
        if (
            first
            and first.failure
            and first.failure.layer == "model"
            and can_retry
            and first.attempt.evidence != "manual"
        ):
            told = _what_went_wrong(first) if cell.case.feedback == "full" else ""
            # Keyed by the check's output and not by the words around it, so that rewording those buys nothing.
            series = f"retry-{digest([first.attempt.id, _VOLATILE.sub('', told)])[:16]}"
            feedback = "\n\n".join(filter(None, [_FAILED, told, _AGAIN[cell.lane.is_agent]]))
            _read_try(standing, cell, shelf, Call(series, Retry(first.attempt.reply, feedback)), foresee)
    except DamagedEvidence as error:
        standing.need = None
        standing.damage = Failure(layer="setup", detail="damaged_evidence", message=str(error))
    return standing


def _read_try(standing: Standing, cell: Cell, shelf: Shelf, call: Call, foresee: Foresee | None) -> Try | None:
    stored = shelf.read(call.series, Attempt)
    errors = [attempt for attempt in stored if attempt.is_error]
    standing.errors += errors
    attempt = standing_attempt(stored, cell.lane.timeout_s)
    if attempt is None:
        standing.need = call
        standing.last_error = errors[-1] if errors else None
        return None
    identity, reason = identity_of(attempt, cell.lane)
    verdict, failure = None, mismatch_failure(reason) if identity == "mismatch" else attempt.reply.failure
    if failure is None:
        series = _verdict_series(attempt, cell.case)
        verdicts = shelf.read(series, Verdict) or ([foresee(attempt)] if foresee else [])
        verdict = next((v for v in verdicts if v.outcome != "error"), verdicts[-1] if verdicts else None)
        if verdict is None or verdict.outcome == "error":
            standing.need = Checking(series, attempt)
        failure = _failure_in(verdict)
    standing.tries.append(Try(attempt, verdict, failure))
    return standing.tries[-1]


def _verdict_series(attempt: Attempt, case: Case) -> str:
    return f"check-{attempt.id}-{case.checks_digest[:16]}-{REVISION}"


def _failure_in(verdict: Verdict | None) -> Failure | None:
    if verdict is None:
        message = "The answer has not been checked yet, or the check was edited while it ran."
        return Failure(layer="checker", detail="not_checked", message=message, next_step="Run again.")
    if verdict.outcome == "pass":
        return None
    output = "\n".join(result.output for result in verdict.results if result.outcome == verdict.outcome)
    if verdict.outcome == "fail":
        return Failure(layer="model", detail="wrong", message=output)
    cure = "Mend the check and run again: the stored answer is checked again, with no call."
    return Failure(layer="checker", detail="check_error", message=output, next_step=cure)


def _what_went_wrong(failed: Try) -> str:
    if failed.verdict is None:
        return failed.failure.message if failed.failure else ""
    return "\n".join(result.feedback for result in failed.verdict.results if result.outcome == "fail")
