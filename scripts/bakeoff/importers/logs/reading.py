"""All requests of some log files. Each record goes to the reader of its own format, so formats may be mixed."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from bakeoff.config.options import Json
from bakeoff.errors import UserError
from bakeoff.importers.logs.files import is_table, records_in
from bakeoff.importers.logs.formats import (
    batch,
    bedrock,
    braintrust,
    fine_tuning,
    genai,
    langfuse,
    langsmith,
    litellm,
    mlflow,
    openinference,
    openllmetry,
    otlp,
    phoenix,
    plain,
)
from bakeoff.importers.logs.request import LoggedRequest, Reading, Skip, Unusable, refusal
from bakeoff.importers.logs.spool import Spool

_ONE_REQUEST_A_RECORD = (litellm, langfuse, langsmith, plain)
_RECORDS_TO_KNOW_A_LOG_BY = 10_000
_ROWS_TO_KNOW_A_TABLE_BY = 50
_FILES_TO_KNOW_A_FOLDER_BY = 10
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", ".log", ".csv", ".tsv", ".parquet")
# What a record raises whose values are not of the kind that its format has there.
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)


class _Held(NamedTuple):
    """The pieces of the formats that spread a request over several records."""

    batches: Spool
    spans: Spool
    traces: Spool


def log_files(sources: Sequence[Path]) -> list[Path]:
    """A folder stands for the logs in it and below it, as a logger leaves them in a bucket."""
    return [path for source in sources for path in (_files_in(source) if source.is_dir() else [source])]


def _files_in(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES and path.is_file())
    found = (path for path in found if not bedrock.is_large_body(path))
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def is_log(path: Path) -> bool:
    if path.is_dir():
        return not (path / ".git").exists() and any(map(is_log, _files_in(path)[:_FILES_TO_KNOW_A_FOLDER_BY]))
    formats: tuple[ModuleType, ...] = (otlp, phoenix, mlflow, braintrust, bedrock, batch, *_ONE_REQUEST_A_RECORD)
    most = _ROWS_TO_KNOW_A_TABLE_BY if is_table(path) else _RECORDS_TO_KNOW_A_LOG_BY
    have_replies: list[bool] = []
    with suppress(UserError, *_MALFORMED):
        for record in (r for r in islice(records_in(path), most) if isinstance(r, dict)):
            if any(one.recognises(record) for one in formats):
                return True
            if fine_tuning.recognises(record):
                have_replies.append(fine_tuning.has_reply(record))
    # Bare chats are a data set if they are a column of a table, or if most wait for their reply.
    return not is_table(path) and 2 * sum(have_replies) >= len(have_replies) > 0


def requests_in(paths: Sequence[Path], database: sqlite3.Connection) -> Iterator[LoggedRequest | Unusable]:
    for reading in _readings(paths, database):
        try:
            request = reading()
        except Unusable as why:
            yield why
        except _MALFORMED:
            yield Unusable(Skip.INCOMPLETE)
        else:
            yield request


def _readings(paths: Sequence[Path], database: sqlite3.Connection) -> Iterator[Reading]:
    held = _Held(*(Spool(database, name) for name in _Held._fields))
    for path in paths:
        for record in records_in(path):
            try:
                yield from _of_record(record, path, held)
            except _MALFORMED:
                yield refusal(Skip.FOREIGN)
    yield from batch.joined(held.batches)
    yield from genai.joined(held.spans)
    yield from braintrust.joined(held.traces)


def _of_record(record: Json | Skip, path: Path, held: _Held) -> Iterator[Reading]:
    if not isinstance(record, dict):
        yield refusal(record if isinstance(record, Skip) else Skip.FOREIGN)
    elif otlp.recognises(record):
        for entry in otlp.entries(record):
            yield from _of_entry(entry, held.spans)
    elif phoenix.recognises(record):
        yield from _of_entry(phoenix.entry(record), held.spans)
    elif mlflow.recognises(record):
        yield from mlflow.readings(record)
    elif braintrust.recognises(record):
        yield from braintrust.hold(record, held.traces)
    elif bedrock.recognises(record):
        yield partial(bedrock.read, record, path)
    elif reader := next((one for one in (*_ONE_REQUEST_A_RECORD, fine_tuning) if one.recognises(record)), None):
        yield partial(reader.read, record)
    elif batch.recognises(record):
        batch.hold(record, path, held.batches)
    else:
        yield refusal(Skip.FOREIGN)


def _of_entry(entry: otlp.Entry, spans: Spool) -> Iterator[Reading]:
    if openinference.recognises(entry):
        yield partial(openinference.read, entry)
    elif genai.has_messages(entry):
        if not entry.is_span:
            genai.hold(entry, spans)
        yield partial(genai.read, entry)
    elif openllmetry.recognises(entry):
        yield partial(openllmetry.read, entry)
    elif entry.span_id and (genai.is_message_event(entry) or (entry.is_span and genai.is_request(entry))):
        genai.hold(entry, spans)
    else:
        yield refusal(Skip.FOREIGN)
