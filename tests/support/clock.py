"""A clock that a test moves, so that a long wait or a time limit takes no time and does not depend on the machine."""

import itertools
import threading
import time
from types import SimpleNamespace

import pytest

from bakeoff.harnesses import traffic
from bakeoff.harnesses.api import exchange
from bakeoff.sandbox import clock as sleep_watch
from support.waiting import wait_until

_STEPS = 20


class Clock:
    """`time.monotonic` of this process, plus what was skipped."""

    def __init__(self):
        self._real, self._skips = time.monotonic, []

    def __call__(self):
        return self._real() + sum(self._skips)

    def skip(self, seconds):
        self._skips.append(seconds)

    def steadily(self, piece, seconds):
        """An endless reply: the piece at even gaps for so long, which is skipped, and in real time from then on."""
        for sent in itertools.count(1):
            yield piece
            if sent <= _STEPS:
                wait_until_read(sent)
                self.skip(seconds / _STEPS)
            time.sleep(0.005)


class ThreadClock(threading.local):
    """Stands in for one module's `time`. A skip holds for the thread that makes it, so other work keeps its time."""

    sleep = staticmethod(time.sleep)
    skipped_s = 0

    def monotonic(self):
        return time.monotonic() + self.skipped_s


def wait_until_read(pieces):
    """Until bakeoff has read so many pieces of text from a reply that is still open."""
    wait_until(lambda: any(reply.pieces >= pieces for reply in exchange._OPEN.copy()))


@pytest.fixture
def clock(monkeypatch):
    """A skip is not taken for a sleep of the machine. A wait for a provider is skipped by itself."""
    moved = Clock()

    class Skipping(threading.Condition):
        def wait(self, timeout):
            moved.skip(timeout)
            return super().wait(0.001)

    monkeypatch.setattr(traffic, "threading", SimpleNamespace(Condition=Skipping))
    monkeypatch.setattr(sleep_watch, "time", SimpleNamespace(**vars(time)))
    monkeypatch.setattr(time, "monotonic", moved)
    return moved
