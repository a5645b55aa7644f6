"""Human marks, tied to the id of the attempt that was reviewed."""

import json
from collections.abc import Iterable

from bakeoff.config.conversation import ToolCall
from bakeoff.config.digests import digest
from bakeoff.store.records import Attempt, Mark, Marks
from bakeoff.store.store import Store


def answer_digest(attempt: Attempt) -> str:
    """The same for two answers to one case that a reviewer could not tell apart."""
    reply = attempt.reply
    files = {name: file.blob for name, file in (reply.files or {}).items()}
    messages = [
        [message.role, message.content.strip(), [[call.name, _arguments(call)] for call in message.tool_calls]]
        for message in reply.messages
    ]
    said = messages or reply.answer.strip()
    return digest([said, files, reply.deleted, reply.failure and reply.failure.detail])


def _arguments(call: ToolCall) -> str:
    try:
        return json.dumps(json.loads(call.arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return call.arguments


def save_marks(store: Store, marks: Iterable[Mark]) -> None:
    store.record_dir("marks").append("marks", Marks(marks=tuple(marks)))


def current_marks(store: Store) -> dict[str, tuple[Mark, ...]]:
    """By attempt id, each reviewer's last mark unless it was taken back."""
    latest: dict[str, dict[str, Mark]] = {}
    for saved in store.record_dir("marks").read("marks", Marks):
        for mark in saved.marks:
            latest.setdefault(mark.attempt, {})[mark.reviewer] = mark
    return {
        attempt: current
        for attempt, marks in latest.items()
        if (current := tuple(mark for mark in marks.values() if mark.accepted is not None))
    }
