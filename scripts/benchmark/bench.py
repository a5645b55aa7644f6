"""Setting up a tool's job, timing a run of it, and refusing the figures of a run that did not do the work."""

import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bakeoff.errors import UserError
from benchmark.meter import Reading, meter
from benchmark.provider import Counts, Provider, RateLimit, running_provider
from benchmark.tools import IN_FLIGHT, MODELS, Job, Tool

_WARM_UP_CODES = range(1)  # no timed job has this case, so no cache can answer one


@dataclass(frozen=True)
class Sample:
    """One timed run, with what the mock provider saw of it."""

    reading: Reading
    counts: Counts
    recorded_s: float | None = None  # the median duration in cells.jsonl


@dataclass(frozen=True)
class Trial:
    """One tool with its own project and mock provider."""

    tool: Tool
    job: Job
    provider: Provider

    def time(self, label: str, command: Sequence[str]) -> Sample:
        os.sync()  # or this run would wait for what the last one wrote
        reading = meter(command, self.job.project, self.tool.environment(self.job), self._log(label))
        return Sample(reading, self.provider.take_counts())

    def run(self, label: str) -> Sample:
        sample = self.time(label, self.tool.run_command(self.job))
        passes = self.tool.passes(self.job, self._log(label).read_text(errors="replace"))
        self.require(passes == self.job.cells, f"reported {passes} of {self.job.cells} cells as passed")
        most, allowed = sample.counts.most_in_flight, self.job.in_flight
        self.require(most <= allowed, f"had {most} calls in flight, where {allowed} are allowed")
        return sample

    def first_run(self) -> Sample:
        sample = self.run("first")
        calls = sample.counts.calls
        self.require(calls >= self.job.cells, f"made only {calls} calls for {self.job.cells} cells")
        return sample

    def require(self, holds: bool, otherwise: str) -> None:
        if not holds:
            raise UserError(
                f"{self.job.folder}: {self.tool.name} {otherwise}, so its figures would mislead. "
                "Run with --keep DIR, and read the logs in this folder."
            )

    def _log(self, label: str) -> Path:
        return self.job.folder / f"{label}.log"


class Bench:
    """The folder in which trials are set up."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers = itertools.count(1)
        self._homes: dict[Tool, Path] = {}

    @contextmanager
    def trial(
        self, tool: Tool, cells: int, delay_s: float, in_flight: int = IN_FLIGHT, limit: RateLimit | None = None
    ) -> Iterator[Trial]:
        """A new project, a new provider, and a HOME that holds only what the tool's first start put there."""
        home = self._warm_home(tool)
        name = f"{next(self._numbers):02}-{tool.name.lower()}-{cells}"
        with self._trial(tool, name, range(1, cells // len(MODELS) + 1), delay_s, in_flight, limit) as trial:
            shutil.copytree(home, trial.job.home, dirs_exist_ok=True)
            yield trial

    def _warm_home(self, tool: Tool) -> Path:
        """What a tool does once in its life, such as creating its database, is not timed."""
        if tool not in self._homes:
            with self._trial(tool, f"warm-up-{tool.name.lower()}", _WARM_UP_CODES, 0) as trial:
                trial.first_run()
            self._homes[tool] = trial.job.home
        return self._homes[tool]

    @contextmanager
    def _trial(
        self,
        tool: Tool,
        name: str,
        codes: range,
        delay_s: float,
        in_flight: int = IN_FLIGHT,
        limit: RateLimit | None = None,
    ) -> Iterator[Trial]:
        with running_provider(delay_s, limit) as provider:
            job = Job(self.folder / name, provider.url, codes, in_flight)
            job.home.mkdir(parents=True)
            tool.write_project(job)
            yield Trial(tool, job, provider)
