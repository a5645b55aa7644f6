import json

import pytest

from bakeoff.pipeline.build import Build
from bakeoff.preflight.plan import make_plan
from support.provider import Answer

PRICE = {"input": 1000, "output": 2000}  # the provider's 10 tokens in and 20 out cost $0.05


def plan_of(project):
    build = Build(project.comparison())
    return make_plan(build.session, build.staleness)


def test_the_plan_counts_what_the_run_then_buys_and_says_why(project, provider):
    project.cases(5)
    lanes = {"a": project.lane("a", price=PRICE), "b": project.lane("b", effort="low", price=PRICE)}
    project.configure(lanes=lanes, repeats=3)
    first = json.loads(project.bakeoff("plan", "--json", expect=0).stdout)
    assert (first["calls"], provider.new_calls(), project.evidence.exists()) == (30, 0, False)
    assert first["estimated_usd"] > 0 and "a guess" in first["lanes"]["a"]["basis"]
    project.run()
    assert (plan_of(project).calls, plan_of(project).estimated_usd) == (0, 0)

    lanes["b"]["effort"] = "high"
    project.configure(lanes=lanes)
    project.case("c01", "Reworded")
    said = project.bakeoff("plan", expect=0).stdout
    assert "12 × effort: low → high" in said and "3 × the prompt changed" in said
    assert '"reasoning_effort": "high"' in said
    assert "5 cases could show is 43.4 points" in said
    plan = plan_of(project)
    provider.new_calls()
    project.run()
    assert plan.calls == provider.new_calls() == 18
    assert plan.estimated_usd == pytest.approx(18 * 0.05)


def test_retries_are_counted_apart_from_first_tries(project):
    project.case("one")
    project.run()
    project.case("one", checks=[{"kind": "equals", "expected": "other", "in_production": True}])
    assert (plan_of(project).calls, plan_of(project).retries) == (0, 1)


def test_an_unknown_price_gives_no_estimate_until_a_bill_is_seen(project, provider):
    provider.respond = lambda call: Answer("ok", usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.5})
    project.case("one")
    assert plan_of(project).estimated_usd is None
    project.run()
    project.configure(repeats=3)
    assert (plan_of(project).estimated_usd, plan_of(project).lanes["a"].why) == (1, {"a new repeat": 2})
