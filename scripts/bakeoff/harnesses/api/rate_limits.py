"""What a provider says about waiting: in `Retry-After`, in its rate headers and in the body of a refusal."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"(\d{1,12}(?:\.\d{1,12})?) ?(milliseconds?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|h|days?|d)")
_DURATION = rf"(?:{_PART.pattern} ?){{1,4}}(?![a-z])"
_IN_BODY = re.compile(
    rf"""retryDelay\\?": ?\\?"(?P<gemini>{_DURATION})"""
    rf"""|(?:try again|retry|resets?) (?:in|after) (?P<sentence>{_DURATION})"""
    r"""|x-ratelimit-reset\\?": ?\\?"?(?P<openrouter>\d+)""",
    re.IGNORECASE,
)
_REMAINING = re.compile(r"(x-|anthropic-)?ratelimit-.*remaining.*")
_EPOCH_S = 1e9  # a number above this is a point in time, and a thousand times more is one in milliseconds


def asked_wait(headers: Mapping[str, str], body: str = "") -> float | None:
    """The seconds after which the provider wants a refused request again, if it says."""
    stated = [_seconds(headers.get("retry-after", "")), _seconds(f"{headers.get('retry-after-ms')}ms")]
    # Azure has sent 0 ms beside 1 s.
    if stated[1] or stated[0] is not None:
        return stated[1] or stated[0]
    if found := _IN_BODY.search(body):
        return _seconds(found["gemini"] or found["sentence"] or found["openrouter"])
    return stated[1]


def time_to_refill(headers: Mapping[str, str]) -> float | None:
    """The seconds until the allowances that the rate headers show as used up are back."""
    used_up = [name for name, value in headers.items() if value == "0" and _REMAINING.fullmatch(name)]
    resets = (_seconds(headers.get(name.replace("remaining", "reset"), "")) for name in used_up)
    return max((seconds for seconds in resets if seconds is not None), default=None)


def _seconds(text: str) -> float | None:
    """From now, for a number, a duration such as `6m0s`, a Unix time, an HTTP date or an RFC 3339 time."""
    text = text.strip()
    if re.fullmatch(_DURATION, text, re.IGNORECASE):
        parts = _PART.findall(text.lower())
        return sum(float(size) * _UNITS["ms" if unit.startswith(("ms", "milli")) else unit[0]] for size, unit in parts)
    with suppress(ValueError, OverflowError):
        if ":" in text:
            then = datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)
            return max(0, then.timestamp() - time.time())
        if math.isfinite(number := float(text)) and number >= 0:
            moment = number / 1000 if number > 1000 * _EPOCH_S else number
            return max(0, moment - time.time()) if number > _EPOCH_S else number
    return None
