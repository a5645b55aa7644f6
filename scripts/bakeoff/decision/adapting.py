"""When a better prompt is worth a try."""

import shlex

from bakeoff.decision.choice import Choice
from bakeoff.decision.policy_search import is_held_out
from bakeoff.scoring.failure_groups import failure_groups
from bakeoff.scoring.outcomes import Outcome

FEWEST_FAILURES = 3  # among the cases that `adapt` may learn from
_MENDABLE = ("good_enough", "slices", "critical_cases")
_NO_KIND = ("various", "judge")  # groups that say nothing of what went wrong


def suggestion_to_adapt(choice: Choice, in_use: str) -> str | None:
    """For the cheapest lane that costs less than this one, is out for its answers, and mostly fails in one way."""
    lanes = choice.comparison.lanes
    if any(lane.variant for lane in lanes) or choice.comparison.recheck:
        return None
    tried = {lane.model for lane in lanes if lane.adapted}
    costs = {name: one.cost.per_result for name, one in choice.figures.items() if one.cost.per_result is not None}
    cheaper = [lane for lane in lanes if lane.name in costs and costs[lane.name] < costs.get(in_use, 0)]
    for lane in sorted(cheaper, key=lambda lane: costs[lane.name]):
        if lane.makes_calls and lane.model not in tried and _is_out(choice, lane.name) and _alike(choice, lane.name):
            return (
                f"Most failures of {choice.scores.title(lane.name)} are of one kind, which a prompt may mend: "
                f"bakeoff adapt {shlex.quote(lane.name)}"
            )
    return None


def _is_out(choice: Choice, name: str) -> bool:
    gates = choice.assessments[name].gates if name in choice.assessments else ()
    missed = [gate.name for gate in gates if gate.final and not gate.met and gate.guards != "default"]
    return any(one in _MENDABLE for one in missed) and "data_path_acceptable" not in missed


def _alike(choice: Choice, name: str) -> bool:
    """Answers of the wrong form are one kind, whatever each should have said."""
    groups = failure_groups(choice.scores.lanes[name], choice.scores.veil)
    failed = [one for _, own in groups for one in own]
    of_form = sum(one.is_caught or one.only_formatting or _has_no_label(one) for one in failed)
    largest = max((group.count for group, _ in groups if group.check not in _NO_KIND), default=0)
    to_learn_from = sum(not is_held_out(one.case) for one in failed)
    return to_learn_from >= FEWEST_FAILURES and 2 * max(of_form, largest) > len(failed)


def _has_no_label(outcome: Outcome) -> bool:
    return any(check.label_key and not result.label for check, result in outcome.check_results)
