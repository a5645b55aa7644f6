"""A scratch database on disk, for all that would otherwise grow in memory with the size of the log."""

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby

from bakeoff.config.options import Json


def scratch_database() -> sqlite3.Connection:
    """SQLite removes its file's name at once, so nothing of the log is left behind, even by a kill."""
    database = sqlite3.connect("")
    database.executescript("pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -32000")
    return database


class Spool:
    """The pieces of requests that a log spreads over several records, or files, until all have been read."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self._database, self._table = database, name
        database.execute(f"create table {name} (key, piece)")

    def add(self, key: str, piece: Json) -> None:
        self._database.execute(f"insert into {self._table} values (?, ?)", (json.dumps(key), json.dumps(piece)))

    def joined(self) -> Iterator[list[Json]]:
        """The pieces of each key, in the order in which they came."""
        self._database.execute(f"create index {self._table}_keys on {self._table} (key)")
        rows = self._database.execute(f"select key, piece from {self._table} order by key, rowid")
        for _, group in groupby(rows, key=lambda row: row[0]):
            yield [json.loads(piece) for _, piece in group]
