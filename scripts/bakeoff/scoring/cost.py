"""What results cost: the provider's charges and tools, with what is unknown about them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Literal, NamedTuple

from bakeoff.config.lane import Lane
from bakeoff.scoring.provenance import is_scored
from bakeoff.store.pricing import GUESS_FACTOR, charge_of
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


class Gap(NamedTuple):
    """A part of a lane's cost that is unknown."""

    lane: str
    kind: GapKind


def was_served(result: CellResult) -> bool:
    """A call that was turned away, or never made, has no cost to be unknown."""
    return bool(result.run.charge.sources) or is_scored(result)


def tokens(cells: Sequence[CellResult]) -> tuple[int | None, int | None]:
    charges = [result.run.charge for result in cells if was_served(result)]
    if not charges or any(charge.input_tokens is None or charge.output_tokens is None for charge in charges):
        return None, None
    return sum(charge.input_tokens or 0 for charge in charges), sum(charge.output_tokens or 0 for charge in charges)


def _sum_given(amounts: Iterable[float | None]) -> float | None:
    given = [amount for amount in amounts if amount is not None]
    return fsum(given) if given else None


@dataclass(frozen=True, slots=True)
class Spending:
    """What some results cost, as far as it is known. Two of them add up with +."""

    served: int  # results that a call was made for
    unpriced: int  # those of them whose provider's charge is unknown
    provider: float
    tools: float | None
    gaps: Mapping[Gap, int]  # what is unknown, and for how many results
    lost_usd: float = 0  # the most that the gaps of the kind `lost` can add: the reservations of dropped calls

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
        )

    def __add__(self, other: "Spending") -> "Spending":
        return Spending.sum([self, other])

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


class Ledger:
    """One lane's costs. An amount that was entered for the whole lane is shared out over its results."""

    def __init__(self, lane: Lane, cells: Sequence[CellResult]) -> None:
        self.lane = lane
        served = list(filter(was_served, cells))
        self._served = len(served)
        priced = all(result.run.charge.usd is not None for result in served)
        self._charged = fsum(result.run.charge.known_usd for result in served) if priced else 0
        self._dearest = max((usd for result in served if (usd := result.run.charge.usd) is not None), default=None)

    def spending_on(self, result: CellResult, attempts: int | None = None) -> Spending:
        """Of a result's first so many attempts. A plan's share and `tools_usd` do not fall with fewer of them."""
        costs, run, served = self.lane.costs, result.run, was_served(result)
        counted = run.attempts[:attempts]
        charge = run.charge if attempts is None else self._charge_up_to(result, attempts)
        share = 1 / self._served if served else 0

        provider = charge.known_usd
        if costs.invoice_usd is not None:
            by_attempts = share * len(counted) / len(run.attempts) if run.attempts else share
            provider = costs.invoice_usd * (provider / self._charged if self._charged else by_attempts)
        provider += (costs.plan_share_usd or 0) * share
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

    def _charge_up_to(self, result: CellResult, attempts: int) -> Charge:
        run = result.run
        if attempts > 1 or (len(run.attempts) <= 1 and not run.errors):
            return run.charge
        first_tries = (call for call in (*run.attempts[:1], *run.errors) if call.feedback is None)
        return charge_of((request for call in first_tries for request in call.reply.requests), self.lane)

    def _unpriced(self) -> GapKind | None:
        lane = self.lane
        if lane.runs_model:
            return "hardware" if lane.costs.tools_usd is None and lane.costs.machine_usd_per_hour is None else None
        if lane.plan or lane.prepaid:
            return "plan_share"
        return "price" if lane.makes_calls else "invoice"
