"""What results cost: the provider's charges and tools, with what is unknown about them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from math import fsum
from typing import Literal, NamedTuple

from msgspec.structs import replace as amend

from bakeoff.config.lane import Lane
from bakeoff.config.model import Comparison
from bakeoff.scoring.provenance import is_scored
from bakeoff.store.pricing import GUESS_FACTOR, charge_of
from bakeoff.store.production import Bounds, Production, logged_cost, production_cost
from bakeoff.store.records import Attempt, Request
from bakeoff.store.results import CellResult, Charge

GapKind = Literal["hardware", "plan_share", "price", "invoice", "machine_time", "judge_price", "lost"]


_GAPS: dict[GapKind, str] = {
    "hardware": "the hardware's cost (set costs.machine_usd_per_hour on the lane)",
    "plan_share": "this job's share of the plan (set costs.plan_share_usd on the lane)",
    "price": "the provider's charge{part} (set price or costs.invoice_usd on the lane)",
    "invoice": "the provider's charge{part} (set costs.invoice_usd on the lane)",
    "machine_time": "the machine time of {count} results (set costs.tools_usd on the lane instead)",
    "lost": "the charge for dropped calls{part} (set costs.invoice_usd on the lane)",
    "judge_price": "the charge of the judge that production runs (set price on the judge)",
}


DoubtKind = Literal["cache", "logged_cache", "counts", "tier"]
_DOUBTS: dict[DoubtKind, str] = {
    "cache": "the share of the input that its provider would cache (set cached_share on the lane)",
    "logged_cache": "the share of the input that production reads from a cache (set production_cached_share)",
    "counts": "production's token counts (import a log that has them, or remove logged: true from the lane)",
    "tier": "the price of production's batch or service tier (set price on the lane)",
}
_NEGLIGIBLE = 0.001  # of a cost


class Doubt(NamedTuple):
    """What leaves a lane's cost between two bounds."""

    lane: str
    kind: DoubtKind


class Gap(NamedTuple):
    """A part of a lane's cost that is unknown."""

    lane: str
    kind: GapKind


def was_served(result: CellResult) -> bool:
    """A call that was turned away, or never made, has no cost to be unknown."""
    return bool(result.run.charge.sources) or is_scored(result)


def tokens(cells: Sequence[CellResult]) -> tuple[int | None, int | None]:
    charges = [result.cell.logged or result.run.charge for result in cells if was_served(result)]
    is_guessed = any(result.cell.logged and result.cell.logged.guessed for result in cells)
    if is_guessed or not charges or any(one.input_tokens is None or one.output_tokens is None for one in charges):
        return None, None
    return sum(charge.input_tokens or 0 for charge in charges), sum(charge.output_tokens or 0 for charge in charges)


def _sum_given(amounts: Iterable[float | None]) -> float | None:
    given = [amount for amount in amounts if amount is not None]
    return fsum(given) if given else None


@dataclass(frozen=True, slots=True)
class Spending:
    """What some results cost, as far as it is known."""

    served: int  # results that a call was made for
    unpriced: int  # those of them whose provider's charge is unknown
    provider: float
    tools: float | None
    gaps: Mapping[Gap, int]  # what is unknown, and for how many results
    lost_usd: float = 0  # the most that the gaps of the kind `lost` can add: the reservations of dropped calls
    doubts: Set[Doubt] = frozenset()
    less_usd: float = 0  # the most that those can take away
    more_usd: float = 0  # or add

    @classmethod
    def sum(cls, spendings: Iterable["Spending"]) -> "Spending":
        parts = list(spendings)
        gaps = Counter[Gap]()
        for part in parts:
            if part.gaps:
                gaps.update(part.gaps)
        return cls(
            served=sum(part.served for part in parts),
            unpriced=sum(part.unpriced for part in parts),
            provider=fsum(part.provider for part in parts),
            tools=_sum_given(part.tools for part in parts),
            gaps=gaps,
            lost_usd=fsum(part.lost_usd for part in parts),
            doubts={doubt for part in parts for doubt in part.doubts},
            less_usd=fsum(part.less_usd for part in parts),
            more_usd=fsum(part.more_usd for part in parts),
        )

    @property
    def provider_known(self) -> bool:
        return bool(self.served) and not self.unpriced

    @property
    def money_known(self) -> bool:
        return bool(self.served) and not self.gaps

    @property
    def money_bounded(self) -> bool:
        """Whether it is at most `money` + `lost_usd`."""
        return bool(self.served) and all(gap.kind == "lost" for gap in self.gaps)

    @property
    def money(self) -> float:
        return self.provider + (self.tools or 0)

    @property
    def missing(self) -> tuple[str, ...]:
        """Each unknown part, and how to supply it."""
        parts = (
            _GAPS[gap.kind].format(count=n, part=f" for {n:,} of {self.served:,} results" * (n < self.served))
            for gap, n in self.gaps.items()
        )
        return tuple(parts) if self.served else ("an answer to put a price on",)

    @property
    def in_doubt(self) -> tuple[str, ...]:
        """What makes `money` one end of a range, and how to supply it."""
        return tuple(_DOUBTS[kind] for kind in sorted({doubt.kind for doubt in self.doubts}))


class Ledger:
    """One lane's costs. An amount that was entered for the whole lane is shared out over its results."""

    def __init__(self, lane: Lane, cells: Sequence[CellResult], comparison: Comparison) -> None:
        self.lane, self._comparison = lane, comparison
        served = list(filter(was_served, cells))
        self._served = len(served)
        priced = all(result.run.charge.usd is not None for result in served)
        self._charged = fsum(result.run.charge.known_usd for result in served) if priced else 0
        self._dearest = max((usd for result in served if (usd := result.run.charge.usd) is not None), default=None)
        self._first_repeats = [result for result in served if result.run.repeat == 1]

    def paid_for(self, result: CellResult) -> Spending:
        """In this comparison, with every attempt. A logged reply was paid for by production."""
        run = result.run
        if result.cell.logged and not run.charge.sources:
            return Spending(served=1, unpriced=0, provider=0, tools=None, gaps={})
        return self._spending(result, run.attempts, run.charge, self._served)

    def spending_on(self, result: CellResult, attempts: int) -> Spending:
        """What production would pay for a result's first so many attempts.

        Where only a range is known, this is the end that does not flatter a switch: the baseline's least, and a
        candidate's most. A plan and `tools_usd` do not fall with fewer attempts.
        """
        run, comparison, doubt = result.run, self._comparison, Doubt(self.lane.name, "cache")
        if logged := result.cell.logged:
            share = comparison.production_cached_share if self.lane.cached_share is None else self.lane.cached_share
            cost = logged_cost(logged, self.lane.price, share)
            charge, is_told = Charge(usd=cost and cost.least), logged.cache_read_tokens is not None or share is not None
            doubt = Doubt(self.lane.name, "counts" if logged.guessed else "tier" if is_told else "logged_cache")
        else:
            later = attempts > 1 or (len(run.attempts) <= 1 and not run.errors)
            calls = [call for call in (*run.attempts[:attempts], *run.errors) if later or call.feedback is None]
            requests = [request for call in calls for request in call.reply.requests]
            charge = run.charge if later else charge_of(requests, self.lane)
            cost = self._in_production(result, requests) if charge.sources and not self.lane.on_plan else None
        if self.lane.costs.invoice_usd is not None and not self._charged:  # it is then shared out evenly
            cost = None
        least, most = cost or (charge.known_usd, charge.known_usd)
        taken = least if self.lane.name == comparison.baseline else most
        charge = amend(charge, known_usd=taken)
        spent = self._spending(result, run.attempts[:attempts], charge, comparison.volume_per_month or self._served)
        if most <= least * (1 + _NEGLIGIBLE):
            return spent
        rebate = 1 if self.lane.costs.invoice_usd is None else self.lane.costs.invoice_usd / self._charged
        return replace(spent, doubts={doubt}, less_usd=(taken - least) * rebate, more_usd=(most - taken) * rebate)

    def _in_production(self, result: CellResult, requests: Sequence[Request]) -> Bounds:
        production, lane = Production.of(result.cell.case, self._comparison), self.lane
        if result.run.repeat > 1 and production.cache is None and lane.cached_share is None and not lane.has_workspace:
            lane, production = self._as_at_first  # a repeat finds its whole prompt in the cache
        costs = [production_cost(request, lane, production) for request in requests if request.served or request.lost]
        return Bounds(fsum(cost.least for cost in costs if cost), fsum(cost.most for cost in costs if cost))

    @cached_property
    def _as_at_first(self) -> tuple[Lane, Production]:
        """With the use of the cache that the first repeats saw."""
        calls = (call for result in self._first_repeats for call in result.run.attempts)
        usages = [request.usage for call in calls for request in call.reply.requests if request.usage]
        read, written, for_an_hour = (
            sum(getattr(usage, f"cache_{use}_tokens") for usage in usages) / (sum(u.input_tokens for u in usages) or 1)
            for use in ("read", "write", "write_1h")
        )
        return replace(self.lane, cached_share=read), Production(written=written, written_1h=for_an_hour)

    def _spending(self, result: CellResult, counted: Sequence[Attempt], charge: Charge, on_the_plan: float) -> Spending:
        """`on_the_plan` is the number of results that share the price of a plan."""
        costs, run, served = self.lane.costs, result.run, was_served(result)
        share = 1 / self._served if served else 0

        provider = charge.known_usd
        if costs.invoice_usd is not None:
            by_attempts = share * len(counted) / len(run.attempts) if run.attempts else share
            provider = costs.invoice_usd * (provider / self._charged if self._charged else by_attempts)
        provider += (costs.plan_share_usd or 0) / on_the_plan if served else 0
        unpriced = served and charge.usd is None and costs.invoice_usd is None and costs.plan_share_usd is None
        lost_usd = self._most_lost(charge) if unpriced else None
        gaps: list[GapKind | None] = ["lost" if lost_usd is not None else self._unpriced() if unpriced else None]

        tools = [None if costs.tools_usd is None else costs.tools_usd * share]
        if costs.machine_usd_per_hour is not None and served:
            duration = _sum_given(attempt.reply.duration_s for attempt in counted)
            tools.append(costs.machine_usd_per_hour * (duration or 0) / 3600)
            gaps.append("machine_time" if duration is None else None)
        if (judging := result.check.production_charge).sources:
            tools.append(judging.known_usd)
            gaps.append("judge_price" if judging.usd is None else None)
        return Spending(
            served=int(served),
            unpriced=int(unpriced),
            provider=provider,
            tools=_sum_given(tools),
            gaps={Gap(self.lane.name, kind): 1 for kind in gaps if kind},
            lost_usd=lost_usd or 0,
        )

    def _most_lost(self, charge: Charge) -> float | None:
        """What its dropped calls can have cost, as the budget would reserve for them. None if nothing shows that."""
        if charge.lost_usd is None or self._dearest is None:
            return charge.lost_usd or None
        factor = 1 if charge.lost_usd and self.lane.max_tokens else GUESS_FACTOR
        return max(charge.lost_usd, charge.lost * factor * self._dearest)

    def _unpriced(self) -> GapKind | None:
        lane = self.lane
        if lane.runs_model:
            return "hardware" if lane.costs.tools_usd is None and lane.costs.machine_usd_per_hour is None else None
        if lane.plan or lane.prepaid:
            return "plan_share"
        return "price" if lane.makes_calls else "invoice"
