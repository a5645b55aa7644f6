"""What a difference between lanes can be put down to, in words."""

from collections.abc import Collection
from typing import NamedTuple

from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.provenance import MACHINE, ComparisonKind, comparison_kind, mixed_corrections, settings_by_part
from bakeoff.words import listed

_WHOLE_LANES = "Vary one at a time, or set whole_lanes: true in the config to decide between the lanes as they are."


class Fairness(NamedTuple):
    """The kind of a comparison, what that means and, if it is confounded, the way out."""

    kind: ComparisonKind
    explanation: str
    next_step: str | None = None


def fairness_of(scores: Scores, names: Collection[str]) -> Fairness:
    """Of some lanes, taken together, against the baseline."""
    if any({scores.comparison.baseline, *names} & set(scores.trust[name].served_like) for name in names):
        detail = "This is no comparison at all: lanes that ask for different models were served by the same one."
        return Fairness("confounded", detail, "See which model each route loads.")
    varies = tuple(dict.fromkeys(setting for name in names for setting in scores.varies[name]))
    kind, by_part = comparison_kind(varies, scores.comparison.whole_lanes), settings_by_part(varies)
    if mixed := mixed_corrections(varies):
        before = f"Some answers were made before {listed(correction.change for correction in mixed)}, and some after."
        return Fairness(kind, before, "Change round, and run again: that makes them all the same way.")
    parts = listed(
        f"the {part}" if own in (["model"], [MACHINE]) else f"the {part} ({', '.join(own)})"
        for part, own in by_part.items()
    )
    if kind == "confounded":
        detail = f"The lanes differ in {parts} at once, so a difference cannot be put down to any one thing."
        return Fairness(
            kind, detail, "Change round and run both on one machine." if MACHINE in varies else _WHOLE_LANES
        )
    match list(by_part):
        case []:
            detail = "No setting differs, so any difference is the spread from one run to the next."
        case ["model"]:
            detail = "Only the model differs, so a difference can be put down to the model."
        case ["request"]:
            detail = f"The model and its route are the same, so a difference can be put down to {parts}."
        case ["route"]:
            detail = f"The model is the same, so a difference can be put down to {parts}."
        case ["model", "route"]:
            detail = f"Both {parts} differ, so a difference belongs to the lane, not the model alone."
        case _ if "adapted" in varies and not scores.comparison.whole_lanes:
            detail = "A prompt was adapted to its model, so a difference belongs to the two together."
        case _:
            detail = f"The lanes are compared as they are. They differ in {parts}, so a difference belongs to the lane."
    return Fairness(kind, detail)
