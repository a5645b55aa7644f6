"""`budget_usd` with many calls in flight, and calls whose cost is never told."""

from collections import Counter
from itertools import repeat

import pytest

from bakeoff.pipeline import build
from support.judging import respond_with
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


def in_work_order(project, rows, lane="a"):
    by_case = {row["case"]: row for row in rows if row["lane"] == lane}
    return [by_case[case.name] for case in project.comparison().work_order]


def is_a_start(flags):
    return flags == sorted(flags, reverse=True) and flags[0] and not flags[-1]


def test_a_budget_that_will_not_last_goes_to_a_start_of_the_order_over_all_folders_with_its_verdicts(project, provider):
    respond_with(provider, {"a": "ok", "b": "ok"})
    text = provider.respond
    waits = {"a": iter([1]), "b": iter([]), "umpire": repeat(0.05)}  # b must not run ahead while a's cost is unknown
    provider.respond = lambda call: Answer(text(call), usage=USAGE, delay=next(waits[call.model], 0))
    for folder in ("first", "second"):
        project.write(f"cases/{folder}/rows.csv", "id\n" + "".join(f"{n}\n" for n in range(20)))
        project.case(folder, folder + " {{ id }}", table="rows.csv")
    lanes = {name: project.lane(name, **QUARTER) for name in "ab"}
    project.configure(lanes=lanes, judge=project.lane("umpire", **QUARTER), budget_usd=15, concurrency=16)
    rows = project.run()
    for lane in "ab":
        own = in_work_order(project, rows, lane)
        answered, judged = [row["status"] == "pass" for row in own], [row["judge_status"] == "judged" for row in own]
        assert is_a_start(answered) and is_a_start(judged) and sum(judged) >= 13
    assert {row["case"].split("/")[0] for row in rows if row["status"] == "pass"} == {"first", "second"}


def test_a_budget_skips_no_dear_case_for_a_cheap_one(project, provider):
    provider.respond = lambda call: Answer("ok", usage=USAGE, delay=0.02)
    for n in range(30):
        project.case(f"c{n:02}", turns=["And?"] * 5 if n % 2 else [])
    project.configure(lanes={"a": project.lane("a", **QUARTER)}, budget_usd=15, concurrency=8)
    assert is_a_start([row["status"] == "pass" for row in in_work_order(project, project.run())])


def conversations_after_one_question(project, count):
    """Returns the prompt of the first conversation in the order of work. Each makes six calls."""
    project.cases(count + 1)
    names = [case.name for case in project.comparison().work_order][1:]
    for name in names:
        project.case(name, turns=["And?"] * 5)
    return f"Question {names[0]}"


@pytest.mark.parametrize(
    ("count", "budget", "growth"), [(2, 2.5, 0), (12, 10, 0), (12, 15, 1)], ids=["two", "many", "each turn dearer"]
)
def test_a_later_conversation_takes_no_money_that_a_slow_one_needs(project, provider, count, budget, growth):
    slow = conversations_after_one_question(project, count)

    def respond(call):
        usage = USAGE | {"completion_tokens": 100 * (1 + growth * (len(call.messages) // 2))}
        return Answer("ok", usage=usage, delay=0.2 * (call.messages[0]["content"] == slow))

    provider.respond = respond
    project.configure(lanes={"a": project.lane("a", **QUARTER)}, budget_usd=budget, concurrency=16)
    answered = [row["status"] == "pass" for row in in_work_order(project, project.run())]
    assert is_a_start(answered) and answered[1]


def test_conversations_go_many_at_once_when_one_has_shown_their_cost(project, provider):
    def respond(call):
        if call.number >= 20:  # the question and the first three conversations make 19
            wait_until(lambda: provider.most_in_flight >= 8)
        return Answer("ok", usage=USAGE)

    provider.respond = respond
    conversations_after_one_question(project, 20)
    project.configure(lanes={"a": project.lane("a", **QUARTER)}, budget_usd=100, concurrency=8)
    assert all(row["status"] == "pass" for row in project.run())
    assert provider.most_in_flight == 8


def test_with_no_budget_set_a_run_stops_at_ten_dollars_knows_what_is_left_and_resumes(project, provider, monkeypatch):
    finishing, write_outputs = [], build.write_outputs
    monkeypatch.setattr(
        build, "write_outputs", lambda found: finishing.append(found.finishing_usd) or write_outputs(found)
    )
    provider.respond = lambda call: Answer("ok", usage=USAGE | {"cost": 2})
    project.cases(14)
    assert Counter(row["failure_detail"] for row in project.run()) == {None: 5, "budget": 9}
    assert Counter(row["failure_detail"] for row in project.run()) == {None: 10, "budget": 4}
    project.configure(budget_usd="none", repeats=2)
    assert {row["status"] for row in project.run()} == {"pass"}
    assert (len(provider.calls), finishing) == (28, [18, 8, None])


@pytest.mark.parametrize(
    ("lane", "usage", "remedy"), [({}, USAGE, "Give it `price"), (QUARTER, None, "Give it max_tokens")]
)
def test_a_lane_whose_cost_is_never_told_stops_only_under_a_budget_that_was_set(project, provider, lane, usage, remedy):
    provider.respond = lambda call: Answer("ok", usage=usage)
    project.cases(6)
    lanes = {"a": project.lane("a", **lane), "own": project.lane("own", provider="vllm")}
    project.configure(lanes=lanes, budget_usd=50, concurrency=4)
    rows = project.run()
    assert Counter(call.model for call in provider.calls) == {"a": 1, "own": 6}
    last = in_work_order(project, rows)[-1]
    assert last["failure_detail"] == "no_price" and remedy in project.record("run", last["case"])["hold"]["next_step"]
    project.configure(budget_usd=None)
    assert {row["status"] for row in project.run()} == {"pass"}


def test_a_reply_with_no_token_counts_uses_up_what_it_reserved(project, provider):
    provider.respond = lambda call: Answer("ok", usage=None)
    project.cases(9)
    project.configure(lanes={"a": project.lane("a", max_tokens=100, **QUARTER)}, budget_usd=1)
    assert sum(row["status"] == "pass" for row in project.run()) == 4


def test_the_default_budget_holds_back_no_first_calls_of_a_cheap_or_unpriced_lane(project, provider):
    def respond(call):
        wait_until(lambda: provider.most_in_flight == 8)
        return "ok"

    provider.respond = respond
    project.cases(4)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b", price={"input": 1, "output": 2})})
    project.configure(concurrency=8)
    assert {row["status"] for row in project.run()} == {"pass"}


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
    assert in_work_order(project, rows)[-1]["failure_detail"] == "budget"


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
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b", **lane)}, budget_usd="none")
    dropped = in_work_order(project, project.run(), "b")[0]
    assert (dropped["provider_charge"], dropped["identity"]) == (None, "match")
    summary = project.summary()
    assert summary["lanes"]["b"]["cost"]["basis"] == "lower_bound"
    assert summary["versus_baseline"]["b"]["cheaper"] is cheaper
