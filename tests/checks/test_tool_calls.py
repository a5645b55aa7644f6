"""The kind `tool_calls`, on the calls that a provider returns, and the accuracy by tool that comes of it."""

import json

import pytest

from bakeoff.preflight.lint import lint
from support.provider import Answer, Raw, Use

ARGUMENTS = {
    "order": {"type": "string"},
    "amount": {"type": "number"},
    "reason": {"type": "string"},
    "notify": {"type": "boolean", "default": True},
    "items": {"type": "array"},
}
TOOLS = [
    {"name": "refund", "parameters": {"type": "object", "properties": ARGUMENTS, "required": ["order"]}},
    {"name": "look_up", "parameters": {"type": "object"}},
]
REFUND = {"name": "refund", "arguments": {"order": "A-1", "amount": 25}}
LOOK_UP = {"name": "look_up", "arguments": {}}
ALLOWED = {"order": {"any_of": ["A-1", "A1"]}, "reason": {"any_of": ["late", None]}, "notify": {"any_of": [True]}}
ANY_OF = {"expected": [{"name": "refund", "arguments": REFUND["arguments"] | ALLOWED}]}
OVERLAP = {"expected": [*ANY_OF["expected"], REFUND]}
OPTIONAL = {"expected": [{"name": "look_up", "arguments": {"filter": {"year": {"any_of": [2025, None]}}}}]}


def refund(**changes):
    return Use("refund", REFUND["arguments"] | changes)


def making(*uses):
    return Answer(calls=list(uses))


# By name: the check's options, the reply, and the words that say what differed. None stands for a pass.
VERDICTS = {
    "same": ({}, making(Use("refund", '{ "amount": 25.0, "order": "A-1" }')), None),
    "with-text": ({}, Answer("One moment.", calls=[refund()]), None),
    "default-or-null": ({}, making(refund(notify=True)), None),
    "no-call": ({}, "I cannot.", "No tool was called: expected refund"),
    "call-as-text": ({}, json.dumps([REFUND]), "No tool was called"),
    "other-tool": ({}, making(Use("look_up")), "Another tool was called"),
    "argument": ({}, making(refund(amount=52)), "In the call of refund, argument amount: expected 25, found 52"),
    "not-the-default": ({}, making(refund(notify=False)), "notify: expected nothing, found false"),
    "schema": ({}, making(refund(amount="25")), "breaks the tool's schema. At amount"),
    "broken": ({}, making(Use("refund", '{"order": ')), "not a JSON object"),
    "twice": ({}, making(refund(), refund()), "was not expected"),
    "any-of": (ANY_OF, making(refund(order="A1", reason="late")), None),
    "any-of-left-out": (ANY_OF, making(refund()), None),
    "none-of": (ANY_OF, making(refund(order="A-2")), "argument order"),
    "no-object": (OPTIONAL, making(Use("look_up", {"filter": "all"})), "argument filter"),
    "ignored": ({"ignore": ["refund.reason"]}, making(refund(reason="late")), None),
    "ignored-elsewhere": ({"ignore": ["look_up.reason"]}, making(refund(reason="late")), "reason"),
    "ignored-but-invalid": ({"ignore": ["reason"]}, making(refund(reason=5)), "schema"),
    "ignored-tool": ({"ignore_tools": ["look_up"]}, making(Use("look_up"), refund()), None),
    "case": ({"ignore_case": True}, making(refund(order="a-1")), None),
    "any-order": ({"expected": [REFUND, LOOK_UP]}, making(Use("look_up"), refund()), None),
    "overlap": (OVERLAP, making(refund(), refund(order="A1")), None),
    "overlap-reversed": (OVERLAP, making(refund(order="A1"), refund()), None),
    "overlap-unmet": (OVERLAP, making(refund(order="A1"), refund(order="A1")), "argument order"),
    "in-order": ({"expected": [REFUND, LOOK_UP], "in_order": True}, making(Use("look_up"), refund()), "another order"),
    "one-of-two": ({"expected": [REFUND, LOOK_UP]}, making(refund()), "A call is missing: expected look_up"),
    "none-wanted": ({"expected": []}, "It is on its way.", None),
    "one-too-many": ({"expected": []}, making(refund()), "was not expected"),
    "any-valid": ({"expected": None}, making(refund(amount=1)), None),
    "made-up": ({"expected": None}, making(Use("teleport")), "There is no tool teleport"),
}


def test_the_output_says_what_differed(project, provider):
    project.configure(attempts=1)
    for name, (options, _, _) in VERDICTS.items():
        check = {"kind": "tool_calls", "expected": [REFUND]} | options
        project.case(name, name, [{key: value for key, value in check.items() if value is not None}], tools=TOOLS)
    provider.respond = lambda call: VERDICTS[call.prompt][1]
    for row in project.run():
        words = VERDICTS[row["case"]][2]
        assert row["status"] == ("fail" if words else "pass"), row["case"]
        assert (words or "As expected") in json.dumps(project.record("check", row["case"])), row["case"]


@pytest.mark.parametrize(
    ("expected", "level", "words"),
    [
        ([{"name": "refnud", "arguments": {}}], "error", 'did you mean "refund"'),
        ([{"name": "refund", "args": {}}], "error", "no list of calls"),
        ([{"name": "refund", "arguments": {"amount": 1}}], "error", "'order' is a required"),
    ],
)
def test_lint_finds_a_slip_in_the_expected_call(expected, level, words, project):
    project.case("c", checks=[{"kind": "tool_calls", "expected": expected}], tools=TOOLS)
    assert [one.level for one in lint(project.comparison()) if words in one.message] == [level]


@pytest.mark.parametrize("kind", ["dict", "no such type"])
def test_a_schema_that_would_validate_nothing_is_refused_unless_it_is_meant(project, kind):
    for keys, levels in (({}, ["error"]), ({"verbatim": ["f"]}, [])):
        project.case("c", checks=[{"kind": "tool_calls"}], tools=[{"name": "f", "parameters": {"type": kind}}], **keys)
        assert [one.level for one in lint(project.comparison())] == levels


def test_pythons_types_that_are_meant_still_validate(project):
    tool = {
        "name": "f",
        "parameters": {"type": "dict", "properties": {"type": {"type": "float"}, "x": {"type": "any"}}},
    }
    lines = []
    for n, value in enumerate([1.5, "many"]):
        project.case(f"c{n}", checks=[{"kind": "tool_calls"}], tools=[tool], verbatim=["f"])
        answer = json.dumps([{"name": "f", "arguments": {"type": value, "x": []}}])
        lines.append(json.dumps({"id": f"c{n}", "model": "m", "answer": answer}))
    project.write("a.jsonl", "\n".join(lines))
    project.configure(lanes={"a": {"model": "m", "harness": "recorded", "answers": "a.jsonl"}})
    assert [row["status"] for row in project.run()] == ["pass", "fail"]


def test_accuracy_by_tool_counts_each_expected_call_of_the_delivered_answer_and_no_error(project, provider):
    replies = {
        "right": making(refund()),
        "amount": making(refund(amount=1)),
        "both": making(refund(amount=1, order="B")),
        "invalid": making(refund(order=1)),
        "other": making(Use("look_up")),
        "cut-off": Answer("Let me", finish="length"),
        "outage": Raw(500),
    }
    project.configure(lanes={"a": project.lane("a", resends=0), "b": project.lane("b")}, baseline="b")
    for name in replies:
        project.case(name, name, [{"kind": "tool_calls", "expected": [REFUND]}], tools=TOOLS)
    # Only the answer key could have asked for the retry, so what it mends does not count.
    provider.respond = lambda call: (
        making(refund()) if call.model == "b" or (call.is_retry and call.prompt != "cut-off") else replies[call.prompt]
    )
    project.run()
    tools = project.summary()["lanes"]["a"]["tools"]
    assert tools["refund"] == {
        "checked": 6, "right": 1, "wrong_arguments": 2, "invalid": 1, "missing": 2, "unexpected": 0,
        "arguments": {"amount": 2, "order": 2},
    }  # fmt: skip
    assert (tools["look_up"]["checked"], tools["look_up"]["unexpected"]) == (0, 1)
    text = (project.results / "report.html").read_text()
    assert "by tool" in text and "1 of 6" in text and "7 of 7" in text
