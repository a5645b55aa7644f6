"""Faults of the provider and the machine that look like the model's, and the model's own that look like those."""

import json
import shutil
import signal
import socketserver
import threading
import time

import pytest

from bakeoff.checks import machine_faults
from bakeoff.sandbox import processes
from support.agents import needs_bubblewrap, shell
from support.clock import ThreadClock, wait_until_read
from support.earlier import rewrite_attempts
from support.project import BAKEOFF
from support.provider import Answer, Raw, event
from support.waiting import start, wait_until

STREAM = {"content-type": "text/event-stream"}
NO_TOKENS = {"prompt_tokens": 10, "completion_tokens": 0}
TEXT = event({"model": "a", "choices": [{"delta": {"content": "o"}}]})
NO_TEXT = event({"choices": [{"delta": {}}]})


def refusal(message, status=400):
    return Raw(status, json.dumps({"error": {"message": message}}))


def stalling(clock, keep_alive):
    yield TEXT
    wait_until_read(1)
    for _ in range(8):
        clock.skip(100)
        yield keep_alive
        time.sleep(0.02)
    clock.skip(100)
    threading.Event().wait()


def too_long(messages, completion):
    return refusal(
        f"This model's maximum context length is 4096 tokens. However, you requested {messages + completion} tokens "
        f"({messages} in the messages, {completion} in the completion)."
    )


NOT_THE_MODELS = {
    "nothing": (lambda clock: Raw(200, "", STREAM), "broken_reply"),
    "only done": (lambda clock: Raw(200, "data: [DONE]\n\n", STREAM), "empty_reply"),
    "no tokens": (lambda clock: Answer("", usage=NO_TOKENS), "empty_reply"),
    "no text and no count": (lambda clock: Answer("", usage=None), "empty_reply"),
    "stall": (lambda clock: Raw(200, stalling(clock, ""), STREAM), "timeout"),
    "stall with keep-alives": (lambda clock: Raw(200, stalling(clock, ": ping\n\n"), STREAM), "timeout"),
    "stall with empty deltas": (
        lambda clock: Raw(200, stalling(clock, NO_TEXT), STREAM),
        "timeout",
    ),
    "proxy page": (lambda clock: Raw(403, "<html><h1>Blocked by your content filter</h1></html>"), "blocked"),
    "proxy text": (lambda clock: Raw(403, "Access denied by the company's content policy"), "blocked"),
    "max_tokens": (lambda clock: too_long(12, 9000), "bad_request"),
}


@pytest.mark.parametrize("fault", NOT_THE_MODELS)
def test_it_is_an_error_and_is_redone(project, provider, clock, fault):
    reply, detail = NOT_THE_MODELS[fault]
    provider.respond = lambda call: reply(clock) if call.number == 1 else "ok"
    project.case("one")
    project.configure(lanes={"a": project.lane("a", resends=0)})
    [row] = project.run()
    assert (row["status"], row["failure_detail"]) == ("error", detail)
    [row] = project.run()
    assert (row["first_try"], provider.new_calls()) == (True, 2)


ECHOES = [
    refusal("[{'type': 'extra_forbidden', 'loc': ('body', 'context_length'), 'input': 8}]"),
    refusal("[{'type': 'string_type', 'input': {'content': 'You are a content moderation classifier'}}]"),
    Raw(422, json.dumps({"detail": [{"type": "string_type", "input": [{"text": "What is a context window?"}]}]})),
    refusal("1 validation error [type=string_type, input_value=['Is my credit balance low?']]"),
    refusal("1 validation error [type=string_type, input_value=['Why: failed to parse tool call']]"),
    refusal('messages[0]: invalid type: string "Mind the content policy", expected a sequence'),
    refusal("Invalid schema for response_format 'moderation_result': 'required' is missing"),
    refusal("acme/moderation-small is not a valid model ID"),
    refusal("Invalid model: moderation-small."),
]


@pytest.mark.parametrize("reply", ECHOES, ids=range(len(ECHOES)))
def test_words_that_an_error_quotes_from_the_request_do_not_decide_its_kind(project, provider, reply):
    provider.respond = lambda call: reply
    project.case("one", tools=[{"name": "look"}])
    project.configure(lanes={"a": project.lane("acme/moderation-small")})
    [row] = project.run()
    assert (row["failure_type"], row["failure_detail"]) == ("setup", "bad_request")


@pytest.mark.parametrize(
    ("reply", "detail", "calls"),
    [
        (ECHOES[1], "refusal", 1),
        (ECHOES[2], "context_overflow", 1),
        (ECHOES[7], "refusal", 1),
        (refusal("acme/moderation-small requires moderation. Your input was flagged"), "refusal", 0),
        (Raw(400, '{"message": "Not allowed", "code": "content_filter"}'), "refusal", 0),
        (too_long(5000, 100), "context_overflow", 0),
    ],
)
def test_a_stored_failure_is_redone_if_it_rests_on_quoted_words(project, provider, reply, detail, calls):
    def as_the_models(attempt):
        attempt |= {"evidence": "live", "blame_rules": 1}
        attempt["reply"]["failure"] |= {"layer": "model", "detail": detail}

    provider.respond = lambda call: reply
    project.case("one")
    project.configure(attempts=1, lanes={"a": project.lane("acme/moderation-small")})
    project.run()
    rewrite_attempts(project, as_the_models)
    provider.respond = lambda call: "ok"
    provider.new_calls()
    assert (project.run()[0]["status"], provider.new_calls()) == ("pass" if calls else "fail", calls)


@pytest.mark.parametrize(("prompt", "layer"), [(12, "setup"), (5000, "model")])
@pytest.mark.parametrize(
    "message",
    [
        "input length and `max_tokens` exceed context limit: {} + 9000 > 4096, decrease input length",
        "'max_tokens' is too large: 9000. This model's maximum context length is 4096 tokens and your request has {} "
        "input tokens",
        "This endpoint's maximum context length is 4096 tokens. However, you requested about 14000 tokens ({} of text "
        "input, 9000 in the output).",
        "Requested token count exceeds the model's maximum context length of 4096 tokens. You requested a total of "
        "14000 tokens: {} tokens from the input messages and 9000 tokens for the completion.",
        "You passed {} input tokens and requested 9000 output tokens. However, the model's context length is only 4096",
    ],
)
def test_an_overflow_is_the_models_only_if_the_prompt_alone_does_not_fit(project, provider, message, prompt, layer):
    provider.respond = lambda call: refusal(message.format(prompt))
    project.case("one")
    assert project.run()[0]["failure_type"] == layer


@pytest.mark.parametrize("wire", ["anthropic", "responses"])
def test_an_empty_reply_is_sent_again_on_every_wire(project, provider, wire):
    provider.respond = lambda call: (
        Answer("", usage={"input_tokens": 10, "output_tokens": 0}) if call.number == 1 else "ok"
    )
    project.case("one")
    project.configure(lanes={"a": project.lane("a", wire=wire)})
    assert project.run()[0]["first_try"]


@pytest.mark.parametrize(
    ("reply", "detail"),
    [
        (Answer(""), "wrong"),
        (Answer("", thinking="Hm.", usage=None), "wrong"),
        (too_long(5000, 100), "context_overflow"),
        (refusal("Your input was flagged by moderation", 403), "refusal"),
    ],
)
def test_what_the_model_did_stays_its_failure(project, provider, reply, detail):
    provider.respond = lambda call: reply
    project.case("one")
    project.configure(attempts=1)
    project.run()
    [row] = project.run()
    assert (row["status"], row["failure_detail"], provider.new_calls()) == ("fail", detail, 1)


@pytest.mark.parametrize(
    ("wire", "events"),
    [
        ("openai", [TEXT.replace('"o"', '"ok"'), "data: [DONE]\n\n"]),
        ("openai", [TEXT.replace('"o"', '"ok"').replace("\n\n", "\n"), "data: [DONE]\n"]),
        ("anthropic", [event({"delta": {"text": "ok", "stop_reason": "end_turn"}}), event({"type": "message_stop"})]),
    ],
)
def test_a_reply_is_whole_at_its_last_event_though_the_connection_stays_open(project, provider, wire, events):
    over = threading.Event()

    def held_open():
        yield from events
        over.wait(120)
        over.set()

    provider.respond = lambda call: Raw(200, held_open(), STREAM)
    project.case("one")
    project.configure(lanes={"a": project.lane("a", wire=wire)})
    assert (project.run()[0]["status"], over.is_set()) == ("pass", False)
    over.set()


def test_a_call_that_the_machine_slept_through_is_sent_again(project, provider):
    def slept_through():
        yield TEXT
        run.send_signal(signal.SIGSTOP)
        time.sleep(4.2)
        run.send_signal(signal.SIGCONT)
        while True:
            yield TEXT
            time.sleep(0.05)

    provider.respond = lambda call: Raw(200, slept_through(), STREAM) if call.number == 1 else "ok"
    project.case("one")
    project.configure(lanes={"a": project.lane("a", timeout_s=4)})
    with start(project, [*BAKEOFF, "run"]) as run:
        run.communicate(timeout=240)
    assert project.rows()[0]["first_try"]


# It is slow while another copy of it runs, as a real check is when the cores are shared.
CROWDED = """
import os, socket, sys, time
if open(os.environ["BAKEOFF_ANSWER"]).read() != "ok":
    sys.exit(1)
with socket.create_connection(("127.0.0.1", {port})) as door:
    if door.recv(1) != b"1":
        {when_crowded}
"""


@pytest.fixture
def door(clock):
    """Tells each check whether it came alone. When two have come together, `skips_s` pass."""

    class Door(socketserver.BaseRequestHandler):
        def handle(self):
            server.inside.add(self)
            first = not server.seen
            server.seen += 1
            if first:
                wait_until(lambda: server.seen > 1)
            self.request.send(b"1" if server.seen > 2 and len(server.inside) == 1 else b"0")
            if first:
                clock.skip(server.skips_s)
            self.request.recv(1)
            server.inside.discard(self)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Door) as server:
        server.inside, server.seen, server.daemon_threads = set(), 0, True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("when_crowded", "takes_s"), [("time.sleep(600)", 61), ("sys.exit('The test timed out.')", 0)])
def test_a_check_that_times_out_in_a_crowd_runs_again_among_few(
    project, provider, door, monkeypatch, when_crowded, takes_s
):
    door.skips_s = takes_s
    monkeypatch.setattr(machine_faults, "_FEW", 1)
    check = {"kind": "command", "run": ["python", "{case}/check.py"], "network": True}
    project.case("one", checks=[check])
    project.write("cases/one/check.py", CROWDED.format(port=door.server_address[1], when_crowded=when_crowded))
    project.configure(repeats=2, concurrency=2)
    assert [row["first_try"] for row in project.run()] == [True, True]
    assert provider.new_calls() == 2


def test_an_answer_that_hangs_its_check_even_then_has_failed(project, provider, monkeypatch):
    def skip_on_hang(output, chunk):
        clock.skipped_s += 61 * (b"hanging" in chunk)
        add(output, chunk)

    add, clock = processes._Output.add, ThreadClock()
    monkeypatch.setattr(processes, "time", clock)
    monkeypatch.setattr(processes._Output, "add", skip_on_hang)
    script = 'case $(cat "$BAKEOFF_ANSWER") in ok) exit 0;; hang) echo hanging; sleep 600;; *) exit 1;; esac'
    provider.respond = lambda call: "hang"
    check = {"kind": "command", "run": ["sh", "-c", script]}
    project.case("one", checks=[check], fixtures=[{"path": "fixtures/good", "expect": "pass"}])
    project.write("cases/one/fixtures/good/answer.txt", "ok")
    project.configure(repeats=2, concurrency=2, attempts=1)
    assert [row["status"] for row in project.run()] == ["fail", "fail"]


def on_a_small_disk(project, tmp_path):
    (small := tmp_path / "small").mkdir()
    command = [shutil.which("bwrap"), "--dev-bind", "/", "/", "--size", str(2**20), "--tmpfs", small, *BAKEOFF, "run"]
    return project._execute(command, None, env={"TMPDIR": str(small)})


FILL = "head -c 2000000 /dev/zero > big"


@needs_bubblewrap
def test_a_full_disk_under_a_check_or_an_agent_is_an_error_and_is_redone(project, provider, tmp_path):
    script = f'grep -q ok "$BAKEOFF_ANSWER" && {FILL}'
    project.case("one", checks=[{"kind": "command", "run": ["sh", "-c", script]}])
    project.configure(lanes={"a": project.lane("a"), "b": shell(f"{FILL} && echo ok || echo no; rm big")})
    on_a_small_disk(project, tmp_path)
    assert [(row["failure_type"], row["failure_detail"]) for row in project.rows()] == [
        ("checker", "check_error"),
        ("setup", "disk_full"),
    ]
    assert "Make room or set TMPDIR" in project.record("run", "one")["failure"]["message"]
    assert ([row["first_try"] for row in project.run()], provider.new_calls()) == ([True, True], 1)


def test_an_answer_about_a_full_disk_can_still_fail(project, provider):
    provider.respond = lambda call: "It means: No space left on device."
    project.case("one", checks=[{"kind": "command", "run": ["sh", "-c", 'cat "$BAKEOFF_ANSWER"; exit 1']}])
    assert project.run()[0]["status"] == "fail"
