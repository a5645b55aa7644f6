"""What the Snakefile and its rules call. Snakemake's objects are passed in; nothing here imports it."""

import atexit
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, NoReturn

from bakeoff.config.digests import slug
from bakeoff.config.loading import load_comparison, parse_comparison
from bakeoff.config.model import Cell, Comparison
from bakeoff.engine.cell_files import STEPS
from bakeoff.engine.local_models import turn_of
from bakeoff.engine.open_files import calls_at_once
from bakeoff.errors import UserError, plain_machine_errors
from bakeoff.pipeline.adapter import SnakemakeAdapter
from bakeoff.pipeline.batching import Batching, resource_names
from bakeoff.pipeline.build import Build, with_frozen_versions
from bakeoff.pipeline.cluster.submitter import wait_for_earlier_jobs
from bakeoff.pipeline.console import say_warnings
from bakeoff.pipeline.lock import run_lock
from bakeoff.pipeline.rerun_trigger import RerunTrigger, date_back
from bakeoff.pipeline.supervisor import REFUSED, Supervisor
from bakeoff.preflight import gate
from bakeoff.reports.outputs import OUTPUTS
from bakeoff.store.files import require_writable
from bakeoff.terminal import say


def _comparison(adapter: SnakemakeAdapter, config: Mapping[str, Any]) -> Comparison:
    """Reads the config's files again, since Snakemake's own parser turns `no` into false and `1.10` into 1.1."""
    project = Path.cwd()
    if adapter.is_module and "configfile" in config:
        return load_comparison(project, [Path(config["configfile"])])
    if adapter.is_module and config:
        return parse_comparison(config, project, "the module's config")
    return load_comparison(project, adapter.config_files, adapter.config_overrides)


def _in_thread() -> bool:
    return threading.current_thread() is not threading.main_thread()


def _refuse(error: UserError) -> NoReturn:
    """Ends the process with one line, in place of Snakemake's traceback."""
    say(f"Error: {error}")
    (os._exit if _in_thread() else sys.exit)(REFUSED)


class Pipeline:
    """One comparison as a Snakemake workflow: its targets, each job's inputs and resources, and the jobs' work."""

    current: "Pipeline | None" = None  # for the launcher, which runs Snakemake in its own process
    _known: ClassVar[dict[tuple[int, str | None], "Pipeline"]] = {}

    @classmethod
    def of(cls, workflow: Any, config: Mapping[str, Any]) -> "Pipeline":
        """The pipeline of the module that is being parsed. Snakemake parses it again for every `use rule`."""
        try:
            module = id(workflow), SnakemakeAdapter(workflow).module_name
        except UserError as error:
            _refuse(error)
        if module not in cls._known:
            cls._known[module] = cls(workflow, config)
        return cls._known[module]

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._supervisor: Supervisor | None = None
        self._lock: BinaryIO | None = None
        with self._plain_errors():
            self._adapter = SnakemakeAdapter(workflow)
            self.comparison = comparison = with_frozen_versions(_comparison(self._adapter, config))
            if not self._adapter.is_module:
                self._adapter.hide_job_log()
                require_writable(comparison.project / ".snakemake")  # or Snakemake ends in a traceback
        self.folder = f"results/{slug(comparison.name)}"
        self.preflight = f"{self.folder}/{gate.FILE}"
        self.outputs = [f"{self.folder}/{name}" for name in OUTPUTS]
        self.reported = False
        self._trigger = RerunTrigger(comparison.project)
        self._cells = {cell.path: (n, cell) for n, cell in enumerate(comparison.cells_in_work_order)}
        with self._plain_errors():
            self._adapter.limit(self.call_limits())
        Pipeline.current = self

    @cached_property
    def build(self) -> Build:
        """Made when the first input is asked for. Only then is it known where the jobs will run."""
        adapter = self._adapter
        with self._plain_errors():
            if adapter.is_executing and not adapter.in_job:
                wait_for_earlier_jobs(self.comparison)
            build = Build(self.comparison)
            if not adapter.in_job:
                _ = build.outputs_are_stale, build.preflight_is_stale  # both keep what held before any job ran
        if not (adapter.in_job or adapter.on_cluster):
            build.allow_calls()
        if adapter.is_module and not adapter.in_job:
            adapter.around_the_run(self.start, self.finish)
        atexit.register(build.close)
        return build

    @cached_property
    def _batching(self) -> Batching:
        with self._plain_errors():
            return Batching(self._adapter, self.comparison, lambda: self.build)

    # Inputs

    def cell(self, wildcards: Any) -> Cell:
        return self._entry(wildcards)[1]

    def _entry(self, wildcards: Any) -> tuple[int, Cell]:
        path = f"{wildcards.case}/{wildcards.lane}/{wildcards.repeat}"
        with self._plain_errors():
            if path not in self._cells:
                raise UserError(f"{self.comparison.source} has no cell {path}. Its first is {next(iter(self._cells))}.")
        return self._cells[path]

    def _file(self, cell: Cell, step: str) -> str:
        return f"{self.folder}/cells/{cell.path}/{step}.json"

    def cell_files(self, wildcards: Any) -> list[str]:
        """Every cell's files, or none where batches write them."""
        cells = () if self._batching.in_use else self.comparison.cells
        return [self._file(cell, step) for cell in cells for step in STEPS.values()]

    def batch_markers(self, wildcards: Any) -> list[str]:
        return [self._batching.marker(number) for number in self._batching.wanted()]

    def judged_runs(self, wildcards: Any) -> list[str]:
        cell = self.cell(wildcards)
        return [self._file(other, "run") for other in self.build.session.judged_with(cell) or [cell]]

    def trigger(self, step: str, wildcards: Any) -> list[str]:
        """One more input for a job whose outputs are out of date, which makes Snakemake run it."""
        with self._plain_errors():
            if self._adapter.in_job:
                if step == "batch":
                    self._batching.job(int(wildcards.batch))
                return []
            build, batching = self.build, self._batching
            if step == "batch":
                return self._trigger.input_if(batching.is_stale(int(wildcards.batch)))
            if step in ("preflight", "report"):
                return self._trigger.input_if(
                    build.preflight_is_stale if step == "preflight" else build.outputs_are_stale
                )
            cell = self.cell(wildcards)
            batching.admit_alone(cell, step)
            return self._trigger.input_if(step in build.staleness.stale.get(cell.path, ()))

    def gated_trigger(self, step: str, wildcards: Any) -> list[str]:
        """A job that may buy something waits for the preflight. The others do not, or each edit would redo them all."""
        trigger = self.trigger(step, wildcards)
        return [self.preflight, *trigger] if trigger else []

    # Scheduling

    def priority(self, wildcards: Any) -> int:
        """The order of work, in which the lanes take turns."""
        number, cell = self._entry(wildcards)
        later_turns = len(self.comparison.lanes) - turn_of(cell.lane.name, self.comparison)
        return len(self._cells) * later_turns - number

    def call_limits(self) -> dict[str, int]:
        """The steps keep the limits themselves. These only stop jobs from queueing up out of order."""
        lanes = {self._resource(lane.name): lane.concurrency for lane in self.comparison.lanes if lane.concurrency}
        with self._plain_errors():
            return {"calls": calls_at_once(self.comparison), **lanes}

    def call_resources(self) -> dict[str, Any]:
        def uses(name: str) -> Any:
            return lambda wildcards: int(name in ("calls", self._resource(self.cell(wildcards).lane.name)))

        return {name: uses(name) for name in self.call_limits()}

    def _resource(self, lane: str) -> str:
        return f"calls_lane_{[one.name for one in self.comparison.lanes].index(lane) + 1}"

    def batch_priority(self, wildcards: Any) -> int:
        return len(self._cells) - int(wildcards.batch)

    def batch_resources(self) -> dict[str, Any]:
        return {name: self.batch_need(name) for name in resource_names(self.comparison)}

    def batch_need(self, name: str) -> Any:
        return lambda wildcards: self._batching.need(int(wildcards.batch), name)

    # Jobs

    def do(self, step: str, wildcards: Any, inputs: Iterable[str]) -> None:
        date_back(inputs)
        with self._plain_errors():
            if step == "preflight":
                say_warnings(self.build.preflight().findings)
            elif step == "batch":
                self._batching.run(int(wildcards.batch))
            elif step == "report":
                if self._batching.submitter:
                    self.build.session.files.forget()
                self.build.write_outputs()
                self.reported = True
            else:
                session = self.build.session
                steps: dict[str, Callable[[Cell], None]] = {
                    "run": session.run,
                    "check": session.check,
                    "receipt": session.receipt,
                    "judge": session.judge,
                }
                steps[step](self.cell(wildcards))

    def start(self) -> None:
        submitter = self._batching.submitter
        with self._plain_errors():
            if self._adapter.is_module:
                self._lock = run_lock(self.comparison)
            else:
                self._supervisor = Supervisor(self.build, cancel_jobs=submitter.cancel if submitter else None)
            if submitter:
                # It has done its work, and a queued job should not wait for a file that ends with this process.
                self._adapter.drop_input(self._trigger.path)
                submitter.start()

    def finish(self) -> None:
        if submitter := self._batching.submitter:
            submitter.finish()
        self._adapter.forget_inputs_in(self.folder)
        if self._lock:
            self._lock.close()
        if self._supervisor:
            self._supervisor.finish(reported=self.reported)

    def results_are_current(self) -> bool:
        """After Snakemake has ended: false if it only looked, as with -n or --dag, or made only some targets."""
        return self.reported or (self._adapter.is_executing and not self.build.outputs_are_stale)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            with plain_machine_errors():
                yield
        except UserError as error:
            if self._supervisor:
                self._supervisor.refuse(error)
            if _in_thread() and not self._adapter.in_job:
                raise  # it fails this job, and the importing workflow goes on
            _refuse(error)
