"""Spendings as the `cost` records of summary.json, with each unknown part and how to supply it."""

from math import fsum
from typing import Literal

from msgspec.structs import replace

from bakeoff.scoring.cost import GapKind, Ledger, Spending, was_served
from bakeoff.scoring.summary import Cost
from bakeoff.scoring.tallies import Cells
from bakeoff.store.results import PriceSource

Source = PriceSource | Literal["invoice", "plan_share"]

_GAPS: dict[GapKind, str] = {
    "hardware": "the hardware's cost (set costs.machine_usd_per_hour on the lane)",
    "plan_share": "this job's share of the plan (set costs.plan_share_usd on the lane)",
    "price": "the provider's charge{part} (set price or costs.invoice_usd on the lane)",
    "invoice": "the provider's charge{part} (set costs.invoice_usd on the lane)",
    "machine_time": "the machine time of {count} results (set costs.tools_usd on the lane instead)",
    "lost": "the charge for dropped calls{part} (set costs.invoice_usd on the lane)",
    "judge_price": "the charge of the judge that production runs (set price on the judge)",
}


def missing_costs(spent: Spending) -> tuple[str, ...]:
    parts = [
        _GAPS[gap.kind].format(count=count, part=f" for {count:,} of {spent.served:,} results" * (count < spent.served))
        for gap, count in spent.gaps.items()
    ]
    no_rate = ["the price of review and repair time (set hourly_rate_usd)"] if spent.lacks_rate else []
    return (*(parts if spent.served else ["an answer to put a price on"]), *no_rate)


def cost_record(spent: Spending, accepted: float, sources: tuple[Source, ...] = ()) -> Cost:
    known = spent.exact or spent.total > 0
    return Cost(
        basis="exact" if spent.exact else "lower_bound" if known else "unknown",
        missing=missing_costs(spent),
        spent=spent.split(1),
        per_accepted=spent.split(accepted) if known and accepted else None,
        provider_charge=spent.provider if spent.provider_known else None,
        tools_usd=spent.tools,
        sources=sources,
        plan_estimate_usd=None,
        review_minutes=spent.review_minutes,
        repair_minutes=spent.repair_minutes,
    )


def lane_cost(ledger: Ledger, cells: Cells) -> Cost:
    """Of all the attempts of some of a lane's cells."""
    costs, charges = ledger.lane.costs, [result.run.charge for result in cells if was_served(result)]
    sources: list[Source] = sorted({source for charge in charges for source in charge.sources})
    if costs.invoice_usd is not None:
        sources = ["invoice"]
    if costs.plan_share_usd is not None:
        sources = [*(source for source in sources if source != "unknown"), "plan_share"]
    estimates = [charge.estimate_usd for charge in charges if charge.estimate_usd is not None]
    cost = cost_record(ledger.spending(cells), sum(result.accepted for result in cells), tuple(sources))
    return replace(cost, plan_estimate_usd=fsum(estimates) if estimates and len(estimates) == len(charges) else None)


def exact_per_accepted(cost: Cost) -> float | None:
    return cost.per_accepted.total if cost.basis == "exact" and cost.per_accepted else None
