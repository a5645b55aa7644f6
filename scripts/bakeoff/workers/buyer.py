"""The one place where a call is made: within the limits, and stored before its slot is given up."""

import shutil
import threading
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from msgspec.structs import replace

from bakeoff.comparison.inputs import first_edited
from bakeoff.comparison.model import Cell, Comparison, Lane
from bakeoff.errors import UserError
from bakeoff.evidence.attempts import new_attempt, this_system
from bakeoff.evidence.log import Log
from bakeoff.evidence.pricing import has_price, with_list_price
from bakeoff.evidence.records import Attempt, Failure, Reply, now
from bakeoff.evidence.redaction import Redactor
from bakeoff.evidence.store import Shelf, Store
from bakeoff.installation import commit
from bakeoff.workers.base import Job, Retry, Worker
from bakeoff.workers.registry import worker_for
from bakeoff.workers.spending import Allowance, AttemptMeter, Budget, Streaks


def running_log(comparison: Comparison, cell: Cell) -> Path:
    """This file exists while the cell's call is in flight. No slug holds a comma."""
    return comparison.folder / "running" / f"{cell.path.replace('/', ',')}.log"


def _edited(cell: Cell) -> Failure | None:
    """The answer to an edited input would be stored as the answer to the old one."""
    if file := first_edited([*cell.case.inputs, *cell.lane.skills, *cell.lane.command_files.values()]):
        message = f"{file.name} was edited during the run."
        return Failure(layer="setup", detail="edited", message=message, next_step="Run again.")
    return None


class Buyer:
    def __init__(self, comparison: Comparison, store: Store, allowance: Allowance) -> None:
        self.comparison = comparison
        self.store = store
        self.allowance = allowance
        self.budget = Budget(allowance.budget_usd)
        self.streaks = Streaks()
        self.redactor = Redactor.for_lanes(comparison.all_lanes)
        self._slots = threading.Semaphore(allowance.concurrency)
        self._lane_slots = {name: threading.Semaphore(limit) for name, limit in allowance.lanes.items()}
        self._workers: dict[tuple[str, str], Worker] = {}
        self._starting: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._cannot_store: UserError | None = None
        self._abandoned = False

    def hold(self, lane: Lane) -> Failure | None:
        """Why nothing more is bought for this lane."""
        return self.streaks.hold(lane) or self.budget.hold(lane)

    def buy(self, cell: Cell, shelf: Shelf, series: str, retry: Retry | None = None) -> Attempt | Failure:
        """The new attempt, which may be an error, or why no call was made. The caller holds the shelf's lock."""
        lane = cell.lane
        with self._slot(lane):
            if self._cannot_store:
                raise self._cannot_store
            self.halt_if_abandoned()
            worker = self.hold(lane) or _edited(cell) or self._worker(lane)
            if isinstance(worker, Failure):
                return worker
            try:
                attempt = self._attempt(worker, cell, shelf, series, retry)
            except UserError as error:
                self._cannot_store = error
                raise
            self.streaks.note(attempt, lane, tried_before=attempt.is_error and len(shelf.paths(series)) > 1)
            return attempt

    def wait_for_calls(self, reason: UserError) -> None:
        """Let the calls in flight be stored, and allow no more."""
        self._cannot_store = reason
        for _ in range(self.allowance.concurrency):
            self._slots.acquire()

    def abandon(self) -> None:
        """The workers are about to be killed. What they then bring back says nothing of the model."""
        self._abandoned = True

    def halt_if_abandoned(self) -> None:
        if self._abandoned:
            threading.Event().wait()

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].stop()

    @contextmanager
    def _slot(self, lane: Lane) -> Iterator[None]:
        own: AbstractContextManager[object] = self._lane_slots.get(lane.name) or nullcontext()
        with own, self._slots:
            yield

    def _worker(self, lane: Lane) -> Worker | Failure:
        with self._starting[lane.name]:
            if (lane.name, lane.id) not in self._workers and not self.streaks.hold(lane):
                worker = worker_for(lane, self.comparison)
                try:
                    worker.start()
                except UserError as error:
                    message = self.redactor.text(str(error))
                    self.streaks.stop(lane, Failure(layer="setup", detail="cannot_start", message=message))
                else:
                    # These are slow the first time, and would hold up the threads that are timing a call.
                    has_price(lane), commit(), this_system()
                    self._workers[lane.name, lane.id] = worker
            return self.streaks.hold(lane) or self._workers[lane.name, lane.id]

    def _attempt(self, worker: Worker, cell: Cell, shelf: Shelf, series: str, retry: Retry | None) -> Attempt:
        lane = cell.lane
        log = Log(running_log(self.comparison, cell), self.redactor)
        meter = AttemptMeter(self.budget, lane)
        started_at = now()
        try:
            reply = worker.work(Job(cell, retry, log, self.store, meter))
        except UserError:
            raise
        except Exception as error:
            log.write(traceback.format_exc())
            message = f"The {lane.harness} harness broke: {error!r}"
            reply = Reply(
                failure=Failure(layer="harness", detail="crash", message=message, next_step="See the raw log.")
            )
        finally:
            log.close()
        self.halt_if_abandoned()
        requests = tuple(with_list_price(request, lane) for request in reply.requests)
        meter.close(requests)
        attempt = new_attempt(
            cell,
            self.redactor.record(replace(reply, requests=requests)),
            started_at,
            concurrency=self.comparison.concurrency,
            feedback=retry.feedback if retry else None,
        )
        attempt = replace(attempt, log=self._keep(log, shelf.folder / f"{attempt.id}.log"))
        shelf.append(series, attempt, durable=lane.harness != "recorded")
        return attempt

    def _keep(self, log: Log, target: Path) -> str | None:
        with suppress(OSError):
            if log.path.stat().st_size:
                shutil.move(log.path, target)
                return target.relative_to(self.store.folder).as_posix()
            log.path.unlink()
        return None
