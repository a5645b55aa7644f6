"""What a confined program may touch. Every sandbox is made from this one description."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from bakeoff.config.model import Comparison
from bakeoff.installation import BUNDLE, cache_folder
from bakeoff.sandbox.processes import REAPER
from bakeoff.sandbox.programs import tools
from bakeoff.sandbox.scratch import temporary_root

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/etc/resolv.conf", "/opt", "/sys"),
    *("/nix", "/gnu/store", "/snap", "/run/current-system", "/home/linuxbrew", "/var/lib/ca-certificates"),
)
_PRIVATE_ON_MACOS = ("/Users", "/Volumes", "/private/tmp")
_MAY_HOLD_ROOTS_FILES = ("/etc", "/opt", "/usr")
_ROOTS_IN_SYS = ("/sys/firmware", "/sys/kernel/debug", "/sys/kernel/tracing")
_PACKAGED = ("/usr/share/doc", "/usr/share/icons", "/usr/share/locale", "/usr/share/man")  # large, and public
_LIBRARIES = ("node_modules", "site-packages", "dist-packages")


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _links_to(path: Path, hops: int = 20) -> dict[Path, Path]:
    """Each symbolic link that is followed on the way to a path, with its target."""
    here = Path("/")
    for n, part in enumerate(path.parts[1:], 2):
        here = here.parent if part == ".." else here / part
        if hops and os.path.islink(here):  # noqa: PTH114  (Path's raises on a folder that cannot be entered)
            target = here.readlink()
            return {here: target, **_links_to(Path(here.parent, target, *path.parts[n:]), hops - 1)}
    return {}


@cache
def _closed_to_others(folders: tuple[str, ...], installed: frozenset[str]) -> list[Path]:
    """What an ordinary user could not read below these folders. Installed programs and libraries are passed over."""
    passed_over = {*_PACKAGED, *installed}
    found, waiting = [], list(folders)
    while waiting:
        try:
            with os.scandir(waiting.pop()) as entries:
                modes = {entry: entry.stat(follow_symlinks=False).st_mode for entry in entries}
        except OSError:
            continue
        for entry, mode in modes.items():
            if not mode & stat.S_IROTH or (stat.S_ISDIR(mode) and not mode & stat.S_IXOTH):
                found.append(Path(entry.path))
            elif stat.S_ISDIR(mode) and entry.path not in passed_over and entry.name not in _LIBRARIES:
                waiting.append(entry.path)
    return found


def _roots_files(installed: Iterable[Path]) -> list[Path]:
    """A confined root has no privileges, but is still the owner of these."""
    if os.geteuid() != 0:
        return []
    among_them = frozenset(name for path in installed if (name := str(real(path))).startswith(_MAY_HOLD_ROOTS_FILES))
    return [*map(Path, _ROOTS_IN_SYS), *_closed_to_others(_MAY_HOLD_ROOTS_FILES, among_them)]


class View:
    """What may be read: the system's folders and the user's tools. Of two rules for a path, the deeper one holds.

    `needed` is shown unless it is the home, the project or the like; `readable` even then; `hidden` never.
    """

    def __init__(
        self,
        project: Path | None = None,
        *,
        needed: Iterable[Path] = (),
        readable: Iterable[Path] = (),
        hidden: Iterable[Path] = (),
    ) -> None:
        private = [Path.home(), temporary_root(), cache_folder(), BUNDLE / "cases", *([project] if project else [])]
        if sys.platform == "darwin":
            private += map(Path, _PRIVATE_ON_MACOS)
        installed, readable = list(dict.fromkeys(tools())), list(readable)
        asked_for = [real(path) for path in readable]
        rules: dict[Path, bool] = {}
        links: dict[Path, Path] = {}
        for paths, shown in (
            (map(Path, _SYSTEM), True),
            ((path for path in _roots_files(installed) if not any(map(path.is_relative_to, asked_for))), False),
            ([*installed, *needed], True),
            (private, False),
            (readable, True),
            (hidden, False),
            ([REAPER], True),  # even where the repository under test is bakeoff's own
        ):
            for path in dict.fromkeys(paths):
                if os.path.exists(path) and (found := real(path)) != Path("/"):  # noqa: PTH110
                    rules[found] = shown
                    if shown:
                        links |= _links_to(path.absolute())
        self.private = [path for path, shown in rules.items() if not shown]
        # Only the rules that change something, outermost first. Seatbelt starts from a machine that is all visible.
        self.rules: dict[Path, bool] = {}
        for path in sorted(rules):
            if rules[path] != self.shows(path):
                self.rules[path] = rules[path]
        self.links = {link: target for link, target in links.items() if not self.shows(link)}

    def shows(self, path: Path) -> bool:
        """Takes a path with no link in its folders."""
        return next((self.rules[p] for p in (path, *path.parents) if p in self.rules), sys.platform == "darwin")


@dataclass(frozen=True)
class Access:
    """What a program may read, write, reach and use up."""

    view: View
    writable: Sequence[Path] = ()  # its working folder first
    network: bool = False  # all of it. Without it, a program still reaches the servers that it starts itself
    ports: tuple[int, ...] = ()  # of this machine's loopback
    limits: Mapping[str, float] = field(default_factory=dict)


def kept_from_agents(comparison: Comparison) -> Iterator[Path]:
    """Where answers are to be found. These stay hidden even below a folder that a lane makes readable."""
    project = comparison.project
    yield from (comparison.evidence_folder.parent, *(project / name for name in (".git", ".snakemake", ".env")))
    yield cache_folder() / "repositories"
    yield from (lane.answers_file for lane in comparison.lanes if lane.answers_file)
    for case in {case.folder: case for case in comparison.cases}.values():
        yield from (case.folder, *(fixture.path for fixture in case.fixtures))
        if repository := case.repository:
            yield from [repository.hidden_tests] if repository.hidden_tests else []
            yield from [Path(repository.source)] if repository.source.startswith("/") else []
