"""An OpenAI-compatible provider that repeats the code in its prompt after a fixed delay, and counts.

It is a process of its own and does as little as it can, so that it is never what a tool waits for.
"""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from statistics import median
from typing import Any

JUDGE = "umpire"
_CRITERIA = ("quality", "correctness", "completeness", "instruction fidelity")
_CODE = re.compile(rb"code-\d+")
_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_USAGE = {"prompt_tokens": 12, "completion_tokens": 3, "total_tokens": 15}
_SLOW_DOWN = {"error": {"message": "Rate limit reached.", "type": "requests", "code": "rate_limit_exceeded"}}


@dataclass(frozen=True)
class RateLimit:
    """A bucket of `burst` requests that refills at `per_second`. While it is empty, the answer is 429."""

    per_second: float
    burst: int

    def least_s(self, calls: int, delay_s: float) -> float:
        """The time in which a perfect client would make so many calls."""
        return max(0, calls - self.burst) / self.per_second + delay_s


@dataclass(frozen=True)
class Counts:
    """What the mock provider saw."""

    calls: int = 0  # that were answered
    most_in_flight: int = 0
    held_s: float | None = None  # the median time from a request's last byte to its reply
    refused: int = 0

    @property
    def requests(self) -> int:
        return self.calls + self.refused


@dataclass(frozen=True)
class Provider:
    """The mock provider, as a child process."""

    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def take_counts(self) -> Counts:
        """Since they were last taken."""
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST", "/counts")
            return Counts(**json.load(connection.getresponse()))


@contextmanager
def running_provider(delay_s: float, limit: RateLimit | None = None) -> Iterator[Provider]:
    settings = json.dumps([delay_s, limit and vars(limit)])
    with subprocess.Popen([sys.executable, "-m", __name__, settings], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield Provider(int(process.stdout.readline()))
        finally:
            process.kill()


def _response(content: str, kind: str = "application/json", status: str = "200 OK", headers: str = "") -> bytes:
    body = content.encode()
    return f"HTTP/1.1 {status}\r\n{headers}Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def _completion(body: bytes) -> bytes:
    request, code = json.loads(body), _CODE.search(body)
    content = code[0].decode() if code else ""
    if request["model"] == JUDGE:
        scores = {name: {"quote": content, "reason": "It is the code.", "score": 5} for name in _CRITERIA}
        content = json.dumps({"scores": scores, "acceptable": True})
    message = {"role": "assistant", "content": content}
    common = {"id": f"reply-{time.monotonic_ns()}", "created": int(time.time()), "model": request["model"]}
    if not request.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return _response(json.dumps({**common, "object": "chat.completion", "choices": [choice], "usage": _USAGE}))
    chunks: list[dict[str, Any]] = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": _USAGE},
    ]
    events = [json.dumps({**common, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    return _response("".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]), "text/event-stream")


class _Server:
    """The mock provider's own side, with its delay and its rate limit."""

    def __init__(self, delay_s: float, limit: RateLimit | None) -> None:
        self.delay_s, self.limit = delay_s, limit
        self.in_flight = self.most_in_flight = self.refused = 0
        self.allowance, self.refilled_at = float(limit.burst if limit else 0), time.monotonic()
        self.held: list[float] = []

    async def serve(self) -> None:
        server = await asyncio.start_server(self._converse, "127.0.0.1", 0)  # asyncio sets TCP_NODELAY
        print(server.sockets[0].getsockname()[1], flush=True)
        await server.serve_forever()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = _LENGTH.search(head)
                body = await reader.readexactly(int(length[1]) if length else 0)
                writer.write(await self._answer(head.split(b" ", 2)[1], body))
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    async def _answer(self, path: bytes, body: bytes) -> bytes:
        if path == b"/counts":
            counts = Counts(len(self.held), self.most_in_flight, median(self.held) if self.held else None, self.refused)
            self.held, self.most_in_flight, self.refused = [], self.in_flight, 0
            return _response(json.dumps(vars(counts)))
        if path != b"/v1/chat/completions":
            return _response("{}", status="404 Not Found")
        if self.limit and not self._admits(self.limit):
            self.refused += 1
            return _response(json.dumps(_SLOW_DOWN), status="429 Too Many Requests", headers="Retry-After: 1\r\n")
        start = time.perf_counter()
        reply = _completion(body)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(self.delay_s)
        self.in_flight -= 1
        self.held.append(time.perf_counter() - start)
        return reply

    def _admits(self, limit: RateLimit) -> bool:
        now = time.monotonic()
        self.allowance = min(limit.burst, self.allowance + (now - self.refilled_at) * limit.per_second)
        self.refilled_at, admitted = now, self.allowance >= 1
        self.allowance -= admitted
        return admitted


if __name__ == "__main__":
    delay, bucket = json.loads(sys.argv[1])
    asyncio.run(_Server(delay, bucket and RateLimit(**bucket)).serve())
