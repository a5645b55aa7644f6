"""`kind: judge`, through whole runs."""

import pytest

import bakeoff
from support.judging import judge_calls, respond_with, shown, verdict
from support.provider import Answer

PRICE = {"input": 1000, "output": 0}  # a cent for each call


def strict(call):
    good = shown(call.prompt) == "good"
    return verdict(5 if good else 3, shown(call.prompt), ["overall"], acceptable=good)


@pytest.fixture
def judged(project, provider):
    project.configure(
        lanes={name: project.lane(name, price=PRICE) for name in "ab"},
        judge=project.lane("umpire", price=PRICE),
        attempts=1,
    )
    project.case("c", checks=[{"kind": "judge", "rubric": "Is it good?"}])
    respond_with(provider, {"a": "good", "b": "poor"}, strict)
    return project


def test_it_passes_on_acceptable_and_each_answer_is_judged_once(judged, provider):
    assert bakeoff.plan(judged.folder)["judge_calls"] == 2
    rows = judged.run()
    assert [row["checks"] for row in rows] == [
        [{"name": "judge", "outcome": "pass", "score": 1.0}],
        [{"name": "judge", "outcome": "fail", "score": 0.5}],
    ]
    assert [row["judge_scores"] for row in rows] == [{"overall": 5}, {"overall": 3}]
    assert len(judge_calls(provider)) == 2 and judged.record("judge", "c")["charge"]["usd"] == 0.01
    assert judged.record("check", "c")["production_charge"]["usd"] is None


def test_min_score_changes_the_verdict_and_buys_nothing(judged, provider):
    judged.run(), provider.new_calls()
    judged.case("c", checks=[{"kind": "judge", "rubric": "Is it good?", "min_score": 0.5, "in_production": True}])
    assert bakeoff.plan(judged.folder)["judge_calls"] == 0
    assert [row["status"] for row in judged.run()] == ["pass", "pass"] and provider.new_calls() == 0
    assert judged.record("check", "c")["production_charge"]["usd"] == 0.01


def test_another_judge_is_asked_anew(judged, provider):
    judged.run(), provider.new_calls()
    judged.configure(judge=judged.lane("umpire", temperature=0))
    judged.run()
    assert provider.new_calls() == 2


def test_the_reference_reaches_the_judge_and_never_the_retry(judged, provider):
    judged.write("cases/c/rows.csv", "id,summary\none,The hidden summary\n")
    judged.write("cases/c/mine.md", "Is it good?")
    judged.case("c", checks=[{"kind": "judge", "rubric": "mine.md", "reference": "{{ summary }}"}], table="rows.csv")
    judged.configure(attempts=2)
    judged.run()
    assert {shown(call.prompt, "reference") for call in judge_calls(provider)} == {"The hidden summary"}
    (retry,) = [call for call in provider.calls if call.is_retry]
    assert "hidden" not in str(retry.body) and "Reason for" not in str(retry.body)
    assert judged.record("judge", "c/one", "b")["charge"]["usd"] == 0.02


def test_two_rubrics_are_both_planned(judged, provider):
    judged.case("c", checks=[{"kind": "judge", "rubric": text} for text in ("Is it good?", "Is it kind?")])
    assert bakeoff.plan(judged.folder)["judge_calls"] == 4
    judged.run()
    assert len(judge_calls(provider)) == 4


@pytest.mark.parametrize("reply", ["I like it.", Answer("{", finish="length")])
def test_an_unreadable_verdict_is_a_checker_error_and_is_not_bought_for_ever(judged, provider, reply):
    respond_with(provider, {"a": "good", "b": "poor"}, reply)
    assert {(row["status"], row["failure_type"]) for row in judged.run()} == {("error", "checker")}
    provider.new_calls(), judged.run()
    assert provider.new_calls() == 0


def test_the_budget_holds_its_calls(judged, provider):
    judged.configure(budget_usd=0.005)
    assert judged.run()[0]["status"] == "error" and judge_calls(provider) == []


def test_it_needs_a_judge(judged):
    judged.configure(judge=None)
    with pytest.raises(bakeoff.UserError, match="Add `judge:` to the config"):
        judged.run()
