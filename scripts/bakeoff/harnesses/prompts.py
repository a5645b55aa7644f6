"""A case's messages as a lane words them."""

from msgspec.structs import replace

from bakeoff.config.conversation import Message
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case


def worded_messages(case: Case, lane: Lane) -> list[Message]:
    """The lane's system prompt comes first, and its wording goes around the last user message."""
    messages = list(case.messages)
    if lane.wording:
        last = max(n for n, message in enumerate(messages) if message.role == "user")
        messages[last] = replace(messages[last], content=lane.wording.replace("{prompt}", messages[last].content))
    return [Message("system", lane.system), *messages] if lane.system else messages
