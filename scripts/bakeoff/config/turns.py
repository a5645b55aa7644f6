"""A conversation as the report and the review show it. Call ids are left out, since their form names the provider."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

import msgspec

from bakeoff.config.conversation import Message, Role

T = TypeVar("T")


class Turn(msgspec.Struct, Generic[T], frozen=True, omit_defaults=True):
    """One message, for templates/conversation.js. T is the page's own form of a text."""

    role: Role
    text: T | None = None
    calls: tuple[tuple[str, T], ...] = ()  # name and arguments
    tool: str = ""  # whose result this is
    failed: bool = False
    attachments: tuple[str, ...] = ()


def indented_json(text: str) -> str | None:
    """Null unless the text is a JSON object or list. Numbers and repeated keys stay as they were written."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return msgspec.json.format(text, indent=2)
    except (ValueError, RecursionError):
        return None


def turns(messages: Iterable[Message], shown: Callable[[str], T]) -> list[Turn[T]]:
    tools: dict[str | None, str] = {}
    found = []
    for message in messages:
        tools |= {call.id: call.name for call in message.tool_calls}
        only_calls = message.tool_calls and not message.content.strip()
        found.append(
            Turn(
                message.role,
                None if only_calls else shown(message.content),
                tuple(
                    (call.name, shown(indented_json(call.arguments) or call.arguments)) for call in message.tool_calls
                ),
                tools.get(message.tool_call_id, ""),
                message.is_error,
                tuple(attachment.name for attachment in message.attachments),
            )
        )
    return found
