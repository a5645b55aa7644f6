"""A race's mechanical tally: which repeats and lanes agree, and the spread of time, length and score."""

import re
from collections.abc import Collection, Iterable
from itertools import combinations, product

from bakeoff.checks.thinking import without_thinking
from bakeoff.config.digests import digest
from bakeoff.scoring.places import judge_order, judge_points, mean
from bakeoff.scoring.ranking import unranked_lanes
from bakeoff.scoring.statistics import spread
from bakeoff.scoring.summary import Spread
from bakeoff.scoring.tallies import Cells, grouped, is_scored, passed_as_delivered
from bakeoff.store.records import Record
from bakeoff.store.results import CellResult, Results

ANSWER_CHARACTERS = 400
OVERLAP_REPEATS = 20  # pairs grow as the square, so word overlap is taken on a lane's first answers


class LaneRuns(Record, frozen=True, kw_only=True):
    """One lane's repeats on one case, summed up."""

    lane: str
    answered: int
    errors: int
    distinct_answers: int
    word_overlap: float | None  # between its repeats: shared words over all words, as a mean over pairs
    seconds: Spread | None
    characters: Spread | None
    points: Spread | None  # the judge's
    concurrency: tuple[int, ...]  # the limits on calls in flight under which the times were taken
    first_at: str | None  # an answer that is reused keeps its date
    last_at: str | None
    place: int | None = None  # in the judge's order
    most_points: int | None = None  # that the judge can give
    judge_accepted: int | None = None  # how many of its answers
    passed: int | None = None  # how many passed their checks, where the case has any
    answer: str | None = None  # the start of its first; null with `report_text: false`
    cost_per_answer: float | None = None  # the provider's charge


class SameAnswer(Record, frozen=True, kw_only=True):
    """Answers that differ at most in spacing, letter case, a closing full stop and their thinking."""

    repeats: dict[str, tuple[int, ...]]  # by lane


class LanePair(Record, frozen=True, kw_only=True):
    """How alike two lanes' answers are."""

    lanes: tuple[str, str]
    word_overlap: float


class CaseTally(Record, frozen=True, kw_only=True):
    """The result of a race on one case."""

    case: str
    lanes: tuple[LaneRuns, ...]
    agreeing: tuple[SameAnswer, ...]  # each of two or more answers, the largest first
    pairs: tuple[LanePair, ...]


def race_tally(results: Results) -> tuple[CaseTally, ...]:
    unranked, with_text = unranked_lanes(results), results.comparison.report_text
    cases = grouped(results.cells, lambda result: result.run.case)
    return tuple(_case(name, cells, unranked, with_text) for name, cells in cases.items())


def _text(result: CellResult) -> str:
    return without_thinking(result.run.answer or "").strip()


def answer_digest(result: CellResult) -> str:
    """The same for answers that differ at most in spacing, letter case, a closing full stop and their thinking."""
    files = result.run.attempts[-1].reply.files or {}
    words = " ".join(_text(result).casefold().split()).removesuffix(".")
    return digest([words, {name: file.blob for name, file in files.items()}])


def _answers(cells: Cells) -> list[CellResult]:
    return [result for result in cells if is_scored(result) and (_text(result) or result.run.attempts[-1].reply.files)]


def _spread(values: Iterable[float | None]) -> Spread | None:
    return spread(value for value in values if value is not None)


def _overlap(pairs: Iterable[tuple[set[str], set[str]]]) -> float | None:
    share = mean(len(one & other) / len(one | other) for one, other in pairs if one or other)
    return None if share is None else round(share, 4)


def _case(name: str, cells: Cells, unranked: Collection[str], with_text: bool) -> CaseTally:
    lanes = grouped(cells, lambda result: result.run.lane)
    words = {
        lane: [set(re.findall(r"\w+", _text(result).casefold())) for result in _answers(own)[:OVERLAP_REPEATS]]
        for lane, own in lanes.items()
    }
    order = judge_order(lanes, unranked)
    alike = sorted(grouped(_answers(cells), answer_digest).values(), key=len, reverse=True)
    return CaseTally(
        case=name,
        lanes=tuple(_lane(lane, own, words[lane], order.get(lane), with_text) for lane, own in lanes.items()),
        agreeing=tuple(_same_answer(group) for group in alike if len(group) > 1),
        pairs=tuple(
            LanePair(lanes=(one, other), word_overlap=share)
            for one, other in combinations(lanes, 2)
            if (share := _overlap(product(words[one], words[other]))) is not None
        ),
    )


def _same_answer(group: Cells) -> SameAnswer:
    by_lane = grouped(group, lambda result: result.run.lane)
    return SameAnswer(repeats={lane: tuple(result.run.repeat for result in own) for lane, own in by_lane.items()})


def _lane(name: str, cells: Cells, words: list[set[str]], place: int | None, with_text: bool) -> LaneRuns:
    answers, case, scored = _answers(cells), cells[0].cell.case, list(filter(is_scored, cells))
    opinions = [result.judge.acceptable for result in answers if result.judge.acceptable is not None]
    scales = next((result.judge.scores for result in answers if result.judge.scores), ())
    charges = [result.run.charge.usd for result in scored]
    attempts = [attempt for result in answers for attempt in result.run.attempts]
    return LaneRuns(
        lane=name,
        answered=len(answers),
        errors=sum(not is_scored(result) for result in cells),
        distinct_answers=len(set(map(answer_digest, answers))),
        word_overlap=_overlap(combinations(words, 2)),
        seconds=_spread(result.run.duration_s for result in answers),
        characters=_spread(len(_text(result)) for result in answers),
        points=_spread(map(judge_points, answers)),
        concurrency=tuple(sorted({attempt.concurrency for attempt in attempts if attempt.evidence != "manual"})),
        first_at=min((attempt.started_at for attempt in attempts), default=None),
        last_at=max((attempt.started_at for attempt in attempts), default=None),
        place=place,
        most_points=sum(score.maximum for score in scales) if scales else None,
        judge_accepted=sum(opinions) if opinions else None,
        passed=sum(passed_as_delivered(one.run) for one in scored) if case.checks or case.expect_files else None,
        answer=_text(answers[0])[:ANSWER_CHARACTERS] if answers and with_text else None,
        cost_per_answer=None if None in charges else mean(charges),
    )
