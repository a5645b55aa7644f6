"""A task and its answer, as a judge, a reviewer and a reader of the report are shown them."""

from collections.abc import Sequence

from bakeoff.config.conversation import Message
from bakeoff.config.model import Case


def user_instructions(case: Case) -> str | None:
    """What the lane that plays the user was told. The lane under test never saw it."""
    return case.request.loop.user if case.request.loop else None


def is_conversation(case: Case) -> bool:
    """Whether there is more to show than one prompt."""
    return len(case.messages) != 1 or user_instructions(case) is not None


def is_exchange(added: Sequence[Message]) -> bool:
    """Whether what an attempt added to the conversation is more than one plain answer."""
    return len(added) > 1 or any(message.tool_calls for message in added)


def task_text(case: Case) -> str:
    if (instructions := user_instructions(case)) is None:
        return case.prompt
    lead = "A model played the user, by these instructions. The assistant could not see them."
    return f"{case.prompt}\n\n{lead}\n\n{instructions}".lstrip()
