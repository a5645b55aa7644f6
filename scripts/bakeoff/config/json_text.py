"""Parsing JSON that a user or a model wrote."""

import json
import re

from bakeoff import limits
from bakeoff.config.options import Json

_ESCAPED_HALF = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_DEEP = f"it is nested more than {limits.NESTING} levels deep"


def whole_characters(text: str) -> str:
    """Joins surrogate pairs that a stream split. Half a pair, which no file can hold, becomes U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


_STRICT = json.JSONDecoder(parse_constant=_refuse_constant)


def decode_json(text: str, decoder: json.JSONDecoder) -> Json:
    """Raises ValueError, also for nesting past the limit."""
    try:
        value = decoder.decode(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    if text.count("[") + text.count("{") > limits.NESTING:
        level = [value] if _nests(value) else []
        for _ in range(limits.NESTING):
            groups = (item.values() if isinstance(item, dict) else item for item in level)
            level = [item for group in groups for item in group if _nests(item)]
        if level:
            raise ValueError(_TOO_DEEP)
    return value


def _nests(value: Json) -> bool:
    return isinstance(value, dict | list)


def parse_json(text: str) -> Json:
    """Standard JSON only, with text that can be saved. Raises ValueError."""
    value = decode_json(text, _STRICT)
    return json.loads(whole_characters(json.dumps(value, ensure_ascii=False))) if _ESCAPED_HALF.search(text) else value
