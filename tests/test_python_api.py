"""bakeoff.run, plan and results, as a script, a test or a notebook uses them."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import bakeoff
from support.project import ROOT
from support.provider import Answer
from support.waiting import wait_until


def test_plan_run_and_results_agree_with_the_files(project, provider):
    project.cases(2)
    assert bakeoff.plan(project.folder) == json.loads(project.bakeoff("plan", "--json", expect=0).stdout)
    assert not provider.calls

    results = bakeoff.run(project.folder, config={"repeats": 2})
    assert (results.cells, results.summary, provider.new_calls()) == (project.rows(), project.summary(), 4)
    assert results.to_pandas().groupby("case").size().to_dict() == {"c01": 2, "c02": 2}

    project.case("c03")
    assert [row["status"] for row in bakeoff.results(project.folder).cells] == ["pass", "pass", "error"]
    assert provider.new_calls() == 0


def test_the_command_finds_nothing_left_to_do_after_a_run_from_python(project, provider):
    project.cases(2)
    project.run()
    report = (project.results / "report.html").stat().st_mtime_ns
    project.bakeoff("run", expect=0)
    assert (len(provider.calls), (project.results / "report.html").stat().st_mtime_ns) == (2, report)


def test_it_runs_inside_an_event_loop_and_leaves_the_process_as_it_was(project, capsys):
    def state():
        signals = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
        return Path.cwd(), signals, dict(os.environ)

    async def notebook_cell():
        return bakeoff.run(project.folder)

    project.write("cases/c/check.py", "import os; assert open(os.environ['BAKEOFF_ANSWER']).read() == 'ok'")
    project.case("c", checks=[{"kind": "command", "run": ["python", "{case}/check.py"]}])
    before = state()
    assert [row["status"] for row in asyncio.run(notebook_cell()).cells] == ["pass"]
    assert state() == before and capsys.readouterr().out == ""


def test_a_fault_is_raised_and_the_next_call_works(project, provider):
    project.cases(1)
    with pytest.raises(bakeoff.UserError, match="repeats"):
        bakeoff.run(project.folder, config={"repeats": "many"})
    with pytest.raises(bakeoff.UserError, match=r"nowhere\.yaml"):
        bakeoff.plan(project.folder, "nowhere.yaml")
    project.case("c01", checks=[{"kind": "regex", "pattern": ".*"}])
    with pytest.raises(bakeoff.UserError, match="cannot fail"):
        bakeoff.run(project.folder)
    assert not provider.calls
    project.cases(1)
    assert project.run()[0]["status"] == "pass"


def test_ctrl_c_stores_the_calls_in_flight_and_buys_no_more(project, provider):
    project.cases(8)
    project.configure(concurrency=2)
    script = f"""
import bakeoff, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    bakeoff.run({str(project.folder)!r})
except KeyboardInterrupt:
    print(bakeoff.plan({str(project.folder)!r})["reused"], flush=True)
sys.stdin.read()
print(sum(row["status"] == "pass" for row in bakeoff.run({str(project.folder)!r}).cells))
"""
    interrupted = threading.Event()
    provider.respond = lambda call: "ok" if interrupted.is_set() else Answer("ok", delay=interrupted.wait(60))
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1, text=True) as notebook:
        wait_until(lambda: provider.in_flight == 2)
        notebook.send_signal(signal.SIGINT)
        interrupted.set()
        assert (notebook.stdout.readline(), len(provider.calls)) == ("2\n", 2)
        assert notebook.communicate()[0] == "8\n"
    assert len(provider.calls) == 8


def test_the_manuals_examples_run(project, monkeypatch):
    project.cases(3)
    project.configure(lanes={"current": project.lane("a"), "candidate": project.lane("b")})
    monkeypatch.chdir(project.folder)
    names = {}
    for block in re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.DOTALL | re.MULTILINE):
        exec(block, names)
    names["test_the_candidate_passes_every_case"]()
    assert len(names["results"].cells) == 18
