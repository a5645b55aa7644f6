"""What a reviewer says of an answer, and the rules that it must meet, whether it was typed in the page or a sheet."""

import re
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from bakeoff import limits
from bakeoff.config.model import Case
from bakeoff.errors import UserError
from bakeoff.store.marks import answer_digest, answer_key, same_person
from bakeoff.store.records import Attempt, Mark, now
from bakeoff.words import one_line

FAILURE_TYPES = ("wrong", "incomplete", "invented", "ignored instruction", "format", "style", "unsafe", "other")
_MINUTES = re.compile(r"((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?) ?(?:m|min|mins|minutes?)?\.?", re.IGNORECASE)


class MarkForm(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The fields as they were typed."""

    accepted: bool | None
    repair_minutes: str = ""
    review_minutes: str = ""
    failure_type: str = ""
    note: str = ""


class BadMark(UserError):
    """A mark that cannot be stored as it was entered."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def mark_of(entry: MarkForm, attempt: Attempt, case: Case | None, reviewer: str, seed: int | None) -> Mark:
    """The case is null for an answer that no longer stands."""
    blank = Mark(attempt=attempt.id, answer=answer_key(attempt, case), reviewer=reviewer, at=now(), accepted=None)
    if entry.accepted is None:
        return blank
    for field in ("note", "failure_type"):
        if len(getattr(entry, field)) > limits.NOTE_CHARACTERS:
            raise BadMark(field, f"The {field} has more than {limits.NOTE_CHARACTERS:,} characters. Shorten it.")
    return replace(
        blank,
        accepted=entry.accepted,
        repair_minutes=_minutes(entry.repair_minutes, "repair_minutes"),
        review_minutes=_minutes(entry.review_minutes, "review_minutes"),
        failure_type=" ".join(entry.failure_type.lower().split()) or None,
        note=entry.note.strip(),
        seed=seed,
    )


def compared(marks: Sequence[Mark], attempts: Sequence[Attempt], best: Sequence[bool]) -> list[Mark]:
    """The marks on several answers to a case, with which of them is the better one. In a tie none is."""
    others = [answer_digest(one) for one in reversed(attempts)] if len(attempts) == 2 else [None] * len(attempts)
    return [
        replace(mark, preferred=is_best, tied=not any(best), beside=other)
        for mark, is_best, other in zip(marks, best, others, strict=True)
    ]


def form_of(mark: Mark | None) -> MarkForm:
    if mark is None:
        return MarkForm(accepted=None, repair_minutes="0")
    repair, review = ("" if m is None else f"{m:.10g}" for m in (mark.repair_minutes, mark.review_minutes))
    return MarkForm(
        accepted=mark.accepted,
        repair_minutes=repair,
        review_minutes=review,
        failure_type=mark.failure_type or "",
        note=mark.note,
    )


def own_mark(marks: Iterable[Mark], reviewer: str) -> Mark | None:
    return next((mark for mark in marks if same_person(mark.reviewer, reviewer)), None)


def _minutes(typed: str, field: str) -> float | None:
    typed = " ".join(typed.split())
    if typed.casefold() in ("", "-", "–", "n/a", "na"):
        return None
    shown = f'The {field.replace("_", " ")} "{one_line(typed, 40)}"'
    if not (match := _MINUTES.fullmatch(typed)):
        raise BadMark(field, f"{shown} are not a number of minutes. Write one such as 0, 5 or 2.5.")
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", match[1]):
        raise BadMark(field, f"{shown} could be thousands or a fraction. Write it as in 1500 or 1.5.")
    if (minutes := float(match[1].replace(",", "."))) > limits.MARK_MINUTES:
        raise BadMark(field, f"{shown} are more than the limit of {limits.MARK_MINUTES:,}.")
    return round(minutes, 4)
