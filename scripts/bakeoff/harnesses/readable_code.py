"""The user's own code that a `command` lane can read, and so may import. An edit to it has the answers redone.

The lane's key holds no trace of the code as it was at the lane's first run. Only other states enter it, so answers
that were stored before any state was noted keep their keys.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bakeoff.config.inputs import InputFile, input_file, is_litter
from bakeoff.config.model import Comparison
from bakeoff.errors import UserError
from bakeoff.sandbox.access import kept_from_agents, real

_CODE = (".py", ".sh", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".rb", ".pl", ".php", ".lua", ".R", ".jl", ".jar")
_TEXTS = (".txt", ".md", ".prompt", ".j2", ".jinja", ".jinja2", ".yaml", ".yml", ".toml", ".json", ".sql")
_LIBRARIES = {"node_modules", "site-packages", "dist-packages"}
_MARKS_OF_AN_INSTALLATION = ("pyvenv.cfg", "conda-meta")


def code_in(paths: Iterable[Path], comparison: Comparison) -> tuple[InputFile, ...]:
    """Prompts and settings count only in a folder of the project: its top holds the config, and others sign-ins."""
    project, hidden = real(comparison.project), set(map(real, kept_from_agents(comparison)))
    found = []
    for path in map(real, paths):
        is_own = project in path.parents
        for file in _files(path, hidden) if _LIBRARIES.isdisjoint(path.parts) else ():
            if file.suffix in _CODE or (is_own and file.suffix in _TEXTS):
                with suppress(UserError):  # a dead link, or data of a size that no code has
                    found.append(
                        input_file(file, f"{path.name if is_own else ''}/{file.relative_to(path)}", "readable")
                    )
    return tuple(found)


def _files(path: Path, hidden: set[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for parent, folders, names in os.walk(path):
        if Path(parent) in hidden or any(mark in names or mark in folders for mark in _MARKS_OF_AN_INSTALLATION):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _LIBRARIES)
        yield from (Path(parent, name) for name in sorted(names) if not is_litter(name))
