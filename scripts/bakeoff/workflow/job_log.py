"""Keeping Snakemake's line-by-line account of its jobs off the terminal. Its log file still has it."""

import logging
from typing import Any

from bakeoff.workflow.adapter import SnakemakeAdapter

_KEPT = ("Nothing to be done",)


def hide_job_log(workflow: Any, adapter: SnakemakeAdapter) -> None:
    """Snakemake's own --quiet would also hide a job's errors, and all that a dry run has to say."""

    def is_shown(record: logging.LogRecord) -> bool:
        routine = record.levelno == logging.INFO and not str(record.msg).startswith(_KEPT)
        return not (routine and adapter.is_executing and not adapter.on_cluster)

    if not workflow.output_settings.verbose:
        for handler in logging.getLogger("snakemake.logging").handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(is_shown)
