"""How much work each case is beside the others, so that one which a lane lacks can be priced."""

from collections.abc import Callable, Mapping, Sequence
from math import fsum
from statistics import fmean

from bakeoff.config.model import Comparison
from bakeoff.grouping import grouped
from bakeoff.scoring.cost import tokens
from bakeoff.scoring.outcomes import Outcome


def case_sizes(by_lane: Mapping[str, Sequence[Outcome]], comparison: Comparison) -> dict[str, float]:
    """By the first lane and measure that has the case, brought to one unit on the cases that they have in common.

    The baseline comes first. Empty where no result is missing.
    """
    if all(one.scored for own in by_lane.values() for one in own):
        return {}
    sizes: dict[str, float] = {}
    answered = [
        [one for one in by_lane[name] if one.scored] for name in sorted(by_lane, key=comparison.baseline.__ne__)
    ]
    cases = {one.case.name for own in answered for one in own}
    for measure in _MEASURES:
        for own in (own for own in answered if len(sizes) < len(cases)):
            known = grouped(((one.case.name, size) for one in own if (size := measure(one))), lambda pair: pair[0])
            found = {name: fmean(size for _, size in pairs) for name, pairs in known.items()}
            ours, theirs = (fsum(each[name] for name in found.keys() & sizes.keys()) for each in (found, sizes))
            if ours or not sizes:
                sizes = {name: size * (theirs / ours if ours else 1) for name, size in found.items()} | sizes
    return sizes


def _charge(outcome: Outcome) -> float | None:
    """An amount that was entered for the whole lane may be shared out evenly, which says nothing of the case."""
    costs, spent = outcome.result.cell.lane.costs, outcome.spending
    if not spent.money_bounded or costs.plan_share_usd is not None or costs.invoice_usd is not None:
        return None
    return (spent.money if costs.tools_usd is None else spent.provider) / len(outcome.calls)


def _tokens(outcome: Outcome) -> float:
    return sum(filter(None, tokens([outcome.result]))) / len(outcome.result.run.attempts)


_MEASURES: tuple[Callable[[Outcome], float | None], ...] = (_charge, _tokens, lambda one: one.attempt.reply.duration_s)
