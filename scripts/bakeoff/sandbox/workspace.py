"""A fresh working folder that holds a case's starting state, with files laid over it."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from bakeoff.config.inputs import InputFile
from bakeoff.config.model import Case, Comparison
from bakeoff.errors import UserError
from bakeoff.sandbox.repository import prepared
from bakeoff.sandbox.scratch import remove_tree
from bakeoff.store.files import naming


class Workspace:
    """The folder `work` of a scratch folder. It starts without a setup that the `changing` files would outdate."""

    def __init__(self, scratch: Path, case: Case, comparison: Comparison, changing: Iterable[str] = ()) -> None:
        self.folder = scratch / "work"
        self.checkout = prepared(case.repository, comparison) if case.repository else None
        self.lacks_setup = bool(self.checkout and self.checkout.setup and self.checkout.setup.is_outdated_by(changing))
        self._given: dict[str, Path] = {}
        with naming(self.folder, "write"):
            self.folder.mkdir()
            if self.checkout:
                (replace(self.checkout, setup=None) if self.lacks_setup else self.checkout).copy_to(self.folder)
        self.give("inputs", case.inputs)

    def give(self, folder: str, files: Iterable[InputFile]) -> None:
        """Add to the starting state."""
        for file in files:
            self.copy_in(f"{folder}/{file.name}", file.path)
            self._given[f"{folder}/{file.name}"] = file.path

    def original(self, name: str) -> Path | None:
        """The regular file that had this name at the start, where no agent could reach it."""
        if name in self._given or not self.checkout:
            return self._given.get(name)
        path = self.checkout.tree / name
        return path if path.is_file() and path.resolve() == path else None

    def copy_in(self, name: str, source: Path, executable: bool | None = None) -> None:
        with naming(source, "copy"):
            path = shutil.copyfile(source, self.vacate(name))
            path.chmod(0o755 if (source.stat().st_mode & 0o100 if executable is None else executable) else 0o644)

    def vacate(self, name: str) -> Path:
        """Makes room for a file, so that writing it follows no link."""
        path = self.folder
        for part in _parts(name):
            if path.is_symlink() or not path.is_dir():
                path.unlink(missing_ok=True)
                path.mkdir()
            path /= part
        if path.is_dir() and not path.is_symlink():
            remove_tree(path)
        path.unlink(missing_ok=True)
        return path

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            folder = self.vacate(name).parent
            while folder != self.folder and not any(folder.iterdir()):
                folder.rmdir()
                folder = folder.parent


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise UserError(f'"{name}" is not a file inside the working folder.')
    return path.parts
