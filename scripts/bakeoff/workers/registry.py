"""Which class serves each harness. They are imported when used, since some bring heavy libraries."""

from pkgutil import resolve_name

from bakeoff.comparison.model import AGENT_CLIS, Comparison, Lane
from bakeoff.workers.base import Worker

WORKERS = {
    "api": "bakeoff.workers.api.worker:ApiWorker",
    "recorded": "bakeoff.workers.recorded:RecordedWorker",
    "local": "bakeoff.workers.local.worker:LocalWorker",
    "command": "bakeoff.workers.command:CommandWorker",
    **dict.fromkeys(AGENT_CLIS, "bakeoff.workers.agents.cli_worker:CliWorker"),
}


def worker_for(lane: Lane, comparison: Comparison) -> Worker:
    worker: Worker = resolve_name(WORKERS[lane.harness])(lane, comparison)
    return worker
