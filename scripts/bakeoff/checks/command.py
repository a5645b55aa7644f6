"""The check that runs a program on the work. Its exit code alone decides."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bakeoff import limits
from bakeoff.checks.base import Check, Context, Inconclusive
from bakeoff.checks.command_lint import command_faults
from bakeoff.checks.output import Output
from bakeoff.config.lane import VARIABLE_NAME
from bakeoff.config.model import Case, Comparison
from bakeoff.config.options import option
from bakeoff.errors import UserError
from bakeoff.sandbox.case_commands import case_command, run_case_command
from bakeoff.sandbox.confinement import confinement
from bakeoff.sandbox.processes import Finished
from bakeoff.sandbox.programs import script_of
from bakeoff.sandbox.scratch import scratch_folder
from bakeoff.sandbox.workspace import Workspace
from bakeoff.store.records import CheckResult
from bakeoff.store.redaction import Redactor
from bakeoff.store.results import Fault


@dataclass(frozen=True, kw_only=True)
class Command(Check):
    """Passes when a program, run on the output, exits 0."""

    run: tuple[str, ...] = option(template=True, format="command", minItems=1)  # with `python` and {case} still in it
    timeout_s: float = option(60, exclusiveMinimum=0, maximum=86400)
    network: bool = False
    pass_env: tuple[str, ...] = option((), items=VARIABLE_NAME)

    runs_code = True

    @property
    def command(self) -> tuple[str, ...]:
        return self.run

    @property
    def passed_variables(self) -> tuple[str, ...]:
        return self.pass_env

    def lint(self, case: Case) -> Iterator[Fault]:
        return command_faults(self.run, case)

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        return _check(self, output, context)


def _check(check: Command, output: Output, context: Context) -> CheckResult:
    case, comparison = context.case, context.comparison
    with scratch_folder() as scratch:

        def result(outcome: Literal["pass", "fail", "error"], printed: str) -> CheckResult:
            printed = Redactor.for_variables(check.pass_env).text(printed)
            printed = _shortened(_without_paths(printed, scratch, case, comparison))
            return CheckResult(
                kind=check.kind,
                name=check.label,
                outcome=outcome,
                output=printed,
                feedback=printed if outcome != "pass" else "",
                confinement=confinement(),
            )

        try:
            folder = _lay_out(scratch, output, case, comparison)
            command = case_command(check.run, case)
            script = script_of(command)
            if script and not os.path.lexists(folder / script):
                if _is_the_works(script, output, case):
                    return result("fail", f"{script} is missing.")
                hint = (
                    f" To run the case's own file, write {{case}}/{script}." if (case.folder / script).exists() else ""
                )
                return result("error", f"The check could not start: there is no file {script}.{hint}")
            done = run_case_command(
                check.run,
                case,
                comparison,
                scratch=scratch,
                answer=output.answer,
                timeout_s=check.timeout_s,
                network=check.network,
                merge=True,
                messages=output.conversation(case, context.lane),
                pass_env=check.pass_env,
            )
        except UserError as error:
            return result("error", f"The check could not start: {error}")
        if done.ending == "unstarted" or _lacks_module(command, done, output, case):
            if _is_the_works(command[0], output, case):
                return result("fail", done.output_tail)
            return result("error", f"The check could not start: {done.output_tail}")
        if done.ending != "exit":
            how = f"ran past its time limit of {check.timeout_s:g} s" if done.ending == "timeout" else done.how
            raise Inconclusive(result("error", f"The check {how}.\n{done.stdout}"))
        if done.ok:
            return result("pass", done.stdout)
        return result("fail", done.stdout.strip() or f"The check {done.how} and printed nothing.")


def _lay_out(scratch: Path, output: Output, case: Case, comparison: Comparison) -> Path:
    workspace = Workspace(scratch, case, comparison)
    workspace.delete(output.deleted)
    for name, file in output.files.items():
        workspace.copy_in(name, file.path, file.executable)
    if output.answer_file:
        content = output.answer_as_file().encode(errors="replace")
        path = workspace.vacate(output.answer_file)
        path.write_bytes(content)
        path.chmod(0o755 if content.startswith(b"#!") else 0o644)
    if case.repository and (tests := case.repository.hidden_tests):
        for path in sorted(tests.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                workspace.copy_in(path.relative_to(tests).as_posix(), path)
    return workspace.folder


def _is_the_works(name: str, output: Output, case: Case) -> bool:
    """Whether it was for the worker to provide this file, so that a fault in it is the model's."""
    name = os.path.normpath(name)
    if name in (*case.expect_files, *output.files, *output.deleted):
        return True
    good = (fixture.path for fixture in case.fixtures if fixture.expect == "pass")
    return not name.startswith("/") and any((folder / name).exists() for folder in good)


def _lacks_module(command: list[str], done: Finished, output: Output, case: Case) -> bool:
    if command[:2] != [sys.executable, "-m"] or not done.stdout.startswith(f"{sys.executable}: No module named"):
        return False
    stem = command[2].replace(".", "/")
    return not any(_is_the_works(name, output, case) for name in (f"{stem}.py", f"{stem}/__main__.py"))


def _without_paths(printed: str, scratch: Path, case: Case, comparison: Comparison) -> str:
    """A retry is keyed by this text, which must not depend on where the check ran or where the project lies."""
    names = {
        f"{scratch}/work/": "",
        f"{scratch}/work": ".",
        f"{scratch}/given/": "",
        str(scratch): "{scratch}",
        sys.executable: "python",
        **dict.fromkeys((f"{sys.prefix}/lib/", f"{sys.base_prefix}/lib/"), "{python}/lib/"),
        **dict.fromkeys((str(comparison.project.absolute()), str(comparison.project.resolve())), "{project}"),
        **dict.fromkeys((str(case.folder.absolute()), str(case.folder.resolve())), "{case}"),
    }
    for path in sorted(names.keys() - {"/"}, key=len, reverse=True):
        printed = printed.replace(path, names[path])
    return printed


def _shortened(printed: str) -> str:
    """Test runners put the first failure at the top and their summary at the end."""
    printed = printed.strip()
    half = limits.CHECK_OUTPUT_CHARACTERS // 2 - 10
    return printed if len(printed) <= limits.CHECK_OUTPUT_CHARACTERS else f"{printed[:half]}\n[...]\n{printed[-half:]}"
