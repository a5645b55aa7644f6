"""Reading and writing the four files in a cell's folder."""

from typing import TypeVar

import msgspec

from bakeoff.config.model import Cell, Comparison
from bakeoff.errors import UserError
from bakeoff.store.files import encode, naming, read_bytes, write_in_place
from bakeoff.store.results import CellRecord, CheckRecord, JudgeRecord, ReceiptRecord, RunRecord

R = TypeVar("R", bound=CellRecord)

STEPS: dict[type[CellRecord], str] = {
    RunRecord: "run",
    CheckRecord: "check",
    ReceiptRecord: "receipt",
    JudgeRecord: "judge",
}


class CellFiles:
    """Reads and writes the four files of each cell."""

    def __init__(self, comparison: Comparison) -> None:
        self._folder = str(comparison.folder / "cells")

    def path(self, cell: Cell, kind: type[CellRecord]) -> str:
        """Text, since making a Path takes longer than reading the file."""
        return f"{self._folder}/{cell.path}/{STEPS[kind]}.json"

    def content(self, cell: Cell, kind: type[CellRecord]) -> bytes | None:
        try:
            return read_bytes(self.path(cell, kind))
        except OSError:
            return None

    def find(self, cell: Cell, kind: type[R]) -> R | None:
        """What an earlier run wrote, which may be out of date."""
        try:
            return msgspec.json.decode(self.content(cell, kind) or b"", type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None

    def read(self, cell: Cell, kind: type[R]) -> R:
        if (record := self.find(cell, kind)) is None:
            raise UserError(f"{self.path(cell, kind)}: it went missing or changed during the run. Run again.")
        return record

    def write(self, cell: Cell, record: CellRecord) -> None:
        """Half a file does no harm: the next run finds that it differs."""
        with naming(path := self.path(cell, type(record)), "write"):
            write_in_place(path, encode(record))
