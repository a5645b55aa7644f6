"""What stands between a request and any page: this machine's own address, this page's origin, this launch's token."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may end on another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Middleware that refuses a request from elsewhere, or without the token.

    The first address has the token in its query. All others begin with it, so that relative links carry it too.

    A cookie would not do: a browser sends it to every other server on this machine as well.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if refusal := self._refusal(Request(scope)):
            return await PlainTextResponse(refusal, 403)(scope, receive, send_with_headers)
        root = f"/{self._token}"
        path = f"{root}/" if scope["path"] in ("/", root) else scope["path"]
        return await self._app({**scope, "root_path": root, "path": path}, receive, send_with_headers)

    def _refusal(self, request: Request) -> str | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not _LOOPBACK.fullmatch(host):
            return "This server answers only to 127.0.0.1 and localhost."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This server answers only to its own pages."
        given = request.query_params.get("token", "") if path == "/" else path.removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(), self._token.encode()):
            return "The token is missing or from an earlier launch. Open the address that bakeoff printed."
        return None
