import json

import pytest

from bakeoff import limits
from bakeoff.errors import UserError
from support.agent_provider import KEY
from support.agents import attempt, content, everything_stored, shell
from support.earlier import rewrite_attempts
from support.provider import Answer

RESULT_IS_OK = {"expect_files": ["result.json"], "checks": [{"kind": "json", "expected": '{"ok": true}'}]}


@pytest.fixture(autouse=True)
def one_case(project):
    project.case("c", "Say {model} {# ok")


def test_the_prompt_comes_on_stdin_and_stdout_is_the_answer(project):
    reply = attempt(project, command=["sh", "-c", 'cat; echo noise >&2; printf " $1 ${2}"', "-", "{model}", "{prompt}"])
    assert reply.answer == "Say {model} {# ok m Say {model} {# ok"
    assert (reply.failure, reply.files) == (None, {})
    assert "noise" in (project.folder / "attempt.log").read_text()


@pytest.mark.parametrize(
    "command",
    [
        ["python", "agent.py"],
        ["./agent.py"],
        ["agent.py"],
        ["python3", "{project}/agent.py"],
        ["ELSEWHERE"],
        ["sh", "-c", "python 'ELSEWHERE' | cat"],
    ],
)
def test_a_script_is_found_though_the_working_folder_is_elsewhere(project, tmp_path, command):
    for path in (project.folder / "agent.py", tmp_path / "other.py"):
        path.write_text("#!/usr/bin/env python3\nprint('ok')")
        path.chmod(0o755)
    reply = attempt(project, command=[word.replace("ELSEWHERE", str(tmp_path / "other.py")) for word in command])
    assert (reply.failure, reply.answer) == (None, "ok\n")


@pytest.mark.parametrize(
    ("command", "said"), [(["no-such-agent"], "no-such-agent is missing"), (["python", "agnet.py"], "no file agnet.py")]
)
def test_a_missing_program_or_script_is_found_before_the_run(project, command, said):
    with pytest.raises(UserError, match=said):
        attempt(project, command=command)


def test_only_what_was_made_or_changed_is_kept(project):
    for name in ("same", "edited", "removed", "rewritten"):
        project.write(f"cases/c/inputs/{name}", "old\n")
    work = "cd inputs; echo new > edited; rm removed; echo old > rewritten; cd .."
    work += "; mkdir d; echo x > d/run; chmod +x d/run"
    reply = attempt(project, **shell(work))
    assert {name: (content(project, file), file.executable) for name, file in reply.files.items()} == {
        "d/run": ("x\n", True),
        "inputs/edited": ("new\n", False),
    }
    assert reply.deleted == ("inputs/removed",)
    assert (project.folder / "cases/c/inputs/edited").read_text() == "old\n"


@pytest.mark.parametrize("full_access", [False, True])
def test_no_link_is_followed_out_of_the_working_folder(project, full_access):
    secret = project.write("cases/c/expected.txt", "SECRET")
    work = f'ln -s "{secret}" a; ln -s "{secret.parent}" b; mkfifo c; echo x > d; ln -s d e'
    work += f'; ln -s "{secret}" "$BAKEOFF_REPORT"'
    reply = attempt(project, **shell(work, full_access=full_access))
    assert sorted(reply.files) == ["d", "e"]
    assert not any("report" in note for note in reply.notes)
    assert "'a', 'b' and 'c'" in reply.notes[0]
    assert "SECRET" not in everything_stored(project)


def test_past_the_limit_installed_packages_go_first_and_then_the_attempt_fails(project, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_FILES", 3)
    assert list(
        attempt(project, **shell("mkdir node_modules; touch x node_modules/a node_modules/b node_modules/c")).files
    ) == ["x"]
    assert attempt(project, **shell("touch a b c d")).failure.detail == "too_large"


def test_an_old_result_cannot_pass_for_an_agent_that_did_nothing(project):
    project.case("c", **RESULT_IS_OK)
    for name in ("result.json", "cases/c/result.json"):
        project.write(name, '{"ok": true}')
    project.configure(lanes={"a": shell("""echo '{"ok": true}' > result.json"""), "idle": shell("echo done")})
    assert [row["status"] for row in project.run()] == ["pass", "fail"]


def test_a_retry_has_the_earlier_files_and_is_told_what_failed(project):
    project.write("cases/c/inputs/junk", "x")
    check = "ls one two > /dev/null 2>&1 && test ! -e inputs/junk || { echo two is lacking; exit 1; }"
    project.case("c", checks=[{"kind": "command", "run": ["sh", "-c", check], "in_production": True}])
    project.configure(
        lanes={"a": shell("if [ -e one ]; then cat; touch two; else touch one; rm inputs/junk; echo first; fi")},
        attempts=2,
    )
    [row] = project.run()
    assert (row["status"], row["attempts"]) == ("pass", 2)
    assert all(part in row["answer"] for part in ("Question c", "first", "two is lacking"))


def test_it_gets_its_skills_and_variables_and_no_others(project, monkeypatch):
    monkeypatch.setenv("PASSED_KEY", KEY)
    monkeypatch.setenv("OTHER", "leaked")
    project.write("skills/tidy/SKILL.md", "Be tidy.")
    work = 'cat - skills/tidy/SKILL.md; echo "$MODE $PASSED_KEY $OTHER" | tee out; ls -A ~'
    reply = attempt(project, **shell(work, skills=["skills/tidy"], env={"MODE": "fast"}, pass_env=["PASSED_KEY"]))
    assert "skills/tidy/SKILL.mdBe tidy.fast [redacted] \nprompt.md\n" in reply.answer
    assert list(reply.files) == ["out"]
    assert KEY not in everything_stored(project)


def test_every_passed_value_is_a_secret_of_that_lane_whatever_its_name(project, provider, monkeypatch):
    values = {"DATABASE_URL": "postgres://app:s3cr%2Ft@db/shop", "DB_PASS": "hunter2", "PIN": "2026", "CI": "true"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    project.write("cases/c/inputs/notes", "Since 2026.")
    project.case("c")
    work = 'echo "$DATABASE_URL $DB_PASS $PIN $CI" s3"cr/t" 20260 | tee out; echo >> inputs/notes; env >&2'
    provider.respond = lambda call: "It is 2026."
    project.configure(lanes={"a": shell(work, pass_env=list(values)), "api": project.lane("m")}, attempts=1)
    agent, other = project.run()
    assert (agent["answer"], other["answer"]) == ("[redacted] " * 3 + "true [redacted] 20260\n", "It is 2026.")
    stored = everything_stored(project)
    assert "Since 2026.\n" in stored
    assert not any(secret in stored for secret in ("hunter2", "s3cr"))


@pytest.mark.parametrize(
    ("work", "layer", "detail"),
    [
        ("echo ok; exit 3", "harness", "crash"),
        ("""echo '{"type": "result", "is_error": true, "result": "ok"}'""", "harness", "reported_error"),
        ("""echo '{"error": "slow down", "status": 429}' > "$BAKEOFF_REPORT" """, "provider", "rate_limit"),
        ("echo working; sleep 60", "model", "timeout"),
        ("sleep 60", "provider", "timeout"),
    ],
)
def test_a_failure_is_put_on_its_layer(project, work, layer, detail):
    failure = attempt(project, **shell(work, timeout_s=1 if detail == "timeout" else 60)).failure
    assert (failure.layer, failure.detail) == (layer, detail)


def test_it_can_report_its_model_and_usage(project):
    def reporting(model):
        report = json.dumps({"model": model, "input_tokens": 10, "output_tokens": 20, "cost_usd": 0.5})
        return shell(f"""echo '{report}' > "$BAKEOFF_REPORT"; echo ok""")

    project.configure(lanes={"a": reporting("m"), "b": reporting("other"), "c": shell("echo ok")})
    found = [(row["identity"], row["output_tokens"], row["provider_charge"]) for row in project.run()]
    assert found == [("match", 20, 0.5), ("mismatch", 20, 0.5), ("unverified", None, None)]


def test_a_session_validator_names_the_model_of_an_inner_product(project):
    project.write("cases/c/session.py", "import pathlib; print((pathlib.Path.home() / '.product').read_text())")
    project.case("c", session_validator=["python", "{case}/session.py"])
    claim = """echo '{"model": "m"}' > "$BAKEOFF_REPORT"; echo ok"""
    lanes = {"a": "echo m > ~/.product; echo ok", "b": f"echo other > ~/.product; {claim}", "c": claim}
    project.configure(lanes={name: shell(work) for name, work in lanes.items()})
    assert [row["identity"] for row in project.run()] == ["match", "mismatch", "unverified"]
    assert "other" in json.dumps(project.record("receipt", "c", "b"))


ONE_TOKEN = """
import json, os, sys, urllib.request as http
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
body = json.dumps({"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": "Well?"}]}).encode()
reply = json.load(http.urlopen(http.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)))
print(reply["choices"][0]["message"]["content"])
sys.exit(int(sys.argv[1]))
"""


def as_cut_off(attempt):
    attempt["blame_rules"] = 1
    attempt["reply"]["failure"] = {"layer": "model", "detail": "cut_off", "message": "The reply was cut off."}


@pytest.mark.parametrize(("text", "code", "detail"), [("ok", "0", None), ("ok", "1", "cut_off"), ("", "0", "cut_off")])
def test_a_program_that_ends_well_with_an_answer_has_accepted_a_reply_at_its_limit(
    project, provider, text, code, detail
):
    provider.respond = lambda call: Answer(text, finish="length")
    project.write("app.py", ONE_TOKEN)
    lane = project.lane("m", harness="command", command=["python", "app.py", code])
    project.configure(attempts=1, lanes={"a": lane})
    assert (project.run()[0]["failure_detail"], provider.new_calls()) == (detail, 1)
    rewrite_attempts(project, as_cut_off)
    assert (project.run()[0]["failure_detail"], provider.new_calls()) == (detail, 0)
