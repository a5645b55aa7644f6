"""Limits on memory, processes and disk, tried with small settings and programs that stop by themselves."""

import pytest

from bakeoff.errors import UserError
from support.agents import attempt, shell

HOGS = {
    "memory_gib": (0.05, "import time; held = b'x' * 100_000_000; time.sleep(20)"),
    "processes": (8, "import os, time; [os.fork() for _ in range(4)]; time.sleep(20)"),
    "disk_gib": (0.01, "[open(f'f{n}', 'wb').write(b'x' * 1_000_000) for n in range(40)]"),
}
RUNS_IT = {"kind": "command", "run": ["sh", "-c", 'test -s "$BAKEOFF_ANSWER" && python "$BAKEOFF_ANSWER"']}


@pytest.mark.parametrize("name", HOGS)
def test_an_answer_that_passes_a_checks_limit_fails_and_a_modest_one_passes(project, provider, name, sandbox):
    most, code = HOGS[name]
    provider.respond = lambda call: code if call.model == "hog" else "print(1)"
    project.case("c", checks=[RUNS_IT | {"limits": {name: most}}])
    project.configure(lanes={model: project.lane(model) for model in ("hog", "modest")}, attempts=1)
    hog, modest = project.run()
    assert (hog["status"], modest["status"]) == ("fail", "pass")
    assert f"limit of {most:g}" in hog["failure_message"] and name in hog["failure_message"]


def test_a_file_that_is_deleted_but_open_counts_and_memory_that_forks_share_counts_once(project, provider, sandbox):
    answers = {
        "hidden": "import tempfile, time; f = tempfile.TemporaryFile(); f.write(b'x' * 40_000_000); time.sleep(20)",
        "shared": "import os, time; held = b'x' * 40_000_000; [os.fork() for _ in range(3)]; time.sleep(0.5)",
    }
    provider.respond = lambda call: answers[call.model]
    project.case("c", checks=[RUNS_IT | {"limits": {"disk_gib": 0.01, "memory_gib": 0.15}}])
    project.configure(lanes={model: project.lane(model) for model in answers}, attempts=1)
    assert [row["status"] for row in project.run()] == ["fail", "pass"]


def test_a_python_check_has_limits_too(project, provider):
    project.write("cases/c/check.py", "def run(given):\n    exec(given.answer)\n    return bool(given.answer)")
    provider.respond = lambda call: HOGS["memory_gib"][1]
    project.case("c", checks=[{"kind": "python", "call": "check.py:run", "limits": {"memory_gib": 0.05}}])
    project.configure(attempts=1)
    [row] = project.run()
    assert (row["status"], "0.05 GiB of memory" in row["failure_message"]) == ("fail", True)


def test_an_agent_that_passes_a_limit_fails_and_only_that_answer_is_redone_under_a_higher_one(project):
    project.case("hog", "50000000")
    project.case("modest", "1")
    code = "import sys, time; print('ok', flush=True); held = b'x' * int(input()); time.sleep(1)"
    lane = {"model": "m", "harness": "command", "command": ["python", "-c", code]}
    project.configure(lanes={"a": lane}, attempts=1, limits={"memory_gib": 0.03})
    assert [row["status"] for row in project.run()] == ["fail", "pass"]
    project.configure(limits={"memory_gib": 1})
    assert [row["status"] for row in project.run()] == ["pass", "pass"]
    assert len(list(project.evidence.glob("cells/*/*/attempt*.json"))) == 3


def test_a_program_that_passes_one_with_no_sign_of_the_model_is_an_error(project):
    project.cases(1)
    project.configure(limits={"processes": 3})
    failure = attempt(project, **shell("for n in 1 2 3 4 5; do sleep 20 & done; wait")).failure
    assert (failure.layer, failure.detail) == ("setup", "limit")


@pytest.mark.parametrize("limits", [{"memory": 4}, {"memory_gib": "4 GB"}, {"disk_gib": 0}])
def test_a_limit_that_is_miswritten_is_refused(project, limits):
    project.case("c", checks=[RUNS_IT | {"limits": limits}])
    with pytest.raises(UserError, match="limits"):
        project.comparison()
