"""Keeping Snakemake's line-by-line account of its jobs off the terminal. Its log file still has it."""

import logging
from typing import Any

_KEPT = ("Nothing to be done",)


def hide_job_log(workflow: Any) -> None:
    """Snakemake's own --quiet would also hide a job's errors, and all that a dry run has to say."""

    def is_shown(record: logging.LogRecord) -> bool:
        routine = record.levelno == logging.INFO and not str(record.msg).startswith(_KEPT)
        return not (routine and is_executing(workflow) and not workflow.non_local_exec)

    if not workflow.output_settings.verbose:
        for handler in logging.getLogger("snakemake.logging").handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(is_shown)


def is_executing(workflow: Any) -> bool:
    """False where Snakemake only looks, as with -n, --dag or --summary."""
    return workflow._executor_plugin is not None and not workflow.dryrun
