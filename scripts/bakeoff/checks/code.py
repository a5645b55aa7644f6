"""The kind `code`."""

import ast
import json
import re
import secrets
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import replace as amend

from bakeoff import limits
from bakeoff.checks.base import BadCheck, Context, ProgramCheck, shown
from bakeoff.checks.fences import fences
from bakeoff.checks.layout import lay_out
from bakeoff.checks.markup import marked_answer
from bakeoff.checks.output import Output, sole_expected_file
from bakeoff.checks.printed import stable_text
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.config.text import text_of
from bakeoff.errors import UserError
from bakeoff.sandbox.case_commands import run_case_command
from bakeoff.sandbox.confinement import confinement
from bakeoff.sandbox.processes import Finished
from bakeoff.sandbox.scratch import scratch_folder
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault

_RUNNER = Path(__file__).resolve().with_name("code_runner.py")
_PYTHON = ("", "python", "python3", "py")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


@dataclass(frozen=True, kw_only=True)
class Code(ProgramCheck):
    """Passes when `before`, the answer's Python and `after` all run to their end, and print what `prints` says."""

    before: str = option("", template=True)
    after: str = option("", template=True)
    stdin: str = option("", template=True)
    prints: str | None = option(None, template=True)
    timeout_s: float = option(20, exclusiveMinimum=0, maximum=86400)

    @property
    def tells_right_from_wrong(self) -> bool:
        return bool(self.after.strip()) or self.prints is not None

    @property
    def expected_answer(self) -> str | None:
        return self.prints

    def lint(self, case: Case) -> Iterator[Fault]:
        if self.before and not (_parsed(self.before) or _parsed(f"{self.before.rstrip()} pass")):
            yield "error", "`before` is not valid Python. It holds code that runs first, and not the question."
        if (tree := _parsed(self.after)) is None:
            yield "error", "`after` is not valid Python, so every answer would fail."
        elif self.prints is None and not runs_a_test(tree) and (self.from_row or self.after):
            names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
            call = f"{names[-1]}(...)" if names else "unittest.main()"
            yield "error", f"`after` runs no test, so wrong code would pass. End it with a call, such as {call}."

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        job = {
            "parts": [*self._joined(self._code(output, context.case)), ("after", self.after)],
            "is_script": self.prints is not None,
            "stdin": self.stdin,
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
                result = self._result(done, _report(scratch / "given" / "report.json", str(job["token"])), context.case)
                told, feedback = (
                    stable_text(t, scratch, context, self.pass_env) for t in (result.output, result.feedback)
                )
        except UserError as error:
            return self.error(f"The check could not start: {error}")
        return amend(result, output=told, feedback=feedback, confinement=confinement(context.comparison))

    def _code(self, output: Output, case: Case) -> str:
        """The expected file, or the answer's fenced Python without its examples of use, or else the whole answer."""
        if (name := sole_expected_file(case)) and name in output.files:
            return text_of(output.files[name].path, "replace")
        text = without_thinking(output.answer).replace("\r\n", "\n")
        if not (blocks := [one.content for one in fences(text) if one.language in _PYTHON]):
            if _parsed(text):
                return text
            text = marked_answer(text)
            return next((one.content for one in fences(text) if one.language in _PYTHON), text)
        trees = [(block, tree) for block in blocks if (tree := _parsed(block))]
        if self.prints is not None:
            return max([block for block, _ in trees] or blocks, key=len)
        return "\n".join(block for block, tree in trees if _defines(tree)) or blocks[0]

    def _joined(self, code: str) -> list[tuple[str, str]]:
        """A whole function replaces the one that `before` starts, and a body completes it."""
        start = self.before.rstrip("\n")
        if not _compiles(code):
            for body in (code, f"    {code}", textwrap.indent(code, "    ")):  # a server may strip the first line
                if start and _compiles(whole := f"{start}\n{body}"):
                    return [("answer", whole)]
        return [("before", start if _parsed(start) else f"{start} pass"), ("answer", textwrap.dedent(code))]

    def _result(self, done: Finished, report: dict[str, str] | None, case: Case) -> CheckResult:
        if done.ending == "unstarted":
            raise UserError(done.stderr)
        if report is None or done.ending == "limit":
            how = f"ran past its time limit of {self.timeout_s:g} s" if done.ending == "timeout" else done.how
            told = f"The code did not run to its end: it {how}."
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
        """A module that only the answer wants is the answer's fault."""
        name = re.escape(module.partition(".")[0])
        return bool(
            re.search(
                rf"\b(?:import|from|[Uu]s(?:e|ing)) +`?(?i:{name})\b", f"{self.before}\n{self.after}\n{case.prompt}"
            )
        )


def runs_a_test(tree: ast.Module) -> bool:
    """Whether it does more than define functions and constants."""
    steps = (node for statement in tree.body if not isinstance(statement, _DEFINITIONS) for node in ast.walk(statement))
    return any(isinstance(node, ast.Call | ast.Assert | ast.Raise) for node in steps)


def _parsed(source: str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
        return ast.parse(source)
    return None


def _compiles(source: str) -> bool:
    """Only the compiler refuses a `return` outside a function."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
        return bool(compile(source, "answer", "exec", dont_inherit=True))
    return False


def _defines(tree: ast.Module) -> bool:
    """Whether it is part of the solution, and no example that only calls it."""
    has_function = any(isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) for node in tree.body)
    return has_function or all(isinstance(node, ast.Import | ast.ImportFrom) for node in tree.body)


def _report(path: Path, token: str) -> dict[str, str] | None:
    """None unless the runner wrote it: the code could have put anything there."""
    with suppress(OSError, ValueError, RecursionError):
        if not path.is_symlink() and path.is_file() and path.stat().st_size < limits.REPLY_BYTES:
            report = json.loads(path.read_bytes())
            return report if isinstance(report, dict) and report.get("token") == token else None
    return None


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip("\r\n").rstrip().splitlines()]
