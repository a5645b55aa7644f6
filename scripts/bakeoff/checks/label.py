"""The kind `label`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from msgspec.structs import replace as amend

from bakeoff.checks.base import BadCheck, Context, shown
from bakeoff.checks.loose import loosely_equal, with_formatting_at_fault
from bakeoff.checks.markup import marked_answer
from bakeoff.checks.output import Output
from bakeoff.checks.text import TextCheck, comparable
from bakeoff.config.check import CheckSource, LabelKey
from bakeoff.config.model import Case
from bakeoff.config.options import Json, option
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault

_WRAPPING = " \n\"'`*.“”‘’"
_LONGEST = 100  # characters; a longer answer is prose, and is not stored a second time


@dataclass(frozen=True, kw_only=True)
class Label(TextCheck):
    """Passes when the text is the expected class. It records the class that was given, for a confusion table."""

    expected: Json = option(template=True)
    labels: tuple[str, ...] = ()
    min_recall: dict[str, float] = option(
        {}, keyed=False, additionalProperties={"type": "number", "minimum": 0, "maximum": 1}
    )
    ignore_case: bool = True
    loose: bool | None = None  # by default only quotes, bold type, a full stop and a model's own marks pass

    revision = 3

    @classmethod
    def parse(cls, options: dict[str, Any], source: CheckSource) -> Self:
        check = super().parse(options, source)
        if len(set(map(check._plain, check.labels))) < len(check.labels):
            raise UserError(f"{source.where}: labels: two of them are the same. List each once.")
        for label in check.min_recall if check.labels else ():
            if check._listed(label) is None:
                raise UserError(
                    f'{source.where}: min_recall: "{label}" is not one of the labels{suggestion(label, check.labels)}'
                )
        return check

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        expected, text = self._wanted(), self.text(output, context.case)
        readings = [
            self._spelt(text),
            self._spelt(text if self.loose is False else marked_answer(text).strip(_WRAPPING)),
        ]
        if self.loose:
            readings[1:1] = (label for label in (expected, *self.labels) if loosely_equal(label, text))
        known = (reading for reading in readings if reading == expected or reading in self.labels)
        found = next(known, None if self.labels or len(text) > _LONGEST else readings[-1])
        result = self.result(
            found == expected,
            f"Expected {shown(expected)}, found {shown(text)}.",
            f"{self.subject(output, context.case)} is not the right label, or holds more than the label.",
        )
        is_formatting = found != expected and found not in self.labels and loosely_equal(expected, text)
        if found == expected and expected not in (readings[0], self._spelt(marked_answer(text))):
            result = amend(result, passes_if_loose=True)  # production's own parser may not read through that
        return amend(with_formatting_at_fault(result) if is_formatting else result, label=found)

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        self._wanted()

    @property
    def says_if_formatting_counts(self) -> bool:
        return self.loose is not None

    @property
    def expected_answer(self) -> str | None:
        return str(self.expected)

    @property
    def label_key(self) -> LabelKey:
        floors = {self._spelt(label): floor for label, floor in self.min_recall.items()}
        return LabelKey(self._spelt(self.expected), self.labels, floors)

    def _wanted(self) -> str:
        if not self.expected.strip():
            raise BadCheck("`expected` is empty. Give the right label.")
        if self.labels and self._listed(self.expected) is None:
            hint = suggestion(self.expected, self.labels)
            raise BadCheck(f"The expected label {shown(self.expected)} is not one of `labels`{hint}.")
        return self._spelt(self.expected)

    def _plain(self, text: str) -> str:
        return comparable(text.strip(), self.ignore_case)

    def _listed(self, text: str) -> str | None:
        plain = self._plain(text)
        return next((label for label in self.labels if self._plain(label) == plain), None)

    def _spelt(self, text: str) -> str:
        """One spelling for all ways to write a label: the list's, if it is listed."""
        return self._listed(text) or self._plain(text)
