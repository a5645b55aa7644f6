"""Whether a summary is good enough for a CI job to pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from bakeoff.scoring.summary import Decision, Summary
from bakeoff.words import counted, percent, points

DECISIONS: tuple[Decision, ...] = get_args(Decision)  # lowest first


@dataclass(frozen=True)
class Demands:
    """What `bakeoff gate` was asked to require."""

    decision: Decision | None  # the lowest that a candidate may get
    min_accepted: float | None
    max_errors: int
    previous: Summary | None
    max_drop: float


def shortfalls(summary: Summary, name: str, demands: Demands) -> Iterator[str]:
    """Each way in which a lane misses the demands."""
    lane = summary.lanes[name]
    for reason in lane.unranked_reasons:
        yield f"it is not ranked: {reason}"
    if lane.errors > demands.max_errors:
        yield f"{counted(lane.errors, 'error')}, where --max-errors allows {demands.max_errors}"
    versus = summary.versus_baseline.get(name)
    if versus and demands.decision and DECISIONS.index(versus.decision) < DECISIONS.index(demands.decision):
        reasons = " ".join(gate.detail for gate in versus.missing_gates)
        yield f"the decision is {versus.decision}, below {demands.decision}. {reasons}"
    rate = lane.eventual.rate
    if rate is None:
        yield "no result was scored"
        return
    if demands.min_accepted is not None and round(rate - demands.min_accepted, 9) < 0:
        yield f"{percent(rate)} accepted, below {percent(demands.min_accepted)}"
    if demands.previous:
        earlier = demands.previous.lanes.get(name)
        if earlier is None or earlier.eventual.rate is None:
            yield "the previous summary has no rate for it; replace that file, or choose lanes with --lane"
        elif round(earlier.eventual.rate - rate, 9) > demands.max_drop:
            fall = f"fell from {percent(earlier.eventual.rate)} to {percent(rate)}"
            yield f"acceptance {fall}, by more than {points(demands.max_drop)}"
