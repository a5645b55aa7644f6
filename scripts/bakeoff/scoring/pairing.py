"""A candidate beside the baseline, case by case, and what is known of the cases that one of them lacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bakeoff.config.model import Case
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.paired import Paired

Value = Callable[[Outcome], float]


@dataclass(frozen=True)
class Row:
    """One case, with each side's scored repeats: the candidate's, then the baseline's."""

    case: Case
    sides: tuple[Sequence[Outcome], ...]

    @property
    def outcomes(self) -> Iterator[Outcome]:
        return (one for side in self.sides for one in side)

    @cached_property
    def differs(self) -> bool:
        """Whether a review could find one side better. A lane that stands alone differs everywhere."""
        answers = [sorted("" if one.unusable else one.digest for one in side) for side in self.sides]
        return len(answers) == 1 or (answers[0] != answers[1] and len({*answers[0], *answers[1]}) > 1)

    @cached_property
    def is_final(self) -> bool:
        return all(one.is_final for one in self.outcomes)

    def means(self, *values: Value) -> tuple[float, ...]:
        """By one function for both sides, or one for each."""
        if len(self.sides) == 2 and len(self.sides[0]) == len(self.sides[1]) == 1:  # as most are, of thousands
            return values[0](self.sides[0][0]), values[-1](self.sides[1][0])
        return tuple(sum(map(values[-n], side)) / len(side) for n, side in enumerate(self.sides))

    def gap(self, value: Value) -> float:
        ours, theirs = self.means(value)
        return ours - theirs


def rows_of(*sides: Contender) -> list[Row]:
    """The cases that every side has answered, top-ups included."""
    rows = []
    for name, first in sides[0].by_case.items():
        own = tuple([one for one in side.by_case[name] if one.scored] for side in sides)
        if all(own):
            rows.append(Row(first[0].case, own))
    return rows


def paired(rows: Iterable[Row], *values: Value) -> Paired:
    return Paired.of((row.case, row.means(*values)) for row in rows)


def is_good(outcome: Outcome) -> bool:
    """Accepted, or with nothing against it."""
    return outcome.accepted is not False


def is_proved(outcome: Outcome) -> bool:
    """Whether a check or a person gave its verdict."""
    return outcome.proxy == "checks" or outcome.is_final


@dataclass(frozen=True)
class Pairing:
    """A candidate and the baseline. Either can be a lane or a policy."""

    candidate: Contender
    baseline: Contender

    @property
    def sides(self) -> tuple[Contender, Contender]:
        return self.candidate, self.baseline

    def where(self, wanted: Callable[[Case], bool]) -> "Pairing":
        return Pairing(self.candidate.where(wanted), self.baseline.where(wanted))

    @cached_property
    def every_row(self) -> list[Row]:
        return rows_of(*self.sides)

    @cached_property
    def rows(self) -> list[Row]:
        """Those that the overall figures count."""
        return [row for row in self.every_row if not row.case.top_up]

    @cached_property
    def counted(self) -> Paired:
        """By each answer's own verdict. One that nothing has checked counts as good."""
        return paired(self.rows, is_good)

    def lacking(self, work_order: Sequence[Case], in_flight: int) -> dict[str, float]:
        """By case that lacks a result, the most by which that could turn it against the candidate.

        Cases that a run never reached are no risk if they are the end of its random order, and are left out. Near
        that end, a few may have overtaken the others.
        """
        ours, theirs = (side.by_case for side in self.sides)
        gaps = {name: [*own, *theirs[name]] for name, own in ours.items()}
        gaps = {name: own for name, own in gaps.items() if any(not one.scored or one.held_up for one in own)}
        if unreached := {name for name, own in gaps.items() if any(one.unrun for one in own)}:
            order = [case.name for case in work_order if case.name in ours]
            reached = len(order) - len(unreached)
            overtaken = sum(name in unreached for name in order[:reached])
            if overtaken <= min(in_flight, reached / 10):
                gaps = {name: own for name, own in gaps.items() if name not in unreached}
        return {name: _at_worst(ours[name], theirs[name]) for name in gaps}


def is_shared(ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> bool:
    """Whether a policy leaves the case to the baseline, so that it can only tie."""
    return all(one.result is other.result for one, other in zip(ours, theirs, strict=True))


def _at_worst(ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> float:
    """A missing answer of the candidate's is taken to be wrong, and one of the baseline's to be right."""
    if is_shared(ours, theirs):
        return 0
    least = sum(one.scored and is_good(one) for one in ours) / len(ours)
    most = sum(is_good(one) or one.held_up is not None for one in theirs) / len(theirs)
    both = [[one for one in side if one.scored] for side in (ours, theirs)]
    counted = Row(ours[0].case, tuple(both)).gap(is_good) if all(both) else 0
    return max(0, counted - (least - most))
