"""The files that go with a case or a lane, and their digests."""

import os
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bakeoff import limits
from bakeoff.config.digests import digest, file_digest
from bakeoff.errors import UserError
from bakeoff.installation import cache_folder

# Left by file managers, editors and interpreters. Counting them would buy every answer again after a look at a folder.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__", ".git", ".gitkeep", ".pytest_cache"}
_LITTER |= {".ipynb_checkpoints", ".mypy_cache", ".ruff_cache", ".idea", ".vscode"}
_DRAFT = re.compile(r"(~\$|\.~lock\.|\._|\.#).*|.*~|\..*\.sw[a-p]|#.*#")
_CLOCK_SLACK_S = 60


@dataclass(frozen=True)
class InputFile:
    """A file, with the digest that its content had when the comparison was loaded."""

    name: str  # relative, with forward slashes
    path: Path
    digest: str


def is_litter(name: str) -> bool:
    return name in _LITTER or bool(_DRAFT.fullmatch(name))


def files_under(folder: Path, where: str) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name not in _LITTER]
        kept = (name for name in names if not is_litter(name))
        found += (Path(parent, name) for name in kept)
        if len(found) > limits.INPUT_FILES:
            raise UserError(f"{where}: more than the limit of {limits.INPUT_FILES:,} files")
    return sorted(found)


def input_file(path: Path, name: str, where: str) -> InputFile:
    try:
        if not path.is_file():
            raise UserError(f"{where}: {name} is not a file that can be read")
        if path.stat().st_size > limits.INPUT_BYTES:
            raise UserError(f"{where}: {name} is larger than the limit of {limits.INPUT_BYTES // limits.MIB} MiB")
        return InputFile(name, path, file_digest(path))
    except OSError as error:
        raise UserError(f"{where}: cannot read {name}: {error.strerror}") from error


def input_files(folder: Path, where: str, prefix: str = "") -> list[InputFile]:
    return [
        input_file(path, prefix + path.relative_to(folder).as_posix(), where) for path in files_under(folder, where)
    ]


def first_edited(files: Iterable[InputFile]) -> InputFile | None:
    """A file that no longer has the content that went into a digest, as the user went on working during the run."""
    for file in files:
        try:
            if _digest_now(file.path) != file.digest:
                return file
        except OSError:
            return file
    return None


def _digest_now(path: Path) -> str:
    """A file is read again when it is another one, as in a folder that was swapped, or when it has changed."""
    status = path.stat()
    if status.st_ctime > time.time() - _CLOCK_SLACK_S:  # a second edit may fall in the same tick of a coarse clock
        return file_digest(path)
    return _remembered_digest(path, status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=4 * limits.INPUT_FILES)
def _remembered_digest(path: Path, *stamp: int) -> str:
    return file_digest(path)


def large_file_digest(path: Path) -> str:
    """Model weights take seconds to read, so their digest is remembered until the file's inode changes at all."""
    status = path.stat()
    stamp = [str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    memo = cache_folder() / "digests" / digest(stamp)
    if memo.exists() and len(remembered := memo.read_text()) == 64:
        return remembered
    found = file_digest(path)
    memo.parent.mkdir(parents=True, exist_ok=True)
    memo.write_text(found)
    return found
