"""The life of a run that bakeoff's own Snakefile leads: its lock, its progress, and ending it at once."""

import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

from bakeoff.errors import UserError
from bakeoff.pipeline.build import Build
from bakeoff.pipeline.console import RunProgress, print_closing, say_warnings
from bakeoff.pipeline.live import Heartbeat
from bakeoff.pipeline.lock import run_lock
from bakeoff.sandbox.processes import end_all
from bakeoff.signals import Signals
from bakeoff.terminal import say
from bakeoff.words import counted

INTERRUPTED = 130
REFUSED = 2
_TO_WAKE_S = 0.1


class Supervisor:
    """Watches over one run: its progress, its signals and its closing lines."""

    def __init__(self, build: Build, *, cancel_jobs: Callable[[], None] | None = None) -> None:
        """`cancel_jobs` is given on a cluster."""
        self._cancel_jobs = cancel_jobs
        self._build = build
        self._lock = run_lock(build.comparison)
        self._ending = threading.Lock()
        comparison, staleness = build.comparison, build.staleness
        self._heartbeat = Heartbeat(build)
        # Snakemake would wait for every thread. That gains nothing: evidence is written whole or not at all.
        # A cluster's jobs are left to outlive a lost terminal.
        others = (signal.SIGTERM,) if cancel_jobs else (signal.SIGTERM, signal.SIGHUP)
        numbers = [signal.SIGINT, *(number for number in others if signal.getsignal(number) != signal.SIG_IGN)]
        self._signals, self._is_interrupted = Signals(), False
        for number in numbers:
            signal.signal(number, self._interrupt)
        threading.Thread(target=self._wake_for, args=[numbers], daemon=True).start()
        shutil.rmtree(comparison.folder / "running", ignore_errors=True)
        todo = staleness.to_run(comparison.cells)
        stored = sum(bool(run.attempts) and run.evidence != "failed" for run in staleness.runs.values())
        say(f"{comparison.name}: {counted(len(comparison.cells), 'cell')}, {stored:,} reused.")
        say_warnings(build.machine_findings)
        self._progress = RunProgress(() if cancel_jobs else todo, build.session)
        self._progress.start()

    def finish(self, *, reported: bool) -> None:
        self._progress.stop()
        self._build.close()
        self._heartbeat.stop(reported=reported)
        self._lock.close()
        self._signals.close()
        if reported:
            print_closing(self._build.comparison)

    def refuse(self, error: UserError) -> NoReturn:
        """One message in place of a traceback for each job. Calls in flight are stored first."""
        with self._ending:
            if caller := self._build.session.caller:
                caller.wait_for_calls(error)
            self._end(f"Error: {error}", REFUSED, error)

    def _wake_for(self, numbers: list[signal.Signals]) -> None:
        """Snakemake's scheduler sleeps until a job ends, and the run would go on buying."""
        self._signals.wait_for(numbers)
        while True:
            time.sleep(_TO_WAKE_S)
            if not self._is_interrupted:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        self._is_interrupted = True
        self._end("Interrupted. Every finished answer is stored; run again to go on.", INTERRUPTED)

    def _end(self, message: str, code: int, refusal: UserError | None = None) -> NoReturn:
        try:
            if caller := self._build.session.caller:
                caller.abandon()
            end_all()
            if self._cancel_jobs:
                self._cancel_jobs()
            self._heartbeat.stop(reported=False, refusal=refusal)
            shutil.rmtree(self._build.comparison.folder / "running", ignore_errors=True)
            self._progress.stop()
            say(message)
            sys.stdout.flush()
        finally:
            os._exit(code)
