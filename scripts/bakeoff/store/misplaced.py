"""Noticing what a server put into the wrong place of a reply, which is no fault of the model's."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from bakeoff.store.records import Attempt, Failure

REASONING = ("reasoning_content", "reasoning")  # the fields of a message that servers keep thinking in
MISREAD = Failure(
    layer="provider",
    detail="broken_reply",
    message="The server put a part of the reply in an odd place, where it was not read.",
    next_step="Run again.",
)


def _is_json(text: str, kinds: tuple[type, ...] = (dict,)) -> bool:
    try:
        return isinstance(json.loads(text), kinds)
    except (ValueError, RecursionError):
        return False


def mended_arguments(text: str) -> str:
    """Without a stand-in for "no arguments" that a server streamed before or after them, or a second copy of them."""
    bare = re.sub(r'^(?:\{\}|"")+|(?:"")+$', "", text.strip())
    if not bare:
        return "{}"
    if _is_json(text):
        return text
    half = bare[: len(bare) // 2]
    return next((one for one in (bare, *([half] if bare == half * 2 else [])) if _is_json(one)), text)


def answer_in_reasoning(sent: dict[str, Any], thoughts: Iterable[str]) -> str | None:
    """A server that holds a model to a schema from its first token can take all that it writes for thinking."""
    wanted = sent.get("response_format")
    if not (isinstance(wanted, dict) and str(wanted.get("type")).startswith("json")):
        return None
    return next((text.strip() for text in thoughts if _is_json(text, (dict, list))), None)


def is_misread(attempt: Attempt, folder: Path) -> bool:
    """Whether a stored reply had one of these faults, and was taken as it came. `folder` has its raw log."""
    reply = attempt.reply
    if attempt.is_error or not reply.requests:
        return False
    calls = (call for message in reply.messages for call in message.tool_calls)
    if any(mended_arguments(call.arguments) != call.arguments for call in calls):
        return True
    if reply.answer.strip() or reply.failure:
        return False
    with suppress(OSError, ValueError, LookupError, AttributeError):
        log = (folder / f"{attempt.id}.log").read_text(errors="replace")
        sent, received = json.loads(log.split("\n", 2)[1]), log.rpartition("\n< ")[2]
        pieces = (re.findall(rf'"{name}": ?("(?:[^"\\]|\\.)*+")', received) for name in REASONING)
        return answer_in_reasoning(sent, ("".join(map(json.loads, found)) for found in pieces)) is not None
    return False
