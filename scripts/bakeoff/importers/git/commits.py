"""Reading a repository's history."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from bakeoff.config.suite_files import is_suite_file
from bakeoff.errors import UserError
from bakeoff.sandbox.git import git

_PAGE = 500
_LONGEST_BRANCH = 20  # commits. A longer one is hardly one task
_STOCK = re.compile(
    r"^(?:\* )?(?:Merge (?:commit|pull request|(?:remote-tracking )?branch|tag|GHSA-|[0-9a-f]{7,} into)"
    r"|See merge request|(?:fixup|squash|amend)! |\[pre-commit\.ci\]|for more information, see https://pre-commit|-{5,}$"
    r"|Apply suggestions? from|Add files via upload|(?:Update|Create|Delete) \S+\.\w+$|Initial plan$|WIP$"
    r"|(?:Address|Apply|Fix)\w* (?:(?:code |PR )?review )?(?:comments|feedback)\.?$).*\n?",
    re.M | re.I,
)
_PROSE = re.compile(
    r"docs?/.*|(.*/)?(LICEN[CS]E|CHANGE(S|LOG)|NEWS|AUTHORS|README)[^/]*|.*\.(md|rst|adoc)|\.git.*", re.S
)
_TRAILER = re.compile(r"^(?:[\w-]+-by|Change-Id|Cc|git-svn-id): .*\n?|^\(cherry picked from .*\n?", re.M | re.I)
_PLAIN = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")  # whatever the user's git config says


@dataclass(frozen=True)
class Commit:
    """A commit with one parent, or a merged branch as a whole."""

    id: str
    parent: str  # the first
    date: str
    message: str  # without trailers such as Signed-off-by
    files: tuple[str, ...]
    tests: tuple[str, ...]  # those of the files that are tests or their settings
    branch: tuple[str, ...] = ()  # the ids of the commits that it merges

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def code(self) -> list[str]:
        return [name for name in self.files if name not in self.tests and not _PROSE.fullmatch(name)]

    @property
    def may_be_a_fix(self) -> bool:
        """By the names of its files, of which one that looks like a test may turn out to be code."""
        return bool(self.tests) and len(self.tests) + len(self.code) > 1


def is_repository(path: Path) -> bool:
    return any((path / name).exists() for name in (".git", "objects/pack")) if path.is_dir() else False


def history(source: Path) -> Iterator[Commit]:
    """The commits that lead to HEAD, newest first. A merged branch follows its own commits."""
    if not is_repository(source):
        raise UserError(f"{source}: this is not the top folder of a git repository. Name the one that holds .git.")
    if not git(source, "rev-parse", "--quiet", "--verify", "HEAD", fine=(0, 1), users_config=True):
        raise UserError(f"{source}: this repository has no commit yet.")
    mainline, seen = set(git(source, "rev-list", "--first-parent", "HEAD", "--", users_config=True).split()), set[str]()
    for skipped in count(0, _PAGE):
        if not (page := _log(source, f"--max-count={_PAGE}", f"--skip={skipped}", "HEAD")):
            return
        for commit, merged in page:
            for one in _branch(source, commit, merged, mainline) if merged else [commit]:
                if one.id not in seen:
                    seen.add(one.id)
                    yield one


def _log(source: Path, *chosen: str) -> list[tuple[Commit, list[str]]]:
    """Each commit with its further parents."""
    words = ["log", "--min-parents=1", "--no-show-signature", "--encoding=UTF-8", "--name-only", "-z", *_PLAIN]
    printed = git(source, *words, "--format=%x00%x00%H %P%n%as%n%B", *chosen, "--", users_config=True)
    commits = []
    for entry in filter(None, re.split(r"\0{2,}", printed)):
        head, *files = entry.replace("\0\n", "\0", 1).rstrip("\0").split("\0")
        ids, date, message = head.split("\n", 2)
        own, parent, *merged = ids.split()
        message = _TRAILER.sub("", message).strip()
        commits.append((Commit(own, parent, date, message, tuple(files), tuple(filter(is_suite_file, files))), merged))
    return commits


def _branch(source: Path, merge: Commit, merged: list[str], mainline: set[str]) -> list[Commit]:
    """The commits of a merged branch, then all of them as one. Nothing for a merge that is not one piece of work."""
    if len(merged) > 1 or merged[0] in mainline:  # the latter brings a branch up to date
        return []
    found = _log(source, f"--max-count={_LONGEST_BRANCH + 1}", f"{merge.parent}..{merged[0]}")
    commits = [commit for commit, others in found if not others]
    if not 1 < len(commits) <= len(found) <= _LONGEST_BRANCH or any(set(others) - mainline for _, others in found):
        return []
    words = ["diff-tree", "-r", "--name-only", "-z", *_PLAIN, merge.parent, merge.id]
    files = tuple(filter(None, git(source, *words, users_config=True).split("\0")))
    texts = (without_stock_lines(commit.message) for commit in (merge, *reversed(commits)))
    message = "\n\n".join(dict.fromkeys(filter(None, texts))) or merge.message
    tests, ids = tuple(filter(is_suite_file, files)), tuple(commit.id for commit in commits)
    return [*commits, replace(merge, message=message, files=files, tests=tests, branch=ids)]


def without_stock_lines(message: str) -> str:
    """Without what git, GitHub and bots write by themselves."""
    return re.sub(r"\n{3,}", "\n\n", _STOCK.sub("", message)).strip()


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
