"""Running a repository's tests on some work, and finding which of them that work must pass."""

import shutil
import time
from collections.abc import Collection, Container, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import msgspec

from bakeoff.checks.base import Context, NothingToRead
from bakeoff.checks.fixtures import fixture_digest, fixture_name, fixture_output
from bakeoff.checks.junit import NO_REASON, NoReport, Report, error_in, read_junit
from bakeoff.checks.layout import lay_out, part_of, put_back_settings, suite_files, with_hidden_tests
from bakeoff.checks.output import Output
from bakeoff.checks.printed import how_it_ended, stable_text
from bakeoff.config.digests import digest
from bakeoff.config.model import Fixture, Repository
from bakeoff.errors import UserError
from bakeoff.sandbox.case_commands import run_case_command
from bakeoff.sandbox.confinement import confinement
from bakeoff.sandbox.programs import script_of
from bakeoff.sandbox.repository import Checkout, prepared
from bakeoff.sandbox.repository_cache import cache_entry, made_once
from bakeoff.sandbox.scratch import remove_tree, scratch_folder
from bakeoff.terminal import say
from bakeoff.words import counted, one_line, seconds

JUNIT = "{junit}"
RUNS_AFTER, RUNS_BEFORE = 3, 2  # with the good fixture and without it, to find the flaky tests
_SLOW_SECONDS = 30  # from here on, the user is told what the wait is for
# A test file that does not load must not keep the others from running, and the runner must say why it does not.
_RUNNER_SETTINGS = {"PYTEST_ADDOPTS": "--continue-on-collection-errors", "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS": "true"}
_NODE_PRINTS = ["--test-reporter=spec", "--test-reporter-destination=stdout"]
_RULES = 2  # raise it when a reference is found in another way
_TOO_SLOW = "Run a quicker part of the tests, or raise the check's `timeout_s`."


class NoReference(UserError):
    """The good fixture does not say which tests must pass."""


class RunnerFails(NoReference):
    """No test passes on the good fixture."""


class DoesNotLoad(NoReference):
    """Some tests cannot start on the good fixture, so they would guard nothing."""

    def __init__(self, name: str, errors: Mapping[str, str]) -> None:
        self.errors = [f"{test}: {one_line(error, 200)}" for test, error in errors.items()]
        shown = "".join(f"\n  {line}" for line in self.errors[:5])
        more = f"\n  and {len(errors) - 5:,} more" * (len(errors) > 5)
        super().__init__(
            f"on {name}, these tests cannot start, so they would guard nothing:{shown}{more}\n"
            "Have the setup install what they need, or leave them out of the test command."
        )


class NothingToFix(NoReference):
    """No test fails without the good fixture and passes with it, or only flaky ones do."""

    def __init__(self, message: str, flaky: Sequence[str]) -> None:
        super().__init__(message)
        self.flaky = flaky


@dataclass(frozen=True)
class SuiteRun:
    """One run of the test command."""

    printed: str
    report: Report = field(default_factory=lambda: Report({}, {}))
    fault: str | None = None  # why it reports no test, as the rest of a sentence
    timed_out: bool = False

    @cached_property
    def passed(self) -> set[str]:
        return {name for name, outcome in self.report.tests.items() if outcome == "passed"}


class Reference(msgspec.Struct, frozen=True, kw_only=True):
    """The tests that pass on the good fixture every time."""

    to_fix: tuple[str, ...]  # those that never pass without it
    to_keep: tuple[str, ...]  # those that always do
    flaky: tuple[str, ...]
    never_pass: int  # how many fail or are skipped on the good fixture
    unloaded: dict[str, str]  # with their errors
    optional: tuple[str, ...]  # the files that skip themselves


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A case's test command, with the tests and test settings of its good fixture."""

    command: tuple[str, ...]
    ignore: Collection[str]
    timeout_s: float
    network: bool
    pass_env: tuple[str, ...]
    limits: Mapping[str, float]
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

    @cached_property
    def files(self) -> Container[str]:
        return suite_files(self.context.case, self._good_output, self.test_paths)

    def runs(self, work: Output, times: int) -> Generator[SuiteRun, None, None]:
        """Runs it when asked, each time in a fresh copy. What the work did to tests and their settings is undone."""
        good = self._good_output
        tests = with_hidden_tests(part_of(good, lambda name: name in self.files), self.context.case)
        code = part_of(work, lambda name: name not in self.files)
        with scratch_folder() as scratch:
            workspace = lay_out(scratch, code, tests, self.context)
            put_back_settings(workspace, code, good, {*code.changed, *good.changed}.difference(tests.changed))
            for _ in range(times - 1):
                with _restored(workspace.folder, keeping=self._checkout.dependency_folders):
                    yield self._run(scratch, work)
                for name in ("given", "home", "tmp"):
                    remove_tree(scratch / name)
            yield self._run(scratch, work)

    def _run(self, scratch: Path, work: Output) -> SuiteRun:
        report = scratch / "given" / "junit.xml"
        words = [word.replace(JUNIT, str(report)) for word in self.command]
        if words[0] == "python" and (built := self._checkout.python_environment):
            words[0] = f"{built}/bin/python"
        if words[:2] == ["node", "--test"] and any(word.startswith("--test-reporter-destination") for word in words):
            words[2:2] = _NODE_PRINTS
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
            limits=self.limits,
            adapt=lambda env: self._checkout.activated(scratch / "work", _RUNNER_SETTINGS | env),
        )
        printed = stable_text(done.stdout or done.stderr, scratch, self.context, self.pass_env)
        if done.ending != "exit":
            return SuiteRun(printed, fault=how_it_ended(done, self.timeout_s), timed_out=done.ending == "timeout")
        try:
            return SuiteRun(printed, read_junit(report, scratch))
        except NoReport as lack:
            return SuiteRun(printed, fault=f"{done.how} and {lack}")

    def reference(self, *, needs_work: bool) -> Reference:
        """Found once and kept in the cache, so that every lane is held to the same tests. Raises a UserError."""
        case, setup = self.context.case, self._checkout.setup
        given = [[[file.name, file.digest] for file in case.scripts], dict(case.row)] if case.scripts else None
        state = [case.inputs_digest, setup and setup.id, fixture_digest(self.good, case), given]
        state.append(confinement(self.context.comparison))  # a test that needs /tmp or UDP passes only in some
        key = digest([_RULES, *state, self.command, self.network, self.pass_env, self.test_paths, needs_work])
        reference = made_once(cache_entry("references", key), Reference, partial(self._find_reference, needs_work))
        self._refuse_unloaded(reference.unloaded)
        return reference

    def _refuse_unloaded(self, unloaded: Mapping[str, str], printed: str = "") -> None:
        if errors := {test: error for test, error in unloaded.items() if test not in self.ignore}:
            told = {test: error_in(printed) or error for test, error in errors.items() if error == NO_REASON}
            raise DoesNotLoad(fixture_name(self.good, self.context.case), errors | told)

    def _find_reference(self, needs_work: bool, _: Path) -> Reference:
        name, began = fixture_name(self.good, self.context.case), time.monotonic()
        with (
            closing(self.runs(self._good_output, RUNS_AFTER)) as with_it,
            closing(self.runs(Output(), RUNS_BEFORE)) as without_it,
        ):
            try:
                first = next(with_it)
                self._refuse_unloaded(first.report.unloaded, first.printed)
                after = [_sound(first, name)]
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
            never_pass=len(first.report.tests.keys() - steady - flaky),
            unloaded=first.report.unloaded,
            optional=first.report.optional,
        )
        if needs_work and not reference.to_fix:
            left_out = f", apart from {counted(len(flaky), 'flaky test')}" if flaky else ""
            raise NothingToFix(
                f"no test passes with {name} and fails without it{left_out}, so doing nothing would pass. If code was "
                f'taken for a test, exempt it with `test_paths: ["!its/folder/"]`. With it:\n{after[0].printed}',
                reference.flaky,
            )
        return reference


@contextmanager
def _restored(folder: Path, keeping: Collection[str]) -> Iterator[None]:
    """Afterwards the folder is as it was. The dependencies, which are most of it, are moved and not copied."""
    fresh, kept = folder.with_name("fresh"), {folder / name for name in keeping}
    shutil.copytree(folder, fresh, symlinks=True, ignore=lambda at, names: [n for n in names if Path(at, n) in kept])
    yield
    for path in kept:
        if path.resolve() == path and path.is_dir():
            path.rename(fresh / path.relative_to(folder))
    remove_tree(folder)
    fresh.rename(folder)


def _sound(run: SuiteRun, name: str) -> SuiteRun:
    if not run.passed:
        what = f"the test command {run.fault}" if run.fault else "no test passes"
        next_step = _TOO_SLOW if run.timed_out else "Check the command, and that `setup` installs all it needs."
        raise RunnerFails(f"on {name}, {what}. {next_step}\n{run.printed}")
    return run


def _varying(runs: Sequence[SuiteRun]) -> set[str]:
    passed = [run.passed for run in runs]
    return set.union(*passed) - set.intersection(*passed)
