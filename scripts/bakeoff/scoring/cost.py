"""Cost per accepted result: (provider's charges + tools + people's minutes at the hourly rate) ÷ accepted results."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import fsum
from statistics import fmean
from typing import Literal

from bakeoff.config.lane import Lane
from bakeoff.scoring.statistics import cost_ratio
from bakeoff.scoring.summary import Cost, CostComparison, CostSplit
from bakeoff.scoring.tallies import Cells, grouped, is_scored
from bakeoff.store.results import CellResult, PriceSource

CASES_FOR_RATIO_INTERVAL = 50
UNEVEN_REVIEW = 0.2  # the gap between two lanes' shares of reviewed results

Source = PriceSource | Literal["invoice", "plan_share"]


def was_served(result: CellResult) -> bool:
    """A call that was turned away, or never made, has no cost to be unknown."""
    return bool(result.run.charge.sources) or is_scored(result)


def tokens(cells: Cells) -> tuple[int | None, int | None]:
    charges = [result.run.charge for result in cells if was_served(result)]
    if not charges or any(charge.input_tokens is None or charge.output_tokens is None for charge in charges):
        return None, None
    return sum(charge.input_tokens or 0 for charge in charges), sum(charge.output_tokens or 0 for charge in charges)


def minutes(cells: Iterable[CellResult], kind: Literal["review_minutes", "repair_minutes"]) -> float | None:
    """Several reviewers of one answer count as their mean: in real use it is read and repaired once."""
    answers = [
        fmean(given)
        for result in cells
        for marks in result.marks.values()
        if (given := [value for mark in marks if (value := getattr(mark, kind)) is not None])
    ]
    return fsum(answers) if answers else None


def reviewed_share(cells: Cells) -> float:
    scored = list(filter(is_scored, cells))
    return sum(bool(result.final_marks) for result in scored) / len(scored) if scored else 0


@dataclass(frozen=True)
class Spending:
    """What some cells of one lane cost."""

    provider: float
    provider_known: bool
    tools: float | None
    review_minutes: float | None
    repair_minutes: float | None
    hourly_rate: float | None
    accepted: int
    gaps: tuple[str, ...]  # what is unknown, the hourly rate apart

    @property
    def money(self) -> float:
        return self.provider + (self.tools or 0)

    @property
    def hours(self) -> float:
        return ((self.review_minutes or 0) + (self.repair_minutes or 0)) / 60

    @property
    def human(self) -> float:
        return self.hours * (self.hourly_rate or 0)

    @property
    def total(self) -> float:
        return self.money + self.human

    @property
    def lacks_rate(self) -> bool:
        return self.hours > 0 and self.hourly_rate is None

    @property
    def exact(self) -> bool:
        return not self.gaps and not self.lacks_rate

    def split(self, count: int) -> CostSplit:
        return CostSplit(
            provider=self.provider / count,
            tools=(self.tools or 0) / count,
            human=self.human / count,
            total=self.total / count,
        )


class Ledger:
    """One lane's costs. An amount that was entered for the whole lane is shared out over any part of it."""

    def __init__(self, lane: Lane, cells: Cells, hourly_rate: float | None) -> None:
        self.lane = lane
        self.hourly_rate = hourly_rate
        served = list(filter(was_served, cells))
        self._served = len(served)
        priced = all(result.run.charge.usd is not None for result in served)
        self._charged = fsum(result.run.charge.known_usd for result in served) if priced else 0

    def spending(self, cells: Cells) -> Spending:
        costs = self.lane.costs
        served = list(filter(was_served, cells))
        share = len(served) / self._served if self._served else 0
        provider = fsum(result.run.charge.known_usd for result in served)
        if costs.invoice_usd is not None:
            provider = costs.invoice_usd * (provider / self._charged if self._charged else share)
        provider += (costs.plan_share_usd or 0) * share
        entered = costs.invoice_usd is not None or costs.plan_share_usd is not None
        unpriced = 0 if entered else sum(result.run.charge.usd is None for result in served)

        tools = None if costs.tools_usd is None else costs.tools_usd * share
        gaps = self._unpriced(unpriced, len(served))
        if costs.machine_usd_per_hour is not None:
            tools = (tools or 0) + costs.machine_usd_per_hour * fsum(r.run.duration_s or 0 for r in served) / 3600
            if untimed := sum(result.run.duration_s is None for result in served):
                gaps.append(f"the machine time of {untimed} results (set costs.tools_usd on the lane instead)")
        return Spending(
            provider=provider,
            provider_known=bool(served) and not unpriced,
            tools=tools,
            review_minutes=minutes(cells, "review_minutes"),
            repair_minutes=minutes(cells, "repair_minutes"),
            hourly_rate=self.hourly_rate,
            accepted=sum(result.accepted for result in cells),
            gaps=tuple(gaps) if served else ("an answer to put a price on",),
        )

    def _unpriced(self, count: int, served: int) -> list[str]:
        lane = self.lane
        if not count:
            return []
        if lane.runs_model:
            known = lane.costs.tools_usd is not None or lane.costs.machine_usd_per_hour is not None
            return [] if known else ["the hardware's cost (set costs.machine_usd_per_hour on the lane)"]
        if lane.plan or lane.prepaid:
            return ["this job's share of the plan (set costs.plan_share_usd on the lane)"]
        next_step = "price or costs.invoice_usd" if lane.makes_calls else "costs.invoice_usd"
        part = "" if count == served else f" for {count:,} of {served:,} results"
        return [f"the provider's charge{part} (set {next_step} on the lane)"]

    def cost(self, cells: Cells) -> Cost:
        spent, costs = self.spending(cells), self.lane.costs
        charges = [result.run.charge for result in cells if was_served(result)]
        sources: list[Source] = sorted({source for charge in charges for source in charge.sources})
        if costs.invoice_usd is not None:
            sources = ["invoice"]
        if costs.plan_share_usd is not None:
            sources = [*(source for source in sources if source != "unknown"), "plan_share"]
        estimates = [charge.estimate_usd for charge in charges if charge.estimate_usd is not None]
        no_rate = ["the price of review and repair time (set hourly_rate_usd)"] if spent.lacks_rate else []
        known = spent.exact or spent.total > 0
        return Cost(
            basis="exact" if spent.exact else "lower_bound" if known else "unknown",
            missing=(*spent.gaps, *no_rate),
            spent=spent.split(1),
            per_accepted=spent.split(spent.accepted) if known and spent.accepted else None,
            provider_charge=spent.provider if spent.provider_known else None,
            tools_usd=spent.tools,
            sources=tuple(sources),
            plan_estimate_usd=fsum(estimates) if estimates and len(estimates) == len(charges) else None,
            review_minutes=spent.review_minutes,
            repair_minutes=spent.repair_minutes,
        )


@dataclass(frozen=True)
class Side:
    """One lane's part in a comparison: all its cells, or those of one task type."""

    ledger: Ledger
    cells: Cells

    @property
    def lane(self) -> Lane:
        return self.ledger.lane


def _surely_cheaper(one: Spending, other: Spending, *, or_equal: bool) -> bool:
    """Whatever the unknown parts turn out to be. Both must have accepted results."""
    saved_money = round(other.money / other.accepted - one.money / one.accepted, 12)
    saved_hours = round(other.hours / other.accepted - one.hours / one.accepted, 12)
    if one.gaps or (one.hourly_rate is None and saved_hours < 0):
        return False
    saved = round(saved_money + saved_hours * (one.hourly_rate or 0), 12)
    return saved >= 0 if or_equal else saved > 0


def _cheaper(candidate: Spending, baseline: Spending, review_gap: float) -> bool | None:
    if not candidate.accepted:
        return False
    if not baseline.accepted:
        return None if candidate.gaps else True
    if _surely_cheaper(candidate, baseline, or_equal=False):
        # Minutes that nobody has yet spent on the candidate's answers are no saving.
        only_by_minutes = candidate.money / candidate.accepted >= baseline.money / baseline.accepted
        return None if only_by_minutes and review_gap > UNEVEN_REVIEW else True
    return False if _surely_cheaper(baseline, candidate, or_equal=True) else None


def _ratio_rows(candidate: Side, baseline: Side) -> list[tuple[float, float, float, float]]:
    ours, theirs = (grouped(side.cells, lambda result: result.run.case) for side in (candidate, baseline))
    pairs = ((candidate.ledger.spending(cells), baseline.ledger.spending(theirs[case])) for case, cells in ours.items())
    return [(one.total, one.accepted, other.total, other.accepted) for one, other in pairs]


def compare_costs(candidate: Side, baseline: Side, shared_cases: int) -> CostComparison:
    ours, theirs = candidate.ledger.spending(candidate.cells), baseline.ledger.spending(baseline.cells)
    ratio = interval = break_even = cheaper_below = None
    review_gap = reviewed_share(baseline.cells) - reviewed_share(candidate.cells)
    lopsided = abs(review_gap) > UNEVEN_REVIEW and (ours.hours or theirs.hours)
    if ours.accepted and theirs.accepted and not ours.gaps and not theirs.gaps:
        saved_money = theirs.money / theirs.accepted - ours.money / ours.accepted
        extra_hours = round(ours.hours / ours.accepted - theirs.hours / theirs.accepted, 12)
        if saved_money * extra_hours > 0:
            break_even = saved_money / extra_hours
            cheaper_below = (candidate if saved_money > 0 else baseline).lane.name
        if ours.exact and theirs.exact and ours.total and theirs.total and not lopsided:
            ratio = (ours.total / ours.accepted) / (theirs.total / theirs.accepted)
            if shared_cases >= CASES_FOR_RATIO_INTERVAL and (found := cost_ratio(_ratio_rows(candidate, baseline))):
                interval = found[1]
    return CostComparison(
        cheaper=_cheaper(ours, theirs, review_gap),
        ratio=ratio,
        interval=interval,
        break_even_hourly_usd=break_even,
        cheaper_below_break_even=cheaper_below,
    )
