"""A conversation: messages by role, with their attachments, tool calls and results. Attempts store these."""

import json
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Literal

import msgspec

from bakeoff.config.options import Json

Role = Literal["system", "user", "assistant", "tool"]

TYPED_NULL = "typed_null"  # among the extras: how YAML spelt a content of null, which stored keys hold as its text
_APART_IN_A_KEY = ("role", "content", "parts", "extras")


class Attachment(msgspec.Struct, frozen=True, omit_defaults=True):
    """An image or a PDF that goes with a message, as its content or as an address that the provider fetches."""

    name: str
    media_type: str
    base64: str = ""
    url: str | None = None


class ToolCall(msgspec.Struct, frozen=True, omit_defaults=True):
    """A model's request to run a tool. `arguments` is JSON text as the model wrote it, so it may be broken."""

    id: str
    name: str
    arguments: str = "{}"


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """The place of a text or an attachment in a message that was written in parts. A line break joins the texts."""

    length: int | None = None  # of its text; null for the next attachment
    extras: Json = None  # such as a cache mark or an image's detail


Piece = tuple[str | Attachment, dict[str, Json]]  # what a part holds, and its extras


class Message(msgspec.Struct, frozen=True, omit_defaults=True):
    """One turn. A `tool` message holds the result of the call that `tool_call_id` names."""

    role: Role
    content: str = ""
    attachments: tuple[Attachment, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    is_error: bool = False  # the tool failed, or the call was not a valid one
    provider_data: Json = None  # what the provider wants back unchanged, such as signed reasoning
    parts: tuple[Part, ...] = ()
    extras: Json = None  # what else was written on it, such as a speaker's name

    def extra(self, name: str) -> Json:
        return (self.extras or {}).get(name)

    def pieces(self) -> Iterator[Piece]:
        """Its texts and attachments in their order. What was added since it was written comes last."""
        lengths = [part.length for part in self.parts if part.length is not None]
        breaks = [end - 1 for end in accumulate(length + 1 for length in lengths[:-1])]
        if any(self.content[at : at + 1] != "\n" for at in breaks):  # it has been reworded
            breaks = []
        texts = (self.content[start + 1 : end] for start, end in zip([-1, *breaks], [*breaks, None], strict=True))
        attachments = iter(self.attachments)
        for part in self.parts:
            if piece := next(attachments, None) if part.length is None else next(texts, None):
                yield piece, part.extras or {}
        yield from ((text, {}) for text in texts if text)
        yield from ((attachment, {}) for attachment in attachments)

    @property
    def text(self) -> str:
        """The content, then a line for each call."""
        calls = (f"call {call.name}({call.arguments})" for call in self.tool_calls)
        return "\n".join(filter(None, [self.content, *calls])) if self.tool_calls else self.content

    def for_key(self) -> list[Json]:
        """What stands for it in a key. Its `parts` and `extras` do not: stored answers have keys without them."""
        more = {name: value for name, value in msgspec.to_builtins(self).items() if name not in _APART_IN_A_KEY}
        said = [self.role, self.extra(TYPED_NULL) or self.content]
        return [*said, more] if more else said


class Tool(msgspec.Struct, frozen=True, omit_defaults=True):
    """A function that the model may call. `parameters` is a JSON Schema."""

    name: str
    description: str = ""
    parameters: Json = None
    strict: bool = False
    extras: Json = None  # such as a cache mark. Like a message's, they are in no key


def transcript(messages: Iterable[Message]) -> str:
    """The messages as one text, each under its role."""
    return "\n\n".join(f"[{message.role}]\n{message.text}" for message in messages)


def calls_as_json(calls: Iterable[ToolCall]) -> str:
    """The answer of a model that only called tools: [{name, arguments}]."""

    def plain(call: ToolCall) -> dict[str, Json]:
        try:
            return {"name": call.name, "arguments": json.loads(call.arguments or "{}")}
        except (ValueError, RecursionError):
            return {"name": call.name, "arguments": call.arguments}

    return json.dumps([plain(call) for call in calls], ensure_ascii=False)
