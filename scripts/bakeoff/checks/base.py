"""What every kind of check provides, and what it is given."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, cast

from bakeoff.checks.output import Output
from bakeoff.config.check import CheckSpec
from bakeoff.config.lane import VARIABLE_NAME, Lane
from bakeoff.config.model import Case, Comparison
from bakeoff.config.options import Json, option
from bakeoff.harnesses.base import Caller
from bakeoff.limits import CHECK_LIMITS
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault

_SHOWN = 300
_LIMITS = {name: {"type": "number", "exclusiveMinimum": 0, "maximum": 1_000_000} for name in CHECK_LIMITS}


@dataclass(frozen=True)
class Context:
    """What a check may know beside the output."""

    case: Case
    comparison: Comparison
    lane: Lane | None = None  # None for a fixture
    caller: Caller | None = None  # None where nothing may be bought


class BadCheck(Exception):
    """The check is written so that it can judge no answer. The text says how to mend it."""


class NothingToRead(Exception):
    """The output lacks what the check reads. The text goes to the model; `detail` is for the user alone."""

    def __init__(self, feedback: str, detail: str = "") -> None:
        super().__init__(feedback)
        self.detail = detail


class Inconclusive(Exception):
    """A check died or ran out of time, which may be its own fault or the answer's. Its good fixture decides."""

    def __init__(self, result: CheckResult) -> None:
        super().__init__(result.output)
        self.result = result


@dataclass(frozen=True, kw_only=True)
class Check(CheckSpec, ABC):
    """A kind of check: a frozen, keyword-only dataclass whose fields are its options."""

    revision: ClassVar[int] = 1  # raise it when the kind is corrected, so that stored answers are checked again

    @abstractmethod
    def evaluate(self, output: Output, context: Context) -> CheckResult:
        """Gives the verdict on one output. It may raise BadCheck, NothingToRead or Inconclusive."""

    def lint(self, case: Case) -> Iterable[Fault]:
        """Mistakes in how it is written. A BadCheck counts as an error."""
        return ()

    def file_read(self, case: Case) -> str | None:
        """The file of the output that it reads, if it is known to read one."""
        return None

    def result(self, passed: bool, output: str, feedback: str = "", score: float | None = None) -> CheckResult:
        """A pass or a fail. `feedback` is what a retry is told, so it must say nothing of the expected answer."""
        outcome: Literal["pass", "fail"] = "pass" if passed else "fail"
        told = "" if passed else feedback
        return CheckResult(kind=self.kind, name=self.label, outcome=outcome, output=output, feedback=told, score=score)

    def error(self, output: str, feedback: str = "") -> CheckResult:
        """No verdict. It is not held against the answer, and the check runs again next time."""
        return CheckResult(kind=self.kind, name=self.label, outcome="error", output=output, feedback=feedback)


@dataclass(frozen=True, kw_only=True)
class ProgramCheck(Check, ABC):
    """A kind of check that runs the user's own code, confined."""

    timeout_s: float = option(60, exclusiveMinimum=0, maximum=86400)
    network: bool = False
    pass_env: tuple[str, ...] = option((), items=VARIABLE_NAME)
    limits: Mapping[str, float] = option({}, properties=_LIMITS, additionalProperties=False)

    runs_code = True

    @property
    def passed_variables(self) -> tuple[str, ...]:
        return self.pass_env

    @property
    def tells_right_from_wrong(self) -> bool:
        """A program that production runs too has no right answer to go by, unless it is a repository's tests."""
        return self.runs_suite or not self.in_production


def checks_of(case: Case) -> tuple[Check, ...]:
    """A case's checks. The loader knows them only as `CheckSpec`, but it makes no other kind."""
    return cast(tuple[Check, ...], case.checks)


def shown(value: Json) -> str:
    """A value on one line, cut in the middle if it is long."""
    return shortened(json.dumps(value, ensure_ascii=False))


def shortened(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} … {text[-_SHOWN // 2 :]}"
