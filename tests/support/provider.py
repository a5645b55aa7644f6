"""A real HTTP server on loopback that speaks the three wires, refuses what the real APIs refuse, and counts calls."""

import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.wire_replies import REPLIES, event  # noqa: F401  (tests build streams of their own with it)
from support.wire_rules import conversation, refusal

AS_ASKED = object()
WIRES = tuple(REPLIES)


@dataclass
class Use:
    """A tool call in an Answer. `arguments` may be text, to send broken JSON. The provider makes up the id."""

    name: str
    arguments: object = field(default_factory=dict)
    id: str | None = None


@dataclass
class Answer:
    """What `Provider.respond` may return in place of plain text."""

    text: str = ""
    model: object = AS_ASKED  # None leaves the field out
    finish: str = "stop"
    usage: dict | None = field(default_factory=lambda: {"prompt_tokens": 10, "completion_tokens": 20})
    extra: dict = field(default_factory=dict)  # more top-level fields
    delay: float = 0
    calls: list = field(default_factory=list)  # of Use
    thinking: str | None = None  # it is signed, and a request that has its calls without it is refused


@dataclass
class Raw:
    """Any other reply. `body` is text, or an iterable of texts that are sent one by one."""

    status: int = 200
    body: object = '{"error": {"message": "it went wrong"}}'
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    """A request that the provider got."""

    number: int
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def model(self):
        return self.body["model"]

    @property
    def wire(self):
        return {"messages": "anthropic", "responses": "responses"}.get(self.path.split("?")[0].split("/")[-1], "openai")

    @property
    def messages(self):
        """The conversation in OpenAI's chat form whatever the wire, with each content as plain text."""
        return conversation(self.wire, self.body)

    @property
    def tools(self):
        """The names of those that are offered."""
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def prompt(self):
        """The first user message."""
        return next(m["content"] for m in self.body.get("messages") or self.messages if m["role"] == "user")

    @property
    def is_retry(self):
        return any(message["role"] == "assistant" for message in self.messages)


class Provider(ThreadingHTTPServer):
    """Set `respond` to a function from a Call to text, an Answer or a Raw."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond = lambda call: "ok"
        self.calls = []
        self.refused = []  # why, for each request that a real API would refuse
        self._thoughts = {}
        self.in_flight = self.most_in_flight = self._counted = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def new_calls(self):
        """How many calls came since this was last asked."""
        new, self._counted = len(self.calls) - self._counted, len(self.calls)
        return new

    def reply_to(self, call):
        if why := refusal(call.wire, call.body, self._thoughts):
            self.refused.append(why)
            return Raw(400, json.dumps({"error": {"type": "invalid_request_error", "message": why}}))
        reply = self.respond(call)
        reply = Answer(reply) if isinstance(reply, str) else reply
        if not isinstance(reply, Answer):
            return reply
        time.sleep(reply.delay)
        uses = [replace(u, id=f"c{call.number:06}{n:02}") if u.id is None else u for n, u in enumerate(reply.calls)]
        if reply.thinking is not None:
            self._thoughts.update({use.id: reply.thinking for use in uses})
        return _encoded(replace(reply, calls=uses), call)

    def go_down(self, seconds):
        """New connections are refused for so long."""

        def come_back():
            self.socket = socket.create_server(self.server_address, backlog=self.request_queue_size)
            self.serve_forever(0.01)

        self.shutdown()
        self.socket.close()
        timer = threading.Timer(seconds, come_back)
        timer.daemon = True
        timer.start()

    def handle_error(self, request, client_address):
        with suppress(ConnectionError):
            raise

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server = self.server
        content = self.rfile.read(int(self.headers["content-length"]))
        if len(content) < int(self.headers["content-length"]):
            return
        with server.lock:
            headers = {name.lower(): value for name, value in self.headers.items()}
            call = Call(len(server.calls) + 1, self.path, headers, json.loads(content), time.monotonic())
            server.calls.append(call)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        try:
            reply = server.reply_to(call)
        finally:
            with server.lock:
                server.in_flight -= 1
        self.send_response(reply.status)
        for name, value in {"transfer-encoding": "chunked", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [reply.body] if isinstance(reply.body, str) else reply.body:
            if piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece.encode()), piece.encode()))
        self.wfile.write(b"0\r\n\r\n")


def _encoded(answer, call):
    model = call.model if answer.model is AS_ASKED else answer.model
    head = {"id": f"reply-{call.number}", **({"model": model} if model else {}), **answer.extra}
    whole, events = REPLIES[call.wire](answer, head, call.model)
    if call.body.get("stream"):
        return Raw(200, "".join(events), {"content-type": "text/event-stream"})
    return Raw(200, json.dumps(whole), {"content-type": "application/json"})
