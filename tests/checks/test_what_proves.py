"""Which checks can show that an answer is right, and which cases say whether formatting counts."""

import pytest

CALL = [{"name": "book", "arguments": {}}]


def case_with(project, *checks, **keys):
    project.case("c", "{{ question }}", list(checks), table="rows.csv", **keys)
    project.write("cases/c/rows.csv", "question,answer\nCapital of Norway?,Oslo\n")
    return project.comparison().cases[0]


@pytest.mark.parametrize(
    ("check", "proves"),
    [
        ({"kind": "equals", "expected": "Oslo"}, True),
        ({"kind": "equals", "expected": "Bergen", "absent": True}, False),
        ({"kind": "equals", "expected": "Oslo", "guard": True}, False),
        ({"kind": "contains", "expected": "{{ answer }}"}, True),
        ({"kind": "contains", "expected": "Sources:"}, False),
        ({"kind": "contains", "expected": "{{ answer }}", "absent": True}, False),
        ({"kind": "regex", "pattern": "{{ answer }}"}, False),
        ({"kind": "regex", "pattern": "Oslo", "answer_key": True}, True),
        ({"kind": "json", "schema": {"type": "object"}}, False),
        ({"kind": "json", "expected": {"city": "Oslo", "why": ""}, "ignore": ["why"]}, True),
        ({"kind": "json", "expected": {"why": ""}, "ignore": ["why"]}, False),
        ({"kind": "tool_calls"}, False),
        ({"kind": "tool_calls", "expected": []}, False),
        ({"kind": "tool_calls", "expected": CALL}, True),
        ({"kind": "tool_calls", "expected": CALL, "ignore_tools": ["book"]}, False),
        ({"kind": "python", "call": "checks.py:right"}, True),
        ({"kind": "python", "call": "checks.py:parses", "in_production": True}, False),
        ({"kind": "code", "after": "assert f(2) == 4"}, True),
        ({"kind": "code", "after": "f(2)", "in_production": True}, False),
        ({"kind": "code", "after": "assert f(2) == 4", "in_production": True, "answer_key": True}, True),
        ({"kind": "python", "call": "checks.py:short", "answer_key": False}, False),
    ],
)
def test_only_a_check_that_knows_the_answer_proves_one(project, check, proves):
    assert case_with(project, check).is_proved_by_checks is proves


def test_a_file_that_is_merely_there_proves_nothing(project):
    assert not case_with(project, expect_files=["plan.md"]).is_proved_by_checks


def test_a_pattern_that_is_the_answer_key_is_not_productions_and_keeps_its_verdicts(project):
    form, key = (case_with(project, {"kind": "regex", "pattern": "Oslo"} | more) for more in ({}, {"answer_key": True}))
    assert [case.checks[0].runs_in_production for case in (form, key)] == [True, False]
    assert form.checks_digest == key.checks_digest


@pytest.mark.parametrize("kind", ["equals", "contains", "label"])
def test_formatting_is_settled_by_loose_either_way_and_no_call_is_bought_for_it(project, provider, kind):
    provider.respond = lambda call: "_oslo_!"
    project.configure(attempts=2)
    found = []
    for more in ({}, {"loose": False}, {"loose": True}):
        check = case_with(project, {"kind": kind, "expected": "{{ answer }}"} | more).checks[0]
        (row,) = project.run()
        result = project.record("check", row["case"])["verdicts"][0]["results"][0]
        found.append((check.says_if_formatting_counts, result["outcome"], "loose: true" in result["output"]))
    assert found == [(False, "fail", True), (True, "fail", True), (True, "pass", False)]
    assert provider.new_calls() == 2


def test_a_label_whose_formatting_counts_must_be_bare(project, provider):
    provider.respond = lambda call: "**Oslo**"
    for more, status in (({}, "pass"), ({"loose": False}, "fail")):
        case_with(project, {"kind": "label", "expected": "{{ answer }}"} | more)
        assert project.run()[0]["status"] == status
