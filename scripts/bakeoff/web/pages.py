"""What the review and the dashboard share: templates, style sheets and scripts, and errors as plain text."""

from collections.abc import Sequence
from functools import cache

import jinja2
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from bakeoff import words
from bakeoff.errors import UserError
from bakeoff.installation import TEMPLATES
from bakeoff.reports.templates import environment_for
from bakeoff.words import one_line

# For what a model or its tools wrote: even if it were taken for a page, it could do nothing.
INERT = {"content-security-policy": "default-src 'none'; img-src 'self'; style-src 'unsafe-inline'; sandbox"}
_ASSET_TYPES = {".css": "text/css", ".js": "text/javascript"}


@cache
def _templates() -> jinja2.Environment:
    environment = environment_for("web")
    environment.filters |= {name: getattr(words, name) for name in ("counted", "percent", "seconds", "usd")}
    environment.filters |= {"number": "{:,.0f}".format, "span": _span}
    environment.filters |= {"signed": words.signed, "one_line": one_line}
    return environment


def _span(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def page(request: Request, template: str, **values: object) -> HTMLResponse:
    html = _templates().get_template(template).render(root=request.scope["root_path"], **values)
    return HTMLResponse(html.encode(errors="replace"))


def application(routes: Sequence[Route]) -> Starlette:
    return Starlette(routes=[*routes, Route("/assets/{name}", _asset)], exception_handlers={UserError: _user_error})


def _asset(request: Request) -> Response:
    for path in (*TEMPLATES.iterdir(), *(TEMPLATES / "web").iterdir()):
        if path.name == request.path_params["name"] and path.suffix in _ASSET_TYPES:
            return FileResponse(path, media_type=_ASSET_TYPES[path.suffix])
    raise HTTPException(404)


def _user_error(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 500)
