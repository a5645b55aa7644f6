"""The logged reply as the baseline's answer, and when the logged model is asked again."""

import pytest
import yaml

import bakeoff
from bakeoff.config.loading import load_comparison
from bakeoff.errors import UserError
from bakeoff.history.rows import read_scoreboard
from bakeoff.preflight.lint import lint, lint_machine
from support.judging import judge_calls, respond_with
from support.logs import calls, import_records, logged, system, used, user
from support.provider import Answer, Raw, Use

REFUND = [{"name": "refund", "parameters": {"type": "object"}}]
CHEAP = {"input": 0.1, "output": 0.1}


def refunds(tmp_path, provider, count=60, tools=REFUND, **options):
    lines = [used(logged(str(n), calls("refund", order=n), tools=tools), 2000, 50, cached=0) for n in range(count)]
    done = import_records(tmp_path, lines, base_url=provider.url, **options)
    done.change_lane("cheap", price=CHEAP)
    return done


def answering(provider, **differs):
    """Each model gives the logged call, except for the orders that its test picks."""

    def respond(call):
        order = int(call.prompt)
        return Answer(
            calls=[Use("refund", {"order": -1 if differs[call.model.replace("gpt-4o", "old")](order) else order})]
        )

    provider.respond = respond


def asked_again(provider):
    return sum(call.model == "gpt-4o" for call in provider.calls)


def test_the_logged_model_needs_no_key_no_address_and_no_call(tmp_path, provider):
    lines = [used(logged(f"Ticket {n}", ["billing", "fraud"][n % 2], model="retired-1"), 900, 2) for n in range(40)]
    done = import_records(tmp_path, [line | {"duration_s": 1.5} for line in lines], base_url=None)
    assert done.config["lanes"]["retired-1"] == {"model": "retired-1", "logged": True}
    done.change_lane("cheap", provider=None, base_url=provider.url, price=CHEAP)
    done.change_lane("retired-1", price={"input": 5, "output": 5})
    provider.respond = lambda call: ["billing", "fraud"][int(call.prompt.split()[1]) % 2]
    comparison = load_comparison(done.folder)
    assert [*lint(comparison), *lint_machine(comparison, comparison.all_lanes)] == []
    plan = bakeoff.plan(done.folder)
    assert (plan["calls"], plan["estimated_usd"]) == (40, pytest.approx(40 * 902 * 0.1 / 1e6))
    summary = bakeoff.run(done.folder).summary
    assert {call.model for call in provider.calls} == {"cheap"}
    assert summary["lanes"]["retired-1"]["accepted"] == 40
    assert summary["versus_baseline"]["cheap"]["decision"] == "specialist"
    assert summary["comparison_cost"]["total_usd"] == pytest.approx(40 * 30 * 0.1 / 1e6)
    assert [row.model for row in read_scoreboard([done.folder]).rows] == ["cheap"]


def test_a_candidate_that_is_as_steady_as_the_logged_model_earns_the_work(tmp_path, provider):
    done = refunds(tmp_path, provider)
    answering(provider, cheap=lambda n: n % 5 == 0, old=lambda n: n % 5 == 0)
    summary = bakeoff.run(done.folder).summary
    assert summary["versus_baseline"]["cheap"]["decision"] == "specialist"
    assert 48 <= summary["lanes"]["gpt-4o"]["accepted"] < 60 and asked_again(provider) <= 60
    provider.new_calls()
    assert bakeoff.run(done.folder).summary["lanes"] == summary["lanes"] and provider.new_calls() == 0


@pytest.mark.parametrize(
    ("candidate", "most_calls"),
    [(lambda n: False, 0), (lambda n: n % 4 == 0, 20), (lambda n: n % 8 > 0, 0)],
    ids=["it agrees", "the logged model proves steady", "nothing could save it"],
)
def test_no_answer_is_bought_that_cannot_change_the_decision(candidate, most_calls, tmp_path, provider):
    done = refunds(tmp_path, provider)
    answering(provider, cheap=candidate, old=lambda n: False)
    summary = bakeoff.run(done.folder).summary
    assert asked_again(provider) == most_calls and summary["lanes"]["gpt-4o"]["accepted"] == 60
    assert (summary["versus_baseline"]["cheap"]["decision"] == "specialist") == (not candidate(4))


@pytest.mark.parametrize(
    "reply",
    [Raw(404), Answer(calls=[Use("refund", {"order": -1})], model="gpt-4o-mini"), Answer("Sorry", finish="length")],
    ids=["retired", "another model", "cut off"],
)
def test_a_second_answer_that_is_not_the_logged_models_own_lowers_no_bar(reply, tmp_path, provider):
    done = refunds(tmp_path, provider)
    answering(provider, cheap=lambda n: n % 5 == 0)
    theirs = provider.respond
    provider.respond = lambda call: reply if call.model == "gpt-4o" else theirs(call)
    summary = bakeoff.run(done.folder).summary
    assert 0 < asked_again(provider) <= 20 and summary["lanes"]["gpt-4o"]["accepted"] == 60
    assert summary["versus_baseline"]["cheap"]["decision"] == "challenger"
    provider.new_calls()
    bakeoff.run(done.folder)
    assert provider.new_calls() == 0


def test_with_tools_that_were_guessed_it_is_not_asked_again(tmp_path, provider):
    done = refunds(tmp_path, provider, tools=None)
    answering(provider, cheap=lambda n: n % 5 == 0, old=lambda n: n % 5 == 0)
    assert bakeoff.run(done.folder).summary["versus_baseline"]["cheap"]["decision"] == "challenger"
    assert asked_again(provider) == 0


def test_a_key_that_is_set_later_has_it_asked_again_then(tmp_path, provider, project):
    project.folder = (done := refunds(tmp_path, provider)).folder
    project.config["name"] = "support"
    done.change_lane("gpt-4o", api_key_env="OLD_KEY")
    answering(provider, cheap=lambda n: n % 5 == 0, old=lambda n: n % 5 == 0)
    assert bakeoff.run(done.folder).summary["versus_baseline"]["cheap"]["decision"] == "challenger"
    assert asked_again(provider) == 0
    project.bakeoff("run", env={"OLD_KEY": "a-test-key"})
    assert project.summary()["versus_baseline"]["cheap"]["decision"] == "specialist"


def test_the_judge_is_not_asked_about_what_the_checks_settle(tmp_path, provider):
    prose = "We have looked into this and will write to you by Monday."
    lines = [logged([system("Help."), user(f"Refund {n}")], calls("refund", order=n), tools=REFUND) for n in range(4)]
    lines += [logged([system("Help."), user(f"Chat {n}")], f"{prose} {n}", tools=REFUND) for n in range(3)]
    done = import_records(tmp_path, lines, base_url=provider.url, judge="umpire")
    respond_with(provider, {"cheap": prose})
    assert bakeoff.plan(done.folder)["judge_calls"] == 6
    bakeoff.run(done.folder)
    assert len(asked := judge_calls(provider)) == 6 and not any("Refund" in call.prompt for call in asked)


def test_a_case_that_is_not_from_the_log_needs_an_address_for_the_logged_model(tmp_path, provider, project):
    project.folder = (done := refunds(tmp_path, provider, count=2)).folder
    done.change_lane("gpt-4o", base_url=None)
    project.case("support/ours")
    with pytest.raises(UserError, match="no logged reply"):
        bakeoff.run(done.folder)


def test_a_variant_of_the_logged_lane_is_asked(tmp_path, provider):
    done = refunds(tmp_path, provider, count=3)
    config = done.config | {"variants": {"as-is": {}, "terse": {"system": "Be terse."}}}
    (done.folder / "config/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    lanes = bakeoff.plan(done.folder)["lanes"]
    assert (lanes["gpt-4o+as-is"]["calls"], lanes["gpt-4o+terse"]["calls"]) == (0, 3)
