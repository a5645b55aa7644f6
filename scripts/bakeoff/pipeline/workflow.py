"""What the Snakefile and its rules call. Snakemake's objects are passed in; nothing here imports it."""

import atexit
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bakeoff.comparison.config import load_comparison, parse_comparison
from bakeoff.comparison.digests import slug
from bakeoff.comparison.model import Cell, Comparison
from bakeoff.errors import UserError
from bakeoff.pipeline.batches import batches_of
from bakeoff.pipeline.build import Build, with_frozen_versions
from bakeoff.pipeline.console import say_warnings
from bakeoff.pipeline.job_log import hide_job_log, is_executing
from bakeoff.pipeline.supervisor import REFUSED, Supervisor
from bakeoff.pipeline.ticket import Ticket, date_back
from bakeoff.preflight import gate
from bakeoff.reports.outputs import OUTPUTS
from bakeoff.steps.cell_files import STEPS
from bakeoff.terminal import say


def _comparison(workflow: Any, config: Mapping[str, Any]) -> Comparison:
    """Files and --config are read again, since Snakemake's own parser turns `no` into false and `1.10` into 1.1."""
    project, settings = Path.cwd(), workflow.config_settings
    as_module = workflow.modifier.parent_modifier is not None
    if as_module and "configfile" in config:
        return load_comparison(project, [Path(config["configfile"])])
    if as_module and config:
        return parse_comparison(config, project, "the module's config")
    return load_comparison(project, [Path(file) for file in settings.configfiles], settings.config_args or ())


class Pipeline:
    current: "Pipeline | None" = None  # for the launcher, which runs Snakemake in its own process

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._supervisor: Supervisor | None = None
        with self._plain_errors():
            self.comparison = comparison = with_frozen_versions(_comparison(workflow, config))
            self.build = Build(comparison)
            self.build.allow_calls()
            self._stale_outputs = self.build.outputs_are_stale
            self._stale_preflight = self.build.preflight_is_stale
        atexit.register(self.build.close)
        self.folder = f"results/{slug(comparison.name)}"
        self.preflight = f"{self.folder}/{gate.FILE}"
        self.outputs = [f"{self.folder}/{name}" for name in OUTPUTS]
        self.reported = False
        self._ticket = Ticket(comparison.project)
        self._cells = {cell.path: (n, cell) for n, cell in enumerate(comparison.cells)}
        self._batches = batches_of(comparison) if len(comparison.cells) > comparison.batch_above else []
        if workflow.modifier.parent_modifier is None:
            hide_job_log(workflow)
        Pipeline.current = self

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

    def cell_files(self) -> list[str]:
        """Every cell's files, or none where batches write them."""
        return [] if self._batches else [self._file(c, step) for c in self.comparison.cells for step in STEPS.values()]

    def batch_markers(self) -> list[str]:
        return [f"{self.folder}/batches/{n}.done" for n in range(1, len(self._batches) + 1)]

    def judged_runs(self, wildcards: Any) -> list[str]:
        cell = self.cell(wildcards)
        return [self._file(rival, "run") for rival in self.build.session.judged_with(cell) or [cell]]

    def ticket(self, step: str, wildcards: Any) -> list[str]:
        """One more input for a job whose outputs are out of date, which makes Snakemake run it."""
        stale = self.build.survey.stale
        if step == "batch":
            return self._ticket.input_if(any(cell.path in stale for cell in self._batch(wildcards)))
        if step in ("preflight", "report"):
            return self._ticket.input_if(self._stale_preflight if step == "preflight" else self._stale_outputs)
        return self._ticket.input_if(step in stale.get(self.cell(wildcards).path, ()))

    def gated_ticket(self, step: str, wildcards: Any) -> list[str]:
        """A job that may buy something waits for the preflight. The others do not, or each edit would redo them all."""
        ticket = self.ticket(step, wildcards)
        return [self.preflight, *ticket] if ticket else []

    def _batch(self, wildcards: Any) -> tuple[Cell, ...]:
        return (self._batches or batches_of(self.comparison))[int(wildcards.batch) - 1]

    # Scheduling

    def priority(self, wildcards: Any) -> int:
        """The order of the matrix, in which the lanes take turns."""
        return len(self._cells) - self._entry(wildcards)[0]

    def call_limits(self) -> dict[str, int]:
        """The steps keep the limits themselves. These only stop jobs from queueing up out of order."""
        lanes = {self._resource(lane.name): lane.concurrency for lane in self.comparison.lanes if lane.concurrency}
        return {"calls": self.comparison.concurrency + 1, **lanes}

    def call_resources(self) -> dict[str, Any]:
        def uses(name: str) -> Any:
            return lambda wildcards: int(name in ("calls", self._resource(self.cell(wildcards).lane.name)))

        return {name: uses(name) for name in self.call_limits()}

    def _resource(self, lane: str) -> str:
        return f"calls_lane_{[one.name for one in self.comparison.lanes].index(lane) + 1}"

    # Jobs

    def do(self, step: str, wildcards: Any, inputs: Iterable[str]) -> None:
        date_back(inputs)
        with self._plain_errors():
            if step == "preflight":
                say_warnings(self.build.preflight().findings)
            elif step == "batch":
                self.build.settle(self._batch(wildcards))
            elif step == "report":
                self.build.write_outputs()
                self.reported = True
            else:
                getattr(self.build.session, step)(self.cell(wildcards))

    def start(self) -> None:
        with self._plain_errors():
            self._supervisor = Supervisor(self.build, on_cluster=bool(self._workflow.non_local_exec))

    def finish(self) -> None:
        if self._supervisor:
            self._supervisor.finish(reported=self.reported)

    def results_are_current(self) -> bool:
        """After Snakemake has ended: false if it only looked, as with -n or --dag, or made only some targets."""
        return self.reported or (is_executing(self._workflow) and not self._stale_outputs)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            if self._supervisor:
                self._supervisor.refuse(error)
            say(f"Error: {error}")
            sys.exit(REFUSED)
