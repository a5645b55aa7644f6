"""Looking for a good cascade and a good route on one third of the cases, so that the others can judge them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from bakeoff.config.digests import digest
from bakeoff.config.model import Cascade, Case, Comparison, Policy, Route
from bakeoff.config.policies import can_cascade, route_columns
from bakeoff.scoring.decision import Assessment, decide
from bakeoff.scoring.differences import Paired
from bakeoff.scoring.outcomes import Contender
from bakeoff.scoring.pairing import GOOD_ENOUGH, Pairing
from bakeoff.scoring.policies import is_caught, policy_contender
from bakeoff.scoring.recommendation import WORTH_A_POLICY, total_cost
from bakeoff.scoring.statistics import tango, verdict
from bakeoff.scoring.tallies import grouped

PARTS = 3  # one of them chooses
SMALLEST_ROUTED = 5  # sampling units of one value, among the choosing cases; a rarer value stays with the baseline
# Few cases, or the lack of a review, can be mended later. They are no reason to choose another policy.
_MENDABLE = {"good_enough", "few_errors", "judge_calibrated", "critical_reviewed"}


def is_held_out(case: Case) -> bool:
    """A pasted policy is judged on these cases, so this must never change. It does not depend on the other cases."""
    return int(digest(["held out", case.sampling_unit])[:8], 16) % PARTS != 0


def find_policies(lanes: Mapping[str, Contender], comparison: Comparison) -> list[Policy]:
    """The cheapest cascade and the cheapest route that are likely to earn the work. No held-out answer has a say.

    `lanes` are those that may be used, the baseline among them.
    """
    cascades, columns = can_cascade(comparison.cases), route_columns(comparison)
    if len(lanes) < 2 or not (cascades or columns):
        return []
    choosing = {case.name for case in comparison.cases if not is_held_out(case)}
    seen = {name: lane.where(lambda case: case.name in choosing) for name, lane in lanes.items()}
    if not seen[comparison.baseline].rated:
        return []
    priced = [lane for lane in seen.values() if lane.rated and lane.spending.money_bounded]
    by_price = sorted(priced, key=lambda lane: lane.spending.money / len(lane.scored))
    options = (
        _cascades(by_price, _free_name("found_cascade", comparison)) if cascades else (),
        _routes(by_price, seen[comparison.baseline], columns, _free_name("found_route", comparison), comparison.margin),
    )
    held_out = (len(comparison.cases) - len(choosing)) / len(choosing)
    return [best for own in options if (best := _cheapest(own, seen, comparison, held_out))]


def _free_name(name: str, comparison: Comparison) -> str:
    taken = {*(lane.name for lane in comparison.lanes), *(policy.name for policy in comparison.policies)}
    return next(one for n in range(len(taken) + 1) if (one := f"{name}_{n + 1}" if n else name) not in taken)


def _cascades(by_price: Sequence[Contender], name: str) -> Iterator[Policy]:
    for cheaper, dearer in combinations(by_price, 2):
        if any(map(is_caught, cheaper.outcomes)):
            yield Cascade(name, (cheaper.name, dearer.name), held_out=True)


def _routes(
    by_price: Sequence[Contender], baseline: Contender, columns: Iterable[str], name: str, margin: float
) -> Iterator[Policy]:
    """Each value goes to the cheapest lane that is not far behind on it, for three meanings of far."""
    for column in columns:
        gaps = {lane.name: _gaps_by_value(lane, baseline, column) for lane in by_price}
        values = sorted({value for own in gaps.values() for value in own})
        for allowed in 0, margin / 2, margin:
            to = {
                value: lane
                for value in values
                if (lane := next((one for one, own in gaps.items() if own.get(value, -2) >= -allowed), None))
                and lane != baseline.name
            }
            is_one_lane = len(to) == len(values) and len(set(to.values())) == 1
            if to and not is_one_lane:
                yield Route(name, column, to, baseline.name, held_out=True)


def _gaps_by_value(lane: Contender, baseline: Contender, column: str) -> dict[str, float]:
    ours, theirs = (grouped(side.rated, lambda one: one.case.value_of(column).casefold()) for side in (lane, baseline))
    gaps = {}
    for value in ours.keys() & theirs.keys() - {""}:
        own, base = ([(one.case, one.accepted) for one in side[value]] for side in (ours, theirs))
        paired = Paired.of(own, base)
        if len(paired.means) >= SMALLEST_ROUTED:
            won, lost, size = paired.table
            gaps[theirs[value][0].case.value_of(column)] = round((won - lost) / size, 9)
    return gaps


def _cheapest(
    options: Iterable[Policy], seen: Mapping[str, Contender], comparison: Comparison, held_out: float
) -> Policy | None:
    baseline = seen[comparison.baseline]
    ceiling, best = WORTH_A_POLICY * total_cost(decide(baseline, baseline, comparison).pairing), None
    for policy in {repr(policy): policy for policy in options}.values():
        assessment = decide(policy_contender(policy, seen), baseline, comparison)
        if (cost := total_cost(assessment.pairing)) < ceiling and _is_promising(policy, assessment, held_out):
            ceiling, best = cost, policy
    return best


def _is_promising(policy: Policy, assessment: Assessment, held_out: float) -> bool:
    """Whether it would earn the work on `held_out` times as many cases that went like these."""
    pairing = assessment.pairing.on_moved_rows if isinstance(policy, Route) else assessment.pairing
    return _would_be_good_enough(pairing, held_out) and set(assessment.obstacles) <= _MENDABLE


def _would_be_good_enough(pairing: Pairing, held_out: float) -> bool:
    won, lost, size = (figure * held_out for figure in pairing.paired(lambda outcome: outcome.accepted).table)
    return bool(size) and not pairing.unchecked and verdict(tango(won, lost, size), pairing.margin) in GOOD_ENOUGH
