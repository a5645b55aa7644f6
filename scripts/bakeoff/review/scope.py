"""Which cases a review covers, what it says of that at the start, and whether it has settled the decision."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bakeoff.config.text import suggestion
from bakeoff.decision.assessment import Assessment
from bakeoff.decision.choice import Choice
from bakeoff.decision.recommendation import recommend
from bakeoff.decision.reviews import Review, review_for
from bakeoff.errors import UserError
from bakeoff.review.items import Answers, Screen
from bakeoff.scoring.outcomes import Contender
from bakeoff.scoring.sample import place_in_review
from bakeoff.store.marks import same_person
from bakeoff.words import counted, listed, one_line


@dataclass(frozen=True)
class Selection:
    """What the user asked to review."""

    lane: str | None = None  # or a policy
    sample: int | None = None  # so many cases
    seed: int | None = None  # null goes on with the order of the marks so far
    unreviewed: bool = False
    everything: bool = False


@dataclass(frozen=True)
class Scope:
    """The screens of a review, in its order."""

    sides: tuple[str, ...]  # the baseline, then the lanes or the policy that it is compared with
    screens: tuple[Screen, ...]
    seed: int
    outlook: str  # what the reviewer is told first. It gives no result away

    @property
    def cases(self) -> int:
        return len({screen.case.name for screen in self.screens})


@dataclass(frozen=True)
class Ending:
    """What has come of a review."""

    verdict: str = ""
    advice: str = ""
    more: int = 0  # the further cases that could settle it


def scope_of(answers: Answers, selection: Selection, reviewer: str = "") -> Scope:
    """By default the cases that the decision still needs, with those among them that the reviewer has done."""
    choice = answers.choice()
    sides = _sides(choice, selection)
    found = _assessment(choice, [side.name for side in sides])
    seed = (found.evidence.sample.seed if found else 0) if selection.seed is None else selection.seed
    every = sorted(answers.comparison.cells_by_case, key=lambda case: place_in_review(case, seed))
    every = [case for case in every if any(one.scored for side in sides for one in side.by_case.get(case, ()))]
    if not every:
        raise UserError(f'"{answers.comparison.name}" has no answers to review yet. Use `bakeoff run` first.')
    differing = [row.case.name for row in found.evidence.sample.in_order(seed)] if found else []
    review = review_for(found, seed) if found else None

    is_planned = False
    if selection.sample:
        cases = (differing or every)[: selection.sample]
    elif review and review.open and (review.can_settle or review.picked) and not selection.everything:
        is_planned = True
        cases = [
            row.case.name
            for row in review.rows
            if not row.is_final or any(same_person(m.reviewer, reviewer) for one in row.outcomes for m in one.marks)
        ]
    else:
        cases = list(dict.fromkeys([*differing, *every]))
    screens = [screen for case in cases for screen in answers.screens([side.by_case.get(case, ()) for side in sides])]
    if selection.unreviewed:
        marked = {answers.item_of(one).id for side in sides for one in side.every if one.scored and one.marks}
        if not (screens := [one for one in screens if any(item.id not in marked for item in one.items)]):
            raise UserError("Each of these answers has a mark. Leave out --unreviewed to see them again.")
    outlook = _outlook(found, review, len({screen.case.name for screen in screens}), is_planned=is_planned)
    return Scope(tuple(side.name for side in sides), tuple(screens), seed, outlook)


def ending_of(choice: Choice, scope: Scope) -> Ending:
    if (found := _assessment(choice, scope.sides)) is None:
        return Ending()
    more = review_for(found, scope.seed).open if _waits_for_review(found) else 0
    words: Iterable[str | None]
    if choice.named and choice.named.name == found.name and (advice := recommend(choice)):
        words = f"{advice.headline}.", None if more or not found.is_open else advice.next_step
    elif gate := found.obstacle:
        words = f"So far, {gate.problem}." if found.is_open else gate.detail, None if more else gate.next_step
    else:
        words = [f"{found.names[0]} has earned the work, though another candidate costs less."]
    verdict = "It is not settled yet." if found.is_open else "It is settled."
    return Ending(verdict, " ".join(filter(None, words)), more)


def _sides(choice: Choice, selection: Selection) -> list[Contender]:
    comparison, lanes = choice.comparison, choice.scores.lanes
    if (name := selection.lane) is None:
        named = None if selection.everything or comparison.mode != "bakeoff" else choice.named
        others = [named.side] if named and named.evidence.pairing.rows else list(lanes.values())
    elif name in lanes:
        others = [lanes[name]]
    elif name in choice.candidates:
        others = [choice.candidates[name].side]
    else:
        raise UserError(
            f'"{comparison.name}" has no lane "{one_line(name, 40)}"{suggestion(name, list(lanes))}. '
            f"Its lanes are {listed(lanes, 20)}."
        )
    return [choice.scores.baseline, *(side for side in others if side.name != comparison.baseline)]


def _assessment(choice: Choice, sides: Sequence[str]) -> Assessment | None:
    return choice.assessments[sides[1]] if len(sides) == 2 and choice.comparison.mode == "bakeoff" else None


def _waits_for_review(found: Assessment) -> bool:
    return found.is_open and found.obstacle is not None and found.review_command in (found.obstacle.next_step or "")


def _outlook(found: Assessment | None, review: Review | None, cases: int, *, is_planned: bool) -> str:
    size = f"This review has {counted(cases, 'case')}."
    if found is None or review is None:
        return size
    if _waits_for_review(found):
        needed = len(review.rows)
        if is_planned:
            return f"It takes {counted(cases, 'case')}. After the last one you learn whether that has settled it."
        return f"{size} The decision needs {'the first ' * (cases > needed)}{needed:,}." if review.open else size
    if found.obstacle and found.is_open:
        instead = found.obstacle.next_step or "bakeoff report says what is missing."
        cannot = "A review alone cannot" if review.can_settle else "No review can"
        return f"{cannot} settle the decision. {instead} {size}"
    if is_planned:
        return f"The decision does not wait for a review. It takes {counted(cases, 'case')} to test it against people."
    return f"The decision needs no more reviews. {size}"
