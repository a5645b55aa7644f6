"""The check that runs a program on the work. Its exit code alone decides."""

import os
import sys
from pathlib import Path
from typing import Literal

from bakeoff import limits
from bakeoff.checks.work import Inconclusive, Work
from bakeoff.comparison.model import Case, Check, Comparison
from bakeoff.errors import UserError
from bakeoff.evidence.records import CheckResult
from bakeoff.workers.case_commands import case_command, run_case_command
from bakeoff.workers.processes import Finished
from bakeoff.workers.programs import script_of
from bakeoff.workers.sandbox import confinement
from bakeoff.workers.scratch import scratch_folder
from bakeoff.workers.workspace import Workspace


def check_command(check: Check, work: Work, case: Case, comparison: Comparison) -> CheckResult:
    with scratch_folder() as scratch:

        def result(outcome: Literal["pass", "fail", "error"], output: str) -> CheckResult:
            output = _shortened(_without_paths(output, scratch, case, comparison))
            return CheckResult(
                kind=check.kind,
                name=check.name or check.kind,
                outcome=outcome,
                output=output,
                feedback=output if outcome != "pass" else "",
                confinement=confinement(),
            )

        try:
            folder = _lay_out(scratch, work, case, comparison)
            command = case_command(check.run, case)
            script = script_of(command)
            if script and not os.path.lexists(folder / script):
                if _is_the_works(script, work, case):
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
                answer=work.answer,
                timeout_s=check.timeout_s,
                network=check.network,
                merge=True,
            )
        except UserError as error:
            return result("error", f"The check could not start: {error}")
        if done.ending == "unstarted" or _lacks_module(command, done, work, case):
            if _is_the_works(command[0], work, case):
                return result("fail", done.last_words)
            return result("error", f"The check could not start: {done.last_words}")
        if done.ending != "exit":
            how = f"ran past its time limit of {check.timeout_s:g} s" if done.ending == "timeout" else done.how
            raise Inconclusive(result("error", f"The check {how}.\n{done.stdout}"))
        if done.ok:
            return result("pass", done.stdout)
        return result("fail", done.stdout.strip() or f"The check {done.how} and printed nothing.")


def _lay_out(scratch: Path, work: Work, case: Case, comparison: Comparison) -> Path:
    workspace = Workspace(scratch, case, comparison)
    workspace.delete(work.deleted)
    for name, file in work.files.items():
        workspace.copy_in(name, file.path, file.executable)
    if work.answer_file:
        content = work.answer_as_file().encode(errors="replace")
        path = workspace.vacate(work.answer_file)
        path.write_bytes(content)
        path.chmod(0o755 if content.startswith(b"#!") else 0o644)
    if case.repository and (tests := case.repository.hidden_tests):
        for path in sorted(tests.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                workspace.copy_in(path.relative_to(tests).as_posix(), path)
    return workspace.folder


def _is_the_works(name: str, work: Work, case: Case) -> bool:
    """Whether it was for the worker to provide this file, so that a fault in it is the model's."""
    name = os.path.normpath(name)
    if name in (*case.expect_files, *work.files, *work.deleted):
        return True
    good = (fixture.path for fixture in case.fixtures if fixture.expect == "pass")
    return not name.startswith("/") and any((folder / name).exists() for folder in good)


def _lacks_module(command: list[str], done: Finished, work: Work, case: Case) -> bool:
    if command[:2] != [sys.executable, "-m"] or not done.stdout.startswith(f"{sys.executable}: No module named"):
        return False
    stem = command[2].replace(".", "/")
    return not any(_is_the_works(name, work, case) for name in (f"{stem}.py", f"{stem}/__main__.py"))


def _without_paths(output: str, scratch: Path, case: Case, comparison: Comparison) -> str:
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
        output = output.replace(path, names[path])
    return output


def _shortened(output: str) -> str:
    """Test runners put the first failure at the top and their summary at the end."""
    output = output.strip()
    half = limits.CHECK_OUTPUT_CHARACTERS // 2 - 10
    return output if len(output) <= limits.CHECK_OUTPUT_CHARACTERS else f"{output[:half]}\n[...]\n{output[-half:]}"
