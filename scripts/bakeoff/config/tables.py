"""Tables as people save them: cases, recorded answers and review marks. Every value is text, as it was typed."""

from collections.abc import Sequence
from pathlib import Path

from bakeoff import limits
from bakeoff.config.table_formats.delimited import read_delimited
from bakeoff.config.table_formats.json_array import read_json
from bakeoff.config.table_formats.jsonl import read_jsonl
from bakeoff.config.table_formats.parquet import read_parquet
from bakeoff.config.table_formats.rows import Columns, Row
from bakeoff.config.table_formats.xlsx import read_xlsx
from bakeoff.errors import UserError

__all__ = ["Row", "read_table"]

READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".jsonl": read_jsonl,
    ".json": read_json,
    ".xlsx": read_xlsx,
    ".parquet": read_parquet,
}


def read_table(
    path: Path,
    required: Sequence[str] = (),
    where: str | None = None,
    optional: Sequence[str] = (),
    likely: Sequence[str] = (),
    *,
    keep_case: bool = False,
) -> list[Row]:
    """The rows that are not empty, with column names stripped and, unless they `keep_case`, casefolded.

    `required` columns must be there. They and the `optional` ones are also found as "Task Type" for task_type.
    The `likely` ones help to tell the header from a title, and the table from other sheets.
    `where` is the file's name in messages.
    """
    where = where or str(path)
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise UserError(f"{where}: a table's name must end in {', '.join(READERS)}. Save it in one of these formats.")
    try:
        if path.stat().st_size > limits.TABLE_BYTES:
            raise UserError(f"{where}: a table may have at most {limits.TABLE_BYTES // limits.MIB} MiB. Split it.")
        return reader(path, Columns(where, required, optional, likely, keep_case))
    except UnicodeDecodeError:
        raise UserError(
            f'{where}: this is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8") or .xlsx.'
        ) from None
    except OSError as error:
        raise UserError(f"{where}: cannot read this table: {error.strerror or error}. Check its path.") from None
