"""The check that runs a program on the work. Its exit code alone decides."""

import os
import re
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from bakeoff.checks.base import Context, Inconclusive, ProgramCheck
from bakeoff.checks.command_lint import command_faults
from bakeoff.checks.fixtures import fixture_output, own_good_fixture
from bakeoff.checks.lacks import expected_work, own_lack
from bakeoff.checks.layout import lay_out, noting_tests, part_of, put_back_settings, suite_files, with_hidden_tests
from bakeoff.checks.output import Output
from bakeoff.checks.printed import how_it_ended, stable_text
from bakeoff.checks.thinking import without_special_thinking
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.config.suite_files import is_named_as_test
from bakeoff.errors import UserError
from bakeoff.sandbox.case_commands import case_command, run_case_command
from bakeoff.sandbox.confinement import confinement
from bakeoff.sandbox.programs import script_of
from bakeoff.sandbox.repository import fetched
from bakeoff.sandbox.scratch import scratch_folder
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault
from bakeoff.words import listed

_TEST_SCRIPT = re.compile(r"test|check|verify|\bci\b", re.IGNORECASE)
_BESIDE_BAKEOFF = "A check sees only its own case folder, the programs on PATH and the packages of bakeoff's Python."
_IN_SETUP = "Check the command, and that `setup` installs all it needs. Here `python` is bakeoff's, not the setup's."


@dataclass(frozen=True, kw_only=True)
class Command(ProgramCheck):
    """Passes when a program, run on the output, exits 0."""

    run: tuple[str, ...] = option(template=True, format="command", minItems=1)  # with `python` and {case} still in it

    @property
    def command(self) -> tuple[str, ...]:
        return self.run

    def lint(self, case: Case) -> Iterator[Fault]:
        return command_faults(self.run, case)

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        try:
            work = _Work.of(output, self, context)
            result, is_conclusive = self._run(work, context)
            result = noting_tests(result, output, context.case, work.suite)
            result = replace(result, confinement=confinement(context.comparison))
        except UserError as error:
            return self.error(stable_text(f"The check could not start: {error}", None, context, self.pass_env))
        if result.outcome == "fail" and (undone := sorted(set(result.touched_tests) - set(work.output.changed))):
            hint = (
                f"Its changes to {listed(undone)} were undone first. If they are the job, list them in `expect_files`."
            )
            result = replace(result, output=f"{result.output}\n{hint}")
        if not is_conclusive:
            raise Inconclusive(result)
        return result

    def _run(self, work: "_Work", context: Context) -> tuple[CheckResult, bool]:
        """The result, and whether it is conclusive."""
        case, output = context.case, work.output
        with scratch_folder() as scratch:
            workspace = lay_out(scratch, output, work.tests, context)
            put_back_settings(workspace, output, work.good, work.settings)
            folder = workspace.folder
            command = case_command(self.run, case.folder)
            script = script_of(command)
            if script and not os.path.lexists(folder / script):
                if _is_the_works(script, output, case):
                    return self._result("fail", f"{script} is missing."), True
                hint = f" To run the case's own file, write {{case}}/{script}." * (case.folder / script).exists()
                raise UserError(f"there is no file {script}.{hint}")
            done = run_case_command(
                self.run,
                case,
                context.comparison,
                scratch=scratch,
                answer=without_special_thinking(output.answer),
                timeout_s=self.timeout_s,
                network=self.network,
                merge=True,
                messages=output.conversation(case, context.lane),
                pass_env=self.pass_env,
                limits=self.limits,
            )
            printed = stable_text(done.stdout or done.stderr, scratch, context, self.pass_env)
        if done.ending == "unstarted":
            if _is_the_works(command[0], output, case):
                return self._result("fail", printed), True
            raise UserError(printed)
        if done.ending == "limit":
            return self._result("fail", f"The check {done.how}."), True
        if done.ending != "exit":
            return self._result("error", f"The check {how_it_ended(done, self.timeout_s)}.\n{printed}".strip()), False
        if done.ok:
            return self._result("pass", printed), True
        if lack := own_lack(printed, self.run, output, context):
            next_step = _IN_SETUP if case.repository else _BESIDE_BAKEOFF
            # Inconclusive: the work may have taken away what a setup installs, or only wrong answers may get this far.
            return self._result("error", f"The check could not start: {lack}. {next_step}\n{printed}"), False
        return self._result("fail", printed or f"The check {done.how} and printed nothing."), True

    def _result(self, outcome: Literal["pass", "fail", "error"], text: str) -> CheckResult:
        return self.error(text, text) if outcome == "error" else self.result(outcome == "pass", text, text)


@dataclass(frozen=True)
class _Work:
    """Work on a repository as a command sees it: tests and their settings are put back, unless they are the job."""

    output: Output
    tests: Output = field(default_factory=Output)  # laid over it
    good: Output = field(default_factory=Output)
    settings: Collection[str] = ()  # the files in which any test settings are to be those of `good`
    suite: Container[str] = ()

    @classmethod
    def of(cls, output: Output, check: Command, context: Context) -> "_Work":
        case = context.case
        # Hidden tests need the work, so a guard is proved without them.
        if not case.repository or (check.guard and output == Output()):
            return cls(output)
        fixture = own_good_fixture(case, context.comparison)
        good = fixture_output(fixture, case) if fixture else Output()
        script = os.path.normpath(script_of(check.run) or "")
        runner = [f"/{script}"] if _TEST_SCRIPT.search(script) and script in fetched(case.repository).tracked else []
        suite = suite_files(case, good, [*runner, *case.repository.test_paths])
        asked = {*case.expect_files, *(good.changed if all(name in suite for name in good.changed) else ())}
        # A patch's tests are not hidden ones. They stand in only for those that the work has changed too.
        is_hidden = bool(fixture and fixture.commit)
        given = {name for name in good.changed if name in suite and (is_hidden or name in output.changed)} - asked
        tests = with_hidden_tests(part_of(good, given.__contains__), case)
        known = fetched(case.repository).tracked

        def stays(name: str) -> bool:
            is_new_test = name not in known and is_named_as_test(name) and not case.hidden_tests_digest
            return name not in suite or name in asked or is_new_test

        settings = {*output.changed, *(good.changed if is_hidden else ())} - {*tests.changed}
        return cls(part_of(output, stays), tests, good, settings, suite)


def _is_the_works(name: str, output: Output, case: Case) -> bool:
    """Whether it was for the work to provide this file, so that a fault in it is the model's."""
    return os.path.normpath(name) in (*output.changed, *expected_work(case))
