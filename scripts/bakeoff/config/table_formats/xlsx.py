"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from bakeoff import limits
from bakeoff.config.table_formats.cell_formats import as_shown
from bakeoff.config.table_formats.rows import HEAD, Columns, Line, Row, has_content
from bakeoff.errors import UserError

_LAST_ROW = 1_048_576  # Excel's own


def read_xlsx(path: Path, columns: Columns) -> list[Row]:
    """The one visible sheet that has the required columns."""
    sheets = {name: lines for name, lines in _sheets(path, columns).items() if lines}
    if not sheets:
        raise columns.empty()
    headers = {name: columns.header(lines[:HEAD]) for name, lines in sheets.items()}
    fitting = [name for name, header in headers.items() if header.complete]
    if not columns.required:  # then those fit that name most of the likely columns, if any does
        most = max(header.rank[0] for header in headers.values())
        fitting = [name for name, header in headers.items() if most and header.rank[0] == most]
    if len(fitting) > 1:
        raise UserError(
            f"{columns.where}: the sheets {fitting[0]!r} and {fitting[1]!r} both have the columns that are needed. "
            "Hide or delete the one that is not to be read."
        )
    name = max(fitting or headers, key=lambda name: headers[name].rank)
    rows = columns.rows(headers[name], sheets[name], surplus_cure=None)
    for row in rows:
        for column, value in row.values.items():
            if isinstance(value, _Unreadable):
                raise UserError(f"{columns.where}: line {row.line}, column {column!r}: {value}")
    return rows


class _Unreadable(str):
    """Why a cell has no text. It matters only if the cell turns out to be in the table."""


def _sheets(path: Path, columns: Columns) -> dict[str, list[Line]]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.TABLE_BYTES:
                most = limits.TABLE_BYTES // limits.MIB
                raise UserError(f"{columns.where}: unpacked, a workbook may have at most {most} MiB. Split it.")
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and extensions that are of no use here
            closing(load_workbook(path, read_only=True, data_only=True)) as values,
            closing(load_workbook(path, read_only=True)) as formulas,
        ):
            visible = [sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible"]
            return {name: _lines(values[name], formulas[name], columns) for name in visible}
    except (UserError, OSError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part causes
        raise UserError(
            f"{columns.where}: this is not a readable .xlsx workbook ({error}). "
            "Save it again as .xlsx, with no password, or as CSV."
        ) from None


def _lines(values: Any, formulas: Any, columns: Columns) -> list[Line]:
    lines: dict[int, list[str]] = {}
    blanks = set()
    for line, cells in _cells(values, columns):
        texts = [_text(cell) for cell in cells]
        # A formula that was never worked out looks like a blank; one that gave "" has the type "str".
        blanks |= {(line, cell.column) for cell in cells if _is_stored_blank(cell)}
        if has_content(texts):
            lines[line] = texts
            columns.limit(len(lines) - HEAD, 0)
    for line, cells in _cells(formulas, columns) if blanks else ():
        for cell in cells:
            if cell.data_type == "f" and (line, cell.column) in blanks:
                lines.setdefault(line, [""] * len(cells))[cell.column - 1] = _Unreadable(
                    "this formula has no saved result. Open the workbook in a spreadsheet program and save it."
                )
    return sorted(lines.items())


def _is_stored_blank(cell: Any) -> bool:
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "column")


def _cells(sheet: Any, columns: Columns) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # many programs write wrong ones
    seen = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        seen += len(cells)
        columns.limit(line if line > _LAST_ROW else 0, seen)
        yield line, cells


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    try:
        return as_shown(cell.value, cell.number_format or "General")
    except ValueError:
        return _Unreadable(
            f"cannot tell how the format {cell.number_format!r} shows this cell. "
            "Format the column as Text or General, or save the sheet as CSV."
        )
