"""The review's routes. None of them reads a lane: an item is known only by its id and its blind view."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import PurePosixPath
from urllib.parse import quote

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bakeoff.config.conversation import Tool
from bakeoff.config.turns import turns
from bakeoff.errors import UserError
from bakeoff.reports.document import agreement_line
from bakeoff.review.blind import BlindItem, Document, as_text
from bakeoff.review.items import Item, Screen
from bakeoff.review.marking import FAILURE_TYPES, BadMark
from bakeoff.review.session import ReviewSession, ScreenForm
from bakeoff.review.sheet import checks_word
from bakeoff.web.pages import INERT, application, page
from bakeoff.web.rendering import LONGEST_RENDERED, shown_text

_PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def _described(tool: Tool) -> str:
    parameters = tool.parameters and json.dumps(tool.parameters, indent=2, ensure_ascii=False)
    return "\n\n".join(filter(None, [tool.description, parameters]))


class ReviewSite:
    """The routes of one review. Whoever serves them waits for `finished`, and updates the report in `closing`."""

    def __init__(self, session: ReviewSession) -> None:
        self.finished = threading.Event()
        self._closed = threading.Event()
        self._stale: str | None = "The report could not be updated. Your marks are stored: use bakeoff report."
        self._session = session
        self._blind = lru_cache(maxsize=4)(lambda name: session.blind(session.answers.items[name]))
        self.app = application(
            [
                Route("/", self._page),
                Route("/marks", self._marks),
                Route("/outcome", self._outcome),
                Route("/more", self._more, methods=["POST"]),
                Route("/finish", self._finish, methods=["POST"]),
                Route("/screens/{screen}", self._view),
                Route("/screens/{screen}/mark", self._save, methods=["POST"]),
                Route("/items/{item}/{section}/{number:int}", self._document_content),
                Route("/items/{item}/{section}/{number:int}/view", self._document_view),
            ]
        )

    @contextmanager
    def closing(self) -> Iterator[None]:
        """The page hears that the review is finished only after this block, with the error if there was one."""
        try:
            yield
            self._stale = None
        except UserError as error:
            self._stale = str(error)
            raise
        finally:
            self._closed.set()

    def _page(self, request: Request) -> Response:
        return page(request, "review.html", reviewer=self._session.reviewer, failure_types=FAILURE_TYPES)

    def _marks(self, request: Request) -> Response:
        session, numbers = self._session, dict[str, int]()
        screens = [
            {
                "id": name,
                "case": numbers.setdefault(screen.case.name, len(numbers) + 1),
                "items": [item.id for item in screen.items],
            }
            for name, screen in session.screens.items()
        ]
        return _json({"screens": screens, "marks": session.entries(), "outlook": session.scope.outlook})

    def _outcome(self, request: Request) -> Response:
        ending, agreements = self._session.outcome()
        return _json(vars(ending) | {"agreement": [agreement_line(agreement) for agreement in agreements]})

    def _more(self, request: Request) -> Response:
        self._session.extend()
        return _json({})

    def _finish(self, request: Request) -> Response:
        self.finished.set()
        self._closed.wait()
        return _json({"stale": self._stale})

    def _screen(self, request: Request) -> Screen:
        if (screen := self._session.screens.get(request.path_params["screen"])) is None:
            raise HTTPException(404, "This review has no such case.")
        return screen

    def _view(self, request: Request) -> Response:
        screen = self._screen(request)
        task: BlindItem = self._blind(screen.items[0].id)
        marked = self._session.entry(screen).is_marked
        return _json(
            {
                "case": task.case,
                "assignment": shown_text(task.assignment) if task.history is None else None,
                "history": turns(task.history or (), shown_text),
                "user": task.user_instructions and shown_text(task.user_instructions),
                "tools": [(tool.name, _described(tool)) for tool in task.tools],
                "rubric": task.rubric and shown_text(task.rubric),
                "sources": [source.name for source in task.sources],
                "answers": [self._answer(item, marked=marked) for item in screen.items],
            }
        )

    def _answer(self, item: Item, *, marked: bool) -> dict[str, object]:
        """The checks' verdict would sway the mark, so it is sent only once there is one."""
        blind: BlindItem = self._blind(item.id)
        return {
            "id": blind.id,
            "text": None if blind.added else shown_text(blind.answer),
            "added": turns(blind.added, shown_text),
            "files": [file.name for file in blind.files],
            "deleted": blind.deleted,
            "touched_tests": blind.touched_tests,
            "verdict": checks_word(item) if marked else None,
            "checks": blind.checks if marked else None,
        }

    async def _save(self, request: Request) -> Response:
        screen = self._screen(request)
        try:
            entry = msgspec.json.decode(await request.body(), type=ScreenForm)
            if len(entry.answers) != len(screen.items):
                raise HTTPException(400, "This is not a mark: it needs a verdict for each answer.")
            await run_in_threadpool(self._session.save, screen, entry)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HTTPException(400, f"This is not a mark: {error}") from error
        except BadMark as error:
            # Not an HTTP error, which a browser would log: a typing mistake is part of a review.
            return _json({"problem": str(error), "field": error.field})
        # An answer stands on several screens where it is compared with several others.
        own = (one for one in self._session.screens.values() if one.case is screen.case)
        return _json({"marks": {one.id: self._session.entry(one) for one in own}})

    def _document(self, request: Request) -> Document:
        try:
            item: BlindItem = self._blind(request.path_params["item"])
            sections = {"sources": item.sources, "files": item.files}
            document: Document = sections[request.path_params["section"]][request.path_params["number"]]
        except LookupError:
            raise HTTPException(404) from None
        return document

    def _document_view(self, request: Request) -> Response:
        document = self._document(request)
        if (text := as_text(document.content())) is None:
            return _json({"kind": "picture" if PurePosixPath(document.name).suffix.lower() in _PICTURES else "other"})
        shown = shown_text(text[:LONGEST_RENDERED], document.name)
        return _json({"kind": "text", "text": shown, "whole": len(text) <= LONGEST_RENDERED})

    def _document_content(self, request: Request) -> Response:
        document = self._document(request)
        content, name = document.content(), PurePosixPath(document.name)
        if as_text(content) is not None:
            return Response(content, headers=INERT, media_type="text/plain")
        if kind := _PICTURES.get(name.suffix.lower()):
            return Response(content, headers=INERT, media_type=f"image/{kind}")
        download = {"content-disposition": f"attachment; filename*=utf-8''{quote(name.name, safe='')}"}
        return Response(content, headers=INERT | download, media_type="application/octet-stream")
