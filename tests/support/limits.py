"""The ways in which providers count requests. Each is called with the time, and says whether it admits one more."""

from collections import deque


class Bucket:
    def __init__(self, per_second, burst):
        self.per_second, self.burst = per_second, burst
        self._left, self._at = burst, None

    def __call__(self, now):
        refilled = 0 if self._at is None else max(0, now - self._at) * self.per_second
        self._left, self._at = min(self.burst, self._left + refilled), now
        admitted = self._left >= 1
        self._left -= admitted
        return admitted

    def least_s(self, count):
        return (count - self.burst) / self.per_second


class SlidingWindow:
    def __init__(self, most, seconds):
        self.most, self.seconds = most, seconds
        self._admitted = deque()

    def __call__(self, now):
        while self._admitted and self._admitted[0] <= now - self.seconds:
            self._admitted.popleft()
        if admitted := len(self._admitted) < self.most:
            self._admitted.append(now)
        return admitted

    def least_s(self, count):
        return (count - 1) // self.most * self.seconds
