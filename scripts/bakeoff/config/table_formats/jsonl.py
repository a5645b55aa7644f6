"""JSON Lines: an object on each line."""

import json
from pathlib import Path

from bakeoff.config.json_text import decode_json, whole_characters
from bakeoff.config.options import Json
from bakeoff.config.table_formats.rows import Columns, Row, has_content
from bakeoff.errors import UserError


class _Number(str):
    """A number as it was spelled."""


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    return found


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number, object_pairs_hook=_object)


def read_jsonl(path: Path, columns: Columns) -> list[Row]:
    rows: list[Row] = []
    names_of: dict[tuple[str, ...], list[str]] = {}
    blank: dict[str, str] = {}
    with path.open(encoding="utf-8-sig") as file:
        for line, text in enumerate(file, 1):
            record = _record(text, f"{columns.where}: line {line}") if text.strip() else {}
            cells = [_cell(value) for value in record.values()]
            if not has_content(cells):
                continue
            keys = tuple(record)
            if keys not in names_of:
                names_of[keys] = columns.names(map(whole_characters, keys))
                columns.demand(names_of[keys], line)
                blank |= dict.fromkeys(names_of[keys], "")
            rows.append(Row(line, dict(zip(names_of[keys], cells, strict=True))))
            columns.limit(len(rows), len(rows) * len(blank))
    return [row if len(row.values) == len(blank) else Row(row.line, {**blank, **row.values}) for row in rows]


def _record(text: str, where: str) -> dict[str, Json]:
    next_step = 'Write one object on each line, such as {"id": "1"}, with no commas between the lines.'
    try:
        record = decode_json(text, _DECODER)
    except json.JSONDecodeError as error:
        raise UserError(f"{where}: this is not valid JSON ({error.msg}: column {error.pos + 1}). {next_step}") from None
    except ValueError as error:
        raise UserError(f"{where}: {error}. Mend that line.") from None
    if not isinstance(record, dict):
        raise UserError(f"{where}: this is not a JSON object. {next_step}")
    return record


def _cell(value: Json) -> str:
    return "" if value is None else whole_characters(str(value) if isinstance(value, str) else _json_text(value))


def _json_text(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_json_text(key)}: {_json_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_json_text, value)) + "]"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
