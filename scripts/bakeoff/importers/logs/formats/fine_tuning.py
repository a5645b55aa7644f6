"""OpenAI's fine-tuning file: a conversation on each line, whose last message is the reply."""

from bakeoff.importers.logs.bodies import from_bodies
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable

_KEYS = ("model", "tools", "functions", "parallel_tool_calls")
_LOSS = (
    "A fine-tuning file keeps no model, settings or reply schema. "
    "Only the last reply of each line is asked for, so the calls and replies before it are not tested."
)


def recognises(record: Chat) -> bool:
    return isinstance(record.get("messages"), list)


def has_reply(record: Chat) -> bool:
    return any(isinstance(last, dict) and last.get("role") == "assistant" for last in record["messages"][-1:])


def read(record: Chat) -> LoggedRequest:
    *messages, reply = record["messages"]
    if reply["role"] != "assistant" or reply.get("weight") == 0:
        raise Unusable(Skip.EMPTY)
    return from_bodies({key: record.get(key) for key in _KEYS} | {"messages": messages}, reply, loss=_LOSS)
