import json

import pytest

from bakeoff.preflight.lint import lint, lint_machine
from bakeoff.sandbox import confinement

KEY = "sk-or-v1-" + "3f9a" * 12
SAYS_OK = {"kind": "equals", "expected": "ok"}


def command(*words):
    return {"kind": "command", "run": list(words)}


def told(findings):
    return [f"{finding.level}: {finding.where}: {finding.message}" for finding in findings]


def found(project):
    return told(lint(project.comparison()))


def found_here(project):
    comparison = project.comparison()
    return told(lint_machine(comparison, comparison.all_lanes))


@pytest.mark.parametrize("model", ["m1", "a", "test-model", "mock", "model", "org/exchange-in-7b", "qwen3:8b", "x"])
def test_a_real_model_name_is_accepted(project, model):
    project.case("c")
    project.configure(lanes={"a": project.lane(model)})
    assert found(project) == []


@pytest.mark.parametrize(
    "model", ["TODO", "<model>", "CHANGE_ME", "your-model-here", "provider/model-id", "REPLACE_WITH_EXACT_ID", "${M}"]
)
def test_a_placeholder_model_is_an_error(project, model):
    project.case("c")
    project.configure(lanes={"a": project.lane(model)})
    (line,) = found(project)
    assert line.startswith("error: config/config.yaml: lanes.a") and "placeholder" in line


def test_identical_lanes_are_an_error_until_something_tells_them_apart(project):
    project.case("c")
    project.configure(lanes={"a": project.lane("m"), "b": project.lane("m", price={"input": 1, "output": 1})})
    (line,) = found(project)
    assert line.startswith("error") and '"b" is identical to "a"' in line
    project.configure(lanes={"a": project.lane("m"), "b": project.lane("m", conditions={"region": "eu"})})
    assert found(project) == []


def test_recorded_lanes_with_their_own_files_are_not_identical(project):
    project.case("c")
    for name in "ab":
        project.write(f"{name}.csv", f"id,model,answer\nc,m,{name}\n")
    project.configure(lanes={n: {"model": "m", "harness": "recorded", "answers": f"{n}.csv"} for n in "ab"})
    assert found(project) == []


def test_names_that_collide(project):
    project.case("c")
    project.configure(lanes={"Fast": project.lane("a"), "fast": project.lane("b")})
    (line,) = found(project)
    assert line.startswith("warning") and "collide" in line
    stored_as = project.comparison().cells[0].path.split("/")[1]
    project.configure(lanes={"Fast": project.lane("a"), stored_as: project.lane("b")})
    (line,) = found(project)
    assert line.startswith("error") and "collide" in line


def test_a_budget_needs_a_price(project):
    project.case("c")
    project.configure(budget_usd=1)
    (line,) = found(project)
    assert line.startswith("warning") and "no price" in line
    project.configure(lanes={"a": project.lane("a", price={"input": 1, "output": 2})})
    assert found(project) == []


@pytest.mark.parametrize(
    ("check", "level", "words"),
    [
        ({"kind": "regex", "pattern": ".*"}, "error", "cannot fail"),
        ({"kind": "regex", "pattern": "yes|"}, "error", "cannot fail"),
        ({"kind": "regex", "pattern": "x?", "absent": True}, "error", "cannot pass"),
        ({"kind": "regex", "pattern": "("}, "error", "not a valid regular expression"),
        ({"kind": "regex", "pattern": "\bword"}, "error", "backspace"),
        ({"kind": "equals", "expected": "a", "extract": "[a"}, "error", "not a valid regular expression"),
        ({"kind": "equals", "expected": ""}, "error", "is empty"),
        ({"kind": "contains", "expected": ""}, "error", "is empty"),
        ({"kind": "number", "expected": "5 apples"}, "error", "not a number"),
        ({"kind": "json", "expected": "{'a': 1}"}, "error", "not valid JSON"),
        ({"kind": "json", "expected": {"a": 1}, "ignore": ["a"]}, "warning", "every expected field"),
        ({"kind": "json", "unordered": True}, "warning", "without `expected`"),
        ({"kind": "json", "schema": {"required": "a"}}, "error", "schema is not valid"),
        ({"kind": "json", "schema": {"items": {"pattern": "("}}}, "error", "not a valid regular expression"),
        ({"kind": "json", "schema": {"items": {"$ref": "other.json"}}}, "error", "nothing is fetched"),
        ({"kind": "json", "schema": {"type": "object", "requird": ["a"]}}, "warning", 'did you mean "required"'),
        ({"kind": "json", "schema": {"format": "iban"}}, "warning", "is not checked"),
        ({"kind": "json", "schema": {"total": "number"}}, "warning", "any JSON passes"),
        (command("true"), "error", "cannot fail"),
        (command("echo", "PASSED"), "error", "cannot fail"),
        (command("sh", "-c", "exit 0"), "error", "cannot fail"),
        (command("bash", "-c", "pytest || true"), "error", "cannot fail"),
        (command("sh", "-c", "cmp a b && echo PASSED || echo FAILED"), "error", "cannot fail"),
        (command("sh", "-c", "pytest | tail -5"), "error", "hides the exit code"),
        (command("test", "-f", "out.txt"), "warning", "fails silently"),
        (command("sh", "-c", 'grep -q ok "$BAKEOFF_ANSWER"'), "warning", "fails silently"),
        (command("python", "{case}/chek.py"), "error", "there is no file"),
        (command("python", "prints.py"), "error", '"{case}/prints.py"'),
        (command("python", "{case}/prints.py"), "error", "never exits"),
        (command("python", "{case}/typo.py"), "error", "not valid Python"),
    ],
)
def test_a_faulty_check_is_named(project, check, level, words):
    project.case("c", checks=[SAYS_OK, check])
    project.write("cases/c/prints.py", "print('PASSED' if input() else 'FAILED')")
    project.write("cases/c/typo.py", "if x\n  exit(1)")
    (line,) = found(project)
    assert line.startswith(f"{level}: cases/c/case.yaml: checks.2: ") and words in line


def test_sound_checks_get_no_finding(project):
    schema = {"$defs": {"n": {"type": "number"}}, "properties": {"requird": {"$ref": "#/$defs/n"}}, "x-note": 1}
    checks = [
        SAYS_OK,
        {"kind": "contains", "expected": "sorry", "absent": True},
        {"kind": "regex", "pattern": "^[^<]*$", "guard": True},
        {"kind": "regex", "pattern": "^(?!No)"},
        {"kind": "number", "expected": "$1,200.50"},
        {"kind": "json"},
        {"kind": "json", "schema": schema},
        command("sh", "-c", "test -f a || { echo no a; exit 1; }; echo fine"),
        command("sh", "-c", "set -e; cmp a b; echo fine"),
        command("sh", "-c", "cmp a b &&\n  echo fine"),
        command("sh", "-c", "grep 'a; echo b' file"),
        command("python", "-m", "pytest") | {"guard": True},
        command("python", "{case}/check.py"),
    ]
    project.case(
        "c", prompt="Is a task-specific-classification-model in sk-learn-compatible-estimators?", checks=checks
    )
    project.write("cases/c/check.py", "import sys; sys.exit(1)")
    assert found(project) == []


@pytest.mark.parametrize(
    ("keys", "level", "words"),
    [
        ({"prompt": " \n"}, "error", "the prompt is empty"),
        ({"checks": []}, "error", "it has no check"),
        ({"checks": [], "expect_files": ["a"]}, "warning", "it has no check"),
        ({"checks": [SAYS_OK | {"guard": True}]}, "warning", "all its checks are guards"),
        ({"expect_files": ["a", "b"]}, "error", "not the files a, b"),
        ({"prompt": "Sum up {{ text }}"}, "error", "the case has no table"),
        ({"checks": [{"kind": "equals", "expected": "{{ answer }}"}]}, "error", "the case has no table"),
    ],
)
def test_a_faulty_case_is_named(project, keys, level, words):
    project.case("c", **keys)
    project.case("meant", checks=[], unchecked=True)
    (line,) = found(project)
    assert line.startswith(f"{level}: cases/c: ") and words in line


def test_a_fault_in_many_rows_is_one_finding(project):
    project.case("t", prompt="Add them", table="rows.csv", checks=[{"kind": "number", "expected": "{{ sum }}"}])
    project.write("cases/t/rows.csv", "id,q,sum\na,x,1\nb,x,n/a\nc,x,\nd,x,two\nTotal,,1\n")
    same_prompt, totals, error = found(project)
    assert "checks.1 in row b and 2 more" in error and '"n/a"' in error
    assert "same prompt" in same_prompt and "line of totals" in totals
    assert {line.split(":")[0] for line in (same_prompt, totals, error)} == {"error"}


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({"system": f"Use\n{KEY}"}, "system"),
        ({"extra_body": {"api_key": KEY}}, "extra_body"),
        ({"headers": {"Authorization": "Bearer " + "3f9a" * 8}}, "headers"),
        ({"headers": {"Cookie": "theme=dark; session=s%3A" + "3f9a" * 8}}, "headers"),
        ({"headers": {"X-Auth": "3f9a" * 8}}, "headers"),
        ({"headers": {"X-Credential": "3f9a3f9a/" * 4}}, "headers"),
        ({"headers": {"X-Secret-Value": "me:" + "3f9a" * 8}}, "headers"),
        ({"headers": {"x-portkey-api-key": "3f9a" * 8}}, "headers"),
        ({"extra_body": {"api_key": "3f9a" * 8}}, "extra_body"),
        ({"api_key_env": "github_pat_" + "3f9a_" * 8}, "api_key_env"),
        ({"base_url": "http://127.0.0.1:9/v1?key=" + "3f9a" * 8}, "base_url"),
    ],
)
def test_a_key_in_a_lane_is_an_error_and_is_not_repeated(project, settings, place):
    project.case("c")
    project.configure(lanes={"a": project.lane("a", **settings)})
    (line,) = found(project)
    assert line.startswith(f"error: config/config.yaml: lanes.a.{place}: ") and "3f9a" not in line


def test_a_header_that_names_its_variable_or_holds_no_secret_is_no_key(project):
    project.case("c")
    headers = {"Authorization": "Bearer ${A_VERY_LONG_NAME_OF_A_VARIABLE}", "X-Title": "a" * 40}
    harmless = ("X-Author", "X-Auth-Provider", "X-Key-Id", "x-portkey-config", "Idempotency-Key", "X-Tokenizer")
    headers |= dict.fromkeys(harmless, "support-desk-production-2")
    headers |= {"Cookie": "cookie_consent_categories=all", "X-Credentials": "service-account-for-trials.json"}
    headers |= {"X-Auth": "https://login.example.com/realms/support"}
    body = {"prompt_cache_key": "support-desk-production-2", "max_tokens": 5, "stop_token": ["a"]}
    project.configure(lanes={"a": project.lane("a", headers=headers, extra_body=body)})
    assert found(project) == []


@pytest.mark.parametrize(
    "name", ["cases/c/prompt.md", "cases/c/rubric.md", "cases/c/inputs/.env", "config/config.yaml"]
)
def test_a_key_in_a_file_is_an_error_unless_marked_as_made_up(project, name):
    project.case("c")
    path = project.folder / name
    before = path.read_text() if path.exists() else ""
    project.write(name, f"#\n# KEY={KEY}\n{before}")
    (line,) = found(project)
    assert line.startswith("error") and "line 2" in line and "3f9a" not in line
    project.write(name, f"# {KEY}EXAMPLE\n{before}")
    (line,) = found(project)
    assert line.startswith("warning")


TOOL = {"name": "find", "parameters": {"type": "object"}}
NOTE = "{{ note }}"


@pytest.mark.parametrize(
    ("keys", "lane", "part"),
    [
        ({"turns": [NOTE]}, {}, "turns"),
        ({"user": NOTE}, {}, "user"),
        ({"tools": [TOOL], "tool_results": {"find": NOTE}}, {}, "tool_results"),
        ({"tools": [TOOL | {"description": NOTE}]}, {}, "tools"),
        ({"response_format": {"type": "json_schema", "json_schema": {"name": "a", "description": NOTE}}}, {}, "format"),
        ({"messages": [{"role": "system", "content": "Help", "name": NOTE}]}, {}, "messages"),
        ({"checks": [{"kind": "judge", "rubric": f"Is it right? {NOTE}"}]}, {}, "rubric"),
        ({"checks": [{"kind": "judge", "reference": NOTE}]}, {}, "reference"),
        ({"template": "jinja"}, {"system": NOTE}, "lane a"),
    ],
)
def test_a_key_is_an_error_in_all_that_is_sent_and_in_no_other_column(project, keys, lane, part):
    project.configure(lanes={"a": project.lane("a", **lane)}, judge=project.lane("j"), user=project.lane("u"))
    project.case("c", "{{ id }}", table="rows.jsonl", **keys)

    def errors(column):
        rows = [{"id": "1", "note": "Hello"}, {"id": "2", "note": "Hello", column: f"Use:\n{KEY}"}]
        project.write("cases/c/rows.jsonl", "\n".join(map(json.dumps, rows)))
        return [line for line in found(project) if line.startswith("error")]

    assert errors("unused") == []
    (line,) = errors("note")
    assert part in line and "row 2" in line and "3f9a" not in line


def test_what_this_machine_lacks_is_an_error(project, monkeypatch):
    monkeypatch.delenv("TRIAL_KEY", raising=False)
    project.case("c", checks=[command("no-such-program"), command("{case}/check.sh")])
    project.write("cases/c/check.sh", "#!/bin/sh\nexit 1")
    project.configure(lanes={"a": project.lane("a", api_key_env="TRIAL_KEY")})
    key, program, script = (line for line in found_here(project) if line.startswith("error"))
    assert "TRIAL_KEY" in key and "no-such-program" in program and "chmod +x" in script


def test_no_sandbox_is_an_error_only_where_a_program_would_run_in_one(project, monkeypatch):
    monkeypatch.setattr(confinement, "fault_of", lambda kind: "it is not installed")
    project.case("c")
    assert found_here(project) == []
    project.case("c", checks=[command("python", "-V")])
    assert [line.split(":")[0] for line in found_here(project)] == ["error"]
    project.configure(sandbox="off")
    assert found_here(project) == []


def test_the_command_exits_2_only_on_errors_and_calls_no_model(project, provider):
    project.case("c")
    assert "no price" in project.bakeoff("lint", "--config", "budget_usd=1", expect=0).stdout
    project.case("c", checks=[{"kind": "number", "expected": f"\x1b[2J {KEY}"}])
    said = project.bakeoff("lint", expect=2).said
    assert "1 error" in said and "\x1b" not in said and "3f9a" not in said
    assert provider.calls == []
