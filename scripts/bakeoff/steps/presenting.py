"""A cell's run.json, check.json and receipt.json, as pure functions of where it stands."""

from bakeoff.comparison.model import Cell
from bakeoff.evidence.identity import receipt_of, worst
from bakeoff.evidence.pricing import charge_of
from bakeoff.evidence.records import Failure
from bakeoff.evidence.results import CheckRecord, ReceiptRecord, RunRecord, Status
from bakeoff.steps.standing import Call, Standing

NOT_RUN = Failure(layer="setup", detail="not_run", message="This has not been run yet.", next_step="Use `bakeoff run`.")
NO_ANSWER = Failure(
    layer="setup",
    detail="no_answer",
    message="There is no recorded answer for this case, model and repeat.",
    next_step="Add a row to the lane's answers, or use `bakeoff record`.",
)


def lacks_recording(cell: Cell) -> bool:
    return cell.lane.harness == "recorded" and cell.recorded is None


def _outcome(standing: Standing) -> tuple[Status, Failure | None]:
    """A failed first try stays a scored failure while an error holds up its retry."""
    failures = [one.failure for one in standing.tries]
    if None in failures:
        return "pass", None
    own = [failure for failure in failures if failure and failure.layer == "model"]
    return ("fail", own[-1]) if own else ("error", failures[0] if failures else None)


def _first_try(standing: Standing) -> bool:
    return bool(standing.tries) and standing.tries[0].failure is None


def run_record(cell: Cell, standing: Standing, hold: Failure | None = None) -> RunRecord:
    """`hold` is why this invocation did not make a call that is needed."""
    status, failure = _outcome(standing)
    attempts = [one.attempt for one in standing.tries]
    error, waiting = standing.last_error, isinstance(standing.need, Call) and lacks_recording(cell)
    if isinstance(standing.need, Call):
        hold = NO_ANSWER if waiting else hold or (error.reply.failure if error else NOT_RUN)
    else:
        held_retry = standing.tries[-1].failure if status == "fail" else None
        hold = standing.damage or (held_retry if held_retry and held_retry.layer != "model" else None)
    errors = standing.errors
    evidence = attempts[0].evidence if attempts else "unknown" if standing.damage else "blocked"
    if error and not attempts and hold == error.reply.failure:
        attempts, evidence, errors = [error], "failed", errors[:-1]
    durations = [attempt.reply.duration_s for attempt in attempts if attempt.reply.duration_s is not None]
    return RunRecord(
        case=cell.case.name,
        lane=cell.lane.name,
        repeat=cell.repeat,
        key=cell.key,
        status=status,
        first_try=_first_try(standing),
        failure=failure or (hold if status == "error" else None),
        hold=hold,
        pending=standing.need is not None and not waiting,
        evidence=evidence,
        answer=attempts[-1].reply.answer if standing.tries else None,
        duration_s=round(sum(durations), 4) if durations else None,
        charge=charge_of((request for one in (*attempts, *errors) for request in one.reply.requests), cell.lane),
        attempts=tuple(attempts),
        errors=tuple(errors),
    )


def check_record(cell: Cell, standing: Standing, run: RunRecord) -> CheckRecord:
    verdicts = {one.attempt.id: one.verdict for one in standing.tries}
    return CheckRecord(
        case=run.case,
        lane=run.lane,
        repeat=run.repeat,
        status=run.status,
        first_try=run.first_try,
        verified=cell.case.verified,
        verdicts=tuple(verdicts.get(attempt.id) for attempt in run.attempts),
    )


def receipt_record(cell: Cell, run: RunRecord) -> ReceiptRecord:
    receipts = tuple(receipt_of(attempt, cell.lane) for attempt in run.attempts)
    identity = worst(receipt.identity for receipt in receipts)
    return ReceiptRecord(case=run.case, lane=run.lane, repeat=run.repeat, identity=identity, attempts=receipts)
