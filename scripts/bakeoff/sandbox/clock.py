"""Noticing that this process stood still, as when a laptop sleeps. Such time is nobody's fault."""

import threading
import time
from functools import cache

_TICK_S = 0.25
_SHORTEST_S = 1.0


class _Watch:
    """Adds up the gaps between its own ticks. The monotonic clock stops in a sleep, so it reads both clocks."""

    def __init__(self) -> None:
        self._slept_s = 0.0
        self._last = time.monotonic(), time.time()
        self._lock = threading.Lock()
        threading.Thread(target=self._keep_ticking, daemon=True).start()

    def tick(self) -> float:
        with self._lock:
            now = time.monotonic(), time.time()
            gap = max(now[0] - self._last[0], now[1] - self._last[1])
            self._last = now
            if gap > _SHORTEST_S:
                self._slept_s += gap
            return self._slept_s

    def _keep_ticking(self) -> None:
        while True:
            time.sleep(_TICK_S)
            self.tick()


_watch = cache(_Watch)


class SleepTimer:
    """Measures how long the process has stood still since it was made."""

    def __init__(self) -> None:
        self._watch = _watch()
        self._before = self._watch.tick()

    @property
    def slept_s(self) -> float:
        return self._watch.tick() - self._before
