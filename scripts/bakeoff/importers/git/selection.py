"""Trying a repository's commits, to keep those that its tests show to be fixes."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from bakeoff.checks.base import Context
from bakeoff.checks.suite import DoesNotLoad, NoReference, NothingToFix, Reference, Suite
from bakeoff.checks.tests import Tests
from bakeoff.config.model import Case, Comparison, Fixture, Repository
from bakeoff.errors import UserError
from bakeoff.importers.git.commits import Commit
from bakeoff.importers.git.messages import prompt_of
from bakeoff.importers.writing import Destination
from bakeoff.sandbox import processes
from bakeoff.sandbox.processes import CORES
from bakeoff.sandbox.setup import SetupFailed
from bakeoff.terminal import say
from bakeoff.words import counted, one_line, seconds

# Commits in a row on which nothing runs. At the start the commands are wrong; later the history is too old for them.
_FAILURES_AT_FIRST, _FAILURES_LATER = 3, 10
_AT_ONCE = min(4, CORES)
_NOT_BOTH = "it does not change both code and tests"
_NO_FAILURE = "no test fails before it and passes after"
_ONLY_FLAKY = "no test that is not flaky fails before it and passes after"
_SETUP_FAILS = "the setup fails"
_RUNNER_FAILS = "the test command passes no test"


@dataclass
class Selection:
    """The commits that were kept, and what became of the others."""

    kept: dict[Commit, Reference] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)  # the reason, by the commit's id
    flaky: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)  # of the latest commits in a row on which nothing ran
    has_run: bool = False
    is_stopped: bool = False  # by the user

    @property
    def ready(self) -> int:
        """How many of the kept have a prompt."""
        return sum(bool(prompt_of(commit)) for commit in self.kept)

    @property
    def gave_up(self) -> bool:
        return len(self.failures) >= (_FAILURES_LATER if self.has_run else _FAILURES_AT_FIRST)

    def covers(self, merge: Commit) -> bool:
        """Whether a commit of the branch is a case by itself."""
        return any(commit.id in merge.branch for commit in self.kept)

    def keep(self, commit: Commit, reference: Reference) -> None:
        self.kept[commit] = reference
        self.dropped = {one: reason for one, reason in self.dropped.items() if one not in commit.branch}
        self.add_flaky(reference.flaky)

    def add_flaky(self, names: Iterable[str]) -> None:
        """A test that is flaky on one commit counts on none."""
        self.flaky.update(names)
        for commit in [commit for commit, reference in self.kept.items() if self.flaky.issuperset(reference.to_fix)]:
            del self.kept[commit]
            self.dropped[commit.id] = _ONLY_FLAKY


@dataclass(frozen=True)
class _Trial:
    """What the tests showed of one commit."""

    commit: Commit  # with the tests that its files turned out to be
    found: Reference | NoReference | SetupFailed | None  # None if it does not change both code and tests
    seconds: float


_Running = deque[tuple[Commit, Future[_Trial]]]


@dataclass(frozen=True)
class Selector:
    """Runs the check that the imported case will have, so that what it finds is in the cache for the first run."""

    source: Path
    setup: tuple[str, ...]
    check: Tests
    to: Destination
    sandbox: Literal["required", "off"]

    def select(self, commits: Iterable[Commit], wanted: int) -> Selection:
        selection, running = Selection(), _Running()
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            try:
                for trial in self._trials(commits, wanted, selection, pool, running):
                    _note(trial, selection, wanted)
                    if selection.gave_up:
                        break
            except KeyboardInterrupt:
                selection.is_stopped = True
            finally:
                begun = [future for _, future in running if not future.cancel()]
                while wait(begun, timeout=0.1).not_done:
                    processes.end_all()
        if selection.failures and not (selection.has_run or selection.is_stopped):
            raise UserError(f"{selection.failures[0]}\nNothing was imported. Mend --setup or --test.")
        return selection

    def _trials(
        self, commits: Iterable[Commit], wanted: int, selection: Selection, pool: ThreadPoolExecutor, running: _Running
    ) -> Iterator[_Trial]:
        """In the order of the history, and of the same commits as if they were tried one by one."""

        def must_wait(commit: Commit) -> bool:
            room = min(_AT_ONCE if selection.has_run else 1, wanted - selection.ready)
            return len(running) >= room or any(other.id in commit.branch for other, _ in running)

        def oldest() -> _Trial:
            running[0][1].result()  # it stays listed meanwhile, so that Ctrl-C ends it
            return running.popleft()[1].result()

        for commit in commits:
            while running and must_wait(commit):
                yield oldest()
            if selection.ready >= wanted:
                return
            if not commit.may_be_a_fix:
                selection.dropped |= {} if commit.branch else {commit.id: _NOT_BOTH}
            elif not selection.covers(commit):
                if not selection.has_run:
                    say(f"Trying {commit.id[:7]} …")
                running.append((commit, Future()))  # before it starts, or Ctrl-C could come between and miss it
                pool.submit(self._try_for, *running[-1])
        while running:
            yield oldest()

    def _try_for(self, commit: Commit, future: Future[_Trial]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(self._try(commit))
            except BaseException as error:
                future.set_exception(error)

    def _try(self, commit: Commit) -> _Trial:
        began, suite = time.monotonic(), self._suite(commit)
        found: Reference | NoReference | SetupFailed | None
        commit = replace(commit, tests=tuple(name for name in commit.files if name in suite.files))
        try:
            found = suite.reference(needs_work=True) if commit.tests and commit.code else None
        except (NoReference, SetupFailed) as error:
            found = error
        return _Trial(commit, found, time.monotonic() - began)

    def _suite(self, commit: Commit) -> Suite:
        project = self.to.project.absolute()
        case = Case(
            name=self.to.name,
            folder=project / self.to.folder,
            messages=(),
            checks=(self.check,),
            fixtures=(Fixture(project / self.to.folder, "pass", commit=commit.id),),
            repository=Repository(str(self.source), commit.parent, self.setup, fix=commit.id),
        )
        comparison = Comparison(
            name=self.to.name, project=project, source="", cases=(case,), lanes=(), baseline="", sandbox=self.sandbox
        )
        return self.check.suite(Context(case, comparison))


def _note(trial: _Trial, selection: Selection, wanted: int) -> None:
    commit, found, detail = trial.commit, trial.found, ""
    if found is None:
        selection.dropped[commit.id] = _NOT_BOTH
        return
    if isinstance(found, Reference):
        selection.keep(commit, found)
    elif isinstance(found, NothingToFix):
        selection.add_flaky(found.flaky)
        selection.dropped[commit.id] = _ONLY_FLAKY if found.flaky else _NO_FAILURE
    elif isinstance(found, DoesNotLoad):
        if not selection.has_run:
            raise UserError(f"{found}\nNothing was imported.")
        selection.dropped[commit.id] = f"a test cannot start: {found.errors[0]}"
    else:
        selection.dropped[commit.id] = _SETUP_FAILS if isinstance(found, SetupFailed) else _RUNNER_FAILS
        detail = ": " + one_line(str(found).strip().rpartition("\n")[2])[:200]
    has_run = isinstance(found, Reference | NothingToFix)
    selection.has_run |= has_run
    selection.failures = [] if has_run else [*selection.failures, f"{commit.id[:7]}: {found}"]
    if kept := selection.kept.get(commit):
        said = f"kept: {counted(len(kept.to_fix), 'test')} to fix, {len(kept.to_keep):,} to keep passing"
    else:
        said = f"dropped: {selection.dropped[commit.id]}{detail}"
    say(f"[{selection.ready} of {wanted} kept] {commit.id[:7]} {one_line(commit.subject, 70)}")
    say(f"  {said} ({seconds(trial.seconds)})")
