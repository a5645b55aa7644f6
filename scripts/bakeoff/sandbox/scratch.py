"""Temporary folders outside the project, which even a killed run does not leave behind for long."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from bakeoff.store.files import naming

_PREFIX = "bakeoff-scratch-"
_in_use: set[Path] = set()


class Interrupted(KeyboardInterrupt):
    """The run is ending and has taken this work's process or folder away, so its outcome is no evidence."""


def temporary_root() -> Path:
    return Path(tempfile.gettempdir()).resolve()


def open_up(folder: Path) -> None:
    """Give the owner back every folder below, whatever permissions a program left on it."""
    with suppress(OSError):
        folder.chmod(0o700)
    for parent, folders, _ in os.walk(folder):
        for path in (Path(parent, name) for name in folders):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)


def remove_tree(folder: Path) -> None:
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
        if folder.exists() and not folder.is_symlink():
            open_up(folder)
            shutil.rmtree(folder, ignore_errors=True)


@cache
def _sweep(root: Path) -> None:
    """A folder that nobody holds a lock on belonged to a run that was killed."""
    for folder in root.glob(_PREFIX + "[0-9a-f]" * 12):
        with suppress(OSError):
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(handle).st_uid == os.getuid():
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_tree(folder)
            finally:
                os.close(handle)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    root = temporary_root()
    _sweep(root)
    folder = root / f"{_PREFIX}{secrets.token_hex(6)}"
    with naming(folder, "write"):
        unlocked = folder.with_suffix(".new")  # a name that no sweep takes
        unlocked.mkdir(mode=0o700)
        handle = os.open(unlocked, os.O_RDONLY)
        with suppress(OSError):  # a file system with no locks is never swept either
            fcntl.flock(handle, fcntl.LOCK_EX)
        unlocked.rename(folder)
    _in_use.add(folder)
    try:
        yield folder
    finally:
        taken = folder not in _in_use
        remove_tree(folder)
        _in_use.discard(folder)
        os.close(handle)
        if taken:
            raise Interrupted


def take_all() -> list[Path]:
    """The folders in use, for the caller to remove. Whoever works in one of them gets `Interrupted`."""
    folders = list(_in_use)
    _in_use.difference_update(folders)
    return folders
