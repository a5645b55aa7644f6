"""A code case's starting state: a commit with its setup done, made once in the user's cache and copied for each use."""

import os
import shutil
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from bakeoff.config.digests import digest
from bakeoff.config.model import Comparison, Repository
from bakeoff.config.repository import commit_note
from bakeoff.sandbox.git import fetch, git, tracked_files
from bakeoff.sandbox.installed_copies import installed_copies
from bakeoff.sandbox.repository_cache import CONTENT, cache_entry, made_once, record_in
from bakeoff.sandbox.setup import Setup, observed_setup
from bakeoff.store.files import naming, write_atomic
from bakeoff.store.locks import file_locked
from bakeoff.terminal import say

HISTORY = 50  # commits, up to the case's own


class _Fetched(msgspec.Struct, frozen=True):
    """The record of a commit in the cache."""

    tracked: dict[str, str]


@dataclass(frozen=True)
class Checkout:
    """A commit in the cache, and the setup that goes with it."""

    repository: Repository
    bare: Path  # the commit alone
    tracked: Mapping[str, str]
    setup: Setup | None = None
    setup_tree: Path | None = None  # where the setup lies, with the commit that it ran on

    @property
    def tree(self) -> Path:
        """The commit's files as the agent finds them. Only a setup that is not shared can have changed them."""
        is_own = self.setup and self.setup.commit == self.repository.commit
        return self.setup_tree if self.setup_tree and is_own else self.bare

    def copy_to(self, folder: Path) -> None:
        shutil.copytree(self.tree, folder, symlinks=True, dirs_exist_ok=True)
        if self.setup and self.setup_tree:
            if self.tree != self.setup_tree:
                self.setup.copy_made(self.setup_tree, folder)
            self.setup.settle_in(folder)

    def ignored(self, names: Collection[str]) -> set[str]:
        """By the commit's own rules, whatever the agent made of .gitignore, and all that the setup made."""
        made = {name for name in names if self.setup and self.setup.has_made(name)}
        rest = (name for name in names if name not in made)
        asked = [name for name in rest if not any((self.bare / above).is_symlink() for above in Path(name).parents)]
        question = "".join(f"./{name}\0" for name in asked).encode()
        # With the index, git refuses any path inside a submodule.
        answer = git(self.bare, "check-ignore", "--no-index", "-z", "--stdin", stdin=question, fine=(0, 1))
        return made.union(name.removeprefix("./") for name in answer.split("\0")).difference(self.tracked)

    @cached_property
    def python_environment(self) -> str | None:
        """The folder of the virtual or conda environment that the setup built. The shortest name wins."""
        if not (self.setup and self.setup_tree):
            return None
        folders = [self.setup_tree / name for name in self.setup.made if name.endswith("/")]
        marks = (f"{depth}{mark}" for depth in ("", "*/", "*/*/") for mark in ("pyvenv.cfg", "conda-meta"))
        found = [path.parent for mark in marks for folder in folders for path in folder.glob(mark)]
        names = (path.relative_to(self.setup_tree).as_posix() for path in found if (path / "bin/python").exists())
        return min(names, key=lambda name: (len(name), name), default=None)

    @property
    def dependency_folders(self) -> list[str]:
        """What the setup installed of other people's code."""
        made = (name.rstrip("/") for name in (self.setup.made if self.setup else ()))
        return [name for name in made if name == self.python_environment or Path(name).name == "node_modules"]

    def activated(self, folder: Path, environment: Mapping[str, str]) -> dict[str, str]:
        """An environment in which the programs that the setup installed in a copy come first."""
        python = self.python_environment
        programs = [f"{python}/bin"] if python else []
        programs += ["node_modules/.bin"] if self.setup and self.setup.has_made("node_modules/.bin") else []
        # A pytest that the setup forgot must be missing, and not be bakeoff's.
        ours = Path(sys.prefix, "bin") if python and sys.prefix != sys.base_prefix else None
        rest = (entry for entry in environment["PATH"].split(os.pathsep) if Path(entry) != ours)
        path = os.pathsep.join([*(str(folder / name) for name in programs), *rest])
        return {**environment, "PATH": path, **({"VIRTUAL_ENV": str(folder / python)} if python else {})}

    @cached_property
    def other_copies(self) -> frozenset[Path]:
        """Where this machine has the repository's code in another state, which may be the fixed one."""
        return frozenset(installed_copies(self.repository, self.bare, self.tracked))


def is_at_hand(repository: Repository) -> bool:
    """False when its folder is gone and the cache does not have the commit either."""
    is_gone = repository.source.startswith("/") and not Path(repository.source).is_dir()
    return not is_gone or record_in(cache_entry("commits", repository.commit), _Fetched) is not None


def fetched(repository: Repository) -> Checkout:
    """The commit with no setup. Raises a UserError if it cannot be fetched."""

    def make(tree: Path) -> _Fetched:
        fetch(repository.source, repository.commit, tree, HISTORY)
        return _Fetched(tracked_files(tree))

    entry = cache_entry("commits", repository.commit)
    return Checkout(repository, entry / CONTENT, made_once(entry, _Fetched, make).tracked)


def note_commits(repository: Repository, project: Path) -> None:
    """Adds to the evidence which commits its names stand for."""
    for key, commit in repository.resolved:
        note = commit_note(project, key)
        if not note.is_file() or note.read_bytes() != f"{commit}\n".encode():
            write_atomic(note, f"{commit}\n")


def prepared(repository: Repository, comparison: Comparison) -> Checkout:
    """Raises a UserError if the commit cannot be fetched or a setup command fails."""
    checkout = fetched(repository)
    note_commits(repository, comparison.project)
    if not repository.setup:
        return checkout
    # A virtual environment links to the interpreter.
    setups = cache_entry("setups", digest([repository.setup, sys.base_prefix]))
    if found := _with_stored_setup(checkout, setups):
        return found
    with naming(setups, "write"), file_locked(setups / "lock"):  # or two commits would both make what they can share
        return _with_stored_setup(checkout, setups) or _with_new_setup(checkout, setups, comparison)


def _with_stored_setup(checkout: Checkout, setups: Path) -> Checkout | None:
    """The oldest that serves, so that a commit keeps the one that it began with."""
    for entry in sorted(setups.glob("*-*")):
        setup = record_in(entry, Setup)
        if setup and setup.serves(checkout.repository.commit, checkout.tracked, checkout.bare):
            return Checkout(checkout.repository, checkout.bare, checkout.tracked, setup, entry / CONTENT)
    return None


def _with_new_setup(checkout: Checkout, setups: Path, comparison: Comparison) -> Checkout:
    repository = checkout.repository

    def make(tree: Path) -> Setup:
        shutil.copytree(checkout.bare, tree, symlinks=True, dirs_exist_ok=True)
        return observed_setup(repository, tree, checkout.tracked, comparison, checkout.other_copies)

    say(f"Setting up {repository.name} at {repository.commit[:7]} …")
    finished = sum(record_in(entry, Setup) is not None for entry in setups.glob("*-*"))
    entry = setups / f"{finished:05}-{repository.commit[:12]}"
    setup = made_once(entry, Setup, make)
    return Checkout(repository, checkout.bare, checkout.tracked, setup, entry / CONTENT)
