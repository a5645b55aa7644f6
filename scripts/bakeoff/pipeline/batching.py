"""Whether a run asks for batches, and whether it does them itself or hands them to other processes."""

from collections.abc import Callable
from functools import cached_property

from bakeoff.config.digests import digest, slug
from bakeoff.config.model import Cell, Comparison
from bakeoff.engine.search import searches
from bakeoff.errors import UserError
from bakeoff.pipeline.adapter import SnakemakeAdapter
from bakeoff.pipeline.batches import MOST_BATCHES, Batch, batches_of
from bakeoff.pipeline.build import Build
from bakeoff.pipeline.cluster.batch_job import BatchJob
from bakeoff.pipeline.cluster.submitter import Submitter

_MOST_SHOWN = 200
_NEEDS = ("mem_mb", "runtime", "gpu")
_ON_THIS_MACHINE = {"threads": 1, "mem_mb": 0, "runtime": 0}  # Snakemake wants a number for these


def resource_names(comparison: Comparison) -> list[str]:
    """All that a batch might ask for, as a rule must name them before it is known where it will run."""
    shares = range(1, min(comparison.concurrency, MOST_BATCHES) + 1)
    return [*_NEEDS, *(_share_resource(comparison, share) for share in shares)]


def _share_resource(comparison: Comparison, share: int) -> str:
    return f"share_{share}_of_{digest(comparison.name)[:6]}"


class Batching:
    """A job decides none of this. It reads what its run decided, so the two cannot disagree."""

    def __init__(self, adapter: SnakemakeAdapter, comparison: Comparison, build: Callable[[], Build]) -> None:
        self._adapter = adapter
        self._comparison = comparison
        self._build = build  # finding what is stale is slow, and a job needs it only once it has its share
        self._job: BatchJob | None = None
        elsewhere = adapter.in_job or adapter.on_cluster or adapter.is_module or adapter.spawns_jobs
        # A job for each cell could not fill the slots with fewer cores than calls. A batch needs only one.
        needs_one = elsewhere or searches(comparison) or adapter.cores < comparison.concurrency
        self.in_use = needs_one or len(comparison.cells) > self._most_alone()
        if not adapter.is_module:
            adapter.use_threads()
            adapter.start_jobs_freely()
        if self._hands_over:
            adapter.refuse_unattended_jobs()
            # Snakemake's scheduler takes note of the limits before it first asks what a job needs.
            adapter.limit(dict.fromkeys(resource_names(comparison)[len(_NEEDS) :], 1))

    def _most_alone(self) -> int:
        """The most cells that get a job for each step. Batches are faster, but hide the steps from Snakemake."""
        if self._comparison.batch_above is not None:
            return self._comparison.batch_above
        return _MOST_SHOWN if self._adapter.picks_steps or not self._adapter.is_executing else 0

    @property
    def _hands_over(self) -> bool:
        return not self._adapter.in_job and (self._adapter.on_cluster or self._adapter.spawns_jobs)

    @cached_property
    def _batches(self) -> list[Batch]:
        return batches_of(self._comparison, on_cluster=self._adapter.on_cluster)

    def marker(self, number: int) -> str:
        return f"results/{slug(self._comparison.name)}/batches/{number}.done"

    def wanted(self) -> list[int]:
        if self._adapter.in_job or not self.in_use:
            return []
        numbers = range(1, len(self._batches) + 1)
        if not self._adapter.on_cluster:
            return list(numbers)
        # A job is not worth submitting only to make its marker.
        return [n for n in numbers if self.is_stale(n) or (self._comparison.project / self.marker(n)).exists()]

    def is_stale(self, number: int) -> bool:
        if not 1 <= number <= len(self._batches):
            raise UserError(f"{self._comparison.source} has no batch {number}. Its last is {len(self._batches)}.")
        stale = self._build().staleness.stale
        return any(cell.path in stale for cell in self._batches[number - 1])

    def admit_alone(self, cell: Cell, step: str) -> None:
        """A cell's own rules keep the limits and the budget only as threads of one process."""
        self._adapter.use_threads()
        if not self._adapter.on_cluster:
            return
        staleness = self._build().staleness
        if (step == "run" and staleness.runs[cell.path].pending) or (
            step == "judge" and cell in staleness.judge_pending
        ):
            number = next(n for n, batch in enumerate(self._batches, 1) if cell in batch)
            raise UserError(
                f"On a cluster only batches make calls. For the cell {cell.path}, ask for {self.marker(number)}, "
                "or run without the cluster."
            )

    @property
    def submitter(self) -> Submitter | None:
        return self._submitter if self._hands_over else None

    @cached_property
    def _submitter(self) -> Submitter:
        return Submitter(self._adapter, self._build(), self._batches)

    def job(self, number: int) -> BatchJob:
        self._job = self._job or BatchJob(self._comparison, number)
        return self._job

    def need(self, number: int, name: str) -> int | None:
        """How much of a resource, or of `threads`, the batch asks for."""
        if self._adapter.in_job:
            order = self.job(number).order
        elif submitter := self.submitter:
            order = submitter.submission.orders[number - 1]
            if name == _share_resource(self._comparison, order.share):
                return 1
        if (self._adapter.on_cluster or self._adapter.in_job) and name in ("threads", *_NEEDS):
            return getattr(order.needs, name) or None
        return _ON_THIS_MACHINE.get(name)

    def run(self, number: int) -> None:
        if self._adapter.in_job:
            self.job(number).run()
        else:
            self._build().run_cells(self._batches[number - 1])
