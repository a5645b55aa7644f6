"""Running a repository's tests on some work, and finding which of them that work must pass."""

import shutil
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import msgspec

from bakeoff.checks.base import Context, NothingToRead
from bakeoff.checks.fixtures import fixture_digest, fixture_name, fixture_output
from bakeoff.checks.junit import NoReport, Outcome, read_junit
from bakeoff.checks.layout import content_of, hidden_tests, lay_out, part_of
from bakeoff.checks.output import Output
from bakeoff.checks.printed import stable_text
from bakeoff.checks.shared_settings import is_shared, with_test_settings
from bakeoff.config.digests import digest
from bakeoff.config.model import Fixture, Repository
from bakeoff.config.suite_files import is_suite_file
from bakeoff.errors import UserError
from bakeoff.sandbox.case_commands import run_case_command
from bakeoff.sandbox.programs import script_of
from bakeoff.sandbox.repository import Checkout, prepared
from bakeoff.sandbox.repository_cache import cache_entry, made_once
from bakeoff.sandbox.scratch import remove_tree, scratch_folder
from bakeoff.terminal import say
from bakeoff.words import counted, seconds

JUNIT = "{junit}"
RUNS_AFTER, RUNS_BEFORE = 3, 2  # with the good fixture and without it, to find the flaky tests
_SLOW_SECONDS = 30  # from here on, the user is told what the wait is for
# Or a hidden test that imports what is not yet there would keep every other test from running.
_PYTEST_OPTIONS = "--continue-on-collection-errors"
_TOO_SLOW = "Run a quicker part of the tests, or raise the check's `timeout_s`."


class NoReference(UserError):
    """The good fixture does not say which tests must pass."""


class RunnerFails(NoReference):
    """No test passes on the good fixture."""


class NothingToFix(NoReference):
    """No test fails without the good fixture and passes with it, or only flaky ones do."""

    def __init__(self, message: str, flaky: Sequence[str]) -> None:
        super().__init__(message)
        self.flaky = flaky


@dataclass(frozen=True)
class SuiteRun:
    """One run of the test command."""

    printed: str
    tests: dict[str, Outcome] = field(default_factory=dict)
    fault: str | None = None  # why it reports no test, as the rest of a sentence
    timed_out: bool = False

    @cached_property
    def passed(self) -> set[str]:
        return {name for name, outcome in self.tests.items() if outcome == "passed"}


class Reference(msgspec.Struct, frozen=True, kw_only=True):
    """The tests that pass on the good fixture every time."""

    to_fix: tuple[str, ...]  # those that never pass without it
    to_keep: tuple[str, ...]  # those that always do
    flaky: tuple[str, ...]
    never_pass: int  # how many fail or are skipped on the good fixture


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A case's test command, with the tests and test settings of its good fixture."""

    command: tuple[str, ...]
    timeout_s: float
    network: bool
    pass_env: tuple[str, ...]
    repository: Repository
    good: Fixture
    context: Context

    @cached_property
    def test_paths(self) -> tuple[str, ...]:
        """The script that runs the tests is one of their settings."""
        script = script_of(self.command)
        return *([f"/{script.removeprefix('./')}"] if script else []), *self.repository.test_paths

    @cached_property
    def _checkout(self) -> Checkout:
        return prepared(self.repository, self.context.comparison)

    @cached_property
    def _good_output(self) -> Output:
        return fixture_output(self.good, self.context.case)

    def runs(self, work: Output, times: int) -> Generator[SuiteRun, None, None]:
        """Runs it when asked, each time in a fresh copy. What the work did to tests and their settings is undone."""
        tests = hidden_tests(self.context.case, self.good, self.test_paths)
        code = part_of(work, lambda name: not is_suite_file(name, self.test_paths))
        with scratch_folder() as scratch:
            workspace = lay_out(scratch, code, tests, self.context)
            for name in filter(is_shared, {*code.changed, *self._good_output.changed}.difference(tests.changed)):
                own, good = (content_of(name, output, self._checkout) for output in (code, self._good_output))
                if (mended := with_test_settings(name, own, good)) != own:
                    workspace.vacate(name).write_bytes(mended)
            for _ in range(times - 1):
                shutil.copytree(workspace.folder, scratch / "fresh", symlinks=True)
                yield self._run(scratch, work)
                for name in ("work", "given", "home", "tmp"):
                    remove_tree(scratch / name)
                (scratch / "fresh").rename(workspace.folder)
            yield self._run(scratch, work)

    def _run(self, scratch: Path, work: Output) -> SuiteRun:
        report = scratch / "given" / "junit.xml"
        words = [word.replace(JUNIT, str(report)) for word in self.command]
        if words[0] == "python" and (built := self._checkout.python_environment):
            words[0] = f"{built}/bin/python"
        done = run_case_command(
            words,
            self.context.case,
            self.context.comparison,
            scratch=scratch,
            answer=work.answer,
            timeout_s=self.timeout_s,
            network=self.network,
            merge=True,
            pass_env=self.pass_env,
            adapt=lambda env: self._checkout.activated(scratch / "work", {"PYTEST_ADDOPTS": _PYTEST_OPTIONS, **env}),
        )
        printed = stable_text(done.stdout or done.stderr, scratch, self.context, self.pass_env)
        if done.ending != "exit":
            how = f"ran past its time limit of {self.timeout_s:g} s" if done.ending == "timeout" else done.how
            return SuiteRun(printed, fault=how, timed_out=done.ending == "timeout")
        try:
            return SuiteRun(printed, read_junit(report, scratch))
        except NoReport as lack:
            return SuiteRun(printed, fault=f"{done.how} and {lack}")

    def reference(self, *, needs_work: bool) -> Reference:
        """Found once and kept in the cache, so that every lane is held to the same tests. Raises a UserError."""
        case, setup = self.context.case, self._checkout.setup
        given = [[[file.name, file.digest] for file in case.scripts], dict(case.row)] if case.scripts else None
        state = [case.inputs_digest, setup and setup.id, fixture_digest(self.good, case), given]
        key = digest([*state, self.command, self.network, self.pass_env, self.test_paths, needs_work])
        return made_once(cache_entry("references", key), Reference, partial(self._find_reference, needs_work))

    def _find_reference(self, needs_work: bool, _: Path) -> Reference:
        name, began = fixture_name(self.good, self.context.case), time.monotonic()
        with (
            closing(self.runs(self._good_output, RUNS_AFTER)) as with_it,
            closing(self.runs(Output(), RUNS_BEFORE)) as without_it,
        ):
            try:
                after = [_sound(next(with_it), name)]
                if (took := time.monotonic() - began) > _SLOW_SECONDS:
                    more = RUNS_AFTER + RUNS_BEFORE - 1
                    say(f"  The tests took {seconds(took)} on {name}. They run up to {more} more times.")
                before = [next(without_it)]
            except NothingToRead as lack:
                raise RunnerFails(f"on {name}, the tests cannot run. {lack}") from None
            if after[0].passed - before[0].passed or not needs_work:
                after += (_sound(run, name) for run in with_it)
                before += without_it
        flaky = _varying(after) | _varying(before)
        steady = after[0].passed - flaky
        reference = Reference(
            to_fix=tuple(sorted(steady - before[0].passed)),
            to_keep=tuple(sorted(steady & before[0].passed)),
            flaky=tuple(sorted(flaky)),
            never_pass=len(after[0].tests.keys() - steady - flaky),
        )
        if needs_work and not reference.to_fix:
            left_out = f", apart from {counted(len(flaky), 'flaky test')}" if flaky else ""
            raise NothingToFix(
                f"no test passes with {name} and fails without it{left_out}, so doing nothing would pass. If code was "
                f'taken for a test, exempt it with `test_paths: ["!its/folder/"]`. With it:\n{after[0].printed}',
                reference.flaky,
            )
        return reference


def _sound(run: SuiteRun, name: str) -> SuiteRun:
    if not run.passed:
        what = f"the test command {run.fault}" if run.fault else "no test passes"
        next_step = _TOO_SLOW if run.timed_out else "Check the command, and that `setup` installs all it needs."
        raise RunnerFails(f"on {name}, {what}. {next_step}\n{run.printed}")
    return run


def _varying(runs: Sequence[SuiteRun]) -> set[str]:
    passed = [run.passed for run in runs]
    return set.union(*passed) - set.intersection(*passed)
