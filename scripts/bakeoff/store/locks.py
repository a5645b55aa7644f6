"""Locks on folders of records and of the cache, which die with their process.

That of a folder of records is one byte of the store's one lock file, and so leaves no file beside the records. The
system gives such locks to processes, so threads take turns here.
"""

import errno
import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.config.digests import digest
from bakeoff.store.files import naming, open_to_write

_LOOK_EVERY_S = 0.05  # the system would refuse to wait where two processes each hold what the other wants


@dataclass
class _LockFile:
    """Closing any handle of the file would drop all of the process's locks, so there is only ever one."""

    handle: int
    users: int = 0
    held: set[int] = field(default_factory=set)


_open: dict[str, _LockFile] = {}
_changed = threading.Condition()


@contextmanager
def locked(path: str, name: str) -> Iterator[None]:
    """`path` is the lock file's real path."""
    byte = int(digest(name)[:14], 16)
    with _changed:
        if path not in _open:
            with naming(path, "write"):
                _open[path] = _LockFile(open_to_write(path))
        file = _open[path]
        file.users += 1
        _changed.wait_for(lambda: byte not in file.held)
        file.held.add(byte)
    try:
        with naming(path, "lock"):
            while not _taken(file.handle, byte):
                time.sleep(_LOOK_EVERY_S)
        try:
            yield
        finally:
            fcntl.lockf(file.handle, fcntl.LOCK_UN, 1, byte)
    finally:
        with _changed:
            file.held.remove(byte)
            file.users -= 1
            if not file.users:
                os.close(_open.pop(path).handle)
            _changed.notify_all()


def _taken(handle: int, byte: int) -> bool:
    try:
        fcntl.lockf(handle, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EAGAIN):
            raise
        return False
    return True


@contextmanager
def file_locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """For an entry of the cache. Makes the file and its folders if they are missing."""
    with naming(path.parent, "write"):
        handle = open_to_write(path)
    try:
        with naming(path, "lock"):
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
