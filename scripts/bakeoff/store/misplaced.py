"""Noticing what a server put into the wrong place of a reply, which is no fault of the model's."""

import json
import re
from collections.abc import Iterable
from typing import Any

REASONING = ("reasoning_content", "reasoning")  # the fields of a message that servers keep thinking in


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
