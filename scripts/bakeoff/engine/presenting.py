"""A cell's run.json, check.json and receipt.json, as pure functions of where it stands."""

from bakeoff.checks.verdict import all_checks
from bakeoff.config.model import Cell, Judge
from bakeoff.engine.state import Call, CellState
from bakeoff.scoring.outcomes import LEFT
from bakeoff.store.identity import receipt_of, worst
from bakeoff.store.pricing import charge_of
from bakeoff.store.records import Failure
from bakeoff.store.results import Charge, CheckRecord, ReceiptRecord, RunRecord, Status

NOT_RUN = Failure(layer="setup", detail="not_run", message="This has not been run yet.", next_step="Use `bakeoff run`.")
NO_ANSWER = Failure(
    layer="setup",
    detail="no_answer",
    message="There is no recorded answer for this case, model and repeat.",
    next_step="Add a row to the lane's answers, or use `bakeoff record`.",
)


def lacks_recording(cell: Cell) -> bool:
    return not cell.lane.makes_calls and cell.recorded is None


def _outcome(state: CellState) -> tuple[Status, Failure | None]:
    """A failed first try stays a scored failure while an error holds up its retry."""
    failures = [one.failure for one in state.tries]
    if None in failures:
        return "pass", None
    own = [failure for failure in failures if failure and failure.layer == "model"]
    return ("fail", own[-1]) if own else ("error", failures[0] if failures else None)


def _first_try(state: CellState) -> bool:
    return bool(state.tries) and state.tries[0].failure is None


def run_record(cell: Cell, state: CellState, hold: Failure | None = None) -> RunRecord:
    """`hold` is why this invocation did not make a call that is needed."""
    status, failure = _outcome(state)
    attempts = [one.attempt for one in state.tries]
    error, waiting = state.last_error, isinstance(state.need, Call) and lacks_recording(cell)
    if isinstance(state.need, Call):
        hold = NO_ANSWER if waiting else hold or (error.reply.failure if error else NOT_RUN)
    else:
        held_retry = state.tries[-1].failure if status == "fail" else None
        hold = state.damage or (held_retry if held_retry and held_retry.layer != "model" else None)
    errors = state.errors
    evidence = attempts[0].evidence if attempts else "unknown" if state.damage else "blocked"
    if error and not attempts and hold == error.reply.failure:
        attempts, evidence, errors = [error], "failed", errors[:-1]
    durations = [attempt.reply.duration_s for attempt in attempts if attempt.reply.duration_s is not None]
    of_user = [request for one in (*attempts, *errors) for request in one.reply.user_requests]
    of_user += state.unfinished_of_user
    paid_for = state.bought if cell.logged else [*attempts, *errors]
    return RunRecord(
        case=cell.case.name,
        lane=cell.lane.name,
        repeat=cell.repeat,
        key=cell.key,
        status=status,
        first_try=_first_try(state),
        failure=failure or (hold if status == "error" else None),
        hold=hold,
        pending=state.need is not None and not waiting and not (hold and hold.detail == LEFT),
        evidence=evidence,
        answer=attempts[-1].reply.answer if state.tries else None,
        duration_s=round(sum(durations), 4) if durations else None,
        charge=charge_of((request for one in paid_for for request in one.reply.requests), cell.lane),
        attempts=tuple(attempts),
        errors=tuple(errors),
        user_charge=charge_of(of_user, state.user) if state.user and of_user else None,
        unfinished_charge=charge_of(state.unfinished, cell.lane) if state.unfinished else None,
        delivered=state.delivered,
        asked_again=state.asked_again,
    )


def _production_charge(cell: Cell, state: CellState, run: RunRecord, judge: Judge | None) -> Charge:
    """What production would pay the judge, up to the answer that it delivers."""
    if judge is None or not cell.case.slow_to_check:
        return Charge()
    verdicts = [one.verdict for one in state.tries[: run.delivered + 1] if one.verdict]
    results = (pair for verdict in verdicts for pair in zip(all_checks(cell.case), verdict.results, strict=True))
    return charge_of(
        (one for check, result in results if check.runs_in_production for one in result.requests), judge.lane
    )


def check_record(cell: Cell, state: CellState, run: RunRecord, judge: Judge | None) -> CheckRecord:
    verdicts = {one.attempt.id: one.verdict for one in state.tries}
    return CheckRecord(
        case=run.case,
        lane=run.lane,
        repeat=run.repeat,
        status=run.status,
        first_try=run.first_try,
        verified=cell.case.verified,
        verdicts=tuple(verdicts.get(attempt.id) for attempt in run.attempts),
        production_charge=_production_charge(cell, state, run, judge),
    )


def receipt_record(cell: Cell, run: RunRecord) -> ReceiptRecord:
    receipts = tuple(receipt_of(attempt, cell.lane) for attempt in run.attempts)
    identity = worst(receipt.identity for receipt in receipts)
    return ReceiptRecord(case=run.case, lane=run.lane, repeat=run.repeat, identity=identity, attempts=receipts)
