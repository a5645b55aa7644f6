"""Writing an import as a config and case folders. No file of the user's is ever replaced."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from bakeoff.config.loading import DEFAULT_CONFIG
from bakeoff.errors import UserError
from bakeoff.importers.names import plain_name

TO_FILL_IN = "REPLACE-ME"  # `bakeoff lint` refuses a config that still holds it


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
        for path in project / folder, project / config:
            if os.path.lexists(path):
                raise UserError(
                    f"{path} exists already, so nothing was changed. Move it, or name another folder in --into."
                )
        return cls(project, name, config, folder)

    @property
    def settings(self) -> dict[str, Any]:
        """The keys that its config starts with."""
        return {"name": self.name, "cases": [self.folder.as_posix()]}

    def write(self, config_text: str, files: Mapping[Path, bytes]) -> None:
        """Writes all or nothing. The paths of `files` are relative to `folder`, such as total/case.yaml."""
        folder = self.project / self.folder
        paths = {folder / name: content for name, content in files.items()}
        made = False
        try:
            folder.mkdir(parents=True)
            made = True
            for path, content in (paths | {self.project / self.config: config_text.encode()}).items():
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:
                    file.write(content)
                if content.startswith(b"#!") and path.name != "prompt.md":
                    path.chmod(0o755)
        except OSError as error:
            if made:
                shutil.rmtree(folder, ignore_errors=True)
            raise UserError(f"{error.filename or self.project}: cannot write it: {error.strerror}") from error


class _Dumper(yaml.SafeDumper):
    """A YAML writer that puts text of several lines in a block, and repeats a value where it occurs twice."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML has more line breaks than \n, and only double quotes keep those.
        style = '"' if set(data) & set("\x85\u2028\u2029") else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def yaml_text(document: Mapping[str, Any]) -> str:
    return yaml.dump(dict(document), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)


def notes_comment(notes: Sequence[str]) -> str:
    """The comment at the top of a config that keeps the lines of `Notes`."""
    return "".join(f"# {line}\n" for line in ["Not carried over as it was:", *(f"- {n}" for n in notes)] if notes)
