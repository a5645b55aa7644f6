"""Rendering a case's texts as sandboxed Jinja, with a row's cells as the variables."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, Undefined, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bakeoff import limits
from bakeoff.config.json_text import decode_json
from bakeoff.config.options import Json
from bakeoff.config.templates import WHOLE_ROW, Filler, column_named
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.words import one_line

_QUOTED = 60


class _Float(float):
    """A number that prints as it was spelled."""

    def __init__(self, spelling: str) -> None:
        self._spelling = spelling

    def __str__(self) -> str:
        return self._spelling


class _List(list[Json]):
    """A list that prints as its cell."""

    _cell = ""

    def __str__(self) -> str:
        return self._cell


class _Object(dict[str, Json]):
    """An object that prints as its cell."""

    _cell = ""

    def __str__(self) -> str:
        return self._cell


_DECODER = json.JSONDecoder(parse_float=_Float)


class Sandbox(ImmutableSandboxedEnvironment):
    """Jinja that gives the same text each time, and reads a table's cells as they are meant."""

    intercepted_binops = frozenset(["*", "**"])

    def getattr(self, obj: Any, attribute: str) -> Any:
        """`order.items` is the field, where there is one, and not the method."""
        return obj[attribute] if isinstance(obj, dict) and attribute in obj else super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        """In a CSV file an index is text, too."""
        if isinstance(obj, list | str) and isinstance(argument, str) and re.fullmatch(r"-?\d{1,9}", argument):
            argument = int(argument)
        return super().getitem(obj, argument)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        for one, other in ((left, right), (right, left)):
            if (
                isinstance(one, str | list | tuple)
                and isinstance(other, int)
                and len(one) * other > limits.PROMPT_BYTES
            ):
                raise ValueError("the result is too long")
        if operator == "**" and isinstance(left, int) and left.bit_length() * right > 10_000:
            raise ValueError("the power is too large")
        return super().call_binop(context, operator, left, right)


def _printed(value: Any) -> Any:
    """Python's own forms would differ from the table's, or hold an address that changes the key at every run."""
    if isinstance(value, str | Undefined | _Float | _List | _Object):
        return value
    if callable(value):
        raise ValueError("this is a function, and no value. Call it with ()")
    plain = list(value) if isinstance(value, Iterator) else value
    return "" if plain is None else json.dumps(plain, ensure_ascii=False, default=_listed)


def _listed(value: Any) -> list[Any]:
    return list(value)  # an undefined name raises its own error here


@cache
def _environment() -> Sandbox:
    environment = Sandbox(undefined=StrictUndefined, keep_trailing_newline=True, finalize=_printed)
    del environment.filters["random"], environment.globals["lipsum"]
    environment.filters["tojson"] = _to_json
    return environment


def _to_json(value: Any, indent: int | None = None, separators: tuple[str, str] | None = None) -> str:
    """Jinja's own is for HTML: it sorts keys, and escapes <, ' and every letter outside ASCII."""
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=separators, default=_listed)


@lru_cache(maxsize=1024)
def _compiled(text: str) -> tuple[Template, frozenset[str]]:
    tree = _environment().parse(text)
    names = frozenset(node.name for node in tree.find_all(nodes.Name) if node.ctx == "load")
    return _environment().from_string(tree), names


def rendered(template: Template, variables: Mapping[str, Json]) -> str:
    """Raises ValueError as soon as the text is longer than a prompt may be."""
    parts, length = [], 0
    for part in template.generate(variables):
        parts.append(part)
        if (length := length + len(part)) > limits.PROMPT_BYTES:
            raise ValueError(f"the result is longer than {limits.PROMPT_BYTES // limits.MIB} MiB")
    return "".join(parts)


def names_in(text: str) -> frozenset[str]:
    """The variables that a template reads. One that is not valid reads none."""
    try:
        return _compiled(text)[1]
    except (TemplateError, RecursionError):
        return frozenset()


@dataclass(frozen=True)
class JinjaFiller(Filler):
    """One row's values, for `template: jinja`."""

    typed: frozenset[str] = frozenset()  # the columns whose cell is a number or a truth value in the file

    def _rendered(self, template: str) -> str:
        if not re.search(r"\{[{%#]", template):
            return template
        try:
            compiled, names = _compiled(template)
            return rendered(compiled, self._variables(names))
        except Exception as error:  # a template can raise whatever Python can
            raise UserError(self._explained(error, template)) from None

    def stands_for_data(self, template: str) -> bool:
        return template.lstrip().startswith(("{{", "{%")) and template.rstrip().endswith(("}}", "%}"))

    def _variables(self, names: frozenset[str]) -> Mapping[str, Json]:
        found = {name: self._cell(column) for name in names if (column := column_named(name, self.values))}
        if WHOLE_ROW in names and WHOLE_ROW not in found:
            found[WHOLE_ROW] = {column: self._cell(column) for column in self.values}
        return found

    def _cell(self, column: str) -> Json:
        cell = self.values[column]
        if column in self.typed or cell.lstrip().startswith(("[", "{")):
            with suppress(ValueError):
                value = decode_json(cell, _DECODER)
                if isinstance(value, list | dict):
                    value = _List(value) if isinstance(value, list) else _Object(value)
                    value._cell = cell
                return value
        return cell

    def _explained(self, error: Exception, template: str) -> str:
        message = str(error).rstrip(".")
        line = getattr(error, "lineno", None)
        shown = one_line(template.split("\n")[line - 1] if line else template, _QUOTED)
        if missing := re.fullmatch(r"'(\w+)' is undefined", message):
            columns = f"The columns are: {', '.join(self.values)}" if self.values else "The case has no table"
            message = f'there is no column "{missing[1]}"{suggestion(missing[1], self.values)}. {columns}'
        return f'{self.where}: the Jinja template "{shown}" cannot be filled in: {message}.'
