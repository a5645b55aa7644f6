"""Which of a lane's variants helped, against the first of them."""

from statistics import fmean
from typing import Literal

from bakeoff.decision.standing import Evidence, Standing
from bakeoff.grouping import grouped
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.paired import units_of
from bakeoff.scoring.pairing import Pairing
from bakeoff.scoring.statistics import ALPHA, mcnemar, mean
from bakeoff.store.records import Record

Effect = Literal["helped", "hurt", "none", "unclear"]


class VariantEffect(Record, frozen=True, kw_only=True):
    """What a variant changed, against the first variant of the same lane."""

    lane: str
    against: str
    measure: Literal["accepted", "judge_points"] | None  # null where nothing tells the two apart
    value: float | None  # a share, or the mean of the judge's points
    against_value: float | None
    effect: Effect


def variant_effects(scores: Scores) -> tuple[VariantEffect, ...]:
    """Of the ranked lanes."""
    lanes = [lane for lane in scores.comparison.lanes if lane.variant and scores.trust[lane.name].ranked]
    families = grouped(lanes, lambda lane: lane.written_name).values()
    return tuple(
        _effect(Standing(Evidence(Pairing(scores.lanes[lane.name], scores.lanes[first.name]), scores)))
        for first, *others in families
        for lane in others
    )


def _effect(found: Standing) -> VariantEffect:
    """By the accepted results or, where those show nothing and no check decides, by the judge's points."""
    table, (ours, theirs) = found.table, found.pairing.sides
    low, high = table.interval() or (0, 0)
    is_known = bool(table.cases) and not any(one.unchecked for one in found.evidence.outcomes)
    is_clear = is_known and (low > 0 or high < 0)
    checks_differ = found.basis != "judge" and bool(table.estimate)
    if not (is_clear or checks_differ) and (by_points := _by_points(found.pairing, found.margin)):
        return by_points
    effect: Effect = "unclear" if table.wins or table.losses or not is_known else "none"
    return VariantEffect(
        lane=ours.name,
        against=theirs.name,
        measure="accepted" if is_known else None,
        value=found.rates[0] if is_known else None,
        against_value=found.rates[1] if is_known else None,
        effect=("helped" if low > 0 else "hurt") if is_clear else effect,
    )


def _by_points(pairing: Pairing, margin: float) -> VariantEffect | None:
    """A gap is clear if it exceeds the margin, and a sign test or, on one case, every repeat bears it out."""
    ours, theirs = pairing.sides
    by_case = ((row.case, [mean(one.judge_points for one in side) for side in row.sides]) for row in pairing.rows)
    known = ((case, (one, other)) for case, (one, other) in by_case if one is not None and other is not None)
    if not (means := [unit.means for unit in units_of(known)]):
        return None
    value, against = map(fmean, zip(*means, strict=True))
    scale = max(sum(score.maximum - score.minimum for score in one.result.judge.scores) for one in ours.scored)
    if len(means) == 1:
        low, high = sorted(
            sorted(p for one in side.scored if (p := one.judge_points) is not None) for side in pairing.sides
        )
        is_steady = low[-1] < high[0]
    else:
        wins, losses = sum(one > other for one, other in means), sum(one < other for one, other in means)
        is_steady = mcnemar(wins, losses) < ALPHA and (wins > losses) == (value > against)
    effect: Effect = "none" if value == against else "unclear"
    if is_steady and abs(value - against) > margin * scale:
        effect = "helped" if value > against else "hurt"
    return VariantEffect(
        lane=ours.name, against=theirs.name, measure="judge_points", value=value, against_value=against, effect=effect
    )
