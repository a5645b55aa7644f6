"""What an edit to the user's own code buys again, and what it does not."""

import shutil

import pytest

import bakeoff

CHECK = "import os\n\nanswer = open(os.environ['BAKEOFF_ANSWER']).read().strip()\nassert answer == 'ok', 'Say ok.'\n"
RUNS_IT = [{"kind": "command", "run": ["python", "{case}/check.py"]}]


def application(project, **keys):
    project.case("c")
    project.write("main.py", f"import sys\nsys.path.append({str(project.folder / 'myapp')!r})\nimport reply\n")
    project.write("myapp/reply.py", "print('ok')")
    project.configure(lanes={"a": {"model": "m", "harness": "command", "command": ["python", "main.py"], **keys}})
    project.configure(attempts=1)


def test_an_edit_to_a_watched_file_is_noticed_and_undoing_it_buys_nothing(project):
    application(project, watch=["myapp/"])
    assert project.run()[0]["status"] == "pass"
    project.write("myapp/__pycache__/reply.cpython-311.pyc", b"\0")
    assert bakeoff.plan(project.folder)["reused"] == 1

    project.write("myapp/reply.py", "print('no')")
    assert project.run()[0]["status"] == "fail"
    project.write("myapp/reply.py", "print('ok')")
    assert bakeoff.results(project.folder).cells[0]["status"] == "pass"


@pytest.mark.parametrize("readable", ["myapp", "."])
def test_an_edit_to_readable_code_is_noticed_also_where_its_state_was_never_noted(project, readable):
    application(project, readable=[readable])
    assert project.run()[0]["status"] == "pass"
    shutil.rmtree(project.evidence / "versions")
    project.case("d")
    project.write("myapp/app.log", "No code.")
    assert bakeoff.plan(project.folder)["reused"] == 1
    shutil.rmtree(project.folder / "cases/d")
    project.run()

    project.write("myapp/reply.py", "print('no')")
    assert project.run()[0]["status"] == "fail"
    project.write("myapp/reply.py", "print('ok')")
    assert project.run()[0]["status"] == "pass"
    assert len(list(project.evidence.glob("cells/*/*/attempt*.json"))) == 2


def test_a_comment_in_a_checks_script_checks_again_and_buys_no_retry(project, provider):
    provider.respond = lambda call: "ok" if call.is_retry else "no"
    project.write("cases/c/check.py", CHECK)
    project.case("c", checks=[RUNS_IT[0] | {"in_production": True}])
    assert project.run()[0]["status"] == "pass"
    assert "line 4" in provider.calls[1].messages[-1]["content"] and provider.new_calls() == 2

    project.write("cases/c/check.py", f"# What the answer must be.\n{CHECK}")
    assert (project.run()[0]["status"], provider.new_calls()) == ("pass", 0)
    assert "line 5" in project.record("check", "c")["verdicts"][0]["results"][0]["output"]

    project.write("cases/c/check.py", CHECK.replace("Say ok.", "Two letters."))
    assert (project.run()[0]["status"], provider.new_calls()) == ("pass", 1)


def test_a_command_check_gets_the_key_that_it_names_and_stores_none_of_it(project, monkeypatch):
    monkeypatch.setenv("GRADER_KEY", "a-secret-of-the-grader")
    monkeypatch.setenv("OTHER_KEY", "another-secret")
    project.write("cases/c/check.py", "import os\nprint(os.environ['GRADER_KEY'], os.getenv('OTHER_KEY'))\n" + CHECK)
    project.case("c", checks=[RUNS_IT[0] | {"pass_env": ["GRADER_KEY"]}])
    assert project.run()[0]["status"] == "pass"
    assert project.record("check", "c")["verdicts"][0]["results"][0]["output"] == "[redacted] None"
    files = [path for path in (project.folder / "results").rglob("*") if path.is_file()]
    assert not any(b"a-secret-of" in path.read_bytes() for path in files)
