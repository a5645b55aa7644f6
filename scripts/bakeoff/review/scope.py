"""Which cases a review covers, what it says of that at the start, and whether it has settled the question."""

from dataclasses import dataclass

from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.review.items import Answers, Screen
from bakeoff.scoring.sample import place_in_review
from bakeoff.store.marks import MarkedAnswers
from bakeoff.words import counted, listed, one_line


@dataclass(frozen=True)
class Selection:
    """What the user asked to review."""

    lane: str | None = None
    sample: int | None = None  # so many cases
    seed: int = 0
    unreviewed: bool = False
    everything: bool = False


@dataclass(frozen=True)
class Scope:
    """The screens of a review, in its order."""

    lanes: tuple[str, ...]  # the baseline comes first
    screens: tuple[Screen, ...]
    outlook: str  # what the reviewer is told first. It names no lane and no result

    @property
    def cases(self) -> int:
        return len({screen.case.name for screen in self.screens})


def scope_of(answers: Answers, selection: Selection) -> Scope:
    comparison = answers.comparison
    names = [lane.name for lane in comparison.lanes]
    if selection.lane is not None and selection.lane not in names:
        raise UserError(
            f'"{comparison.name}" has no lane "{one_line(selection.lane, 40)}"{suggestion(selection.lane, names)}. '
            f"Its lanes are {listed(names, 20)}."
        )
    candidates = [selection.lane] if selection.lane else names
    lanes = tuple(dict.fromkeys([comparison.baseline, *candidates]))
    order = sorted(comparison.cells_by_case, key=lambda case: place_in_review(case, selection.seed))
    cases = [screens for case in order if (screens := list(answers.screens(case, lanes)))]
    if not cases:
        raise UserError(f'"{comparison.name}" has no answers to review yet. Use `bakeoff run` first.')
    differing = [screens for screens in cases if len(screens[0].items) == 2]
    alike = [screens for screens in cases if len(screens[0].items) == 1]
    cases = (differing or alike)[: selection.sample] if selection.sample else differing + alike
    chosen = [screen for screens in cases for screen in screens]
    if selection.unreviewed:
        marked = MarkedAnswers(answers.store)
        chosen = [one for one in chosen if not all(marked.on(item.case, item.attempt) for item in one.items)]
        if not chosen:
            raise UserError("Each of these answers has a mark. Leave out --unreviewed to see them again.")
    return Scope(lanes, tuple(chosen), f"This review has {counted(len(cases), 'case')}.")
