"""Finding a repository's code where it is installed on this machine, so that a sandbox can hide it."""

import glob
import json
import site
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bakeoff.config.model import Repository
from bakeoff.config.suite_files import is_suite_file
from bakeoff.sandbox.programs import tools

_SITES = ("lib*/python*/*-packages", "python*/*-packages", "versions/*/lib/python*/*-packages")  # the last is pyenv's
_NOT_ITS_OWN = {"vendor", "vendored", "third_party", "examples", "docs"}


def installed_copies(repository: Repository, tree: Path, tracked: Collection[str]) -> Iterator[Path]:
    """Its packages in any Python or global node_modules that a sandbox shows, and the source repository."""
    shown = {*tools(), Path("/usr"), Path("/usr/local")}
    if repository.source.startswith("/"):
        source, top_level = Path(repository.source), {name.partition("/")[0] for name in tracked}
        yield source
        # Such as its lib/, which is shown when its bin/ is on PATH.
        yield from (path for path in shown if path.parent == source and path.name in top_level)
    modules = set(_modules(tracked))
    for folder in _import_folders(shown) if modules else ():
        for path in [*folder.glob("*"), *folder.glob("__pycache__/*")]:
            if path.name.partition(".")[0] in modules:
                yield path
    with suppress(OSError, ValueError, KeyError, TypeError):
        package = json.loads((tree / "package.json").read_bytes())["name"]
        yield from (path for folder in shown for path in folder.glob(f"node_modules/{glob.escape(package)}"))


def _modules(tracked: Collection[str]) -> Iterator[str]:
    """The names by which Python would import the repository's code."""
    for path in (PurePosixPath(name) for name in tracked if name.endswith(".py") and not is_suite_file(name)):
        if not _NOT_ITS_OWN.isdisjoint(path.parts):
            continue
        if path.parts[0] == "src" and "src/__init__.py" not in tracked:
            yield path.parts[1].removesuffix(".py")
        elif len(path.parts) == 1:
            yield path.stem
        elif path.name == "__init__.py" and not any(f"{up}/__init__.py" in tracked for up in path.parents[1:]):
            yield path.parent.name


def _import_folders(shown: Collection[Path]) -> set[Path]:
    """Each site-packages, and the folders that editable installs add to it."""
    sites = {path for folder in shown for pattern in _SITES for path in folder.glob(pattern)}
    sites.add(Path(site.getusersitepackages()))
    added = set()
    for path in (path for folder in sites for path in folder.glob("*.pth")):
        with suppress(OSError, ValueError):
            added |= {Path(line) for line in path.read_text().splitlines() if line.startswith("/")}
    return sites | added
