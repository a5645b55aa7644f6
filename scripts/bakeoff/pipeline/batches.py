"""Dividing a large matrix into batches of whole cases, and what a cluster must set aside for one."""

import math
from collections.abc import Sequence
from statistics import fmean

from bakeoff.config.lane import Lane
from bakeoff.config.model import Cell, Comparison
from bakeoff.engine.search import searches
from bakeoff.engine.spending import Limits
from bakeoff.engine.staleness import Staleness
from bakeoff.harnesses.base import harness_for
from bakeoff.store.records import Record

Batch = tuple[Cell, ...]

MOST_BATCHES = 100
_BATCH_S = 3600


class Needs(Record, frozen=True, kw_only=True):
    """Under the names of Snakemake's resources."""

    threads: int
    mem_mb: int
    runtime: int  # minutes
    gpu: int


def batches_of(comparison: Comparison, *, on_cluster: bool = False) -> list[Batch]:
    """On one machine a single batch is best: its pool never waits at the end of one batch for the next to begin."""
    cells, per_case = comparison.cells_in_work_order, comparison.repeats * len(comparison.lanes)
    if searches(comparison):  # it must see every answer before it buys the next
        return [cells]
    if comparison.batch_size or not on_cluster:
        cases = (comparison.batch_size or len(cells)) // per_case
    else:
        # From the config alone, so that a batch keeps its number from one run to the next.
        case_s = comparison.repeats * sum(map(_guessed_s, comparison.lanes))
        cases = max(int(_BATCH_S / case_s), math.ceil(len(comparison.cases) / MOST_BATCHES))
    size = max(1, cases) * per_case
    return [cells[start : start + size] for start in range(0, len(cells), size)]


def work_in(cells: Sequence[Cell], comparison: Comparison, staleness: Staleness) -> list[tuple[Lane, int]]:
    """Each lane that may be called for these cells, the judge's too, and for how many answers."""
    pending = [cell.lane.name for cell in cells if staleness.runs[cell.path].pending]
    work = [(lane, pending.count(lane.name)) for lane in comparison.lanes]
    if judge := comparison.judge:
        to_judge = sum("judge" in staleness.stale.get(cell.path, ()) for cell in cells)
        work.append((judge.lane, to_judge * (3 if judge.head_to_head else 1)))
    return [(lane, count) for lane, count in work if count]


def call_seconds(lane: Lane, staleness: Staleness) -> float:
    """Generous, since a job that runs out of time loses its calls in flight."""
    known = [attempt.reply.duration_s for attempt in staleness.attempts_of(lane) if attempt.reply.duration_s]
    return min(lane.timeout_s, 2 * fmean(known) + 1 if known else _guessed_s(lane))


def needs_of(work: Sequence[tuple[Lane, int, float]], share: Limits, comparison: Comparison) -> Needs:
    """`work` holds each lane with its number of answers and the seconds of a call."""
    seconds = [
        count * each * comparison.attempts / min(share.concurrency, _at_once(lane, share)) for lane, count, each in work
    ]
    lanes = [lane for lane, _, _ in work]
    footprints, slots = [], share.concurrency
    for lane in lanes:
        at_once = min(_at_once(lane, share), slots)
        slots -= at_once if lane.has_workspace else 0
        footprints.append(harness_for(lane, comparison).footprint(at_once))
    one_hung_call = max((lane.timeout_s for lane in lanes), default=0)
    return Needs(
        threads=max(1, sum(one.threads for one in footprints)),
        mem_mb=1000 + len(comparison.cells) // 20 + sum(one.mem_mb for one in footprints),
        runtime=10 + sum(one.start_minutes for one in footprints) + math.ceil((sum(seconds) + one_hung_call) / 60),
        gpu=sum(one.gpus for one in footprints),
    )


def _guessed_s(lane: Lane) -> float:
    return min(lane.timeout_s, lane.typical_seconds)


def _at_once(lane: Lane, share: Limits) -> int:
    return share.lanes.get(lane.name, 1 if lane.runs_model else share.concurrency)
