"""What the missing results could turn, if each of them went against the candidate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bakeoff.decision.standing import Standing
from bakeoff.scoring.labels import recall_floors
from bakeoff.scoring.measures import judged_at_worst
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.paired import Paired
from bakeoff.scoring.pairing import is_good, is_shared
from bakeoff.scoring.statistics import GOOD_ENOUGH, percentile


class OpenPoint(NamedTuple):
    """Something that could hold a switch, and the outcomes that would settle it."""

    what: str
    hangs_on: Sequence[Outcome]


def survives(found: Standing) -> bool:
    """Whether the overall verdict stands."""
    verdicts = {found.verdict_of(found.table), found.verdict_of(_at_worst(found))}
    # To be better, and not just good enough, matters only to a candidate that spends more.
    is_still_good = verdicts == set(GOOD_ENOUGH) and found.costs.less_per_result is not False
    return bool(found.pairing.rows) and (len(verdicts) == 1 or is_still_good)


def _at_worst(found: Standing) -> Paired:
    by_case, answered = found.pairing.candidate.by_case, {row.case.name for row in found.pairing.rows}
    lacking = {name: gap for name, gap in found.evidence.lacking.items() if not by_case[name][0].case.top_up}
    return found.table.with_more(len(lacking.keys() - answered), sum(lacking.values()))


def open_points(found: Standing) -> Iterator[OpenPoint]:
    """All beside the overall verdict."""
    evidence, veil, (ours, theirs) = found.evidence, found.scores.veil, found.pairing.sides
    gaps = [one for side in (ours, theirs) for one in side.every if one.missing]
    counted = [one for one in gaps if one.case.name in evidence.lacking]
    for name in dict.fromkeys(one.case.name for one in gaps if one.case.critical):
        own, other = ours.by_case[name], theirs.by_case[name]
        may_fail = not is_shared(own, other) and not all(one.scored and is_good(one) for one in own)
        if may_fail and all(is_good(one) or one.held_up for one in other):
            yield OpenPoint(
                f'whether {found.names[0]} loses the critical case "{veil.case(own[0].case)}"', [*own, *other]
            )
    if counted:
        yield from _limits(found, [one for one in ours.every if one.missing and one.case.name in evidence.lacking])
        for measure in evidence.measures:
            if measure.at_worst and evidence.is_behind(measure.at_worst) and not evidence.is_behind(measure.paired):
                names = {case.name for case in found.scores.slicings[measure.name][measure.value]}
                what = f"how {found.names[0]} does where {measure.name} is {measure.value}"
                yield OpenPoint(what, [one for one in counted if one.case.name in names])
        rates = max(0, found.rates[0] + _at_worst(found).estimate - found.table.estimate), found.rates[1]
        if found.cheaper and not found.is_cheaper_by(replace(found.costs, rates=rates)):
            yield OpenPoint(f"whether {found.names[0]} is cheaper", counted)
    if not evidence.sample.speaks and (unjudged := judged_at_worst(found.pairing)):
        is_held = any(one.by_judge for one in evidence.behind)
        if not is_held and evidence.is_behind(unjudged[0]):
            yield OpenPoint("the judge's opinion", unjudged[1])


def _limits(found: Standing, gaps: Sequence[Outcome]) -> Iterator[OpenPoint]:
    """Those that the user set, with these outcomes of the candidate's."""
    side, limit = found.pairing.candidate, found.scores.comparison.max_p95_latency_s
    for floor in recall_floors(side, found.scores.veil):
        if floor.hangs_on(one.case for one in gaps if not one.scored):
            yield OpenPoint(f'the recall of "{floor.label}"', gaps)
    if limit is not None and side.p95_latency_s is not None:
        times = [one.duration_s or 0 for one in side.scored if not one.missing]
        times += [math.inf for one in gaps if not one.case.top_up]
        if times and side.p95_latency_s <= limit < percentile(sorted(times), 95):
            yield OpenPoint("max_p95_latency_s", gaps)
