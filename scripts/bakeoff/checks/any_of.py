"""What `equals`, `contains` and `number` share: an `expected` that may be a list, any value of which is right."""

import ast
import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from bakeoff.checks.text import TextCheck
from bakeoff.config.check import CheckSource
from bakeoff.config.model import Case
from bakeoff.config.options import Json, option
from bakeoff.store.results import Fault

_LONGEST_LITERAL = 100_000


@dataclass(frozen=True, kw_only=True)
class AnyOfCheck(TextCheck):
    """A check of text against one expected value, or against a list of them."""

    expected: Json = option(template=True, type=["string", "array"], items={"type": "string"}, minItems=1)
    any_of: bool | None = None  # whether a text that spells a list is one; by default, where it comes from a row

    @classmethod
    def parse(cls, options: dict[str, Any], source: CheckSource) -> Self:
        written = options["expected"]
        return super().parse(options | {"expected": tuple(written) if isinstance(written, list) else written}, source)

    @cached_property
    def listed(self) -> tuple[str, ...] | None:
        """The values that are not empty, if `expected` is a list."""
        if isinstance(self.expected, tuple):
            values = [value for text in self.expected for value in self._spelt_list(text) or [text]]
        elif not (values := self._spelt_list(self.expected)):
            return None
        return tuple(value.strip() for value in values if value.strip())

    @property
    def accepted(self) -> tuple[str, ...]:
        """Every text that is right. A list that came as text is also right as that text."""
        own = () if isinstance(self.expected, tuple) else (self.expected.strip(),)
        return (*(self.listed or ()), *own) or ("",)

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        if self.any_of is None and self.listed and isinstance(self.expected, str):
            yield (
                "error",
                "`expected` is a list. Add `any_of: true` if any one of its values is right. If the answer must be "
                "the whole list, use `kind: json` or `any_of: false`.",
            )

    @property
    def expected_answer(self) -> str | None:
        return " or ".join(self.listed) if self.listed else self.accepted[0]

    def _spelt_list(self, text: str) -> list[str]:
        is_list = self.from_row if self.any_of is None else self.any_of
        return values_in(text.strip()) if is_list and text.lstrip().startswith("[") else []


def values_in(text: str) -> list[str]:
    """Of a flat list, in JSON or as pandas writes one into a CSV file. Numbers keep their spelling."""
    values: Json = None
    try:
        values = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        with suppress(ValueError, SyntaxError, RecursionError, TypeError), warnings.catch_warnings(action="ignore"):
            # NumPy writes ['a' 'b'], which Python would read as ['ab'].
            is_plain = len(text) < _LONGEST_LITERAL and repr(literal := ast.literal_eval(text)) == text
            values = literal if is_plain else None
    return values if isinstance(values, list) and all(isinstance(value, str) for value in values) else []
