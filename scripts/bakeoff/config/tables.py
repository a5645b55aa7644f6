"""Tables as people save them: cases, recorded answers and review marks. Every value is text, as it was typed."""

import glob
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from bakeoff import limits
from bakeoff.config.table_formats.delimited import read_delimited
from bakeoff.config.table_formats.json_array import read_json
from bakeoff.config.table_formats.jsonl import read_jsonl
from bakeoff.config.table_formats.parquet import read_parquet
from bakeoff.config.table_formats.rows import Columns, Row
from bakeoff.config.table_formats.xlsx import read_xlsx
from bakeoff.errors import UserError

__all__ = ["FILE", "READERS", "Row", "read_table", "read_tables", "table_files"]

FILE = "file"

READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".jsonl": read_jsonl,
    ".json": read_json,
    ".xlsx": read_xlsx,
    ".parquet": read_parquet,
}


def table_files(folder: Path, written: str) -> dict[str, Path]:
    """The files of a `table` such as data/*.csv, by what tells them apart. One plain file has the name ""."""
    if not glob.has_magic(written) or (folder / written).exists():
        return {"": folder / written}
    root = folder.joinpath(*takewhile(lambda part: not glob.has_magic(part), Path(written).parts))
    paths = sorted(root.glob((folder / written).relative_to(root).as_posix()))
    tables = [path for path in paths if path.suffix.lower() in READERS and not path.name.startswith((".", "~$"))]
    stems = Counter(path.with_suffix("") for path in tables)
    return {
        (stem if stems[stem := path.with_suffix("")] == 1 else path).relative_to(root).as_posix(): path
        for path in tables
    }


def read_tables(
    files: Mapping[str, Path], where: str, required: Sequence[str], optional: Sequence[str], likely: Sequence[str]
) -> list[Row]:
    """The rows of `table_files`, each with all columns. Of several files, each one's name is the column `file`."""
    if "" in files:
        return read_table(files[""], required, where, optional, likely)
    if not files:
        raise UserError(f"{where}: no table has such a name. The path starts at the case folder.")
    rows: list[Row] = []
    limit, size = Columns(where, (), (), (), keep_case=False).limit, 0
    for name, path in files.items():
        if (size := size + (path.stat().st_size if path.exists() else 0)) > limits.TABLE_BYTES:
            raise UserError(f"{where}: the files may have at most {limits.TABLE_BYTES // limits.MIB} MiB together.")
        own = read_table(path, required, f"{where}: {name}", optional, likely)
        if own and FILE in own[0].values:
            raise UserError(f'{where}: {name}: the column "{FILE}" is kept for the file\'s name. Rename it.')
        rows += (replace(row, values={**row.values, FILE: name}, file=name) for row in own)
        limit(len(rows), 0)
    blank = dict.fromkeys((column for row in rows for column in row.values), "")
    limit(len(rows), len(rows) * len(blank))
    return [replace(row, values={**blank, **row.values}) for row in rows]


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
