"""Keeping an invocation within `budget_usd`: each call reserves what it may cost before it is sent."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field

from bakeoff.config.lane import Lane
from bakeoff.engine.slots import worker
from bakeoff.harnesses.base import Meter
from bakeoff.harnesses.traffic import Idle
from bakeoff.store.pricing import GUESS_FACTOR, charge_of
from bakeoff.store.records import Failure, Request
from bakeoff.terminal import say

_FIRST_CALL_SHARE = 0.25  # of the budget, for a call of which nothing is known


@dataclass
class _Account:
    """What the budget knows of one lane."""

    cells_left: int = 0
    in_flight: int = 0
    waiting: list[int] = field(default_factory=list)  # the places of their cells in the run
    settled: int = 0  # calls whose cost is as known as it will ever be
    settled_usd: float = 0
    dearest_usd: float = 0
    lost_early: int = 0  # calls that were lost before any had settled
    warned: bool = False


class Budget:
    """What was spent, and what the calls in flight have reserved. A call may go while their sum is below the limit."""

    def __init__(self, limit_usd: float | None) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = 0.0  # with the reservations of the calls that were never answered
        self.reserved_usd = 0.0
        self.is_short = False  # at the mean cost so far, it will not last
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._changed = threading.Condition()

    def add(self, usd: float, reserved_usd: float = 0) -> None:
        with self._changed:
            self.spent_usd = round(self.spent_usd + usd, 12)
            self.reserved_usd = round(self.reserved_usd + reserved_usd, 12)
            self._changed.notify_all()

    @property
    def left_usd(self) -> float | None:
        """What remains if the calls in flight cost all that they reserved."""
        return None if self.limit_usd is None else self.limit_usd - self.spent_usd - self.reserved_usd

    def holds(self, lane: Lane) -> bool:
        return self.limit_usd is not None and lane.billed

    def blocked_reason(self, lane: Lane) -> Failure | None:
        if self.limit_usd is None or self.spent_usd < self.limit_usd or not lane.billed:
            return None
        message = f"The budget of ${self.limit_usd:g} was used up."
        return Failure(layer="setup", detail="budget", message=message, next_step="Run again to go on from here.")

    def waiting(self, lane: str) -> int:
        with self._changed:
            return len(self._accounts[lane].waiting)

    def expect(self, lane: str, cells: int) -> None:
        """Counts more of the lane's cells as still to be paid for, or fewer."""
        with self._changed:
            self._accounts[lane].cells_left += cells

    def reserve(self, lane: Lane, most_usd: float | None, idle: Idle) -> float | Failure:
        """Waits, within `idle`, until calls in flight have left room. `most_usd` is None where there is no bound."""
        with self._changed:
            if (taken := self._take(lane, most_usd)) is not None:
                return taken
            waiting = self._accounts[lane.name].waiting
            waiting.append(worker.place)
        try:
            with idle(), self._changed:
                while (taken := self._take(lane, most_usd)) is None:
                    self._changed.wait()
                return taken
        finally:
            with self._changed:
                waiting.remove(worker.place)
                self._changed.notify_all()

    def _take(self, lane: Lane, most_usd: float | None) -> float | Failure | None:
        assert self.limit_usd is not None
        account = self._accounts[lane.name]
        if blocked := self.blocked_reason(lane):
            return blocked
        # With no bound, each call that ends lets two more go.
        too_soon = most_usd is None and account.in_flight > account.settled
        if too_soon or round(self.spent_usd + self.reserved_usd, 12) >= self.limit_usd:
            return None
        # Lanes are compared on the cases that all have answered, so the last of the money goes to those in order.
        if self.is_short and any(place < worker.place for one in self._accounts.values() for place in one.waiting):
            return None
        unknown = most_usd is None and not account.settled
        usd = self._first_call_usd if unknown else self.guess(lane, most_usd)
        account.in_flight += 1
        self.reserved_usd = round(self.reserved_usd + usd, 12)
        return usd

    def guess(self, lane: Lane, most_usd: float | None) -> float:
        """The most that the lane's next call should cost. A bill may hold fees that no bound foresaw."""
        dearest = self._accounts[lane.name].dearest_usd
        return GUESS_FACTOR * dearest if most_usd is None else max(most_usd, dearest)

    def release(self, lane: Lane, reserved_usd: float, cost_usd: float | None) -> None:
        """`cost_usd` is None for a call that shows nothing of what the lane's calls cost."""
        with self._changed:
            account = self._accounts[lane.name]
            account.in_flight -= 1
            corrected = 0.0
            if cost_usd is not None:
                account.settled += 1
                account.settled_usd += cost_usd
                account.dearest_usd = max(account.dearest_usd, cost_usd)
                corrected, account.lost_early = account.lost_early * (self.guess(lane, None) - self._first_call_usd), 0
            self.add(corrected, -reserved_usd)
            to_come = sum(one.cells_left * one.settled_usd / (one.settled or 1) for one in self._accounts.values())
            self.is_short = self.spent_usd + to_come > (self.limit_usd or 0)

    def note_lost(self, lane: Lane) -> None:
        """A call with no bound was lost. Until the lane's cost is known, it keeps what a first call reserves."""
        with self._changed:
            account = self._accounts[lane.name]
            if not account.settled:
                account.lost_early += 1
                self.add(self._first_call_usd)

    @property
    def _first_call_usd(self) -> float:
        return _FIRST_CALL_SHARE * (self.limit_usd or 0)

    def note_unknown(self, lane: Lane) -> None:
        """Lint warns of a lane with no price. That a provider sends no token counts shows only now."""
        with self._changed:
            account = self._accounts[lane.name]
            is_news, account.warned = not account.warned, True
        if is_news and lane.price:
            say(f"Warning: {lane.name} got a reply with no token counts. For such calls the budget is unenforceable.")


class Reservation(Meter):
    """The budget's part in one call of a harness: it counts the requests as they end, and the rest at the close."""

    def __init__(self, budget: Budget, lane: Lane, idle: Idle) -> None:
        self._budget, self._lane, self._idle = budget, lane, idle
        self._most_usd: float | None = None
        self._usd: float | None = None  # while it is held
        self._left_usd = 0.0
        self._counted = 0

    def take(self, most_usd: float | None) -> Failure | None:
        """Why the call may not go, if so."""
        self._most_usd = most_usd
        if not self._budget.holds(self._lane):
            return None
        if self._lane.on_plan:
            return self._budget.blocked_reason(self._lane)
        taken = self._budget.reserve(self._lane, most_usd, self._idle)
        if isinstance(taken, Failure):
            return taken
        self._usd = self._left_usd = taken
        return None

    def renew(self) -> Failure | None:
        if self._usd is None or self._left_usd == self._usd:
            return None
        self.release()
        return self.take(self._most_usd)

    def add(self, request: Request) -> None:
        self._counted += 1
        if self._usd is None:
            return
        usd = charge_of([request], self._lane).known_usd
        if request.lost:
            # An agent's calls are whole attempts, which say nothing of one request.
            guess = 0 if self._lane.has_workspace else self._budget.guess(self._lane, self._most_usd)
            usd = max(usd, request.reserved_usd or 0, guess)
        used = min(usd, self._left_usd)
        self._left_usd -= used
        self._budget.add(usd, -used)

    @property
    def exhausted(self) -> bool:
        return self._budget.blocked_reason(self._lane) is not None

    def close(self, requests: tuple[Request, ...]) -> None:
        """`requests` are all of the call's, of which those that were added come first."""
        if self._usd is None:
            return
        for request in requests[self._counted :]:
            self.add(request)
        charge = charge_of((request for request in requests if not request.lost), self._lane)
        if "unknown" in charge.sources:
            self._budget.note_unknown(self._lane)
        if self._most_usd is None and not charge.sources and any(request.lost for request in requests):
            self._budget.note_lost(self._lane)
        self.release(charge.known_usd if charge.sources else None)

    def release(self, cost_usd: float | None = None) -> None:
        if self._usd is not None:
            self._usd = None
            self._budget.release(self._lane, self._left_usd, cost_usd)
