"""What each provider is sent for a lane's settings, what lint says of them, and answers from before a correction."""

import json
import shutil

import pytest

from bakeoff.errors import UserError
from bakeoff.harnesses.base import harness_for
from support.earlier import rewrite_attempts
from support.judging import fair
from support.provider import Answer

TOOLS = [{"name": "clock"}]
OPTIONAL = {"type": "object", "properties": {"zone": {"type": "string"}}, "additionalProperties": False}
STRICT = [{"name": "clock", "strict": True, "parameters": OPTIONAL}]
ANY_OBJECT = {"type": "json_schema", "json_schema": {"name": "reply", "schema": {"type": "object"}}}
ADAPTIVE = {"type": "adaptive"}


def budget(tokens):
    return {"type": "enabled", "budget_tokens": tokens}


def lint(project):
    comparison = project.comparison()
    return list(harness_for(comparison.lanes[0], comparison).lint())


@pytest.mark.parametrize(
    ("model", "settings", "thinking", "effort", "warned"),
    [
        ("claude-opus-4-7", {}, None, None, False),
        ("claude-opus-4-7", {"effort": "high"}, ADAPTIVE, "high", False),
        ("claude-sonnet-5", {"effort": "low"}, None, "low", False),
        ("claude-sonnet-5", {"effort": "none"}, {"type": "disabled"}, None, False),
        ("claude-opus-4-5", {"effort": "high"}, budget(16_000), "high", False),
        ("claude-haiku-4-5-20251001", {"effort": "low"}, budget(2000), None, False),
        ("claude-haiku-4-5", {"effort": "high", "max_tokens": 4000}, budget(2000), None, False),
        ("claude-haiku-4-5", {"effort": "high", "max_tokens": 500}, None, None, True),
        ("claude-sonnet-4-6", {"effort": "high", "temperature": 0}, None, "high", True),
        ("claude-sonnet-4-6", {"effort": "high", "extra_body": {"thinking": None}}, None, "high", False),
        ("claude-sonnet-4-6", {"effort": "low", "extra_body": {"thinking": budget(3000)}}, budget(3000), "low", False),
        ("deepseek-v4-pro", {"effort": "high"}, None, "high", False),
    ],
)
def test_effort_makes_claude_think_in_the_way_of_its_generation(project, model, settings, thinking, effort, warned):
    project.case("one")
    project.configure(lanes={"a": project.lane(model, wire="anthropic", **settings)})
    assert project.run()[0]["status"] == "pass", project.provider.refused
    body = project.provider.calls[0].body
    assert (body.get("thinking"), body.get("output_config", {}).get("effort")) == (thinking, effort)
    assert ["will not think" in message for _, message in lint(project)] == [True] * warned


@pytest.mark.parametrize(
    ("model", "settings", "case", "said"),
    [
        ("claude-opus-4-7", {"temperature": 0}, {}, "refuses temperature"),
        ("claude-sonnet-5", {}, {"settings": {"top_p": 0.5}}, "extra_body: {top_p: null}"),
        ("claude-sonnet-5", {"extra_body": {"top_p": None}}, {"settings": {"top_p": 0.5}}, None),
        ("claude-sonnet-4-6", {"temperature": 0}, {}, None),
        ("claude-sonnet-4-6", {"temperature": 0, "extra_body": {"top_p": 0.5}}, {}, "top_p beside temperature"),
        ("claude-opus-4-6", {"effort": "xhigh"}, {}, "one of low, medium, high, max"),
        ("claude-opus-4-8", {"extra_body": {"thinking": budget(2000)}}, {}, "a budget of thinking tokens"),
        ("claude-opus-5-5", {}, {"tools": TOOLS, "tool_choice": "required"}, "a forced tool_choice"),
        ("claude-opus-5", {}, {"tools": TOOLS, "tool_choice": "required"}, None),
        ("claude-fable-5", {"effort": "none"}, {}, "without thinking"),
        ("gpt-5-mini", {"temperature": 0}, {}, "temperature while it reasons"),
        ("o3", {"temperature": 1, "effort": "high"}, {}, None),
        ("gpt-5.2", {"temperature": 0}, {}, None),
        ("gpt-5.2", {"temperature": 0, "effort": "low"}, {}, "temperature while it reasons"),
        ("gpt-5.5", {"temperature": 0}, {}, "temperature while it reasons"),
        ("gpt-5.5", {"temperature": 0, "effort": "none"}, {}, None),
        ("gpt-5", {"effort": "none"}, {}, "the effort none"),
        ("gpt-4.1", {"effort": "low"}, {}, "It takes none"),
        ("gpt-5.4", {"effort": "low"}, {"tools": TOOLS}, "wire: responses"),
        ("gpt-5.4", {"effort": "low", "wire": "responses"}, {"tools": TOOLS}, None),
        ("gpt-5-mini", {}, {"settings": {"stop": "END", "presence_penalty": 1}}, "stop and presence_penalty"),
        ("grok-4", {}, {"settings": {"stop": "END"}}, "extra_body: {stop: null}"),
        ("gpt-4.1", {}, {"tools": STRICT}, "a strict schema with optional"),
        ("gpt-4.1", {}, {"tools": [{"name": "clock", "strict": True}], "response_format": ANY_OBJECT}, None),
        ("claude-sonnet-5", {}, {"tools": STRICT}, None),
        ("claude-sonnet-5", {}, {"response_format": ANY_OBJECT}, "free keys"),
        ("claude-sonnet-5", {}, {"settings": {"stop": "\n"}}, "only white space"),
        ("claude-sonnet-5", {"extra_body": {"stop": None}}, {"settings": {"stop": "\n"}}, None),
        ("gpt-5-pro", {}, {}, "wire: responses"),
        ("deepseek-v4-flash", {}, {"tools": TOOLS, "tool_choice": "clock"}, "a forced tool_choice"),
    ],
)
def test_lint_knows_what_a_model_refuses(project, model, settings, case, said):
    project.case("one", **case)
    provider = {"cl": "anthropic", "de": "deepseek", "gr": "x-ai"}.get(model[:2], "openai")
    project.configure(lanes={"a": {"model": model, "provider": provider, **settings}})
    assert [(level, said in message) for level, message in lint(project)] == ([("error", True)] if said else [])


def test_behind_a_gateway_a_refused_setting_is_a_warning(project):
    project.case("one")
    project.configure(lanes={"a": project.lane("anthropic/claude-opus-4.7", temperature=0)})
    assert "drop it silently" in " ".join(project.bakeoff("lint", expect=0).said.split())


def test_a_preset_sends_its_own_fields(project, provider):
    project.case("one", settings={"seed": 3, "user": "u1", "max_tokens": 9})
    lanes = {"a": project.lane("mistral-small", provider="mistral"), "b": project.lane("gpt-5", provider="azure")}
    project.configure(lanes=lanes)
    assert [row["status"] for row in project.run()] == ["pass", "pass"], provider.refused
    sent = {call.model: call.body for call in provider.calls}
    assert (sent["mistral-small"]["random_seed"], sent["gpt-5"]["max_completion_tokens"]) == (3, 9)
    assert "no field for user" in lint(project)[0][1]


def test_a_name_that_was_only_a_label_sends_no_key_to_its_base_url(project, provider, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "made-up-key")
    project.case("one")
    project.configure(lanes={"a": project.lane("a", provider="groq")})
    project.run()
    assert "authorization" not in provider.calls[0].headers
    project.configure(lanes={"a": {"model": "a", "provider": "Groq"}})
    lane = project.comparison().lanes[0]
    assert (lane.api_key_env, lane.base_url) == ("GROQ_API_KEY", "https://api.groq.com/openai/v1")


def test_deepseek_gets_images_where_its_model_takes_them(project, provider, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "made-up-key")
    project.case("one")
    project.write("cases/one/inputs/scan.png", b"\x89PNG")
    project.configure(lanes={"a": project.lane("deepseek-flash", provider="deepseek")})
    project.run()
    assert "image_url" in json.dumps(provider.calls[0].body)
    project.configure(lanes={"a": project.lane("deepseek-v4-pro", provider="deepseek")})
    with pytest.raises(UserError, match="cannot take the attachment"):
        project.run()


def ollama(tokens):
    usage = {"prompt_tokens": tokens, "completion_tokens": 1}
    return lambda call: Answer("no", usage=usage, extra={"system_fingerprint": "fp_ollama"})


LONG = "The parcel wasn't at the depot, so we wrote again. " * 500  # some 6,000 tokens


@pytest.mark.parametrize(
    ("prompt", "tokens", "status"),
    [
        (LONG, 2050, "error"),
        (LONG, 4096, "error"),
        (LONG, 5500, "fail"),
        ("包裹不在仓库，所以我们又写了一封信。" * 800, 2050, "error"),
        ("Người giao hàng đã đến rồi " * 500, 3000, "fail"),
        ("-" * 80_000, 1300, "fail"),
    ],
    ids=range(6),
)
def test_a_prompt_that_ollama_cut_is_not_the_models_failure(project, provider, prompt, tokens, status):
    project.case("one", prompt)
    project.configure(attempts=1)
    provider.respond = ollama(tokens)
    assert project.run()[0]["status"] == status


def as_an_answer(attempt):
    del attempt["blame_rules"]
    attempt["evidence"], attempt["reply"]["failure"] = "live", None


@pytest.mark.parametrize(("answer", "calls"), [("o", 1), ("ok", 0)])
def test_a_stored_reply_that_was_aborted_is_asked_again_unless_it_passes(project, provider, answer, calls):
    project.case("one")
    project.configure(attempts=1, lanes={"a": project.lane("a", resends=0)})
    provider.respond = lambda call: Answer(answer, finish="abort")
    project.run()
    rewrite_attempts(project, as_an_answer)
    provider.respond = lambda call: "ok"
    provider.new_calls()
    assert (project.run()[0]["status"], provider.new_calls()) == ("pass", calls)


def test_a_stored_answer_to_a_cut_prompt_is_asked_again(project, provider):
    project.case("one", LONG)
    project.configure(attempts=1, lanes={"a": project.lane("a", provider="ollama")})
    assert "OLLAMA_CONTEXT_LENGTH" in lint(project)[0][1]
    provider.respond = ollama(2050)
    project.run()
    rewrite_attempts(project, as_an_answer)
    provider.respond = lambda call: "ok"
    assert project.run()[0]["status"] == "pass"


def before_the_correction(attempt):
    attempt["reply"]["facts"].pop("corrections", None)


@pytest.mark.parametrize("whole_lanes", [None, True])
def test_answers_from_before_a_correction_are_kept_and_confound_a_mix_until_a_new_round(project, provider, whole_lanes):
    old, new = (project.lane(f"claude-{name}-4-6", wire="anthropic", effort="high") for name in ("opus", "sonnet"))
    project.cases(2)
    project.configure(lanes={"old": old}, whole_lanes=whole_lanes)
    project.run()
    rewrite_attempts(project, before_the_correction)
    project.configure(lanes={"old": old, "new": new})
    provider.new_calls()
    project.run()
    assert provider.new_calls() == 2
    versus = project.summary()["versus_baseline"]["new"]
    assert (versus["comparison"], versus["varies"]) == ("confounded", ["model", "anthropic_thinking"])
    assert "round" in project.summary()["recommendation"]["next_step"]
    assert [gate["name"] for gate in versus["gates"] if not gate["met"]].count("attributable") == 1
    project.configure(round="2")
    project.run()
    assert project.summary()["versus_baseline"]["new"]["comparison"] == "model-only"
    if not whole_lanes:
        rounds = " ".join(project.bakeoff("compare", "rounds", "--lane", "old", expect=0).said.split())
        assert "Confounded with system (some answers were made before `effort`" in rounds


def test_answers_from_when_a_call_beside_text_was_dropped_confound_a_mix(project):
    tools = {"tools": [{"type": "function", "function": {"name": "clock", "parameters": OPTIONAL}}]}
    old, new = (project.lane(name, extra_body=tools) for name in "ab")
    project.case("one")
    project.configure(lanes={"old": old})
    project.run()
    rewrite_attempts(project, before_the_correction)
    project.configure(lanes={"old": old, "new": new})
    project.run()
    versus = project.summary()["versus_baseline"]["new"]
    assert (versus["comparison"], versus["varies"]) == ("confounded", ["model", "tool_calls_kept"])


def test_a_judge_with_verdicts_from_both_sides_of_a_correction_gets_an_alert(project, provider):
    judge = project.lane("claude-opus-4-6", wire="anthropic", effort="high")
    provider.respond = lambda call: fair(call) if call.wire == "anthropic" else f"ok, says {len(call.prompt)}"
    project.case("one", checks=[{"kind": "contains", "expected": "ok"}])

    def alerts(**keys):
        project.configure(**keys)
        project.run()
        return [one["message"] for one in project.summary()["warnings"] if "some verdicts" in one["message"]]

    assert not alerts(judge=judge)
    rewrite_attempts(project, before_the_correction)
    shutil.copytree(project.folder / "cases/one", project.folder / "cases/two")
    project.write("cases/two/prompt.md", "Another question")
    assert alerts()
    assert not alerts(judge=judge | {"conditions": {"thinking": "on"}})
