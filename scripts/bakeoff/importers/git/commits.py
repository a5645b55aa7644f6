"""Reading a repository's history."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from bakeoff.config.suite_files import is_suite_file
from bakeoff.errors import UserError
from bakeoff.sandbox.git import git

_PAGE = 500
_PROSE = re.compile(
    r"docs?/.*|(.*/)?(LICEN[CS]E|CHANGE(S|LOG)|NEWS|AUTHORS|README)[^/]*|.*\.(md|rst|adoc)|\.git.*", re.S
)
_TRAILER = re.compile(r"^(?:[\w-]+-by|Change-Id|Cc|git-svn-id): .*\n?|^\(cherry picked from .*\n?", re.M | re.I)
_PLAIN = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")  # whatever the user's git config says


@dataclass(frozen=True)
class Commit:
    """A commit with one parent."""

    id: str
    parent: str
    date: str
    message: str  # without trailers such as Signed-off-by
    files: tuple[str, ...]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def tests(self) -> list[str]:
        return [name for name in self.files if is_suite_file(name)]

    @property
    def code(self) -> list[str]:
        return [name for name in self.files if not is_suite_file(name) and not _PROSE.fullmatch(name)]


def is_repository(path: Path) -> bool:
    return any((path / name).exists() for name in (".git", "objects/pack")) if path.is_dir() else False


def history(source: Path) -> Iterator[Commit]:
    """The commits that lead to HEAD, newest first. A merge is left out, and the commits that it brought in are not."""
    if not is_repository(source):
        raise UserError(f"{source}: this is not the top folder of a git repository. Name the one that holds .git.")
    if not git(source, "rev-parse", "--quiet", "--verify", "HEAD", fine=(0, 1), users_config=True):
        raise UserError(f"{source}: this repository has no commit yet.")
    words = [
        "log",
        "--min-parents=1",
        "--max-parents=1",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--name-only",
        "-z",
    ]
    words += [*_PLAIN, "--format=%x00%x00%H %P %as %B", f"--max-count={_PAGE}"]
    for skipped in count(0, _PAGE):
        if not (page := git(source, *words, f"--skip={skipped}", "HEAD", "--", users_config=True)):
            return
        for entry in filter(None, re.split(r"\0{2,}", page)):
            head, *files = entry.replace("\0\n", "\0", 1).rstrip("\0").split("\0")
            commit, parent, date, message = head.split(" ", 3)
            yield Commit(commit, parent, date, _TRAILER.sub("", message).strip(), tuple(files))


def added_files(source: Path, commit: Commit) -> list[str]:
    words = ["diff-tree", "-r", "--name-only", "-z", "--diff-filter=A", *_PLAIN, commit.parent, commit.id]
    return list(filter(None, git(source, *words, users_config=True).split("\0")))


def added_lines(source: Path, commit: Commit) -> dict[str, list[str]]:
    """By file."""
    words = ["-c", "core.quotePath=false", "diff-tree", "-r", "--unified=0", "--no-prefix", *_PLAIN]
    added: dict[str, list[str]] = {}
    for part in git(source, *words, commit.parent, commit.id, users_config=True).split("\ndiff --git "):
        lines = [line[1:] for line in part.split("\n") if line.startswith("+")]
        if lines:
            added[lines[0].removeprefix("++ ").rstrip("\t")] = lines[1:]
    return added


def known_words(source: Path, commit: Commit, words: list[str]) -> set[str]:
    """Those of the words that the repository held before the commit."""
    patterns = "".join(f"{word}\n" for word in words).encode()
    search = ["grep", "--no-color", "--no-line-number", "--no-column", "-hoIwF", "-f", "-", commit.parent]
    return set(git(source, *search, stdin=patterns, fine=(0, 1), users_config=True).split()) if words else set()
