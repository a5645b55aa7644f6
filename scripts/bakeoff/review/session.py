"""One reviewer at work: their items, their marks so far, and how far the raters agree."""

import threading
from collections.abc import Iterator, Sequence

from bakeoff.config.model import Comparison
from bakeoff.engine.presenting import check_record, receipt_record, run_record
from bakeoff.engine.session import Session
from bakeoff.errors import UserError
from bakeoff.review.blind import Blinder
from bakeoff.review.items import Item
from bakeoff.review.marking import MarkForm, answer_to_judge, mark_of, own_mark
from bakeoff.scoring.agreement import agreements
from bakeoff.scoring.summary import Agreement
from bakeoff.store.marks import current_marks, save_marks
from bakeoff.store.records import Mark
from bakeoff.store.results import CellResult


class ReviewSession:
    """One reviewer's items and marks.

    The items are the answers that stood when it began, so a run beside it cannot swap one under the reviewer.
    """

    def __init__(self, comparison: Comparison, items: Sequence[Item], reviewer: str, seed: int = 0) -> None:
        self.reviewer = reviewer
        self.items = {item.id: item for item in items}
        self.blind = Blinder(comparison, items)
        self.saved = 0
        self._seed = seed  # of the items' order
        self._session = Session(comparison)
        self._saving = threading.Lock()
        self._closed = False
        self.marked: set[str] = set()  # as of the last `entries`, with what was saved since

    def entries(self) -> dict[str, MarkForm]:
        """By item, the reviewer's own marks. Nobody sees another's."""
        current = current_marks(self._session.store)
        own = {name: own_mark(current.get(item.attempt.id, ()), self.reviewer) for name, item in self.items.items()}
        self.marked = {name for name, mark in own.items() if mark}
        return {name: answer_to_judge(mark) for name, mark in own.items() if mark}

    def save(self, item: Item, entry: MarkForm) -> Mark:
        mark = mark_of(entry, item.attempt.id, self.reviewer, self._seed)
        with self._saving:
            if self._closed:
                raise UserError("The review has ended, so that was not saved. Start bakeoff review again to go on.")
            save_marks(self._session.store, [mark])
            self.saved += 1
            self.marked = self.marked - {item.id} if mark.accepted is None else self.marked | {item.id}
        return mark

    def close(self) -> None:
        """Refuses later marks, as from a second tab, since the report would not show them."""
        with self._saving:
            self._closed = True

    def agreements(self) -> tuple[Agreement, ...]:
        """None until every item is marked: they hint at the results."""
        return agreements(list(self._marked_results())) if len(self.entries()) == len(self.items) else ()

    def _marked_results(self) -> Iterator[CellResult]:
        session, marks = self._session, current_marks(self._session.store)
        for cells in session.comparison.cells_by_case.values():
            states = [session.state(cell) for cell in cells]
            runs = [(cell, run_record(cell, state)) for cell, state in zip(cells, states, strict=True)]
            for (cell, run), state in zip(runs, states, strict=True):
                if own := {attempt.id: marks[attempt.id] for attempt in run.attempts if attempt.id in marks}:
                    check, receipt = check_record(cell, state, run, None), receipt_record(cell, run)
                    yield CellResult(cell, run, check, receipt, session.judge_record(cell, runs, None), own)
