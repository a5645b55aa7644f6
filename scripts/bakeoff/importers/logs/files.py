"""The records of a log file, as a stream: JSON, or the rows of a table."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from bakeoff import limits
from bakeoff.config.options import Json
from bakeoff.errors import UserError
from bakeoff.importers.logs.request import Skip
from bakeoff.importers.logs.tables import delimited_records, parquet_records

_LONGEST = limits.LOG_RECORD_CHARACTERS
_CHUNK = 1 << 20
# A list of records, or records that are indented over several lines.
_NOT_BY_LINE = re.compile(r'\s*(?:\[\s*\{|\{\s*\n\s*")')
_PAGES = ("data", "runs", "events", "logEvents")  # where an API's page has its records
_BEFORE_A_RECORD = re.compile(r"\A\ufeff?(?:\d{4}-[\d-]+T[\d:.]+Z )?")  # CloudWatch exports a time stamp first
_ENDS_EARLY = (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError)  # as while it is being written
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open("rb") as file:
            start = file.peek(2)[:2]
            stream = gzip.GzipFile(fileobj=file) if start == b"\x1f\x8b" else file
            # PowerShell's > writes UTF-16.
            encoding = "utf-16" if start in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
            yield io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape")
    except OSError as error:
        raise UserError(f"{path}: cannot read it: {error.strerror or error}") from error


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    return _suffix(path) in (".csv", ".tsv", ".parquet")


def records_in(path: Path) -> Iterator[Json | Skip]:
    """Each record, and Skip.TORN for each piece that is not one."""
    if _suffix(path) == ".parquet":
        yield from parquet_records(path)
        return
    with _opened(path) as text:
        try:
            yield from delimited_records(text) if is_table(path) else _json_records(text)
        except _ENDS_EARLY:
            yield Skip.TORN


def document_in(path: Path) -> Json:
    """The one JSON value that a file holds. Raises ValueError."""
    with _opened(path) as text:
        try:
            return json.loads(text.read(_LONGEST))
        except _ENDS_EARLY as error:
            raise ValueError(error) from error


def _json_records(text: TextIO) -> Iterator[Json | Skip]:
    start = text.readline(_CHUNK)
    start += text.readline(_CHUNK) if start.strip() in ("", "[", "{") else ""
    for value in _values(start, text) if _NOT_BY_LINE.match(start) else _lines(start, text):
        records = value
        if isinstance(value, dict):  # a span has `events` too, and a page has no name
            pages = ("data",) if "name" in value or "id" in value else _PAGES
            records = next((value[key] for key in pages if isinstance(value.get(key), list)), None)
        yield from records if isinstance(records, list) and records else [value]


def _lines(line: str, text: TextIO) -> Iterator[Json | Skip]:
    while line:
        if not line.endswith("\n"):
            line += text.readline(_LONGEST - len(line))
        if len(line) >= _LONGEST:
            while line and not line.endswith("\n"):
                line = text.readline(_CHUNK)
            yield Skip.TORN
        elif not line.isspace():
            try:
                if not line.isascii():
                    line.encode()  # refuses the bytes that were not UTF-8
                value = json.loads(line if line[0] == "{" else _BEFORE_A_RECORD.sub("", line))
            except (ValueError, RecursionError):
                value = Skip.TORN
            del line  # it can take four times the memory of its record
            yield value
        line = text.readline(_CHUNK)


def _values(buffer: str, text: TextIO) -> Iterator[Json | Skip]:
    decoder, position = json.JSONDecoder(), 0
    while True:
        position = between.end() if (between := _BETWEEN.match(buffer, position)) else position
        try:
            value, position = decoder.raw_decode(buffer, position)
        except (ValueError, RecursionError):
            buffer, position = buffer[position:], 0
            if more := text.read(min(max(_CHUNK, len(buffer)), max(0, _LONGEST - len(buffer)))):
                buffer += more
                continue
            if len(buffer) >= _LONGEST:  # with no lines to go by, the next record cannot be found
                raise UserError(
                    "A record of the log is not valid JSON, or is too long. Export it as JSON Lines, one record a line."
                ) from None
            if buffer:
                yield Skip.TORN
            return
        yield value
