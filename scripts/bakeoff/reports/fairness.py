"""What a difference between lanes can be put down to, in words."""

from collections.abc import Collection

from bakeoff.reports.wording import Finding
from bakeoff.scoring.attribution import MACHINE, comparison_kind, mixed_corrections, settings_by_part
from bakeoff.scoring.summary import ComparisonKind
from bakeoff.words import listed

NO_COMPARISON: tuple[ComparisonKind, Finding] = (
    "confounded",
    Finding(
        "This is no comparison at all: lanes that ask for different models were served by the same one.",
        "See which model each route loads.",
    ),
)
_WHOLE_LANES = "Vary one at a time, or set whole_lanes: true in the config to decide between the lanes as they are."


def name_comparison(varies: Collection[str], whole_lanes: bool) -> tuple[ComparisonKind, Finding]:
    """Its kind, what that means and, if it is confounded, the way out."""
    kind, by_part = comparison_kind(varies, whole_lanes), settings_by_part(varies)
    if mixed := mixed_corrections(varies):
        before = f"Some answers were made before {listed(correction.change for correction in mixed)}, and some after"
        detail = f"{before}. A new `round` in the config makes them all again, the same way."
        return kind, Finding(detail, "Change round, and run again.")
    parts = listed(
        f"the {part}" if names in (["model"], [MACHINE]) else f"the {part} ({', '.join(names)})"
        for part, names in by_part.items()
    )
    if kind == "confounded":
        detail = f"The lanes differ in {parts} at once, so a difference cannot be put down to any one thing."
        return kind, Finding(detail, "Change round and run both on one machine." if MACHINE in varies else _WHOLE_LANES)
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
        case _:
            detail = f"The lanes are compared as they are. They differ in {parts}, so a difference belongs to the lane."
    return kind, Finding(detail)
