"""Where Snakemake runs the jobs, and all that bakeoff asks of it there."""

import os
import time
from collections.abc import Callable
from typing import Any

from bakeoff.errors import UserError


class SnakemakeAdapter:
    """Snakemake chooses its executor after it has parsed the Snakefile, so only input functions can ask for that."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.in_job: bool = not workflow.is_main_process
        self.is_module: bool = not workflow.modifier.is_main_snakefile()  # a part of someone else's workflow
        if workflow.modifier.path_modifier.prefix:
            raise UserError("The bakeoff module always writes to results/<name>/. Remove its `prefix:`.")

    @property
    def is_executing(self) -> bool:
        """False where Snakemake only looks, as with -n, --dag or --summary."""
        return self._workflow.executor_plugin is not None and not self._workflow.dryrun

    @property
    def on_cluster(self) -> bool:
        if self.is_executing:
            return bool(self._workflow.non_local_exec)
        # A dry run does not tell which executor it stands for. A remote one always has these two.
        settings = self._workflow.resource_settings
        return settings.nodes is not None and settings.default_resources is not None

    @property
    def spawns_jobs(self) -> bool:
        """Whether each job on this machine would be a process that parses the Snakefile again."""
        settings = self._workflow.execution_settings
        return settings is not None and not settings.use_threads

    @property
    def cores(self) -> int:
        return int(self._workflow.resource_settings.cores or 1)

    @property
    def most_jobs(self) -> int:
        return int(self._workflow.resource_settings.nodes) if self.on_cluster else 1

    def use_threads(self) -> None:
        if self.spawns_jobs:
            self._workflow.execution_settings.use_threads = True

    def start_jobs_freely(self) -> None:
        """A limit on the rate of jobs protects a cluster. Here it would only make Snakemake wait a second to exit."""
        if self.is_executing and not self.on_cluster:
            self._workflow.scheduling_settings.max_jobs_per_timespan = None

    def limit(self, resource: str, amount: int) -> None:
        self._workflow.register_resource(resource, amount)

    def around_the_run(self, start: Callable[[], None], finish: Callable[[], None]) -> None:
        """Snakemake ignores a module's onstart, onsuccess and onerror, so these go before the importer's."""

        def before(own: Callable[[], None], theirs: Callable[[Any], None]) -> Callable[[Any], None]:
            def both(log: Any) -> None:
                own()
                theirs(log)

            return both

        for name, own in (("_onstart", start), ("_onsuccess", finish), ("_onerror", finish)):
            setattr(self._workflow, name, before(own, getattr(self._workflow, name)))

    def refuse_unattended_jobs(self) -> None:
        if self.is_executing and self._workflow.remote_execution_settings.immediate_submit:
            raise UserError("--immediate-submit leaves nobody to keep the limits or write the report. Leave it out.")
        if self.is_executing and self._workflow.execution_settings.no_hooks:
            raise UserError("--no-hooks keeps bakeoff from handing its jobs their share of the limits. Leave it out.")

    def prepare_jobs(self, variable: str, value: str) -> None:
        os.environ[variable] = value
        self._workflow.register_envvars(variable)
        # A verbose SLURM job writes its whole environment, keys and all, to its log. This process stays verbose.
        self._workflow.output_settings.verbose = False

    def drop_input(self, path: str) -> None:
        for job in self._workflow.dag.jobs:
            if path in job.input:
                job.input.remove(path)

    def cancel_jobs(self) -> None:
        """Snakemake's own way then waits for its next look at the queue, which can be minutes away."""
        scheduler = self._workflow.scheduler
        executor, deadline = scheduler._executor, time.monotonic() + 5
        wanted = sum(not job.is_local for job in scheduler.running)
        # The list is short while a job is being submitted, and empty while the queue is being asked.
        while len(jobs := list(executor.active_jobs)) < wanted and time.monotonic() < deadline:
            time.sleep(0.1)
        executor.cancel_jobs(jobs)

    def forget_inputs_in(self, folder: str) -> None:
        """Without bakeoff's profile, Snakemake would redo each job once more, as its ticket is no longer an input."""
        if any(trigger.name == "INPUT" for trigger in self._workflow.rerun_triggers):
            for job in self._workflow.dag.finished_jobs:
                for file in job.output:
                    if file.startswith(f"{folder}/"):
                        self._workflow.persistence.cleanup_metadata(file)
