"""Whether a summary is good enough for a CI job to pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from bakeoff.reports.lane_table import deciding_figures, rate_text, reviewers_decide
from bakeoff.scoring.summary import Decision, Summary
from bakeoff.words import counted, percent, points

DECISIONS: tuple[Decision, ...] = get_args(Decision)  # lowest first


@dataclass(frozen=True)
class Demands:
    """What `bakeoff gate` asks of each lane."""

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
        reasons = " ".join(f"{gate.detail} {gate.next_step or ''}".strip() for gate in versus.missing_gates)
        yield f"the decision is {versus.decision}, below {demands.decision}. {reasons}"
    rate = deciding_figures(summary, name).rate
    if not lane.scored:
        yield "no result was scored"
    elif rate is None and (demands.min_accepted is not None or demands.previous):
        yield "nothing has checked its results, so it has no share to hold. Add a check or a judge"
    elif rate is not None:
        if demands.min_accepted is not None and round(rate - demands.min_accepted, 9) < 0:
            yield f"{rate_text(summary, name)}, below {percent(demands.min_accepted)}"
        if demands.previous:
            yield from _fall(summary, demands.previous, name, demands.max_drop)


def _fall(summary: Summary, previous: Summary, name: str, max_drop: float) -> Iterator[str]:
    """Like is held against like: an older summary counts every retry, and a calibrated rate needs another."""
    lanes = [one.lanes[name] for one in (previous, summary) if name in one.lanes]
    rates = [lane.eventual.rate if previous.production_checks is None else lane.production.rate for lane in lanes]
    if all(lane.calibrated for lane in lanes) and reviewers_decide(summary):
        rates = [lane.calibrated.rate for lane in lanes if lane.calibrated]
    match rates:
        case [float() | int() as before, float() | int() as now]:
            if round(before - now, 9) > max_drop:
                yield f"acceptance fell from {percent(before)} to {percent(now)}, by more than {points(max_drop)}"
        case _:
            yield "the previous summary has no rate for it; replace that file, or choose lanes with --lane"
