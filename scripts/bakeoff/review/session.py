"""One reviewer at work: their screens, their marks so far, and what has come of them."""

import dataclasses
import threading
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from bakeoff.errors import UserError
from bakeoff.review.blind import Blinder
from bakeoff.review.items import Answers, Screen
from bakeoff.review.marking import BadMark, MarkForm, compared, form_of, mark_of, own_mark
from bakeoff.review.scope import Ending, Selection, ending_of, scope_of
from bakeoff.scoring.breakdowns import Agreement, agreements
from bakeoff.store.marks import MarkedAnswers, preferences, save_marks
from bakeoff.store.records import Mark

Better = Literal["left", "right", "same"]
_BY_SIGN: dict[int, Better] = {1: "left", -1: "right", 0: "same"}


class ScreenForm(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a reviewer says of a screen."""

    answers: tuple[MarkForm, ...]  # from the left
    better: Better | None = None
    seconds: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 0  # spent on it since it was last saved

    @property
    def is_marked(self) -> bool:
        return all(answer.accepted is not None for answer in self.answers)


class ReviewSession:
    """One reviewer's screens and marks. Nobody sees another's."""

    def __init__(self, answers: Answers, selection: Selection, reviewer: str) -> None:
        self.reviewer = reviewer
        self.answers = answers
        self.scope = scope_of(answers, selection, reviewer)
        self.screens = {screen.id: screen for screen in self.scope.screens}
        self.blind = Blinder(answers.store)
        self.saved = 0
        self._saving = threading.Lock()
        self._closed = False
        self._marks: dict[str, Mark | None] = {}  # by item, as of the last `entries`, with what was saved since

    def entries(self) -> dict[str, ScreenForm]:
        """By screen."""
        with self._saving:
            marked = MarkedAnswers(self.answers.store)
            items = (item for screen in self.screens.values() for item in screen.items)
            self._marks = {item.id: own_mark(marked.on(item.case, item.attempt), self.reviewer) for item in items}
        return {name: self.entry(screen) for name, screen in self.screens.items()}

    def entry(self, screen: Screen) -> ScreenForm:
        marks = [self._marks.get(item.id) for item in screen.items]
        signs = []
        if len(marks) == 2 and marks[0] and marks[1]:
            left, right = (replace(mark, reviewer=self.reviewer) for mark in (marks[0], marks[1]))
            signs = preferences(screen.items[0].attempt, [left], screen.items[1].attempt, [right])
        return ScreenForm(answers=tuple(map(form_of, marks)), better=_BY_SIGN[signs[0]] if signs else None)

    def cases_left(self) -> int:
        return len({self.screens[name].case.name for name, entry in self.entries().items() if not entry.is_marked})

    def save(self, screen: Screen, entry: ScreenForm) -> None:
        marks = []
        for side, (item, form) in enumerate(zip(screen.items, entry.answers, strict=True)):
            try:
                mark = mark_of(form, item.attempt, item.case, self.reviewer, self.scope.seed)
            except BadMark as error:
                raise BadMark(f"{error.field}-{side}", str(error)) from error
            minutes = (mark.review_minutes or 0) + entry.seconds / 60 / len(screen.items)
            marks.append(replace(mark, review_minutes=round(minutes, 4) or None))
        if entry.better and len(marks) == 2:
            best = [entry.better == "left", entry.better == "right"]
            marks = compared(marks, [item.attempt for item in screen.items], best)
        with self._saving:
            if self._closed:
                raise UserError("The review has ended, so that was not saved. Start bakeoff review again to go on.")
            save_marks(self.answers.store, marks)
            self.saved += 1
            for item, mark in zip(screen.items, marks, strict=True):
                self._marks[item.id] = None if mark.accepted is None else mark

    def close(self) -> None:
        """Refuses later marks, as from a second tab, since the report would not show them."""
        with self._saving:
            self._closed = True

    def outcome(self) -> tuple[Ending, tuple[Agreement, ...]]:
        """Nothing until every case is marked."""
        if self.cases_left():
            return Ending(), ()
        choice = self.answers.choice()
        return ending_of(choice, self.scope), agreements(choice.scores.outcomes, choice.scores.veil)

    def extend(self) -> None:
        """Adds the cases that the decision needs next."""
        more = scope_of(self.answers, Selection(lane=self.scope.sides[-1], seed=self.scope.seed), self.reviewer)
        self.screens = self.screens | {screen.id: screen for screen in more.screens}
        self.scope = dataclasses.replace(more, screens=tuple(self.screens.values()))
