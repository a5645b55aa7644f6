"""The kind `code`."""

import ast
import json
import re
import secrets
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace as amend

from bakeoff import limits
from bakeoff.checks.answer_code import code_in, compiles, does_something, forgotten_imports, names_needed, parsed
from bakeoff.checks.base import BadCheck, Context, Inconclusive, ProgramCheck, shown
from bakeoff.checks.layout import lay_out
from bakeoff.checks.output import Output, sole_expected_file
from bakeoff.checks.printed import how_it_ended, stable_text
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.config.text import text_if_any, text_of
from bakeoff.errors import UserError
from bakeoff.sandbox.case_commands import run_case_command
from bakeoff.sandbox.confinement import confinement
from bakeoff.sandbox.processes import Finished
from bakeoff.sandbox.scratch import scratch_folder
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault

_RUNNER = Path(__file__).resolve().with_name("code_runner.py")


@dataclass(frozen=True, kw_only=True)
class Code(ProgramCheck):
    """Passes when `before`, the answer's Python and `after` all run to their end, and print what `prints` says."""

    before: str = option("", template=True)
    after: str = option("", template=True)
    stdin: str = option("", template=True)
    prints: str | None = option(None, template=True)
    timeout_s: float = option(20, exclusiveMinimum=0, maximum=86400)

    revision = 2

    @property
    def tells_right_from_wrong(self) -> bool:
        return super().tells_right_from_wrong and (bool(self.after.strip()) or self.prints is not None)

    @property
    def expected_answer(self) -> str | None:
        return self.prints

    def lint(self, case: Case) -> Iterator[Fault]:
        if not parsed(self._before):
            yield "error", "`before` is not valid Python. It holds code that runs first, and not the question."
        if (tree := parsed(self.after)) is None:
            yield "error", "`after` is not valid Python, so every answer would fail."
        elif self.prints is None and not does_something(tree) and (self.from_row or self.after):
            names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
            call = f"{names[-1]}(...)" if names else "unittest.main()"
            yield "error", f"`after` runs no test, so wrong code would pass. End it with a call, such as {call}."

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        code = self._joined(self._code(output, context.case))
        unasked = self._unasked(context)
        job = {
            "parts": [("before", self._imports), *code, ("after", self.after)],
            "unasked": sorted(unasked),
            "is_script": self.prints is not None,
            "stdin": self.stdin,
            "files": output.changed,
            "token": secrets.token_hex(),
        }
        try:
            with scratch_folder() as scratch:
                lay_out(scratch, output, Output(), context)
                (scratch / "case").mkdir()
                # The row and the case folder hold the right answer, so the code is shown neither.
                done = run_case_command(
                    ["python", "-I", "-X", "utf8", str(_RUNNER)],
                    replace(context.case, row={}, folder=scratch / "case"),
                    context.comparison,
                    scratch=scratch,
                    answer=json.dumps(job),
                    timeout_s=self.timeout_s,
                    network=self.network,
                    pass_env=self.pass_env,
                    limits=self.limits,
                )
                report = _report(scratch / "given" / "report.json", str(job["token"]))
                result = self._result(done, report, context.case)
                told, feedback = (
                    stable_text(t, scratch, context, self.pass_env) for t in (result.output, result.feedback)
                )
        except UserError as error:
            return self.error(f"The check could not start: {error}")
        result = amend(result, output=told, feedback=feedback, confinement=confinement(context.comparison))
        # To choke on no work at all is no fault in a check, and a proof must not stop the run for it.
        if (report.get("in_doubt") if report else done.ending == "timeout") and output != Output():
            # Another answer may pass by happening to bind the name, which proves nothing.
            missed = unasked.intersection(re.findall(r"NameError: name '(\w+)'", f"{result.output}\n{done.stderr}"))
            if missed := _in_no_file(missed, context):
                return self.error(
                    f"`after` uses `{min(missed)}`, which the prompt never names. "
                    "Import or define it in `after`, or ask for it in the prompt."
                )
            raise Inconclusive(amend(result, outcome="error"))
        return result

    @cached_property
    def _imports(self) -> str:
        """Those that the tests forgot. Without them, only answers that happen to import the same would pass."""
        return forgotten_imports(self.after)

    @cached_property
    def _needs(self) -> frozenset[str]:
        return names_needed(self.after)

    def _unasked(self, context: Context) -> frozenset[str]:
        """The names that the tests need, and that stand in no message."""
        worded = context.case.messages_for(context.lane) if context.lane else ()
        sent = "\n".join([context.case.prompt, *(message.content for message in worded)])
        return self._needs - set(re.findall(r"\w+", sent))

    def _code(self, output: Output, case: Case) -> str:
        """The expected file, or else the Python in the answer."""
        if (name := sole_expected_file(case)) and name in output.files:
            return text_of(output.files[name].path, "replace")
        text = without_thinking(output.answer).replace("\r\n", "\n")
        return code_in(text, self._before, self.after, is_script=self.prints is not None)

    @property
    def _before(self) -> str:
        """With an empty body for a function that it only starts."""
        return self.before if parsed(self.before) else f"{self.before.rstrip()} pass"

    def _joined(self, code: str) -> list[tuple[str, str]]:
        """A whole function replaces the one that `before` starts, and a body completes it."""
        start = self.before.rstrip("\n")
        if not compiles(code):
            for body in (code, f"    {code}", textwrap.indent(code, "    ")):  # a server may strip the first line
                if start and compiles(whole := f"{start}\n{body}"):
                    return [("answer", whole)]
        return [("before", self._before), ("answer", textwrap.dedent(code))]

    def _result(self, done: Finished, report: dict[str, str] | None, case: Case) -> CheckResult:
        if done.ending == "unstarted":
            raise UserError(done.stderr)
        if report is None or done.ending == "limit":
            told = f"The code did not run to its end: it {how_it_ended(done, self.timeout_s)}."
            return self.result(False, f"{told}\n{done.stderr}", told)
        if (module := report.get("module")) and self._asks_for(module, case):
            raise BadCheck(f"it needs the module {module}, which bakeoff's Python lacks. Install it beside bakeoff.")
        if report.get("part") == "before":
            raise BadCheck(f"`before` does not run to its end.\n{report['told']}")
        if "part" in report:
            error, in_tests = report.get("error"), report["part"] == "after"
            told = f"The code {'fails its tests' if in_tests else 'does not run to its end'} ({error})."
            return self.result(
                False, f"{told}\n{report.get('told')}", f"{told}\n{'' if in_tests else report.get('told')}"
            )
        if self.prints is None:
            return self.result(True, "The code ran to its end.")
        told = f"Expected it to print {shown(self.prints)}, found {shown(done.stdout)}."
        return self.result(
            _lines(done.stdout) == _lines(self.prints), told, "The code does not print the right result."
        )

    def _asks_for(self, module: str, case: Case) -> bool:
        """A module that only the answer wants, or that it was to write, is the answer's fault."""
        if f"{module}.py" in case.expect_files:
            return False
        name = re.escape(module.partition(".")[0])
        given = f"{self._imports}{self.before}\n{self.after}\n{case.prompt}"
        return bool(re.search(rf"\b(?:import|from|[Uu]s(?:e|ing)) +`?(?i:{name})\b", given))


def _in_no_file(names: frozenset[str], context: Context) -> frozenset[str]:
    """Those that no file can have asked for. A repository or a picture may hold any name."""
    if not names or context.case.repository:
        return frozenset()
    for file in (*context.case.inputs, *(context.lane.skills if context.lane else ())):
        if (text := text_if_any(file.path)) is None:
            return frozenset()
        names -= set(re.findall(r"\w+", text))
    return names


def _report(path: Path, token: str) -> dict[str, str] | None:
    """None unless the runner wrote it: the code could have put anything there."""
    with suppress(OSError, ValueError, RecursionError):
        if not path.is_symlink() and path.is_file() and path.stat().st_size < limits.REPLY_BYTES:
            report = json.loads(path.read_bytes())
            return report if isinstance(report, dict) and report.get("token") == token else None
    return None


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip("\r\n").rstrip().splitlines()]
