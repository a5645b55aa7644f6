"""The dashboard's routes. They only read."""

from contextlib import suppress
from datetime import date
from pathlib import Path

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from bakeoff.pipeline.live import UNREADABLE
from bakeoff.store.results import RunRecord
from bakeoff.web.overview import Overview, rechecks_by_comparison
from bakeoff.web.pages import INERT, application, page
from bakeoff.web.progress import last_log
from bakeoff.web.rendering import markdown_parser

# The report is one file, with its script and style inside it. It has no reason to send anything anywhere.
_REPORT = {
    "content-security-policy": (
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    )
}
_LONGEST_DOCUMENT = 1_000_000  # bytes; a longer one is sent as it is


def _is_document(parts: list[str]) -> bool:
    """Whether it is Markdown that bakeoff wrote, such as DECISION.md."""
    return len(parts) == 2 and parts[1].endswith(".md")


def _log_of(cell: Path) -> str | None:
    with suppress(*UNREADABLE):
        return last_log(msgspec.json.decode((cell / "run.json").read_bytes(), type=RunRecord))
    return None


class Dashboard:
    """The dashboard's routes."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._results = project / "results"
        self._overview = Overview(self._results)
        self.app = application(
            [Route("/", self._runs), Route("/models", self._models), Route("/results/{path:path}", self._file)]
        )

    def _runs(self, request: Request) -> Response:
        comparisons = self._overview.comparisons()
        chosen = [one for one in comparisons if one.folder.name == request.query_params.get("show")]
        rechecks, outdated = rechecks_by_comparison(comparisons), self._overview.outdated(comparisons)
        running = [one for one in comparisons if one.state == "running"]
        below = {recheck.folder for one in comparisons for recheck in rechecks.get(one.name, ())}
        comparisons = [one for one in comparisons if one.folder not in below]
        listed = {"comparisons": comparisons, "shown": chosen or running or comparisons[:1], "rechecks": rechecks}
        return page(request, "runs.html", project=self._project.name, outdated=outdated, **listed)

    def _models(self, request: Request) -> Response:
        from bakeoff.history.rows import EARLY_SIGNAL, read_scoreboard

        task_type, since = request.query_params.get("task_type"), request.query_params.get("since", "")
        try:
            start = date.fromisoformat(since) if since else None
        except ValueError:
            raise HTTPException(400, "since: this is not a date. Write one such as 2026-12-01.") from None
        board = read_scoreboard([self._project], task_type or None, start)
        filters = {"task_type": task_type, "since": since}
        return page(request, "models.html", project=self._project.name, board=board, caveat=EARLY_SIGNAL, **filters)

    def _file(self, request: Request) -> Response:
        parts = request.path_params["path"].rstrip("/").split("/")
        path = self._results.joinpath(*parts)
        missing = HTTPException(
            404, "There is no such file in results/. When a call ends, its log moves to the evidence."
        )
        if any(part.startswith(".") for part in parts):
            raise missing
        try:
            # A folder at the top may be a link, as to evidence on shared storage. No link below it may lead out.
            if not path.resolve(strict=True).is_relative_to((self._results / parts[0]).resolve()):
                raise missing
            if path.is_dir():
                names = sorted(entry.name for entry in path.iterdir() if not entry.name.startswith("."))
                listing = {"folder": "/".join(parts), "names": names, "log": _log_of(path)}
                return page(request, "folder.html", project=self._project.name, **listing)
            if _is_document(parts) and "raw" not in request.query_params and path.stat().st_size < _LONGEST_DOCUMENT:
                html = markdown_parser().render(path.read_text(encoding="utf-8"))
                return page(request, "document.html", project=self._project.name, name="/".join(parts), html=html)
            if parts[1:2] == ["running"]:  # it grows while it is sent
                return PlainTextResponse(path.read_bytes(), headers=INERT)
        except (OSError, ValueError):
            raise missing from None
        if parts[1:] == ["report.html"]:
            return FileResponse(path, headers=_REPORT, media_type="text/html")
        download = path.name if parts[1:] == ["score-sheet.csv"] else None
        return FileResponse(path, headers=INERT, media_type="text/plain", filename=download)
