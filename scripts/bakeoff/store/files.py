"""Reading and writing files.

A run does this some twenty times for each cell, from many threads, and every system call hands over the interpreter.
So these make half the calls of pathlib's.
"""

import errno
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec

from bakeoff.errors import UserError

_NAMES = random.Random()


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


def read_bytes(path: Path | str) -> bytes:
    handle = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(partial(os.read, handle, 1 << 16), b""))
    finally:
        os.close(handle)


def open_to_write(path: Path | str) -> int:
    """Makes the file and its folders if they are missing, and leaves what is in it."""
    try:
        return os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)


def write_in_place(path: Path | str, content: bytes, *, durable: bool = False) -> None:
    """A crash can leave half of it. To empty an old file first would make ext4 wait for the disk."""
    handle = open_to_write(path)
    try:
        written = 0
        while written < len(content):
            written += os.write(handle, content[written:])
        os.ftruncate(handle, written)
        if durable:
            _flush(handle)
    finally:
        os.close(handle)


def _flush(handle: int) -> None:
    try:
        os.fsync(handle)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # some network shares do not offer it
            raise


def write_atomic(path: Path | str, content: bytes | str, *, durable: bool = False) -> None:
    draft = os.path.join(os.path.dirname(path), scratch_name())
    with naming(path, "write"):
        try:
            write_in_place(draft, content.encode() if isinstance(content, str) else content, durable=durable)
            os.replace(draft, path)
        except OSError:
            with suppress(OSError):
                os.unlink(draft)
            raise
