"""The kind `number`."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import product

from bakeoff.checks.any_of import AnyOfCheck
from bakeoff.checks.base import BadCheck, Context, NothingToRead, shortened, shown
from bakeoff.checks.markup import marked_answer
from bakeoff.checks.numerals import ARITHMETIC, answer_in, number_of, scales_named_in
from bakeoff.checks.output import Output
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.config.text import text_if_any
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault


@dataclass(frozen=True, kw_only=True)
class Number(AnyOfCheck):
    """Passes when the number that the text gives is the expected one."""

    tolerance: float = option(0, minimum=0)
    relative_tolerance: float = option(0, minimum=0, exclusiveMaximum=1)

    revision = 3

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        values, text = self._wanted(), self.text(output, context.case)
        subject = self.subject(output, context.case)
        margins = [f"{self.tolerance:g}"] * bool(self.tolerance)
        margins += [f"{self.relative_tolerance * 100:g}%"] * bool(self.relative_tolerance)
        wanted = f"Expected {self.expected_answer}" + (f" ± {' or '.join(margins)}" if margins else "")
        if self.listed and text == self.expected:
            return self.result(True, f"{wanted}, found {shortened(text)}.")
        found = answer_in(marked_answer(text))
        if found is None:
            raise NothingToRead(f"{subject} gives no number.", f"{wanted}, found {shown(text)}.")
        written = shortened(found.written)
        if found.value is None:
            fault = f"{written}, which is no plain number."
            return self.result(False, f"{wanted}, found {fault}", f"{subject} gives {fault}")
        readings = [ARITHMETIC.scaleb(found.value, found.scale)]
        # A word such as "million" is a factor, or else the unit that the request speaks in.
        if found.scale and any(found.scale in scales_named_in(text) for text in _request_texts(context.case)):
            readings.append(found.value)
        return self.result(
            any(close(*pair, self.tolerance, self.relative_tolerance) for pair in product(readings, values)),
            f"{wanted}, found {written}.",
            f"{subject} gives {written}, which is not correct.",
        )

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        self._wanted()

    def _wanted(self) -> list[Decimal]:
        values = []
        for written in self.listed or self.accepted:
            if (value := number_of(written)) is None:
                raise BadCheck(
                    f"`expected` is {shown(written)}, which is not a number. Write it like -1234.5, with no unit."
                )
            values.append(value)
        return values


def _request_texts(case: Case) -> Iterator[str]:
    yield case.prompt
    if loop := case.request.loop:
        yield from (*loop.turns, *loop.tool_results.values(), loop.user or "")
    yield from (text_if_any(file.path) or "" for file in case.inputs)


def close(found: Decimal, expected: Decimal, tolerance: float, relative: float = 0) -> bool:
    """In decimal arithmetic, where 1.01 is within 0.01 of 1. `relative` is a share of the expected value."""
    allowed = max(Decimal(repr(tolerance)), ARITHMETIC.multiply(Decimal(repr(relative)), expected.copy_abs()))
    return found == expected or ARITHMETIC.subtract(found, expected).copy_abs() <= allowed
