"""What a reviewer says of an answer, and the rules that it must meet, whether it was typed in the page or a sheet."""

import re
from collections.abc import Iterable

import msgspec

from bakeoff import limits
from bakeoff.errors import UserError
from bakeoff.store.records import Mark, now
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


def mark_of(entry: MarkForm, attempt: str, reviewer: str, seed: int | None) -> Mark:
    if entry.accepted is None:
        return Mark(attempt=attempt, reviewer=reviewer, at=now(), accepted=None)
    for field in ("note", "failure_type"):
        if len(getattr(entry, field)) > limits.NOTE_CHARACTERS:
            raise BadMark(field, f"The {field} has more than {limits.NOTE_CHARACTERS:,} characters. Shorten it.")
    return Mark(
        attempt=attempt,
        reviewer=reviewer,
        at=now(),
        accepted=entry.accepted,
        repair_minutes=_minutes(entry.repair_minutes, "repair_minutes"),
        review_minutes=_minutes(entry.review_minutes, "review_minutes"),
        failure_type=" ".join(entry.failure_type.lower().split()) or None,
        note=entry.note.strip(),
        seed=seed,
    )


def answer_to_judge(mark: Mark) -> MarkForm:
    repair, review = ("" if m is None else f"{m:.10g}" for m in (mark.repair_minutes, mark.review_minutes))
    return MarkForm(
        accepted=mark.accepted,
        repair_minutes=repair,
        review_minutes=review,
        failure_type=mark.failure_type or "",
        note=mark.note,
    )


def own_mark(marks: Iterable[Mark], reviewer: str) -> Mark | None:
    return next((mark for mark in marks if mark.reviewer == reviewer), None)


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
