"""The kind `python`."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bakeoff.checks.base import BadCheck, Context, Inconclusive, ProgramCheck
from bakeoff.checks.output import Output
from bakeoff.checks.printed import stable_text
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.chat_form import chat_messages
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.errors import UserError
from bakeoff.sandbox.confinement import confinement
from bakeoff.sandbox.functions import interpreter_for
from bakeoff.sandbox.processes import PassedLimit, ServiceError
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault

_ON_ANY_ANSWER = ("ImportError", "ModuleNotFoundError", "NameError")


@dataclass(frozen=True, kw_only=True)
class PythonFunction(ProgramCheck):
    """Calls a function of the user's, which returns a bool or a score from 0 to 1, alone or with a reason."""

    call: str = option(
        pattern=r"^[^:]+\.py:[^\W\d]\w*$", description="a file and its function, as in checks.py:coverage"
    )
    min_score: float = option(1, minimum=0, maximum=1)

    @property
    def command(self) -> tuple[str, ...]:
        return "python", f"{{case}}/{self.call.rpartition(':')[0]}"

    def lint(self, case: Case) -> Iterator[Fault]:
        if not (case.folder / (file := self.call.rpartition(":")[0])).is_file():
            yield "error", f"there is no file {file}. Mend the path, which starts at the case folder."

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        try:
            outcome = self._call(output, context)
        except TimeoutError:
            raise Inconclusive(self.error(f"The check ran past its time limit of {self.timeout_s:g} s.")) from None
        except UserError as error:
            return self.error(f"The check could not start: {error}")
        except PassedLimit as error:
            return self.result(False, f"The check {error}", f"The check {error}")
        except ServiceError as error:
            return self.error(stable_text(f"{self.call} {error}", None, context, self.pass_env))
        return replace(self._result(outcome, output), confinement=confinement(context.comparison))

    def _call(self, output: Output, context: Context) -> dict[str, Any]:
        case = context.case
        with (
            interpreter_for(
                self.call, case, context.comparison, self.network, self.pass_env, self.limits
            ) as interpreter,
            interpreter.folder() as folder,
        ):
            given = {
                "answer": without_thinking(output.answer),
                "row": dict(case.row),
                "messages": chat_messages(output.conversation(case, context.lane)),
                "files": _lay_out(output, case, folder),
                "folder": str(folder),
            }
            outcome = interpreter.call(given, self.timeout_s)
            reason = outcome.get("reason", "").replace(str(folder), f"{interpreter.scratch}/work")
            return outcome | {"reason": stable_text(reason, interpreter.scratch, context, self.pass_env)}

    def _result(self, outcome: dict[str, Any], output: Output) -> CheckResult:
        reason = outcome["reason"]
        if "misuse" in outcome:
            raise BadCheck(f"{self.call} returned {outcome['misuse']}. Return a bool or a number from 0 to 1.")
        if "exception" in outcome:
            # To choke on no work at all is no fault in a check, and a proof must not stop the run for it.
            if output == Output() and outcome["exception"] not in _ON_ANY_ANSWER:
                return self.result(False, reason)
            raise Inconclusive(self.error(reason, reason.rpartition("\n")[2]))
        if isinstance(value := outcome["value"], bool):
            return self.result(value, reason or f"{self.call} returned {value}.", reason)
        scored = f"Scored {value:.3g}, and {self.min_score:g} is needed."
        return self.result(value >= self.min_score, f"{scored} {reason}".strip(), reason, value)


def _lay_out(output: Output, case: Case, folder: Path) -> list[str]:
    """Copies the inputs and the output's files into the folder, and returns the names of the latter."""
    sources = {f"inputs/{file.name}": file.path for file in case.inputs}
    for name, source in (sources | {name: file.path for name, file in output.files.items()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    if name := output.answer_file or "":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(output.answer_as_file().encode(errors="replace"))
    return [*output.files, *filter(None, [name])]
