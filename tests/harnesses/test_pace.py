"""The pace against several kinds of limit, on a simulated clock."""

import heapq

import pytest

from bakeoff.harnesses.pace import Pace
from support.limits import Bucket, SlidingWindow

CALL_S, REFUSAL_S, RETRY_AFTER_S, IN_FLIGHT = 0.5, 0.02, 1, 32


def simulate(admits, cells):
    """The seconds and the requests that it takes."""
    pace, now, requests, flying = Pace(), 0.0, 0, []
    while cells or flying:
        while flying and flying[0][0] <= now:
            _, _, stretch, admitted = heapq.heappop(flying)
            if not admitted:
                cells += 1
                pace.pause("m", stretch, RETRY_AFTER_S, now, refused=True)
        if cells and len(flying) < IN_FLIGHT and not pace.delay("m", now):
            stretch, admitted = pace.take_turn("m", now), admits(now)
            cells, requests = cells - 1, requests + 1
            heapq.heappush(flying, (now + (CALL_S if admitted else REFUSAL_S), requests, stretch, admitted))
        now += 0.002
    return now, requests


@pytest.mark.parametrize(
    ("limit", "cells", "most"),
    [
        (Bucket(5, 20), 200, 1.03),
        (Bucket(0.5, 5), 60, 1.03),
        (Bucket(50, 50), 1000, 1.1),
        (Bucket(5, 5), 200, 1.25),
        (SlidingWindow(10, 1), 200, 1.15),
        (SlidingWindow(50, 10), 200, 1.15),
    ],
)
def test_it_stays_near_the_limit_and_wastes_about_one_request_for_each_pause(limit, cells, most):
    seconds, requests = simulate(limit, cells)
    assert seconds <= most * (limit.least_s(cells) + CALL_S)
    assert requests - cells <= IN_FLIGHT + 2 * seconds / RETRY_AFTER_S


def test_it_recovers_when_the_limit_is_lifted():
    bucket = Bucket(2, 2)
    seconds, _ = simulate(lambda now: now > 10 or bucket(now), 2000)
    assert seconds < 10 + 2000 / IN_FLIGHT * CALL_S + 10


def test_a_model_that_is_never_refused_stops_waiting_for_one_that_is():
    pace, waits = Pace(), []
    for now in range(0, 40, 10):
        pace.pause("limited", pace.take_turn("limited", now), 5, now, refused=True)
        waits.append((pace.delay("limited", now), pace.delay("other", now)))
    assert waits == [(5, 5), (5, 5), (5, 0), (5, 0)]
