"""A conversation: messages by role, with their attachments, tool calls and results. Attempts store these."""

import json
from collections.abc import Iterable
from typing import Literal

import msgspec

from bakeoff.config.options import Json

Role = Literal["system", "user", "assistant", "tool"]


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


class Message(msgspec.Struct, frozen=True, omit_defaults=True):
    """One turn. A `tool` message holds the result of the call that `tool_call_id` names."""

    role: Role
    content: str = ""
    attachments: tuple[Attachment, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    is_error: bool = False  # the tool failed, or the call was not a valid one
    provider_data: Json = None  # what the provider wants back unchanged, such as signed reasoning

    @property
    def text(self) -> str:
        """The content, then a line for each call."""
        calls = (f"call {call.name}({call.arguments})" for call in self.tool_calls)
        return "\n".join(filter(None, [self.content, *calls])) if self.tool_calls else self.content

    def for_key(self) -> list[Json]:
        """What stands for it in a digest."""
        more = {name: value for name, value in msgspec.to_builtins(self).items() if name not in ("role", "content")}
        return [self.role, self.content, more] if more else [self.role, self.content]


class Tool(msgspec.Struct, frozen=True, omit_defaults=True):
    """A function that the model may call. `parameters` is a JSON Schema."""

    name: str
    description: str = ""
    parameters: Json = None
    strict: bool = False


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
