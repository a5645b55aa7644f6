"""When a lane's requests may go, and whether one that failed is sent again. The API harness and the relay share it."""

import os
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from msgspec.structs import replace as amend

from bakeoff.config.lane import Lane
from bakeoff.harnesses.pace import Pace, Stretch
from bakeoff.store.records import Failure

RATE_LIMIT = "the provider's rate limit"
OUTAGE = "the provider to come back"
RESEND = "a resend"

Idle = Callable[[], AbstractContextManager[object]]  # entered for the length of a wait

UNPROVEN_S = 10.0  # how long an address that has never answered is tried
_UNAVAILABLE = (503, 529)  # these speak of the service, where another 5xx may be the fault of one request
_FIRST_BACKOFF_S, _LONGEST_BACKOFF_S = 0.5, 8.0
_LONGEST_PRECAUTION_S = 5.0  # a reset header gives the time until all is back, and some is back much sooner
_STOPPING = ("rate_limit", "server_error", "billing")
_YEAR_S = 365 * 86400


@dataclass(frozen=True)
class Setback:
    """A request that brought no answer, and what the provider said about sending it again."""

    failure: Failure
    status: int | None = None  # None where nothing came from the provider itself
    wait_s: float | None = None
    passing: bool = False  # the same request may well succeed later
    spent: bool = False  # a quota or a credit is used up, so that no request will


class Endpoint:
    """What all who use one address with one key share."""

    def __init__(self) -> None:
        self.pace = Pace()
        self.answered = False
        self.changed = threading.Condition()


def endpoint_id(lane: Lane) -> tuple[object, ...]:
    """Two variables may hold one key, and a header may hold the key."""
    address = urlsplit(lane.base_url or "")
    keys = frozenset(os.environ.get(name, "").strip() for name in lane.key_variables)
    return address.netloc.lower(), address.path.removesuffix("/").removesuffix("/v1"), keys


class Traffic:
    """One lane's requests during one run. The endpoint's lock guards it."""

    def __init__(self, endpoint: Endpoint | None = None, lend_slot: Idle = nullcontext) -> None:
        self.endpoint = endpoint or Endpoint()
        self.lend_slot = lend_slot
        self.stopped: Failure | None = None
        self.waits: Counter[str] = Counter()  # how many requests wait, by what for
        self.accepted_sent_at: float | None = None  # when the latest request that was accepted went out
        self.failing: dict[str, float] = {}  # the cases that have failed since then, and when each began to
        self.down_since: float | None = None
        self.patience_s = 0.0  # how long this outage is waited for
        self.limited_since: float | None = None
        self.outlasted = False  # an outage was waited for in vain, and nothing was accepted since

    def waits_for(self) -> str | None:
        """What most of its waiting requests wait for."""
        with self.endpoint.changed:
            reason, count = max(self.waits.items(), key=lambda item: item[1], default=(None, 0))
            if count and reason == OUTAGE and self.down_since is not None:
                reason = reason if self.endpoint.answered else "a first answer from its address"
                return f"{reason} ({time.monotonic() - self.down_since:.0f} s of at most {self.patience_s:g} s)"
            return reason if count else None

    def explained(self, failure: Failure) -> Failure:
        """A request's last error, with the reason why the lane was stopped if that was such an error."""
        stopped = self.stopped
        same = stopped and stopped.layer == failure.layer and failure.detail in _STOPPING
        return amend(failure, next_step=stopped.next_step) if stopped and same else failure

    def stop(self, reason: Failure) -> None:
        """Ends every wait, and lets no more requests go."""
        with self.endpoint.changed:
            self.stopped = self.stopped or reason
            self.endpoint.changed.notify_all()


class Delivery:
    """One request, over all the times that it is sent: `wait`, send, then `accepted` or `again`."""

    def __init__(self, traffic: Traffic, lane: Lane, case: str, idle: Idle) -> None:
        self._traffic, self._lane, self._case, self._idle = traffic, lane, case, idle
        self._endpoint = traffic.endpoint
        self._stretch: Stretch | None = None
        self._sent_at = self._not_before = 0.0
        self._first_failed_at: float | None = None
        self._waiting_for = RESEND
        self._wakes_on_recovery = self._accepted = False
        self._setbacks = self._resends = 0

    def wait(self, cancelled: Callable[[], bool] = lambda: False) -> bool:
        """Until the request may go. False if the lane was stopped, or the wait was cancelled."""
        traffic, changed = self._traffic, self._endpoint.changed
        while True:
            with changed:
                if traffic.stopped or cancelled():
                    return False
                if not self._delay()[0]:
                    self._sent_at, self._accepted = time.monotonic(), False
                    self._stretch = self._endpoint.pace.take_turn(self._lane.model, self._sent_at)
                    return True
            with self._idle(), changed:
                while not (traffic.stopped or cancelled()) and (delay := self._delay())[0]:
                    traffic.waits[delay[1]] += 1
                    changed.wait(min(delay[0], 1))  # `cancelled` wakes nobody
                    traffic.waits[delay[1]] -= 1
                if cancelled():
                    return False

    def _delay(self) -> tuple[float, str]:
        now = time.monotonic()
        recovered = self._wakes_on_recovery and self._traffic.down_since is None
        own = 0 if recovered else max(0, self._not_before - now)
        return (own, self._waiting_for) if own else (self._endpoint.pace.delay(self._lane.model, now), RATE_LIMIT)

    def accepted(self, refill_s: float | None = None) -> None:
        """The model has begun to answer. `refill_s` is for an allowance that the headers show as used up."""
        traffic = self._traffic
        with self._endpoint.changed:
            self._endpoint.answered = self._accepted = True
            traffic.accepted_sent_at = latest = max(traffic.accepted_sent_at or 0, self._sent_at)
            traffic.limited_since = None
            # A long answer that began before an outage does not show that it is over.
            traffic.failing = {case: since for case, since in traffic.failing.items() if since > latest}
            if traffic.down_since is not None and traffic.down_since <= latest:
                traffic.down_since, traffic.outlasted = None, False
                self._endpoint.changed.notify_all()
            if refill_s:
                self._pause(min(refill_s, _LONGEST_PRECAUTION_S), refused=False)

    def again(self, setback: Setback) -> bool:
        """Whether to send it again. Waiting out a rate limit or an outage uses up none of the lane's `resends`."""
        failure, asked, patience = setback.failure, setback.wait_s, self._lane.outage_s
        if setback.spent or (setback.passing and asked is not None and asked > patience):
            self._traffic.stop(_come_back(failure, asked))
            return False
        if not setback.passing:
            return False
        backoff = min(_LONGEST_BACKOFF_S, _FIRST_BACKOFF_S * 2 ** min(self._setbacks, 10)) * random.uniform(0.75, 1)
        self._setbacks += 1
        seconds = backoff if asked is None else asked
        with self._endpoint.changed:
            if failure.detail == "rate_limit" and not self._accepted:
                self._not_before = 0
                return self._again_after_limit(failure, seconds)
            down = self._shows_outage(setback)
            self._waiting_for, self._wakes_on_recovery = OUTAGE if down else RESEND, down and asked is None
            now = time.monotonic()
            if not down:
                self._not_before, self._resends = now + seconds, self._resends + 1
                return self._resends <= self._lane.resends
            proven = self._endpoint.answered or setback.status in _UNAVAILABLE
            patience = self._traffic.patience_s = patience if proven else min(patience, UNPROVEN_S)
            left = (self._traffic.down_since or now) + patience - now
            self._not_before = now + max(min(backoff, left), asked or 0)
            self._traffic.outlasted |= left <= 0
            if left <= 0 and failure.detail == "unreachable":
                why = f"its provider could not be reached for {patience:g} s"
                self._traffic.stop(_stopped(failure, why, failure.next_step))
            return left > 0

    def _again_after_limit(self, failure: Failure, seconds: float) -> bool:
        traffic, now = self._traffic, time.monotonic()
        self._endpoint.answered = True
        self._pause(seconds, refused=True)
        traffic.limited_since = traffic.limited_since or now
        if now - traffic.limited_since > self._lane.outage_s:
            why = f"its provider's rate limit let nothing through for {self._lane.outage_s:g} s"
            traffic.stop(_stopped(failure, why, failure.next_step))
        return self._lane.resends > 0 and not traffic.stopped

    def _pause(self, seconds: float, *, refused: bool) -> None:
        self._endpoint.pace.pause(self._lane.model, self._stretch, seconds, time.monotonic(), refused=refused)

    def _shows_outage(self, setback: Setback) -> bool:
        """A request that goes on failing while later ones are accepted has a fault of its own."""
        traffic, detail = self._traffic, setback.failure.detail
        no_service = detail in ("unreachable", "server_error") or setback.status is None
        if self._accepted or not (no_service and self._lane.resends):  # an accepted request costs money each time
            return False
        now, accepted = time.monotonic(), traffic.accepted_sent_at
        self._first_failed_at = self._first_failed_at or now
        overtaken = accepted is not None and accepted > self._first_failed_at
        if not overtaken:
            traffic.failing.setdefault(self._case, now)
        was_up = accepted is not None and not overtaken and setback.status in _UNAVAILABLE
        if traffic.down_since is None and (detail == "unreachable" or was_up or len(traffic.failing) > 1):
            traffic.down_since = self._sent_at if detail == "unreachable" else now  # connecting may have taken long
        return traffic.down_since is not None


def _come_back(failure: Failure, seconds: float | None) -> Failure:
    if seconds is None:
        return _stopped(failure, "its quota is spent", failure.next_step)
    then = (datetime.now() + timedelta(seconds=min(seconds, _YEAR_S) + 59)).astimezone()
    span = f"{seconds / 3600:.1f} hours" if seconds > 7200 else f"{seconds / 60:.0f} minutes"
    span = f"{seconds:.0f} s" if seconds < 120 else span
    return _stopped(failure, f"its provider asks it to wait {span}", f"Run again after {then:%Y-%m-%d %H:%M %Z}.")


def _stopped(cause: Failure, why: str, next_step: str | None) -> Failure:
    message = f"The lane was stopped, since {why}. {cause.message}"
    return Failure(layer=cause.layer, detail="lane_stopped", message=message, next_step=next_step)
