"""Hearing a signal while the main thread sleeps.

Python runs a handler only on the main thread. That sleeps on if the system gives the signal to another thread, or gives
it a moment before the sleep begins.
"""

import os
import signal
import threading
from collections.abc import Container

_WAKE_EVERY_S = 0.5


class Signals:
    """Keeps every signal that has a handler for a thread to hear. Make and close it on the main thread."""

    def __init__(self) -> None:
        self._reader, writer = os.pipe()
        os.set_blocking(writer, False)
        self._before = signal.set_wakeup_fd(writer)

    def wait_for(self, numbers: Container[int]) -> None:
        while os.read(self._reader, 1)[0] not in numbers:
            pass

    def close(self) -> None:
        signal.set_wakeup_fd(self._before)


def wait_unless_interrupted(event: threading.Event) -> None:
    while not event.wait(_WAKE_EVERY_S):
        pass
