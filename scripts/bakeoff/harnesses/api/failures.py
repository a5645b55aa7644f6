"""Putting a provider's refusal on its layer, and deciding whether to send the request again."""

import json
import random
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from bakeoff.config.json_text import whole_characters
from bakeoff.config.lane import Lane
from bakeoff.store.records import Failure, Layer

RUN_AGAIN = "Run again: only the cells with errors are redone."
LONGEST_WAIT_S = 120

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum context|prompt is too long|exceeds the maximum number of tokens", re.I
)
_BILLING = re.compile(r"insufficient_quota|credit balance|spend(ing)? limit|usage limits", re.I)
_MODERATION = re.compile(r"moderation|(input|prompt|content) (was|is) flagged|content[ _](policy|filter)", re.I)
_TRANSIENT = ("rate_limit", "server_error", "unreachable", "broken_reply")


def error_text(error: Any) -> str:
    """The message in an error's body, in any of the shapes that providers give it."""
    for _ in range(3):
        if isinstance(error, list) and error:
            error = error[0]
        if isinstance(error, dict):
            error = error.get("error") or error.get("message") or error.get("detail") or error
    return whole_characters(" ".join((error if isinstance(error, str) else json.dumps(error)).split())[:600])


def http_failure(status: int, body: str, lane: Lane) -> Failure:
    """`body` must be free of keys already: once it is shortened, a part of one would not be recognised."""
    try:
        said = error_text(json.loads(body))
    except (ValueError, RecursionError):
        said = error_text(body)

    def failure(layer: Layer, detail: str, next_step: str | None) -> Failure:
        return Failure(layer=layer, detail=detail, message=f"HTTP {status}: {said}", next_step=next_step)

    if status in (400, 413, 422) and _OVERFLOW.search(body):
        return failure("model", "context_overflow", None)
    if status in (400, 403) and _MODERATION.search(body):
        return failure("model", "refusal", None)
    if status == 402 or (status < 500 and _BILLING.search(body)):
        return failure("setup", "billing", "Add credit or raise the spending limit at the provider.")
    if status in (401, 403):
        next_step = (
            f"Check the key in {lane.api_key_env}." if lane.api_key_env else "Name the key's variable in api_key_env."
        )
        return failure("setup", "auth", next_step)
    if status == 404:
        return failure("setup", "not_found", "Check the lane's exact model id and its base_url.")
    if status == 429:
        return failure("provider", "rate_limit", f"Lower the concurrency, or wait. {RUN_AGAIN}")
    if status >= 500 or status in (408, 409):
        return failure("provider", "server_error", RUN_AGAIN)
    if status < 400:
        return failure("setup", "redirect", "Give the final address as base_url: a key follows no redirect.")
    return failure("setup", "bad_request", "The provider refused the request. `bakeoff plan` shows what is sent.")


def wait_before_resending(failure: Failure, headers: Mapping[str, str], resends: int) -> float | None:
    """Seconds, or None when the request should not be sent again."""
    asked = _retry_after(headers)
    transient = failure.detail in _TRANSIENT or (failure.detail == "billing" and asked is not None)
    if not transient or headers.get("x-should-retry") == "false":
        return None
    if asked is None:
        return min(8.0, 0.5 * 2.0**resends) * random.uniform(0.75, 1)
    return max(0.0, asked) if asked <= LONGEST_WAIT_S else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        text = headers["retry-after"]
        return parsedate_to_datetime(text).timestamp() - time.time() if ":" in text else float(text)
    except (KeyError, ValueError):
        return None
