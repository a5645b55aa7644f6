"""An adapted prompt: a message as the application sends it, and what is sent in its place.

A rewrite works on the finished message, so it needs no values of a row, and a gateway can apply it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from bakeoff import limits
from bakeoff.config.conversation import Message
from bakeoff.config.text import read_text
from bakeoff.config.yaml_text import as_json, parse_yaml
from bakeoff.errors import UserError
from bakeoff.words import listed

SLOT = re.compile(r"\{\{ *(\w(?:[\w .()/#%?-]{0,198}[\w.()/#%?-])?) *\}\}")  # a part that varies by request


class Rewrite(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """For the first system message, or the last user message, where that reads as `before`."""

    role: Literal["system", "user"]
    before: str
    after: str

    def values_in(self, messages: Sequence[Message]) -> dict[str, str] | None:
        """What stands for each placeholder. None if it does not fit these messages."""
        at = place_of(self.role, messages)
        return None if at is None else values_in(messages[at].content, self.before)

    @property
    def fault(self) -> str | None:
        had, has = (dict.fromkeys(SLOT.findall(text)) for text in (self.before, self.after))
        if lost := [slot(name) for name in had if name not in has]:
            return f"it has lost {listed(lost)}"
        if new := [slot(name) for name in has if name not in had]:
            return f"nothing fills in {listed(new)}"
        return "it is empty" if self.before.strip() and not self.after.strip() else None


def slot(name: str) -> str:
    return f"{{{{ {name} }}}}"


def place_of(role: str, messages: Sequence[Message]) -> int | None:
    places = [n for n, message in enumerate(messages) if message.role == role]
    return places[0 if role == "system" else -1] if places else None


def values_in(text: str, template: str) -> dict[str, str] | None:
    start, *rest = SLOT.split(template)
    values, at = {}, len(start)
    for n in range(0, len(rest), 2):
        name, fixed = rest[n : n + 2]
        end = len(text) - len(fixed) if n == len(rest) - 2 else text.find(fixed, at)
        values[name], at = text[at:end], end + len(fixed)
    return values if _filled(template, values) == text else None


def _filled(template: str, values: Mapping[str, str]) -> str:
    return SLOT.sub(lambda found: values[found[1]], template)


def fitting(rewrites: Iterable[Rewrite], messages: Sequence[Message]) -> Rewrite | None:
    """A request gets one rewrite: the first that fits."""
    return next((one for one in rewrites if one.values_in(messages) is not None), None)


def rewritten(messages: Sequence[Message], rewrites: Iterable[Rewrite]) -> list[Message]:
    result = list(messages)
    one = fitting(rewrites, messages)
    if one and one.after != one.before and (at := place_of(one.role, messages)) is not None:
        text = _filled(one.after, one.values_in(messages) or {})
        first = next((part for part in result[at].parts if part.length is not None), None)
        kept = (part for part in result[at].parts if part is first or part.length is None)
        parts = tuple(replace(part, length=len(text)) if part is first else part for part in kept)
        result[at] = replace(result[at], content=text, parts=parts)
    return result


def read_rewrites(path: Path, where: str) -> tuple[Rewrite, ...]:
    document = as_json(parse_yaml(read_text(path, where, limits.YAML_BYTES), where))
    try:
        found = msgspec.convert(document, tuple[Rewrite, ...])
    except msgspec.ValidationError as error:
        raise UserError(f"{where}: must be a list of entries with role, before and after ({error}).") from None
    if not found:
        raise UserError(f"{where}: it holds no prompt. Remove the lane, and run `bakeoff adapt` again.")
    for number, one in enumerate(found, 1):
        if one.fault:
            raise UserError(f"{where}: entry {number}: `after` must have the placeholders of `before`: {one.fault}.")
    return found
