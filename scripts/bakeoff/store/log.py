"""A harness's raw log. While the call runs it lies where the dashboard can follow it; then it joins the evidence."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from bakeoff import limits
from bakeoff.store.files import disk_turn, naming, open_to_write
from bakeoff.store.redaction import Redactor


class Log:
    """The raw log of one call, with keys redacted and its size limited."""

    def __init__(self, path: Path, redactor: Redactor) -> None:
        self.path = path
        self.redactor = redactor
        self._room = limits.LOG_BYTES
        self._lock = threading.Lock()
        with naming(path, "write"), disk_turn:
            self._file = os.fdopen(open_to_write(path, os.O_TRUNC), "wb", buffering=0)

    def write(self, lines: str) -> None:
        """Takes whole lines, since a key that is split between two writes would not be recognised."""
        content = self.redactor.text(lines).encode(errors="backslashreplace").removesuffix(b"\n") + b"\n"
        # A log that cannot be written must not cost the answer, which may still fit on the disk.
        with self._lock, suppress(OSError):
            if self._room > 0 and not self._file.closed:
                self._file.write(content[: self._room])
                self._room -= len(content)
                if self._room <= 0:
                    self._file.write(f"\n[the log ends here, at its limit of {limits.LOG_BYTES} bytes]\n".encode())

    @property
    def is_empty(self) -> bool:
        return self._room == limits.LOG_BYTES

    def close(self) -> None:
        with self._lock:
            self._file.close()
