"""A code case's starting state: a commit with its setup done, made once in the user's cache and copied for each use."""

import fcntl
import os
import shutil
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bakeoff.config.digests import digest
from bakeoff.config.model import Comparison, Repository
from bakeoff.errors import UserError
from bakeoff.installation import cache_folder
from bakeoff.sandbox import processes
from bakeoff.sandbox.confinement import Sandbox, refuse_unconfined
from bakeoff.sandbox.programs import clean_environment
from bakeoff.sandbox.scratch import remove_tree, scratch_folder
from bakeoff.store.files import encode, naming, write_atomic

HISTORY = 50  # commits, up to the case's own
SETUP_SECONDS = 3600
_RELOCATED_BYTES = 1024 * 1024
_INSTALLERS = ("PIP_", "UV_INDEX", "UV_DEFAULT_INDEX", "NPM_CONFIG_REGISTRY", "GOPROXY")
_NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder: Path, *words: str, stdin: bytes = b"", fine: Collection[int] = (0,), users_config: bool = False) -> str:
    """Never call it on a folder that an agent has written to: a repository's config can name programs to run."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "SSH" in name}
    env |= {"GIT_TERMINAL_PROMPT": "0", **({} if users_config else _NO_USER_CONFIG)}
    done = processes.run(["git", *words], cwd=folder, env=env, timeout_s=SETUP_SECONDS, stdin=stdin)
    if done.ending != "exit" or done.code not in fine:
        raise UserError(f"git {words[0]} {done.how}: {done.output_tail}")
    return done.stdout


@dataclass(frozen=True)
class Checkout:
    """A repository at one commit, after its setup."""

    tree: Path
    self_naming: tuple[str, ...]  # what the setup wrote the tree's own path into, such as an editable install

    def copy_to(self, folder: Path) -> None:
        """A copy that still named the cached tree would test that tree, and not the agent's edits."""
        shutil.copytree(self.tree, folder, symlinks=True, dirs_exist_ok=True)
        for path in (folder / name for name in self.self_naming):
            if path.is_symlink():
                target = str(path.readlink()).replace(str(self.tree), str(folder))
                path.unlink()
                path.symlink_to(target)
            else:
                path.chmod(path.stat().st_mode | 0o200)
                path.write_bytes(path.read_bytes().replace(bytes(self.tree), bytes(folder)))

    def ignored(self, names: Collection[str]) -> set[str]:
        """By the commit's own rules, whatever the agent made of .gitignore, and all that the setup made."""
        asked = [name for name in names if not any((self.tree / above).is_symlink() for above in Path(name).parents)]
        question = "".join(f"./{name}\0" for name in asked).encode()
        # With the index, git refuses any path inside a submodule.
        answer = git(self.tree, "check-ignore", "--no-index", "-z", "--stdin", stdin=question, fine=(0, 1))
        tracked = git(self.tree, "ls-files", "-z").split("\0") if answer else []
        return {name.removeprefix("./") for name in answer.split("\0")}.difference(tracked)


def prepared(repository: Repository, comparison: Comparison) -> Checkout:
    """Raises a UserError if the commit cannot be fetched or a setup command fails."""
    interpreter = sys.base_prefix if repository.setup else None  # a virtual environment links to it
    folder = cache_folder().resolve() / "repositories" / digest([repository.commit, repository.setup, interpreter])
    tree, ready = folder / "tree", folder / "ready"
    with naming(folder, "write"):
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (ready.exists() and tree.exists()):
                ready.unlink(missing_ok=True)
                remove_tree(tree)
                _fetch(repository, tree)
                _set_up(repository, tree, comparison)
                write_atomic(ready, encode([tree.as_posix(), *_self_naming(tree)] if repository.setup else [str(tree)]))
        made_at, *self_naming = msgspec.json.decode(ready.read_bytes(), type=list[str])
    if made_at != str(tree):
        ready.unlink(missing_ok=True)  # the cache has been moved
        return prepared(repository, comparison)
    return Checkout(tree, tuple(self_naming))


def _fetch(repository: Repository, tree: Path) -> None:
    tree.mkdir()
    git(tree, "init", "--quiet", "--template=")
    try:
        fetch = ["fetch", "--quiet", "--no-tags", f"--depth={HISTORY}", "--", repository.source, repository.commit]
        git(tree, *fetch, users_config=True)
    except UserError as error:
        raise UserError(f"{repository.source}: cannot fetch the commit {repository.commit}: {error}") from None
    git(tree, "checkout", "--quiet", "-B", "main", repository.commit)
    git(tree, "config", "user.name", "agent")
    git(tree, "config", "user.email", "agent@localhost")
    (tree / ".git" / "FETCH_HEAD").unlink(missing_ok=True)  # it says where the later history is


def _set_up(repository: Repository, tree: Path, comparison: Comparison) -> None:
    if not repository.setup:
        return
    refuse_unconfined(comparison)
    with scratch_folder() as scratch:
        env = clean_environment(scratch, network=True) | _installer_settings(os.environ)
        wrapper = Sandbox(comparison.project).wrapper([scratch, tree], network=True)
        for line in repository.setup:
            done = processes.run(
                ["sh", "-c", line], cwd=tree, env=env, timeout_s=SETUP_SECONDS, wrapper=wrapper, merge=True
            )
            if not done.ok:
                raise UserError(
                    f"the setup command `{line}` {done.how}. It may write only inside the checkout, "
                    f"so install there (for instance into .venv). It printed:\n{done.output_tail}"
                )
    made = git(tree, "ls-files", "-z", "--others", "--directory", "--exclude-standard").split("\0")
    patterns = ("/" + "".join(f"\\{c}" if c in "*?[\\ " else c for c in name) for name in made if name)
    write_atomic(tree / ".git" / "info" / "exclude", "".join(f"{pattern}\n" for pattern in patterns))


def _installer_settings(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.upper().startswith(_INSTALLERS)}


def _self_naming(tree: Path) -> list[str]:
    found = []
    for path in tree.rglob("*"):
        if path.is_symlink():
            content = bytes(path.readlink())
        else:
            content = path.read_bytes() if path.is_file() and path.stat().st_size <= _RELOCATED_BYTES else b""
        if bytes(tree) in content and b"\0" not in content:
            found.append(path.relative_to(tree).as_posix())
    return found
