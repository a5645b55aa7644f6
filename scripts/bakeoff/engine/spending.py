"""What stops an invocation from spending: its budget, and a lane that keeps going wrong in the same way."""

import threading
from collections import defaultdict
from dataclasses import dataclass

from bakeoff.config.lane import Lane
from bakeoff.config.model import Comparison
from bakeoff.engine.open_files import calls_at_once
from bakeoff.store.identity import identity_of
from bakeoff.store.pricing import charge_of
from bakeoff.store.records import Attempt, Failure, Request
from bakeoff.terminal import say

STREAK = 3


@dataclass(frozen=True)
class Limits:
    """What one process may use. On a cluster, that is its share of the comparison's limits."""

    concurrency: int
    lanes: dict[str, int]
    budget_usd: float | None

    @classmethod
    def whole(cls, comparison: Comparison) -> "Limits":
        limits = {lane.name: lane.concurrency for lane in comparison.all_lanes if lane.concurrency}
        return cls(calls_at_once(comparison), limits, comparison.budget_usd)


class Budget:
    def __init__(self, limit_usd: float | None) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = 0.0
        self._unknown: set[str] = set()
        self._lock = threading.Lock()

    def add(self, usd: float) -> None:
        with self._lock:
            self.spent_usd = round(self.spent_usd + usd, 12)

    def note_unknown(self, lane: Lane) -> None:
        """Lint warns of a lane with no price. That a provider sends no token counts shows only now."""
        with self._lock:
            is_news = lane.name not in self._unknown
            self._unknown.add(lane.name)
        if is_news and self.limit_usd is not None and lane.price:
            say(f"Warning: {lane.name} got a reply with no token counts. For such calls the budget is unenforceable.")

    def blocked_reason(self, lane: Lane) -> Failure | None:
        if self.limit_usd is None or self.spent_usd < self.limit_usd or not lane.billed:
            return None
        message = f"The budget of ${self.limit_usd:g} was used up."
        return Failure(layer="setup", detail="budget", message=message, next_step="Run again to go on from here.")


class AttemptMeter:
    """Counts an attempt's requests as they are made, and the rest when it ends."""

    def __init__(self, budget: Budget, lane: Lane) -> None:
        self._budget = budget
        self._lane = lane
        self._counted: list[float] = []

    def add(self, request: Request) -> None:
        usd = charge_of([request], self._lane).known_usd
        self._counted.append(usd)
        self._budget.add(usd)

    @property
    def exhausted(self) -> bool:
        return self._budget.blocked_reason(self._lane) is not None

    def close(self, requests: tuple[Request, ...]) -> None:
        charge = charge_of(requests, self._lane)
        self._budget.add(charge.known_usd - sum(self._counted))
        if "unknown" in charge.sources:
            self._budget.note_unknown(self._lane)


def mismatch_failure(reason: str) -> Failure:
    return Failure(
        layer="provider",
        detail="identity_mismatch",
        message=f"Another model answered: {reason}.",
        next_step="If it is the same model, add the name to accept_models. If not, mend the route and change round.",
    )


class CircuitBreaker:
    """Stops a lane after three errors in a row that more calls would not cure."""

    def __init__(self) -> None:
        self._streaks: dict[str, set[str]] = defaultdict(set)
        self._stopped: dict[str, Failure] = {}
        self._lock = threading.Lock()

    def blocked_reason(self, lane: Lane) -> Failure | None:
        return self._stopped.get(lane.name)

    def stop(self, lane: Lane, hold: Failure) -> None:
        self._stopped.setdefault(lane.name, hold)

    def note(self, attempt: Attempt, lane: Lane, *, tried_before: bool = False) -> None:
        identity, reason = identity_of(attempt, lane)
        cause = mismatch_failure(reason) if identity == "mismatch" else attempt.reply.failure
        lasting = cause and (cause.layer == "setup" or cause.detail in ("identity_mismatch", "unreachable"))
        # A refused request may be the fault of one case, which must not keep the others from ever running.
        of_the_case = cause is not None and cause.detail in ("bad_request", "workspace")
        with self._lock:
            streak = self._streaks[lane.name]
            if not lasting:
                streak.clear()
            elif not (of_the_case and tried_before):
                streak.add(attempt.case if of_the_case else attempt.id)
            enough = len(streak) >= STREAK
        if cause and enough and cause.detail != "budget":
            message = f"The lane was stopped after {STREAK} such errors in a row. {cause.message}"
            hold = Failure(layer=cause.layer, detail="lane_stopped", message=message, next_step=cause.next_step)
            self.stop(lane, hold)
