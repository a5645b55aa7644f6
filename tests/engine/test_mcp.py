"""MCP's revisions and transports, against a server made with the official SDK, and against scripted ones."""

import json
import socket
import threading

import pytest

import bakeoff
from bakeoff.engine.mcp.client import McpClient
from bakeoff.sandbox.processes import ServiceError
from support.provider import Answer, Use
from support.waiting import wait_until

TOKEN = "made-up-token"


@pytest.fixture(scope="module")
def hosted():
    """The address of a server that wants a token. With `?stateless` it refuses the handshake, as newer ones do."""
    from typing import Annotated

    import uvicorn
    from mcp.server.mcpserver import MCPServer
    from pydantic import Field
    from starlette.responses import JSONResponse

    server, versions = MCPServer("shop"), set()

    @server.tool()
    def stock(city: Annotated[str, Field(json_schema_extra={"x-mcp-header": "City"})]) -> dict[str, int]:
        return {city: 3}

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        if scope["type"] == "http" and headers.get(b"authorization") != f"Bearer {TOKEN}".encode():
            return await JSONResponse({}, 401)(scope, receive, send)
        if scope.get("query_string") and b"mcp-protocol-version" not in headers:
            refusal = {"jsonrpc": "2.0", "id": 1, "error": {"code": -32022, "message": "Unsupported version"}}
            return await JSONResponse(refusal, 400)(scope, receive, send)
        versions.add(headers.get(b"mcp-protocol-version"))
        return await inner(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listening:
        running = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
        thread = threading.Thread(target=running.run, args=[[listening]], daemon=True)
        thread.start()
        wait_until(lambda: running.started)
        yield f"http://127.0.0.1:{listening.getsockname()[1]}/mcp", versions
        running.should_exit = True
        thread.join(10)


@pytest.mark.parametrize(("query", "version"), [("", b"2025-11-25"), ("?stateless", b"2026-07-28")])
def test_a_server_at_an_address(project, provider, hosted, monkeypatch, query, version):
    url, versions = hosted
    versions.clear()
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    project.case(
        "one", checks=[{"kind": "json", "expected": {"Köln": 3}}], mcp=url + query, mcp_pass_env=["SHOP_TOKEN"]
    )
    ask = Answer(calls=[Use("stock", {"city": "Köln"})])
    provider.respond = lambda call: call.messages[-1]["content"] if call.is_retry else ask
    (row,) = project.run()
    assert (row["status"], json.loads(row["answer"]), versions - {None}) == ("pass", {"Köln": 3}, {version})
    assert not any(TOKEN.encode() in path.read_bytes() for path in project.folder.rglob("*") if path.is_file())


def test_a_server_that_wants_a_token_stops_the_run_before_any_call(project, provider, hosted):
    project.case("one", mcp=hosted[0])
    with pytest.raises(bakeoff.UserError, match=r"HTTP 401.*mcp_pass_env"):
        project.run()
    assert provider.calls == []


class Scripted:
    """A server with a page of tools for each cursor, and results that it gives in turn."""

    def __init__(self, pages, *results):
        self.pages, self.results, self.asked = pages, list(results), []

    def tell(self, message, headers):
        pass

    def ask(self, message, headers, deadline):
        self.asked.append(params := message["params"])
        if message["method"] == "tools/list":
            name, cursor = self.pages.get(params.get("cursor"), (None, None))
            result = name and {"tools": [{"name": name}], "nextCursor": cursor}
        else:
            result = self.results.pop(0) if message["method"] == "tools/call" else {}
        yield {"id": message["id"], **({"error": {"code": -32602}} if result is None else {"result": result})}


@pytest.mark.parametrize(
    "pages",
    [
        {None: ("a", ""), "": ("b", None)},
        {None: ("a", "2"), "2": ("b", "")},
        {None: ("a", "2"), "2": ("b", ""), "": ("a", "2")},
    ],
)
def test_an_empty_cursor_is_followed_also_where_it_meant_the_end(pages):
    assert [tool.name for tool in McpClient(Scripted(pages)).tools] == ["a", "b"]


def text(said):
    return {"type": "text", "text": said}


def result_of(*results):
    return McpClient(Scripted({None: ("a", None)}, *results)).call("a", {})


@pytest.mark.parametrize(
    ("content", "data", "said"),
    [
        ([text("Found one order.")], {"id": "A1"}, 'Found one order.\n{"id": "A1"}'),
        ([text('{\n "id": "A1"\n}')], {"id": "A1"}, '{\n "id": "A1"\n}'),
        ([text("A1"), text("B2")], {"result": ["A1", "B2"]}, "A1\nB2"),
        ([], {"result": []}, '{"result": []}'),
    ],
)
def test_structured_content_reaches_the_model_once(content, data, said):
    assert result_of({"content": content, "structuredContent": data}).content == said


def test_pictures_reach_the_model_beside_structured_content():
    image = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
    embedded = {"type": "resource", "resource": {"uri": "file:///b.png", "blob": "aG8=", "mimeType": "image/png"}}
    result = result_of({"content": [image, embedded], "structuredContent": {"id": "A1"}})
    assert (result.content, [one.base64 for one in result.attachments]) == ('{"id": "A1"}', ["aGk=", "aG8="])


def test_a_call_is_sent_again_with_the_servers_state_but_a_question_for_a_person_is_an_error():
    server = Scripted(
        {None: ("a", None)}, {"resultType": "input_required", "requestState": "s"}, {"content": [text("ok")]}
    )
    assert (McpClient(server).call("a", {}).content, server.asked[-1]["requestState"]) == ("ok", "s")
    with pytest.raises(ServiceError, match="a person's answer"):
        result_of({"resultType": "input_required", "inputRequests": {"q": {"method": "elicitation/create"}}})
