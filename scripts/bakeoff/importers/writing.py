"""Writing an import as a config and case folders. No file of the user's is ever replaced."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bakeoff.config.loading import DEFAULT_CONFIG
from bakeoff.errors import UserError
from bakeoff.importers.names import plain_name
from bakeoff.store.files import naming, write_atomic
from bakeoff.store.gitignore import keep_out_of_git, protect_new_project
from bakeoff.store.key_shapes import without_keys

TO_FILL_IN = "REPLACE-ME"  # `bakeoff lint` refuses a config that still holds it
_DRAFT, _UNFINISHED = ".importing", ".unfinished-config"
_DEFINING = (".yaml", ".md", ".py", ".js", ".cjs", ".mjs", ".sh", ".rb", ".pl")


@dataclass(frozen=True)
class Destination:
    """Where in a project an import goes. `config` and `folder` are relative to the project."""

    project: Path
    name: str  # of the comparison
    config: Path
    folder: Path  # holds the case folders

    @classmethod
    def free(cls, project: Path, wanted_name: str) -> Self:
        """Refuses a name that is taken, so call it before any slow work."""
        name = plain_name(wanted_name, "imported")
        name += "-imported" * (name == "evidence")
        config = Path("config", f"{name}.yaml") if os.path.lexists(project / DEFAULT_CONFIG) else DEFAULT_CONFIG
        folder = Path("cases", name)
        _refuse_taken(project / folder, project / config)
        return cls(project, name, config, folder)

    @property
    def settings(self) -> dict[str, Any]:
        """The keys that its config starts with."""
        return {"name": self.name, "cases": [self.folder.as_posix()]}

    def write(self, config_text: str, files: Mapping[Path, bytes]) -> None:
        """Writes all or nothing. The paths of `files` are relative to `folder`, such as total/case.yaml.

        The folder is filled under a hidden name, with the config inside it, and then renamed. The import is done
        when the config has moved out. Until then, the next import clears away what this one has left.
        """
        folder, config = self.project / self.folder, self.project / self.config
        in_git = {self.folder / name: content for name, content in files.items() if not _is_data(name)}
        refuse_keys({self.config: config_text.encode(), **in_git})
        draft = folder.with_name(_DRAFT)
        with naming(folder, "write"), _sole_writer(folder.parent):
            _refuse_taken(folder, config)
            protect_new_project(self.project)
            keep_out_of_git(draft, _data_patterns(files))
            for name, content in {**files, Path(_UNFINISHED): config_text.encode()}.items():
                write_atomic(draft / name, content, durable=True)
                if content.startswith(b"#!") and name.name != "prompt.md":
                    (draft / name).chmod(0o755)
            draft.rename(folder)
            config.parent.mkdir(exist_ok=True)
            shutil.move(folder / _UNFINISHED, config)


def holds_key(text: str) -> bool:
    """One marked EXAMPLE is made up. A line break that is written as in JSON does not hide one."""
    return without_keys(text := re.sub(r"EXAMPLE|\\[nrt]", " ", text)) != text


def refuse_keys(files: Mapping[Path, bytes]) -> None:
    for path, content in files.items():
        if holds_key(content.decode(errors="replace")):
            raise UserError(
                f"What would become {path} holds what looks like a key, so nothing was written. "
                "Take it out of the source."
            )


def _refuse_taken(folder: Path, config: Path) -> None:
    for path in folder, config:
        if os.path.lexists(path) and not (path / _UNFINISHED).exists():
            raise UserError(
                f"{path} exists already, so nothing was changed. Give this import another --name, or move that."
            )


@contextmanager
def _sole_writer(cases: Path) -> Iterator[None]:
    """Removes unfinished imports, before and after."""

    def clear() -> None:
        for folder in cases / _DRAFT, *(mark.parent for mark in cases.glob(f"*/{_UNFINISHED}")):
            if folder.exists():
                shutil.rmtree(folder.rename(cases / _DRAFT))

    cases.mkdir(parents=True, exist_ok=True)
    handle = os.open(cases, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network shares cannot lock a folder
            fcntl.flock(handle, fcntl.LOCK_EX)
        clear()
        yield
    finally:
        with suppress(OSError):
            clear()
        os.close(handle)


def _is_data(name: Path) -> bool:
    """All that is imported but the files that define a case. Git is to ignore it."""
    return "inputs" in name.parts[1:-1] or name.suffix not in _DEFINING


def _data_patterns(files: Iterable[Path]) -> list[str]:
    """By their endings, so that added rows are covered too."""
    data = filter(_is_data, files)
    patterns = {"inputs/" if "inputs" in name.parts[1:-1] else f"*{name.suffix or name.name}" for name in data}
    return sorted(patterns)


def notes_comment(notes: Sequence[str]) -> str:
    """The comment at the top of a config that keeps the lines of `Notes`."""
    return "".join(f"# {line}\n" for line in ["Not carried over as it was:", *(f"- {n}" for n in notes)] if notes)
