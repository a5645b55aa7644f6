"""People's marks. A mark belongs to a case and the content of an answer, whichever lane, repeat or round gave it."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from bakeoff.config.conversation import ToolCall
from bakeoff.config.digests import digest
from bakeoff.config.model import Case
from bakeoff.config.task_text import is_exchange
from bakeoff.store.attempts import FIRST_TRY
from bakeoff.store.records import Attempt, Mark, Marks
from bakeoff.store.store import DamagedEvidence, Store


def answer_digest(attempt: Attempt) -> str:
    """The same for two answers to one case that a reviewer could not tell apart. Marks hold it, so it must stay."""
    reply = attempt.reply
    files = {name: [file.blob, file.executable] for name, file in (reply.files or {}).items()}
    messages = [
        [one.role, one.content.strip(), [[call.name, _arguments(call)] for call in one.tool_calls], one.is_error]
        for one in reply.messages
    ]
    said = messages if is_exchange(reply.messages) else reply.answer.strip()
    return digest([said, files, reply.deleted, reply.failure and reply.failure.detail])


def _arguments(call: ToolCall) -> str:
    try:
        return json.dumps(json.loads(call.arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return call.arguments


def answer_key(attempt: Attempt, case: Case | None = None) -> str:
    """What a mark belongs to. Without the case, it is the question in the lane's own wording."""
    prompt = case.prompt_digest if case else attempt.prompt_digest
    return digest([attempt.case, prompt, attempt.inputs_digest, answer_digest(attempt)])


def save_marks(store: Store, marks: Iterable[Mark]) -> None:
    store.record_dir("marks").append("marks", Marks(marks=tuple(marks)))


def same_person(name: str, other: str) -> bool:
    return name.casefold() == other.casefold()


class MarkedAnswers:
    """The marks in a store: for each answer and reviewer the last one, unless it was taken back."""

    def __init__(self, store: Store) -> None:
        spellings: dict[str, str] = {}
        latest: dict[tuple[str, str], Mark] = {}  # oldest first
        for saved in store.record_dir("marks").read("marks", Marks):
            for mark in saved.marks:
                name = spellings.setdefault(mark.reviewer.casefold(), mark.reviewer)
                latest.pop((mark.answer or mark.attempt, name), None)
                latest[mark.answer or mark.attempt, name] = replace(mark, reviewer=name)
        # To take back a mark that names only its attempt leaves those on other attempts with the same answer.
        self._marks = [mark for mark in latest.values() if mark.answer or mark.accepted is not None]
        unnamed = {mark.attempt for mark in self._marks if not mark.answer}
        keys = {one.id: answer_key(one) for one in stored_attempts(store, unnamed)} if unnamed else {}
        self._places: dict[str, list[int]] = {}
        for place, mark in enumerate(self._marks):
            self._places.setdefault(mark.answer or keys.get(mark.attempt, mark.attempt), []).append(place)

    @property
    def all(self) -> list[Mark]:
        return [mark for places in self._places.values() for mark in _standing(self._marks[n] for n in places)]

    def on(self, case: Case | None, attempt: Attempt) -> tuple[Mark, ...]:
        """One for each reviewer, whose name is spelled as in their first mark."""
        if not self._marks:
            return ()
        keys = {answer_key(attempt, case), answer_key(attempt), attempt.id}
        marks = [self._marks[place] for place in sorted(place for key in keys for place in self._places.get(key, ()))]
        # Whoever marked attempts one by one may have judged two alike differently. Each then keeps its own mark.
        own = {mark.reviewer for mark in marks if mark.attempt == attempt.id and not mark.answer}
        return _standing(one for one in marks if one.answer or one.attempt == attempt.id or one.reviewer not in own)

    def by_attempt(self, case: Case, attempts: Iterable[Attempt]) -> dict[str, tuple[Mark, ...]]:
        """As `CellResult.marks` holds them."""
        return {attempt.id: marks for attempt in attempts if (marks := self.on(case, attempt))}


def _standing(marks: Iterable[Mark]) -> tuple[Mark, ...]:
    return tuple(mark for mark in {mark.reviewer: mark for mark in marks}.values() if mark.accepted is not None)


def stored_attempts(store: Store, ids: Collection[str] | None = None) -> Iterator[Attempt]:
    """All attempts or those with these ids, also the ones that no comparison uses any more."""
    for folder in (store.folder / "cells").glob("*/*"):
        record_dir = store.record_dir("cells", folder.name)
        prefixes = [FIRST_TRY, *record_dir.prefixes("retry-")]
        # A verdict's name holds its attempt's id, which spares reading most folders.
        checked = {prefix.split("-")[1] for prefix in record_dir.prefixes("check-")}
        records = map(record_dir.paths, prefixes)
        if ids is None or any(one in ids for one in checked) or len(checked) < sum(map(len, records)):
            with suppress(DamagedEvidence):  # its cell says so
                attempts = [one for prefix in prefixes for one in record_dir.read(prefix, Attempt)]
                yield from (one for one in attempts if ids is None or one.id in ids)


def preferences(attempt: Attempt, marks: Sequence[Mark], other: Attempt, its_marks: Sequence[Mark]) -> list[int]:
    """For each reviewer who compared the two answers: 1 if the first is better, -1 if the other is, and 0 for a tie.

    Either mark is enough, since the other answer may have been compared with a third one since.
    """
    found: dict[str, int] = {}
    for sign, own, beside in (-1, its_marks, attempt), (1, marks, other):
        for mark in own:
            if mark.preferred is not None and mark.beside and mark.beside == answer_digest(beside):
                found[mark.reviewer] = 0 if mark.tied else sign if mark.preferred else -sign
    # Labels that name the best of several answers say nothing of two that both lost.
    among_several = {mark.reviewer: mark for mark in its_marks if mark.preferred is not None and not mark.beside}
    for mark in marks:
        theirs = None if mark.preferred is None or mark.beside else among_several.get(mark.reviewer)
        if theirs and (mark.preferred or theirs.preferred or mark.tied):
            found.setdefault(mark.reviewer, bool(mark.preferred) - bool(theirs.preferred))
    return list(found.values())
