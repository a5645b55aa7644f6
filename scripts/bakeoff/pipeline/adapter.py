"""All that bakeoff asks of Snakemake's `workflow` object, which goes beyond what Snakemake documents."""

import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from typing import Any

from bakeoff.errors import UserError

TESTED_WITH = "9.27"
# What a run needs only once it has begun to buy, and so is looked for beforehand.
_NEEDED_LATER = ("dag", "persistence", "scheduler", "register_envvars", "onstart", "globals")


class SnakemakeAdapter:
    """Tells where the jobs will run, and sets Snakemake up for that.

    Snakemake chooses its executor after it has parsed the Snakefile, so only input functions can ask for that.
    """

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._get(*_NEEDED_LATER)
        self.in_job: bool = not self._get("is_main_process")
        self.is_module: bool = not self._get("modifier.is_main_snakefile")()  # a part of someone else's workflow
        self.module_name: str | None = self._get("modifier.namespace")
        if self._get("modifier.path_modifier.prefix"):
            raise UserError("The bakeoff module always writes to results/<name>/. Remove its `prefix:`.")

    def _get(self, *paths: str, of: Any = None) -> Any:
        try:
            return attrgetter(*paths)(self._workflow if of is None else of)
        except AttributeError as error:
            raise UserError(
                f"This bakeoff does not fit Snakemake {version('snakemake')}: {error}. "
                f'Upgrade bakeoff, or install the version that it was tested with, "snakemake=={TESTED_WITH}.*".'
            ) from error

    def _set(self, path: str, value: object) -> None:
        """A setting that Snakemake has renamed would otherwise be set to no effect."""
        self._get(path)
        owner, _, name = path.rpartition(".")
        setattr(self._get(owner), name, value)

    @property
    def config_files(self) -> list[Path]:
        return [Path(file) for file in self._get("config_settings.configfiles")]

    @property
    def config_overrides(self) -> Sequence[str]:
        """The words after --config, as they were typed."""
        return self._get("config_settings.config_args") or ()

    @property
    def is_executing(self) -> bool:
        """False where Snakemake only looks, as with -n, --dag or --summary."""
        return self._get("executor_plugin") is not None and not self._get("dryrun")

    @property
    def picks_steps(self) -> bool:
        """Whether the user asked for some rules and not others, as with --until or --omit-from."""
        return self._get("dag_settings") is not None and any(
            self._get(*(f"dag_settings.{name}" for name in ("until", "omit_from", "forcerun", "allowed_rules")))
        )

    @property
    def on_cluster(self) -> bool:
        if self.is_executing:
            return bool(self._get("non_local_exec"))
        # A dry run does not tell which executor it stands for. A remote one always has these two.
        return None not in self._get("resource_settings.nodes", "resource_settings.default_resources")

    @property
    def spawns_jobs(self) -> bool:
        """Whether each job on this machine would be a process that parses the Snakefile again."""
        return self._get("execution_settings") is not None and not self._get("execution_settings.use_threads")

    @property
    def cores(self) -> int:
        return int(self._get("resource_settings.cores") or 1)

    @property
    def most_jobs(self) -> int:
        return int(self._get("resource_settings.nodes")) if self.on_cluster else 1

    def use_threads(self) -> None:
        if self.spawns_jobs:
            self._set("execution_settings.use_threads", True)

    def start_jobs_freely(self) -> None:
        """Lifts the limit on the rate of jobs, which off a cluster would only make Snakemake wait a second to exit."""
        if self.is_executing and not self.on_cluster:
            self._set("scheduling_settings.max_jobs_per_timespan", None)

    def limit(self, amounts: Mapping[str, int]) -> None:
        """Sets how much there is of each resource."""
        for resource, amount in amounts.items():
            self._get("register_resource")(resource, amount)

    def around_the_run(self, start: Callable[[], None], finish: Callable[[], None]) -> None:
        """Puts these before the importer's onstart, onsuccess and onerror, since Snakemake ignores a module's."""

        def before(own: Callable[[], None], theirs: Callable[[], None]) -> Callable[[Any], None]:
            def both(log: Any) -> None:
                own()
                theirs()

            return both

        for name, own in (("onstart", start), ("onsuccess", finish), ("onerror", finish)):
            self._get(name)(before(own, self._get("globals").get(name, lambda: None)))

    def refuse_unattended_jobs(self) -> None:
        if self.is_executing and self._get("remote_execution_settings.immediate_submit"):
            raise UserError("--immediate-submit leaves nobody to keep the limits or write the report. Leave it out.")
        if self.is_executing and self._get("execution_settings.no_hooks"):
            raise UserError("--no-hooks keeps bakeoff from handing its jobs their share of the limits. Leave it out.")

    def prepare_jobs(self, variable: str, value: str) -> None:
        os.environ[variable] = value
        self._get("register_envvars")(variable)
        # A verbose SLURM job writes its whole environment, keys and all, to its log. This process stays verbose.
        self._set("output_settings.verbose", False)

    def drop_input(self, path: str) -> None:
        for job in self._get("dag.jobs"):
            if path in job.input:
                job.input.remove(path)

    def cancel_jobs(self) -> None:
        """Cancels the submitted jobs now. Snakemake would wait for its next look at the queue, perhaps for minutes."""
        if not (submitted := [job for job in list(self._get("scheduler.running")) if not job.is_local]):
            return
        executor, deadline = self._get("scheduler.get_executor")(submitted[0]), time.monotonic() + 5
        # The list is short while a job is being submitted, and empty while the queue is being asked.
        while len(jobs := list(self._get("active_jobs", of=executor))) < len(submitted) and time.monotonic() < deadline:
            time.sleep(0.1)
        executor.cancel_jobs(jobs)

    def forget_inputs_in(self, folder: str) -> None:
        """Drops Snakemake's record of each job's inputs.

        Without bakeoff's profile it would redo each job once more, as the rerun trigger is no longer an input.
        """
        if any(trigger.name == "INPUT" for trigger in self._get("rerun_triggers")):
            for job in self._get("dag.finished_jobs"):
                for file in job.output:
                    if file.startswith(f"{folder}/"):
                        self._get("persistence.cleanup_metadata")(file)

    def hide_job_log(self) -> None:
        """Keeps Snakemake's line-by-line account of its jobs off the terminal. Its log file still has it.

        Its own --quiet would also hide a job's errors, and all that a dry run has to say.
        """

        def is_shown(record: logging.LogRecord) -> bool:
            routine = record.levelno == logging.INFO and not str(record.msg).startswith("Nothing to be done")
            return not (routine and self.is_executing and not self.on_cluster)

        if not self._get("output_settings.verbose"):
            for handler in logging.getLogger("snakemake.logging").handlers:
                if not isinstance(handler, logging.FileHandler):
                    handler.addFilter(is_shown)
