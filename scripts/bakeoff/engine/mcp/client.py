"""A client for an MCP server's tools, by the revision of 2026-07-28 or by those with a handshake."""

import json
import time
from collections.abc import Iterator
from itertools import count

from bakeoff import __version__, limits
from bakeoff.config.conversation import Attachment, Message, Tool
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.engine.mcp.transports import Rpc, Transport
from bakeoff.sandbox.processes import ServiceError

WITH_HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"

_CLIENT = {"name": "bakeoff", "version": __version__}
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientInfo": _CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_MOST_PAGES = 100
_MOST_ROUNDS = 10  # of one call that the server asks to be sent again
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # those that the APIs take


class _Refusal(ServiceError):
    """The server answered a request with a JSON-RPC error."""


class McpClient:
    """One connection. Making one lists the tools. Whatever goes wrong raises ServiceError.

    It offers the handshake first: a server that has none says so, and an older one may not survive any other request.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._ids = count(1)
        self._version: str | None = None
        try:
            hello = {"protocolVersion": WITH_HANDSHAKE, "capabilities": {}, "clientInfo": _CLIENT}
            self._version = str(self._request("initialize", hello).get("protocolVersion") or WITH_HANDSHAKE)
        except _Refusal:
            self._version = STATELESS
        else:
            self._tell({"method": "notifications/initialized"})
        self.tools = self._list_tools()

    def call(self, name: str, arguments: Json) -> Message:
        """A tool's result, which may be an error."""
        schema = next(tool.parameters for tool in self.tools if tool.name == name)
        headers = {"mcp-name": name, **dict(_mirrored(schema, arguments))}
        params = {"name": name, "arguments": arguments}
        for _ in range(_MOST_ROUNDS):
            try:
                result = self._request("tools/call", params, headers)
            except _Refusal as refusal:
                return Message("tool", f"The tool server {refusal}", is_error=True)
            if result.get("resultType") != "input_required":
                return _message(result)
            if result.get("inputRequests"):
                break
            params["requestState"] = result.get("requestState")
        raise ServiceError(f"needs more input to run {name}, such as a person's answer, and bakeoff has none to give.")

    def _list_tools(self) -> tuple[Tool, ...]:
        """An empty cursor is a cursor. But some servers mean the end by it, and then refuse it or start again."""
        tools: list[Tool] = []
        cursors: list[Json] = [None]
        while len(cursors) <= _MOST_PAGES:
            try:
                page = self._request("tools/list", {} if cursors[-1] is None else {"cursor": cursors[-1]})
            except _Refusal:
                if cursors[-1] != "":
                    raise
                page = {}
            tools += map(_tool, page.get("tools") or ())
            if page.get("nextCursor") in cursors:
                return tuple({tool.name: tool for tool in tools}.values())
            cursors.append(page["nextCursor"])
        raise ServiceError(f"lists more than {_MOST_PAGES} pages of tools.")

    @property
    def _headers(self) -> dict[str, str]:
        return {"mcp-protocol-version": self._version} if self._version else {}

    def _tell(self, message: Rpc) -> None:
        self._transport.tell({"jsonrpc": "2.0", **message}, self._headers)

    def _request(self, method: str, params: Rpc, mirrored: dict[str, str] | None = None) -> Rpc:
        own, deadline, headers = next(self._ids), time.monotonic() + limits.TOOL_SECONDS, self._headers
        if self._version == STATELESS:
            params, headers = params | {"_meta": _ENVELOPE}, headers | {"mcp-method": method} | (mirrored or {})
        request = {"jsonrpc": "2.0", "id": own, "method": method, "params": params}
        try:
            for message in self._transport.ask(request, headers, deadline):
                if "method" in message and "id" in message:
                    unknown = {"error": {"code": -32601, "message": "Method not found"}}
                    self._tell({"id": message["id"], **({"result": {}} if message["method"] == "ping" else unknown)})
                elif message.get("id") == own:
                    if not isinstance(message.get("result"), dict):
                        raise _Refusal(f"refused {method}: {json.dumps(message.get('error'), ensure_ascii=False)}")
                    return dict(message["result"])
        except TimeoutError:
            raise ServiceError(f"did not answer {method} within {limits.TOOL_SECONDS:g} s.") from None
        raise ServiceError(f"ended its reply to {method} without an answer.")


def _tool(listed: Json) -> Tool:
    if not isinstance(listed, dict) or not isinstance(listed.get("name"), str):
        raise ServiceError("lists a tool with no name.")
    return Tool(listed["name"], str(listed.get("description") or ""), listed.get("inputSchema"))


def _mirrored(schema: Json, value: Json) -> Iterator[tuple[str, str]]:
    """The arguments that the tool's schema wants in headers too."""
    if not isinstance(schema, dict):
        return
    if (name := schema.get("x-mcp-header")) and isinstance(value, str | int | float):
        yield f"mcp-param-{name}", value if isinstance(value, str) else json.dumps(value)
    if isinstance(value, dict) and isinstance(properties := schema.get("properties"), dict):
        for key, inner in properties.items():
            yield from _mirrored(inner, value.get(key))


def _message(result: Rpc) -> Message:
    parts = [_part(block) for block in result.get("content") or () if isinstance(block, dict)]
    texts = [part for part in parts if isinstance(part, str)]
    if (data := result.get("structuredContent")) is not None and not _says(texts, data):
        texts.append(json.dumps(data, ensure_ascii=False))
    images = tuple(part for part in parts if isinstance(part, Attachment))
    return Message("tool", "\n".join(texts), images, is_error=bool(result.get("isError")))


def _says(texts: list[str], data: Json) -> bool:
    """Whether the texts are the data already. The SDK wraps a value in `result`, with a text for each item."""
    value = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
    items = value if isinstance(value, list) else [] if value is None else [value]
    is_each = len(items) == len(texts) and all(map(_spells, texts, items))
    return (is_each and bool(texts)) or any(_spells(text, data) or _spells(text, value) for text in texts)


def _spells(text: str, value: Json) -> bool:
    try:
        return bool(text == value or parse_json(text) == value)
    except ValueError:
        return False


def _part(block: Rpc) -> str | Attachment:
    match block:
        case {"type": "text", "text": str(text)} | {"type": "resource", "resource": {"text": str(text)}}:
            return text
        case {"type": "image", "data": str(data), "mimeType": str(media_type)} | {
            "type": "resource",
            "resource": {"blob": str(data), "mimeType": str(media_type)},
        } if media_type in _IMAGES:
            return Attachment("image", media_type, data)
        case {"type": "resource_link", "uri": str(uri)}:
            return uri
        case _:
            return f"[{block.get('type')} left out]"
