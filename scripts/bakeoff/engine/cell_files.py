"""The four files in a cell's folder. What was written, or found to be current, is not read back."""

import hashlib
from typing import TypeVar

import msgspec

from bakeoff.config.model import Cell, Comparison
from bakeoff.errors import UserError
from bakeoff.store.files import encode, file_holds, read_bytes
from bakeoff.store.results import CellRecord, CheckRecord, JudgeRecord, ReceiptRecord, RunRecord
from bakeoff.store.scribe import Scribe

R = TypeVar("R", bound=CellRecord)

STEPS: dict[type[CellRecord], str] = {
    RunRecord: "run",
    CheckRecord: "check",
    ReceiptRecord: "receipt",
    JudgeRecord: "judge",
}


class CellFiles:
    """Reads and writes the four files of each cell."""

    def __init__(self, comparison: Comparison, scribe: Scribe | None = None) -> None:
        self._folder = str(comparison.folder / "cells")
        self._scribe = scribe or Scribe()
        self._known: dict[tuple[str, type[CellRecord]], tuple[CellRecord, bytes]] = {}  # each with its file's digest

    def path(self, cell: Cell, kind: type[CellRecord]) -> str:
        """Text, since making a Path takes longer than reading the file."""
        return f"{self._folder}/{cell.path}/{STEPS[kind]}.json"

    def find(self, cell: Cell, kind: type[R]) -> R | None:
        """What an earlier run wrote, which may be out of date."""
        try:
            return msgspec.json.decode(self._content(cell, kind), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None

    def read(self, cell: Cell, kind: type[R]) -> R:
        known = self._known.get((cell.path, kind))
        if isinstance(record := known[0] if known else self.find(cell, kind), kind):
            return record
        raise UserError(f"{self.path(cell, kind)}: it went missing or changed during the run. Run again.")

    def digest(self, cell: Cell, kind: type[CellRecord]) -> bytes:
        known = self._known.get((cell.path, kind))
        return known[1] if known else _digest(self._content(cell, kind))

    def holds(self, cell: Cell, record: CellRecord) -> bool:
        """Whether the file on the disk is this very record."""
        if is_same := file_holds(self.path(cell, type(record)), content := encode(record)):
            self._known[cell.path, type(record)] = record, _digest(content)
        return is_same

    def write(self, cell: Cell, record: CellRecord) -> None:
        """Half a file does no harm: the next run finds that it differs."""
        self._scribe.overwrite(self.path(cell, type(record)), content := encode(record))
        self._known[cell.path, type(record)] = record, _digest(content)

    def forget(self) -> None:
        """Other processes have written them since."""
        self._known.clear()

    def _content(self, cell: Cell, kind: type[CellRecord]) -> bytes:
        try:
            return read_bytes(self.path(cell, kind))
        except OSError:
            return b""


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
