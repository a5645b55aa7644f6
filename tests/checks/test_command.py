import shutil

import pytest

from bakeoff import limits
from bakeoff.checks.base import Context, Inconclusive
from bakeoff.checks.output import Output
from bakeoff.checks.verdict import check_output
from bakeoff.errors import UserError
from bakeoff.preflight.lint import lint
from bakeoff.sandbox.confinement import best_sandbox
from support.agent_provider import KEY
from support.agents import needs_sandbox


def check(project, run, work=None, case=None, **settings):
    project.case("c", checks=[{"kind": "command", "run": run, **settings}], **case or {})
    comparison = project.comparison()
    first = comparison.cases[0]
    return first.checks[0].evaluate(work or Output("the answer"), Context(first, comparison))


def script(project, code, **options):
    project.write("cases/c/check.py", code)
    return check(project, ["python", "{case}/check.py"], **options)


@pytest.mark.parametrize(
    ("line", "outcome"), [("echo FAILED", "pass"), ("echo PASSED; exit 1", "fail"), ("exit 139", "fail")]
)
def test_the_exit_code_alone_decides(project, line, outcome):
    assert check(project, ["sh", "-c", line]).outcome == outcome


def test_it_is_given_the_answer_the_row_the_inputs_and_its_case_but_no_key(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.write("cases/c/rows.csv", "id,expected\n1,007\n")
    project.write("cases/c/inputs/in.txt", "input ")
    project.write("cases/c/truth.txt", "truth ")
    line = 'cat inputs/in.txt "$BAKEOFF_CASE/truth.txt" "$BAKEOFF_ANSWER" "$BAKEOFF_ROW"; echo "$OPENAI_API_KEY"'
    output = check(project, ["sh", "-c", line], case={"table": "rows.csv"}).output
    assert output == 'input truth the answer{"id": "1", "expected": "007"}'


def test_an_api_lanes_answer_becomes_the_expected_file(project):
    work = Output("```python\nprint(6 * 7)\n```", answer_file="out/main.py")
    assert check(project, ["python", "out/main.py"], work).output == "42"


@pytest.mark.parametrize(
    "run",
    [
        ["no-such-program"],
        ["python", "{case}/lost.py"],
        ["sh", "{case}/lost.sh"],
        ["python", "-m", "no_such_module"],
        ["{case}/prompt.md"],
    ],
)
def test_a_check_that_cannot_start_is_an_error(project, run):
    project.case("c", checks=[{"kind": "command", "run": run}])
    comparison = project.comparison()
    result = check_output(Output("the answer"), Context(comparison.cases[0], comparison))[-1]
    assert result.outcome == "error"
    assert "could not start" in result.output


def test_a_script_of_the_case_that_is_named_without_its_folder_gets_the_cure(project):
    project.write("cases/c/check.py", "")
    assert "{case}/check.py" in check(project, ["python", "check.py"]).output


def test_a_missing_script_that_the_worker_was_to_write_is_a_fail(project):
    assert check(project, ["python", "main.py"], case={"expect_files": ["main.py"]}).outcome == "fail"


@pytest.mark.parametrize(("line", "said"), [("kill -9 $$", "signal 9"), ("sleep 60", "time limit of 0.5 s")])
def test_a_signal_or_the_time_limit_is_inconclusive(project, line, said):
    with pytest.raises(Inconclusive, match=said):
        check(project, ["sh", "-c", line], timeout_s=0.5 if "sleep" in line else 60)


def test_its_output_is_the_same_wherever_the_project_lies(project, tmp_path):
    code = "import json, os; print(os.getcwd(), os.environ['HOME'], os.path.abspath('x'))"
    code += "; json.load(open(os.environ['BAKEOFF_ANSWER']))"
    first = script(project, code)
    project.folder = shutil.move(project.folder, tmp_path / "moved")
    assert script(project, code) == first
    assert '"{case}/check.py", line 1' in first.feedback


def test_long_output_keeps_both_ends(project):
    output = check(project, ["sh", "-c", "echo first; seq 500000; echo last"]).output
    assert (output[:5], output[-4:]) == ("first", "last")
    assert len(output) <= limits.CHECK_OUTPUT_CHARACTERS


@needs_sandbox
def test_what_it_runs_cannot_change_the_case_or_read_the_project(project):
    private = project.write("notes.txt", "SECRET")
    result = check(project, ["sh", "-c", f'echo x > "$BAKEOFF_CASE/planted"; cat "{private}"'])
    assert (result.outcome, result.confinement) == ("fail", best_sandbox())
    assert "SECRET" not in result.output
    assert not (project.folder / "cases/c/planted").exists()


LATE_IMPORT = (
    "import os, sys\nif not open(os.environ['BAKEOFF_ANSWER']).read(): sys.exit('empty')\nimport missing_module"
)


@pytest.mark.parametrize(
    ("run", "files"),
    [
        (["python", "{case}/check.py"], {"check.py": "import missing_module"}),
        (["python", "{case}/check.py"], {"check.py": "import helper", "helper.py": "from json import missing_module"}),
        (["python", "{case}/check.py"], {"check.py": "import helper", "helper.py": "missing_module("}),
        (["python", "-m", "pytest", "{case}/test_it.py"], {"test_it.py": "import missing_module"}),
        (["python", "-c", "import missing_module"], {}),
        (["sh", "-c", "python3 -m missing_module"], {}),
        (["sh", "{case}/check.sh"], {"check.sh": 'missing_module "$BAKEOFF_ANSWER" | grep ok'}),
    ],
)
def test_a_check_that_lacks_something_of_its_own_stops_the_run_before_any_call(project, provider, run, files):
    project.case("c", "Say missing_module", checks=[{"kind": "command", "run": run}])
    for name, text in files.items():
        project.write(f"cases/c/{name}", text)
    with pytest.raises(UserError, match=r"(?s)could not start.*missing_module"):
        project.run()
    assert provider.calls == []


def test_a_lack_that_only_an_answer_brings_out_gets_a_warning_and_is_the_checkers_error(project):
    project.case("c", checks=[{"kind": "command", "run": ["python", "{case}/check.py"]}])
    project.write("cases/c/check.py", LATE_IMPORT)
    assert ["imports missing_module" in found.message for found in lint(project.comparison())] == [True]
    [row] = project.run()
    assert (row["status"], row["failure_type"], row["attempts"]) == ("error", "checker", 1)


def test_a_lack_that_only_wrong_answers_meet_does_not_take_them_out_of_the_rate(project):
    fixtures = [{"path": "fixtures/good", "expect": "pass"}]
    project.case("c", checks=[{"kind": "command", "run": ["python", "{case}/check.py"]}], fixtures=fixtures)
    project.write("cases/c/fixtures/good/answer.txt", "right")
    passes = "import os\nif 'right' in open(os.environ['BAKEOFF_ANSWER']).read(): raise SystemExit"
    project.write("cases/c/check.py", f"{passes}\n{LATE_IMPORT}")
    assert [row["status"] for row in project.run()] == ["fail"]


@pytest.mark.parametrize(
    ("run", "answer"),
    [
        (["python", "main.py"], "import missing_module"),
        (["python", "-c", "exec(open('main.py').read())"], "import missing_module"),
        (["python", "-c", "from main import add"], "def sub(): pass"),
        (["python", "-c", "import main"], "def ("),
        (["bash", "-c", 'eval "$(cat main.py)"'], "missing_program"),
    ],
)
def test_what_the_answer_lacks_is_its_own_failure(project, run, answer):
    work = Output(answer, answer_file="main.py")
    assert check(project, run, work, {"expect_files": ["main.py"]}).outcome == "fail"


@pytest.mark.parametrize("answer", ["", "def sub(): pass"])
def test_a_module_that_the_check_makes_of_the_answer_is_not_its_own(project, answer):
    saves = "if text := open(os.environ['BAKEOFF_ANSWER']).read(): open('solution.py', 'w').write(text)"
    project.write("cases/c/check.py", f"import os, sys\n{saves}\nsys.path.append('.')\nfrom solution import add")
    assert check(project, ["python", "{case}/check.py"], Output(answer)).outcome == "fail"
