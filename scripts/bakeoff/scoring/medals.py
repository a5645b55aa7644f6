"""An olympiad's medals: by check pass rate, then judge points, then latency. It counts, and concludes nothing."""

from collections import Counter
from typing import Literal

from bakeoff.grouping import grouped
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.races import Cells, mean_seconds, passed_checks, places
from bakeoff.scoring.statistics import mean
from bakeoff.store.records import Record

Medal = Literal["gold", "silver", "bronze"]

MEDALS: dict[int | None, Medal] = {1: "gold", 2: "silver", 3: "bronze"}


class Placing(Record, frozen=True, kw_only=True):
    """One lane's place in one discipline."""

    lane: str
    place: int | None  # null for a lane that did not compete
    medal: Medal | None
    check_pass_rate: float | None  # of the single checks, over all repeats; null where there is no check
    judge_points: float | None  # the sum of its scores, as a mean over the repeats that were judged
    latency_s: float | None
    errors: int
    note: str | None  # why it has no place


class Discipline(Record, frozen=True, kw_only=True):
    """One task of an olympiad, with its placings."""

    name: str
    placings: tuple[Placing, ...]  # the best first


class MedalCount(Record, frozen=True, kw_only=True):
    """One lane's medals."""

    lane: str
    gold: int
    silver: int
    bronze: int


class MedalTable(Record, frozen=True, kw_only=True):
    """The result of an olympiad."""

    disciplines: tuple[Discipline, ...]
    counts: tuple[MedalCount, ...]  # in the config's order, which is no ranking


def medal_table(scores: Scores) -> MedalTable:
    """A case folder is a discipline, with all its rows."""
    disciplines = tuple(
        Discipline(name=name, placings=_placings(cells, scores))
        for name, cells in grouped(scores.outcomes, lambda one: one.case.group).items()
    )
    won = Counter((placing.lane, placing.medal) for discipline in disciplines for placing in discipline.placings)
    counts = tuple(
        MedalCount(lane=name, gold=won[name, "gold"], silver=won[name, "silver"], bronze=won[name, "bronze"])
        for name in scores.lanes
    )
    return MedalTable(disciplines=disciplines, counts=counts)


def _share_of_checks(outcome: Outcome) -> float | None:
    """An answer that was cut off or refused is never checked, and so passes none."""
    if not outcome.case.checks:
        return None
    return mean(found.outcome == "pass" for _, found in outcome.check_results) or 0


def _placings(cells: Cells, scores: Scores) -> tuple[Placing, ...]:
    lanes = grouped(cells, lambda one: one.lane)
    scored = {name: [one for one in own if one.scored] for name, own in lanes.items()}
    figures = {
        name: (mean(map(_share_of_checks, own)), mean(one.judge_points for one in own), mean_seconds(own))
        for name, own in scored.items()
    }
    notes = {name: why for name, own in scored.items() if (why := _why_unplaced(own))}
    notes |= {name: "not ranked" for name in lanes if not scores.trust[name].ranked}
    found = places(
        {
            name: (rate, points, None if latency is None else -latency)
            for name, (rate, points, latency) in figures.items()
            if name not in notes
        }
    )
    return tuple(
        Placing(
            lane=name,
            place=found.get(name),
            medal=MEDALS.get(found.get(name)),
            check_pass_rate=figures[name][0],
            judge_points=figures[name][1],
            latency_s=figures[name][2],
            errors=len(lanes[name]) - len(scored[name]),
            note=notes.get(name),
        )
        for name in dict.fromkeys([*found, *lanes])
    )


def _why_unplaced(cells: Cells) -> str | None:
    if not (answers := [one for one in cells if (one.answer or "").strip() or one.attempt.reply.files]):
        return "no answer"
    if not (whole := [one for one in answers if one.attempt.reply.failure is None]):
        return "cut off"
    return None if any(one.result.judge.acceptable or _passed_a_check(one) for one in whole) else "nothing passed"


def _passed_a_check(outcome: Outcome) -> bool:
    """Where some checks know the right answer, one of form alone, such as a least length, is not enough."""
    case = outcome.case
    if not case.checks:
        return bool(case.expect_files) and passed_checks(outcome)
    has_key = any(check.has_answer_key for check in case.checks)
    own = outcome.check_results[-len(case.checks) :]
    return any(found.outcome == "pass" and (check.has_answer_key or not has_key) for check, found in own)
