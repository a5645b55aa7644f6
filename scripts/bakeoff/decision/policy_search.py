"""Looking for a good cascade and a good route on one third of the cases, so that the others can judge them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from bakeoff.config.digests import digest
from bakeoff.config.model import Cascade, Case, Comparison, Policy, Route
from bakeoff.config.policies import can_cascade, route_columns
from bakeoff.decision.assessment import Assessment
from bakeoff.decision.standing import Evidence
from bakeoff.grouping import grouped
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Contender
from bakeoff.scoring.pairing import Pairing, is_good, paired
from bakeoff.scoring.policies import policy_contender
from bakeoff.scoring.statistics import GOOD_ENOUGH

PARTS = 3  # one of them chooses
WORTH_A_POLICY = 0.95  # one that bakeoff found must cost at most this share of the simpler choice
SMALLEST_ROUTED = 5  # sampling units of one value, among the choosing cases; a rarer value stays with the baseline
# Few cases, or the lack of a review, can be mended later. They are no reason to choose another policy.
_MENDABLE = {"good_enough", "few_errors", "nothing_hidden", "critical_cases"}


def is_held_out(case: Case) -> bool:
    """A pasted policy is judged on these cases, so this must never change. It does not depend on the other cases."""
    return int(digest(["held out", case.sampling_unit])[:8], 16) % PARTS != 0


def find_policies(lanes: Mapping[str, Contender], scores: Scores) -> list[Policy]:
    """The cheapest cascade and the cheapest route that are likely to earn the work. No held-out answer has a say.

    `lanes` are those that may be used, the baseline among them.
    """
    comparison = scores.comparison
    cascades, columns = can_cascade(comparison.cases), route_columns(comparison)
    if len(lanes) < 2 or not (cascades or columns):
        return []
    choosing = {case.name for case in comparison.cases if not is_held_out(case)}
    seen = {name: lane.where(lambda case: case.name in choosing) for name, lane in lanes.items()}
    if not seen[comparison.baseline].scored:
        return []
    priced = [lane for lane in seen.values() if lane.scored and lane.spending.money_bounded]
    by_price = sorted(priced, key=lambda lane: lane.per_result(lane.spending.money))
    options = (
        _cascades(by_price, _free_name("found_cascade", comparison)) if cascades else (),
        _routes(by_price, seen[comparison.baseline], columns, _free_name("found_route", comparison), comparison.margin),
    )
    held_out = (len(comparison.cases) - len(choosing)) / len(choosing)
    return [best for own in options if (best := _cheapest(own, seen, scores, held_out))]


def _free_name(name: str, comparison: Comparison) -> str:
    taken = {*(lane.name for lane in comparison.lanes), *(policy.name for policy in comparison.policies)}
    return next(one for n in range(len(taken) + 1) if (one := f"{name}_{n + 1}" if n else name) not in taken)


def _cascades(by_price: Sequence[Contender], name: str) -> Iterator[Policy]:
    for cheaper, dearer in combinations(by_price, 2):
        if any(one.is_caught for one in cheaper.outcomes):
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
    by_value = grouped(Pairing(lane, baseline).rows, lambda row: row.case.value_of(column).casefold())
    tables = {rows[0].case.value_of(column): paired(rows, is_good) for value, rows in by_value.items() if value}
    return {value: round(table.estimate, 9) for value, table in tables.items() if table.units >= SMALLEST_ROUTED}


def _cost(side: Contender, comparison: Comparison) -> float:
    """Per good result or, where failures have a price, per result with that price."""
    spent, good = (side.spending.money + side.spending.lost_usd) * side.scale, sum(map(is_good, side.scored))
    if not (good and side.spending.money_bounded):
        return math.inf
    each = comparison.failure_cost_usd
    return spent / good if each is None else (spent + each * (len(side.scored) - good)) / len(side.scored)


def _cheapest(
    options: Iterable[Policy], seen: Mapping[str, Contender], scores: Scores, held_out: float
) -> Policy | None:
    baseline = seen[scores.comparison.baseline]
    sides = [(policy, policy_contender(policy, seen)) for policy in {repr(one): one for one in options}.values()]
    for policy, side in sorted(sides, key=lambda pair: _cost(pair[1], scores.comparison)):
        if _cost(side, scores.comparison) >= WORTH_A_POLICY * _cost(baseline, scores.comparison):
            break
        if _is_promising(policy, Evidence(Pairing(side, baseline), scores), held_out):
            return policy
    return None


def _is_promising(policy: Policy, evidence: Evidence, held_out: float) -> bool:
    """Whether it would earn the work on `held_out` times as many cases that went like these."""
    table = (evidence.moved_rows if isinstance(policy, Route) else evidence).pairing.counted.times(held_out)
    if table.verdict(evidence.scores.comparison.margin) not in GOOD_ENOUGH or any(
        one.unchecked for one in evidence.outcomes
    ):
        return False
    missing = (gate for gate in Assessment(evidence).gates if not gate.met and gate.guards != "default")
    return all(gate.name in _MENDABLE and not gate.final for gate in missing)
