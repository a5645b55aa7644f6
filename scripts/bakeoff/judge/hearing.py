"""One question to the judge: answered from the store if it can be, and asked again after an unusable verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from bakeoff.comparison.model import Case, Cell, Lane
from bakeoff.evidence.attempts import FIRST_TRY, standing_attempt
from bakeoff.evidence.identity import identity_of
from bakeoff.evidence.records import Attempt, Failure
from bakeoff.evidence.store import DamagedEvidence, Shelf, Store
from bakeoff.judge.briefs import second_request
from bakeoff.judge.verdicts import Unusable
from bakeoff.workers.base import Retry
from bakeoff.workers.buyer import Buyer

V = TypeVar("V")

NOT_ASKED = "The judge has not been asked yet. Run again."


@dataclass(frozen=True)
class Question(Generic[V]):
    key: str
    case: Callable[[], Case]  # made only for a call, since that reads the input files
    read: Callable[[str], V]


@dataclass
class Hearing(Generic[V]):
    verdict: V | None = None
    error: str | None = None
    need: tuple[str, Retry | None] | None = None  # the series of the call that is missing
    attempts: list[Attempt] = field(default_factory=list)


def hear(question: Question[V], judge: Lane, store: Store, buyer: Buyer | None) -> Hearing[V]:
    shelf = store.shelf("judge", question.key)
    hearing = _stored(question, judge, shelf)
    if buyer is None or hearing.need is None:
        return hearing
    tried = set()
    with shelf.locked():
        while (hearing := _stored(question, judge, shelf)).need and hearing.need[0] not in tried:
            tried.add(hearing.need[0])
            bought = buyer.buy(Cell(question.case(), judge, 1), shelf, *hearing.need)
            if isinstance(bought, Failure):
                hearing.error = _held_up(bought)
                break
    return hearing


def _held_up(failure: Failure) -> str:
    return f"The judge gave no verdict ({failure.layer}: {failure.detail}). {failure.message}"


def _stored(question: Question[V], judge: Lane, shelf: Shelf) -> Hearing[V]:
    hearing: Hearing[V] = Hearing()
    series, retry = FIRST_TRY, None
    while True:
        try:
            stored = shelf.read(series, Attempt)
        except DamagedEvidence as error:
            hearing.error = str(error)
            return hearing
        hearing.attempts += stored
        attempt = standing_attempt(stored, judge.timeout_s)
        if attempt is None:
            failure = stored[-1].reply.failure if stored and stored[-1].is_error else None
            hearing.need, hearing.error = (series, retry), _held_up(failure) if failure else NOT_ASKED
            return hearing
        identity, why = identity_of(attempt, judge)
        failure = attempt.reply.failure
        if identity == "mismatch":
            hearing.error = f"Another model than the judge answered: {why}."
            return hearing
        if failure and failure.detail == "context_overflow":
            hearing.error = _held_up(failure)
            return hearing
        try:
            if failure:
                raise Unusable(failure.message[:1].lower() + failure.message[1:].rstrip("."))
            hearing.verdict = question.read(attempt.reply.answer)
            return hearing
        except Unusable as fault:
            if retry:
                hearing.error = f"Asked twice, the judge gave no usable verdict: {fault}."
                return hearing
            series, retry = f"retry-{attempt.id}", Retry(attempt.reply, second_request(str(fault)))
