"""An olympiad's medals: by check pass rate, then judge points, then latency. It counts, and concludes nothing."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

from bakeoff.scoring.places import judge_points, mean, mean_seconds, places
from bakeoff.scoring.tallies import Cells, delivered_verdict, grouped, is_scored, passed_as_delivered
from bakeoff.store.records import Record
from bakeoff.store.results import CellResult, Results

Medal = Literal["gold", "silver", "bronze"]
Unplaced = Literal["no_answer", "cut_off", "no_merit"]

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


def medal_table(results: Results, unranked: Mapping[str, str], notes: Mapping[Unplaced, str]) -> MedalTable:
    """A case folder is a discipline, with all its rows. `unranked` and `notes` word why a lane has no place."""
    disciplines = tuple(
        Discipline(name=name, placings=_placings(cells, unranked, notes))
        for name, cells in grouped(results.cells, lambda result: result.cell.case.group).items()
    )
    won = Counter((placing.lane, placing.medal) for discipline in disciplines for placing in discipline.placings)
    counts = tuple(
        MedalCount(lane=name, gold=won[name, "gold"], silver=won[name, "silver"], bronze=won[name, "bronze"])
        for name in (lane.name for lane in results.comparison.lanes)
    )
    return MedalTable(disciplines=disciplines, counts=counts)


def _share_of_checks(result: CellResult) -> float | None:
    """An answer that was cut off or refused is never checked, and so passes none."""
    if not result.cell.case.checks:
        return None
    verdict = delivered_verdict(result)
    return mean(check.outcome == "pass" for check in verdict.results) if verdict else 0


def _placings(cells: Cells, unranked: Mapping[str, str], wording: Mapping[Unplaced, str]) -> tuple[Placing, ...]:
    lanes = grouped(cells, lambda result: result.run.lane)
    scored = {name: list(filter(is_scored, own)) for name, own in lanes.items()}
    figures = {
        name: (mean(map(_share_of_checks, own)), mean(map(judge_points, own)), mean_seconds(own))
        for name, own in scored.items()
    }
    notes = {name: wording[why] for name, own in scored.items() if (why := _why_unplaced(own))} | dict(unranked)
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


def _why_unplaced(cells: Cells) -> Unplaced | None:
    if not (answers := list(filter(_answered, cells))):
        return "no_answer"
    if not (whole := [one for one in answers if one.run.attempts[one.run.delivered].reply.failure is None]):
        return "cut_off"
    return None if any(one.judge.acceptable or _passed_a_check(one) for one in whole) else "no_merit"


def _passed_a_check(result: CellResult) -> bool:
    """Where some checks know the right answer, one of form alone, such as a least length, is not enough."""
    case, verdict = result.cell.case, delivered_verdict(result)
    if verdict is None or not case.checks:
        return bool(case.expect_files) and passed_as_delivered(result.run)
    has_key = any(check.has_answer_key for check in case.checks)
    own = zip(case.checks, verdict.results[-len(case.checks) :], strict=True)
    return any(found.outcome == "pass" and (check.has_answer_key or not has_key) for check, found in own)


def _answered(result: CellResult) -> bool:
    return bool((result.run.answer or "").strip() or any(attempt.reply.files for attempt in result.run.attempts))
