"""Making a history of tool calls one that every provider accepts, whoever made it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from bakeoff.config.conversation import Message, Tool, ToolCall
from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.model_names import same_model

NO_ANSWER = "(no answer)"  # some APIs refuse an empty turn
NOT_RUN = "This call was not run."

_LONGEST_NAME = 64
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")


def _valid_name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name)[:_LONGEST_NAME] or "_"


def sent_names(tools: Sequence[Tool]) -> dict[str, str]:
    """By each tool's name, the one that is sent. MCP allows dots and 128 characters, and the APIs do not."""
    names = {tool.name: tool.name for tool in tools if _valid_name(tool.name) == tool.name}
    taken = set(names)
    for name in (tool.name for tool in tools if tool.name not in names):
        sent = _valid_name(name)
        names[name] = f"{sent[: _LONGEST_NAME - 7]}_{digest(name)[:6]}" if sent in taken else sent
        taken.add(names[name])
    return names


def numbered_id(position: int) -> str:
    """Nine letters and digits, which is all that Mistral takes, and which every other provider takes too."""
    return f"call{position:05}"


def _valid_arguments(text: str) -> str:
    """Many servers parse the arguments in a history, and refuse the request if they are no JSON object."""
    try:
        if isinstance(parsed := json.loads(text), dict):
            json.dumps(parsed, allow_nan=False)
            return text
    except (ValueError, RecursionError):
        pass
    return json.dumps({"invalid_arguments": text}, ensure_ascii=False)


def answered(messages: Iterable[Message]) -> Iterator[Message]:
    """With a result for each call that has none, as when an attempt ended at a call."""
    open_calls: list[str] = []
    for message in messages:
        if message.role != "tool":
            yield from (Message("tool", NOT_RUN, tool_call_id=call_id) for call_id in open_calls)
            open_calls = [call.id for call in message.tool_calls]
        elif message.tool_call_id in open_calls:
            open_calls.remove(message.tool_call_id)
        yield message
    yield from (Message("tool", NOT_RUN, tool_call_id=call_id) for call_id in open_calls)


def is_own_history(messages: Sequence[Message], lane: Lane) -> bool:
    """Whether a case's history holds reasoning that this very model signed, and the lane changes nothing before it."""
    signed = [message.provider_data for message in messages if message.provider_data]
    if not signed or lane.system or lane.wording or lane.skills or lane.adapted:
        return False
    return all(lane.wire in data and same_model(str(data.get("model")), lane.model) for data in signed)


def sendable(messages: Sequence[Message], given: int, names: dict[str, str]) -> list[Message]:
    """With valid calls. The first `given` messages are the case's, whose ids may be another vendor's or repeat.

    The lane's own ids stay unless they repeat. No message depends on a later one, since signatures cover the past.
    """
    used: set[str] = set()
    open_calls: list[tuple[str, str]] = []  # each id as it was written and as it is sent

    def valid(call: ToolCall, own: bool) -> ToolCall:
        unused = (call_id for call_id in map(numbered_id, count(len(used) + 1)) if call_id not in used)
        call_id = call.id if own and call.id and call.id not in used else next(unused)
        used.add(call_id)
        open_calls.append((call.id, call_id))
        return ToolCall(call_id, names.get(call.name) or _valid_name(call.name), _valid_arguments(call.arguments))

    def sent(message: Message, own: bool) -> Message:
        if message.provider_data and not own:
            message = replace(message, provider_data=None)
        if message.tool_calls:
            open_calls.clear()
            return replace(message, tool_calls=tuple(valid(call, own) for call in message.tool_calls))
        if pair := next((pair for pair in open_calls if pair[0] == message.tool_call_id), None):
            open_calls.remove(pair)
            return replace(message, tool_call_id=pair[1])
        if message.role == "assistant" and own and not message.content.strip():
            return Message("assistant", NO_ANSWER)
        return message

    return [sent(message, n >= given) for n, message in enumerate(messages)]
