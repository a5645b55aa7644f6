"""The one place where a call is made: within the limits, and stored before its slot is given up."""

import threading
import traceback
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from textwrap import shorten
from typing import Any

from msgspec.structs import replace

from bakeoff.config.conversation import Message
from bakeoff.config.inputs import InputFile, first_edited
from bakeoff.config.lane import Lane
from bakeoff.config.model import Cell, Comparison
from bakeoff.engine.budget import Budget, Reservation
from bakeoff.engine.local_models import UnfinishedCells
from bakeoff.engine.slots import Slots
from bakeoff.engine.spending import CircuitBreaker, Limits
from bakeoff.errors import UserError
from bakeoff.harnesses.base import Harness, Job, Retry, harness_for
from bakeoff.harnesses.traffic import Endpoint, Traffic, endpoint_id
from bakeoff.installation import commit
from bakeoff.store.attempts import new_attempt, this_system
from bakeoff.store.log import LastRequest, Log
from bakeoff.store.pricing import has_price, with_list_price
from bakeoff.store.records import Attempt, Failure, Reply, now
from bakeoff.store.redaction import Redactor, redaction_note
from bakeoff.store.store import RecordDir, Store

_ENDING = Failure(layer="setup", detail="not_run", message="The run ended while this waited.", next_step="Run again.")


def running_log(comparison: Comparison, cell: Cell) -> str:
    """This file exists while the cell's call is in flight. No slug holds a comma."""
    return f"{comparison.folder}/running/{cell.path.replace('/', ',')}.log"


def edited(files: Iterable[InputFile]) -> Failure | None:
    """The answer to an edited input would be stored as the answer to the old one."""
    if file := first_edited(files):
        message = f"{file.name} was edited during the run."
        return Failure(layer="setup", detail="edited", message=message, next_step="Run again.")
    return None


class ModelCaller:
    """Makes and stores the calls of one invocation, from any thread."""

    def __init__(self, comparison: Comparison, store: Store, run_limits: Limits) -> None:
        self.comparison = comparison
        self.store = store
        self.run_limits = run_limits
        self.budget = Budget(run_limits.budget_usd, is_set=comparison.budget_is_set)
        self.breaker = CircuitBreaker()
        self.unfinished = UnfinishedCells()
        self.redactor = Redactor.for_lanes(comparison.all_lanes)
        self._slots = Slots(run_limits.concurrency, run_limits.lanes)
        endpoints: dict[object, Endpoint] = defaultdict(Endpoint)
        self._traffic = {
            lane.name: Traffic(endpoints[endpoint_id(lane)], partial(self._slots.lent, lane.name))
            for lane in comparison.all_lanes
        }
        self._unstored = 0  # the calls that have begun
        self._stored = threading.Condition()
        self._harnesses: dict[tuple[str, str], Harness[Any]] = {}
        self._starting: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._cannot_store: UserError | None = None
        self._abandoned = False

    def blocked_reason(self, lane: Lane) -> Failure | None:
        """Why nothing more is bought for this lane."""
        return self._traffic[lane.name].stopped or self.breaker.blocked_reason(lane) or self.budget.blocked_reason(lane)

    def expect(self, lane: str, change: int) -> None:
        """Counts a lane as one with cells to come, or no longer, so that a slot is kept for it."""
        if any(one.name == lane and one.makes_calls for one in self.comparison.all_lanes):
            self._slots.expect(lane, change)

    def waits(self) -> dict[str, str]:
        """By lane, what it waits for now."""
        reasons = {
            name: traffic.waits_for() or ("room in the budget" if self.budget.waiting(name) else None)
            for name, traffic in self._traffic.items()
        }
        return {name: f"Waiting for {reason}." for name, reason in reasons.items() if reason}

    def stops(self) -> dict[str, str]:
        """By lane, why it was stopped."""
        return {
            lane.name: f"{shorten(stop.message, 200).rstrip('.')}. {stop.next_step or ''}".strip()
            for lane in self.comparison.all_lanes
            if (stop := self.stop_of(lane))
        }

    def stop_of(self, lane: Lane) -> Failure | None:
        """Why this lane alone was stopped."""
        stop = self._traffic[lane.name].stopped or self.breaker.blocked_reason(lane) or self.budget.stop_of(lane)
        return None if stop is _ENDING else stop

    def buy(
        self,
        cell: Cell,
        record_dir: RecordDir,
        prefix: str,
        retry: Retry | None = None,
        history: tuple[Message, ...] = (),
        last: LastRequest | None = None,
    ) -> Attempt | Failure:
        """The new attempt, which may be an error, or why no call was made. The caller holds the folder's lock."""
        lane = cell.lane
        with self._slot(lane):
            if self._cannot_store:
                raise self._cannot_store
            self.halt_if_abandoned()
            harness = self.blocked_reason(lane) or self._harness(lane)
            if isinstance(harness, Failure):
                return harness
            if failure := edited([*cell.case.inputs, *lane.own_files]):  # only now: a harness can take minutes to start
                return failure
            traffic = self._traffic[lane.name]
            reservation = Reservation(self.budget, lane, traffic.lend_slot)
            try:
                log = Log(running_log(self.comparison, cell), self.redactor, self.store.scribe, last)
                job = Job(cell, retry, log, self.store, reservation, history, traffic)
                attempt = self._attempt(harness, job, reservation, record_dir, prefix)
            except UserError as error:
                self._cannot_store = error
                self._end_waits()
                raise
            finally:
                reservation.release()
            if isinstance(attempt, Attempt):
                tried_before = attempt.is_error and len(record_dir.paths(prefix)) > 1
                self.breaker.note(attempt, lane, tried_before=tried_before, in_outage=traffic.outlasted)
            return attempt

    def wait_for_calls(self, reason: UserError) -> None:
        """Let the calls in flight be stored, and allow no more."""
        self._cannot_store = reason
        self._end_waits()
        with self._stored:
            self._stored.wait_for(lambda: not self._unstored)

    def _end_waits(self) -> None:
        for traffic in self._traffic.values():
            traffic.stop(_ENDING)

    def abandon(self) -> None:
        """The harnesses are about to be killed. What they then bring back says nothing of the model."""
        self._abandoned = True

    def halt_if_abandoned(self) -> None:
        if self._abandoned:
            threading.Event().wait()

    def finished(self, cell: Cell) -> None:
        """Unloads a local model after the last cell that needed it."""
        if self.unfinished.was_last(cell):
            with self._starting[cell.lane.name]:
                if harness := self._harnesses.pop((cell.lane.name, cell.lane.id), None):
                    harness.stop()

    def close(self) -> None:
        """Stops the harnesses, unless calls are left in flight: cut short, those might be blamed on the model."""
        self._end_waits()
        if self._unstored:
            return
        while self._harnesses:
            self._harnesses.popitem()[1].stop()

    @contextmanager
    def _slot(self, lane: Lane) -> Iterator[None]:
        with self._slots.held(lane.name):
            with self._stored:
                self._unstored += 1
            try:
                yield
            finally:
                with self._stored:
                    self._unstored -= 1
                    self._stored.notify_all()

    def _harness(self, lane: Lane) -> Harness[Any] | Failure:
        with self._starting[lane.name]:
            if (lane.name, lane.id) not in self._harnesses and not self.breaker.blocked_reason(lane):
                harness = harness_for(lane, self.comparison)
                try:
                    harness.start()
                except UserError as error:
                    message = self.redactor.text(str(error))
                    self.breaker.stop(lane, Failure(layer="setup", detail="cannot_start", message=message))
                else:
                    # These are slow the first time, and would hold up the threads that are timing a call.
                    has_price(lane), commit(), this_system()
                    self._harnesses[lane.name, lane.id] = harness
            return self.breaker.blocked_reason(lane) or self._harnesses[lane.name, lane.id]

    def _redacted(self, reply: Reply) -> Reply:
        clean = self.redactor.record(reply)
        if (clean.answer, clean.messages) == (reply.answer, reply.messages):
            return clean
        return replace(clean, notes=(*clean.notes, redaction_note("the answer")))

    def _attempt(
        self, harness: Harness[Any], job: Job, reservation: Reservation, record_dir: RecordDir, prefix: str
    ) -> Attempt | Failure:
        """Reserve, send, settle and store."""
        cell, lane, log, retry = job.cell, job.cell.lane, job.log, job.retry
        started_at = now()
        try:
            if self.budget.holds(lane):
                refused = reservation.take(harness.most_usd(job)) or self.breaker.blocked_reason(lane)
                if refused := refused or job.traffic.stopped:
                    log.discard()
                    return refused
                started_at = now()
            reply = harness.work(job)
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
        if reply.failure and reply.failure is job.traffic.stopped and not reply.requests:
            log.discard()
            return reply.failure
        requests = tuple(with_list_price(request, lane) for request in reply.requests)
        reservation.close(requests)
        attempt = new_attempt(
            cell,
            self._redacted(replace(reply, requests=requests)),
            started_at,
            concurrency=self.comparison.concurrency,
            feedback=retry.feedback if retry else None,
        )
        name = f"{record_dir.name}/{attempt.id}.log"
        if log.keep(f"{self.store.folder}/{name}"):
            attempt = replace(attempt, log=name)
        record_dir.append(prefix, attempt, durable=lane.makes_calls)
        return attempt
