"""A commit or a patch as the files that it changes in a case's starting state."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bakeoff.config.digests import digest, file_digest
from bakeoff.config.model import Case, Repository
from bakeoff.errors import UserError
from bakeoff.sandbox.git import fetch, git, tracked_files
from bakeoff.sandbox.repository import fetched
from bakeoff.sandbox.repository_cache import CONTENT, cache_entry, made_once
from bakeoff.sandbox.scratch import scratch_folder


class _Names(msgspec.Struct, frozen=True):
    """The record of a change in the cache."""

    changed: tuple[str, ...]
    deleted: tuple[str, ...]


@dataclass(frozen=True)
class Change:
    """The files that are new or different, each with its place in the cache, and those that are gone."""

    files: dict[str, Path]
    deleted: tuple[str, ...]


def change_by_commit(repository: Repository, commit: str) -> Change:
    def make(tree: Path) -> dict[str, str]:
        fetch(repository.source, commit, tree, depth=1)
        return dict(fetched(repository).tracked)

    return _change([repository.commit, commit], make)


def change_by_patch(patch: Path, case: Case) -> Change:
    def make(tree: Path) -> dict[str, str]:
        if case.repository:
            fetched(case.repository).copy_to(tree)
        else:
            git(tree, "init", "--quiet", "--template=")
        for file in case.inputs:
            (tree / "inputs" / file.name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.path, tree / "inputs" / file.name)
        git(tree, "add", "--all", "--force")
        before = tracked_files(tree)
        try:
            # git calls a patch corrupt that has lost its last line end, as a pasted one has.
            git(tree, "apply", "--whitespace=nowarn", stdin=patch.read_bytes() + b"\n")
        except UserError as error:
            raise UserError(
                f"{patch}: this patch does not apply to what the case starts from. Make it again with "
                f"`git diff --binary --output=FILE`, which keeps its encoding and line ends.\n{error}"
            ) from None
        git(tree, "add", "--all", "--force")
        return before

    return _change([case.inputs_digest, file_digest(patch)], make)


def _change(key: list[str], make: Callable[[Path], dict[str, str]]) -> Change:
    """`make` fills a folder with the later state, and returns the tracked files of the earlier one."""

    def keep(folder: Path) -> _Names:
        with scratch_folder() as tree:
            before = make(tree)
            after = tracked_files(tree)
            differing = (name for name in after if after[name] != before.get(name))
            # As in an agent's work, a link is kept only as a copy of a file in the folder.
            changed = [n for n in differing if (tree / n).is_file() and (tree / n).resolve().is_relative_to(tree)]
            for name in changed:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(tree / name, folder / name)
        return _Names(tuple(changed), tuple(sorted(before.keys() - after.keys())))

    entry = cache_entry("changes", digest(key))
    names = made_once(entry, _Names, keep)
    return Change({name: entry / CONTENT / name for name in names.changed}, names.deleted)
