"""The long texts of a report: each is stored once, and the longest are shortened until all of them fit."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from bakeoff.config.conversation import Message

LONGEST = 60_000  # characters of one text, however much room there is
Shortened = tuple[str, str]  # its start and its end


def script_json(value: object) -> bytes:
    """JSON that cannot end the script element that holds it."""
    return msgspec.json.encode(value).replace(b"<", b"\\u003c")


@dataclass(frozen=True)
class FileText:
    """A stored file whose text the report may show."""

    path: Path
    size: int

    def __len__(self) -> int:
        return self.size

    def within(self, most: int) -> str | Shortened | None:
        """Null for a file that is gone, or is not text."""
        try:
            with self.path.open("rb") as file:
                parts = [file.read(self.size if self.size <= most else most - most // 3)]
                if self.size > most:
                    file.seek(-(most // 3), os.SEEK_END)
                    parts.append(file.read())
        except OSError:
            return None
        if b"\0" in parts[0]:
            return None
        start, *end = (part.decode(errors="replace") for part in parts)
        return (start, end[0]) if end else start


@dataclass(frozen=True)
class MessageText:
    """The content of one of a case's messages, read again when it is needed: many rows may share a long prompt."""

    messages: Sequence[Message] = field(compare=False)
    index: int = field(compare=False)
    size: int
    content_hash: int

    @classmethod
    def all_of(cls, messages: Sequence[Message]) -> list["MessageText"]:
        return [cls(messages, n, len(one.content), hash(one.content)) for n, one in enumerate(messages)]

    def __len__(self) -> int:
        return self.size


Text = str | FileText | MessageText


def _within(text: Text, most: int) -> str | Shortened | None:
    if isinstance(text, MessageText):
        text = text.messages[text.index].content
    if isinstance(text, FileText):
        return text.within(most)
    # The end is kept too, since that is where a worked answer gives its result.
    return text if len(text) <= most else (text[: most - most // 3], text[len(text) - most // 3 :])


def _fair_length(lengths: list[int], room: int) -> int:
    """The greatest length to cut at that leaves no more than `room`. The lengths are sorted."""
    for done, length in enumerate(lengths):
        if length * (len(lengths) - done) > room:
            return room // (len(lengths) - done)
        room -= length
    return LONGEST


class Texts:
    """Whatever can quote a prompt or an answer goes through `add`, so that one switch leaves all of it out."""

    def __init__(self, *, shown: bool) -> None:
        self.shown = shown
        self._numbers: dict[Text, int] = {}

    def add(self, text: Text | None) -> int | None:
        return None if text is None or not self.shown else self._numbers.setdefault(text, len(self._numbers))

    def fitted(self, room: int) -> tuple[bytes, int]:
        """A JSON list of about `room` bytes at most, and how many of its texts are shortened."""
        lengths = sorted(min(len(text), LONGEST) for text in self._numbers)
        characters = min(room, sum(lengths))
        while True:
            most = _fair_length(lengths, characters)
            texts = [_within(text, most) for text in self._numbers]
            encoded = script_json(texts)
            if len(encoded) <= room or not most:
                return encoded, sum(isinstance(text, tuple) for text in texts)
            # A character takes from one to six bytes.
            characters = int(0.97 * characters * room / len(encoded))
