"""A run against a provider that limits its rate, is spent, or is down."""

import json
import os
import pty
import re
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress

import pytest

from bakeoff.harnesses import traffic
from bakeoff.harnesses.pace import Pace
from support.judging import fair
from support.limits import Bucket
from support.project import BAKEOFF
from support.provider import Provider, Raw
from support.waiting import wait_until


def refusal(status=429, wait=None, **error):
    return Raw(status, json.dumps({"error": {"message": "No."} | error}), {"retry-after": str(wait)} if wait else {})


def endings(rows):
    return Counter(row["failure_detail"] or row["status"] for row in rows)


@pytest.fixture
def other():
    server = Provider()
    yield server
    server.close()


@pytest.fixture
def quick_backoff(monkeypatch):
    monkeypatch.setattr(traffic, "_FIRST_BACKOFF_S", 0.02)
    monkeypatch.setattr(traffic, "_LONGEST_BACKOFF_S", 0.1)


def test_two_lanes_and_the_judge_all_finish_under_one_limit(project, provider):
    admits = Bucket(40, 8)

    def respond(call):
        with provider.lock:
            admitted = admits(time.monotonic())
        return refusal(wait=0.2) if not admitted else fair(call) if call.model == "umpire" else "ok"

    provider.respond = respond
    project.cases(20)
    project.configure(lanes={name: project.lane(name) for name in "ab"}, judge=project.lane("umpire"), concurrency=32)
    rows = project.run()
    assert {(row["status"], row["attempts"], row["judge_status"]) for row in rows} == {("pass", 1, "judged")}


@pytest.fixture
def paused(project, monkeypatch):
    """Lanes `a` and `b` take their keys from KEY_A and KEY_B. The event is set once bakeoff has read a 429."""
    event, pause = threading.Event(), Pace.pause
    monkeypatch.setattr(Pace, "pause", lambda *given, **named: (pause(*given, **named), event.set()))
    monkeypatch.setenv("KEY_A", "the-first-key")
    project.cases(2)
    lanes = {"a": project.lane("a", api_key_env="KEY_A"), "b": project.lane("b", api_key_env="KEY_B", concurrency=1)}
    project.configure(lanes=lanes, concurrency=3)
    return event


def calls_of(provider, model):
    return [call for call in provider.calls if call.model == model]


def test_a_pause_holds_for_all_lanes_with_that_key(project, provider, paused, monkeypatch):
    monkeypatch.setenv("KEY_B", "the-first-key")
    provider.respond = lambda call: refusal(wait=1) if call is refused(provider) else paused.wait(120) and "ok"
    assert endings(project.run()) == {"pass": 4}
    assert calls_of(provider, "b")[1].at >= refused(provider).at + 1


def refused(provider):
    return next(iter(calls_of(provider, "a")), None)


def test_a_pause_does_not_hold_for_another_key(project, provider, paused, monkeypatch):
    def respond(call):
        if call.model == "b":
            return paused.wait(120) and "ok"
        if call is refused(provider):
            wait_until(lambda: len(calls_of(provider, "a")) == 2)
            return refusal(wait=100)
        wait_until(lambda: len(calls_of(provider, "b")) == 2)
        return refusal(402)  # which ends the wait

    monkeypatch.setenv("KEY_B", "another-key")
    provider.respond = respond
    assert [row["status"] for row in project.run()] == ["error", "pass"] * 2
    assert calls_of(provider, "b")[1].at < refused(provider).at + 100


def test_waiting_uses_up_no_resend_and_none_of_the_models_time(project, provider, clock):
    provider.respond = lambda call: refusal(wait=20) if call.number <= 5 else "ok"
    project.case("one")
    project.configure(lanes={"a": project.lane("a", resends=1, timeout_s=60, outage_s=600)})
    [row] = project.run()
    assert (row["first_try"], provider.new_calls()) == (True, 6)
    assert row["duration_s"] < 60 < provider.calls[-1].at - provider.calls[0].at


@pytest.mark.parametrize("status", [429, 503, 529])
def test_no_resends_means_one_request(project, provider, status):
    provider.respond = lambda call: "ok" if call.number == 1 else refusal(status, wait=0.05)
    project.cases(4)
    project.configure(lanes={"a": project.lane("a", resends=0)})
    project.run()
    assert Counter(call.prompt for call in provider.calls) == {f"Question c0{n}": 1 for n in range(1, 5)}


def test_headers_that_show_an_empty_allowance_pause_the_next_request(project, provider):
    body = json.dumps({"model": "a", "choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]})
    headers = {"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "700ms"}
    provider.respond = lambda call: Raw(200, body, headers)
    project.cases(2)
    project.run()
    assert provider.calls[1].at - provider.calls[0].at >= 0.7


GEMINI_DAY = {"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}, {"retryDelay": "1s"}]}


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (refusal(wait=3600), r"Run again after \d{4}-\d\d-\d\d \d\d:\d\d"),
        (refusal(message="Limit 100000 on tokens per day (TPD). Please try again in 1h2m3s."), "Run again after"),
        (refusal(type="insufficient_quota"), "Add credit"),
        (refusal(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "Add credit"),
        (refusal(402), "Add credit"),
        (refusal(message="Rate limit exceeded: free-models-per-day"), "day's quota"),
        (refusal(message="You exceeded your current quota, check your billing details.", **GEMINI_DAY), "day's quota"),
    ],
)
def test_a_spent_quota_stops_its_lane_at_once_and_says_when_to_come_back(project, provider, reply, advice):
    provider.respond = lambda call: reply if call.model == "a" else "ok"
    project.cases(4)
    project.configure(lanes={name: project.lane(name) for name in "ab"})
    assert [row["status"] for row in project.run()] == ["error", "pass"] * 4
    assert Counter(call.model for call in provider.calls) == {"a": 1, "b": 4}
    for case in ("c01", "c04"):
        assert re.search(advice, project.record("run", case)["failure"]["next_step"])


@pytest.mark.parametrize(
    "message",
    [
        "You exceeded your current quota, check your plan and billing details. PerMinute. Please retry in 0.1s.",
        "Limit 6000 on tokens per minute (TPM). Please try again in 100ms. Upgrade at console/settings/billing",
    ],
)
def test_a_limit_for_the_minute_is_waited_out_though_it_speaks_of_billing(project, provider, message):
    provider.respond = lambda call: refusal(message=message) if call.number == 1 else "ok"
    project.case("one")
    assert project.run()[0]["first_try"]


def test_a_limit_that_lets_nothing_through_ends_the_lane(project, provider):
    provider.respond = lambda call: refusal(wait=0.1)
    project.cases(30)
    project.configure(lanes={"a": project.lane("a", outage_s=0.5)})
    assert set(endings(project.run())) == {"rate_limit", "lane_stopped"}
    assert "let nothing through for 0.5 s" in project.record("run", "c30")["failure"]["message"]


@pytest.mark.parametrize("concurrency", [1, 6])
@pytest.mark.parametrize("status", [500, 502, 503, 529])
def test_an_outage_is_waited_out(project, provider, quick_backoff, status, concurrency):
    def resent():
        return sum(count > 1 for count in Counter(call.prompt for call in provider.calls).values())

    def respond(call):
        if call.number <= 2 or (resent() > 1 and call.at > provider.calls[2].at + 1):
            return "ok"
        if concurrency > 1 and call.prompt in [earlier.prompt for earlier in provider.calls[: call.number - 1]]:
            wait_until(lambda: resent() > 1)  # so that no case is through its resends before another has failed
        return refusal(status)

    provider.respond = respond
    project.cases(10)
    project.configure(concurrency=concurrency)
    rows = project.run()
    # Alone, a 500 may be the fault of its request, until another case fails too.
    assert endings(rows)["pass"] >= (9 if concurrency == 1 and status < 503 else 10)


def test_refused_connections_are_waited_out(project, provider, quick_backoff, monkeypatch):
    monkeypatch.setattr(traffic, "UNPROVEN_S", 0.1)
    body = json.dumps({"model": "a", "choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]})

    def respond(call):
        if call.number == 3:
            provider.go_down(seconds=1)
        return Raw(200, body, {"connection": "close"})

    provider.respond = respond
    project.cases(8)
    assert endings(project.run()) == {"pass": 8}
    assert provider.new_calls() == 8 and provider.calls[3].at - provider.calls[2].at >= 1


def test_an_outage_that_outlasts_its_time_stops_the_lane_and_the_next_run_goes_on(project, provider, quick_backoff):
    provider.respond = lambda call: "ok" if call.number == 1 else refusal(503)
    project.cases(20)
    project.configure(lanes={"a": project.lane("a", outage_s=0.5)})
    assert set(endings(project.run())) == {"pass", "server_error", "lane_stopped"}
    provider.new_calls()
    provider.respond = lambda call: "ok"
    assert (endings(project.run()), provider.new_calls()) == ({"pass": 20}, 19)


def test_an_address_that_never_answered_is_not_waited_for_as_an_outage(project, monkeypatch):
    monkeypatch.setattr(traffic, "UNPROVEN_S", 0.3)
    project.cases(9)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        project.configure(lanes={"a": project.lane("a", base_url=url, outage_s=3600)})
        assert set(endings(project.run())) == {"unreachable", "lane_stopped"}
    failure = project.record("run", "c09")["failure"]
    assert "could not be reached for 0.3 s" in failure["message"] and "base_url" in failure["next_step"]


def test_an_address_that_serves_a_web_page_stops_its_lane_and_costs_nothing(
    project, provider, quick_backoff, monkeypatch
):
    monkeypatch.setattr(traffic, "UNPROVEN_S", 0.3)
    provider.respond = lambda call: Raw(200, "<!doctype html><title>Welcome</title>")
    project.cases(20)
    assert endings(project.run())["lane_stopped"] > 10
    assert "base_url" in project.record("run", "c20")["failure"]["next_step"]
    assert project.record("run", "c01")["charge"]["lost"] == 0


def test_a_request_that_alone_gets_a_500_has_only_its_resends(project, provider, quick_backoff):
    provider.respond = lambda call: refusal(500) if call.prompt.endswith("c02") else "ok"
    project.cases(5)
    assert endings(project.run()) == {"pass": 4, "server_error": 1}
    assert provider.new_calls() == 4 + 4


@pytest.mark.parametrize("how", ["slow", "waiting"])
def test_a_lane_that_is_held_up_leaves_the_other_its_slots(project, provider, other, how):
    fast_done = threading.Event()

    def held_up(call):
        if how == "waiting":
            return "ok" if fast_done.is_set() else refusal(wait=0.2)
        return "ok" if fast_done.wait(120) else "the fast lane was starved"

    def fast(call):
        if call.number == 20:
            fast_done.set()
        return "ok"

    provider.respond, other.respond = held_up, fast
    project.cases(20)
    lanes = {"a": project.lane("a"), "b": project.lane("b", base_url=other.url)}
    project.configure(lanes=lanes, concurrency=4)
    assert all(row["first_try"] for row in project.run())


@pytest.fixture
def shown_until(project, provider):
    """Runs with one lane spent and one limited, until the output has all the texts. Returns the whole output."""
    seen = threading.Event()
    provider.respond = lambda call: refusal(402) if call.model == "b" else "ok" if seen.is_set() else refusal(wait=1)
    project.case("one")
    project.configure(lanes={"b": project.lane("b"), "a": project.lane("a")})

    def shown_until(ours, theirs, *texts):
        environment, shown = os.environ | {"TERM": "xterm", "COLUMNS": "120"}, b""
        with subprocess.Popen([*BAKEOFF, "run"], cwd=project.folder, env=environment, stdout=theirs, stderr=theirs):
            os.close(theirs)
            with suppress(OSError):
                while more := os.read(ours, 4096):
                    shown += more
                    if all(text in shown for text in texts):
                        seen.set()
        os.close(ours)
        return shown

    return shown_until


def test_the_progress_line_says_who_waits_and_why(shown_until):
    waits, stopped = b" | a: Waiting for the provider's rate limit.\n", b"b: The lane was stopped, since its quota is"
    shown = shown_until(*os.pipe(), waits, stopped)
    assert waits in shown and shown.count(stopped) == 1


def test_a_terminal_shows_it_below_the_bars(shown_until):
    shown = shown_until(*pty.openpty(), b"a: Waiting")
    assert re.search(rb"0/1.*\n.*a: Waiting for the provider's rate limit", shown)
