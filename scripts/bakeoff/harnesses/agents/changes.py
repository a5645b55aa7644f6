"""Keeping what an agent made, changed or deleted in its working folder."""

import os
import stat
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from bakeoff import limits
from bakeoff.config.digests import file_digest
from bakeoff.config.model import Case
from bakeoff.sandbox.access import real
from bakeoff.sandbox.git import git
from bakeoff.sandbox.scratch import open_up
from bakeoff.sandbox.workspace import Workspace
from bakeoff.store.records import Failure, StoredFile
from bakeoff.store.redaction import Redactor, redaction_note
from bakeoff.store.store import Store
from bakeoff.words import listed

_LITTER = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
_INSTALLED = {"node_modules", ".venv", "venv"}
_FLUSHES_AT_ONCE = 16  # a disk takes little longer for many than for one

Listing = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Keeper:
    """Where files are stored, and what takes the keys out of them first."""

    store: Store
    redactor: Redactor


@dataclass(frozen=True)
class Changes:
    """What an agent left in its working folder that was not there before."""

    files: dict[str, StoredFile] = field(default_factory=dict)
    deleted: tuple[str, ...] = ()
    diff: StoredFile | None = None
    notes: tuple[str, ...] = ()
    failure: Failure | None = None


def _walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    waiting = [""]
    while waiting:
        above = waiting.pop()
        with suppress(OSError), os.scandir(folder / above) as entries:
            for entry in entries:
                if entry.name in _LITTER:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{above}{entry.name}/")
                else:
                    yield above + entry.name, entry.stat(follow_symlinks=False)


def listing(folder: Path) -> Listing:
    """Any write changes an entry, since no program can set a file's ctime."""
    return {name: (s.st_ino, s.st_mode, s.st_size, s.st_ctime_ns) for name, s in _walk(folder)}


def inside(path: Path, folder: Path) -> Path | None:
    """The regular file at this path, unless a link leads out of the folder."""
    file = real(path)
    with suppress(OSError):
        if file.is_relative_to(folder) and stat.S_ISREG(mode := file.lstat().st_mode):
            if not mode & 0o400:
                file.chmod(mode | 0o400)
            return file
    return None


def keep_changes(
    workspace: Workspace, start: Listing, case: Case, keeper: Keeper, carried: Collection[str] = ()
) -> Changes:
    """Call it once the agent's processes have ended. `start` lists the case's starting state, and `carried` names
    the files of an earlier try that were laid over it.
    """
    folder = workspace.folder
    if not folder.is_symlink():
        open_up(folder)
    now = {} if folder.is_symlink() else listing(folder)
    touched = {name for name in now.keys() | start.keys() if now.get(name) != start.get(name) or name in carried}
    unusable = {name for name in touched if name != name.encode(errors="replace").decode()}
    touched -= unusable
    if workspace.checkout:
        touched -= workspace.checkout.ignored(touched) - set(case.expect_files)
    notes = []
    made = {name: path for name in sorted(touched & now.keys()) if (path := inside(folder / name, folder))}
    if _too_much(made.values()):
        touched = {name for name in touched if _INSTALLED.isdisjoint(PurePosixPath(name).parts)}
        made = {name: path for name, path in made.items() if name in touched}
        notes.append("The agent left too much to keep, so node_modules and virtual environments were left out.")
    if _too_much(made.values()):
        message = f"It left more than {limits.OUTPUT_FILES} files or {limits.OUTPUT_BYTES // limits.MIB} MiB."
        return Changes(failure=Failure(layer="model", detail="too_large", message=message))
    if dropped := sorted((touched & now.keys()) - made.keys() | unusable):
        names = listed(map(ascii, dropped))
        notes.append(f"Not kept, being no regular file inside the working folder or having no UTF-8 name: {names}.")
    changed = [name for name, path in made.items() if not _same(path, workspace.original(name))]
    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
        kept = pool.map(lambda name: _keep(made[name], keeper, workspace.original(name)), changed)
        files = dict(zip(changed, kept, strict=True))
    if altered := [name for name, file in files.items() if file.blob != file_digest(made[name])]:
        notes.append(passed_secret_note(listed(altered, most=5)))
    deleted = tuple(sorted((touched & start.keys()) - made.keys()))
    diff = _diff(workspace, files, deleted, keeper) if workspace.checkout and (files or deleted) else None
    return Changes(files, deleted, diff, tuple(notes))


def _too_much(paths: Collection[Path]) -> bool:
    return len(paths) > limits.OUTPUT_FILES or sum(path.stat().st_size for path in paths) > limits.OUTPUT_BYTES


def _same(path: Path, original: Path | None) -> bool:
    if original is None or (path.stat().st_mode ^ original.stat().st_mode) & 0o100:
        return False
    return file_digest(path) == file_digest(original)


def _write(path: Path, content: bytes, executable: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755 if executable else 0o644)


def passed_secret_note(where: str) -> str:
    return f"{redaction_note(where)} A value that is none belongs in `env`."


def _keep(path: Path, keeper: Keeper, original: Path | None = None) -> StoredFile:
    redactor = keeper.redactor.sparing(original.read_bytes()) if original else keeper.redactor
    return keeper.store.keep_file(path, redactor.content)


def _diff(workspace: Workspace, files: dict[str, StoredFile], deleted: tuple[str, ...], keeper: Keeper) -> StoredFile:
    """Made from copies of both sides, so that it owes nothing to the agent's .git."""
    stage = workspace.folder.with_name("stage")
    for side in "ab":
        (stage / side).mkdir(parents=True)
    for name in (*files, *deleted):
        if original := workspace.original(name):
            _write(stage / "a" / name, original.read_bytes(), bool(original.stat().st_mode & 0o100))
    for name, file in files.items():
        _write(stage / "b" / name, keeper.store.path_of(file).read_bytes(), file.executable)
    git(stage, "diff", "--no-index", "--no-prefix", "--no-renames", "--output=diff", "a", "b", fine=(0, 1))
    return _keep(stage / "diff", keeper)
