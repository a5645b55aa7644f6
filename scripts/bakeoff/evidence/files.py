"""Reading and writing a file whole or not at all.

A run does this some twenty times for each cell, and pathlib would double its cost.
"""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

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


def read_whole(path: Path | str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def create(path: Path | str) -> BinaryIO:
    """Open a new file, making its folders if they are missing."""
    try:
        return open(path, "wb")
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return open(path, "wb")


def write_whole(path: Path | str, content: bytes | str) -> None:
    draft = os.path.join(os.path.dirname(path), scratch_name())
    with naming(path, "write"):
        try:
            with create(draft) as file:
                file.write(content.encode() if isinstance(content, str) else content)
            os.replace(draft, path)
        except OSError:
            with suppress(OSError):
                os.unlink(draft)
            raise
