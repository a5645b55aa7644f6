"""The part of the user's cache that holds commits, setups and test results. Each is made once, under a lock."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from bakeoff.installation import cache_folder
from bakeoff.sandbox.scratch import remove_tree
from bakeoff.store.files import encode, naming, write_atomic
from bakeoff.store.locks import file_locked

R = TypeVar("R", bound=msgspec.Struct)

CONTENT = "tree"
_RECORD = "ready.json"


def cache_entry(*names: str) -> Path:
    return cache_folder().resolve().joinpath("repositories", *names)


def record_in(entry: Path, kind: type[R]) -> R | None:
    """The record of an entry that is whole."""
    with suppress(OSError, ValueError, msgspec.DecodeError):
        if (entry / CONTENT).is_dir():
            return msgspec.json.decode((entry / _RECORD).read_bytes(), type=kind)
    return None


def made_once(entry: Path, kind: type[R], make: Callable[[Path], R]) -> R:
    """`make` is given an empty folder to fill. If it raises, nothing is kept."""
    if (record := record_in(entry, kind)) is not None:
        return record
    with naming(entry, "write"), file_locked(entry / "lock"):
        if (record := record_in(entry, kind)) is None:
            (entry / _RECORD).unlink(missing_ok=True)
            remove_tree(entry / CONTENT)
            (entry / CONTENT).mkdir()
            try:
                record = make(entry / CONTENT)
            except BaseException:
                remove_tree(entry / CONTENT)
                raise
            write_atomic(entry / _RECORD, encode(record))
    return record
