"""Dividing a large matrix into batches of whole cases, and what a cluster must set aside for one."""

import math
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from bakeoff.comparison.model import Cell, Comparison, Lane
from bakeoff.evidence.records import Record
from bakeoff.steps.survey import Survey
from bakeoff.workers.local.cache import Entry
from bakeoff.workers.local.weights import parts
from bakeoff.workers.spending import Allowance

Batch = tuple[Cell, ...]

MOST_BATCHES = 100
_BATCH_S = 3600
_GUESSED_S = {"recorded": 1, "api": 30, "local": 60}
_GUESSED_AGENT_S = 300
_GUESSED_WEIGHTS_MB = 8000
_LOCAL_CPUS = 4


class Needs(Record, frozen=True, kw_only=True):
    """Under the names of Snakemake's resources."""

    threads: int
    mem_mb: int
    runtime: int  # minutes
    gpu: int


def batches_of(comparison: Comparison, *, on_cluster: bool = False) -> list[Batch]:
    """On one machine a single batch is best: its pool never waits at the end of one batch for the next to begin."""
    cells, per_case = comparison.cells, comparison.repeats * len(comparison.lanes)
    if comparison.batch_size or not on_cluster:
        cases = (comparison.batch_size or len(cells)) // per_case
    else:
        # From the config alone, so that a batch keeps its number from one run to the next.
        case_s = comparison.repeats * sum(map(_guessed_s, comparison.lanes))
        cases = max(int(_BATCH_S / case_s), math.ceil(len(comparison.cases) / MOST_BATCHES))
    size = max(1, cases) * per_case
    return [cells[start : start + size] for start in range(0, len(cells), size)]


def work_in(cells: Sequence[Cell], comparison: Comparison, survey: Survey) -> list[tuple[Lane, int]]:
    """Each lane that may be called for these cells, the judge's too, and for how many answers."""
    pending = [cell.lane.name for cell in cells if survey.runs[cell.path].pending]
    work = [(lane, pending.count(lane.name)) for lane in comparison.lanes]
    if judge := comparison.judge:
        to_judge = sum("judge" in survey.stale.get(cell.path, ()) for cell in cells)
        work.append((judge.lane, to_judge * (3 if judge.head_to_head else 1)))
    return [(lane, count) for lane, count in work if count]


def call_seconds(lane: Lane, survey: Survey) -> float:
    """Generous, since a job that runs out of time loses its calls in flight."""
    known = [attempt.reply.duration_s for attempt in survey.attempts_of(lane) if attempt.reply.duration_s]
    return min(lane.timeout_s, 2 * fmean(known) + 1 if known else _guessed_s(lane))


def needs_of(work: Sequence[tuple[Lane, int, float]], share: Allowance, comparison: Comparison) -> Needs:
    """`work` holds each lane with its number of answers and the seconds of a call."""
    seconds = [
        count * each * comparison.attempts / min(share.concurrency, _at_once(lane, share)) for lane, count, each in work
    ]
    lanes = [lane for lane, _, _ in work]
    local = [lane for lane in lanes if lane.harness == "local"]
    agents = min(share.concurrency, sum(_at_once(lane, share) for lane in lanes if lane.is_agent))
    one_hung_call = max((lane.timeout_s for lane in lanes), default=0)
    return Needs(
        threads=max(1, agents + sum(lane.threads or _LOCAL_CPUS for lane in local)),
        mem_mb=1000 + len(comparison.cells) // 20 + 1000 * agents + sum(map(_model_mb, local)),
        runtime=10 + 10 * len(local) + math.ceil((sum(seconds) + one_hung_call) / 60),
        gpu=sum(lane.gpus for lane in local),
    )


def _guessed_s(lane: Lane) -> float:
    return min(lane.timeout_s, _GUESSED_S.get(lane.harness, _GUESSED_AGENT_S))


def _at_once(lane: Lane, share: Allowance) -> int:
    return share.lanes.get(lane.name, 1 if lane.harness == "local" else share.concurrency)


def _model_mb(lane: Lane) -> int:
    """The weights, and room for the context."""
    weights_mb: float = _GUESSED_WEIGHTS_MB
    entry = Entry(lane.model, lane.revision, lane.file)
    with suppress(OSError):  # lint reports weights that cannot be read
        if lane.weights:
            weights_mb = sum(lane.weights.with_name(name).stat().st_size for name in parts(lane.weights.name)) / 1e6
        elif manifest := entry.read():
            weights_mb = sum(path.stat().st_size for path in entry.paths(manifest)) / 1e6
    return math.ceil(1.25 * weights_mb) + 2000
