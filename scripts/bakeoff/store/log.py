"""A harness's raw log. While the call runs it lies where the dashboard can follow it; then it joins the evidence."""

import threading
from bisect import bisect
from dataclasses import dataclass
from pathlib import Path

from bakeoff import limits
from bakeoff.store.redaction import Redactor
from bakeoff.store.scribe import Scribe

_WORTH_LEAVING_OUT = 200  # characters


def _shared(one: str, other: str) -> int:
    """The length of the start that they have in common."""
    return bisect(range(min(len(one), len(other))), False, key=lambda n: not other.startswith(one[: n + 1]))


@dataclass
class LastRequest:
    """What one side of a conversation last sent. Each request repeats it, so its logs would grow with the square."""

    text: str = ""

    def shortened(self, text: str) -> str:
        """Without the start and the end that the one before had too."""
        before, self.text = self.text, text
        start = _shared(before, text)
        end = _shared(before[start:][::-1], text[start:][::-1])
        if start + end < _WORTH_LEAVING_OUT:
            return text
        new = text[start : len(text) - end]
        return f"> [the first {start} characters of the request before]{new}[and its last {end}]"


class Log:
    """The raw log of one call, with keys redacted and its size limited."""

    def __init__(
        self, path: Path | str, redactor: Redactor, scribe: Scribe | None = None, last: LastRequest | None = None
    ) -> None:
        self.path = str(path)
        self.redactor = redactor
        self._scribe, self._last = scribe or Scribe(), last
        self._room = limits.LOG_BYTES
        self._closed = False
        self._lock = threading.Lock()
        self._scribe.start_log(self.path)

    def write(self, lines: str) -> None:
        """Takes whole lines, since a key that is split between two writes would not be recognised."""
        content = self.redactor.text(lines).encode(errors="backslashreplace").removesuffix(b"\n") + b"\n"
        with self._lock:
            if self._room > 0 and not self._closed:
                kept, self._room = content[: self._room], self._room - len(content)
                if self._room <= 0:
                    kept += f"\n[the log ends here, at its limit of {limits.LOG_BYTES} bytes]\n".encode()
                self._scribe.extend_log(self.path, kept)

    def write_request(self, text: str) -> None:
        self.write(self._last.shortened(self.redactor.text(text)) if self._last else text)

    def close(self) -> None:
        with self._lock:
            self._closed = True

    def keep(self, target: str) -> bool:
        """Moves it there, unless it is empty."""
        is_kept = self._room < limits.LOG_BYTES
        self._scribe.move_log(self.path, target if is_kept else None)
        self._scribe.send()
        return is_kept

    def discard(self) -> None:
        self._scribe.move_log(self.path, None)
