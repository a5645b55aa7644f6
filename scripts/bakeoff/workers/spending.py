"""What stops an invocation from spending: its budget, and a lane that keeps going wrong in the same way."""

import threading
from dataclasses import dataclass

from bakeoff.comparison.model import Comparison, Lane
from bakeoff.evidence.identity import identity_of
from bakeoff.evidence.pricing import charge_of
from bakeoff.evidence.records import Attempt, Failure, Request

STREAK = 3


@dataclass(frozen=True)
class Allowance:
    """What one process may use. On a cluster, that is its share of the comparison's limits."""

    concurrency: int
    lanes: dict[str, int]
    budget_usd: float | None

    @classmethod
    def whole(cls, comparison: Comparison) -> "Allowance":
        lanes = [*comparison.lanes, *([comparison.judge.lane] if comparison.judge else [])]
        limits = {lane.name: lane.concurrency for lane in lanes if lane.concurrency}
        return cls(comparison.concurrency, limits, comparison.budget_usd)


class Budget:
    def __init__(self, limit_usd: float | None) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = 0.0
        self._lock = threading.Lock()

    def add(self, usd: float) -> None:
        with self._lock:
            self.spent_usd = round(self.spent_usd + usd, 12)

    def hold(self, lane: Lane) -> Failure | None:
        if self.limit_usd is None or self.spent_usd < self.limit_usd or lane.harness in ("local", "recorded"):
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
        return self._budget.hold(self._lane) is not None

    def close(self, requests: tuple[Request, ...]) -> None:
        self._budget.add(charge_of(requests, self._lane).known_usd - sum(self._counted))


def mismatch_failure(reason: str) -> Failure:
    return Failure(
        layer="provider",
        detail="identity_mismatch",
        message=f"Another model answered: {reason}.",
        next_step="If it is the same model, add the name to accept_models. If not, mend the route and change round.",
    )


class Streaks:
    """Stops a lane after three errors in a row that more calls would not cure."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._stopped: dict[str, Failure] = {}
        self._lock = threading.Lock()

    def hold(self, lane: Lane) -> Failure | None:
        return self._stopped.get(lane.name)

    def stop(self, lane: Lane, hold: Failure) -> None:
        self._stopped.setdefault(lane.name, hold)

    def note(self, attempt: Attempt, lane: Lane) -> None:
        identity, reason = identity_of(attempt, lane)
        cause = mismatch_failure(reason) if identity == "mismatch" else attempt.reply.failure
        lasting = cause and (cause.layer == "setup" or cause.detail in ("identity_mismatch", "unreachable"))
        with self._lock:
            self._counts[lane.name] = count = self._counts.get(lane.name, 0) + 1 if lasting else 0
        if cause and count >= STREAK and cause.detail != "budget":
            message = f"The lane was stopped after {STREAK} such errors in a row. {cause.message}"
            self.stop(
                lane, Failure(layer=cause.layer, detail="lane_stopped", message=message, next_step=cause.next_step)
            )
