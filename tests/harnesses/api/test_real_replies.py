"""What bakeoff makes of real providers' replies: the recorded ones, and more of each kind."""

import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest

import bakeoff
from support.project import BAKEOFF
from support.provider import Answer, Raw, event

TOKENS = {"prompt_tokens": 100_000, "completion_tokens": 100_000}


def priced_today(exchange):
    """An expected list price is that of the day it names, but a replay pays what the list gives for today."""
    truth, basis = exchange["truth"], exchange.get("cost_basis") or ""
    if truth.get("cost_usd") and basis.startswith("genai-prices"):
        _, host, day = basis.split(", ")
        usage = genai_prices.Usage(**{name: count for name, count in truth.items() if name.endswith("_tokens")})
        model = truth.get("reported_model") or exchange["requested_model"]
        then, today = (
            genai_prices.calc_price(usage, model, provider_id=host, genai_request_timestamp=moment).total_price
            for moment in (datetime.fromisoformat(f"{day}T12:00Z"), datetime.now(UTC))
        )
        truth["cost_usd"] *= float(today / then)
    return exchange


def test_every_recorded_reply_is_read_right(reference_data, tmp_path):
    recorded, exchanges = reference_data / "provider-replies", tmp_path / "exchanges.jsonl"
    lines = (recorded / exchanges.name).read_bytes().splitlines()
    exchanges.write_text("\n".join(json.dumps(priced_today(json.loads(line))) for line in lines))
    replay = [sys.executable, recorded / "replay.py", exchanges, "--bakeoff", *BAKEOFF]
    done = subprocess.run(replay, capture_output=True, text=True)
    assert "137 of 137 exchanges are right" in done.stdout, done.stdout + done.stderr


@pytest.fixture
def ask(project, provider, monkeypatch):
    """Runs one cell, and returns its receipt."""
    monkeypatch.setenv("MOCK_KEY", "made-up-key")
    project.case("one")

    def run(reply, model="a", **settings):
        provider.respond = lambda call: reply
        lane = project.lane(model, api_key_env="MOCK_KEY", resends=0, **settings)
        project.configure(lanes={"a": lane}, attempts=1)
        project.run()
        return project.record("receipt", "one")["attempts"][-1]

    return run


OPENAI, ANTHROPIC = {"model": "gpt-5", "provider": "openai"}, {"provider": "anthropic", "stream": False}
HAIKU = ANTHROPIC | {"model": "claude-haiku-4-5"}
SEARCHED = {"server_tool_use": {"web_search_requests": 3}}
PRICE = {"input": 1, "output": 1}


@pytest.mark.parametrize(
    ("lane", "extra", "usage", "usd"),
    [
        (OPENAI, {"service_tier": "default"}, {}, 1.125),
        (OPENAI, {"service_tier": "flex"}, {}, 0.5625),
        (OPENAI | {"wire": "responses"}, {"service_tier": "priority"}, {}, 2.25),
        (OPENAI | {"extra_body": {"service_tier": "priority"}}, {}, {}, 2.25),
        (OPENAI | {"extra_body": {"service_tier": "priority"}}, {"service_tier": "default"}, {}, 1.125),
        (OPENAI, {"service_tier": "scale"}, {}, None),
        (OPENAI | {"provider": "azure"}, {"service_tier": "priority"}, {}, None),
        (OPENAI | {"model": "gpt-4o-search-preview"}, {}, {}, None),
        ({"model": "gpt-5"}, {}, {}, None),
        ({"model": "gpt-5", "provider": "our-gateway"}, {}, {}, None),
        ({"model": "gpt-oss-120b", "provider": "vllm"}, {}, {}, None),
        ({"model": "gpt-oss-120b", "provider": "Cerebras"}, {}, {}, 0.11),
        (ANTHROPIC | {"model": "claude-opus-5"}, {}, {"speed": "standard"}, 3),
        (ANTHROPIC | {"model": "claude-opus-5"}, {}, {"speed": "fast"}, 6),
        (HAIKU, {}, {"inference_geo": "us"}, None),
        (HAIKU, {}, {"iterations": [{"type": "compaction"}, {"type": "message"}]}, None),
        (HAIKU, {}, SEARCHED, 0.63),
        (HAIKU | {"price": PRICE}, {}, SEARCHED, 0.23),
        ({"price": PRICE}, {}, SEARCHED, None),
        ({"price": PRICE | {"web_searches": 5}}, {}, SEARCHED, 0.215),
        ({"wire": "responses", "price": PRICE}, {}, {"cost_in_usd_ticks": 5e9}, 0.5),
        ({}, {}, {"cost": {"total_cost": 0.25}}, 0.25),
    ],
)
def test_a_charge_is_the_hosts_own_for_how_it_served_the_request_or_else_unknown(ask, lane, extra, usage, usd):
    charge = ask(Answer("ok", extra=extra, usage=TOKENS | usage), **lane)["charge"]
    assert charge["usd"] == (usd and pytest.approx(usd))


def test_searches_on_the_responses_wire_are_charged(ask):
    searches = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page", "search")]
    output = [*searches, {"type": "message", "content": [{"type": "output_text", "text": "ok"}]}]
    reply = {"status": "completed", "output": output, "usage": {"input_tokens": 8000, "output_tokens": 0}}
    assert ask(Raw(200, json.dumps(reply)), **OPENAI, wire="responses")["charge"]["usd"] == pytest.approx(0.01 + 0.02)


@pytest.mark.parametrize(
    ("lane", "priced"),
    [
        ({"model": "gpt-5", "base_url": "https://api.openai.com/v1"}, True),
        ({"model": "gpt-5", "base_url": "https://api.groq.com/openai/v1", "provider": "openai"}, False),
        ({"model": "gpt-5", "base_url": "https://models.example.com/v1"}, False),
        ({"model": "openai/gpt-oss-120b", "base_url": "https://api.novita.ai/openai"}, True),
        ({"model": "grok-3-mini", "provider": "xAI"}, True),
    ],
)
def test_the_plan_takes_the_price_list_of_the_host_at_the_address(project, lane, priced):
    project.case("one")
    project.configure(lanes={"a": lane})
    assert (bakeoff.plan(project.folder)["estimated_usd"] is not None) == priced


@pytest.mark.parametrize(("provider_name", "usd"), [("openai", 7), ("azure", 1.125), ("our-gateway", None)])
def test_a_stored_list_price_stands_unless_it_was_another_vendors(ask, project, provider, provider_name, usd):
    lane = OPENAI | {"provider": provider_name}
    ask(Answer("ok", usage=TOKENS), **lane)
    (path,) = project.evidence.rglob("attempt*.json")
    attempt = json.loads(path.read_bytes())
    (request,) = attempt["reply"]["requests"]
    request.pop("price_list", None)
    request.update(list_usd=7, list_model="gpt-5")
    path.unlink()
    path.write_text(json.dumps(attempt))
    shutil.rmtree(project.results)
    assert ask("", **lane)["charge"]["usd"] == usd
    assert len(provider.calls) == 1


def ended(reason, native=None):
    choice = {"message": {"content": "ok"}, "finish_reason": reason, "native_finish_reason": native}
    return Raw(200, json.dumps({"model": "a", "choices": [choice]}))


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (ended("abort"), "provider.server_error"),
        (ended("insufficient_system_resource"), "provider.server_error"),
        (ended("SAFETY"), "model.refusal"),
        (ended("content-filter"), "model.refusal"),
        (ended("MAX_TOKENS"), "model.cut_off"),
        (ended("stop", "RECITATION"), "model.refusal"),
        (ended("error", "MALFORMED_FUNCTION_CALL"), "model.bad_call"),
        (ended("length", "STOP"), "model.cut_off"),
        (ended("stop", "its_own_word"), None),
        (ended("EOS"), None),
    ],
)
def test_finish_reasons_of_any_provider(ask, project, reply, outcome):
    assert not ask(reply)["warnings"]
    failure = project.record("run", "one")["failure"]
    assert (failure and f"{failure['layer']}.{failure['detail']}") == outcome


def test_an_unknown_finish_reason_is_recorded_and_shown(ask, project):
    assert ask(ended("OTHER"))["facts"]["unknown_finish_reason"] == "OTHER"
    assert project.rows()[0]["status"] == "pass"
    assert any('the finish reason "OTHER" is not' in warning["message"] for warning in project.summary()["warnings"])


def test_a_stream_that_repeats_the_text_so_far_beside_each_piece(ask, project):
    steps = [("o", "o", None), ("k", "ok", None), ("", "ok", "stop")]
    choices = [{"delta": {"content": d}, "message": {"content": m}, "finish_reason": r} for d, m, r in steps]
    ask(Raw(200, [event({"choices": [choice]}) for choice in choices]))
    assert project.rows()[0]["status"] == "pass"
