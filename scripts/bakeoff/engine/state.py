"""Where a cell stands: which stored attempts and verdicts count today, and what is missing next. It only reads."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bakeoff.checks.verdict import revision_of
from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.logged import Logged
from bakeoff.config.model import Case, Cell, Comparison
from bakeoff.engine.logged import logged_attempt, second_answer, with_second_answer
from bakeoff.engine.retries import plan_retry
from bakeoff.engine.spending import failure_of
from bakeoff.harnesses.base import Retry
from bakeoff.store.attempts import FIRST_TRY, OWN_TURN, USER_TURN, current_attempt, read_attempts, read_verdicts
from bakeoff.store.records import Attempt, Failure, Request, Verdict
from bakeoff.store.store import DamagedEvidence, RecordDir


@dataclass(frozen=True)
class Call:
    """A first try or a retry that the store lacks."""

    prefix: str
    retry: Retry | None = None


@dataclass(frozen=True)
class Checking:
    """A verdict that the store lacks."""

    prefix: str
    attempt: Attempt


@dataclass(frozen=True)
class Try:
    """An attempt that counts today, and how it ended."""

    attempt: Attempt
    verdict: Verdict | None
    failure: Failure | None  # null when it passed

    @property
    def is_scored(self) -> bool:
        """Whether it is the lane's own work, and no error."""
        return self.failure is None or self.failure.layer == "model"


@dataclass
class CellState:
    """What the store holds of a cell that counts today, and what is missing next."""

    tries: list[Try] = field(default_factory=list)
    errors: list[Attempt] = field(default_factory=list)
    need: Call | Checking | None = None
    last_error: Attempt | None = None  # of the call that is needed
    damage: Failure | None = None
    retry_in_production: bool = False
    user: Lane | None = None  # the lane that plays the user, to price its calls
    unfinished: list[Request] = field(default_factory=list)  # of a conversation that has not reached its end
    unfinished_of_user: list[Request] = field(default_factory=list)
    bought: list[Attempt] = field(default_factory=list)  # beside a logged reply, which is the one try
    asked_again: bool = False  # one of those counts

    @property
    def delivered(self) -> int:
        """Which of the tries production would have delivered."""
        return int(self.retry_in_production and len(self.tries) > 1 and self.tries[1].is_scored)


DryCheck = Callable[[Attempt], Verdict]


def read_state(
    cell: Cell, comparison: Comparison, record_dir: RecordDir, dry_check: DryCheck | None = None
) -> CellState:
    """`dry_check` stands in for a verdict that is not stored yet."""
    state = CellState(user=comparison.user)
    try:
        if cell.logged:
            _read_logged(state, cell, cell.logged, comparison, record_dir, dry_check)
            return state
        first = _read_try(state, cell, record_dir, Call(FIRST_TRY), dry_check)
        can_retry = comparison.attempts > 1 and cell.lane.makes_calls
        if (
            can_retry
            and first
            and first.failure
            and first.failure.layer == "model"
            and first.attempt.evidence != "manual"
        ):
            plan = plan_retry(cell, first.attempt, first.verdict, record_dir)
            state.retry_in_production = plan.in_production
            _read_try(state, cell, record_dir, Call(plan.prefix, plan.retry), dry_check)
            if not (plan.in_production or comparison.always_retries):
                _buy_nothing_for_retry(state, cell.case)
        if cell.case.request.loop and (isinstance(state.need, Call) or not state.tries[-1].is_scored):
            state.unfinished = _in_no_attempt(state, record_dir, OWN_TURN)
            state.unfinished_of_user = _in_no_attempt(state, record_dir, USER_TURN)
    except DamagedEvidence as error:
        state.need = None
        state.damage = Failure(layer="setup", detail="damaged_evidence", message=str(error))
    return state


def _read_logged(
    state: CellState, cell: Cell, logged: Logged, comparison: Comparison, record_dir: RecordDir, dry: DryCheck | None
) -> None:
    found = _with_verdict(logged_attempt(cell, logged), cell, record_dir, dry)
    state.bought = read_attempts(record_dir, FIRST_TRY)
    if again := second_answer(cell, logged, state.bought):
        state.asked_again = True
        if found.verdict and not found.failure:
            verdict = with_second_answer(found.verdict, again, cell, comparison)
            found = Try(found.attempt, verdict, _failure_in(verdict))
    if found.failure and found.failure.layer == "checker":
        state.need = Checking(_verdict_prefix(found.attempt, cell), found.attempt)
    state.tries.append(found)


def _buy_nothing_for_retry(state: CellState, case: Case) -> None:
    """It cannot count. One that is stored is still shown, unless it would take the judge to check it."""
    if isinstance(state.need, Call) or (state.need and any(check.is_opinion for check in case.checks)):
        state.need = state.last_error = None
        del state.tries[1:]


def _in_no_attempt(state: CellState, record_dir: RecordDir, who: str) -> list[Request]:
    """The requests of stored turns that none of the cell's tries and errors holds."""
    attempts = [*(one.attempt for one in state.tries), *state.errors]
    held = [request for one in attempts for request in (*one.reply.requests, *one.reply.user_requests)]
    turns = (turn for prefix in record_dir.prefixes(f"{who}-") for turn in record_dir.read(prefix, Attempt))
    return [request for turn in turns for request in turn.reply.requests if request not in held]


def _read_try(
    state: CellState, cell: Cell, record_dir: RecordDir, call: Call, dry_check: DryCheck | None
) -> Try | None:
    def fails(attempt: Attempt) -> bool:
        failure = _with_verdict(attempt, cell, record_dir, dry_check).failure
        return failure is not None and failure.layer == "model"

    stored = read_attempts(record_dir, call.prefix, fails, cell)
    attempt = current_attempt(stored, cell.lane.timeout_s, cell.case.form_digest, cell.lane.limits)
    found = _with_verdict(attempt, cell, record_dir, dry_check) if attempt else None
    errors = [attempt for attempt in stored if attempt.is_error]
    state.errors += errors
    if found is None:
        state.need = call
        state.last_error = errors[-1] if errors else None
        return None
    if found.failure and found.failure.layer == "checker":
        state.need = Checking(_verdict_prefix(found.attempt, cell), found.attempt)
    state.tries.append(found)
    return found


def _with_verdict(attempt: Attempt, cell: Cell, record_dir: RecordDir, dry_check: DryCheck | None) -> Try:
    if failure := failure_of(attempt, cell.lane):
        return Try(attempt, None, failure)
    verdicts = read_verdicts(record_dir, _verdict_prefix(attempt, cell)) or ([dry_check(attempt)] if dry_check else [])
    verdict = next((one for one in verdicts if one.outcome != "error"), verdicts[-1] if verdicts else None)
    return Try(attempt, verdict, _failure_in(verdict))


def _verdict_prefix(attempt: Attempt, cell: Cell) -> str:
    case, price = cell.case, ""
    if any(check.reads_price for check in case.checks):
        price = f"-{digest(repr(cell.lane.price))[:8]}"
    return f"check-{attempt.id}-{case.checks_digest[:16]}-{revision_of(case)}{price}"


def _failure_in(verdict: Verdict | None) -> Failure | None:
    if verdict is None:
        message = "The answer has not been checked yet, or the check was edited while it ran."
        return Failure(layer="checker", detail="not_checked", message=message, next_step="Run again.")
    if verdict.outcome == "pass":
        return None
    output = "\n".join(result.output for result in verdict.results if result.outcome == verdict.outcome)
    if verdict.outcome == "fail":
        return Failure(layer="model", detail="wrong", message=output)
    next_step = "Mend the check and run again: the stored answer is checked again, with no call."
    return Failure(layer="checker", detail="check_error", message=output, next_step=next_step)
