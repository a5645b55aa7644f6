"""Dividing the limits and the budget among jobs that cannot see each other.

They are divided into shares, and each batch is given to one share. The batches of a share run one after another, each
with what the last left of its budget. So the calls in flight are as in a local run, and the budget is passed by at most
one call for each share, however many batches there are.
"""

from collections.abc import Sequence

from bakeoff.config.digests import digest
from bakeoff.config.model import Cell, Comparison
from bakeoff.engine.spending import Limits
from bakeoff.engine.staleness import Staleness
from bakeoff.pipeline.batches import Batch, Needs, call_seconds, needs_of, work_in
from bakeoff.store.records import FORMAT, Record


class Order(Record, frozen=True, kw_only=True):
    """What the job of one batch is told."""

    start: int  # its cells, as a slice of the order of work
    stop: int
    digest: str
    share: int  # counts from 1
    needs: Needs


class Submission(Record, frozen=True, kw_only=True):
    """submission.json"""

    schema_version: int = FORMAT
    shares: tuple[Limits, ...]
    orders: tuple[Order, ...]


def work_digest(cells: Sequence[Cell], comparison: Comparison) -> str:
    """Differs if a job would buy, check or judge something other than what was submitted."""
    work = [[cell.path, cell.key, cell.case.checks_digest, cell.case.rubric] for cell in cells]
    return digest([work, comparison.attempts, comparison.always_retries, comparison.judge and comparison.judge.lane.id])


def divide(comparison: Comparison, staleness: Staleness, batches: Sequence[Batch], most_jobs: int) -> Submission:
    work = [work_in(batch, comparison, staleness) for batch in batches]
    stale = [n for n, batch in enumerate(batches) if any(cell.path in staleness.stale for cell in batch)]
    lanes = {lane.name: lane for items in work for lane, _ in items}
    whole = Limits.whole(comparison)
    lane_limits = [limit for name, limit in whole.lanes.items() if name in lanes]
    count = min(most_jobs, whole.concurrency, len(stale) or 1, *lane_limits)
    share_of = dict.fromkeys(range(len(batches)), 0) | {n: turn % count for turn, n in enumerate(stale)}

    paid = [0] * count
    for n, items in enumerate(work):
        paid[share_of[n]] += sum(answers for lane, answers in items if lane.billed)
    weights = paid if any(paid) else [1] * count
    shares = [
        Limits(
            _part(whole.concurrency, count, k),
            {name: _part(limit, count, k) for name, limit in whole.lanes.items()},
            None if whole.budget_usd is None else whole.budget_usd * weights[k] / sum(weights),
        )
        for k in range(count)
    ]

    seconds = {name: call_seconds(lane, staleness) for name, lane in lanes.items()}
    orders = []
    for n, batch in enumerate(batches):
        timed = [(lane, answers, seconds[lane.name]) for lane, answers in work[n]]
        start, needs = n * len(batches[0]), needs_of(timed, shares[share_of[n]], comparison)
        stop, batch_digest = start + len(batch), work_digest(batch, comparison)
        orders.append(Order(start=start, stop=stop, digest=batch_digest, share=share_of[n] + 1, needs=needs))
    return Submission(shares=tuple(shares), orders=tuple(orders))


def _part(limit: int, count: int, index: int) -> int:
    """Only a lane with nothing to call can have a limit below the count."""
    return max(1, limit // count + (index < limit % count))
