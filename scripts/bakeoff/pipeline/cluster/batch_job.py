"""A batch that runs in a process of its own, within the share that its run handed it."""

import os
import signal
import threading
from dataclasses import replace
from typing import NoReturn

from bakeoff.config.model import Comparison
from bakeoff.errors import UserError
from bakeoff.pipeline.build import Build
from bakeoff.pipeline.cluster.leases import RUN_VARIABLE, Lease, Leases
from bakeoff.pipeline.cluster.shares import work_digest
from bakeoff.pipeline.console import RunProgress
from bakeoff.pipeline.supervisor import INTERRUPTED
from bakeoff.sandbox.processes import end_all
from bakeoff.signals import Signals
from bakeoff.terminal import say


class BatchJob:
    """Make it on the main thread, before Snakemake removes the marker, which may be a later run's by now."""

    def __init__(self, comparison: Comparison, number: int) -> None:
        self._comparison = comparison
        self._leases = Leases(comparison, os.environ.get(RUN_VARIABLE, "none"))
        submission = self._leases.submission()
        self.order = submission.orders[number - 1]
        self._run_limits = submission.shares[self.order.share - 1]
        self._cells = comparison.cells_in_work_order[self.order.start : self.order.stop]
        if work_digest(self._cells, comparison) != self.order.digest:
            raise UserError(
                f"{comparison.source}: the comparison is not the one that was submitted, so this job bought nothing. "
                "It was edited since, or this machine has another version of an agent CLI. Run again."
            )
        self._share: Lease | None = None
        self._build: Build | None = None
        # Snakemake is about to install a handler that lets a cancelled job go on buying. This hears the signal too.
        self._signals = Signals()

    def run(self) -> None:
        threading.Thread(target=self._end_on_a_signal, daemon=True).start()
        self._share = share = self._leases.take(self.order.share)
        share.keep(on_loss=lambda: self._end("This job's share was withdrawn."))
        try:
            build, budget = Build(self._comparison), self._comparison.budget_usd
            # What is not this job's to spend counts as spent, so that messages name the budget that the user wrote.
            build.allow_calls(replace(self._run_limits, budget_usd=budget))
            assert build.session.caller
            if budget is not None:
                build.session.caller.budget.add(max(0, budget - share.left_usd))
            self._build = build
            todo = build.staleness.to_run(self._cells)
            RunProgress(todo, build.session).start()  # for the job's log, until the job ends
            build.run_cells(self._cells)
        finally:
            if self._build:
                self._build.close()
            self._give_back()

    def _give_back(self) -> None:
        if share := self._share:
            caller = self._build.session.caller if self._build else None
            left_usd = caller.budget.left_usd if caller else None
            share.give_back(share.left_usd if left_usd is None else left_usd)

    def _end_on_a_signal(self) -> None:
        self._signals.wait_for((signal.SIGINT, signal.SIGTERM))
        self._end("This job was cancelled.")

    def _end(self, reason: str) -> NoReturn:
        try:
            if self._build and self._build.session.caller:
                self._build.session.caller.abandon()
            end_all()
            self._give_back()
            say(f"{reason} Every finished answer is stored; run again to go on.")
        finally:
            os._exit(INTERRUPTED)
