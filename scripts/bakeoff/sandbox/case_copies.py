"""A case folder as Landlock shows it: a copy, with nothing of the user's above it.

Tools look for their settings in the folders above. Landlock lets them find the project's and then refuses to open them,
so pytest or ruff would fail a right answer.
"""

import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.config.inputs import first_edited
from bakeoff.config.model import Case, Comparison
from bakeoff.sandbox.access import real
from bakeoff.sandbox.scratch import Interrupted, remove_tree, scratch_folder
from bakeoff.store.files import naming


@dataclass
class _Copies:
    """Those of one comparison. They share a scratch folder, since each of those holds a file open."""

    root: Path
    made: dict[Path, dict[frozenset[Path], Path]] = field(default_factory=dict)  # by folder and what is left out


_copies: dict[int, _Copies] = {}  # by the comparison's id
_lock = threading.Lock()


def copy_of(case: Case, comparison: Comparison, hidden: Iterable[Path]) -> Path | None:
    """`hidden` are real paths. It is made once, and lasts as long as the comparison is in memory.

    There is none while a script is edited, since the copy would keep the edit after it was undone.
    """
    folder, source = case.folder.absolute(), real(case.folder)
    left_out = frozenset(path for path in hidden if path.is_relative_to(source))
    with _lock, naming(folder, "copy"):
        copies = _copies_for(comparison)
        if left_out not in (made := copies.made.setdefault(folder, {})):
            above = Path(tempfile.mkdtemp(dir=copies.root))
            (above / "pytest.ini").touch()  # or the names of the tests would hold this folder's
            _copy(source, above / folder.name, left_out)
            if first_edited(case.scripts):
                remove_tree(above)
                return None
            made[left_out] = above / folder.name
        return made[left_out]


def copies_of(folder: Path) -> list[Path]:
    return [copy for copies in _copies.copy().values() for copy in copies.made.get(folder, {}).copy().values()]


def _copies_for(comparison: Comparison) -> _Copies:
    if (key := id(comparison)) not in _copies:
        resources = ExitStack()
        _copies[key] = _Copies(resources.enter_context(scratch_folder()))
        weakref.finalize(comparison, _remove, key, resources)
    return _copies[key]


def _copy(source: Path, target: Path, left_out: frozenset[Path]) -> None:
    target.mkdir()
    for path in (path for path in source.iterdir() if path not in left_out):
        if path.is_symlink():
            (target / path.name).symlink_to(source / path.readlink())
        elif path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            _copy(path, target / path.name, left_out)
        elif path.is_file() and os.access(path, os.R_OK):
            shutil.copy2(path, target)


def _remove(key: int, resources: ExitStack) -> None:
    del _copies[key]
    with suppress(Interrupted):
        resources.close()
