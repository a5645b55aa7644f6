"""A case's messages as a lane words them."""

from bakeoff.comparison.model import Case, Lane, Message


def worded_messages(case: Case, lane: Lane) -> list[Message]:
    """The lane's system prompt comes first, and its wording goes around the last user message."""
    messages = list(case.messages)
    if lane.wording:
        last = max(n for n, message in enumerate(messages) if message.role == "user")
        messages[last] = Message("user", lane.wording.replace("{prompt}", messages[last].content))
    return [Message("system", lane.system), *messages] if lane.system else messages
