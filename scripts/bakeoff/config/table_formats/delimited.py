"""CSV and TSV, with whichever separator they were saved."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from bakeoff import limits
from bakeoff.config.table_formats.rows import HEAD, Columns, Line, Row, has_content
from bakeoff.config.text import text_of
from bakeoff.errors import UserError

_NAMED_SEPARATOR = re.compile(r'"?sep=([^\n"])"?[,;\t]*\n', re.IGNORECASE)


class _BadQuote(UserError):
    """A quote that is not closed, or that stands where none may."""


def read_delimited(path: Path, columns: Columns) -> list[Row]:
    text = text_of(path)
    if "\0" in text[:100]:
        raise UserError(f"{columns.where}: this holds NUL characters, so it is not UTF-8 text. Save it as UTF-8.")
    csv.field_size_limit(limits.TABLE_BYTES)
    separators = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    if text.lstrip().startswith("```"):  # pasted from a chat; the opening line passes for a title
        text = text.rstrip().removesuffix("\n```")
    if named := _NAMED_SEPARATOR.match(text):
        separators, text = named[1], text[named.end() - 1 :]
    file = io.StringIO(text)

    def lines(first: int, **dialect: Any) -> Iterator[Line]:
        file.seek(0)
        reader = csv.reader(islice(file, first - 1, None), **dialect)
        line = first
        try:
            for cells in reader:
                if has_content(cells):
                    yield line, cells
                line = first + reader.line_num
        except csv.Error:
            raise _BadQuote(
                f"{columns.where}: line {line}: a cell opens with a quotation mark and does not end with one. "
                'Put the whole cell in quotation marks and double those inside it: "She said ""no""."'
            ) from None

    heads = {mark: list(islice(lines(1, delimiter=mark, skipinitialspace=True), HEAD)) for mark in separators}
    if not all(heads.values()):
        raise columns.empty()
    headers = {mark: columns.header(head) for mark, head in heads.items()}
    separator = max(headers, key=lambda mark: headers[mark].rank)
    header = headers[separator]

    file.seek(0)
    typed = next(islice(file, header.line - 1, None))
    spaced = 0 < typed.count(separator) == typed.count(f"{separator} ")  # typed by hand, as "id, question"
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": spaced}
    next_step = f"Put quotation marks around a cell that holds {separator!r}, or name the column."
    try:
        return columns.rows(header, lines(header.line, strict=True, **dialect), next_step)
    except _BadQuote:
        if separator != "\t" or '"' in typed:
            raise
        # Google Sheets and most scripts write TSV with no quoting at all.
        return columns.rows(header, lines(header.line, quoting=csv.QUOTE_NONE, **dialect), next_step)
