"""Which of a lane's variants helped, against the first of them."""

from statistics import fmean
from typing import Literal

from bakeoff.scoring.outcomes import Contender
from bakeoff.scoring.pairing import Pairing
from bakeoff.scoring.places import judge_points
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.scoring.statistics import ALPHA, mcnemar
from bakeoff.scoring.summary import VariantEffect
from bakeoff.scoring.tallies import grouped
from bakeoff.scoring.units import unit_means

Effect = Literal["helped", "hurt", "none", "unclear"]


def variant_effects(scored: ScoredLanes) -> tuple[VariantEffect, ...]:
    """Of the ranked lanes."""
    lanes = [lane for lane in scored.comparison.lanes if lane.variant and scored.trust[lane.name].ranked]
    families = grouped(lanes, lambda lane: lane.name.removesuffix(f"+{lane.variant}")).values()
    return tuple(
        _effect(Pairing(scored.contenders[lane.name], scored.contenders[first.name], scored.comparison.margin))
        for first, *others in families
        for lane in others
    )


def _effect(pairing: Pairing) -> VariantEffect:
    """By the accepted results or, where those show nothing and no check decides, by the judge's points."""
    found, (ours, theirs) = pairing.deciding, pairing.sides
    is_clear = found.verdict == "better" or (found.interval is not None and found.interval[1] < 0)
    checks_differ = found.basis != "judge" and bool(found.difference)
    if not (is_clear or checks_differ) and (by_points := _by_points(ours, theirs, pairing.margin)):
        return by_points
    effect: Effect = "unclear" if found.wins or found.losses else "none"
    if is_clear:
        effect = "helped" if found.verdict == "better" else "hurt"
    return VariantEffect(
        lane=ours.name,
        against=theirs.name,
        measure=None if found.difference is None else "accepted",
        value=found.candidate_rate,
        against_value=found.baseline_rate,
        effect="unclear" if found.difference is None else effect,
    )


def _by_points(ours: Contender, theirs: Contender, margin: float) -> VariantEffect | None:
    """A gap is clear if it exceeds the margin, and a sign test or, on one case, every repeat bears it out."""
    points = [
        [(one.case, given) for one in side.scored if (given := judge_points(one.result)) is not None]
        for side in (ours, theirs)
    ]
    if not (means := [unit.means for unit in unit_means(*points).values()]):
        return None
    value, against = map(fmean, zip(*means, strict=True))
    scale = max(sum(score.maximum - score.minimum for score in one.result.judge.scores) for one in ours.scored)
    if len(means) == 1:
        low, high = sorted(sorted(given for _, given in side) for side in points)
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
