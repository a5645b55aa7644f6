"""What a server puts into the wrong place of a reply is not held against the model, in new replies or stored ones."""

import json

import pytest

from bakeoff.harnesses.api import completion, harness
from bakeoff.store import upgrade
from support.provider import Raw, event

CALL = [{"kind": "tool_calls", "expected": [{"name": "clock", "arguments": {}}]}]
JSON = {"response_format": {"type": "json_object"}, "checks": [{"kind": "json", "expected": {"a": 1}}]}


def streamed(*deltas):
    chunks = [{"model": "a", "choices": [{"delta": delta}]} for delta in deltas]
    end = {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 5, "completion_tokens": 5}}
    return Raw(200, "".join(map(event, [*chunks, end])), {"content-type": "text/event-stream"})


def calling(*pieces):
    first = {"tool_calls": [{"index": 0, "id": "call_1", "function": {"name": "clock"}}]}
    return streamed(first, *({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in pieces))


def thinking(*pieces):
    return streamed(*({"reasoning_content": piece} for piece in pieces))


@pytest.mark.parametrize(
    ("pieces", "arguments"),
    [
        (["{}", '""'], {}),
        (["{}", '{"zone"', ': ""}'], {"zone": ""}),
        (['{"zone": "CET"}', '{"zone": "CET"}'], {"zone": "CET"}),
        (['{"zone": "CET"}', '{"zone": "UTC"}'], '{"zone": "CET"}{"zone": "UTC"}'),
        (['{"zone": ""'], '{"zone": ""'),
    ],
)
def test_a_servers_filler_around_the_arguments_is_taken_off_and_a_models_mistake_is_not(project, pieces, arguments):
    project.case("one", checks=CALL, tools=[{"name": "clock"}])
    project.provider.respond = lambda call: calling(*pieces)
    assert json.loads(project.run()[0]["answer"]) == [{"name": "clock", "arguments": arguments}]


@pytest.mark.parametrize(
    ("case", "pieces", "status"),
    [
        (JSON, ['{"a"', ": 1}"], "pass"),
        (JSON, ['Perhaps {"a": 1}'], "fail"),
        ({"checks": JSON["checks"]}, ['{"a": 1}'], "fail"),
    ],
)
def test_thinking_is_the_answer_only_if_it_is_the_json_that_was_asked_for(project, case, pieces, status):
    project.case("one", **case)
    project.configure(attempts=1)
    project.provider.respond = lambda call: thinking(*pieces)
    assert project.run()[0]["status"] == status
    project.run()
    assert len(project.provider.calls) == 1


@pytest.mark.parametrize(
    ("case", "reply"),
    [
        ({"checks": CALL, "tools": [{"name": "clock"}]}, lambda call: calling("{}", '""')),
        (JSON, lambda call: thinking('{"a"', ": 1}")),
        (
            {"tools": [{"name": "clock"}], "tool_results": {"clock": "ok"}},
            lambda call: call.messages[-1]["content"] if call.is_retry else calling("{}", '""'),
        ),
    ],
    ids=["a call", "thinking", "in a conversation"],
)
def test_a_stored_reply_that_was_misread_is_asked_again(project, provider, monkeypatch, case, reply):
    project.case("one", **case)
    project.configure(attempts=1)
    provider.respond = reply
    with monkeypatch.context() as earlier:
        earlier.setattr(completion, "mended_arguments", lambda text: text)
        earlier.setattr(harness, "recover_answer", lambda *_: False)
        earlier.setattr(upgrade, "_is_misread", lambda *_: False)
        assert project.run()[0]["status"] == "fail"
    assert project.run()[0]["status"] == "pass"
