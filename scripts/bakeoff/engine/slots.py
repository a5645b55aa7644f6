"""The calls that may be in flight, shared out so that a slow lane cannot take them all."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext


class _Worker(threading.local):
    """What a thread and the pool that owns it tell each other."""

    waiting: Callable[[], AbstractContextManager[object]] = nullcontext  # for a wait for anything but a slot
    paid_usd: float | None = None  # by its task, once a call has been served


worker = _Worker()


class Slots:
    """A semaphore that gives a free slot to the lane that holds the fewest, and keeps one for each that has none."""

    def __init__(self, total: int, lane_limits: Mapping[str, int]) -> None:
        self._free, self._limits = total, lane_limits
        self._held: Counter[str] = Counter()
        self._expected: Counter[str] = Counter()
        self._queue: dict[str, deque[tuple[int, threading.Lock]]] = {}
        self._arrivals = 0
        self._lock = threading.Lock()

    def expect(self, lane: str, change: int) -> None:
        """Counts the lane's cells that will ask for a slot soon."""
        with self._lock:
            self._expected[lane] += change
            self._hand_out()

    @contextmanager
    def held(self, lane: str) -> Iterator[None]:
        self._acquire(lane)
        try:
            yield
        finally:
            self._release(lane)

    @contextmanager
    def lent(self, lane: str) -> Iterator[None]:
        """Gives up a held slot for the length of a wait."""
        try:
            with worker.waiting():
                self._release(lane)
                yield
        finally:
            self._acquire(lane)

    def _acquire(self, lane: str) -> None:
        turn = threading.Lock()
        turn.acquire()
        with self._lock:
            self._arrivals += 1
            self._queue.setdefault(lane, deque()).append((self._arrivals, turn))
            self._hand_out()
        turn.acquire()

    def _release(self, lane: str) -> None:
        with self._lock:
            self._free += 1
            self._held[lane] -= 1
            self._hand_out()

    def _hand_out(self) -> None:
        held = self._held
        while self._free:
            asking = [
                (held[lane], queue[0][0], lane)
                for lane, queue in self._queue.items()
                if queue and (lane not in self._limits or held[lane] < self._limits[lane])
            ]
            if not asking:
                return
            lane = min(asking)[2]
            kept = sum(count > 0 and not held[other] for other, count in self._expected.items())
            if held[lane] and self._free <= kept:
                return
            self._free -= 1
            held[lane] += 1
            self._queue[lane].popleft()[1].release()
