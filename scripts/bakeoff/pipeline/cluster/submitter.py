"""The side of a run that hands its batches to other processes: a cluster's jobs, or those of a module."""

import secrets
from collections.abc import Sequence

from bakeoff.config.model import Comparison
from bakeoff.pipeline.adapter import SnakemakeAdapter
from bakeoff.pipeline.batches import MOST_BATCHES, Batch
from bakeoff.pipeline.build import Build
from bakeoff.pipeline.cluster.leases import RUN_VARIABLE, Leases, earlier_runs, take_over
from bakeoff.pipeline.cluster.shares import divide
from bakeoff.pipeline.lock import run_lock
from bakeoff.terminal import say

# One for the process, since a workflow may import several comparisons and its jobs have one environment.
RUN = secrets.token_hex(8)


def wait_for_earlier_jobs(comparison: Comparison) -> None:
    """Those of a run that was killed. The lock turns this run away if that one still lives."""
    if folders := earlier_runs(comparison, RUN):
        with run_lock(comparison):
            take_over(folders)


class Submitter:
    """Making one changes no file."""

    def __init__(self, adapter: SnakemakeAdapter, build: Build, batches: Sequence[Batch]) -> None:
        self._adapter = adapter
        self._comparison = build.comparison
        self._leases = Leases(build.comparison, RUN)
        self.submission = divide(build.comparison, build.staleness, batches, min(adapter.most_jobs, MOST_BATCHES))

    def start(self) -> None:
        self._adapter.prepare_jobs(RUN_VARIABLE, RUN)
        self._leases.offer(self.submission)
        # Where the run's lock does not reach from one machine to another, a second run may have begun meanwhile.
        take_over(earlier_runs(self._comparison, RUN))
        if self._adapter.on_cluster:
            shares = self.submission.shares
            calls = " + ".join(str(share.concurrency) for share in shares)
            say(f"Jobs at a time: {len(shares)}. Their calls in flight: {calls}.")

    def finish(self) -> None:
        self._leases.withdraw()

    def cancel(self) -> None:
        try:
            self._adapter.cancel_jobs()
        finally:
            self.finish()
