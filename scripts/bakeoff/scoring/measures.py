"""Further paired measures, on which a candidate can be behind: slices of the cases, mean scores and preference."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import fmean
from typing import Literal

from bakeoff.config.model import Case, Comparison
from bakeoff.grouping import grouped
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.paired import Paired
from bakeoff.scoring.pairing import Pairing, Row, Value, is_good, paired
from bakeoff.scoring.sample import SMALLEST_SAMPLE, Sample
from bakeoff.scoring.statistics import mean
from bakeoff.scoring.veil import Veil
from bakeoff.store.marks import preferences

EMPTY, OTHERS = "(empty)", "(others)"
MOST_VALUES = 200  # of one column; the rarer ones share a slice
SMALLEST_TESTABLE = 4  # sampling units; fewer cannot be shown to be worse, even if all are lost
FEW = 3  # so many cases of a slice, all lost, are no accident; so many reviewed failures speak for its others
_MOST_ANSWERS, _LONGEST_ANSWER = 30, 40  # where the right answers recur so that they are labels

Slicings = dict[str, dict[str, list[Case]]]  # by column, then value; the largest slice first


def slicings_of(comparison: Comparison, veil: Veil) -> Slicings:
    """The config's columns, and each label, tool, task type and table that those do not already tell apart."""
    cases, columns = comparison.cases, defaultdict[str, list[tuple[Case, str]]](list)
    for column in comparison.slices:
        columns[column] = [(case, case.value_of(column)) for case in cases]
    written = {column.casefold() for column in columns}
    for case in cases:
        for column, value in dict.fromkeys(_traits(case)):
            if column not in written:
                columns[column].append((case, value))
    for column, case, value in _recurring_answers(cases):
        if (name := column if column == "label" else veil("field", column)).casefold() not in written:
            columns[name].append((case, value))
    found: Slicings = {}
    seen = set()
    for column, pairs in columns.items():
        alike = sorted(grouped(pairs, lambda pair: pair[1].casefold()).values(), key=len, reverse=True)
        parts = {
            (own[0][1] if column == "table" else veil(column, own[0][1])) or EMPTY: [case for case, _ in own]
            for own in alike[:MOST_VALUES]
        }
        if rest := [case for own in alike[MOST_VALUES:] for case, _ in own]:
            parts[OTHERS] = rest
        shape = frozenset(frozenset(case.name for case in own) for own in parts.values())
        is_news = shape not in seen and any(len(own) < len(cases) for own in parts.values())
        if column in comparison.slices or is_news:
            found[column] = parts
            seen.add(shape)
    return found


def _traits(case: Case) -> Iterator[tuple[str, str]]:
    for check in case.checks:
        yield from [("label", key.expected)] if (key := check.label_key) else ()
        yield from (("tool", tool) for tool in check.expected_tools or ())
    yield "task_type", case.task_type
    yield from [("table", case.group)] if case.row_id is not None else ()


def _recurring_answers(cases: Sequence[Case]) -> Iterator[tuple[str, Case, str]]:
    """A label is a label under any check, also as a field of some JSON."""
    found = defaultdict(list)
    for case in cases:
        for check in case.checks:
            if not (check.label_key or check.is_opinion) and check.expected_tools is None:
                for field, value in _short_values(check.expected_answer or ""):
                    found[case.group, field].append((case, value))
    for (_, field), pairs in found.items():
        if 1 < len({value.casefold() for _, value in pairs}) <= min(_MOST_ANSWERS, len(pairs) / FEW):
            yield from ((field, case, value) for case, value in pairs)


def _short_values(expected: str) -> list[tuple[str, str]]:
    values = {"label": expected}
    if expected.startswith("{"):
        with suppress(ValueError, RecursionError):
            values = {key: str(one) for key, one in json.loads(expected).items() if isinstance(one, str | bool)}
    return [(field, value) for field, value in values.items() if 0 < len(value) <= _LONGEST_ANSWER]


@dataclass(frozen=True)
class Measure:
    """One further way to hold a candidate against the baseline."""

    kind: Literal["slice", "score", "preference"]
    name: str  # a slice's column, whose score it is, or who prefers
    paired: Paired
    value: str = ""  # of a slice
    rows: Sequence[Row] = ()  # of a slice: the cases that both answered
    by_judge: bool = False  # people can overrule it
    lost_all: int = 0  # the cases of a slice that the candidate lost, if it got none right
    at_worst: Paired | None = None  # of a slice that lacks results: if each went against the candidate


def slice_measures(pairing: Pairing, slicings: Slicings, lacking: dict[str, float]) -> Iterator[Measure]:
    """`lacking` is from `Pairing.lacking`: a slice must not get by because its answers are missing."""
    by_name = {row.case.name: row for row in pairing.every_row}
    for column, parts in slicings.items():
        for value, cases in parts.items():
            rows = [row for case in cases if (row := by_name.get(case.name))]
            known = [row for row in rows if not any(one.unchecked for one in row.outcomes) or row.gap(is_good)]
            ours, theirs = (_as_people_would(rows, side) for side in (0, 1))
            lost = sum(one > 0 for _, one in (row.means(ours, theirs) for row in rows))
            lost += sum(bool(lacking.get(case.name)) for case in cases if case.name not in by_name)
            has_some = any(row.means(ours)[0] for row in rows)
            table, gaps = paired(known, ours, theirs), [case.name for case in cases if case.name in lacking]
            share = len(known) / len(rows) if rows else 1  # a reviewed sample stands for the rest
            at_worst = table.with_more(
                share * len(set(gaps).difference(by_name)), share * sum(lacking[name] for name in gaps)
            )
            yield Measure(
                "slice",
                column,
                table,
                value,
                rows,
                lost_all=0 if has_some else lost,
                at_worst=at_worst if gaps else None,
            )


def _as_people_would(rows: Sequence[Row], side: int) -> Value:
    """Failures that nobody has reviewed are forgiven as often as the slice's reviewed ones were."""
    failures = (one for row in rows for one in row.sides[side] if not (one.passed or one.unusable))
    reviewed = [one.human for one in failures if one.human is not None]
    if len(reviewed) < FEW or not any(reviewed):
        return is_good
    forgiven = fmean(reviewed)
    return lambda one: is_good(one) if one.passed or one.is_final else forgiven


def score_measures(pairing: Pairing, sample: Sample) -> Iterator[Measure]:
    """Each check's scores, and the judge's opinion wherever people have not given their own."""
    names = dict.fromkeys(name for row in pairing.rows for name in check_scores(row.sides[1][0]))
    for name in names:
        yield _by_score(f'the mean score of "{name}"', pairing.rows, partial(_check_score, name))
    liking = preference(pairing, sample)
    yield from [liking] if liking else ()
    if any(one.result.judge.status == "judged" for one in pairing.baseline.scored):
        if not _are_enough(_compared(sample), sample):
            yield _by_score("the judge's mean score", pairing.rows, judge_share, by_judge=True)
        if not sample.speaks:
            checked = [row for row in pairing.rows if row.case.is_proved_by_checks]
            yield _by_score(
                "the share that the judge accepts", checked, lambda one: one.result.judge.acceptable, by_judge=True
            )


def judged_at_worst(pairing: Pairing) -> tuple[Paired, list[Outcome]] | None:
    """The judge's scores if each missing verdict went against the candidate, and the outcomes that lack one.

    The judge keeps to the run's random order, so once it has had a fair sample, what the budget left is no risk.
    """
    rows = [row for row in pairing.rows if any(map(_lacks_verdict, row.outcomes))]
    if len(pairing.rows) - len(rows) >= SMALLEST_SAMPLE:
        rows = [row for row in rows if not any(one.result.waits_for_money for one in row.outcomes)]
    # What the candidate failed counts against it already.
    if not (rows := [row for row in rows if row.differs and any(map(is_good, row.sides[0]))]):
        return None
    names = {row.case.name for row in rows}
    others = _by_score("", [row for row in pairing.rows if row.case.name not in names], judge_share).paired
    ours: Value = lambda one: 0 if _lacks_verdict(one) else judge_share(one) or 0  # noqa: E731
    theirs: Value = lambda one: 1 if _lacks_verdict(one) else judge_share(one) or 0  # noqa: E731
    lost = sum(max(0, worst[1] - worst[0]) for worst in (row.means(ours, theirs) for row in rows))
    return others.with_more(len(rows), lost), [one for row in rows for one in row.outcomes if _lacks_verdict(one)]


def _lacks_verdict(outcome: Outcome) -> bool:
    """Its scores, or its head-to-head. The judge is never shown a reply that was cut off or refused."""
    judge = outcome.result.judge
    is_whole = judge.status == "judged" and judge.reason is None
    return not is_whole and judge.status != "not_requested" and outcome.attempt.reply.failure is None


def check_scores(outcome: Outcome) -> dict[str, float]:
    verdict = outcome.verdict
    return {one.name: one.score for one in verdict.results if one.score is not None} if verdict else {}


def _check_score(name: str, outcome: Outcome) -> float | None:
    return check_scores(outcome).get(name)


def judge_share(outcome: Outcome) -> float | None:
    """The mean of the judge's scores, each moved onto a scale from 0 to 1."""
    scores = outcome.result.judge.scores if outcome.result.judge.status == "judged" else ()
    return mean((one.score - one.minimum) / (one.maximum - one.minimum) for one in scores if one.maximum > one.minimum)


def _by_score(
    name: str, rows: Sequence[Row], score: Callable[[Outcome], float | None], *, by_judge: bool = False
) -> Measure:
    means = ((row.case, [mean(map(score, side)) for side in row.sides]) for row in rows)
    known = ((case, (one, other)) for case, (one, other) in means if one is not None and other is not None)
    return Measure("score", name, Paired.of(known), by_judge=by_judge)


def preference(pairing: Pairing, sample: Sample) -> Measure | None:
    """People's, once they have compared enough answers, and until then the judge's. Equal answers are a tie."""
    asked = _compared(sample)
    duels = [(row.case, found) for row in pairing.rows if (found := _head_to_head(row))]
    if _are_enough(asked, sample) or (asked and not duels):
        ties = len(asked) * (len(sample.rows) / len(sample.differing) - 1)
        return Measure("preference", "reviewers", Paired.of(asked).with_more(ties))
    return Measure("preference", "judge", Paired.of(duels), by_judge=True) if duels else None


def _compared(sample: Sample) -> list[tuple[Case, tuple[float, float]]]:
    return [(row.case, found) for row in sample.differing if (found := _preferred(row))] if sample.is_begun else []


def _are_enough(compared: Sized, sample: Sample) -> bool:
    """For people's preference to take the place of the judge's opinion."""
    return len(compared) >= max(1, min(SMALLEST_SAMPLE, len(sample.differing)))


def _preferred(row: Row) -> tuple[float, float] | None:
    """The shares of the reviewers' votes that each side got."""
    pairs = product(*([(one.attempt, one.marks) for one in side] for side in row.sides))
    votes = [vote for ours, theirs in pairs for vote in preferences(*ours, *theirs)]
    return (votes.count(1) / len(votes), votes.count(-1) / len(votes)) if votes else None


def _head_to_head(row: Row) -> tuple[float, float] | None:
    """A policy ties where it asks the baseline."""
    baseline = row.sides[1][0].lane
    winners = Counter(
        duel.winner if duel else "tie"
        for one in row.sides[0]
        if (duel := one.result.judge.head_to_head) or one.lane == baseline
    )
    is_asked = any(one.result.judge.status == "judged" for one in row.sides[0])
    return (
        (winners["candidate"] / winners.total(), winners["baseline"] / winners.total())
        if winners and is_asked
        else None
    )
