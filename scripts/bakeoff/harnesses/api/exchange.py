"""One HTTP request and its reply, under a deadline that no keep-alive can stretch."""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx2

from bakeoff import limits
from bakeoff.harnesses.api.completion import Completion
from bakeoff.store.log import Log

Reader = Callable[[dict[str, Any], Completion], None]

_LOGGED_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-request-id", "request-id", "location")
_CONNECT_S = 30
_TICK_S = 0.05
_DEADLINES: dict[httpx2.Response, float] = {}


@dataclass
class Exchange:
    completion: Completion = field(default_factory=Completion)
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str = ""  # when it was not a stream
    seconds: float = 0
    first_token_s: float | None = None
    timed_out: bool = False
    unreachable: str | None = None
    broken: str | None = None  # why the reply could not be read


class _TooLarge(Exception):
    pass


def exchange(client: httpx2.Client, request: httpx2.Request, read: Reader, seconds: float, log: Log) -> Exchange:
    result = Exchange()
    request.extensions["timeout"] = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_S)).as_dict()
    start = time.monotonic()
    try:
        response = client.send(request, stream=True)
        # The client's own timeout starts anew with each byte. Closing the socket is what ends a read on time.
        _DEADLINES[response] = start + seconds
        try:
            _receive(response, read, result, start, log)
        finally:
            _DEADLINES.pop(response, None)
            response.close()
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        result.unreachable = str(error) or "no connection in time"
    except httpx2.HTTPError as error:
        result.broken = str(error) or type(error).__name__
    except _TooLarge:
        result.broken = f"it is larger than the limit of {limits.REPLY_BYTES // limits.MIB} MiB"
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
        result.broken = f"it is not in the lane's wire format ({error})"
    result.seconds = time.monotonic() - start
    result.timed_out = result.seconds >= seconds and not result.completion.ending and not result.unreachable
    return result


def _keep_deadlines() -> None:
    while True:
        time.sleep(_TICK_S)
        for response, deadline in _DEADLINES.copy().items():
            if time.monotonic() >= deadline and _DEADLINES.pop(response, None) is not None:
                hang_up(response)


# One thread ends all replies that are late. A timer for each would cost as much as its request.
threading.Thread(target=_keep_deadlines, daemon=True).start()


def hang_up(response: httpx2.Response) -> None:
    with suppress(OSError):
        socket.socket.shutdown(response.extensions["network_stream"].get_extra_info("socket"), socket.SHUT_RDWR)


def _receive(response: httpx2.Response, read: Reader, result: Exchange, start: float, log: Log) -> None:
    result.status, result.headers = response.status_code, response.headers
    shown = {name: response.headers[name] for name in _LOGGED_HEADERS if name in response.headers}
    log.write(f"< {response.status_code} {json.dumps(shown)}")
    whole: list[str] = []
    for line in _lines(response, log):
        if whole or not response.is_success or not line.startswith(("data:", "event:", "id:", "retry:", ":")):
            whole.append(line)
        elif line.startswith("data:"):
            if line[5:].strip() == "[DONE]":
                result.completion.ending = result.completion.ending or "done"
            elif line[5:].strip():
                read(json.loads(line[5:]), result.completion)
                if result.first_token_s is None and result.completion.working:
                    result.first_token_s = time.monotonic() - start
    result.body = "\n".join(whole)
    if whole and response.is_success:
        read(json.loads(result.body), result.completion)


def _lines(response: httpx2.Response, log: Log) -> Iterator[str]:
    """The lines that are not blank. The client's own splitter also breaks at U+2028, which answers may hold."""
    unfinished: list[bytes] = []
    size = 0

    def finished(content: bytes) -> list[str]:
        lines = [line.decode(errors="replace") for line in content.splitlines() if line.strip()]
        if lines:
            log.write("\n".join(lines))
        return lines

    for chunk in response.iter_bytes():
        if (size := size + len(chunk)) > limits.REPLY_BYTES:
            raise _TooLarge
        head, newline, tail = chunk.rpartition(b"\n")
        if newline:
            yield from finished(b"".join([*unfinished, head]))
            unfinished.clear()
        unfinished.append(tail)
    yield from finished(b"".join(unfinished))
