"""The limits of an invocation, and stopping a lane that keeps going wrong in the same way."""

import threading
from collections import defaultdict
from dataclasses import dataclass

from bakeoff.config.lane import Lane
from bakeoff.config.model import Comparison
from bakeoff.engine.open_files import calls_at_once
from bakeoff.store.identity import identity_of
from bakeoff.store.records import Attempt, Failure

STREAK = 3
OF_THE_CASE = ("bad_request", "prompt_cut", "workspace", "blocked", "server_error", "broken_reply")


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


def failure_of(attempt: Attempt, lane: Lane) -> Failure | None:
    """That another model answered comes before whatever the reply says."""
    identity, reason = identity_of(attempt, lane)
    if identity != "mismatch":
        return attempt.reply.failure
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

    def note(self, attempt: Attempt, lane: Lane, *, tried_before: bool = False, in_outage: bool = False) -> None:
        """`in_outage` says that the provider's errors have already been waited out in vain."""
        cause = failure_of(attempt, lane)
        incurable = ("identity_mismatch", "unreachable", *(("server_error", "broken_reply") if in_outage else ()))
        lasting = cause and ((cause.layer == "setup" and cause.detail != "slept") or cause.detail in incurable)
        # A refused request may be the fault of one case, which must not keep the others from ever running.
        of_the_case = cause is not None and cause.detail in OF_THE_CASE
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
