"""Confining a program with bubblewrap or Seatbelt. SECURITY.md says what it can and cannot reach."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from bakeoff.config.model import Comparison
from bakeoff.errors import UserError
from bakeoff.installation import BUNDLE, cache_folder
from bakeoff.sandbox import processes
from bakeoff.sandbox.programs import tools
from bakeoff.sandbox.scratch import temporary_root

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/etc/resolv.conf", "/opt", "/sys"),
    *("/nix", "/gnu/store", "/snap", "/run/current-system", "/home/linuxbrew", "/var/lib/ca-certificates"),
)
_PRIVATE_ON_MACOS = ("/Users", "/Volumes", "/private/tmp")

HOW_TO_CONFINE = "Install bubblewrap (the package `bubblewrap`) and allow unprivileged user namespaces"


def _real(path: Path) -> Path:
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


class Sandbox:
    """Shows the system's folders and the user's tools, read-only. Of two rules for a path, the deeper one holds.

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
        rules: dict[Path, bool] = {}
        links: dict[Path, Path] = {}
        for paths, shown in (
            ([*map(Path, _SYSTEM), *tools(), *needed], True),
            (private, False),
            (readable, True),
            (hidden, False),
            ([processes.REAPER], True),  # even where the repository under test is bakeoff's own
        ):
            for path in dict.fromkeys(paths):
                if os.path.exists(path) and (real := _real(path)) != Path("/"):  # noqa: PTH110
                    rules[real] = shown
                    if shown:
                        links |= _links_to(path.absolute())
        # Only the rules that change something, outermost first. Seatbelt starts from a machine that is all visible.
        self._rules: dict[Path, bool] = {}
        for path in sorted(rules):
            if rules[path] != self.shows(path):
                self._rules[path] = rules[path]
        self._links = {link: target for link, target in links.items() if not self.shows(link)}

    def shows(self, path: Path) -> bool:
        """Takes a path with no link in its folders."""
        return next((self._rules[p] for p in (path, *path.parents) if p in self._rules), sys.platform == "darwin")

    def wrapper(self, writable: Sequence[Path], *, network: bool) -> list[str]:
        """The words to put before a command; none where confinement is unavailable."""
        kind = confinement()
        return (
            self.bubblewrap(writable, network=network)
            if kind == "bubblewrap"
            else self.seatbelt(writable, network=network)
            if kind == "seatbelt"
            else []
        )

    def bubblewrap(self, writable: Sequence[Path], *, network: bool) -> list[str]:
        words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--cap-drop", "ALL"]
        words += ["--as-pid-1", "--die-with-parent", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
        if network:
            words.append("--share-net")
        for path, shown in self._rules.items():
            if shown:
                words += ["--ro-bind", str(path), str(path)]
            else:
                words += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", "/dev/null", str(path)]
        for link, target in self._links.items():
            words += ["--symlink", str(target), str(link)]
        for path in map(_real, writable):
            words += ["--bind", str(path), str(path)]
        return [*words, "--remount-ro", "/", "--"]

    def seatbelt(self, writable: Sequence[Path], *, network: bool) -> list[str]:
        def below(path: Path) -> str:
            return f"(subpath {json.dumps(str(path), ensure_ascii=False)})"

        profile = ["(version 1)", "(allow default)", "(deny file-write*)", '(allow file-write* (subpath "/dev"))']
        profile += [
            f"({'allow' if shown else 'deny'} file-read-data {below(path)})" for path, shown in self._rules.items()
        ]
        profile += [f"(allow file-read-data file-write* {below(_real(path))})" for path in writable]
        if not network:
            profile.append("(deny network*)")
        return ["/usr/bin/sandbox-exec", "-p", "\n".join(profile)]


@cache
def confinement() -> str:
    """`bubblewrap`, `seatbelt` or `unavailable`. It is tried, since containers and AppArmor often forbid it."""
    if sys.platform != "darwin" and not shutil.which("bwrap"):
        return "unavailable"
    sandbox = Sandbox()
    kind, wrapper = (
        ("seatbelt", sandbox.seatbelt([], network=False))
        if sys.platform == "darwin"
        else ("bubblewrap", sandbox.bubblewrap([], network=False))
    )
    tried = processes.run(["/bin/sh", "-c", ":"], cwd=Path("/"), env=_loader_variables(), timeout_s=60, wrapper=wrapper)
    return kind if tried.ok else "unavailable"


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


def refuse_unconfined(comparison: Comparison) -> None:
    if comparison.sandbox == "required" and confinement() == "unavailable":
        raise UserError(
            f"the config says `sandbox: required`, and this machine cannot confine a program. {HOW_TO_CONFINE}."
        )


def _loader_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
