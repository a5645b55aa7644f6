"""Whether a summary is good enough for a CI job to pass."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.decision.assessment import DECISIONS, Decision
from bakeoff.decision.summary import Summary
from bakeoff.reports.tables import rate_text
from bakeoff.scoring.lane_summary import LaneSummary
from bakeoff.store.records import Record
from bakeoff.words import counted, percent, points


class _Share(Record, frozen=True, kw_only=True):
    """What the gate reads of an earlier lane."""

    rate: float | None = None
    accepted: int = 0
    scored: int = 0
    unchecked: int = 0
    estimated: bool = False
    calibrated: "_Share | None" = None
    production: "_Share | None" = None  # a stored summary may have the delivered answers' figures here


class Previous(Record, frozen=True, kw_only=True):
    """What the gate reads of an earlier summary.json."""

    lanes: dict[str, _Share]


@dataclass(frozen=True)
class Demands:
    """What `bakeoff gate` asks of each lane."""

    decision: Decision | None  # the lowest that a candidate may get
    min_accepted: float | None
    max_errors: int
    previous: Previous | None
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
        needs = "; ".join(gate.label for gate in versus.gates if not gate.met)
        why = f"{gate.detail} {gate.next_step or ''}".strip() if (gate := versus.obstacle) else f"It lacks: {needs}."
        yield f"the decision is {versus.decision}, below {demands.decision}. {why}"
    if not lane.scored:
        yield "no result was scored"
    elif lane.rate is None and (demands.min_accepted is not None or demands.previous):
        yield "nothing has checked its results, so it has no share to hold. Add a check or a judge"
    elif lane.rate is not None:
        if demands.min_accepted is not None and round(lane.rate - demands.min_accepted, 9) < 0:
            yield f"{rate_text(lane)}, below {percent(demands.min_accepted)}"
        if demands.previous:
            yield from _fall(lane, demands.previous.lanes.get(name, _Share()), demands.max_drop)


def _counted(lane: LaneSummary | _Share) -> float | None:
    checked = lane.scored - lane.unchecked
    return lane.accepted / checked if lane.estimated and checked else lane.rate


def _fall(lane: LaneSummary, earlier: _Share, max_drop: float) -> Iterator[str]:
    """Like is held against like: a rate that is carried over from a sample needs another."""
    before, now = _counted(earlier.production or earlier), _counted(lane)
    if lane.estimated and earlier.calibrated:
        before, now = earlier.calibrated.rate, lane.rate
    if before is None or now is None:
        yield "the previous summary has no rate for it; replace that file, or choose lanes with --lane"
    elif round(before - now, 9) > max_drop:
        yield f"acceptance fell from {percent(before)} to {percent(now)}, by more than {points(max_drop)}"
