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
        _first_not_caught([lanes[name].every[n] for name in policy.lanes_for(outcome.case)])
        for n, outcome in enumerate(own[0].every)
    ]
    trust = tuple(trust for lane in own for trust in lane.lanes)
    return Contender(policy.name, outcomes, trust, tuple(own), own[0].sizes)


def _first_not_caught(in_turn: Sequence[Outcome]) -> Outcome:
    """The last lane's answer is delivered in any case. An error on the way is the policy's error."""
    place = next((n for n, outcome in enumerate(in_turn) if not outcome.is_caught), len(in_turn) - 1)
    if not place:
        return in_turn[0]
    spending = Spending.sum(one.spending for one in in_turn[: place + 1])
    return replace(in_turn[place], spending=spending, passed_over=tuple(in_turn[:place]))


def shares(policy: Contender) -> dict[str, float]:
    """Of its results, by the lane that gave them."""
    counts = Counter(outcome.lane for outcome in policy.scored)
    return {lane.name: counts[lane.name] / counts.total() for lane in policy.made_of} if counts else {}
