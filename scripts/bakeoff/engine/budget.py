"""Keeping an invocation within `budget_usd`: each call reserves what it may cost before it is sent."""

import threading
from collections import defaultdict
from dataclasses import dataclass

from bakeoff.config.lane import Lane
from bakeoff.config.providers import is_hosted
from bakeoff.engine.slots import worker
from bakeoff.harnesses.base import Meter
from bakeoff.harnesses.traffic import Idle
from bakeoff.store.pricing import GUESS_FACTOR, charge_of, estimate, has_price
from bakeoff.store.records import Failure, Request, Usage

_FIRST_CALL_SHARE = 0.25  # of the budget, for a call of which nothing is known
_LARGE_INPUT, _LARGE_OUTPUT = 200_000, 128_000  # tokens, which few calls pass


@dataclass
class _Account:
    """What the budget knows of one lane."""

    in_flight: int = 0
    waiting: int = 0
    settled: int = 0  # calls whose cost is as known as it will ever be
    dearest_usd: float = 0
    lost_early: int = 0  # calls that were lost before any had settled
    stopped: Failure | None = None


class Budget:
    """What was spent, and what the calls in flight have reserved. A call may go while their sum is below the limit."""

    def __init__(self, limit_usd: float | None, *, is_set: bool = True) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = 0.0  # with the reservations of the calls that were never answered
        self.reserved_usd = 0.0
        self._is_set = is_set  # the default budget lets a lane be whose cost cannot be known
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._ceilings: dict[str, float | None] = {}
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
            return self.stop_of(lane)
        message = f"The {'' if self._is_set else 'default '}budget of ${self.limit_usd:g} was used up."
        next_step = "Run again to go on from here, or raise budget_usd."
        return Failure(layer="setup", detail="budget", message=message, next_step=next_step)

    def stop_of(self, lane: Lane) -> Failure | None:
        """Why the lane may not go on, however much money is left."""
        return self._accounts[lane.name].stopped

    def waiting(self, lane: str) -> int:
        return self._accounts[lane].waiting

    def ceiling(self, lane: Lane) -> float | None:
        """What a very large call would cost. None if that is unknown, or too much to set aside for each of many."""
        if lane.name not in self._ceilings:
            usd: float | None = 0
            if self.holds(lane) and not lane.on_plan and (has_price(lane) or (self._is_set and is_hosted(lane))):
                large = Usage(input_tokens=_LARGE_INPUT, output_tokens=lane.max_tokens or _LARGE_OUTPUT)
                usd = None if lane.has_workspace else estimate(lane, large)
            self._ceilings[lane.name] = usd if usd is not None and usd <= self._unknown_usd else None
        return self._ceilings[lane.name]

    def first_call_usd(self, lane: Lane) -> float:
        """What is set aside for a call with no bound, before any of the lane's has told its cost."""
        return self._unknown_usd if (ceiling := self.ceiling(lane)) is None else ceiling

    @property
    def _unknown_usd(self) -> float:
        return _FIRST_CALL_SHARE * (self.limit_usd or 0)

    def reserve(self, lane: Lane, most_usd: float | None, idle: Idle) -> float | Failure:
        """Waits, within `idle`, until calls in flight have left room. `most_usd` is None where there is no bound."""
        with self._changed:
            if (taken := self._take(lane, most_usd)) is not None:
                return taken
        with idle(), self._changed:
            account = self._accounts[lane.name]
            account.waiting += 1
            while (taken := self._take(lane, most_usd)) is None:
                self._changed.wait()
            account.waiting -= 1
            return taken

    def _take(self, lane: Lane, most_usd: float | None) -> float | Failure | None:
        assert self.limit_usd is not None
        account = self._accounts[lane.name]
        if blocked := self.blocked_reason(lane):
            return blocked
        if round(self.spent_usd + self.reserved_usd, 12) >= self.limit_usd:
            return None
        # With no bound, each call that ends lets two more go on what it cost. Any others need the ceiling.
        too_soon = most_usd is None and account.in_flight > account.settled
        if too_soon and self.ceiling(lane) is None:
            return None
        usd = self.guess(lane, most_usd)
        if too_soon or (most_usd is None and not account.settled):
            usd = max(usd, self.first_call_usd(lane))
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
                account.dearest_usd = max(account.dearest_usd, cost_usd)
                corrected = account.lost_early * (self.guess(lane, None) - self.first_call_usd(lane))
                account.lost_early = 0
            self.add(corrected, -reserved_usd)

    def note_lost(self, lane: Lane) -> None:
        """A call with no bound was lost. Until the lane's cost is known, it keeps what a first call reserves."""
        with self._changed:
            account = self._accounts[lane.name]
            if not account.settled:
                account.lost_early += 1
                self.add(self.first_call_usd(lane))

    def note_unknown(self, lane: Lane, most_usd: float | None) -> None:
        """A call was answered, and nothing says what it cost. It counts as the most that it should have cost."""
        with self._changed:
            account = self._accounts[lane.name]
            if usd := self.guess(lane, most_usd):
                self.add(usd)
            elif self._is_set and is_hosted(lane) and self.ceiling(lane) != 0:
                account.stopped = _cost_unknown(lane)


def _cost_unknown(lane: Lane) -> Failure:
    if estimate(lane, Usage(input_tokens=1, output_tokens=1)) is None:
        lack = "it has no price, and its reply held no bill"
        remedy = "Give it `price: {input: ..., output: ...}` in USD per million tokens"
    else:
        lack, remedy = "its reply held no token counts and no bill", "Give it max_tokens, which bounds each call"
    message = f"The lane was stopped, since budget_usd cannot hold it: {lack}."
    return Failure(layer="setup", detail="no_price", message=message, next_step=f"{remedy}, or set budget_usd: none.")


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
        if charge.sources == ("unknown",):
            self._budget.note_unknown(self._lane, self._most_usd)
        if self._most_usd is None and not charge.sources and any(request.lost for request in requests):
            self._budget.note_lost(self._lane)
        if charge.sources:
            worker.paid_usd = (worker.paid_usd or 0) + charge.known_usd
        self.release(charge.known_usd if charge.sources else None)

    def release(self, cost_usd: float | None = None) -> None:
        if self._usd is not None:
            self._usd = None
            self._budget.release(self._lane, self._left_usd, cost_usd)
