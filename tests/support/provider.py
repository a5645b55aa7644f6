"""A real HTTP server on loopback that speaks OpenAI's chat format and Anthropic's, and counts its calls."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AS_ASKED = object()


@dataclass
class Answer:
    """What `Provider.respond` may return in place of plain text."""

    text: str = ""
    model: object = AS_ASKED  # None leaves the field out
    finish: str = "stop"
    usage: dict | None = field(default_factory=lambda: {"prompt_tokens": 10, "completion_tokens": 20})
    extra: dict = field(default_factory=dict)  # more top-level fields
    delay: float = 0


@dataclass
class Raw:
    """Any other reply. `body` is text, or an iterable of texts that are sent one by one."""

    status: int = 200
    body: object = '{"error": {"message": "it went wrong"}}'
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    number: int
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompt(self):
        """The first user message."""
        return next(message["content"] for message in self.body["messages"] if message["role"] == "user")

    @property
    def is_retry(self):
        return any(message["role"] == "assistant" for message in self.body["messages"])


class Provider(ThreadingHTTPServer):
    """Set `respond` to a function from a Call to text, an Answer or a Raw."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond = lambda call: "ok"
        self.calls = []
        self.in_flight = self.most_in_flight = self._counted = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def new_calls(self):
        """How many calls came since this was last asked."""
        new, self._counted = len(self.calls) - self._counted, len(self.calls)
        return new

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
            reply = server.respond(call)
            reply = Answer(reply) if isinstance(reply, str) else reply
            if isinstance(reply, Answer):
                time.sleep(reply.delay)
                reply = _encoded(reply, call)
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


def event(data):
    return f"data: {json.dumps(data)}\n\n"


def _encoded(answer, call):
    model = call.model if answer.model is AS_ASKED else answer.model
    head = {"id": f"reply-{call.number}", **({"model": model} if model else {}), **answer.extra}
    whole, events = (_anthropic if call.path.endswith("/messages") else _openai)(answer, head)
    if call.body.get("stream"):
        return Raw(200, "".join(events), {"content-type": "text/event-stream"})
    return Raw(200, json.dumps(whole), {"content-type": "application/json"})


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _openai(answer, head):
    choice = {"index": 0, "message": {"role": "assistant", "content": answer.text}, "finish_reason": answer.finish}
    chunks = [{"choices": [{"index": 0, "delta": {"content": half}}]} for half in _halves(answer.text)]
    chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": answer.finish}]}]
    chunks += [{"choices": [], "usage": answer.usage}]
    events = [event(head | chunk) for chunk in chunks] + ["data: [DONE]\n\n"]
    return head | {"choices": [choice], "usage": answer.usage}, events


def _anthropic(answer, head):
    names = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}
    usage = {names.get(name, name): count for name, count in (answer.usage or {}).items()}
    stop = {"stop": "end_turn", "length": "max_tokens"}.get(answer.finish, answer.finish)
    deltas = [{"type": "text_delta", "text": half} for half in _halves(answer.text)]
    events = [
        {"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop},
            "usage": {"output_tokens": usage.get("output_tokens")},
        },
        {"type": "message_stop"},
    ]
    whole = head | {"content": [{"type": "text", "text": answer.text}], "stop_reason": stop, "usage": usage}
    return whole, [f"event: {data['type']}\n{event(data)}" for data in events]
