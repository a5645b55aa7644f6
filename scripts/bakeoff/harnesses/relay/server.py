"""The HTTP side that an agent sees."""

import json
import socket
import socketserver
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from bakeoff import limits


class Caller(BaseHTTPRequestHandler):
    """One request from the agent. The connection closes after it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "RelayServer"
    begun = gone = False

    def do_POST(self) -> None:
        self.close_connection = True
        self.server.serve(self)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def body(self) -> bytes:
        """Raises ValueError if it is malformed or too large."""
        chunked = "chunked" in self.headers.get("transfer-encoding", "").lower()
        content = bytearray()
        while True:
            size = (
                int(self.rfile.readline(80).split(b";")[0], 16)
                if chunked
                else int(self.headers.get("content-length", 0))
            )
            if not 0 <= size <= limits.REPLY_BYTES - len(content):
                raise ValueError(f"it is larger than {limits.REPLY_BYTES // limits.MIB} MiB")
            content += self.rfile.read(size)
            if chunked:
                self.rfile.readline(80)
            if not (chunked and size):
                return bytes(content)

    def has_left(self) -> bool:
        """Whether the agent has closed the connection, after its request was read."""
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def begin(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self.begun = True
        self.send_response_only(status)
        for name, value in [*headers, ("transfer-encoding", "chunked"), ("connection", "close")]:
            self.send_header(name, value)
        with suppress(OSError):
            self.end_headers()

    def send(self, content: bytes) -> None:
        """No content ends the reply."""
        try:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(content), content))
        except OSError:
            self.gone = True

    def answer(self, status: int, headers: Iterable[tuple[str, str]], content: bytes) -> None:
        self.begin(status, headers)
        if content:
            self.send(content)
        self.send(b"")

    def refuse(self, status: int, why: str) -> None:
        error = {
            "type": "error",
            "error": {"type": "relay_error", "code": status, "message": f"bakeoff's relay: {why}"},
        }
        self.answer(status, [("content-type", "application/json")], json.dumps(error).encode())


class RelayServer(socketserver.ThreadingTCPServer):
    """The relay's listening socket, with a thread for each request."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, serve: Callable[[Caller], None], log: Callable[[str], None]) -> None:
        super().__init__(("127.0.0.1", 0), Caller)
        self.serve, self._log = serve, log

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # an agent that hangs up is no news
            self._log(f"[relay] {traceback.format_exc()}")
