"""A case's messages as a lane words them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from bakeoff.config.chat_form import messages_from_chat
from bakeoff.config.conversation import Message
from bakeoff.config.lane import Lane
from bakeoff.config.options import Json
from bakeoff.config.rewrites import Rewrite, rewritten
from bakeoff.config.templates import Filler
from bakeoff.errors import UserError

_SLOT = re.compile(r"(?<!\{)\{prompt\}|\{prompt\}(?!\})")  # in Jinja, {{prompt}} is a column
_MARK = "\ud800"  # stands for the slot while the wording is filled in; no text that was read holds half a character


@dataclass(frozen=True)
class Wording:
    """A lane's own texts, for one case."""

    system: str | None
    around: tuple[str, ...]  # the parts of its `wording`, between which the prompt goes
    messages: tuple[Message, ...]  # in place of the case's
    adapted: tuple[Rewrite, ...]

    @classmethod
    def of(cls, lane: Lane, filler: Filler | None) -> Self:
        """Without a filler, the texts stay as they were written."""
        messages = _own_messages(lane, filler) if lane.messages else ()
        if filler is None:
            written = lane.wording.split("{prompt}") if lane.wording else ()
            return cls(lane.system, tuple(written), messages, lane.adapted)
        around = filler.text(_SLOT.sub(_MARK, lane.wording)).split(_MARK) if lane.wording else ()
        return cls(lane.system and filler.text(lane.system), tuple(around), messages, lane.adapted)

    def applied_to(self, case_messages: Sequence[Message]) -> list[Message]:
        """The system prompt comes first, the wording goes around the last user message, and a rewrite comes last."""
        messages = list(self.messages or case_messages)
        if self.around:
            last = max(n for n, message in enumerate(messages) if message.role == "user")
            messages[last] = replace(messages[last], content=messages[last].content.join(self.around))
        return rewritten(_with_system(self.system, messages) if self.system else messages, self.adapted)


def _with_system(text: str, messages: Sequence[Message]) -> list[Message]:
    """It opens the system message that is there already. Many models drop or refuse a second one."""
    if not messages or messages[0].role != "system":
        return [Message("system", text), *messages]
    first, *rest = messages
    opening, parts = f"{text}\n\n", list(first.parts)
    if parts and parts[0].length is not None:
        parts[0] = replace(parts[0], length=len(opening) + parts[0].length)
    return [replace(first, content=opening + first.content, parts=tuple(parts)), *rest]


def filled_wording(lane: Lane, filler: Filler | None) -> Json:
    """What enters the key where a row's values went into the lane's texts, so that its settings do not fix them."""
    if filler is None or not (lane.system or lane.wording or lane.messages):
        return None
    filled = Wording.of(lane, filler)
    if not lane.messages and filled == Wording.of(lane, None):
        return None
    return [filled.system, filled.around, [message.for_key() for message in filled.messages]]


def _own_messages(lane: Lane, filler: Filler | None) -> tuple[Message, ...]:
    written = list(lane.messages) if isinstance(lane.messages, tuple) else lane.messages
    try:
        messages = messages_from_chat(filler.data(written) if filler else written)
        if not any(message.role == "user" for message in messages):
            raise ValueError("there is no message from the user")
    except ValueError as error:
        raise UserError(f"the lane {lane.name}: messages: {error}.") from None
    return messages
