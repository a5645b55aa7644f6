"""`budget_usd` with many calls in flight, and calls whose cost is never told."""

import threading
from collections import Counter

import pytest

from bakeoff.engine.slots import Slots
from support.provider import Answer, Raw, event
from support.waiting import wait_until

STREAM = {"content-type": "text/event-stream"}
QUARTER = {"price": {"input": 0, "output": 2500}}  # $0.25 for 100 tokens
USAGE = {"prompt_tokens": 10, "completion_tokens": 100}


def cut_stream(call):
    return Raw(200, event({"choices": [{"delta": {"content": "o"}}]}), STREAM)


@pytest.mark.parametrize(
    ("lane", "usage"),
    [(QUARTER | {"max_tokens": 100}, USAGE), (QUARTER, USAGE), ({}, USAGE | {"cost": 0.25})],
    ids=["bounded", "no token limit", "billed"],
)
@pytest.mark.parametrize("lanes", ["a", "abc"])
def test_the_budget_is_passed_by_at_most_one_call(project, provider, lane, usage, lanes):
    provider.respond = lambda call: Answer("ok", usage=usage, delay=0.2)
    project.cases(32)
    project.configure(lanes={name: project.lane(name, **lane) for name in lanes}, budget_usd=1, concurrency=32)
    rows = project.run()
    assert 4 <= len(provider.calls) <= 5
    blocked = Counter((row["failure_type"], row["failure_detail"]) for row in rows if row["status"] != "pass")
    assert blocked == {("setup", "budget"): len(rows) - len(provider.calls)}


@pytest.mark.parametrize("lane", [QUARTER | {"max_tokens": 100}, QUARTER])
def test_a_budget_with_room_still_lets_many_go_at_once(project, provider, lane):
    def respond(call):
        if call.number >= 8:  # a lane with no bound has started gently
            wait_until(lambda: provider.most_in_flight >= 8)
        return Answer("ok", usage=USAGE)

    provider.respond = respond
    project.cases(30)
    project.configure(lanes={"a": project.lane("a", **lane)}, budget_usd=100, concurrency=8)
    assert all(row["status"] == "pass" for row in project.run())
    assert provider.most_in_flight == 8


def test_a_budget_that_will_not_last_goes_to_cases_that_both_lanes_answer(project, provider, monkeypatch):
    def respond(call):
        if call.number <= 2:  # the first of each lane, while all the others wait for room
            wait_until(lambda: len(waiting) >= 2 * 7)
        return Answer("ok", usage=USAGE)

    waiting, lent = set(), Slots.lent
    monkeypatch.setattr(Slots, "lent", lambda *given: waiting.add(threading.get_ident()) or lent(*given))
    provider.respond = respond
    project.cases(8)
    project.configure(lanes={name: project.lane(name, **QUARTER) for name in "ab"}, budget_usd=2, concurrency=32)
    passed = Counter(row["case"] for row in project.run() if row["status"] == "pass")
    # A lane's first call goes to whichever of its cells asks first.
    assert [passed[case] for case in ("c01", "c02", "c03")] == [2, 2, 2] and passed.total() == 8


def test_reservations_that_were_too_high_block_nothing(project, provider):
    provider.respond = lambda call: Answer("ok", usage=USAGE)
    project.cases(3)
    project.configure(lanes={"a": project.lane("a", max_tokens=10_000, **QUARTER)}, budget_usd=1, concurrency=3)
    assert [row["status"] for row in project.run()] == ["pass"] * 3


@pytest.mark.parametrize("lane", [QUARTER | {"max_tokens": 100}, QUARTER, {}], ids=["bounded", "priced", "billed"])
def test_cut_streams_use_up_the_budget(project, provider, lane):
    provider.respond = cut_stream
    project.cases(30)
    project.configure(lanes={"a": project.lane("a", resends=0, **lane)}, budget_usd=1, concurrency=8)
    rows = project.run()
    assert 4 <= len(provider.calls) <= 5
    assert (rows[-1]["failure_type"], rows[-1]["failure_detail"]) == ("setup", "budget")


def test_a_first_call_that_is_lost_counts_as_the_later_ones_show(project, provider):
    provider.respond = lambda call: cut_stream(call) if call.number == 1 else Answer("ok", usage=USAGE | {"cost": 1})
    project.cases(30)
    project.configure(lanes={"a": project.lane("a", resends=0)}, budget_usd=20)
    assert sum(row["status"] == "pass" for row in project.run()) == 20 - 2


def test_a_refused_request_costs_nothing(project, provider):
    provider.respond = lambda call: (
        Raw(429, headers={"retry-after": "0"}) if call.number < 9 else Answer("ok", usage=USAGE)
    )
    project.cases(2)
    project.configure(lanes={"a": project.lane("a", max_tokens=100, **QUARTER)}, budget_usd=0.5)
    assert [row["provider_charge"] for row in project.run()] == [0.25, 0.25]


@pytest.mark.parametrize(
    ("lane", "cost", "cheaper"),
    [
        (QUARTER | {"max_tokens": 100}, 0.25, True),
        (QUARTER | {"max_tokens": 100_000}, 0.25, None),
        (QUARTER, 0.25, True),
        ({}, 0.25, True),
        ({}, 0.9, None),
        (QUARTER, 0.9, None),
    ],
)
def test_a_dropped_call_has_an_unknown_cost_within_a_bound(project, provider, lane, cost, cheaper):
    def respond(call):
        return (
            cut_stream(call)
            if call.number == 2
            else Answer("ok", usage=USAGE | {"cost": cost if call.model == "b" else 1})
        )

    provider.respond = respond
    project.cases(10)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b", **lane)})
    dropped = project.run()[1]
    assert (dropped["provider_charge"], dropped["identity"]) == (None, "match")
    summary = project.summary()
    assert summary["lanes"]["b"]["cost"]["basis"] == "lower_bound"
    assert summary["versus_baseline"]["b"]["cost"]["cheaper"] is cheaper
