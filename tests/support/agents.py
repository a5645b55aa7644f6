"""One attempt by an agent, with none of the steps around it."""

import pytest

from bakeoff.harnesses.base import Job, Meter, harness_for
from bakeoff.sandbox.confinement import best_sandbox, fault_of
from bakeoff.store.log import Log
from bakeoff.store.redaction import Redactor
from bakeoff.store.store import Store

needs_sandbox = pytest.mark.skipif(not best_sandbox(), reason="no sandbox works here")
needs_bubblewrap = pytest.mark.skipif(bool(fault_of("bubblewrap")), reason="bubblewrap is not usable here")


def job_for(project, comparison):
    log = Log(project.folder / "attempt.log", Redactor.for_lanes(comparison.lanes))
    return Job(comparison.cells[0], None, log, Store(comparison.evidence_folder), Meter())


def attempt(project, **lane):
    """The reply of the project's first case. The log is left in attempt.log."""
    if lane:
        project.configure(lanes={"a": {"model": "m", "harness": "command"} | lane})
    comparison = project.comparison()
    worker, job = harness_for(comparison.lanes[0], comparison), job_for(project, comparison)
    worker.start()
    try:
        return worker.work(job)
    finally:
        job.log.close()
        worker.stop()


def shell(line, **lane):
    return {"model": "m", "harness": "command", "command": ["sh", "-c", line], **lane}


def content(project, file):
    return Store(project.evidence).path_of(file).read_text()


def everything_stored(project):
    paths = [*(project.folder / "results").rglob("*"), project.folder / "attempt.log"]
    return "\n".join(path.read_text(errors="replace") for path in paths if path.is_file())
