"""What the lane that plays the user is asked, and how its reply is read."""

from collections.abc import Sequence

from bakeoff.checks.thinking import without_thinking
from bakeoff.config.conversation import Message
from bakeoff.config.model import Case

STOP = "###STOP###"

_ROLE = f"""\
You play a person who is talking to an assistant. Write only that person's next message, in their own words.
Give details when they are asked for, and invent none that the instructions lack. Never do the assistant's work.
When the goal is reached, or plainly cannot be, reply with {STOP} and nothing else.

The person's instructions:
"""
_OPENING = "(The assistant is waiting for your first message.)"


def user_case(case: Case, instructions: str, conversation: Sequence[Message]) -> Case:
    """The conversation from the user's side: the roles are swapped, and system prompts and tool calls are unseen."""
    seen = [Message("user", _OPENING)]
    for message in conversation:
        text = without_thinking(message.content).strip() if message.role == "assistant" else message.content
        if message.role in ("user", "assistant") and text:
            turn = Message("assistant" if message.role == "user" else "user", text)
            if seen[-1].role == turn.role:
                turn = Message(turn.role, f"{seen.pop().content}\n\n{text}")
            seen.append(turn)
    if seen[-1].role == "assistant":
        seen.append(Message("user", "(The assistant says nothing.)"))
    return Case(name=case.name, folder=case.folder, messages=(Message("system", _ROLE + instructions), *seen))


def words_of(answer: str) -> tuple[str, bool]:
    """What the user says, and whether that is the end. A last request beside the mark still gets its reply."""
    text = without_thinking(answer)
    return text.replace(STOP, "").strip(" \n*`"), STOP in text
