import json
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.config.loading import load_comparison
from bakeoff.errors import UserError
from bakeoff.importers.ringer.project import import_manifest
from bakeoff.preflight.lint import lint

SAMPLE = Path(__file__).with_name("swarm.json")
TASK = {"spec": "Write ok to out.txt.", "check": "grep ok out.txt", "engine": "codex", "model": "gpt-5.2"}


def imported(folder, *changes, model=None, **top):
    """The comparison and the notes that come of a task for each change to TASK."""
    tasks = [{"key": f"t{n}"} | TASK | change for n, change in enumerate(changes, 1)]
    (folder / "swarm.json").write_text(json.dumps({"run_name": "trial", "tasks": tasks, **top}))
    done = import_manifest(folder / "swarm.json", folder, model)
    return load_comparison(folder, [done.destination.config]), "\n".join(done.notes)


def errors(comparison):
    return [finding.message for finding in lint(comparison) if finding.level == "error"]


def test_the_sample_becomes_a_project_that_lints_proves_and_runs(project, provider):
    shutil.rmtree(project.folder / "config")
    said = project.bakeoff("import", SAMPLE, expect=0).stdout
    assert "3 tasks as 2 cases" in said and "4 cells where there were 3" in said and "workdir:" in said
    comparison = load_comparison(project.folder)
    assert errors(comparison) == []
    assert [(lane.harness, lane.provider, lane.model, lane.effort, lane.timeout_s) for lane in comparison.lanes] == [
        ("codex", "openai", "gpt-5.2", "high", 300),
        ("opencode", "openrouter", "z-ai/glm-5.2", None, 600),
    ]
    hours, total = comparison.cases
    assert (total.name, total.task_type, total.verified) == ("total", "arithmetic", "The sum is right.")
    assert total.checks[0].run == ("sh", "-c", json.loads(SAMPLE.read_text())["tasks"][0]["check"])
    assert hours.prompt.endswith(" to ./hours.json.\n") and comparison.concurrency == 2

    project.config = yaml.safe_load((project.folder / "config/config.yaml").read_text())
    project.configure(lanes={"a": project.lane("a")})
    project.bakeoff("prove", expect=0)
    provider.respond = lambda call: '{"open": 9, "close": 17}' if "open" in call.prompt else str(99 + call.is_retry)
    assert [(row["attempts"], bool(row["retry_passed"])) for row in project.run()] == [(1, False), (2, True)]


def test_no_file_of_the_users_is_replaced(project):
    project.cases(1)
    before = (project.folder / "config/config.yaml").read_bytes()
    assert "--configfile config/shop-tools.yaml" in project.bakeoff("import", SAMPLE, expect=0).stdout
    edited = project.write("cases/shop-tools/total/prompt.md", "Mine")
    with pytest.raises(UserError, match="exists already"):
        import_manifest(SAMPLE, project.folder)
    assert "--configfile config/again.yaml" in project.bakeoff("import", SAMPLE, "--name", "again", expect=0).stdout
    assert (project.folder / "config/config.yaml").read_bytes() == before and edited.read_text() == "Mine"


def test_a_failed_write_leaves_no_half_of_a_project(tmp_path):
    (tmp_path / "config").write_text("a file")
    with pytest.raises(UserError, match="cannot write"):
        import_manifest(SAMPLE, tmp_path)
    assert list((tmp_path / "cases").iterdir()) == []


def test_only_tasks_that_share_spec_and_check_are_one_case(tmp_path):
    keys = ({"key": "../Same Key"} | change for change in ({}, {"model": "o3"}, {"check": "grep yes out.txt"}))
    comparison, _ = imported(tmp_path, *keys)
    assert [case.name for case in comparison.cases] == ["same-key", "same-key-2"]


def test_identical_tasks_become_repeats(tmp_path):
    comparison, notes = imported(tmp_path, {"max_attempts": 1}, {"max_attempts": 1})
    assert (comparison.repeats, comparison.attempts, len(comparison.cells)) == (2, 1, 2)
    assert "tasks:" not in notes and "max_attempts" not in notes


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"model": "", "engine_args": "-m o3 --search"}, {"model": "o3", "args": ("--search",)}),
        (
            {"engine_args": ['--config=model_reasoning_effort="low"', "-c", "x=1"]},
            {"effort": "low", "args": ("-c", "x=1")},
        ),
        ({"engine": "Claude", "model": "c", "full_access": True}, {"harness": "claude-code", "full_access": True}),
        (
            {"engine": "opencode", "model": "anthropic/c", "engine_args": ["--variant", "max"]},
            {"model": "c", "provider": "anthropic", "effort": "max", "args": ()},
        ),
    ],
)
def test_engines_and_their_arguments_become_lanes(tmp_path, change, expected):
    (lane,) = imported(tmp_path, change)[0].lanes
    assert {name: getattr(lane, name) for name in expected} == expected


def test_whatever_is_not_carried_over_is_named(tmp_path):
    comparison, notes = imported(
        tmp_path,
        {"expect_files": ["out.txt", "/var/log.txt", "extra.txt"], "task_type": "one", "max_attempts": 5, "colour": 1},
        {"expect_files": ["out.txt"], "task_type": "two", "engine": "homemade"},
        {"spec": "Read ~/notes.md.", "check": "diff out.txt ../other/out.txt", "engine": ""},
        {"spec": "Say something.", "check": None, "model": None},
        worktrees=True,
        max_parallel=8,
        owner="me",
    )
    for words in (
        *("/var/log.txt", "extra.txt", "differ in task_type", "max_attempts", '"colour"', '"homemade"', "~/notes.md"),
        *("../other/out.txt", "codex was assumed", "no check", "exact model", "worktrees", "max_parallel", '"owner"'),
    ):
        assert words in notes
    assert "# - worktrees:" in (tmp_path / "config/config.yaml").read_text()
    assert (len(comparison.lanes), comparison.cases[0].expect_files, errors(comparison)) == (1, ("out.txt",), [])


def test_a_model_is_never_made_up(tmp_path_factory):
    comparison, _ = imported(tmp_path_factory.mktemp("without"), {"model": None})
    assert "placeholder" in errors(comparison)[0]
    comparison, _ = imported(tmp_path_factory.mktemp("with"), {"model": None}, model="o3")
    assert comparison.lanes[0].model == "o3"


@pytest.mark.parametrize(
    "check",
    [
        "grep -q ok out.txt || { echo FAIL; exit 1; }; echo PASS",
        "test -s out.txt &&\ngrep -q ok out.txt &&\necho PASS",
        'case=ok; grep -q "${case}" out.txt',
        '[[ "$(cat out.txt)" == ok* ]]',
        "/bin/sh -c 'grep ok out.txt' # " + "long " * 100,
        "sh FOLDER/verify.sh out.txt",
        "'FOLDER/verify.sh' WORK/t1/out.txt",
    ],
)
def test_shell_checks_keep_their_verdicts(project, provider, tmp_path, check):
    shutil.rmtree(project.folder / "config")
    (tmp_path / "verify.sh").write_text('#!/bin/sh\ngrep ok "$1"\n')
    check = check.replace("FOLDER", str(tmp_path)).replace("WORK", "/tmp/work")
    imported(project.folder, {"check": check, "expect_files": ["out.txt"]}, workdir="/tmp/work/")
    (tmp_path / "verify.sh").unlink()
    project.configure(attempts=1, lanes={"ok": project.lane("ok"), "no": project.lane("no")})
    provider.respond = lambda call: call.model
    assert [row["status"] for row in project.run()] == ["pass", "fail"]


def test_a_key_reaches_no_file(tmp_path):
    key = "sk-" + "a1b2c3d4" * 4
    with pytest.raises(UserError, match="looks like a key"):
        imported(tmp_path, {"check": f"verify --key {key}"})
    (script := tmp_path / "verify.py").write_text(f'KEY = "{key}"')
    with pytest.raises(UserError, match=r"verify\.py holds what looks like a key"):
        imported(tmp_path, {"check": f"python {script}"})
    with pytest.raises(UserError, match=r"case\.yaml holds what looks like a key"):
        imported(tmp_path, {"verified": f"It signs in with {key}."})
    assert not (tmp_path / "cases").exists()
    _, notes = imported(tmp_path, {"engine_args": ["--key", key]})
    assert "looks like a key" in notes and key not in (tmp_path / "config/config.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tasks": [\n{"spec": "x",}]}', "line 2: not valid JSON"),
        ("[]", "must be a JSON object"),
        ('{"tasks": []}', "at least one task"),
        ('{"tasks": [{"key": "a"}]}', r"tasks\.1: .*spec"),
        ('{"tasks": [{"spec": "x", "timeout_s": "soon"}]}', r"tasks\.1: .*timeout_s"),
        ("[" * 5000, "nested"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_manifest_gets_a_message_and_writes_nothing(tmp_path, text, message):
    (tmp_path / "swarm.json").write_text(text)
    with pytest.raises(UserError, match=message):
        import_manifest(tmp_path / "swarm.json", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_manifest_as_people_save_it_gives_the_same_project(tmp_path):
    text = SAMPLE.read_text().replace('"spec"', '"Spec"').replace(": 300", ': "300"').replace("\n", "\r\n")
    (tmp_path / "swarm.json").write_bytes(text.encode("utf-8-sig"))
    import_manifest(SAMPLE, tmp_path / "clean")
    import_manifest(tmp_path / "swarm.json", tmp_path / "saved")
    clean, saved = ([cell.key for cell in load_comparison(tmp_path / name).cells] for name in ("clean", "saved"))
    assert clean == saved


TEXTS = st.text("ab {}#:'\"\\\n\t-é\x1b\x85\u2028/.", min_size=1, max_size=12) | st.sampled_from(["null", "no", "007"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(name=TEXTS, key=TEXTS, text=TEXTS)
def test_any_text_comes_through_as_text(tmp_path_factory, name, key, text):
    task = {"key": key, "spec": f"<{text}>", "check": f"x{text}x", "engine_args": [text]}
    commented = task | {"engine": f"x{text}"}
    comparison, _ = imported(tmp_path_factory.mktemp("any"), task, commented, run_name=name)
    (case,), (lane,) = comparison.cases, comparison.lanes
    assert (case.prompt, case.checks[0].run[2], lane.args) == (f"<{text}>\n", f"x{text}x", (text,))


def test_the_source_files_that_a_spec_names_are_copied_into_its_inputs(tmp_path):
    names = ("my notes.txt", "a/data.csv", "b/data.csv", "result.txt", ".secret", "key.json")
    notes, first, second, result, hidden, key = paths = [tmp_path / "files" / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path))
    spec = f'Read "{notes}", {first} and {second}. Write {result}. Avoid {hidden}, {tmp_path}/lost and /etc/passwd.'
    task = {"spec": spec, "check": f"cmp {first} {key}", "expect_files": [str(result)]}
    comparison, said = imported(tmp_path, task)
    [case] = comparison.cases
    copies = {file.name: Path(file.path.read_text()) for file in case.inputs}
    assert copies == {"my notes.txt": notes, "data.csv": first, "data-2.csv": second}
    assert case.prompt.startswith(f'Read "inputs/my notes.txt", inputs/data.csv and inputs/data-2.csv. Write {result}.')
    assert case.checks[0].run[-1] == f"cmp inputs/data.csv {key}"
    assert f"its spec names {result}" in said
