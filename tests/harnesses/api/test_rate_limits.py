"""What providers say about waiting, in their own forms."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.harnesses.api.rate_limits import asked_wait, time_to_refill


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "7"}, "try again in 2s", 7),
        ({"retry-after": "1", "retry-after-ms": "0"}, "", 1),
        ({"retry-after": "1", "retry-after-ms": "250"}, "", 0.25),
        ({"retry-after": "soon"}, "Please try again in 1m2.5s. Visit", 62.5),
        ({}, "Please try again in 120ms.", 0.12),
        ({}, "Please retry after 3 seconds.", 3),
        ({}, json.dumps([{"error": {"details": [{"retryDelay": "48s"}]}}]), 48),
        ({}, "Try again in 5 months", None),
        ({"retry-after": "-1"}, "", None),
    ],
)
def test_the_wait_is_read_from_the_header_or_the_body(headers, body, seconds):
    assert asked_wait(headers, body) == (seconds and pytest.approx(seconds))


def test_a_point_in_time_becomes_a_wait():
    body = json.dumps({"error": {"metadata": {"headers": {"X-RateLimit-Reset": f"{(time.time() + 600) * 1000:.0f}"}}}})
    assert asked_wait({}, body) == pytest.approx(600, abs=30)
    reset = (datetime.now(UTC) + timedelta(minutes=10)).isoformat()
    headers = {"anthropic-ratelimit-input-tokens-remaining": "0", "anthropic-ratelimit-input-tokens-reset": reset}
    assert time_to_refill(headers) == pytest.approx(600, abs=30)


@pytest.mark.parametrize(("tokens_left", "seconds"), [("0", 360), ("9", 2), ("-1", 2)])
def test_only_an_allowance_that_is_used_up_is_waited_for(tokens_left, seconds):
    headers = {"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "2s"}
    headers |= {"x-ratelimit-remaining-tokens": tokens_left, "x-ratelimit-reset-tokens": "6m0s"}
    assert time_to_refill(headers) == seconds


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("0123456789.:-+eTZ, smhdinfGMJa", max_size=30))
def test_any_header_gives_a_wait_or_none(text):
    seconds = asked_wait({"retry-after": text}, f"try again in {text}")
    assert seconds is None or 0 <= seconds < float("inf")
