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

_CODE = re.compile(rb"code-\d+")
_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_USAGE = {"prompt_tokens": 12, "completion_tokens": 3, "total_tokens": 15}


@dataclass(frozen=True)
class Counts:
    calls: int = 0
    most_in_flight: int = 0
    held_s: float | None = None  # the median time from a request's last byte to its reply


@dataclass(frozen=True)
class Provider:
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
def running_provider(delay_s: float) -> Iterator[Provider]:
    with subprocess.Popen([sys.executable, "-m", __name__, str(delay_s)], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield Provider(int(process.stdout.readline()))
        finally:
            process.kill()


def _response(content: str, kind: str = "application/json", status: str = "200 OK") -> bytes:
    body = content.encode()
    return f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def _completion(body: bytes) -> bytes:
    request, code = json.loads(body), _CODE.search(body)
    message = {"role": "assistant", "content": code[0].decode() if code else ""}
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
    def __init__(self, delay_s: float) -> None:
        self.delay_s = delay_s
        self.in_flight = self.most_in_flight = 0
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
            counts = Counts(len(self.held), self.most_in_flight, median(self.held) if self.held else None)
            self.held, self.most_in_flight = [], self.in_flight
            return _response(json.dumps(vars(counts)))
        if path != b"/v1/chat/completions":
            return _response("{}", status="404 Not Found")
        start = time.perf_counter()
        reply = _completion(body)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(self.delay_s)
        self.in_flight -= 1
        self.held.append(time.perf_counter() - start)
        return reply


if __name__ == "__main__":
    asyncio.run(_Server(float(sys.argv[1])).serve())
