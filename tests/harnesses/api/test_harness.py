"""The api harness against a real server."""

import base64
import json
import socket
import time
from email.utils import formatdate
from itertools import repeat

import pytest

from bakeoff import limits
from support.agents import everything_stored
from support.provider import Answer, Raw, event

STREAM = {"content-type": "text/event-stream"}


@pytest.fixture
def ask(project, provider, monkeypatch):
    """Runs one cell, with no retry, and returns its row."""
    for name in ("OPENAI", "OPENROUTER", "ANTHROPIC", "GEMINI", "DEEPSEEK"):
        monkeypatch.setenv(f"{name}_API_KEY", f"key-for-{name}")
    project.case("one")

    def run(reply="ok", model="a", **settings):
        provider.respond = reply if callable(reply) else lambda call: reply
        project.configure(lanes={"a": project.lane(model, **settings)}, attempts=1)
        return project.run()[0]

    return run


def failure(row):
    return row["status"], row["failure_type"], row["failure_detail"]


def dripping(first, line):
    yield first
    for piece in repeat(line):
        time.sleep(0.02)
        yield piece


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("wire", ["openai", "anthropic", "responses"])
def test_each_wire_gives_the_answer_and_its_tokens(ask, project, wire, stream):
    row = ask(wire=wire, stream=stream)
    assert (row["status"], row["identity"], row["input_tokens"], row["output_tokens"]) == ("pass", "match", 10, 20)
    attempt = project.record("run", "one")["attempts"][0]
    assert (attempt["reply"]["first_token_s"] is not None) == stream
    assert "Question one" in (project.evidence / attempt["log"]).read_text()


def test_a_production_request_is_reproduced(ask, project, provider):
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    project.case("one", "Now this", messages=history)
    shape = {"type": "json_object"}
    settings = {"effort": "low", "temperature": 0, "max_tokens": 50, "response_format": shape, "system": "Be brief."}
    ask(provider="openai", extra_body={"seed": 7, "stream_options": None}, headers={"X-App": "mine"}, **settings)
    call = provider.calls[0]
    assert (call.headers["authorization"], call.headers["x-app"]) == ("Bearer key-for-OPENAI", "mine")
    assert call.body == {
        "model": "a",
        "messages": [{"role": "system", "content": "Be brief."}, *history, {"role": "user", "content": "Now this"}],
        "temperature": 0,
        "max_completion_tokens": 50,
        "response_format": shape,
        "reasoning_effort": "low",
        "stream": True,
        "seed": 7,
    }


def test_anthropic_gets_its_own_spelling(ask, provider):
    shape = {"type": "json_schema", "json_schema": {"name": "x", "schema": {"type": "object"}}}
    ask(provider="anthropic", effort="high", system="Be brief.", response_format=shape)
    call = provider.calls[0]
    assert (call.path, call.headers["x-api-key"], call.body["system"]) == (
        "/v1/messages",
        "key-for-ANTHROPIC",
        "Be brief.",
    )
    assert call.body["output_config"] == {
        "effort": "high",
        "format": {"type": "json_schema", "schema": {"type": "object"}},
    }
    assert "temperature" not in call.body and call.body["max_tokens"] > 0


@pytest.mark.parametrize(
    ("wire", "kinds"), [("openai", ["text", "file", "image_url"]), ("anthropic", ["document", "image", "text"])]
)
def test_text_inputs_go_into_the_prompt_and_others_with_it(ask, project, provider, wire, kinds):
    project.write("cases/one/inputs/notes.txt", "the ledger")
    project.write("cases/one/inputs/a scan.PDF", b"%PDF" * 100)
    project.write("cases/one/inputs/photo.png", b"\x89PNG")
    ask(wire=wire)
    parts = provider.calls[0].prompt
    assert [part["type"] for part in parts] == kinds
    assert "the ledger" in parts[kinds.index("text")]["text"]
    assert base64.b64encode(b"%PDF" * 100).decode() in json.dumps(parts)


@pytest.mark.parametrize("text", ["{# x {{y}} {% z", "  spaces\r\n\u2028 and 日本語 😀\n"])
def test_text_passes_unchanged_both_ways(ask, project, text):
    project.case("one", "{# x {{y}} {% z", verbatim="all")
    chunk = {"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]}
    assert ask(Raw(200, f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n", STREAM))["answer"] == text
    assert project.provider.calls[0].prompt == "{# x {{y}} {% z"


def test_half_a_surrogate_pair_is_saved_and_a_split_pair_is_joined(ask, project):
    assert ask("a\udc00b")["answer"] == "a\ufffdb"
    assert ask("\ud83d\ude00", model="b")["answer"] == "😀"


def test_tool_calls_become_the_answer_when_there_is_no_text(ask):
    pieces = [{"name": "refund", "arguments": '{"order'}, {"arguments": '": 7}'}]
    chunks = [{"choices": [{"delta": {"tool_calls": [{"index": 0, "function": piece}]}}]} for piece in pieces]
    row = ask(Raw(200, [*map(event, chunks), "data: [DONE]\n\n"], STREAM))
    assert json.loads(row["answer"]) == [{"name": "refund", "arguments": {"order": 7}}]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Answer("", finish="length"), ("fail", "model", "cut_off")),
        (Answer("", finish="content_filter"), ("fail", "model", "refusal")),
        (Raw(400, '{"error": {"code": "context_length_exceeded"}}'), ("fail", "model", "context_overflow")),
        (Raw(403, '{"error": {"message": "Your input was flagged"}}'), ("fail", "model", "refusal")),
        (Raw(403, '{"error": {"message": "Your account has been flagged"}}'), ("error", "setup", "auth")),
        (Raw(413, "<html>Request Entity Too Large</html>"), ("error", "setup", "bad_request")),
        (Raw(400), ("error", "setup", "bad_request")),
        (Raw(401), ("error", "setup", "auth")),
        (Raw(402), ("error", "setup", "billing")),
        (Raw(404, "<html>"), ("error", "setup", "not_found")),
        (Raw(307, "", {"location": "/elsewhere"}), ("error", "setup", "redirect")),
        (Raw(429), ("error", "provider", "rate_limit")),
        (Raw(200, '{"error": {"code": 502, "message": "down"}}'), ("error", "provider", "server_error")),
        (Answer("ok", finish="error"), ("error", "provider", "server_error")),
        (Raw(200, event({"choices": [{"delta": {"content": "ok"}}]}), STREAM), ("error", "provider", "broken_reply")),
        (Raw(200, "<html>Sign in</html>"), ("error", "provider", "broken_reply")),
        (Raw(200, '{"choices": [7]}'), ("error", "provider", "broken_reply")),
        (Raw(200, "[" * 100_000), ("error", "provider", "broken_reply")),
    ],
)
def test_each_failure_lies_on_its_layer(ask, reply, expected):
    assert failure(ask(reply, resends=0)) == expected


def test_a_closed_port_is_the_providers_error(ask):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        row = ask(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1", resends=0)
    assert failure(row) == ("error", "provider", "unreachable")


@pytest.mark.parametrize("line", ["\n", ": keep-alive\n\n"])
def test_endless_keep_alives_end_at_the_limit_as_the_providers_fault(ask, line):
    assert failure(ask(Raw(200, dripping("\n", line)), timeout_s=0.5)) == ("error", "provider", "timeout")


def test_a_model_that_is_still_writing_at_the_limit_has_failed(ask, provider, clock):
    endless = clock.steadily(event({"model": "a", "choices": [{"delta": {"reasoning": "hm"}}]}), 600)
    assert failure(ask(Raw(200, endless, STREAM), timeout_s=600)) == ("fail", "model", "timeout")
    assert failure(ask("ok", timeout_s=300)) == ("fail", "model", "timeout")
    assert ask("ok", timeout_s=900)["status"] == "pass"
    assert provider.new_calls() == 2


def test_a_reply_past_the_size_limit_is_refused(ask, monkeypatch, provider):
    monkeypatch.setattr(limits, "REPLY_BYTES", 100_000)
    assert failure(ask(Raw(200, repeat("x" * 10_000)))) == ("error", "provider", "too_large")
    assert provider.new_calls() == 1


@pytest.mark.parametrize(
    "header", [lambda: "1", lambda: formatdate(time.time() + 3, usegmt=True)], ids=["seconds", "date"]
)
def test_retry_after_is_obeyed_and_the_resend_is_no_attempt(ask, provider, header):
    row = ask(lambda call: Raw(429, headers={"Retry-After": header()}) if call.number == 1 else "ok")
    assert provider.calls[1].at - provider.calls[0].at >= 1
    assert (row["first_try"], row["attempts"], row["input_tokens"]) == (True, 1, 10)


@pytest.mark.parametrize(("wait", "calls"), [("0", 4), ("3600", 1)])
def test_resending_is_bounded(ask, provider, wait, calls):
    assert failure(ask(Raw(503, headers={"Retry-After": wait}))) == ("error", "provider", "server_error")
    assert provider.new_calls() == calls


@pytest.mark.parametrize(
    ("reported", "identity"),
    [("a", "match"), ("a-2026-07-01", "match"), ("a-mini", "mismatch"), ("b", "mismatch"), (None, "unverified")],
)
def test_identity_comes_from_the_reply(ask, project, reported, identity):
    row = ask(Answer("ok", model=reported))
    assert (row["identity"], row["status"]) == (identity, "error" if identity == "mismatch" else "pass")
    receipt = project.record("receipt", "one")["attempts"][0]
    assert (receipt["requested_model"], receipt["sent_models"]) == ("a", ["a"])
    assert receipt["model_source"] == (reported and "response.model")


def test_a_server_that_only_echoes_proves_nothing(ask):
    assert ask(provider="ollama")["identity"] == "unverified"


def test_serving_hosts_are_recorded_and_a_mix_and_a_broken_pin_are_flagged(ask, project, provider):
    project.configure(repeats=2)
    ask(
        lambda call: Answer("ok", extra={"provider": ["Together", "DeepInfra"][call.number % 2]}),
        provider="openrouter",
        host="deepinfra",
    )
    assert provider.calls[0].body["provider"] == {
        "only": ["deepinfra"],
        "allow_fallbacks": False,
        "require_parameters": True,
    }
    summary = project.summary()
    assert summary["lanes"]["a"]["hosts"] == {"DeepInfra": 1, "Together": 1}
    assert "mixed_hosts" in {warning["kind"] for warning in summary["warnings"]}
    assert "broken pin" in json.dumps(summary["warnings"])


def test_two_lanes_served_by_one_model_are_no_comparison(project, provider):
    provider.respond = lambda call: Answer("ok", model="a")
    project.case("one")
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b", accept_models=["a"])})
    project.run()
    versus = project.summary()["versus_baseline"]["b"]
    assert (versus["comparison"], versus["decision"]) == ("confounded", "no_decision")


USAGE = {
    "prompt_tokens": 10,
    "completion_tokens": 20,
    "prompt_tokens_details": {"cached_tokens": 5},
    "completion_tokens_details": {"reasoning_tokens": 8},
}
PRICE = {"input": 1e6, "output": 2e6}


@pytest.mark.parametrize(
    ("usage", "settings", "charge", "source"),
    [
        (USAGE, {"price": PRICE}, 50, "price"),
        (USAGE, {"price": PRICE | {"cache_read": 1e5}}, 45.5, "price"),
        (USAGE | {"cost": 0.25}, {"price": PRICE}, 0.25, "bill"),
        (USAGE | {"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": 4}}, {}, 5, "bill"),
        (USAGE | {"total_tokens": 130}, {"price": PRICE}, 250, "price"),
        (
            {"input_tokens": 5, "cache_read_input_tokens": 5, "output_tokens": 20},
            {"price": PRICE, "wire": "anthropic"},
            50,
            "price",
        ),
        (
            USAGE,
            {"model": "gpt-4o-mini", "provider": "openai"},
            (5 * 0.15 + 5 * 0.075 + 20 * 0.6) / 1e6,
            "genai-prices",
        ),
        (USAGE, {"model": "gpt-4o-mini", "provider": "vllm"}, None, "unknown"),
        (None, {"price": PRICE}, None, "unknown"),
        (USAGE, {}, None, "unknown"),
        (USAGE | {"cost": -1}, {"price": {"input": -1, "output": -1}}, None, "unknown"),
    ],
)
def test_cost_says_where_it_came_from_and_unknown_is_never_zero(ask, project, usage, settings, charge, source):
    row = ask(Answer("ok", usage=usage), **settings)
    assert row["provider_charge"] == (charge and pytest.approx(charge))
    assert project.record("run", "one")["charge"]["sources"] == [source]


@pytest.mark.parametrize(
    ("key", "is_secret"),
    [
        ("anything", False),
        ("not-needed", False),
        ("LM_Studio", False),
        ("sk-no-key-required", False),
        ("anything-7Qx2", True),
    ],
)
def test_a_placeholder_stays_in_an_answer_and_a_key_is_taken_out_with_a_note(
    project, provider, monkeypatch, key, is_secret
):
    monkeypatch.setenv("SOME_KEY", key)
    provider.respond = lambda call: f"Is there {key} else?"
    project.case("one")
    project.configure(attempts=1, lanes={"a": project.lane("a", api_key_env="SOME_KEY", stream=False)})
    assert project.run()[0]["answer"] == f"Is there {'[redacted]' if is_secret else key} else?"
    stored = everything_stored(project)
    assert (key not in stored, "A secret was taken out of the answer" in stored) == (is_secret, is_secret)
