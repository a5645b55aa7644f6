"""A judge that has a stake in the result."""

from bakeoff.config.lane import Lane
from bakeoff.config.model import Comparison
from bakeoff.config.model_names import likeness
from bakeoff.words import listed


def conflicts_of(judge: Lane, comparison: Comparison) -> list[str]:
    itself = [
        lane.name
        for lane in comparison.lanes
        if likeness(judge.model, lane.model) != "other" or likeness(lane.model, judge.model) != "other"
    ]
    lab = judge.lab and judge.lab.casefold()
    kin = [
        lane.name for lane in comparison.lanes if lane.name not in itself and lane.lab and lane.lab.casefold() == lab
    ]
    next_step = "Models tend to favour their own kind; a judge from another lab is safer."
    found = [f"The judge, {judge.model}, is also a contestant: {listed(itself)}. {next_step}"] if itself else []
    if kin:
        found.append(f"The judge, {judge.model}, is from the same lab as {listed(kin)}. {next_step}")
    return found
