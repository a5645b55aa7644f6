"""JSON Lines: an object on each line."""

import json
from pathlib import Path

from bakeoff.config.json_text import decode_json
from bakeoff.config.options import Json
from bakeoff.config.table_formats.records import AS_SPELLED, rows_of_records
from bakeoff.config.table_formats.rows import Columns, Row
from bakeoff.config.text import text_of
from bakeoff.errors import UserError


def read_jsonl(path: Path, columns: Columns) -> list[Row]:
    lines = enumerate(text_of(path).split("\n"), 1)
    records = ((n, _record(text, f"{columns.where}: line {n}")) for n, text in lines if text.strip())
    return rows_of_records(records, columns, "line")


def _record(text: str, where: str) -> dict[str, Json]:
    next_step = 'Write one object on each line, such as {"id": "1"}, with no commas between the lines.'
    if text.lstrip().startswith("["):
        next_step += " The name of a file that holds one array ends in .json."
    try:
        record = decode_json(text, AS_SPELLED)
    except json.JSONDecodeError as error:
        raise UserError(f"{where}: this is not valid JSON ({error.msg}: column {error.pos + 1}). {next_step}") from None
    except ValueError as error:
        raise UserError(f"{where}: {error}. Mend that line.") from None
    if not isinstance(record, dict):
        raise UserError(f"{where}: this is not a JSON object. {next_step}")
    return record
