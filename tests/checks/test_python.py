"""`kind: python`, through whole runs."""

import os

import pytest

from bakeoff import UserError
from support.agents import needs_sandbox

GOOD = [{"path": "good", "expect": "pass"}]


def checked(project, body, answers, case=None, top="", **options):
    """The rows of a run in which the lane gives these answers, one for each row of a table."""
    project.write("cases/c/checks.py", f"import json, os, time\n{top}\ndef grade(output):\n    {body}\n")
    project.write("cases/c/rows.csv", "id,n\n" + "".join(f"r{n},{n}\n" for n in range(len(answers))))
    check = {"kind": "python", "call": "checks.py:grade", **options}
    project.case("c", "{{ n }}", [check], table="rows.csv", **case or {})
    project.provider.respond = lambda call: answers[int(call.prompt)]
    project.configure(attempts=project.config.get("attempts", 1))
    return project.run()


def test_a_score_passes_from_min_score_and_is_kept(project):
    rows = checked(project, "return len(output.answer) / 10, 'Too short.'", ["x" * 8, "x" * 7], min_score=0.8)
    assert [row["checks"] for row in rows] == [
        [{"name": "python", "outcome": "pass", "score": 0.8}],
        [{"name": "python", "outcome": "fail", "score": 0.7}],
    ]
    assert rows[1]["failure_message"] == "Scored 0.7, and 0.8 is needed. Too short."


def test_it_is_given_the_answer_the_row_the_conversation_and_the_files(project):
    body = (
        "print('noise'); return (output.answer, output.row['n'], [m['role'] for m in output.messages]) == "
        "('ok', '0', ['user', 'assistant']) and output.files['out.txt'].read_text() == 'ok'"
    )
    assert checked(project, body, ["<think>no</think>ok"], {"expect_files": ["out.txt"]})[0]["status"] == "pass"


def test_no_variable_names_the_file_of_another_row(project):
    project.configure(concurrency=1)
    rows = checked(project, "return 'BAKEOFF_ROW' not in os.environ and output.row['n'] == output.answer", ["0", "1"])
    assert [row["status"] for row in rows] == ["pass", "pass"]


def test_an_assertion_fails_and_its_message_goes_to_the_retry(project, provider):
    project.configure(attempts=2)
    (row,) = checked(project, "assert output.answer == 'ok', 'Say ok.'; return True", ["no"])
    assert (row["status"], row["first_answer"], row["row"]) == ("fail", "no", {"id": "r0", "n": "0"})
    assert "Say ok." in provider.calls[-1].body["messages"][-1]["content"]


@pytest.mark.parametrize(
    "fault", ["json.loads('{')", "time.sleep(60)", "os._exit(3)"], ids=["exception", "timeout", "exit"]
)
def test_a_crash_is_the_answers_fault_only_if_the_check_is_known_to_work(project, fault):
    body, limit = f"output.answer == 'bad' and {fault}; return output.answer == 'ok'", 2
    rows = checked(project, body, ["bad", "no"], timeout_s=limit)
    assert [(row["status"], row["failure_type"]) for row in rows] == [("error", "checker"), ("fail", "model")]
    project.write("cases/c/good/answer.txt", "ok")
    assert [row["status"] for row in checked(project, body, ["bad", "no"], {"fixtures": GOOD}, timeout_s=limit)] == [
        "fail",
        "fail",
    ]


@pytest.mark.parametrize(
    ("top", "body", "said"),
    [
        ("import missing_module", "return False", "No module named 'missing_module'"),
        ("", "import missing_module", "No module named 'missing_module'"),
        ("", "return 7", "returned 7. Return a bool or a number from 0 to 1"),
        ("", "pass", "returned None"),
    ],
)
def test_a_function_that_can_judge_nothing_stops_the_run_before_any_call(project, provider, top, body, said):
    with pytest.raises(UserError, match=said):
        checked(project, body, ["ok"], top=top)
    assert provider.calls == []


@pytest.mark.parametrize("through_snakemake", [False, True])
def test_a_function_that_passed_other_answers_works_so_one_that_makes_it_raise_fails(
    project, provider, through_snakemake
):
    project.case("c", "{{ n }}", [{"kind": "python", "call": "checks.py:right"}], table="rows.csv")
    project.write("cases/c/rows.csv", "n\n1\n2\n3\n4\n")
    project.write("cases/c/checks.py", "def right(output): return int(output.answer) > 0")
    # The first two answers are checked before any has passed.
    provider.respond = lambda call: "5" if len(provider.calls) == 3 else "five"
    project.bakeoff("run", expect=1) if through_snakemake else project.run()
    assert sorted(row["status"] for row in project.rows()) == ["fail", "fail", "fail", "pass"]
    assert project.run() == project.rows() and len(provider.calls) == 4


def test_one_interpreter_serves_many_cells_and_no_call_changes_the_next(project):
    top = "import uuid\nLOADED, SEEN = uuid.uuid4().hex, []"
    rows = checked(project, "SEEN.append(1); return False, f'{LOADED} {len(SEEN)}'", ["a"] * 6, top=top)
    (reason,) = {row["failure_message"] for row in rows}
    assert reason.endswith(" 1")


@needs_sandbox
def test_it_is_confined_and_gets_only_the_variables_that_it_names(project, monkeypatch):
    monkeypatch.setenv("GRADER_KEY", "a-key-for-the-grader")
    monkeypatch.setenv("OTHER_KEY", "another-key")
    secret = str(project.write("notes.txt", "private"))
    can_read = f"not __import__('subprocess').call(['cat', {secret!r}])"
    body = f"return False, f\"{{os.environ['GRADER_KEY']}} {{os.getenv('OTHER_KEY')}} {{{can_read}}}\""
    assert checked(project, body, ["ok"], pass_env=["GRADER_KEY"])[0]["failure_message"] == "[redacted] None False"
    del os.environ["GRADER_KEY"]
    with pytest.raises(UserError, match="needs the variable GRADER_KEY"):
        checked(project, body, ["ok", "ok"], pass_env=["GRADER_KEY"])
