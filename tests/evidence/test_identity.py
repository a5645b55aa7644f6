"""Which reported names are the model that was asked for."""

import random

import pytest

from bakeoff.config.model_names import likeness
from bakeoff.errors import UserError
from support.provider import Answer, Raw, event

SAME = """
gpt-5 gpt-5-2025-08-07
gpt-4 gpt-4-0613
grok-4 grok-4-0709
gemini-2.0-flash gemini-2.0-flash-001
gemini-3-pro models/gemini-3-pro
openai/gpt-5 gpt-5-2025-08-07
openai/gpt-5:online openai/gpt-5-2025-08-07
z-ai/glm-5:nitro:online Z-AI/GLM-5
z-ai/glm-5 zai-org/GLM-5
deepseek/deepseek-r1 deepseek-ai/DeepSeek-R1
claude-x-latest claude-x-20260101
claude-opus-4-0 claude-opus-4-20250514
claude-sonnet-4-6[1m] claude-sonnet-4-6
claude-sonnet-4-5 claude-sonnet-4-5@20250929
anthropic/claude-opus-4.1 anthropic/claude-4.1-opus-20250805
us.anthropic.claude-haiku-4-5-20251001-v1:0 claude-haiku-4-5-20251001
qwen/qwen3-32b qwen/qwen3-32b-04-28
command-a command-a-03-2025
llama3.1-8b llama-3.1-8b
llama-3.1-8b-instruct accounts/fireworks/models/llama-v3p1-8b-instruct
qwen3 qwen3:latest
anthropic/claude-3.7-sonnet:thinking anthropic/claude-3-7-sonnet-20250219
tuned /srv/weights/tuned.gguf
ggml-org/gemma-3-1b-it-GGUF gemma-3-1b-it-Q4_K_M.gguf
anthropic.claude-3-5-sonnet-20241022-v2:0 claude-3-5-sonnet-20241022
anthropic.claude-opus-4-6-v1 claude-opus-4-6
openai.gpt-oss-120b-1:0 gpt-oss-120b
claude-3-5-sonnet-v2@20241022 claude-3-5-sonnet-20241022
gpt-oss:120b-cloud gpt-oss:120b
gpt-35-turbo gpt-3.5-turbo-0125
big-70b big-70b-Q8_0-00001-of-00002.gguf
"""
ALIAS = """
deepseek-chat deepseek-v4-flash
deepseek-reasoner deepseek-flash
deepseek-v4-flash deepseek-flash
deepseek/deepseek-chat deepseek/deepseek-chat-v3
compound-beta groq/compound
sonnet claude-sonnet-4-6
gpt-5.6 gpt-5.6-sol
gemini-flash-latest gemini-3.5-flash
~anthropic/claude-opus-latest anthropic/claude-4.8-opus-20260528
mistral-large-latest mistral-large-2512
gpt-5-2025-08-07 gpt-5
gemini-2.5-pro-preview gemini-2.5-pro
qwen/qwen3-235b-a22b-2507 qwen/qwen3-235b-a22b-07-25
qwen/qwen3-coder qwen/qwen3-coder-480b-a35b-07-25
meta-llama/llama-4-maverick meta-llama/llama-4-maverick-17b-128e-instruct
meta-llama/Llama-3.3-70B-Instruct meta-llama/Llama-3.3-70B-Instruct-Turbo
meta-llama/llama-3.1-8b unsloth/llama-3.1-8b
tuned-q8_0 tuned
gpt-4-turbo-preview gpt-4-0125-preview
mistral-tiny open-mistral-7b
mistralai/mistral-small-3.2-24b-instruct mistralai/mistral-small-3.2-24b-instruct-2506
grok-4-1-fast grok-4-1-fast-reasoning
grok-code-fast grok-code-fast-1
kimi-latest kimi-latest-8k
@preset/mine openai/gpt-5
"""
OTHER = """
gpt-5 gpt-5-mini-2025-08-07
gpt-5 gpt-5.1
gpt-5.1 gpt-5.10
gpt-5 gpt-5-chat
gpt-4 gpt-4o
gpt-4 gpt-4-turbo
gpt-4o gpt-o4
gpt-5.6 gpt-5.6-luna
gpt-5-2025-08-07 gpt-5-2025-10-03
gpt-4o-mini ft:gpt-4o-mini-2024-07-18:shop::abc
claude-sonnet-4-0 claude-sonnet-4-5-20250929
anthropic/claude-sonnet-4.5 anthropic/claude-4.6-sonnet-20260217
anthropic/claude-sonnet-4.5 anthropic/claude-4.5-haiku-20251001
claude-sonnet-4-5 claude-sonnet-5-4
claude-3-5-sonnet-latest claude-3-7-sonnet-20250219
opus claude-sonnet-4-6
gemini-flash-latest gemini-2.5-flash-lite
mistral-large-latest mistral-small-2506
mistral-large-2411 mistral-large-2512
pixtral-12b ministral-14b-latest
deepseek-r1 deepseek-r1-0528
deepseek-r1-0528 deepseek-r1
deepseek-v3 deepseek-r3
deepseek-v4-pro deepseek-v4-flash
deepseek-reasoner deepseek-r1-distill-llama-8b
deepseek-chat gpt-5
llama3:70b llama3:8b
qwen3-1.7b qwen3-7b
qwen3-30b-a3b qwen3-235b-a22b
qwen3-4b-instruct qwen3-4b-thinking
glm-4.5 glm-4.5v
command-r command-r+
tuned-q8_0.gguf tuned-q2_k.gguf
one/model other/model
grok-4-fast grok-4-fast-non-reasoning
grok-4-fast-reasoning grok-4-fast-non-reasoning
phi-4 phi-4-reasoning
mistral-small-3.1-2503 mistral-small-3.2-2506
anthropic.claude-3-5-sonnet-20241022-v2:0 claude-3-5-sonnet-20240620
tuned-v1 tuned-v2
openrouter/auto openai/gpt-5
a a-99999999
a a-2
a b
"""


@pytest.mark.parametrize(
    ("expected", "pairs"), [("same", SAME), ("alias", ALIAS), ("other", OTHER)], ids=["same", "alias", "other"]
)
def test_what_a_reported_name_is_to_the_requested_one(expected, pairs):
    found = {pair: likeness(*pair.split()) for pair in pairs.strip().splitlines()}
    assert {pair: one for pair, one in found.items() if one != expected} == {}


def test_no_spelling_hides_a_swap_of_version_size_or_tier():
    chance = random.Random(1)

    def spelt(version, tier, size):
        number = chance.choice(".-").join(map(str, version))
        name = "-".join(["lynx", *chance.sample([number, tier], 2), size])
        return chance.choice(["", "lab/", "models/"]) + chance.choice([name, name.upper()])

    for _ in range(1000):
        one, other = (
            (
                chance.choice([(4,), (4, 1), (1, 4), (4, 5)]),
                chance.choice(["mini", "pro"]),
                chance.choice(["8b", "70b"]),
            )
            for _ in range(2)
        )
        names = spelt(*one) + chance.choice(["", ":online"]), spelt(*other) + chance.choice(["", "-20260217", ".gguf"])
        assert likeness(*names) == ("same" if one == other else "other"), names


@pytest.fixture
def receipt(project, provider):
    def run(reply, model, **settings):
        provider.respond = lambda call: reply
        project.case("one")
        project.configure(lanes={"a": project.lane(model, **settings)}, attempts=1)
        project.run()
        return project.record("receipt", "one")["attempts"][-1]

    return run


def test_an_alias_is_checked_and_unverified_until_its_model_is_accepted(receipt, project, provider):
    reply = Answer("ok", model="deepseek-v4-flash")
    assert receipt(reply, "deepseek-chat")["identity"] == "unverified"
    assert project.rows()[0]["status"] == "pass"
    assert any("add that name to accept_models" in warning["message"] for warning in project.summary()["warnings"])
    assert receipt(reply, "deepseek-chat", accept_models=["deepseek-v4-flash"])["identity"] == "match"
    assert len(provider.calls) == 1


@pytest.mark.parametrize(
    ("provider_name", "model", "reported", "identity"),
    [
        ("azure", "support-prod", "gpt-4o-2024-11-20", "unverified"),
        ("azure", "gpt-41-prod", "gpt-4.1-2025-04-14", "unverified"),
        ("azure", "gpt-4o-prod", "gpt-4o-mini-2024-07-18", "mismatch"),
        ("azure", "gpt-5", "gpt-4o-2024-11-20", "mismatch"),
        ("groq", "support-prod", "gpt-4o-2024-11-20", "mismatch"),
        ("huggingface", "openai/gpt-oss-120b:cerebras", "gpt-oss-120b", "match"),
    ],
)
def test_some_providers_take_more_than_a_models_name(receipt, provider_name, model, reported, identity):
    assert receipt(Answer("ok", model=reported), model, provider=provider_name)["identity"] == identity


def chunk(model, **choice):
    return event({"model": model, "choices": [choice]})


START = event({"type": "message_start", "message": {"model": "a"}})
TEXT = event({"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "ok"}})
HAND_OVER = event({"type": "content_block_start", "content_block": {"type": "fallback", "to": {"model": "b"}}})
END = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
FELL_BACK = {"usage": {"iterations": [{"type": "fallback_message", "model": "b"}]}}


@pytest.mark.parametrize(
    ("wire", "events"),
    [
        ("anthropic", [START, HAND_OVER, TEXT, event(END)]),
        ("anthropic", [START, TEXT, event(END | FELL_BACK)]),
        ("openai", [chunk("b", delta={"content": "ok"}), chunk("a", finish_reason="stop")]),
    ],
)
def test_a_fallback_that_a_stream_admits_anywhere_is_a_mismatch(receipt, wire, events):
    found = receipt(Raw(200, events), "a", wire=wire)
    assert (found["identity"], found["reason"][-2:]) == ("mismatch", " b")


@pytest.mark.parametrize(
    ("pin", "host", "broken"),
    [
        ("google-vertex/europe", "Google", False),
        ("google-ai-studio", "Google", True),
        ("google-vertex", "Google AI Studio", True),
        ("wandb", "Weights & Biases", False),
        ("mancer", "Mancer 2", False),
        ("deepinfra/fp8", "Together", True),
    ],
)
def test_a_pin_is_a_slug_and_the_reply_has_a_display_name(receipt, monkeypatch, pin, host, broken):
    monkeypatch.setenv("OPENROUTER_API_KEY", "made-up-key")
    found = receipt(Answer("ok", extra={"provider": host}), "a", provider="openrouter", host=pin)
    assert any("broken pin" in warning for warning in found["warnings"]) == broken


@pytest.fixture
def recorded(project):
    def run(rows):
        project.cases(2)
        project.write("old.csv", "id,model,answer\n" + "\n".join(rows.split()))
        project.configure(lanes={"a": {"model": "m", "harness": "recorded", "answers": "old.csv"}})
        return [row["status"] for row in project.run()]

    return run


@pytest.mark.parametrize(
    "rows",
    [
        "c01,m-2026-07-01,ok c02,m-2026-07-01,ok c01,m-mini,no",
        "c01,m,ok c02,lab/M-20260701,ok",
        "c01,m,ok c02,m,ok c01,m-2026-07-01,no",
    ],
)
def test_a_recorded_lane_takes_the_rows_that_would_match_on_a_receipt(recorded, rows):
    assert recorded(rows) == ["pass", "pass"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("c01,m-mini,ok", 'no row has the model "m"'),
        ("c01,m-20260701,ok c01,m-20260901,ok", "m-20260701 and m-20260901"),
    ],
)
def test_a_recorded_lane_takes_no_other_model_and_picks_no_snapshot(recorded, rows, said):
    with pytest.raises(UserError, match=said):
        recorded(rows)
