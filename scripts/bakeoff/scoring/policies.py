"""What a cascade or a route would have delivered, worked out from its lanes' stored answers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bakeoff.config.model import Policy
from bakeoff.scoring.cost import Spending
from bakeoff.scoring.outcomes import Contender, Outcome


def policy_contender(policy: Policy, lanes: Mapping[str, Contender]) -> Contender:
    """The lanes have the same cases and repeats, in the same order."""
    own = [lanes[name] for name in policy.lanes]
    outcomes = [
        _first_not_caught([lanes[name].outcomes[n] for name in policy.lanes_for(outcome.case)])
        for n, outcome in enumerate(own[0].outcomes)
    ]
    return Contender(policy.name, outcomes, tuple(trust for lane in own for trust in lane.lanes), tuple(own))


def is_caught(outcome: Outcome) -> bool:
    """Whether production would know that this answer is no good. It sees a cut-off or a refusal without a check."""
    if not outcome.scored or outcome.passed:
        return False
    results = outcome.check_results
    return not results or any(check.runs_in_production and found.outcome == "fail" for check, found in results)


def _first_not_caught(in_turn: Sequence[Outcome]) -> Outcome:
    """The last lane's answer is delivered in any case. An error on the way is the policy's error."""
    place = next((n for n, outcome in enumerate(in_turn) if not is_caught(outcome)), len(in_turn) - 1)
    delivered, passed_over = in_turn[place], tuple(in_turn[:place])
    if not passed_over:
        return delivered
    # Nobody reads or repairs an answer that was thrown away.
    wasted = Spending.sum(replace(one.spending, review_minutes=None, repair_minutes=None) for one in passed_over)
    return replace(
        delivered,
        spending=delivered.spending + wasted,
        all_spending=delivered.all_spending + wasted,
        passed_over=passed_over,
    )


def shares(policy: Contender) -> dict[str, float]:
    """Of its results, by the lane that gave them."""
    counts = Counter(outcome.result.run.lane for outcome in policy.scored)
    return {lane.name: counts[lane.name] / counts.total() for lane in policy.made_of} if counts else {}
