"""Parquet, in which data sets are downloaded. It needs the extra `parquet`."""

import base64
import datetime
import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from bakeoff import limits
from bakeoff.config.options import Json
from bakeoff.config.table_formats.records import Spelled, rows_of_records
from bakeoff.config.table_formats.rows import Columns, Row
from bakeoff.errors import UserError

_BATCH = 64  # rows; a value that is stored once may be unpacked for each of them


@contextmanager
def opened_parquet(path: Path, where: str) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UserError(
            f"{where}: reading Parquet needs the extra `parquet`. Install it with: pip install pyarrow"
        ) from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise UserError(f"{where}: this is not a readable Parquet file ({error}). Download or save it again.") from None


def read_parquet(path: Path, columns: Columns) -> list[Row]:
    """Columns of bytes are left out, unless they are asked for. Then they read as base64."""
    with opened_parquet(path, columns.where) as file:
        columns.limit(file.metadata.num_rows, file.metadata.num_rows * len(file.schema_arrow))
        columns.demand(columns.names(names := _read_columns(file.schema_arrow, columns)), "the header")
        return rows_of_records(enumerate(_records(file, names, columns.where), 1), columns, "row")


def _read_columns(schema: Any, columns: Columns) -> list[str]:
    fields = (field for field in schema if field.name != "__index_level_0__")
    return [field.name for field in fields if not _holds_bytes(field.type) or columns.is_asked_for(field.name)]


def _holds_bytes(kind: Any) -> bool:
    return "binary" in str(kind).partition("<")[0] or any(
        _holds_bytes(kind.field(n).type) for n in range(kind.num_fields)
    )


def _records(file: Any, names: list[str], where: str) -> Iterator[dict[str, Json]]:
    size = 0
    for batch in file.iter_batches(_BATCH, columns=names, use_threads=False):
        if (size := size + batch.nbytes) > limits.TABLE_BYTES:
            raise UserError(f"{where}: unpacked, a table may have at most {limits.TABLE_BYTES // limits.MIB} MiB.")
        # As a Python float, the 32-bit 0.1 would read 0.10000000149011612.
        arrays = (array.cast("string").cast("float64") if array.type == "float32" else array for array in batch.columns)
        for values in zip(*(array.to_pylist() for array in arrays), strict=True):
            yield {name: _plain(value) for name, value in zip(batch.schema.names, values, strict=True)}


def _plain(value: Any) -> Json:
    match value:
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case float():
            return None if math.isnan(value) else Spelled(repr(value))
        case bytes():
            return base64.b64encode(value).decode()
        case Decimal():
            return Spelled(value)
        case datetime.date() | datetime.time():
            return value.isoformat()
        case None | bool() | int():
            return value
    return str(value)
