"""The second process that writes a large run's files, and the locks on the evidence."""

import os
import subprocess
import sys
import threading

import pytest

from bakeoff import UserError
from bakeoff.engine import pool
from bakeoff.engine.session import Session
from bakeoff.pipeline.build import Build
from bakeoff.store.store import Store


@pytest.fixture
def large(project, monkeypatch):
    monkeypatch.setattr(pool, "_WORTH_A_SECOND_PROCESS", 1)
    project.cases(6)
    project.configure(concurrency=3)
    return project


def test_the_second_process_leaves_every_file_and_no_other(large, provider):
    large.run()
    assert not Build(large.comparison()).outputs_are_stale and not list(large.results.glob("running/*"))
    for folder in large.evidence.glob("cells/*/*"):
        assert sorted(file.suffix for file in folder.iterdir()) == [".json", ".json", ".log"]
        assert "[DONE]" in next(folder.glob("*.log")).read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a thread choose its cores")
def test_a_wide_run_keeps_to_one_core_unless_it_starts_programs_and_gives_the_others_back(large, monkeypatch):
    every, seen, run = os.sched_getaffinity(0), set(), Session.run
    monkeypatch.setattr(Session, "run", lambda *a, **k: (seen.add(len(os.sched_getaffinity(0))), run(*a, **k)))
    large.configure(concurrency=32)
    large.run()
    assert seen == {1} and os.sched_getaffinity(0) == every
    seen.clear()
    large.case("program", checks=[{"kind": "command", "run": ["sh", "-c", 'test -s "$BAKEOFF_ANSWER"']}])
    large.run()
    assert seen == {len(every)}


def test_a_file_that_the_second_process_cannot_write_is_named_and_loses_no_answer(large, provider):
    blocking = large.write("results/trial/cells/c03", "")
    with pytest.raises(UserError, match=r"c03/a/1/run\.json: cannot write it"):
        large.run()
    blocking.unlink()
    assert {row["status"] for row in large.run()} == {"pass"} and len(provider.calls) == 6


def test_a_folder_is_locked_against_other_processes_until_its_holder_dies_and_no_other_folder_is(tmp_path):
    holds = "import sys, pathlib, bakeoff.store.store as s\n"
    holds += "with s.Store(pathlib.Path(sys.argv[1])).record_dir('cells', 'aa').locked(): print(flush=True); input()"
    entered = threading.Event()

    def enter():
        with Store(tmp_path).record_dir("cells", "aa").locked():
            entered.set()

    with subprocess.Popen([sys.executable, "-c", holds, tmp_path], stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        threading.Thread(target=enter, daemon=True).start()
        with Store(tmp_path).record_dir("cells", "bb").locked():
            assert not entered.wait(0.3)
        other.kill()
    assert entered.wait(60)
