"""Keeping a busy, sleeping or full machine from failing an answer under a check that runs a program."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace as amend

from bakeoff.checks.base import Inconclusive
from bakeoff.sandbox.clock import SleepTimer
from bakeoff.sandbox.disk import is_full
from bakeoff.sandbox.processes import CORES
from bakeoff.sandbox.scratch import temporary_root
from bakeoff.store.blame import NO_SPACE, STARVED
from bakeoff.store.records import CheckResult

_FEW = max(1, min(CORES // 2, 4))  # a container may show many more cores than it may use
# Under Landlock, checks share this machine's ports, and have no /tmp.
_PORT_TAKEN = re.compile(r"already in use|EADDRINUSE|Connection refused|ECONNREFUSED")
_DENIED = re.compile(r"^.*(?:Permission denied|EACCES).*", re.IGNORECASE | re.MULTILINE)
_IN_TMP = re.compile(r"(?<![\w}./])/tmp/[\w.-]+")
_NO_TMP = "Landlock cannot give it a /tmp, so this is not held against the answer. Install bubblewrap, or use $TMPDIR."


@dataclass(eq=False)
class _Turn:
    """One run of a check."""

    most_at_once: int = 0


class _Crowd:
    """The checks that run programs at the same time."""

    def __init__(self) -> None:
        self.most: int | None = None
        self._running: set[_Turn] = set()
        self._wanted: list[int] = []
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, most: int | None = None) -> Iterator[_Turn]:
        """From when a turn is asked for until its end, no more than its `most` checks run at once."""
        turn = _Turn()
        with self._changed:
            self._wanted += [most] if most else []
            self._changed.wait_for(self._has_room)
            self._running.add(turn)
            for one in self._running:
                one.most_at_once = max(one.most_at_once, len(self._running))
        try:
            yield turn
        finally:
            with self._changed:
                self._running.remove(turn)
                if most:
                    self._wanted.remove(most)
                self._changed.notify_all()

    def _has_room(self) -> bool:
        most = min(self._wanted, default=self.most)
        return most is None or len(self._running) < most


_CROWD = _Crowd()


def fairly(evaluate: Callable[[], CheckResult], *given: str) -> CheckResult:
    """Runs a check, and once more among few others if the machine may be why it did not pass.

    `given` are the texts that the check may quote, in which words about a full disk are no sign of one.
    """
    sleep = SleepTimer()
    with _CROWD.turn() as turn:
        result, concluded = _outcome(evaluate)
    if _fails_under_landlock(result) and turn.most_at_once > 1 and _PORT_TAKEN.search(result.output):
        with _CROWD.turn(most=1) as turn:
            result, concluded = _outcome(evaluate)
    if _fails_under_landlock(result) and not result.tests and _wanted_tmp(result.output):
        return amend(result, outcome="error", output=f"{result.output}\n{_NO_TMP}", feedback="")
    starved = STARVED.search(result.output) and (turn.most_at_once > _FEW or sleep.slept_s)
    if result.outcome != "pass" and (starved or _speaks_of_space(result, given)):
        with _CROWD.turn(most=_FEW):
            result, concluded = _outcome(evaluate)
        if starved and result.outcome == "pass" and turn.most_at_once > CORES:
            _CROWD.most = CORES  # or every later wave of checks would time out too
    if result.outcome != "pass" and is_full(root := temporary_root(), result.output):
        told = f"{result.output}\nThe disk of {root} is full. Make room or set TMPDIR, and run again."
        return amend(result, outcome="error", output=told, feedback="")
    if not concluded or (result.outcome == "fail" and _speaks_of_space(result, given)):
        raise Inconclusive(result)
    return result


def _fails_under_landlock(result: CheckResult) -> bool:
    return result.outcome != "pass" and result.confinement == "landlock"


def _wanted_tmp(printed: str) -> bool:
    """Whether it was refused a new file in /tmp. One that is there is somebody else's in any sandbox."""
    return any(not os.path.lexists(path) for line in _DENIED.findall(printed) for path in _IN_TMP.findall(line))


def _outcome(evaluate: Callable[[], CheckResult]) -> tuple[CheckResult, bool]:
    try:
        return evaluate(), True
    except Inconclusive as doubt:
        return doubt.result, False


def _speaks_of_space(result: CheckResult, given: tuple[str, ...]) -> bool:
    return bool(NO_SPACE.search(result.output)) and not any(map(NO_SPACE.search, given))
