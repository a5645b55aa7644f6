"""A provider for agents, in the four formats that they speak. It has them run one shell command, then answers.

Each reply counts 1000 input tokens, 400 of them cached, and 50 output tokens, 20 of them reasoning.
"""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-0123456789"
ANSWER = "FINAL ANSWER"
WRITE_RESULT = """echo '{"ok": true}' > result.json"""
_SHELLS = ("exec_command", "shell_command", "run_shell_command", "Bash", "bash")
_TOOL_RESULT = re.compile(r'"role": "tool"|"function_call_output"|"type": "tool_result"|"functionResponse"')


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


class AgentProvider:
    def __init__(self):
        self.command = WRITE_RESULT
        self.served_model = None  # by default, the one that was asked for
        self.statuses = iter(())  # errors to give before it answers
        self.script = None  # takes the handler, in place of all this
        self.seen = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def begin(self, status=200, kind="text/event-stream", **headers):
        self.send_response(status)
        for name, value in {"content-type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def send_json(self, status, value):
        self.begin(status, "application/json")
        self.wfile.write(json.dumps(value).encode())

    def event(self, value):
        name = f"event: {value['type']}\n" if "type" in value else ""
        self.wfile.write(f"{name}data: {json.dumps(value)}\n\n".encode())

    def do_GET(self):
        self.send_json(404, {"error": {"message": "no such path"}})

    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        if path.endswith(("count_tokens", "countTokens")):
            return self.send_json(200, {"input_tokens": 1000, "totalTokens": 1000})
        headers = {name.lower(): value for name, value in self.headers.items()}
        provider.seen.append(Seen(self.path, headers, body))
        if provider.script:
            return provider.script(self)
        if status := next(provider.statuses, None):
            key = headers.get("authorization") or headers.get("x-api-key") or headers.get("x-goog-api-key")
            return self.send_json(status, {"error": {"code": status, "type": "error", "message": f"Refused: {key}"}})
        gemini = re.fullmatch(r"/v1beta/models/(.*):streamGenerateContent", path)
        reply = _gemini if gemini else _FORMATS.get(path)
        if not reply:
            return self.do_GET()
        model = provider.served_model or (gemini[1] if gemini else body["model"])
        call = None if _TOOL_RESULT.search(json.dumps(body)) else _shell_call(body, provider.command)
        self.begin()
        for event in reply(model, call, f"reply_{len(provider.seen)}"):
            self.event(event)
        if reply is _chat:
            self.wfile.write(b"data: [DONE]\n\n")
        return None


def _shell_call(body, command):
    tools = [tool for entry in body.get("tools", []) for tool in entry.get("functionDeclarations", [entry])]
    names = {tool.get("function", tool).get("name") for tool in tools}
    name = next((name for name in _SHELLS if name in names), None)
    arguments = {"cmd": command} if name == "exec_command" else {"command": command}
    return name and (name, arguments | ({"description": "Do the work"} if name == "bash" else {}))


def _chat(model, call, id):
    head = {"id": id, "object": "chat.completion.chunk", "created": 1, "model": model}
    function = call and {"name": call[0], "arguments": json.dumps(call[1])}
    delta = (
        {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}
        if call
        else {"content": ANSWER}
    )
    yield head | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}
    usage |= {"prompt_tokens_details": {"cached_tokens": 400}, "completion_tokens_details": {"reasoning_tokens": 20}}
    yield head | {"choices": [], "usage": usage}


def _responses(model, call, id):
    head = {"id": id, "object": "response", "created_at": 1, "model": model}
    item = {"id": f"item_{id}", "status": "completed"}
    if call:
        item |= {"type": "function_call", "call_id": "call_1", "name": call[0], "arguments": json.dumps(call[1])}
    else:
        content = [{"type": "output_text", "text": ANSWER, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
    yield {"type": "response.created", "response": head | {"status": "in_progress"}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item | ({} if call else {"content": []})}
    if not call:
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        yield {"type": "response.output_text.delta", **place, "delta": ANSWER}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}
    usage |= {"input_tokens_details": {"cached_tokens": 400}, "output_tokens_details": {"reasoning_tokens": 20}}
    yield {"type": "response.completed", "response": head | {"status": "completed", "output": [item], "usage": usage}}


def _messages(model, call, id):
    usage = {"input_tokens": 500, "cache_read_input_tokens": 400, "cache_creation_input_tokens": 100}
    message = {"id": id, "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    block = (
        {"type": "tool_use", "id": "toolu_1", "name": call[0], "input": {}} if call else {"type": "text", "text": ""}
    )
    delta = (
        {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        if call
        else {"type": "text_delta", "text": ANSWER}
    )
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if call else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 50}}
    yield {"type": "message_stop"}


def _gemini(model, call, id):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": ANSWER}
    usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 400, "totalTokenCount": 1050}
    yield {
        "responseId": id,
        "modelVersion": model,
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage | {"candidatesTokenCount": 30, "thoughtsTokenCount": 20},
    }


_FORMATS = {"/v1/chat/completions": _chat, "/v1/responses": _responses, "/v1/messages": _messages}
