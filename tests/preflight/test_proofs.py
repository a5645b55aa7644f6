import shutil

import pytest

from bakeoff.checks.command import Command
from bakeoff.errors import UserError
from bakeoff.preflight.proofs import proofs_digest, prove

SCRIPT = {"kind": "command", "run": ["python", "{case}/check.py"]}
WANTS_OK = "import os, sys\nsys.exit(0 if open(os.environ['BAKEOFF_ANSWER']).read() == 'ok' else 'Invented quote')"
GOOD = {"path": "good", "expect": "pass"}
BAD = {"path": "bad", "expect": "fail", "mentions": ["invented quote"]}
NUMBER = {"kind": "number", "expected": "{{ n }}"}


def scripted(project, script=WANTS_OK, name="c", checks=(SCRIPT,), fixtures=(GOOD, BAD), **keys):
    project.case(name, checks=list(checks), fixtures=list(fixtures), **keys)
    project.write(f"cases/{name}/check.py", script)
    project.write(f"cases/{name}/good/answer.txt", "ok")
    project.write(f"cases/{name}/bad/answer.txt", "no")


def proof(project):
    (only,) = prove(project.comparison())
    return only.status, "\n".join(only.lines)


@pytest.fixture
def tried(monkeypatch):
    """The cases on which a command was really run."""
    cases = []
    run = Command.evaluate
    monkeypatch.setattr(Command, "evaluate", lambda *given: cases.append(given[2].case.name) or run(*given))
    return cases


def test_a_check_that_tells_good_from_bad_is_proved(project):
    scripted(project)
    lines = 'good passes.\nbad fails, and the output mentions "invented quote".\nWith no work done, it fails.'
    assert proof(project) == ("proved", lines)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("raise SystemExit('invented quote')", "good should pass, but it fails"),
        (WANTS_OK.replace("== 'ok'", "!= ''"), "bad should fail, but it passes"),
        (WANTS_OK.replace("Invented quote", "Wrong"), 'does not mention "invented quote"'),
        (WANTS_OK.replace("== 'ok'", "!= 'no'"), "With no work done, the case passes"),
        ("import os; os.kill(os.getpid(), 9)", "gives no verdict"),
    ],
)
def test_a_check_that_does_not_is_broken(project, script, words):
    scripted(project, script)
    status, lines = proof(project)
    assert status == "broken" and words in lines


@pytest.mark.parametrize("fixtures", [(), (GOOD,), (BAD,)])
def test_a_command_without_both_fixtures_is_unproved(project, fixtures):
    scripted(project, fixtures=fixtures)
    status, lines = proof(project)
    assert status == "unproved" and "needs fixtures" in lines


def test_an_unchecked_case_is_unproved(project):
    project.case("c", checks=[], unchecked=True)
    assert proof(project)[0] == "unproved"


def test_a_guard_must_pass_with_no_worker(project):
    guard = {"kind": "contains", "read": "notes.txt", "expected": "keep", "guard": True}
    project.case("c", checks=[guard, {"kind": "equals", "expected": "ok"}])
    project.write("cases/c/inputs/notes.txt", "keep this")
    assert proof(project)[0] == "proved"
    project.write("cases/c/inputs/notes.txt", "something else")
    status, lines = proof(project)
    assert status == "broken" and "a guard fails" in lines


def test_an_absent_check_needs_another_beside_it(project):
    absent = {"kind": "contains", "expected": "sorry", "absent": True}
    project.case("c", checks=[absent])
    assert proof(project)[0] == "broken"
    project.case("c", checks=[absent, {"kind": "regex", "pattern": r"\w"}])
    assert proof(project)[0] == "proved"


def test_built_in_checks_are_tried_on_every_row(project):
    project.case("t", prompt="{{ id }}", table="rows.csv", checks=[{"kind": "regex", "pattern": "{{ p }}"}])
    project.write("cases/t/rows.csv", "id,p\nfirst,a\n" + "".join(f"r{n},a?\n" for n in range(8)))
    status, lines = proof(project)
    assert status == "broken" and lines.startswith("Row r0: with no work done") and "And 3 more" in lines


def test_commands_are_tried_on_the_first_row_only(project, tried):
    scripted(project, fixtures=(), table="rows.csv")
    project.write("cases/c/rows.csv", "id\na\nb\nc\n")
    assert proof(project)[0] == "unproved" and tried == ["c/a"]


@pytest.mark.parametrize(("row", "status"), [(None, "broken"), ("b", "proved"), ("z", "broken")])
def test_a_fixture_answers_the_row_that_it_names(project, row, status):
    project.case("t", prompt="{{ id }}", table="rows.csv", checks=[NUMBER], fixtures=[GOOD | {"row": row}])
    project.write("cases/t/rows.csv", "id,n\na,1\nb,2\n")
    project.write("cases/t/good/answer.txt", "2")
    assert proof(project)[0] == status


def test_a_proof_is_redone_only_when_its_own_inputs_change(project, tried):
    scripted(project, name="c")
    scripted(project, name="d")

    def redone():
        tried.clear()
        assert {found.status for found in prove(project.comparison())} == {"proved"}
        return set(tried), proofs_digest(project.comparison())

    cases, first = redone()
    assert cases == {"c", "d"}
    project.write("cases/c/prompt.md", "Another prompt")
    project.configure(repeats=3)
    project.folder = shutil.move(project.folder, project.folder.with_name("moved"))
    assert redone() == (set(), first)
    digests = {first}
    for name, content in {"check.py": WANTS_OK + "\n", "bad/answer.txt": "nope", "inputs/a.txt": "a"}.items():
        project.write(f"cases/c/{name}", content)
        cases, changed = redone()
        assert cases == {"c"} and changed not in digests
        digests.add(changed)
    for path in (project.folder / "results/.proofs").iterdir():
        path.write_text("{")
    assert redone()[0] == {"c", "d"}


def test_installing_a_missing_program_mends_the_proof(project, tmp_path, monkeypatch):
    scripted(project, checks=[{"kind": "command", "run": ["own-checker"]}], fixtures=[GOOD, BAD | {"mentions": []}])
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    before = proofs_digest(project.comparison())
    assert proof(project)[0] == "broken"
    (tmp_path / "bin/own-checker").write_text('#!/bin/sh\ngrep ok "$BAKEOFF_ANSWER"')
    (tmp_path / "bin/own-checker").chmod(0o755)
    assert proof(project)[0] == "proved" and proofs_digest(project.comparison()) != before


def test_a_broken_check_stops_the_run_before_any_call(project, provider):
    scripted(project, WANTS_OK.replace("== 'ok'", "!= ''"))
    with pytest.raises(UserError, match="bad should fail"):
        project.run()
    assert provider.calls == []


def test_the_command_exits_2_only_on_a_broken_proof(project):
    scripted(project, fixtures=())
    assert "c: unproved" in project.bakeoff("prove", expect=0).stdout
    scripted(project, r"print('\x1b[2J')")
    said = project.bakeoff("prove", "--configfile", "config/config.yaml", expect=2).said
    assert "c: broken" in said and "\x1b" not in said
