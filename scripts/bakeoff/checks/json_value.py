"""The kind `json`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

from msgspec.structs import replace as amend

from bakeoff import limits
from bakeoff.checks.base import BadCheck, Context, NothingToRead, shown
from bakeoff.checks.embedded_json import find_json
from bakeoff.checks.json_fields import MISSING, Leniency, compare_fields
from bakeoff.checks.markup import marked_answer
from bakeoff.checks.output import Output
from bakeoff.checks.text import TextCheck
from bakeoff.config.check import CheckSource
from bakeoff.config.json_text import parse_json
from bakeoff.config.model import Case
from bakeoff.config.options import Json, option
from bakeoff.config.templates import Filler
from bakeoff.config.text import read_text
from bakeoff.errors import UserError
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault

_LISTED = 20


@dataclass(frozen=True, kw_only=True)
class JsonValue(TextCheck):
    """Passes when the text holds JSON that fits a schema, has the expected value, or both."""

    expected: Json = option(None, template=True)  # JSON text, once it is parsed
    schema: Json = None
    tolerance: float = option(0, minimum=0)
    bare: bool = False
    unordered: bool = False
    ignore: tuple[str, ...] = ()

    revision = 3

    @classmethod
    def parse(cls, options: dict[str, Any], source: CheckSource) -> Self:
        options = dict(options)
        if not isinstance(options.get("expected", ""), str):
            options["expected"] = json.dumps(options["expected"], ensure_ascii=False)
        if isinstance(name := options.get("schema"), str):
            text = read_text(source.folder / name, f"{source.where}: {name}", limits.YAML_BYTES)
            try:
                options["schema"] = json.loads(text)
            except (ValueError, RecursionError) as error:
                raise UserError(f"{source.where}: {name} is not valid JSON: {error}") from error
        return super().parse(options, source)

    def filled(self, filler: Filler) -> Self:
        """Placeholders inside JSON strings are filled one by one, since a quote in a value must not end the string."""
        try:
            written = json.loads(self.expected or "")
        except ValueError:
            return super().filled(filler)
        others, value = super(JsonValue, replace(self, expected=None)).filled(filler), filler.texts(written)
        if value == written:
            return replace(others, expected=self.expected)
        return replace(others, expected=json.dumps(value, ensure_ascii=False), from_row=True)

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        expected, found = self._wanted(), MISSING
        faults: list[tuple[str, str]] = []  # as the user and as the model are told them
        try:
            found = self._found(output, context.case)
        except NothingToRead as lack:
            faults.append((f"{lack} {lack.detail}".strip(), str(lack)))
        if found is not MISSING and self.schema is not None:
            from bakeoff.checks.json_schema import schema_faults

            faults += schema_faults(self.schema, found)
        fields: dict[str, bool] = {}
        if expected is not MISSING:
            fields, differences = compare_fields(expected, found, self._leniency)
            if found is not MISSING:
                faults += [(difference.output, difference.feedback) for difference in differences]
        more = [f"And {len(faults) - _LISTED} more."] if len(faults) > _LISTED else []
        told, feedback = ("\n".join([fault[side] for fault in faults[:_LISTED]] + more) for side in (0, 1))
        return amend(self.result(not faults, told or f"As expected: {shown(found)}.", feedback), fields=fields)

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        expected = self._wanted()
        if expected is MISSING and (self.tolerance or self.unordered or self.ignore):
            yield "warning", "tolerance, unordered and ignore do nothing without `expected`. Add it, or remove them."
        if expected is not MISSING and not self.tells_right_from_wrong:
            yield "warning", "`ignore` covers every expected field, so no value is compared. Shorten it."
        if self.schema is not None:
            yield from _schema_faults(json.dumps(self.schema))

    @property
    def has_answer_key(self) -> bool:
        return self.expected is not None or self.from_row

    @property
    def tells_right_from_wrong(self) -> bool:
        """Whether any value is compared."""
        if self.ignore:
            with suppress(BadCheck):
                if isinstance(expected := self._wanted(), dict) and expected:
                    return bool(compare_fields(expected, {}, self._leniency)[1])
        return self.expected is not None

    @property
    def expected_answer(self) -> str | None:
        return None if self.expected is None else str(self.expected)

    @property
    def _leniency(self) -> Leniency:
        return Leniency(self.ignore_case, self.tolerance, self.unordered, self.ignore)

    def _wanted(self) -> Json:
        """The expected value, or MISSING if the check has none."""
        try:
            return MISSING if self.expected is None else parse_json(self.expected)
        except ValueError as error:
            raise BadCheck(
                f"`expected` is {shown(self.expected)}, which is not valid JSON ({error}). Text needs double quotes."
            ) from None

    def _found(self, output: Output, case: Case) -> Json:
        text = self.text(output, case, untouched=self.bare)
        try:
            return parse_json(text) if self.bare else find_json(text if text[:1] in "[{" else marked_answer(text))
        except ValueError as error:
            alone = " with nothing around it" if self.bare else ""
            raise NothingToRead(
                f"{self.subject(output, case)} is not valid JSON{alone} ({error}).", f"Found {shown(text)}."
            ) from None


@lru_cache(maxsize=256)
def _schema_faults(text: str) -> list[Fault]:
    from bakeoff.checks.json_schema import weaknesses

    try:
        return [("warning", weakness) for weakness in weaknesses(json.loads(text))]
    except BadCheck as fault:
        return [("error", str(fault))]
