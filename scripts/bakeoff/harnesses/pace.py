"""How fast requests may go to one endpoint with one key. It takes no lock and reads no clock."""

import math
from dataclasses import dataclass, field

_FIRST_RATE = 20.0  # requests a second after the first refusal, unless more were accepted before it
_LEAST_RATE = 1.0  # a limit below this is kept by the pauses
_HEADROOM = 1.1  # above the rate that was accepted, so that no allowance goes unused
_DOUBLING_S = 2.0
_BURST_S = 0.05  # a thread that wakes late may make up this much
_PAUSES_TO_BE_SPARED = 3


@dataclass
class Stretch:
    """The requests that were sent between two pauses."""

    began: float
    burst: float  # how many may go at once at its start
    sent: int = 0
    refused: int = 0
    ended: float | None = None


@dataclass
class Pace:
    """A rate that is unlimited until the provider objects, then falls to what it accepted, and grows back.

    Many providers limit each model by itself. So a model that was never refused stops waiting after some pauses.
    """

    _stretch: Stretch | None = None
    _rate: float = math.inf  # at the start of the stretch
    _paused_until: float = 0
    _next_at: float = 0
    _most_at_once: float = math.inf  # the largest burst that the provider is known to take
    _pauses: int = 0
    _refused_models: set[str] = field(default_factory=set)

    def delay(self, model: str, now: float) -> float:
        """The seconds until a request could go."""
        return 0 if self._spares(model) else max(0, self._paused_until - now, self._next_at - now)

    def take_turn(self, model: str, now: float) -> Stretch | None:
        """Counts a request that goes now. What it returns is for `pause`."""
        if self._spares(model):
            return None
        if self._stretch is None or self._stretch.ended is not None:
            self._stretch = self._after(self._stretch, now) if self._stretch else Stretch(now, math.inf)
        self._stretch.sent += 1
        if self._stretch.sent >= self._stretch.burst:
            self._next_at = max(self._next_at, now - _BURST_S) + 1 / self._rate_at(self._stretch, now)
        return self._stretch

    def pause(self, model: str, stretch: Stretch | None, seconds: float, now: float, *, refused: bool) -> None:
        """The provider refused a request, or said that it would refuse the next."""
        self._refused_models.add(model)
        self._paused_until = max(self._paused_until, now + seconds)
        if stretch:
            stretch.refused += refused
            if stretch.ended is None:  # requests that went together slow it down once
                stretch.ended = now
                self._pauses += 1

    def _spares(self, model: str) -> bool:
        return self._pauses >= _PAUSES_TO_BE_SPARED and model not in self._refused_models

    def _rate_at(self, stretch: Stretch, now: float) -> float:
        return self._rate * math.exp2(min(60, (now - stretch.began) / _DOUBLING_S))

    def _after(self, last: Stretch, now: float) -> Stretch:
        """The next stretch. It begins with the requests that the pause has saved up, if they may go at once."""
        assert last.ended is not None
        if not (accepted := last.sent - last.refused):  # which says nothing of the rate
            self._rate = min(self._rate, _FIRST_RATE)
            return Stretch(now, 1)
        if accepted < last.burst:
            self._most_at_once = accepted
        seen = accepted / max(now - last.began, _BURST_S)
        halved = min(self._rate_at(last, last.ended) / 2, _FIRST_RATE)
        self._rate = max(_HEADROOM * seen, halved, _LEAST_RATE)
        return Stretch(now, min(self._most_at_once, round(_HEADROOM * seen * (now - last.ended))))
