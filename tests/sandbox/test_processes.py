import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from bakeoff.sandbox import processes
from bakeoff.sandbox.access import Access, View
from bakeoff.sandbox.confinement import confined, fault_of
from support.agents import needs_sandbox, shell
from support.clock import ThreadClock
from support.project import BAKEOFF

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")


@pytest.fixture(params=["off", "bubblewrap", "landlock"])
def run(request, tmp_path):
    if request.param != "off" and (fault := fault_of(request.param)):
        pytest.skip(f"{request.param}: {fault}")
    wrapper = confined(Access(View(), [tmp_path]), request.param)

    def run(line, **options):
        command = ["sh", "-c", line] if isinstance(line, str) else line
        env = {"PATH": os.environ["PATH"]}
        return processes.run(command, cwd=tmp_path, env=env, wrapper=wrapper, **{"timeout_s": 60} | options)

    return run


@pytest.fixture
def nap():
    """A length of sleep by which this test's processes can be told from all others."""
    return f"100.{secrets.randbelow(10**9):09}"


def sleepers(nap):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes() == f"sleep\0{nap}\0".encode():
                found.append(path)
    return found


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_input_larger_than_a_pipe_goes_through_and_stdin_is_then_closed(run):
    assert run("cat", stdin=b"x" * 1_000_000).stdout == "x" * 1_000_000
    assert run("echo hi", stdin=b"x" * 1_000_000).stdout == "hi\n"


def test_an_exit_code_a_signal_and_a_missing_program_are_told_apart(run):
    endings = [run(line) for line in ("exit 137", "kill -9 $$", ["no-such-program"])]
    assert [(done.ending, done.code) for done in endings] == [("exit", 137), ("signal", 9), ("unstarted", None)]


@on_linux
@pytest.mark.parametrize(("last", "ending"), [("sleep 0.2", "exit"), ("wait", "timeout")])
def test_a_descendant_in_a_session_of_its_own_ends_with_the_child(run, nap, last, ending):
    done = run(f"(setsid sleep {nap} &); sleep {nap} & {last}", timeout_s=60 if ending == "exit" else 0.5)
    assert done.ending == ending
    assert sleepers(nap) == []


def test_a_descendant_may_finish_the_output_and_that_is_not_the_programs_time(run, tmp_path, monkeypatch):
    def watch(output, chunk):
        if chunk.startswith(b"exit"):
            (tmp_path / "exited").touch()
        clock.skipped_s += 1000 * (b"late" in chunk)
        add(output, chunk)

    add, clock = processes._Output.add, ThreadClock()
    monkeypatch.setattr(processes, "time", clock)
    monkeypatch.setattr(processes, "_LINGER_S", 600)
    monkeypatch.setattr(processes._Output, "add", watch)
    rest = "until [ -e exited ]; do sleep 0.01; done; echo late; sleep 0.3; chmod +x exited && echo last"
    done = run(f"({rest}) & exit 3", timeout_s=500)
    assert (done.ending, done.code, done.stdout) == ("exit", 3, "late\nlast\n")
    assert done.duration_s < 500


def test_an_answer_that_goes_through_tee_is_whole(project, monkeypatch):
    monkeypatch.setattr(processes, "_LINGER_S", 600)
    project.cases(1)
    command = ["bash", "-c", "exec > >(sleep 0.2; tee log); echo ok"]
    project.configure(attempts=1, lanes={"a": {"model": "m", "harness": "command", "command": command}})
    assert project.run()[0]["status"] == "pass"


def test_endless_output_ends_at_the_limit(run):
    done = run("yes", limit=100_000, end_at_limit=True)
    assert done.ending == "overflow"
    assert len(done.stdout) < 120_000


def test_long_output_keeps_its_beginning_and_its_end(run):
    done = run("echo first; seq 100000; echo last", limit=1000)
    assert done.ok
    assert done.stdout.startswith("first\n")
    assert done.stdout.endswith("last\n")
    assert len(done.stdout) < 20_000


def test_the_log_is_given_whole_lines(run):
    lines = []
    run("printf a; sleep 0.1; printf 'b\\nc'", on_lines=lines.append)
    assert lines == ["ab\n", "c"]


@on_linux
@pytest.mark.parametrize("full_access", [True, pytest.param(False, marks=needs_sandbox)])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_no_folder_and_no_attempt(project, tmp_path, nap, number, full_access):
    project.cases(1)
    project.configure(lanes={"a": shell(f"setsid sleep {nap} & sleep {nap}", full_access=full_access)})
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([*BAKEOFF, "run"], cwd=project.folder, env=env, start_new_session=True) as process:
        try:
            wait_until(lambda: len(sleepers(nap)) == 2)
        finally:
            os.killpg(process.pid, number)
    wait_until(lambda: not sleepers(nap), 10)
    if number == signal.SIGKILL:
        assert list(temporary.glob("bakeoff-scratch-*"))
        sweep = "from bakeoff.sandbox.scratch import scratch_folder\nwith scratch_folder(): pass"
        subprocess.run([sys.executable, "-c", sweep], env=env, check=True)
    assert list(temporary.glob("bakeoff-scratch-*")) == []
    assert list(project.evidence.glob("cells/*/*/*.json")) == []


def test_agents_and_checks_finish_though_the_pipelines_stdin_stays_open(project):
    project.case("c", checks=[{"kind": "command", "run": ["sh", "-c", 'cat; grep ok "$BAKEOFF_ANSWER"']}])
    project.configure(lanes={"a": shell("cat > /dev/null; echo ok")})
    idle, held = os.pipe()
    try:
        project.bakeoff("run", expect=0, stdin=idle)
    finally:
        os.close(idle)
        os.close(held)
