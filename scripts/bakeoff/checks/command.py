"""The check that runs a program on the work. Its exit code alone decides."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from msgspec.structs import replace

from bakeoff.checks.base import Context, Inconclusive, ProgramCheck
from bakeoff.checks.command_lint import command_faults
from bakeoff.checks.lacks import expected_work, own_lack
from bakeoff.checks.layout import hidden_tests, lay_out, noting_tests, part_of
from bakeoff.checks.output import Output
from bakeoff.checks.printed import stable_text
from bakeoff.checks.thinking import without_special_thinking
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.config.suite_files import is_suite_file
from bakeoff.errors import UserError
from bakeoff.sandbox.case_commands import case_command, run_case_command
from bakeoff.sandbox.confinement import confinement
from bakeoff.sandbox.programs import script_of
from bakeoff.sandbox.repository import fetched
from bakeoff.sandbox.scratch import scratch_folder
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault
from bakeoff.words import listed

_TEST_RUNNER = re.compile(r"\b(?:pytest|unittest|test|jest|vitest|mocha|rspec)\b(?![/.])")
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
        case, repository = context.case, context.case.repository
        test_paths = repository.test_paths if repository else ()
        try:
            fix = next((fixture for fixture in case.fixtures if fixture.commit), None)
            # Hidden tests need the work, so a guard is proved without them.
            tests = Output() if self.guard and output == Output() else hidden_tests(case, fix, test_paths)
            result, is_conclusive = self._run(output, tests, context)
            if result.outcome == "fail" and (own := self._own_tests(output, tests, case, result.output)):
                without, _ = self._run(part_of(output, lambda name: name not in own), tests, context)
                if without.outcome == "pass":
                    result = replace(without, output=f"Passes without its own {listed(own)}.\n{without.output}")
            result = noting_tests(result, output, case, test_paths)
        except UserError as error:
            return self.error(stable_text(f"The check could not start: {error}", None, context, self.pass_env))
        if not is_conclusive:
            raise Inconclusive(result)
        return result

    def _run(self, output: Output, tests: Output, context: Context) -> tuple[CheckResult, bool]:
        """The result, and whether it is conclusive."""
        case = context.case
        with scratch_folder() as scratch:
            folder = lay_out(scratch, output, tests, context).folder
            command = case_command(self.run, case)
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
            )
            printed = stable_text(done.stdout or done.stderr, scratch, context, self.pass_env)
        if done.ending == "unstarted":
            if _is_the_works(command[0], output, case):
                return self._result("fail", printed), True
            raise UserError(printed)
        if done.ending != "exit":
            how = f"ran past its time limit of {self.timeout_s:g} s" if done.ending == "timeout" else done.how
            return self._result("error", f"The check {how}.\n{printed}".strip()), False
        if done.ok:
            return self._result("pass", printed), True
        if lack := own_lack(printed, self.run, output, context):
            next_step = _IN_SETUP if case.repository else _BESIDE_BAKEOFF
            # Inconclusive: the work may have taken away what a setup installs, or only wrong answers may get this far.
            return self._result("error", f"The check could not start: {lack}. {next_step}\n{printed}"), False
        return self._result("fail", printed or f"The check {done.how} and printed nothing."), True

    def _result(self, outcome: Literal["pass", "fail", "error"], text: str) -> CheckResult:
        result = self.error(text, text) if outcome == "error" else self.result(outcome == "pass", text, text)
        return replace(result, confinement=confinement())

    def _own_tests(self, output: Output, tests: Output, case: Case, printed: str) -> list[str]:
        """The tests that the work added beside hidden ones and that the runner speaks of. Nobody asked for them."""
        if not (case.repository and tests.files and _TEST_RUNNER.search(" ".join(self.run))):
            return []
        given = {*fetched(case.repository).tracked, *tests.files, *case.expect_files}
        added = (name for name in output.files if name not in given and is_suite_file(name, case.repository.test_paths))
        return [name for name in added if PurePosixPath(name).stem in printed]


def _is_the_works(name: str, output: Output, case: Case) -> bool:
    """Whether it was for the work to provide this file, so that a fault in it is the model's."""
    return os.path.normpath(name) in (*output.changed, *expected_work(case))
