"""The kind `tests`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from bakeoff.checks.base import BadCheck, Context, Inconclusive, ProgramCheck, shortened
from bakeoff.checks.fixtures import own_good_fixture
from bakeoff.checks.layout import noting_tests
from bakeoff.checks.output import Output
from bakeoff.checks.suite import JUNIT, NoReference, Reference, Suite, SuiteRun
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.errors import UserError
from bakeoff.sandbox.confinement import confinement
from bakeoff.store.records import CheckResult, SuiteCounts
from bakeoff.store.results import Fault
from bakeoff.words import counted, listed

_NO_REPOSITORY = "a `tests` check runs a repository's tests. Add `repository` to case.yaml, or use `kind: command`."
_NO_FIXTURE = (
    "a `tests` check needs good work, to learn which tests must pass. Name the commit that did it in "
    "`repository.fix`, or list a patch under `fixtures` with `expect: pass`."
)
_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class Tests(ProgramCheck):
    """Passes when every test of a repository that passes on the good fixture runs and passes on the work."""

    run: tuple[str, ...] = option(template=True, format="command", minItems=1)  # with {junit} still in it
    ignore: tuple[str, ...] = ()  # the full names of tests that do not count
    timeout_s: float = option(600, exclusiveMinimum=0, maximum=86400)

    runs_suite = True

    @property
    def command(self) -> tuple[str, ...]:
        return self.run

    def lint(self, case: Case) -> Iterator[Fault]:
        if not case.repository:
            yield "error", _NO_REPOSITORY
        elif not any(fixture.expect == "pass" for fixture in case.fixtures):
            yield "error", _NO_FIXTURE
        if not any(JUNIT in word for word in self.run):
            yield "error", f'the command must write JUnit XML to {JUNIT}. For pytest, add "--junitxml={JUNIT}".'

    def suite(self, context: Context) -> Suite:
        if not (repository := context.case.repository):
            raise BadCheck(_NO_REPOSITORY)
        if not (good := own_good_fixture(context.case, context.comparison)):
            raise BadCheck(_NO_FIXTURE)
        return Suite(
            command=self.run,
            ignore=self.ignore,
            timeout_s=self.timeout_s,
            network=self.network,
            pass_env=self.pass_env,
            limits=self.limits,
            repository=repository,
            good=good,
            context=context,
        )

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        suite = self.suite(context)
        try:
            reference = self._counted(suite.reference(needs_work=not self.guard))
            if output == Output():  # the reference has tried this
                return self.result(not reference.to_fix, _described(reference))
            run, spared = _judged_run(suite, output, reference)
        except NoReference as fault:
            raise BadCheck(str(fault)) from None
        except UserError as error:
            return self.error(f"The check could not start: {error}")
        result = replace(self._result(run, spared, reference), confinement=confinement(context.comparison))
        result = noting_tests(result, output, context.case, suite.files)
        if run.fault:
            raise Inconclusive(result)
        return result

    def _counted(self, reference: Reference) -> Reference:
        to_fix = () if self.guard else tuple(name for name in reference.to_fix if name not in self.ignore)
        return replace(reference, to_fix=to_fix, to_keep=tuple(n for n in reference.to_keep if n not in self.ignore))

    def _result(self, run: SuiteRun, spared: set[str], reference: Reference) -> CheckResult:
        failed = {name for name, outcome in run.report.tests.items() if outcome == "failed"}
        unfixed = [name for name in reference.to_fix if name not in run.passed]
        lost = [name for name in reference.to_keep if name not in run.passed and name not in spared]
        groups = {
            "Still failing": [name for name in unfixed if _has_failed(name, failed)],
            "Broken": [name for name in lost if _has_failed(name, failed)],
            "Not run": [name for name in unfixed + lost if not _has_failed(name, failed)],
        }
        still_failing, broken, not_run = map(len, groups.values())
        fixed = len(reference.to_fix) - len(unfixed)
        lines = [f"The test command {run.fault}."] if run.fault else []
        lines.append(
            f"{counted(fixed, 'test')} fixed, {still_failing} still failing, {broken} broken, {not_run} not run."
        )
        lines += [f"{title}: {_named(names)}" for title, names in groups.items() if names]
        lines += [f"Failed once and then passed, so taken for flaky: {_named(sorted(spared))}"] if spared else []
        passed = not (unfixed or lost)
        text = "\n".join(lines if passed else [*lines, "", run.printed]).strip()
        counts = SuiteCounts(fixed=fixed, still_failing=still_failing, broken=broken, not_run=not_run)
        return replace(self.result(passed, text, text), tests=counts)


def _judged_run(suite: Suite, output: Output, reference: Reference) -> tuple[SuiteRun, set[str]]:
    """A run, and the tests in it that were flaky. Work that fails only tests that passed before is run once more."""
    [run] = suite.runs(output, 1)
    lost = set(reference.to_keep) - run.passed
    if not lost or run.fault or not run.passed.issuperset(reference.to_fix):
        return run, set()
    [again] = suite.runs(output, 1)
    return run, lost & again.passed


def _has_failed(name: str, failed: set[str]) -> bool:
    """Where a file cannot be imported, the runner reports it in place of its tests."""
    return name in failed or any(name[: part.start()] in failed for part in re.finditer(r"\.|::", name))


def _named(names: Sequence[str]) -> str:
    return listed(map(shortened, names), most=_NAMED)


def _described(reference: Reference) -> str:
    text = f"{counted(len(reference.to_fix), 'test')} to fix and {len(reference.to_keep):,} to keep passing."
    left_out = {"flaky": len(reference.flaky), "that the good fixture does not pass": reference.never_pass}
    reasons = [f"{count:,} {reason}" for reason, count in left_out.items() if count]
    return f"{text} Not counted: {listed(reasons)}." if reasons else text
