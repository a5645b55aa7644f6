"""A client for an MCP server on stdio: JSON-RPC 2.0, one message to a line."""

import json
import time
from contextlib import suppress
from itertools import count

from bakeoff import __version__, limits
from bakeoff.config.conversation import Attachment, Message, Tool
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.sandbox.processes import Service, ServiceError

PROTOCOL = "2025-11-25"
_MOST_PAGES = 100


class _Refusal(ServiceError):
    """The server answered a request with a JSON-RPC error."""


class McpClient:
    """One connection. Making one shakes hands and lists the tools. Whatever goes wrong raises ServiceError."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._ids = count(1)
        client = {"name": "bakeoff", "version": __version__}
        self._request("initialize", {"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})
        self.tools = self._list_tools()

    def call(self, name: str, arguments: Json) -> Message:
        """A tool's result, which may be an error."""
        try:
            result = self._request("tools/call", {"name": name, "arguments": arguments})
        except _Refusal as refusal:
            return Message("tool", f"The tool server {refusal}", is_error=True)
        parts = [_part(block) for block in result.get("content") or () if isinstance(block, dict)]
        if not parts and result.get("structuredContent") is not None:
            parts = [json.dumps(result["structuredContent"], ensure_ascii=False)]
        text = "\n".join(part for part in parts if isinstance(part, str))
        images = tuple(part for part in parts if isinstance(part, Attachment))
        return Message("tool", text, images, is_error=bool(result.get("isError")))

    def _list_tools(self) -> tuple[Tool, ...]:
        tools: list[Tool] = []
        cursor: dict[str, Json] = {}
        for _ in range(_MOST_PAGES):
            page = self._request("tools/list", cursor)
            tools += map(self._tool, page.get("tools") or ())
            if not page.get("nextCursor"):
                return tuple(tools)
            cursor = {"cursor": page["nextCursor"]}
        raise ServiceError(f"lists more than {_MOST_PAGES} pages of tools.")

    def _tool(self, listed: Json) -> Tool:
        if not isinstance(listed, dict) or not isinstance(listed.get("name"), str):
            raise ServiceError("lists a tool with no name.")
        return Tool(listed["name"], str(listed.get("description") or ""), listed.get("inputSchema"))

    def _send(self, message: dict[str, Json]) -> None:
        self._service.send(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def _request(self, method: str, params: dict[str, Json]) -> dict[str, Json]:
        own, deadline = next(self._ids), time.monotonic() + limits.TOOL_SECONDS
        self._send({"id": own, "method": method, "params": params})
        while True:
            try:
                message = self._receive(deadline)
            except TimeoutError:
                raise ServiceError(f"did not answer {method} within {limits.TOOL_SECONDS:g} s.") from None
            if "method" in message and "id" in message:
                unknown = {"error": {"code": -32601, "message": "Method not found"}}
                self._send({"id": message["id"], **({"result": {}} if message["method"] == "ping" else unknown)})
            elif message.get("id") == own:
                if not isinstance(message.get("result"), dict):
                    raise _Refusal(f"refused {method}: {json.dumps(message.get('error'), ensure_ascii=False)}")
                return dict(message["result"])

    def _receive(self, deadline: float) -> dict[str, Json]:
        """A line that is no message gives none: what a tool prints can land among them."""
        line = self._service.receive(deadline).decode(errors="replace")
        with suppress(ValueError):
            message = parse_json(line)
            if isinstance(message, dict) and message.get("jsonrpc") == "2.0":
                return message
        return {}


def _part(block: dict[str, Json]) -> str | Attachment:
    match block:
        case {"type": "text", "text": str(text)} | {"type": "resource", "resource": {"text": str(text)}}:
            return text
        case {"type": "image", "data": str(data), "mimeType": str(media_type)}:
            return Attachment("image", media_type, data)
        case {"type": "resource_link", "uri": str(uri)}:
            return uri
        case _:
            return f"[{block.get('type')} left out]"
