"""The manual's routes. Addresses mirror the files, so the links between pages work as they are written."""

import re
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from bakeoff.installation import BUNDLE
from bakeoff.manual import title_of
from bakeoff.web.pages import INERT, application, page
from bakeoff.web.rendering import markdown_parser

# In a checkout the bundle is the whole repository, with the user's results in it.
SHIPPED = ("README.md", "SECURITY.md", "LICENSE", "llms.txt", "Snakefile", "docs", "cases", "config", "workflow")


def manual_site(first_page: Path) -> Starlette:
    def start(request: Request) -> Response:
        return RedirectResponse(f"{request.scope['root_path']}/read/{first_page.relative_to(BUNDLE).as_posix()}")

    return application([Route("/", start), Route("/read/{path:path}", _file)])


def _file(request: Request) -> Response:
    parts = request.path_params["path"].rstrip("/").split("/")
    path = BUNDLE.joinpath(*parts)
    if parts[0] not in SHIPPED or not all(re.fullmatch(r"\w[\w.-]*", part) for part in parts) or not path.exists():
        raise HTTPException(404, "That file is not part of the manual. It may be in bakeoff's repository.")
    if path.is_dir():
        return PlainTextResponse("\n".join(sorted(str(file) for file in path.rglob("*") if file.is_file())))
    if path.suffix != ".md":
        return FileResponse(path, headers=INERT, media_type="image/png" if path.suffix == ".png" else "text/plain")
    text = path.read_text(encoding="utf-8")
    return page(request, "manual.html", title=title_of(text), html=_with_anchors(text))


def _with_anchors(text: str) -> str:
    """Each heading gets the id that GitHub gives it."""
    parser = markdown_parser(links=True)
    tokens = parser.parse(text)
    for n, token in enumerate(tokens):
        if token.type == "heading_open":
            token.attrSet("id", re.sub(r"[^\w -]", "", tokens[n + 1].content.lower()).replace(" ", "-"))
    html: str = parser.renderer.render(tokens, parser.options, {})
    return html
