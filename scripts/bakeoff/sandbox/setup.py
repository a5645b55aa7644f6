"""A repository's `setup`: running it, and finding what it read and made, so that other commits can share the result."""

import os
import re
import secrets
import shutil
import time
import tomllib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec

from bakeoff.config.digests import digest
from bakeoff.config.model import Comparison, Repository
from bakeoff.config.text import text_of
from bakeoff.errors import UserError
from bakeoff.limits import AGENT_LIMITS
from bakeoff.sandbox import processes
from bakeoff.sandbox.access import Access, View
from bakeoff.sandbox.confinement import confined, confinement
from bakeoff.sandbox.git import git
from bakeoff.sandbox.programs import clean_environment
from bakeoff.sandbox.scratch import scratch_folder

SETUP_SECONDS = 3600
_RELOCATED_BYTES = 1024 * 1024
_INSTALLERS = ("PIP_", "UV_INDEX", "UV_DEFAULT_INDEX", "NPM_CONFIG_REGISTRY", "GOPROXY")
_DEPENDENCY_FILE = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|.*(requirements|constraints).*\.(txt|in)|Pipfile|environment\.ya?ml|uv\.toml"
    r"|package\.json|.*[.-]lock(\.json|\.yaml|b)?|npm-shrinkwrap\.json|pnpm-workspace\.yaml|\.npmrc|\.gitmodules"
    r"|go\.(mod|sum)|Cargo\.toml|Gemfile|.*\.gemspec|composer\.json|pom\.xml|.*\.gradle(\.kts)?|.*\.csproj|DESCRIPTION"
)
_PROSE = re.compile(r"(?i:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE(S|LOG))(\.(txt|md|rst))?")
_INSTALLS = re.compile(
    r"(\S*/)?(python[\d.]* -m (venv|pip install)|pip[\d.]* install|virtualenv"
    r"|uv (venv|sync|pip install)|poetry install)( [^;&|<>$`\n]*)?"
)
_POINTER = re.compile(r"[^/]*\.pth|[^/]*\.dist-info/.*|(__pycache__/)?_+editable[^/]*|(\.\./)+bin/[^/]*")
_BY_PRODUCT = re.compile(r"(.*/)?([^/]*\.egg-info/|__pycache__/|_?_?version_?_?\.py|uv\.lock|poetry\.lock)")
# What no installer reads in a pyproject.toml, and what it only copies into the package's description.
_LINTERS = ("black", "codespell", "coverage", "isort", "mypy", "pylint", "pyproject-fmt", "pyright", "pytest", "ruff")
_DESCRIPTION = ("authors", "classifiers", "description", "keywords", "license", "maintainers", "urls")
_HEAD, _PROBE = ".git/HEAD", ".git/config"


class SetupFailed(UserError):
    """A command of the setup did not exit 0."""

    def __init__(self, line: str, done: processes.Finished) -> None:
        super().__init__(
            f"the setup command `{line}` {done.how}. It may write only inside the checkout, "
            f"so install there (for instance into .venv). It printed:\n{done.output_tail}"
        )
        self.line, self.done = line, done


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """What a setup read and made when it ran on one commit."""

    id: str  # of this run of it, since the same commands can install other versions on another day
    commit: str
    made_at: str  # the folder that it ran in
    made: tuple[str, ...]  # files and folders, the latter with a closing slash
    self_naming: tuple[str, ...]  # the files that hold `made_at`, such as an editable install
    read: frozenset[str]
    read_kinds: frozenset[str]  # such as src/*.c, where it read every such file, and so would read a new one
    unread: frozenset[str] = frozenset()  # the dependency files that it passed over, such as docs/requirements.txt
    shared_by: str | None = None  # the digest of the files that it depends on; None if it serves its commit alone

    def depends_on(self, name: str) -> bool:
        is_read = name in self.read or _kind(name) in self.read_kinds
        return is_read or (is_dependency_file(name) and name not in self.unread)

    def is_outdated_by(self, changed: Iterable[str]) -> bool:
        """A README that went into a package's metadata changes no test."""
        return any(self.depends_on(name) and not _PROSE.fullmatch(name) for name in changed)

    def serves(self, commit: str, tracked: Mapping[str, str], tree: Path) -> bool:
        return commit == self.commit or (
            self.shared_by == self._inputs_digest(tracked, tree) and not any(map(self.has_made, tracked))
        )

    def has_made(self, name: str) -> bool:
        return name in self.made or name.startswith(tuple(made for made in self.made if made.endswith("/")))

    def _inputs_digest(self, tracked: Mapping[str, str], tree: Path) -> str:
        inputs = {name: version for name, version in tracked.items() if self.depends_on(name)}
        if "pyproject.toml" in inputs:
            inputs["pyproject.toml"] = _installed_part(tree / "pyproject.toml") or inputs["pyproject.toml"]
        return digest(inputs)

    def copy_made(self, tree: Path, folder: Path) -> None:
        """Adds what it made in `tree` to a checkout of another commit."""
        for name in self.made:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):
                # The list of the package's files is of the other commit, which may be a later one.
                unlisted = shutil.ignore_patterns("SOURCES.txt") if name.endswith(".egg-info/") else None
                shutil.copytree(tree / name, folder / name, symlinks=True, ignore=unlisted, dirs_exist_ok=True)
            else:
                shutil.copy2(tree / name, folder / name, follow_symlinks=False)

    def settle_in(self, folder: Path) -> None:
        """Makes a copy its own. One that still named the cached tree would test that, and not the agent's edits."""
        for path in (folder / name for name in self.self_naming):
            if path.is_symlink():
                target = str(path.readlink()).replace(self.made_at, str(folder))
                path.unlink()
                path.symlink_to(target)
            elif path.is_file():
                path.chmod(path.stat().st_mode | 0o200)
                path.write_bytes(path.read_bytes().replace(os.fsencode(self.made_at), bytes(folder)))
        patterns = ("/" + "".join(f"\\{c}" if c in "*?[\\ " else c for c in name) for name in self.made)
        (folder / ".git" / "info").mkdir(exist_ok=True)
        (folder / ".git" / "info" / "exclude").write_text("".join(f"{pattern}\n" for pattern in patterns))


def is_dependency_file(name: str) -> bool:
    return bool(_DEPENDENCY_FILE.fullmatch(name.rpartition("/")[2]))


def _installed_part(pyproject: Path) -> str | None:
    with suppress(OSError, ValueError, AttributeError):
        document = tomllib.loads(text_of(pyproject))
        for table, keys in ("tool", _LINTERS), ("project", _DESCRIPTION):
            document[table] = {key: value for key, value in document.get(table, {}).items() if key not in keys}
        return repr(document)
    return None


def _kind(name: str) -> str:
    path = PurePosixPath(name)
    return f"{path.parent}/*{path.suffix}"


def run_setup(repository: Repository, tree: Path, comparison: Comparison, hidden: Iterable[Path]) -> None:
    """Runs its commands in a checkout, confined but with the network."""
    kind, limits = confinement(comparison), AGENT_LIMITS | dict(comparison.limits)
    with scratch_folder() as scratch:
        settings = {name: value for name, value in os.environ.items() if name.upper().startswith(_INSTALLERS)}
        env = clean_environment(scratch, network=True) | settings
        wheels = [Path(word) for word in settings.get("PIP_FIND_LINKS", "").split() if word.startswith("/")]
        view = View(comparison.project, needed=wheels, hidden=hidden)
        wrapper = confined(Access(view, [tree, scratch], network=True, limits=limits), kind)
        for line in repository.setup:
            done = processes.run(
                ["sh", "-c", line], cwd=tree, env=env, timeout_s=SETUP_SECONDS, wrapper=wrapper, merge=True
            )
            if not done.ok:
                raise SetupFailed(line, done)


def observed_setup(
    repository: Repository, tree: Path, tracked: Mapping[str, str], comparison: Comparison, hidden: Iterable[Path]
) -> Setup:
    """Runs the setup. The files' access times show which of them it read.

    The names of dependency files are not enough: a compiler or a plain `pip install .` reads the source too, and what
    it makes of one commit would hold that commit's code, and perhaps the fix, for all the others.
    """
    files = [name for name in tracked if (tree / name).is_file() and not (tree / name).is_symlink()]
    long_ago = (int(time.time()) - 3600) * 10**9
    git(tree, "config", "core.trustctime", "false")  # or any `git status` in the setup would read every file
    _backdate(tree, files, long_ago)
    git(tree, "update-index", "-q", "--refresh", fine=(0, 1))
    _backdate(tree, [*files, _HEAD, _PROBE], long_ago)
    (tree / _PROBE).read_bytes()
    run_setup(repository, tree, comparison, hidden)
    times = {name: _times(tree / name) for name in (*files, _HEAD, _PROBE)}
    read = {name for name in files if times[name] != (long_ago, long_ago)}
    records_access = times[_PROBE][0] != long_ago  # a file system can be mounted with noatime
    made = tuple(filter(None, git(tree, "ls-files", "-z", "--others", "--directory").split("\0")))
    is_sharable = records_access and all(times[name][1] == long_ago for name in read)
    if links := _only_links(repository, tree, made):  # so it read the code and the history for a version alone
        read = {
            name for name in read if is_dependency_file(name) or not (name.endswith(".py") or _PROSE.fullmatch(name))
        }
    is_sharable &= links or times[_HEAD][0] == long_ago
    unread = [name for name in files if is_dependency_file(name) and name not in read]
    setup = Setup(
        id=secrets.token_hex(8),
        commit=repository.commit,
        made_at=str(tree),
        made=made,
        self_naming=tuple(_self_naming(tree)),
        read=frozenset(read),
        read_kinds=frozenset({_kind(n) for n in read if "/" in n} - {_kind(n) for n in files if n not in read}),
        unread=frozenset(name for name in unread if records_access and (tree / name).stat().st_size),
    )
    return msgspec.structs.replace(setup, shared_by=setup._inputs_digest(tracked, tree)) if is_sharable else setup


def _only_links(repository: Repository, tree: Path, made: Collection[str]) -> bool:
    """Whether it only had Python's installers fetch packages and point to the checkout, so that it holds no code."""
    commands = (command.strip() for line in repository.setup for command in line.split("&&"))
    environments = [name for name in made if (tree / name / "pyvenv.cfg").is_file()]
    if not all(map(_INSTALLS.fullmatch, commands)):
        return False
    if not all(name in environments or _BY_PRODUCT.fullmatch(name) for name in made):
        return False
    origins = (path for name in environments for path in (tree / name).glob("lib/*/site-packages/*/direct_url.json"))
    try:
        own = (path.with_name("RECORD").read_text() for path in origins if tree.as_uri() in path.read_text())
        return all(_POINTER.fullmatch(line.partition(",")[0]) for record in own for line in record.splitlines())
    except (OSError, ValueError):
        return False


def _backdate(tree: Path, names: Iterable[str], nanoseconds: int) -> None:
    for name in names:
        os.utime(tree / name, ns=(nanoseconds, nanoseconds))


def _times(path: Path) -> tuple[int, int]:
    """When it was last read, and last written."""
    with suppress(OSError):
        status = path.lstat()
        return status.st_atime_ns, status.st_mtime_ns
    return 0, 0


def _self_naming(tree: Path) -> Iterable[str]:
    for path in tree.rglob("*"):
        if path.is_symlink():
            content = bytes(path.readlink())
        else:
            content = path.read_bytes() if path.is_file() and path.stat().st_size <= _RELOCATED_BYTES else b""
        if bytes(tree) in content and b"\0" not in content:
            yield path.relative_to(tree).as_posix()
