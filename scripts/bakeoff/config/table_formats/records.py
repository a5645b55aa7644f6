"""From records with typed values, as JSON and Parquet hold them, to rows of text."""

import json
from collections.abc import Iterable
from dataclasses import replace

from bakeoff.config.json_text import whole_characters
from bakeoff.config.options import Json
from bakeoff.config.table_formats.rows import Columns, Row, has_content


class Spelled(str):
    """A number as it was spelled."""


def is_typed(value: Json) -> bool:
    """Whether it is a number or a truth value."""
    return type(value) in (Spelled, bool, int, float)


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    return found


AS_SPELLED = json.JSONDecoder(parse_float=Spelled, parse_int=Spelled, parse_constant=Spelled, object_pairs_hook=_object)


def rows_of_records(records: Iterable[tuple[int, dict[str, Json]]], columns: Columns, unit: str) -> list[Row]:
    """Each record comes with its number, which counts `unit`s. A key that a record lacks is an empty cell."""
    rows: list[Row] = []
    names_of: dict[tuple[str, ...], list[str]] = {}
    typed_sets: dict[frozenset[str], frozenset[str]] = {}  # one object for all rows that are alike
    blank: dict[str, str] = {}
    for number, record in records:
        cells = [cell_of(value) for value in record.values()]
        if not has_content(cells):
            continue
        keys = tuple(record)
        if keys not in names_of:
            names_of[keys] = columns.names(map(whole_characters, keys))
            columns.demand(names_of[keys], f"{unit} {number}")
            blank |= dict.fromkeys(names_of[keys], "")
        names = names_of[keys]
        typed = frozenset(n for n, value in zip(names, record.values(), strict=True) if is_typed(value))
        rows.append(Row(number, dict(zip(names, cells, strict=True)), unit, typed_sets.setdefault(typed, typed)))
        columns.limit(len(rows), len(rows) * len(blank))
    return [row if len(row.values) == len(blank) else replace(row, values={**blank, **row.values}) for row in rows]


def cell_of(value: Json) -> str:
    return "" if value is None else whole_characters(str(value) if isinstance(value, str) else _json_text(value))


def _json_text(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_json_text(key)}: {_json_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_json_text, value)) + "]"
    return value if isinstance(value, Spelled) else json.dumps(value, ensure_ascii=False)
