"""Reading and writing files.

A run does this some twenty times for each cell, from many threads, and every system call hands the interpreter to
another thread, which costs more than the call. So these make half the calls of pathlib's, and threads take turns.
"""

import errno
import os
import random
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec

from bakeoff.errors import UserError

_NAMES = random.Random()

disk_turn = threading.RLock()  # never held while waiting for a flush or for another lock


def encode(record: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def scratch_name() -> str:
    return f".{_NAMES.getrandbits(64):016x}.tmp"


@contextmanager
def naming(path: Path | str, verb: str) -> Iterator[None]:
    """A full disk's own error does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"{path}: cannot {verb} it: {error.strerror or error}. What is stored is safe; mend this and run again."
        ) from error


def require_writable(folder: Path) -> None:
    """Makes the folder if it is missing, and refuses one that is read-only or on a full disk."""
    with naming(folder, "write"):
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"\n")


def read_bytes(path: Path | str) -> bytes:
    with disk_turn:
        handle = os.open(path, os.O_RDONLY)
        try:
            return b"".join(iter(partial(os.read, handle, 1 << 16), b""))
        finally:
            os.close(handle)


def file_holds(path: str, content: bytes) -> bool:
    """False also where it cannot be read."""
    with disk_turn:
        try:
            handle = os.open(path, os.O_RDONLY)
            try:
                return os.read(handle, len(content) + 1) == content
            finally:
                os.close(handle)
        except OSError:
            return False


def open_to_write(path: Path | str, flags: int = 0) -> int:
    """Makes the file and its folders if they are missing. What is in it stays, unless `flags` say otherwise."""
    with disk_turn:
        try:
            return os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o666)
        except FileNotFoundError:
            make_folder(os.path.dirname(path))
            return os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o666)


def make_folder(path: str) -> bool:
    """With those above it. False if it was there."""
    try:
        try:
            os.mkdir(path)
        except FileNotFoundError:
            os.makedirs(path)
    except FileExistsError:
        return False
    return True


def write_in_place(path: Path | str, content: bytes) -> None:
    """Writes over a file. A crash can leave half of it. To empty it first would make ext4 wait for the disk."""
    with disk_turn:
        handle = open_to_write(path)
        try:
            _write_all(handle, content)
            os.ftruncate(handle, len(content))
        finally:
            os.close(handle)


def _write_all(handle: int, content: bytes) -> None:
    written = 0
    while written < len(content):
        written += os.write(handle, content[written:])


def _flush(handle: int) -> None:
    """Waits for the disk, and gives up the turn meanwhile."""
    disk_turn.release()
    try:
        os.fsync(handle)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # some network shares do not offer it
            raise
    finally:
        disk_turn.acquire()


def write_atomic(path: Path | str, content: bytes | str, *, durable: bool = False) -> None:
    """Writes a file whole or not at all. A `durable` one is on the disk before it has its name."""
    draft = os.path.join(os.path.dirname(path), scratch_name())
    with naming(path, "write"), disk_turn:
        try:
            handle = open_to_write(draft)
            try:
                _write_all(handle, content.encode() if isinstance(content, str) else content)
                if durable:
                    _flush(handle)
            finally:
                os.close(handle)
            os.replace(draft, path)
        except OSError:
            with suppress(OSError):
                os.unlink(draft)
            raise
