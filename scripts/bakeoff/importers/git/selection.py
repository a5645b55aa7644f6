"""Trying a repository's commits, to keep those that its tests show to be fixes."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.checks.base import Context
from bakeoff.checks.suite import NothingToFix, Reference, RunnerFails
from bakeoff.checks.tests import Tests
from bakeoff.config.model import Case, Comparison, Fixture, Repository
from bakeoff.errors import UserError
from bakeoff.importers.git.commits import Commit
from bakeoff.importers.writing import Destination
from bakeoff.sandbox.setup import SetupFailed
from bakeoff.terminal import say
from bakeoff.words import counted, one_line, seconds

# Commits in a row on which nothing runs. At the start the commands are wrong; later the history is too old for them.
_FAILURES_AT_FIRST, _FAILURES_LATER = 3, 10
_NOT_BOTH = "it does not change both code and tests"
_NO_FAILURE = "no test fails before it and passes after"
_ONLY_FLAKY = "no test that is not flaky fails before it and passes after"
_SETUP_FAILS = "the setup fails"
_RUNNER_FAILS = "the test command passes no test"


@dataclass
class Selection:
    """The commits that were kept, and what became of the others."""

    kept: dict[Commit, Reference] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)  # by the reason
    flaky: set[str] = field(default_factory=set)
    gave_up: bool = False

    def add_flaky(self, names: Iterable[str]) -> None:
        """A test that is flaky on one commit counts on none."""
        self.flaky.update(names)
        for commit in [commit for commit, reference in self.kept.items() if self.flaky.issuperset(reference.to_fix)]:
            del self.kept[commit]
            self.dropped[_ONLY_FLAKY] += 1


@dataclass(frozen=True)
class Selector:
    """Runs the check that the imported case will have, so that what it finds is in the cache for the first run."""

    source: Path
    setup: tuple[str, ...]
    check: Tests
    to: Destination

    def select(self, commits: Iterable[Commit], wanted: int) -> Selection:
        selection = Selection()
        failures: list[str] = []
        has_run = False
        for commit in commits:
            if not (commit.code and commit.tests):
                selection.dropped[_NOT_BOTH] += 1
                continue
            say(f"[{len(selection.kept)} of {wanted} kept] {commit.id[:7]} {one_line(commit.subject, 70)}")
            failure = self._try(commit, selection)
            failures = [*failures, f"{commit.id[:7]}: {failure}"] if failure else []
            has_run |= not failure
            selection.gave_up = len(failures) >= (_FAILURES_LATER if has_run else _FAILURES_AT_FIRST)
            if selection.gave_up or len(selection.kept) >= wanted:
                break
        if failures and not has_run:
            raise UserError(f"{failures[0]}\nNothing was imported. Mend --setup or --test.")
        return selection

    def _try(self, commit: Commit, selection: Selection) -> UserError | None:
        """Returns what kept its tests from running, if anything did."""
        began, failure = time.monotonic(), None
        try:
            reference = selection.kept[commit] = self._reference(commit)
            selection.add_flaky(reference.flaky)
            said = f"kept: {counted(len(reference.to_fix), 'test')} to fix, {len(reference.to_keep):,} to keep passing"
            said = said if commit in selection.kept else f"dropped: {_ONLY_FLAKY}"
        except NothingToFix as nothing:
            selection.add_flaky(nothing.flaky)
            selection.dropped[reason := _ONLY_FLAKY if nothing.flaky else _NO_FAILURE] += 1
            said = f"dropped: {reason}"
        except (SetupFailed, RunnerFails) as error:
            failure, reason = error, _SETUP_FAILS if isinstance(error, SetupFailed) else _RUNNER_FAILS
            selection.dropped[reason] += 1
            last_line = one_line(str(error).strip().rpartition("\n")[2])[:200]
            said = f"dropped: {reason}: {last_line}"
        say(f"  {said} ({seconds(time.monotonic() - began)})")
        return failure

    def _reference(self, commit: Commit) -> Reference:
        project = self.to.project.absolute()
        case = Case(
            name=self.to.name,
            folder=project / self.to.folder,
            messages=(),
            checks=(self.check,),
            fixtures=(Fixture(project / self.to.folder, "pass", commit=commit.id),),
            repository=Repository(str(self.source), commit.parent, self.setup, fix=commit.id),
        )
        comparison = Comparison(name=self.to.name, project=project, source="", cases=(case,), lanes=(), baseline="")
        return self.check.suite(Context(case, comparison)).reference(needs_work=True)
