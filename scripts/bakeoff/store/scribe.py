"""Writing the files that nobody waits for: raw logs, the cells' four files and the verdicts of built-in checks.

Each system call hands the interpreter to another thread, which costs more than the call, and a cell's files take some
fifty. So a large run sends them down a pipe to a second process, which has a core to itself. Answers never go this way.
"""

import marshal
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from bakeoff.errors import UserError
from bakeoff.store.files import disk_turn, naming, open_to_write, write_atomic, write_in_place

_SEND_EVERY_S = 0.05


def _overwrite(path: str, content: bytes) -> None:
    with naming(path, "write"):
        write_in_place(path, content)


def _start(path: str) -> None:
    with naming(path, "write"):
        os.close(open_to_write(path, os.O_TRUNC))


# A log that cannot be written must not cost the answer, which may still fit on the disk.
def _extend(path: str, content: bytes) -> None:
    with suppress(OSError), disk_turn:
        handle = os.open(path, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(handle, content)
        finally:
            os.close(handle)


def _move(path: str, target: str | None) -> None:
    with suppress(OSError), disk_turn:
        shutil.move(path, target) if target else os.unlink(path)


_CHORES: dict[str, Callable[..., None]] = {
    chore.__name__: chore for chore in (_overwrite, write_atomic, _start, _extend, _move)
}


class Scribe:
    """Writes in the order that it is asked: at once, or within `apart` a moment later."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._unsent: list[tuple[Any, ...]] = []
        self._lock = threading.Lock()  # of the two above
        self._sending = threading.Lock()

    def overwrite(self, path: str, content: bytes) -> None:
        self._do(_overwrite, path, content)

    def add(self, path: str, content: bytes) -> None:
        """Whole or not at all."""
        self._do(write_atomic, path, content)

    def start_log(self, path: str) -> None:
        self._do(_start, path)

    def extend_log(self, path: str, content: bytes) -> None:
        self._do(_extend, path, content)

    def move_log(self, path: str, target: str | None) -> None:
        """With no target it is removed."""
        self._do(_move, path, target)

    def _do(self, chore: Callable[..., None], *arguments: str | bytes | None) -> None:
        with self._lock:
            if self._process:
                self._unsent.append((chore.__name__, *arguments))
                return
        chore(*arguments)

    @contextmanager
    def apart(self) -> Iterator[None]:
        """All is written when it ends. After an error, files are written at once again, so a full disk ends the run."""
        with self._lock:
            process = None if self._process else _start_process()
            self._process = self._process or process
        if process is None:  # the batch that began first sees to it
            yield
            return
        ended = threading.Event()
        errors: list[UserError] = []

        def keep_sending() -> None:
            while not ended.wait(_SEND_EVERY_S) and process.poll() is None:
                self.send()
            with self._sending, self._lock:
                said = process.communicate(_packed(self._unsent))[0].decode(errors="replace")
                self._process, self._unsent = None, []
            if process.returncode:
                errors.append(UserError(said.strip() or "The process that writes the files was ended. Run again."))

        sender = threading.Thread(target=keep_sending, daemon=True)
        sender.start()
        try:
            yield
        finally:
            ended.set()
            sender.join()
        if errors:
            raise errors[0]

    def send(self) -> None:
        """What has been sent is written even if this process is killed."""
        with self._sending, suppress(BrokenPipeError):
            with self._lock:
                process, chores, self._unsent = self._process, self._unsent, []
            if process and process.stdin and chores:
                process.stdin.write(_packed(chores))
                process.stdin.flush()


def _packed(chores: list[tuple[Any, ...]]) -> bytes:
    return marshal.dumps(marshal.dumps(chores))  # as one piece, which is read at once


def _start_process() -> "subprocess.Popen[bytes]":
    """In a session of its own, so that Ctrl-C lets it finish."""
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}  # as a notebook may have set it
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True)


def _serve() -> None:
    with suppress(EOFError):
        while True:
            for name, *arguments in marshal.loads(marshal.load(sys.stdin.buffer)):
                _CHORES[name](*arguments)


if __name__ == "__main__":
    try:
        _serve()
    except UserError as error:
        print(error)
        sys.exit(1)
