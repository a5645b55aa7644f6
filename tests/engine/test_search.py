"""`early_stopping: true`: buying only what the choice needs."""

from collections import Counter
from contextlib import closing

import pytest

import bakeoff
from bakeoff.pipeline import console
from bakeoff.pipeline.build import Build, open_comparison
from bakeoff.pipeline.in_process import building, rebuild_outputs
from bakeoff.review.sheet import import_sheet
from support import logs
from support.judging import accepts, judge_calls, respond_with
from support.provider import Answer, Raw, Use
from support.waiting import wait_until

ROWS = 56
PRICES = {"big": 1000, "poor": 10, "good": 30, "dear": 300}  # an answer of big costs 3 cents


@pytest.fixture
def field(project, provider):
    """The cheapest candidate fails two rows in three. The others fail none."""
    lanes = {name: project.lane(name, price={"input": usd, "output": usd}) for name, usd in PRICES.items()}
    project.configure(lanes=lanes, early_stopping=True, concurrency=4)
    rows(project, ROWS)
    project.case("t", "{{ id }}", table="rows.csv")
    provider.respond = lambda call: "no" if call.model == "poor" and int(call.prompt) % 3 else "ok"
    return project


def rows(project, count):
    project.write("cases/t/rows.csv", "id\n" + "".join(f"{n}\n" for n in range(count)))


def calls(provider):
    return Counter(call.model for call in provider.calls)


def why_left(cells):
    return {row["lane"]: row["failure_message"] for row in cells if row["failure_detail"] == "stopped_early"}


def recommendation(project):
    return project.summary()["recommendation"]


def test_only_the_cheapest_good_lane_is_finished_a_rerun_buys_nothing_and_turning_it_off_buys_the_rest(field, provider):
    cells = field.run()
    assert calls(provider) == {"big": ROWS, "good": ROWS, "poor": 20, "dear": 20} and provider.most_in_flight <= 4
    left = why_left(cells)
    assert left["dear"] == "It costs more than good." and left["poor"].startswith("Unlikely") and len(left) == 2
    assert recommendation(field)["earned"] == ["good"]
    assert [field.summary()["lanes"][name]["errors"] for name in PRICES] == [0] * 4

    provider.new_calls()
    assert not Build(field.comparison()).outputs_are_stale and bakeoff.plan(field.folder)["calls"] == 0
    assert field.run() == cells and provider.new_calls() == 0

    field.configure(early_stopping=False)
    assert not why_left(field.run()) and provider.new_calls() == 2 * (ROWS - 20)
    assert recommendation(field)["choice"] == "good"


def test_the_command_counts_no_left_cell_as_an_error_and_has_nothing_to_do_the_second_time(field, provider):
    provider.respond = lambda call: "ok"
    field.configure(batch_size=8, batch_above=1000)
    said = field.bakeoff("run", expect=0).said
    assert "Switch from big to poor" in said and "error" not in said
    assert "Nothing to be done" in field.bakeoff("run", expect=0).said and len(provider.calls) == 2 * ROWS + 40


def test_a_run_that_broke_off_goes_on_and_buys_nothing_twice(field, provider, monkeypatch):
    def break_off(session, cell, **how):
        if len(provider.calls) >= 60:
            raise KeyboardInterrupt
        run(session, cell, **how)

    run = bakeoff.engine.session.Session.run
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(bakeoff.engine.session.Session, "run", break_off)
        field.run()
    field.run()
    assert calls(provider) == {"big": ROWS, "good": ROWS, "poor": 20, "dear": 20}


def test_too_small_a_budget_goes_to_the_most_promising_lane_and_the_headline_names_it(field, provider):
    field.configure(budget_usd=0.8)
    field.run()
    asked, found = calls(provider), recommendation(field)
    assert asked["dear"] == 1 and asked["poor"] == 20 < asked["good"] < 30
    assert found["answer"] == "unknown" and "good" in found["headline"]
    assert found["finishing_usd"] == pytest.approx((ROWS - asked["big"]) * 0.03 + (ROWS - asked["good"]) * 0.0009)


def test_the_progress_counts_each_cell_once_and_none_that_was_left(field, provider, monkeypatch):
    lines = []
    monkeypatch.setattr(console, "say", lines.append)
    monkeypatch.setattr(console, "_PLAIN_EVERY_S", 0)
    with building(open_comparison(field.folder), calls=True) as build, closing(build):
        progress = console.RunProgress(build.comparison.cells, build.session)
        progress.start()
        build.run_cells(build.comparison.cells_in_work_order)
        wait_until(lambda: lines and lines[-1].startswith(f"{len(provider.calls)} of {4 * ROWS} cells"))
        progress.stop()
    assert len(provider.calls) < 4 * ROWS


def test_a_lane_that_cannot_be_called_costs_one_request(field, provider):
    respond = provider.respond
    provider.respond = lambda call: Raw(404) if call.model == "good" else respond(call)
    cells = field.run()
    assert calls(provider)["good"] == 1 and recommendation(field)["choice"] == "dear"
    assert {row["failure_detail"] for row in cells if row["lane"] == "good"} == {"not_found", "lane_stopped"}


def test_the_judge_sees_only_lanes_that_the_free_checks_keep_and_a_review_moves_the_search_on(field, provider):
    field.case("t", "{{ id }}", [{"kind": "regex", "pattern": "^fine"}], table="rows.csv")
    field.configure(judge=field.lane("umpire"), attempts=1)
    answers = {name: lambda call: f"fine {call.model} {call.prompt}" for name in PRICES} | {"poor": "bad"}
    respond_with(provider, answers, accepts(lambda answer: True))
    assert set(why_left(field.run())) == {"poor", "dear"}
    assert len(judge_calls(provider)) == 2 * ROWS and "--lane good" in recommendation(field)["next_step"]
    assert not Build(field.comparison()).outputs_are_stale

    marks = "".join(f"{n},big,yes\n{n},good,no\n" for n in range(ROWS))
    import_sheet(field.comparison(), field.write("labels.csv", f"id,lane,accepted\n{marks}"), "one", random_sample=True)
    rebuild_outputs(field.comparison())
    assert set(why_left(field.rows())) == {"poor"}
    field.run()
    assert calls(provider)["dear"] == ROWS and "--lane dear" in recommendation(field)["next_step"]


def test_where_the_cases_are_too_few_for_any_lane_the_best_hope_is_finished(field, provider):
    rows(field, 30)
    field.run()
    assert calls(provider)["good"] == 30 and calls(provider)["poor"] == 20
    assert (recommendation(field)["answer"], recommendation(field)["nearest"]) == ("unknown", "good")


def test_where_every_candidate_is_worse_the_baseline_is_left_too(field, provider):
    provider.respond = lambda call: "ok" if call.model == "big" or int(call.prompt) % 2 else "no"
    assert set(why_left(field.run())) == set(PRICES) and set(calls(provider).values()) == {20}
    assert recommendation(field)["answer"] == "keep" and not Build(field.comparison()).outputs_are_stale


def test_a_lane_that_a_policy_needs_is_finished(field, provider):
    field.case("t", "{{ id }}", [{"kind": "equals", "expected": "ok", "in_production": True}], table="rows.csv")
    field.configure(policies={"thrifty": {"cascade": ["poor", "big"]}}, attempts=1)
    assert "poor" not in why_left(field.run()) and calls(provider)["poor"] == ROWS


def test_a_logged_baseline_is_asked_again_before_a_lane_is_left_for_disagreeing(tmp_path, provider):
    def respond(call):
        order = int(call.prompt)
        is_steady = order % 3 or call.model == "steady"
        return Answer(calls=[Use("refund", {"order": order if is_steady else -1})])

    tools = [{"name": "refund", "parameters": {"type": "object"}}]
    lines = [logs.logged(str(n), logs.calls("refund", order=n), tools=tools) for n in range(90)]
    done = logs.import_records(tmp_path, [logs.used(line, 2000, 50, cached=0) for line in lines], base_url=provider.url)
    done.change_lane("cheap", price={"input": 0.1, "output": 0.1})
    steady = {"model": "steady", "base_url": provider.url, "price": {"input": 0.5, "output": 0.5}}
    config = {"early_stopping": True, "whole_lanes": True, "lanes": {"steady": steady}}
    provider.respond = respond
    summary = bakeoff.run(done.folder, config=config).summary
    assert summary["recommendation"]["choice"] == "cheap" and calls(provider)["steady"] == 20
    assert 0 < calls(provider)["gpt-4o"] <= 90 and provider.new_calls()
    assert bakeoff.run(done.folder, config=config).summary["lanes"] == summary["lanes"] and not provider.new_calls()
