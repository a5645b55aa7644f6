"""The answers that can be reviewed, and the screens that show them, under names that say nothing of their lanes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Comparison
from bakeoff.decision.choice import Choice
from bakeoff.engine.presenting import check_record, receipt_record, run_record
from bakeoff.engine.session import Session
from bakeoff.preflight.gate import stored_preflight
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Outcome
from bakeoff.store.marks import MarkedAnswers, answer_key
from bakeoff.store.records import Attempt, Verdict
from bakeoff.store.results import CellResult, Preflight, Results


def item_id(name: str) -> str:
    """The word in front keeps a spreadsheet from seeing a number."""
    return f"item-{digest(['item', name])[:12]}"


@dataclass(frozen=True)
class Item:
    """One answer to a case, however many cells gave it."""

    id: str
    case: Case
    attempt: Attempt
    verdict: Verdict | None  # null when the model failed before there was anything to check
    passed: bool
    authors: tuple[tuple[Lane, Attempt], ...]


@dataclass(frozen=True)
class Screen:
    """What a reviewer decides on at once: two answers to a case, or one."""

    items: tuple[Item, ...]  # in the order of their ids, which is as good as random

    @property
    def id(self) -> str:
        return digest([item.id for item in self.items])[:12]

    @property
    def case(self) -> Case:
        return self.items[0].case


class Answers:
    """The answers that production would have delivered. An error, such as another model's answer, is not one.

    They are read once, so a run beside a review cannot swap one under the reviewer.
    """

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.items: dict[str, Item] = {}
        self._ids: dict[tuple[str, str, int], str] = {}
        self._cells: list[CellResult] = []
        session = Session(comparison)
        self.store = session.store
        for cells in comparison.cells_by_case.values():
            states = [session.state(cell) for cell in cells]
            runs = [(cell, run_record(cell, state)) for cell, state in zip(cells, states, strict=True)]
            for (cell, run), state in zip(runs, states, strict=True):
                check, receipt = check_record(cell, state, run, comparison.judge), receipt_record(cell, run)
                self._cells.append(CellResult(cell, run, check, receipt, session.judge_record(cell, runs, None)))
                if state.tries and (one := state.tries[state.delivered]).is_scored:
                    name = item_id(answer_key(one.attempt, cell.case))
                    item = self.items.get(name, Item(name, cell.case, one.attempt, one.verdict, not one.failure, ()))
                    self.items[name] = replace(item, authors=(*item.authors, (cell.lane, one.attempt)))
                    self._ids[cell.case.name, cell.lane.name, cell.repeat] = name

    def of(self, case: str, lane: str, repeat: int) -> Item | None:
        return self.items.get(self._ids.get((case, lane, repeat), ""))

    def item_of(self, outcome: Outcome) -> Item:
        cell = outcome.result.cell
        return self.items[self._ids[cell.case.name, cell.lane.name, cell.repeat]]

    def choice(self) -> Choice:
        """The decision, with the marks as they are now."""
        marked = MarkedAnswers(self.store)
        cells = (replace(one, marks=marked.by_attempt(one.cell.case, one.run.attempts)) for one in self._cells)
        return Choice(Scores(Results(self.comparison, tuple(cells), stored_preflight(self.comparison) or Preflight())))

    def screens(self, sides: Sequence[Sequence[Outcome]]) -> Iterator[Screen]:
        """Every answer to one case: beside the first side's where the two differ, and else alone."""
        first, *others = ([self.item_of(one).id for one in side if one.scored] for side in sides)
        shown = set[str]()
        for pair in (set(pair) for other in others for pair in zip(first, other, strict=False)):
            if len(pair) == 2 and not pair <= shown:
                shown |= pair
                yield Screen(tuple(self.items[name] for name in sorted(pair)))
        yield from (Screen((self.items[name],)) for name in sorted(set(first).union(*others) - shown))
