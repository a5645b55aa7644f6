"""Where a lane's requests go, and what that place wants beside the wire format."""

from urllib.parse import quote, urlsplit

from bakeoff.config.clouds import VERTEX_PROJECT
from bakeoff.config.labs import lab_of
from bakeoff.config.lane import Lane
from bakeoff.harnesses.api import openai
from bakeoff.harnesses.api.completion import Body
from bakeoff.harnesses.api.wires import WIRES


def _is_claude_at_vertex(lane: Lane) -> bool:
    return lane.wire == "anthropic" and bool(VERTEX_PROJECT.fullmatch(urlsplit(lane.base_url or "").path))


def url_of(lane: Lane) -> str:
    """The address that a provider documents for Anthropic's clients lacks the /v1, which those add."""
    address = urlsplit(lane.base_url or "")
    if _is_claude_at_vertex(lane):
        method = "streamRawPredict" if lane.stream else "rawPredict"
        below = f"/publishers/anthropic/models/{quote(lane.model, safe='@')}:{method}"
    else:
        lacks_version = lane.wire == "anthropic" and address.path.rpartition("/")[2] in ("", "anthropic")
        below = "/v1" * lacks_version + WIRES[lane.wire].path
    return address._replace(path=address.path + below).geturl()


def headers_of(lane: Lane, key: str | None) -> dict[str, str]:
    return openai.headers(lane, key) if _is_claude_at_vertex(lane) else WIRES[lane.wire].headers(lane, key)


def as_sent(body: Body, lane: Lane) -> Body:
    """Vertex has Claude's name in the address, and wants the maker before any other model's."""
    if _is_claude_at_vertex(lane):
        return {"anthropic_version": "vertex-2023-10-16"} | {k: v for k, v in body.items() if k != "model"}
    at_vertex = (lane.base_url or "").endswith("/endpoints/openapi")
    if at_vertex and "/" not in lane.model and lab_of(lane.model) == "google":
        return body | {"model": f"google/{lane.model}"}
    return body
