"""The `repository` of a code case: parsing it, and turning the names of commits into full ids."""

import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bakeoff.config.digests import digest
from bakeoff.config.inputs import files_under
from bakeoff.config.model import Case, Fixture, Repository
from bakeoff.config.templates import Filler
from bakeoff.config.text import shown
from bakeoff.errors import UserError

FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_REMOTE = re.compile(r"\w+://|[\w.-]+@[\w.-]+:")
_PASSWORD = re.compile(r"\w+://[^/@]*:[^/@]*@")


def commit_note(project: Path, key: str) -> Path:
    """The file that remembers which commit a name stood for, for when the source repository is gone."""
    return project / "results" / "evidence" / "commits" / key


@dataclass(frozen=True)
class RepositoryTemplate:
    """A case's `repository` as written, which may hold a table's placeholders."""

    spec: dict[str, Any]
    folder: Path
    project: Path
    where: str
    hides_tests: bool  # from a retry, as it does unless the case sets `feedback`

    def given_to(self, case: Case, filler: Filler | None) -> Case:
        """The case with its repository. A `fix` becomes its first good fixture."""
        spec = filler.texts(self.spec) if filler else self.spec
        where = self.where if case.row_id is None else f"{self.where}: row {case.row_id}"
        repository = self._parsed({key: value for key, value in spec.items() if value != ""}, where)
        fix = [Fixture(self.folder, "pass", row=case.row_id, commit=repository.fix)] if repository.fix else []
        case = replace(case, repository=repository, fixtures=(*fix, *case.fixtures))
        return replace(case, feedback="hide_tests") if self.hides_tests and case.hidden_tests_digest else case

    def hidden_files(self) -> list[Path]:
        """The hidden tests that all rows share. A row's own lie inside the case folder."""
        name = self.spec.get("hidden_tests")
        return files_under(self.folder / name, self.where) if name else []

    def _parsed(self, spec: dict[str, Any], where: str) -> Repository:
        if "source" not in spec or not spec.keys() & {"commit", "fix"}:
            raise UserError(f"{where}: repository needs a `source`, and a `commit` to start from or the `fix` to redo")
        written = spec["source"].strip()
        if _PASSWORD.match(written):
            raise UserError(f"{where}: repository.source holds a password. Let git's credential helper supply it.")
        source = written if _REMOTE.match(written) else str((self.folder / Path(written).expanduser()).resolve())
        commits = _Commits(source, [shown(self.folder, self.project), written], self.project, where, {})
        fix = commits.resolve(spec["fix"].strip(), "fix") if "fix" in spec else None
        commit = commits.resolve(spec["commit"].strip() if "commit" in spec else f"{fix}^", "commit")
        hidden = self.folder / spec["hidden_tests"] if "hidden_tests" in spec else None
        if hidden and not hidden.is_dir():
            raise UserError(f'{where}: repository.hidden_tests: there is no folder "{spec["hidden_tests"]}"')
        is_per_row = spec.get("hidden_tests") != self.spec.get("hidden_tests")
        if hidden and is_per_row and not hidden.resolve().is_relative_to(self.folder.resolve()):
            raise UserError(f"{where}: repository.hidden_tests: a row's own tests must lie inside the case folder")
        return Repository(
            source,
            commit,
            setup=tuple(filter(str.strip, spec.get("setup", ()))),
            hidden_tests=hidden,
            fix=fix,
            test_paths=tuple(filter(str.strip, spec.get("test_paths", ()))),
            resolved=tuple(commits.resolved.items()),
        )


@dataclass(frozen=True)
class _Commits:
    """The commits of one source. What git no longer finds is looked up in the evidence."""

    source: str
    as_written: list[str]  # the case folder and its `source`, which stay the same when either is moved
    project: Path
    where: str
    resolved: dict[str, str]  # by the key of its note

    def resolve(self, name: str, option: str) -> str:
        if FULL_ID.fullmatch(name):
            return name
        is_parent = bool(FULL_ID.fullmatch(name.removesuffix("^")))
        if not self.source.startswith("/"):
            what = "the full id of the commit before the fix" if is_parent else "the full commit id"
            raise UserError(f"{self.where}: repository.{option}: for a URL, give {what}, since a name can move")
        key = digest([*self.as_written, name])
        # A commit's parent never changes, so git is asked for it only once.
        found = (is_parent and self._noted(key)) or self._asked(name) or self._noted(key)
        if found:
            return self.resolved.setdefault(key, found)
        if not Path(self.source).is_dir():
            raise UserError(f"{self.where}: repository.source: there is no folder {self.source}. Mend the path.")
        if is_parent and self._asked(name[:-1]):
            raise UserError(f"{self.where}: repository.fix: {name[:12]} has no parent in {self.source} to start from")
        asked = name[:-1] if is_parent else name
        raise UserError(f'{self.where}: repository: git finds no commit "{asked}" in {self.source}')

    def _asked(self, name: str) -> str | None:
        command = ["git", "-C", self.source, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"]
        with suppress(OSError, ValueError, subprocess.CalledProcessError):
            return subprocess.check_output(
                command, text=True, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ).strip()
        return None

    def _noted(self, key: str) -> str | None:
        with suppress(OSError, ValueError):
            if FULL_ID.fullmatch(commit := commit_note(self.project, key).read_text().strip()):
                return commit
        return None
