"""A race's order and its mechanical tally: which repeats and lanes agree, and the spread of time and length."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product

from bakeoff.checks.thinking import without_thinking
from bakeoff.config.digests import digest
from bakeoff.grouping import grouped
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.statistics import Spread, mean, spread
from bakeoff.store.records import Record

Cells = Sequence[Outcome]
Figures = Sequence[float | None]  # in order of weight; higher is better, and None is unknown

ANSWER_CHARACTERS = 400
OVERLAP_REPEATS = 20  # pairs grow as the square, so word overlap is taken on a lane's first answers


class LaneRuns(Record, frozen=True, kw_only=True):
    """One lane's repeats on one case, summed up."""

    lane: str
    answered: int
    scored: int  # with the answers that were empty
    errors: int
    distinct_answers: int
    word_overlap: float | None  # between its repeats: shared words over all words, as a mean over pairs
    seconds: Spread | None
    characters: Spread | None
    points: Spread | None  # the judge's
    mean_points: float | None  # which its place goes by
    concurrency: tuple[int, ...]  # the limits on calls in flight under which the times were taken
    first_at: str | None  # an answer that is reused keeps its date
    last_at: str | None
    place: int | None = None  # in the judge's order
    most_points: int | None = None  # that the judge can give
    judge_accepted: int | None = None  # how many of its answers
    passed: int | None = None  # how many passed their checks, where the case has any
    answer: str | None = None  # the start of its first; null with `report_text: false`
    cost_per_answer: float | None = None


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


def places(lanes: Mapping[str, Figures]) -> dict[str, int]:
    """Ties share a place (1, 1, 3). A figure breaks a tie only if all who are tied have it."""
    groups = [list(lanes)]
    for n in range(max(map(len, lanes.values()), default=0)):
        groups = [part for group in groups for part in _split({name: lanes[name][n] for name in group})]
    found: dict[str, int] = {}
    for group in groups:
        found |= dict.fromkeys(group, len(found) + 1)
    return found


def _split(figures: Mapping[str, float | None]) -> list[list[str]]:
    known = {name: round(figure, 9) for name, figure in figures.items() if figure is not None}
    if len(known) < len(figures):
        return [list(figures)]
    return [[name for name in known if known[name] == figure] for figure in sorted(set(known.values()), reverse=True)]


def passed_checks(outcome: Outcome) -> bool:
    """Whatever the judge or a person made of it."""
    return outcome.verdict is not None and outcome.verdict.outcome == "pass"


def mean_seconds(cells: Cells) -> float | None:
    """To a hundredth: less than that is the machine's noise."""
    seconds = mean(one.duration_s for one in cells if one.scored)
    return None if seconds is None else round(seconds, 2)


def race_tally(scores: Scores) -> tuple[CaseTally, ...]:
    return tuple(_case(cells, scores) for cells in grouped(scores.outcomes, lambda one: one.case.name).values())


def _text(outcome: Outcome) -> str:
    return without_thinking(outcome.answer or "").strip()


def wording_digest(outcome: Outcome) -> str:
    """The same for answers that differ at most in spacing, letter case, a closing full stop and their thinking."""
    files = outcome.attempt.reply.files or {}
    words = " ".join(_text(outcome).casefold().split()).removesuffix(".")
    return digest([words, {name: file.blob for name, file in files.items()}])


def _answers(cells: Cells) -> list[Outcome]:
    return [one for one in cells if one.scored and (_text(one) or one.attempt.reply.files)]


def _overlap(pairs: Iterable[tuple[set[str], set[str]]]) -> float | None:
    share = mean(len(one & other) / len(one | other) for one, other in pairs if one or other)
    return None if share is None else round(share, 4)


def _case(cells: Cells, scores: Scores) -> CaseTally:
    lanes = grouped(cells, lambda one: one.lane)
    words = {
        lane: [set(re.findall(r"\w+", _text(one).casefold())) for one in _answers(own)[:OVERLAP_REPEATS]]
        for lane, own in lanes.items()
    }
    # By the checks, then by the judge's points. A lane that was not judged has no place.
    merits = {
        name: (mean(passed_checks(one) for one in own if one.scored), mean(one.judge_points for one in own))
        for name, own in lanes.items()
    }
    order = places({name: own for name, own in merits.items() if scores.trust[name].ranked and own[1] is not None})
    alike = sorted(grouped(_answers(cells), wording_digest).values(), key=len, reverse=True)
    return CaseTally(
        case=scores.veil.case(cells[0].case),
        lanes=tuple(_lane(own, words[lane], order.get(lane), scores.veil.with_text) for lane, own in lanes.items()),
        agreeing=tuple(_same_answer(group) for group in alike if len(group) > 1),
        pairs=tuple(
            LanePair(lanes=(one, other), word_overlap=share)
            for one, other in combinations(lanes, 2)
            if (share := _overlap(product(words[one], words[other]))) is not None
        ),
    )


def _same_answer(group: Cells) -> SameAnswer:
    by_lane = grouped(group, lambda one: one.lane)
    return SameAnswer(repeats={lane: tuple(one.result.cell.repeat for one in own) for lane, own in by_lane.items()})


def _lane(cells: Cells, words: list[set[str]], place: int | None, with_text: bool) -> LaneRuns:
    answers, case, scored = _answers(cells), cells[0].case, [one for one in cells if one.scored]
    judged = [one.result.judge for one in answers if one.result.judge.status == "judged"]
    opinions = [judge.acceptable for judge in judged if judge.acceptable is not None]
    calls = [call for one in answers for call in one.calls]
    is_priced = all(one.spending.money_known for one in scored)
    return LaneRuns(
        lane=cells[0].lane,
        answered=len(answers),
        scored=len(scored),
        errors=len(cells) - len(scored),
        distinct_answers=len(set(map(wording_digest, answers))),
        word_overlap=_overlap(combinations(words, 2)),
        seconds=spread(one.duration_s for one in answers),
        characters=spread(len(_text(one)) for one in answers),
        points=spread(one.judge_points for one in answers),
        mean_points=mean(one.judge_points for one in cells),
        concurrency=tuple(sorted({call.concurrency for call in calls if call.evidence != "manual"})),
        first_at=min((call.started_at for call in calls), default=None),
        last_at=max((call.started_at for call in calls), default=None),
        place=place,
        most_points=sum(score.maximum for score in judged[0].scores) if judged else None,
        judge_accepted=sum(opinions) if opinions else None,
        passed=sum(map(passed_checks, scored)) if case.checks or case.expect_files else None,
        answer=_text(answers[0])[:ANSWER_CHARACTERS] if answers and with_text else None,
        cost_per_answer=mean(one.spending.money for one in scored) if is_priced else None,
    )
