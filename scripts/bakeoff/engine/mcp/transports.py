"""How JSON-RPC messages travel to an MCP server and back: on its stdin and stdout, or by Streamable HTTP."""

import base64
import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from bakeoff import limits
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.errors import UserError
from bakeoff.sandbox.processes import Service, ServiceError

if TYPE_CHECKING:
    import httpx2

Rpc = dict[str, Json]

_PLAIN_HEADER = re.compile(r"(?!=\?base64\?)(?! )[ -~]*(?<! )")
_GOODBYE_S = 5


class Transport(Protocol):
    """`headers` mirror parts of a message, for what routes HTTP."""

    def tell(self, message: Rpc, headers: Mapping[str, str]) -> None:
        """Sends a message that has no answer."""

    def ask(self, message: Rpc, headers: Mapping[str, str], deadline: float) -> Iterator[Rpc]:
        """Sends a request, and gives what the server says from then on. Raises TimeoutError at the deadline."""


def _rpc(text: str) -> Rpc:
    """Empty for what is no message: what a tool prints can land among them."""
    with suppress(ValueError):
        if isinstance(message := parse_json(text), dict) and message.get("jsonrpc") == "2.0":
            return message
    return {}


class Stdio:
    """One message to a line."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def tell(self, message: Rpc, headers: Mapping[str, str]) -> None:
        self._service.send(json.dumps(message).encode())

    def ask(self, message: Rpc, headers: Mapping[str, str], deadline: float) -> Iterator[Rpc]:
        self.tell(message, headers)
        while True:
            yield _rpc(self._service.receive(deadline).decode(errors="replace"))


class Http:
    """A POST for each message. `token_variable` holds a bearer token, which follows no redirect."""

    def __init__(self, url: str, token_variable: str | None) -> None:
        from bakeoff.harnesses.api.connections import Connections

        self._url = url
        self._headers = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
        if token_variable:
            token = os.environ.get(token_variable, "").strip()
            if not (token and token.isascii() and token.isprintable()):
                raise ServiceError(f"needs its token in {token_variable}. Set it with: export {token_variable}=...")
            self._headers["authorization"] = f"Bearer {token}"
        try:
            self._connections = Connections(url)
        except UserError as error:
            raise ServiceError(f"cannot be reached. {error}") from None

    def tell(self, message: Rpc, headers: Mapping[str, str]) -> None:
        for _ in self.ask(message, headers, time.monotonic() + limits.TOOL_SECONDS):
            pass

    def ask(self, message: Rpc, headers: Mapping[str, str], deadline: float) -> Iterator[Rpc]:
        import httpx2

        sent = self._headers | {name: _header_value(value) for name, value in headers.items()}
        content, seconds = json.dumps(message).encode(), max(0.001, deadline - time.monotonic())
        try:
            with (
                self._connections.client() as client,
                client.stream("POST", self._url, headers=sent, content=content, timeout=seconds) as response,
            ):
                if session := response.headers.get("mcp-session-id"):
                    self._headers["mcp-session-id"] = session
                yield from _messages(response, message.get("id"), deadline)
        except httpx2.TimeoutException:
            raise TimeoutError from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ServiceError(f"cannot be reached: {error or type(error).__name__}") from None

    def close(self) -> None:
        """Ends the session, where the server keeps one."""
        import httpx2

        if "mcp-session-id" in self._headers:
            with suppress(httpx2.HTTPError), self._connections.client() as client:
                client.delete(self._url, headers=self._headers, timeout=_GOODBYE_S)
        self._connections.close()


def _header_value(text: str) -> str:
    return text if _PLAIN_HEADER.fullmatch(text) else f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def _messages(response: "httpx2.Response", request_id: Json, deadline: float) -> Iterator[Rpc]:
    import httpx2

    chunks, status = _bounded(response, deadline), response.status_code
    if response.is_success and response.headers.get("content-type", "").startswith("text/event-stream"):
        stream = httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=chunks)
        stream.request = response.request
        yield from (_rpc(event.data) for event in httpx2.EventSource(stream, max_event_size=None))
        return
    text = b"".join(chunks).decode(errors="replace")
    answer = _rpc(text)
    if response.is_success:
        yield answer
    elif status == 400 or (status < 500 and answer.get("id") == request_id):
        yield {"id": request_id, "error": answer.get("error") or {"message": f"HTTP {status}"}}
    else:
        hint = " Name its token's variable in mcp_pass_env." * (status in (401, 403))
        raise ServiceError(f"answered HTTP {status}.{hint}")


def _bounded(response: "httpx2.Response", deadline: float) -> Iterator[bytes]:
    """The client's own timeout starts anew with each keep-alive."""
    size = 0
    for chunk in response.iter_bytes():
        if (size := size + len(chunk)) > limits.REPLY_BYTES:
            raise ServiceError("sent more than the limit.")
        if time.monotonic() > deadline:
            raise TimeoutError
        yield chunk
