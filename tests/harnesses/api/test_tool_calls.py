"""Tools, calls and results on each wire, against a provider that refuses what the real ones refuse."""

import json
import random
import re

import pytest

from bakeoff.config.conversation import Message
from bakeoff.harnesses.base import Job, Retry, harness_for
from bakeoff.store.log import Log
from bakeoff.store.redaction import Redactor
from support.provider import WIRES, Answer, Raw, Use, event
from support.wire_rules import refusal

STREAM = {"content-type": "text/event-stream"}
PARAMETERS = {"type": "object", "properties": {"sku": {"type": "string"}}}
CLOSED = {"additionalProperties": False}
TOOLS = [
    {"type": "function", "function": {"name": "stock", "description": "Units in stock.", "parameters": PARAMETERS}},
    {"name": "clock"},
]
SCHEMA = {"type": "json_schema", "json_schema": {"name": "reply", "schema": PARAMETERS}}
# Each wire, and on the chat wire each maker that has rules of its own.
LANES = [
    *({"model": "a", "wire": wire} for wire in WIRES),
    {"model": "mistral-small", "provider": "mistral"},
    {"model": "gemini-3-flash", "provider": "gemini"},
    {"model": "deepseek-v4-flash", "provider": "deepseek"},
    {"model": "anthropic/claude-haiku-4.5", "provider": "openrouter"},
]
every_lane = pytest.mark.parametrize("lane", LANES, ids=lambda lane: lane.get("wire", lane["model"]))
every_wire = pytest.mark.parametrize("wire", WIRES)
streamed_or_not = pytest.mark.parametrize("stream", [True, False])


def called(*calls, content=None):
    uses = [{"id": i, "type": "function", "function": {"name": "stock", "arguments": a}} for i, a in calls]
    return {"role": "assistant", "content": content, "tool_calls": uses}


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


@pytest.fixture
def ask(project, provider, monkeypatch):
    """Runs one cell whose case has tools, and returns its last reply."""
    for name in ("OPENAI", "OPENROUTER", "GEMINI", "DEEPSEEK"):
        monkeypatch.setenv(f"{name}_API_KEY", f"key-for-{name}")
    project.case("one", tools=TOOLS)

    def run(reply="ok", model="a", attempts=1, **settings):
        provider.respond = reply if callable(reply) else lambda call: reply
        project.configure(lanes={"a": project.lane(model, **settings)}, attempts=attempts)
        project.run()
        assert provider.refused == []
        return project.record("run", "one")["attempts"][-1]["reply"]

    return run


@pytest.fixture
def work(ask, project, tmp_path):
    """Has the lane's harness make one call of an attempt that has a history."""

    def run(lane, history=(), retry=None):
        project.configure(lanes={"a": project.lane(**lane)})
        comparison = project.comparison()
        harness, log = harness_for(comparison.lanes[0], comparison), Log(tmp_path / "log", Redactor.for_lanes([]))
        harness.start()
        reply = harness.work(Job(comparison.cells[0], retry, log, None, None, tuple(history)))
        harness.stop(), log.close()
        assert project.provider.refused == []
        return reply

    return run


def calls_in(reply):
    return [(call["name"], json.loads(call.get("arguments", "{}"))) for call in reply["messages"][0]["tool_calls"]]


@every_wire
@streamed_or_not
@pytest.mark.parametrize(
    ("text", "answer"),
    [("Let me look.", "Let me look."), ("", "{}"), ("\n\n", "{}"), ("<think>Hm.</think>\n", "<think>Hm.</think>\n{}")],
)
def test_text_and_calls_are_both_kept(ask, provider, wire, stream, text, answer):
    reply = ask(Answer(text, calls=[Use("stock", {"sku": "é1"}), Use("clock")]), wire=wire, stream=stream)
    assert provider.calls[0].tools == ["stock", "clock"]
    assert calls_in(reply) == [("stock", {"sku": "é1"}), ("clock", {})]
    assert reply["messages"][0].get("content", "") == text
    as_json = '[{"name": "stock", "arguments": {"sku": "é1"}}, {"name": "clock", "arguments": {}}]'
    assert reply["answer"] == answer.format(as_json)


def piece(arguments, name=None, **fields):
    return {**fields, "function": {"name": name, "arguments": arguments}}


A, B = '{"sku": "A"}', '{"sku": "B"}'


@pytest.mark.parametrize(
    ("pieces", "skus"),
    [
        ([piece(A, "stock", id="x", index=0), piece(B, "stock", id="y", index=0)], "AB"),
        ([piece("", "stock", id="x"), piece(A), piece("", "stock", id="y"), piece(B)], "AB"),
        ([piece(A, "stock", id=""), piece(B, "stock", id="")], "AB"),
        ([piece(A, "stock", id="x", index=0), piece(B, "stock", id="x", index=1)], "AB"),
        ([piece("", "stock", index=0), piece("", "stock", index=1), piece(B, index=1), piece(A, index=0)], "AB"),
        ([piece(A[:4], "stock", id="x", index=0), piece(A[4:], "stock", index=0), piece("", "stock", index=0)], "A"),
        ([piece(A[:4], "stock", id="x", index=0), piece(A[4:], "stock", id="x", index=0)], "A"),
        ([piece(A[:4], "stock", id="x", index=0), piece(A[4:], "", id="y", index=0)], "A"),
        ([piece("", "sto", id="x", index=0), piece(A, "ck", index=0)], "A"),
        ([piece({"sku": "A"}, "stock", id="x", index=0)], "A"),
    ],
)
def test_streamed_calls_are_joined_however_a_server_cuts_them(ask, pieces, skus):
    events = [event({"choices": [{"delta": {"tool_calls": [one]}}]}) for one in pieces]
    reply = ask(Raw(200, [*events, event({"choices": [{"delta": {}, "finish_reason": "stop"}]})], STREAM))
    assert calls_in(reply) == [("stock", {"sku": sku}) for sku in skus]
    assert all(call["id"] for call in reply["messages"][0]["tool_calls"])


def test_arguments_may_be_an_object_in_a_whole_reply(ask):
    message = {"tool_calls": [piece({"sku": "A"}, "stock", id="x", index=0), piece(B, "stock", id="x", index=0)]}
    reply = ask(Raw(200, json.dumps({"choices": [{"message": message}]})), stream=False)
    assert calls_in(reply) == [("stock", {"sku": "A"}), ("stock", {"sku": "B"})]


@every_lane
def test_a_history_from_another_vendor_is_accepted_with_each_result_at_its_call(ask, project, provider, lane):
    long_id = "functions.stock:" + "0" * 70
    history = [
        *({"role": "user", "content": "Hi"}, called((long_id, A), ("x", B), content=" ")),
        *(result("x", "of B"), result(long_id, "of A")),
        *(called(("x", "{broken"), ("x", A), content="Again."), result("x", ""), result("x", "of A")),
    ]
    project.case("one", "And now?", messages=history, tools=TOOLS)
    ask(**lane)
    messages = provider.calls[0].messages
    sent = {call["id"]: json.loads(call["function"]["arguments"]) for m in messages for call in m.get("tool_calls", [])}
    assert [(sent[m["tool_call_id"]], m["content"]) for m in messages if m["role"] == "tool"] == [
        ({"sku": "B"}, "of B"),
        ({"sku": "A"}, "of A"),
        ({"invalid_arguments": "{broken"}, ""),
        ({"sku": "A"}, "of A"),
    ]
    assert messages[-1] == {"role": "user", "content": "And now?"}


@every_lane
def test_any_valid_history_is_a_valid_request(ask, project, provider, lane):
    chance = random.Random(1)
    image = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]

    def step():
        ids = chance.choices(["", "x", "call00002", "a.b"], k=chance.randint(1, 3))
        results = [result(i, chance.choice(["", "7", image])) for i in chance.sample(ids, len(ids))]
        calls = called(*((i, chance.choice([A, "", "[]", "NaN"])) for i in ids), content=chance.choice([None, "So."]))
        said = [{"role": "assistant", "content": chance.choice(["", "Yes."])}, {"role": "user", "content": "Go on."}]
        return chance.choice([[calls, *results], said, said[1:]])

    histories = [[{"role": "user", "content": "Hi"}, *(m for _ in range(5) for m in step())] for _ in range(15)]
    rows = [json.dumps({"id": f"r{n}", "messages": one}) for n, one in enumerate(histories)]
    project.write("cases/one/rows.jsonl", "\n".join(rows))
    project.case("one", table="rows.jsonl", messages="{{ messages }}", tools=TOOLS)
    (project.folder / "cases/one/prompt.md").unlink()
    project.configure(lanes={"a": project.lane(**lane)})
    assert [row["status"] for row in project.run()] == ["pass"] * 15, provider.refused


@every_lane
@streamed_or_not
def test_reasoning_goes_back_unchanged_in_a_loop(work, provider, lane, stream):
    lane, history = lane | {"stream": stream}, []
    provider.respond = lambda call: Answer(calls=[Use("stock"), Use("clock")], thinking=f"Step {call.number}.")
    for _ in range(2):
        (message,) = work(lane, history).messages
        history += [message, *(Message("tool", "7", tool_call_id=call.id) for call in message.tool_calls)]
    provider.respond = lambda call: "Seven."
    assert work(lane, history).messages == (Message("assistant", "Seven."),)
    before, after = (call.body.get("messages") or call.body["input"] for call in provider.calls[1:])
    assert after[: len(before)] == before
    assert "Step 2." in json.dumps(after) or ".2 petS" in json.dumps(after)


@every_lane
def test_reasoning_goes_back_unchanged_when_a_stored_loop_is_taken_up(ask, project, provider, lane):
    def respond(call):
        done = sum(message["role"] == "tool" for message in call.messages)
        step = Answer(calls=[Use("stock", {"sku": "A"})], thinking=f"Step {done}: naïve “guess”\n\u2028 🙂")
        return Raw(500) if call.number == 3 else step if done < 3 else "ok"

    project.case("one", tools=TOOLS, tool_results={"stock": 7, "clock": "noon"})
    assert ask(respond, resends=0, **lane)["failure"]["layer"] == "provider"
    assert ask(respond, resends=0, **lane)["answer"] == "ok"
    assert (len(provider.calls), provider.calls[3].body) == (5, provider.calls[2].body)


def test_the_signatures_of_recorded_replies_go_back(project, provider, reference_data):
    lines = (reference_data / "provider-replies/exchanges.jsonl").read_text().split("\n")
    signature = re.compile(r'"(?:signature|thought_signature|data)": ?"([^"]{20,})"')
    rows = [row for row in map(json.loads, filter(None, lines)) if signature.search(row["body"])]
    signed = {row["id"]: row for row in rows if row["truth"]["outcome"] == "done"}
    provider.respond = lambda call: "ok" if call.is_retry else Raw(200, signed[call.headers["x-row"]]["body"])
    project.case("one", tools=TOOLS, tool_results={"stock": 7, "clock": "noon"}, turns=["Go on."])
    lanes = {
        name: project.lane(row["truth"]["reported_model"], wire=row["wire"], headers={"x-row": name}, resends=0)
        for name, row in signed.items()
    }
    project.configure(lanes=lanes, attempts=1)
    project.run()
    last = {call.headers["x-row"]: json.dumps(call.body) for call in provider.calls}
    lost = [name for name, row in signed.items() if not all(s in last[name] for s in signature.findall(row["body"]))]
    assert len(signed) >= 5 and lost == []


@every_lane
def test_a_retry_after_calls_is_a_valid_request(ask, provider, lane):
    first = Answer(calls=[Use("stock", {"sku": "A"}), Use("no.such tool")], thinking="Hm.")
    assert ask(lambda call: "ok" if call.is_retry else first, attempts=2, **lane)["answer"] == "ok"
    messages = provider.calls[1].messages
    assert [m["content"] for m in messages if m["role"] == "tool"] == ["This call was not run."] * 2
    assert "did not pass" in messages[-1]["content"]


@every_wire
def test_a_retry_holds_the_whole_earlier_conversation_and_repeated_ids_are_told_apart(work, provider, wire):
    lane = {"model": "a", "wire": wire}
    provider.respond = lambda call: Answer(calls=[Use("stock", id="same")])
    first = work(lane)
    turns = (*first.messages, Message("tool", "Down.", tool_call_id="same", is_error=True))
    earlier = type(first)(messages=(*turns, Message("assistant", ""), Message("user", "Well?"), *first.messages))
    work(lane, turns, Retry(earlier, "Wrong."))
    assert [m["content"] for m in provider.calls[1].messages if m["role"] != "assistant"] == [
        *("Question one", "Down.", "Well?", "This call was not run.", "Wrong.", "Down.")
    ]


@every_wire
def test_a_plain_retry_sends_the_text_alone(ask, project, provider, wire):
    project.case("one")
    ask(Answer("no", thinking="Hm."), attempts=2, wire=wire)
    body = provider.calls[1].body
    assert (body.get("messages") or body["input"])[1] == {"role": "assistant", "content": "no"}


@pytest.mark.parametrize(
    ("wire", "sent"),
    [
        (
            "openai",
            {
                "tool_choice": {"type": "function", "function": {"name": "stock"}},
                "parallel_tool_calls": False,
                "response_format": SCHEMA,
                **{"max_tokens": 99, "stop": ["END"], "seed": 3},
            },
        ),
        (
            "anthropic",
            {
                "tool_choice": {"type": "tool", "name": "stock", "disable_parallel_tool_use": True},
                "output_config": {"format": {"type": "json_schema", "schema": PARAMETERS | CLOSED}},
                **{"max_tokens": 99, "stop_sequences": ["END"]},
            },
        ),
        (
            "responses",
            {
                "tool_choice": {"type": "function", "name": "stock"},
                "parallel_tool_calls": False,
                "text": {"format": {"type": "json_schema", "name": "reply", "strict": False, "schema": PARAMETERS}},
                **{"max_output_tokens": 99, "store": False},
            },
        ),
    ],
)
def test_a_cases_request_takes_each_wires_form_and_the_lanes_own_settings_win(ask, project, provider, wire, sent):
    settings = {"temperature": 0.9, "max_completion_tokens": 99, "stop": "END", "seed": 3, "parallel_tool_calls": False}
    project.case("one", tools=TOOLS, tool_choice="stock", response_format=SCHEMA, settings=settings)
    ask(wire=wire, temperature=0)
    body = provider.calls[0].body
    assert body | sent | {"temperature": 0} == body


def test_claude_gets_a_strict_schema_in_the_form_that_it_takes_and_is_told_the_limits(ask, project, provider):
    def order(line, lines, **more):
        properties = {"format": {"type": "string", "format": "date"}, "lines": {"type": "array", **lines}}
        return {"type": "object", "properties": properties, "$defs": {"line": line}, **more}

    item = {"items": {"$ref": "#/$defs/line"}, "minItems": 1}
    written = order({"oneOf": [PARAMETERS, {"type": "integer", "minimum": 1}]}, item | {"maxItems": 3})
    sent = order(
        {"anyOf": [PARAMETERS | CLOSED, {"type": "integer", "description": '{"minimum": 1}'}]},
        item | {"description": '{"maxItems": 3}'},
        **CLOSED,
    )
    tools = [{"name": "strict", "strict": True, "parameters": written}, {"name": "plain", "parameters": written}]
    wanted = {"type": "json_schema", "json_schema": {"name": "order", "schema": written}}
    project.case("one", tools=[*tools, {"name": "clock", "strict": True}], response_format=wanted)
    ask(model="claude-sonnet-4-6", wire="anthropic")
    body = provider.calls[0].body
    assert [tool["input_schema"] for tool in body["tools"][:2]] == [sent, written]
    assert body["output_config"]["format"]["schema"] == sent


def test_a_limit_in_extra_body_wins_under_any_spelling(ask, project, provider):
    project.case("one", settings={"max_tokens": 99, "parallel_tool_calls": True}, tool_choice="auto")
    ask(extra_body={"max_completion_tokens": 5})
    assert provider.calls[0].body["max_completion_tokens"] == 5


def test_a_forced_call_is_forced_once_in_an_attempt(work, project, provider):
    project.case("one", tools=TOOLS, tool_choice="required")
    provider.respond = lambda call: Answer(calls=[Use("stock", id="x")])
    work({"model": "a"}, [*work({"model": "a"}).messages, Message("tool", "7", tool_call_id="x")])
    assert [call.body["tool_choice"] for call in provider.calls] == ["required", "auto"]


@every_wire
def test_a_tool_keeps_a_name_that_the_apis_do_not_allow(ask, project, wire):
    names = ["shop.stock", "shop_stock", "x" * 70, "x" * 71]
    project.case("one", tools=[{"name": name} for name in names], tool_choice="shop.stock")
    reply = ask(lambda call: Answer(calls=[Use(name) for name in call.tools]), wire=wire)
    assert [name for name, _ in calls_in(reply)] == [call["name"] for call in json.loads(reply["answer"])] == names


GROQ = {"error": {"code": "tool_use_failed", "message": "Failed to call a function.", "status_code": 400}}


@pytest.mark.parametrize(
    "reply",
    [
        Raw(400, json.dumps(GROQ)),
        Raw(200, event(GROQ), STREAM),
        Raw(500, '{"error": {"message": "error parsing tool call: invalid character"}}'),
        Answer(finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
    ],
)
def test_a_providers_refusal_of_the_models_call_is_the_models_failure(ask, provider, reply):
    failure = ask(reply)["failure"]
    assert (failure["layer"], failure["detail"], len(provider.calls)) == ("model", "bad_call", 1)


def test_plan_shows_the_tools_and_counts_their_tokens(project):
    project.case("one", tools=[{"name": "stock", "description": "word " * 800}, {"name": "clock"}])
    project.configure(lanes={"a": project.lane("a", price={"input": 1, "output": 1})})
    said = project.bakeoff("plan", expect=0).said
    assert "2 tools, about 1,0" in said
    assert "tokens in every call: stock, clock" in said
    assert "a guess: 1,0" in said


def test_lint_names_what_cannot_reach_a_lane(project):
    project.case("one", tools=TOOLS, settings={"seed": 1})
    mine = {"model": "m", "harness": "command", "command": ["cat"]}
    project.configure(lanes={"a": project.lane("a", wire="anthropic"), "mine": mine})
    said = " ".join(project.bakeoff("lint", expect=2).said.split())
    assert "it offers tools, which cannot be given to mine" in said
    assert "the anthropic wire has no field for seed" in said


USER = {"role": "user", "content": "Hi"}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "x", "name": "stock", "input": {}}]}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "x"}]}
OPEN = {"type": "json_schema", "schema": PARAMETERS}
ITEM = {"type": "function_call", "call_id": "x", "name": "stock", "arguments": "{}"}


@pytest.mark.parametrize(
    ("wire", "body", "why"),
    [
        ("openai", {"messages": [USER, called(("x", A)), USER]}, "no result"),
        ("openai", {"messages": [USER], "tool_choice": "auto"}, "only allowed with tools"),
        ("openai", {"messages": [USER, called(("x", A)), result("x", "")], "model": "mistral"}, "call id"),
        ("openai", {"messages": [USER, called(("thought", A)), result("thought", "")]}, "reasoning must come back"),
        ("anthropic", {"messages": [USER, USE, RESULT, USE, RESULT], "max_tokens": 1}, "unique"),
        ("anthropic", {"messages": [USER, USE, USER, RESULT], "max_tokens": 1}, "come first"),
        ("anthropic", {"messages": [USER], "max_tokens": 1, "tools": TOOLS[:1]}, "missing"),
        ("anthropic", {"messages": [USER], "max_tokens": 1, "output_config": {"format": OPEN}}, "set to false"),
        ("responses", {"input": [USER], "text": {"format": OPEN | {"name": "n", "strict": True}}}, "set to false"),
        ("responses", {"input": [USER, ITEM]}, "no result"),
        ("responses", {"input": [USER, {"type": "reasoning", "id": "rs_1"}, ITEM]}, "not found"),
        ("responses", {"input": [USER], "max_tokens": 1}, "unknown fields"),
    ],
)
def test_the_mock_refuses_what_the_real_api_refuses(wire, body, why):
    assert why in refusal(wire, {"model": "a"} | body, {"thought": "Hm."})
