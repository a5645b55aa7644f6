"""The plan in words."""

import re
import textwrap
from collections.abc import Iterator

from bakeoff.preflight.plan import LanePlan, Plan
from bakeoff.words import counted, points, usd

_REQUEST_CHARACTERS = 700
_MODEL = re.compile(r'(?<=\n\{)"model": "[^"]*"')


def plan_text(plan: Plan) -> str:
    parts = [
        _lane(name, lane, request) for (name, lane), request in zip(plan.lanes.items(), _requests(plan), strict=True)
    ]
    if plan.judge_calls:
        parts.append(f"judge: up to {counted(plan.judge_calls, 'call')}, cost {_about(plan.judge_estimated_usd)}")
    lines = [
        f"{plan.name}: {counted(plan.cells, 'cell')}, {plan.reused:,} reused. "
        f"To buy: {_purchases(plan.calls, plan.retries)}. Estimated cost: {_about(plan.estimated_usd)}."
    ]
    if rechecks := sum(lane.rechecks for lane in plan.lanes.values()):
        lines.append(f"That leaves out up to {counted(rechecks, 'retry', 'retries')} after the commands have checked.")
    if plan.searches and plan.calls:
        lines.append("That would finish these lanes. early_stopping leaves each as soon as it is out of the running.")
    elif plan.budget_usd is not None and (plan.estimated_usd or 0) > plan.budget_usd:
        lines.append(f"That is more than the budget of {usd(plan.budget_usd)}, so it will take more than one run.")
    return "\n\n".join([*parts, "\n".join([*lines, *_margin(plan)])])


def _margin(plan: Plan) -> list[str]:
    if plan.margin is None:
        return []
    cases = counted(plan.cases, "case") + f" in {counted(plan.groups, 'group')}" * (plan.groups < plan.cases)
    margin = f"The smallest margin that {cases} could show is {points(plan.smallest_margin)}"
    if plan.smallest_margin > plan.margin:
        margin += f". Yours is {points(plan.margin)}, so two lanes that do equally well will come out undecided"
    return [f"{margin}."]


def _purchases(calls: int, retries: int) -> str:
    first = counted(calls, "first try", "first tries")
    return f"{first} and {counted(retries, 'retry', 'retries')}" if retries else first


def _about(amount: float | None) -> str:
    return "unknown" if amount is None else f"about {usd(amount)}" if amount else "none"


def _requests(plan: Plan) -> Iterator[str]:
    """Each lane's, or only how it differs where that is in the model alone."""
    first: dict[str, str] = {}
    for name, lane in plan.lanes.items():
        model = _MODEL.search(lane.request)
        like = first.setdefault(_MODEL.sub("", lane.request, count=1), name)
        yield f"as for {like}, with {model[0]}" if model and like != name else lane.request


def _lane(name: str, lane: LanePlan, request: str) -> str:
    if len(request) > _REQUEST_CHARACTERS:
        half = _REQUEST_CHARACTERS // 2
        request = f"{request[:half]} [... --json has all of it ...] {request[-half:]}"
    lines = [f"{name}: {lane.reused:,} reused, {_purchases(lane.calls, lane.retries)} to buy"]
    lines += [f"  {count:,} × {reason}" for reason, count in lane.why.items()]
    if lane.why:
        lines.append(f"  cost: {_about(lane.estimated_usd)} ({lane.basis})")
    if lane.tools:
        offered = f"{counted(len(lane.tools), 'tool')}, about {lane.tool_tokens:,} tokens in every call"
        lines.append(
            textwrap.fill(f"{offered}: {', '.join(lane.tools)}", 100, initial_indent="  ", subsequent_indent="    ")
        )
    lines += [
        f"  {count:,} × {reason}, so the stored answer is checked again at no cost"
        for reason, count in lane.why_checked.items()
    ]
    if lane.rechecks:
        lines.append(f"  {counted(lane.rechecks, 'answer')} will be checked again. Each that fails buys a retry.")
    lines += [f"  {reason}" for reason in filter(None, [lane.note, *lane.held])]
    return "\n".join([*lines, textwrap.indent(request, "  | ")])
