"""One question to the judge: answered from the store if it can be, and asked again after an unusable verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from bakeoff.checks.judge.prompts import second_request
from bakeoff.checks.judge.verdicts import Unusable
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Cell
from bakeoff.harnesses.base import Caller, Retry
from bakeoff.store.attempts import FIRST_TRY, current_attempt, read_attempts
from bakeoff.store.identity import identity_of
from bakeoff.store.records import Attempt, Failure
from bakeoff.store.store import DamagedEvidence, RecordDir, Store

V = TypeVar("V")

NOT_ASKED = "The judge has not been asked yet. Run again."


@dataclass(frozen=True)
class Question(Generic[V]):
    """One thing to ask the judge: its evidence key, its prompt and the parser of the reply."""

    key: str
    case: Callable[[], Case]  # made only for a call, since that reads the input files
    read: Callable[[str], V]


@dataclass
class JudgeCall(Generic[V]):
    """What the store holds for a question: a verdict, an error, or the call that is still missing."""

    verdict: V | None = None
    error: str | None = None
    need: tuple[str, Retry | None] | None = None  # the record prefix of the call that is missing
    attempts: list[Attempt] = field(default_factory=list)


def ask_judge(question: Question[V], judge: Lane, store: Store, caller: Caller | None) -> JudgeCall[V]:
    record_dir = store.record_dir("judge", question.key)
    call = _stored(question, judge, record_dir)
    if caller is None or call.need is None:
        return call
    tried = set()
    with record_dir.locked():
        while (call := _stored(question, judge, record_dir)).need and call.need[0] not in tried:
            tried.add(call.need[0])
            bought = caller.buy(Cell(question.case(), judge, 1), record_dir, *call.need)
            if isinstance(bought, Failure):
                call.error = _held_up(bought)
                break
    return call


def _held_up(failure: Failure) -> str:
    return f"The judge gave no verdict ({failure.layer}: {failure.detail}). {failure.message}"


def _stored(question: Question[V], judge: Lane, record_dir: RecordDir) -> JudgeCall[V]:
    call = _follow(question, judge, record_dir)
    return call if call.verdict is None else JudgeCall(call.verdict, attempts=call.attempts)


def _follow(question: Question[V], judge: Lane, record_dir: RecordDir) -> JudgeCall[V]:
    call: JudgeCall[V] = JudgeCall()
    prefix, retry = FIRST_TRY, None
    while True:
        try:
            stored = read_attempts(record_dir, prefix)
        except DamagedEvidence as error:
            call.error = str(error)
            return call
        call.attempts += stored
        attempt = current_attempt(stored, judge.timeout_s)
        if attempt is None:
            failure = stored[-1].reply.failure if stored and stored[-1].is_error else None
            call.need, call.error = (prefix, retry), _held_up(failure) if failure else NOT_ASKED
            return call
        identity, why = identity_of(attempt, judge)
        failure = attempt.reply.failure
        if identity == "mismatch":
            call.error = f"Another model than the judge answered: {why}."
            return call
        if failure and failure.detail == "context_overflow":
            call.error = _held_up(failure)
            return call
        try:
            if failure:
                raise Unusable(failure.message[:1].lower() + failure.message[1:].rstrip("."))
            call.verdict = question.read(attempt.reply.answer)
            if retry:
                return call
            # It may have been asked again when this reply could not yet be read. A usable second verdict stands.
            prefix, retry = f"retry-{attempt.id}", Retry(attempt.reply, "")
        except Unusable as fault:
            if retry:
                call.error = f"Asked twice, the judge gave no usable verdict: {fault}."
                return call
            prefix, retry = f"retry-{attempt.id}", Retry(attempt.reply, second_request(str(fault)))
