import http.client
import itertools
import json
import socket
import threading
from contextlib import contextmanager, suppress

import httpx2
import pytest

from bakeoff.harnesses.relay.relay import Relay
from support.agent_provider import KEY
from support.agents import attempt, everything_stored, job_for
from support.waiting import wait_until

ASK = {"model": "m", "messages": [], "stream": True}
CLIENT = """
import json, os, urllib.request as http
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
for model in os.environ["MODELS"].split():
    body = json.dumps({"model": model}).encode()
    http.urlopen(http.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)).read()
open("env.txt", "w").write(str(os.environ).replace("dummy", "seen"))
print("ok")
"""


@pytest.fixture
def relayed(project, upstream):
    project.cases(1)

    @contextmanager
    def relayed(**lane):
        route = {"model": "m", "harness": "command", "command": ["true"], "api_key_env": "MOCK_KEY"}
        project.configure(lanes={"a": route | {"base_url": upstream.url} | lane})
        comparison = project.comparison()
        job = job_for(project, comparison)
        relay = Relay(comparison.lanes[0], comparison.lanes[0].base_url, job, threading.Event())
        headers = {"authorization": f"Bearer {relay.token}"}
        with httpx2.Client(
            base_url=relay.url.removesuffix("/v1"), headers=headers, trust_env=False, timeout=60
        ) as client:
            try:
                yield relay, client
            finally:
                relay.requests = relay.close()
                job.log.close()

    return relayed


@pytest.fixture
def client_lane(project, upstream):
    project.cases(1)
    project.write("client.py", CLIENT)
    command = {"model": "m", "harness": "command", "command": ["python", "client.py"], "env": {"MODELS": "m m"}}
    return command | {"base_url": upstream.url, "api_key_env": "MOCK_KEY"}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", {"reasoning_effort": "low"}),
        ("/v1/responses", {"reasoning": {"effort": "low"}}),
        ("/v1/messages", {"output_config": {"effort": "low"}}),
        ("/v1beta/models/m:streamGenerateContent", {"generationConfig": {"thinkingConfig": {"thinkingLevel": "LOW"}}}),
    ],
)
def test_each_format_gives_model_effort_host_and_usage(relayed, upstream, path, body):
    upstream.served_model = "other"
    with relayed(base_url=upstream.url.removesuffix("/v1")) as (relay, client):
        assert "FINAL ANSWER" in client.post(path, json=ASK | body).text
    [request] = relay.requests
    assert (request.sent_model, request.sent_effort, request.reported_model) == ("m", "low", "other")
    assert request.host in upstream.url
    assert (request.usage.input_tokens, request.usage.cache_read_tokens, request.usage.output_tokens) == (1000, 400, 50)
    assert upstream.seen[0].headers["authorization"] == f"Bearer {KEY}"
    assert relay.token not in str(upstream.seen)


def test_it_forwards_only_requests_to_a_model_that_carry_the_token(relayed, upstream):
    with relayed() as (relay, client):
        statuses = [
            client.post("/v1/chat/completions", json=ASK, headers={"authorization": "Bearer wrong"}).status_code,
            client.post("/v1/batches", json=ASK).status_code,
            client.post("/other/chat/completions", json=ASK).status_code,
            client.delete("/v1/models/m").status_code,
            client.post("/v1/chat/completions", content=b"[").status_code,
        ]
    assert statuses == [401, 403, 403, 403, 400]
    assert (upstream.seen, relay.requests) == ([], ())


def test_a_reply_is_passed_on_while_it_is_still_being_written(relayed, upstream):
    first_was_read = threading.Event()

    def script(handler):
        handler.begin()
        handler.event({"choices": [{"delta": {"content": "first"}}]})
        handler.event({"choices": [{"delta": {"content": str(first_was_read.wait(30))}, "finish_reason": "stop"}]})

    upstream.script = script
    with relayed() as (_, client), client.stream("POST", "/v1/chat/completions", json=ASK) as response:
        lines = response.iter_lines()
        assert "first" in next(lines)
        first_was_read.set()
        assert "True" in "".join(lines)


def test_a_whole_reply_to_a_chunked_request_is_recorded(relayed, upstream):
    reply = {"model": "m", "provider": "Host", "choices": [{"message": {"content": "hi"}}]}
    upstream.script = lambda handler: handler.send_json(200, reply | {"usage": {"prompt_tokens": 3, "cost": 0.25}})
    with relayed() as (relay, client):
        assert client.post("/v1/chat/completions", content=iter([b'{"model"', b': "m"}'])).json()["model"] == "m"
    assert [(request.host, request.billed_usd) for request in relay.requests] == [("Host", 0.25)]


def test_it_adds_the_lanes_settings_pin_and_headers(relayed, upstream):
    settings = {"temperature": 0, "max_tokens": 9, "extra_body": {"seed": 1}, "headers": {"X-Team": "${MOCK_KEY}"}}
    with relayed(provider="openrouter", host="deepinfra", **settings) as (_, client):
        client.post("/v1/chat/completions", json=ASK | {"max_tokens": 1000})
    pin = {"only": ["deepinfra"], "allow_fallbacks": False, "require_parameters": True}
    assert upstream.seen[0].body == ASK | {"temperature": 0, "max_tokens": 9, "seed": 1, "provider": pin}
    assert upstream.seen[0].headers["x-team"] == KEY


def test_a_passing_fault_is_resent_without_the_agent_noticing(relayed, upstream):
    upstream.statuses = iter([503])
    with relayed() as (relay, client):
        assert client.post("/v1/chat/completions", json=ASK).status_code == 200
    assert [(request.status, request.served) for request in relay.requests] == [(503, False), (200, True)]
    assert (relay.fatal, relay.failure) == (None, None)


def _slow_down(handler, seconds):
    handler.server.provider.script = None
    handler.begin(429, "application/json", **{"retry-after": str(seconds)})


def test_a_request_that_the_agent_gave_up_while_it_waited_is_not_sent(relayed, upstream, clock):
    upstream.script = lambda handler: _slow_down(handler, 100)
    with relayed() as (relay, client):
        impatient = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
        impatient.request("POST", "/v1/chat/completions", json.dumps(ASK), {"authorization": f"Bearer {relay.token}"})
        impatient.close()
        wait_until(relay.waited_s)
        assert client.post("/v1/chat/completions", json=ASK).status_code == 200
    assert [request.status for request in relay.requests] == [429, 200]


def test_an_agents_wait_is_not_its_time(project, client_lane, upstream, clock):
    upstream.script = lambda handler: _slow_down(handler, 100)
    project.configure(lanes={"a": client_lane | {"timeout_s": 90}}, attempts=1)
    [row] = project.run()
    assert row["status"] == "pass" and row["duration_s"] < 90


def test_a_key_that_the_provider_echoes_does_not_reach_the_agent(relayed, upstream, project):
    upstream.statuses = itertools.repeat(401)
    with relayed() as (relay, client):
        assert "Bearer [redacted]" in client.post("/v1/chat/completions", json=ASK).text
    assert (relay.fatal.layer, relay.fatal.detail) == ("setup", "auth")
    assert KEY not in relay.fatal.message + everything_stored(project)


def test_a_redirect_is_not_followed(relayed, upstream):
    upstream.script = lambda handler: handler.begin(307, location=f"{upstream.url}/elsewhere")
    with relayed() as (relay, client):
        assert "location" not in client.post("/v1/chat/completions", json=ASK).headers
    assert (len(upstream.seen), relay.fatal.detail) == (1, "redirect")


def test_closing_it_hangs_up_on_the_provider(relayed, upstream):
    hung_up = threading.Event()

    def script(handler):
        handler.begin()
        handler.event({"model": "m", "choices": [{"delta": {"content": "first"}}]})
        if not handler.connection.recv(1):
            hung_up.set()

    upstream.script = script
    with relayed() as (relay, client), client.stream("POST", "/v1/chat/completions", json=ASK) as response:
        next(response.iter_lines())
    assert hung_up.wait(30)
    assert [(request.served, request.usage) for request in relay.requests] == [(True, None)]


def test_a_command_reaches_its_provider_without_ever_holding_the_key(project, client_lane):
    project.configure(lanes={"a": client_lane | {"pass_env": ["MOCK_KEY"]}})
    [row] = project.run()
    assert (row["status"], row["identity"], row["input_tokens"]) == ("pass", "match", 2000)
    assert "relay-" in everything_stored(project)
    assert "seen-key" not in everything_stored(project)


def test_a_helper_model_and_a_dropped_effort_are_caught(project, client_lane):
    project.configure(lanes={"a": client_lane | {"env": {"MODELS": "m small"}, "effort": "high"}})
    assert project.run()[0]["identity"] == "mismatch"
    assert "effort high was asked for" in json.dumps(project.record("receipt", "c01"))


def test_the_budget_stops_an_agent_between_two_requests(project, client_lane, upstream):
    lane = client_lane | {"env": {"MODELS": "m " * 20}, "price": {"input": 1000, "output": 0}}
    project.configure(lanes={"a": lane}, budget_usd=2.5)
    [row] = project.run()
    assert (row["status"], row["failure_detail"], len(upstream.seen)) == ("error", "budget", 3)


def _blank_lines(handler, clock):
    handler.begin()
    clock.skip(900)
    while not threading.Event().wait(0.05):
        try:
            handler.wfile.write(b"\n")
        except OSError:
            return


def _one_reply_then_blank_lines(handler, clock):
    if len(handler.server.provider.seen) > 1:
        return _blank_lines(handler, clock)
    return handler.send_json(200, {"choices": [{"message": {"content": "hi"}}]})


def _endless_text(handler, clock):
    handler.begin()
    with suppress(OSError):
        for piece in clock.steadily({"choices": [{"delta": {"content": "more"}}]}, 900):
            handler.event(piece)


def _overflow(handler, clock):
    handler.send_json(400, {"error": {"message": "This model's maximum context length is 8 tokens"}})


def _half_a_reply(handler, clock):
    handler.begin()
    handler.event({"choices": [{"delta": {"content": "half"}}]})


@pytest.mark.parametrize(
    ("script", "layer", "detail"),
    [
        (_blank_lines, "provider", "timeout"),
        (_one_reply_then_blank_lines, "provider", "timeout"),
        (_endless_text, "model", "timeout"),
        (_overflow, "model", "context_overflow"),
        (_half_a_reply, "provider", "broken_reply"),
    ],
)
def test_the_relay_places_a_failure_that_the_command_only_crashes_on(
    project, client_lane, upstream, clock, script, layer, detail
):
    upstream.script = lambda handler: script(handler, clock)
    failure = attempt(project, **client_lane, timeout_s=900).failure
    assert (failure.layer, failure.detail) == (layer, detail)


def test_a_compacted_conversation_is_passed_on_whole_and_counted(relayed, upstream):
    output = [{"type": "message", "role": "user", "content": "Hi"}, {"type": "compaction", "encrypted_content": "x"}]
    compacted = {"object": "response.compaction", "output": output, "usage": {"input_tokens": 9, "output_tokens": 2}}
    upstream.script = lambda handler: handler.send_json(200, compacted)
    with relayed() as (relay, client):
        assert client.post("/v1/responses/compact", json={"model": "m", "input": []}).json() == compacted
    [request] = relay.requests
    assert (relay.failure, request.lost, request.usage.input_tokens) == (None, False, 9)


def test_a_provider_that_is_down_is_the_providers_error(project, client_lane):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        lane = client_lane | {"base_url": f"http://127.0.0.1:{unheard.getsockname()[1]}/v1", "resends": 0}
        failure = attempt(project, **lane).failure
    assert (failure.layer, failure.detail) == ("provider", "unreachable")
