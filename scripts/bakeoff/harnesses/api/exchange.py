"""One HTTP request to a model and its reply, under a deadline that no keep-alive can stretch."""

import json
import math
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import httpx2

from bakeoff import limits
from bakeoff.harnesses.api.completion import Completion
from bakeoff.harnesses.api.connections import Connections
from bakeoff.harnesses.api.rate_limits import time_to_refill
from bakeoff.sandbox.clock import SleepTimer
from bakeoff.store.log import Log
from bakeoff.store.records import now

Reader = Callable[[dict[str, Any], Completion], None]

UNREADABLE = (ValueError, TypeError, AttributeError, LookupError, RecursionError)

_LOGGED_HEADER = re.compile(r"content-type|retry-after(-ms)?|(x-)?request-id|location|.*ratelimit-.*")
_STREAM_FIELDS = (b"data:", b"event:", b"id:", b"retry:")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
_CONNECT_S = 30
_TICK_S = 0.05
_AFTER_LAST_EVENT_S = 0.1  # for the end of the body, without which the connection cannot be used again
_AFTER_ENDING_S = 10  # for the token counts, which follow the finish reason
_LONGEST_SILENCE_S = 30


class Listener:
    """Is told of a reply while it arrives."""

    def begun(self, response: httpx2.Response) -> None:
        """Its status and headers have come."""

    def heard(self, lines: bytes) -> None:
        """These lines are about to be read. They are whole, since half a key would not be recognised."""

    def read(self, lines: bytes) -> None:
        """They have been read."""

    def unreadable(self, error: Exception) -> None:
        """An event is not in the wire format. To return is to skip it."""
        raise error


class Logger(Listener):
    """Writes a reply to the raw log."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def begun(self, response: httpx2.Response) -> None:
        shown = {name: value for name, value in response.headers.items() if _LOGGED_HEADER.fullmatch(name)}
        self._log.write(f"< {response.status_code} {json.dumps(shown)}")

    def heard(self, lines: bytes) -> None:
        if filled := [line for line in lines.splitlines() if line.strip()]:
            self._log.write(b"\n".join(filled).decode(errors="replace"))


class _TooLarge(Exception):
    """The reply has passed the size limit."""


class Exchange:
    """One sending of a request, and what came of it.

    `on_accept` is called when the model begins to answer, with the seconds until a used-up allowance is back.
    """

    def __init__(
        self, read: Reader, listener: Listener, seconds: float, on_accept: Callable[[float | None], None]
    ) -> None:
        self.at = now()
        self.limit_s = seconds
        self.completion = Completion()
        self.status: int | None = None
        self.headers: Mapping[str, str] = {}
        self.body = b""  # when it was not a stream
        self.pieces = 0  # the events that brought text or thinking
        self.seconds = 0.0
        self.slept_s = 0.0
        self.first_token_s: float | None = None
        self.complete = False  # the reply was read to its end
        self.timed_out = False
        self.too_large = False
        self.unreachable: str | None = None
        self.broken: str | None = None  # why the reply could not be read
        self._read, self._listener, self._on_accept = read, listener, on_accept
        self._start = self._last_piece = self._headers_at = time.monotonic()
        self._deadline = math.inf
        self._ended: float | None = None
        self._longest_gap_s = 0.0
        self._accepted = False
        self._response: httpx2.Response | None = None

    def run(self, connections: Connections, request: httpx2.Request) -> None:
        seconds, sleep = self.limit_s, SleepTimer()
        request.extensions["timeout"] = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_S)).as_dict()
        try:
            with connections.client() as client:
                self._start = self._last_piece = time.monotonic()
                self._deadline = min(self._deadline, self._start + seconds)
                response = self._response = client.send(request, stream=True)
                _OPEN.add(self)
                try:
                    self._receive(response)
                    self.complete |= time.monotonic() < self._deadline
                finally:
                    with _HANGING_UP:
                        _OPEN.discard(self)
                    self._response = None
                    response.close()
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            self.unreachable = str(error) or "no connection in time"
        except httpx2.HTTPError as error:
            self.broken = None if self.complete else str(error) or type(error).__name__
        except _TooLarge:
            self.too_large = True
        except UNREADABLE as error:
            self.broken = f"it is not in the lane's wire format ({error})"
        self._ended = self._ended or time.monotonic()
        self.seconds, self.slept_s = self._ended - self._start, sleep.slept_s
        self.timed_out = self.seconds >= seconds and not self.completion.ending and not self.unreachable

    @property
    def served(self) -> bool:
        """Whether anything shows that a model took it up."""
        completion = self.completion
        return bool(completion.working or completion.usage or completion.ending not in (None, "done"))

    @property
    def is_page(self) -> bool:
        """Whether a web page came in place of a reply, as from a network's sign-in or a wrong address."""
        return self.body.lstrip().startswith(b"<")

    @property
    def silent_s(self) -> float:
        """Since the last text or thinking, or since the request if none has come."""
        return (self._ended or time.monotonic()) - self._last_piece

    def stalled(self, limit_s: float) -> bool:
        """Whether a model that had begun fell silent, and so was not at work for all of its time."""
        unusual = max(min(0.2 * limit_s, _LONGEST_SILENCE_S), 2 * self._longest_gap_s)
        return self.silent_s > unusual or max(self.silent_s, self._longest_gap_s) > 0.5 * limit_s

    def hang_up(self) -> None:
        """The client's own timeout starts anew with each byte. Closing the socket is what ends a read on time."""
        self._deadline = -math.inf
        with _HANGING_UP, suppress(OSError):
            if self in _OPEN and (response := self._response):
                _OPEN.discard(self)
                connection = response.extensions["network_stream"].get_extra_info("socket")
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _receive(self, response: httpx2.Response) -> None:
        self.status, self.headers, self._headers_at = response.status_code, response.headers, time.monotonic()
        self._listener.begun(response)
        chunks, opening, first = self._whole_lines(response), [], b""
        # The content tells a stream from a document, since servers get the content type wrong.
        for lines in chunks:
            opening.append(lines)
            if first := next(_without_keep_alives(lines), b""):
                break
        if response.is_success and first.startswith(_STREAM_FIELDS):
            for event in _events(chain(opening, chunks)):
                for data in _documents(event):
                    self._take(data)
        else:
            self.body = b"\n".join(_without_keep_alives(b"".join(chain(opening, chunks))))
            if self.body and response.is_success:
                self._take(self.body.decode(errors="replace"))

    def _whole_lines(self, response: httpx2.Response) -> Iterator[bytes]:
        unfinished: list[bytes] = []
        size = 0
        for chunk in chain(response.iter_bytes(), [None]):
            if chunk is not None and (size := size + len(chunk)) > limits.REPLY_BYTES:
                raise _TooLarge
            head, newline, tail = (chunk or b"").rpartition(b"\n")
            if (newline or chunk is None) and (lines := b"".join([*unfinished, head, newline])):
                unfinished.clear()
                self._listener.heard(lines)
                yield lines
                self._listener.read(lines)
            unfinished.append(tail)

    def _take(self, data: str) -> None:
        completion, last = self.completion, data == "[DONE]"
        was_working, completion.working = completion.working, False
        try:
            found = [] if last else json.loads(data)
            for event in found if isinstance(found, list) else [found]:
                self._read(event, completion)
                last |= event.get("type") in _LAST_EVENTS
        except UNREADABLE as error:
            self._listener.unreadable(error)
        finally:
            moved, completion.working = completion.working, completion.working or was_working
        moment = time.monotonic()
        if moved:
            self._note_piece(moment)
        if data == "[DONE]":
            completion.ending = completion.ending or "done"
        if (completion.working or completion.ending) and not self._accepted and not completion.error:
            self._accepted = True
            refill_s = time_to_refill(self.headers)
            self._on_accept(refill_s and max(0, refill_s - (moment - self._headers_at)))
        if last:
            self.complete, self._ended = True, self._ended or moment
            self._deadline = min(self._deadline, moment + _AFTER_LAST_EVENT_S)
        elif completion.ending and not moved:
            self._deadline = min(self._deadline, moment + _AFTER_ENDING_S)

    def _note_piece(self, moment: float) -> None:
        if self.pieces:
            self._longest_gap_s = max(self._longest_gap_s, moment - self._last_piece)
        elif not self.body:
            self.first_token_s = moment - self._start
        self.pieces += 1
        self._last_piece = moment


def _without_keep_alives(lines: bytes) -> Iterator[bytes]:
    return (line for line in lines.splitlines() if line.strip() and not line.startswith(b":"))


def _events(chunks: Iterator[bytes]) -> Iterator[list[str]]:
    """The data lines of each. Servers leave out the blank line that ends the last, and may keep the connection open."""
    data: list[str] = []
    for line in (line for lines in chunks for line in lines.splitlines()):
        if line.startswith(b"data:") and (text := line[5:].decode(errors="replace").strip()):
            data.append(text)
        if data and (not line or data[-1] == "[DONE]"):
            yield data
            data = []
    yield data


def _documents(lines: list[str]) -> list[str]:
    """An event's data is one document, unless its server puts no blank line between events."""
    several = all(line == "[DONE]" or (line[0], line[-1]) == ("{", "}") for line in lines)
    return lines if several else ["\n".join(lines)]


_OPEN: set[Exchange] = set()
_HANGING_UP = threading.Lock()  # so that no connection is closed once it serves another request


def _keep_deadlines() -> None:
    while True:
        time.sleep(_TICK_S)
        moment = time.monotonic()
        for exchange in _OPEN.copy():
            if moment >= exchange._deadline:
                exchange.hang_up()


# One thread ends all replies that are late. A timer for each would cost as much as its request.
threading.Thread(target=_keep_deadlines, daemon=True).start()
