"""The rows of a log that is a table, as a stream of records. A cell that holds JSON stays text."""

import csv
import datetime
import math
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from bakeoff import limits
from bakeoff.config.options import Json
from bakeoff.config.table_formats.parquet import opened_parquet
from bakeoff.importers.logs.request import Skip

_HEAD = 10  # lines among which the header is looked for
_COLUMN = re.compile(r"\s*@?[A-Za-z][\w.]*( \w+)?\s*")
_BATCH = 64  # rows


def delimited_records(text: TextIO) -> Iterator[Json | Skip]:
    """CSV, with whichever separator it was saved. A row that does not fit the header is torn."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LOG_RECORD_CHARACTERS))
    lines = iter(lambda: text.readline(limits.LOG_RECORD_CHARACTERS), "")
    if not (head := list(islice(lines, _HEAD))):
        return
    start, separator = _header(head)
    rows = csv.reader(chain(head[start:], lines), delimiter=separator, skipinitialspace=separator != "\t")
    try:
        names = list(map(_name, next(rows)))
        for cells in filter(any, rows):
            fits = not any(cells[len(names) :]) and len(cells) >= len(names) - names[::-1].count("")
            is_text = all(cell.isascii() or not re.search("[\udc80-\udcff]", cell) for cell in cells)
            row = {name: cell or None for name, cell in zip(names, cells, strict=False)}
            yield row if fits and is_text else Skip.TORN
    except csv.Error:  # with an open quotation mark, the next row cannot be found
        yield Skip.TORN


def _name(cell: str) -> str:
    """As a program would write it: `Trace ID` is trace_id, and `traceId` stays."""
    name = "_".join(cell.split())
    return name.lower() if name[:1].isupper() else name


def _header(head: list[str]) -> tuple[int, str]:
    """The line and the separator that give most names of columns."""

    def names(place: tuple[int, str]) -> int:
        return sum(bool(_COLUMN.fullmatch(cell.replace('"', ""))) for cell in head[place[0]].split(place[1])[:500])

    first_row = next((n for n, line in enumerate(head) if "{" in line), len(head))
    return max(((n, separator) for n in range(max(1, first_row)) for separator in ",;\t|"), key=names)


def parquet_records(path: Path) -> Iterator[Json]:
    with opened_parquet(path, str(path)) as file:
        for batch in file.iter_batches(_BATCH, use_threads=False):
            for row in batch.to_pylist():
                yield {name: _plain(value) for name, value in row.items()}


def _plain(value: Any) -> Json:
    match value:
        case dict():  # a struct gives each row the fields of all rows, with null in those that it lacked
            return {str(key): _plain(item) for key, item in value.items() if item is not None}
        case [tuple(), *_]:  # a map
            return _plain(dict(value))
        case list():
            return [_plain(item) for item in value]
        case float() if math.isnan(value):
            return None
        case bytes():
            return value.decode(errors="replace")
        case datetime.datetime():
            return value.isoformat()
        case None | bool() | int() | float():
            return value
    return str(value)
