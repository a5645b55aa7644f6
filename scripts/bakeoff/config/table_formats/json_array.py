"""A .json file: an array of objects, alone or as the one such array in an object."""

import json
from pathlib import Path

from bakeoff.config.json_text import decode_json
from bakeoff.config.options import Json
from bakeoff.config.table_formats.jsonl import read_jsonl
from bakeoff.config.table_formats.records import AS_SPELLED, rows_of_records
from bakeoff.config.table_formats.rows import Columns, Row
from bakeoff.config.text import text_of
from bakeoff.errors import UserError

_FORM = 'Write an array of objects, such as [{"input": "..."}].'


def read_json(path: Path, columns: Columns) -> list[Row]:
    text = text_of(path)
    if not text.strip():
        raise UserError(f"{columns.where}: this table is empty. {_FORM}")
    try:
        document = decode_json(text, AS_SPELLED)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text.lstrip().startswith("{"):  # data set libraries name JSON Lines .json
            return read_jsonl(path, columns)
        raise UserError(
            f"{columns.where}: line {error.lineno}: this is not valid JSON ({error.msg}: column {error.colno}). {_FORM}"
        ) from None
    except ValueError as error:
        raise UserError(f"{columns.where}: {error}. Mend the file.") from None
    records = _records(document, columns.where)
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise UserError(f"{columns.where}: row {number}: this is not a JSON object. {_FORM}")
    return rows_of_records(enumerate(records, 1), columns, "row")


def _records(document: Json, where: str) -> list[Json]:
    if isinstance(document, list):
        return document
    parts = document.items() if isinstance(document, dict) else ()
    arrays = {key: part for key, part in parts if isinstance(part, list) and part and isinstance(part[0], dict)}
    if len(arrays) > 1:
        raise UserError(f"{where}: this holds several tables ({', '.join(list(arrays)[:5])}). Keep one in the file.")
    if not arrays:
        raise UserError(f"{where}: this holds no table. {_FORM}")
    return next(iter(arrays.values()))
