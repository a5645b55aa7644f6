"""What a switch means in a month: the bill, the saving, and the results that go wrong."""

from collections.abc import Iterator

from bakeoff.reports.cost_records import missing_costs
from bakeoff.reports.wording import monthly_dollars as dollars
from bakeoff.scoring.bills import cached_share, monthly_saving, monthly_usd
from bakeoff.scoring.outcomes import Contender
from bakeoff.scoring.recommendation import Candidate
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.scoring.summary import Interval
from bakeoff.words import listed, percent

UNLIKE = 0.1  # a gap between two shares of cached tokens


def _more_or_fewer(count: float) -> str:
    """To three digits, since it is an estimate from a sample."""
    return f"{abs(round(float(f'{count:.3g}'))):,} {'fewer' if round(count) < 0 else 'more'}"


class Month:
    """The monthly figures of the recommended candidate. Of one that is only the nearest, they are words alone."""

    def __init__(self, scored: ScoredLanes, candidate: Candidate, *, is_chosen: bool) -> None:
        self._comparison, self._candidate, self._is_chosen = scored.comparison, candidate, is_chosen
        self._ours, self._theirs = candidate.on_all.pairing.sides
        self._volume = volume = scored.comparison.volume_per_month
        self._saving = monthly_saving(self._ours, self._theirs, volume)
        self.saving_usd: float | None = None
        self.saving_interval: Interval | None = None
        self.extra_failures: float | None = None
        self.extra_failures_interval: Interval | None = None
        found = candidate.assessment.pairing.deciding
        if not is_chosen:
            is_known = all(monthly_usd(lane, volume) is not None for lane in scored.contenders.values())
            self.saving_usd = 0 if is_known else None
        elif self._saving:
            self.saving_usd, self.saving_interval = self._saving
        if is_chosen and volume and found.difference is not None and found.interval:
            self.extra_failures = round(-found.difference * volume, 6) + 0
            self.extra_failures_interval = -found.interval[1] * volume, -found.interval[0] * volume

    def lines(self) -> Iterator[str]:
        if self._volume is None:
            return
        yield from self._bill(self._volume)
        if self.extra_failures is not None and self.extra_failures_interval:
            low, high = map(_more_or_fewer, self.extra_failures_interval)
            change = f"about {_more_or_fewer(self.extra_failures)}" if round(self.extra_failures) else "about as many"
            price = self._comparison.failure_cost_usd
            worth = dollars(abs(self.extra_failures) * (price or 0))
            priced = f", which is worth {worth}" if price and round(self.extra_failures) else ""
            agreement = self._candidate.assessment.pairing.deciding.agreement
            what = "bad results" if agreement == "none" else "results that are bad or disagree with the reference"
            yield f"Expect {change} {what} a month (between {low} and {high}){priced}."
        if self._saving and (self._is_chosen or self._is_open):
            yield from self._caveats()

    @property
    def _is_open(self) -> bool:
        """Whether the nearest could still bring its saving."""
        return self._candidate.assessment.decision != "keep_out" and self._saving is not None and self._saving.usd > 0

    def _bill(self, volume: float) -> Iterator[str]:
        ours, theirs, saving = self._ours, self._theirs, self._saving
        at, now = f"At {volume:,.0f} results a month", monthly_usd(theirs, volume, is_baseline=True)
        if saving is None:
            lacking = [side for side in (ours, theirs) if monthly_usd(side, volume) is None]
            parts = dict.fromkeys(part for side in lacking for part in missing_costs(side.spending))
            whose = listed(side.name for side in lacking)
            yield f"No monthly saving can be given. Missing for {whose}: {listed(parts) or 'a scored result'}."
        elif self._is_chosen:
            ends = sorted(end if saving.usd >= 0 else -end for end in saving.interval or ())
            span = list(dict.fromkeys(map(dollars, ends)))
            reach = f" (probably {span[0]} to {span[1]})" if len(span) > 1 else ""
            change = f"{'a saving' if saving.usd >= 0 else 'a rise'} of {dollars(abs(saving.usd))}{reach}"
            yield f"{at} the bill goes from {dollars(now)} to {dollars(monthly_usd(ours, volume))}: {change}."
        elif self._is_open:
            at_stake = f"If {ours.name} earned the work, it would save about {dollars(saving.usd)}."
            yield f"{at} {theirs.name} costs {dollars(now)}. {at_stake}"
        else:
            yield f"{at} {theirs.name} costs {dollars(now)}."

    def _caveats(self) -> Iterator[str]:
        lanes = {lane.name: lane for lane in (*(self._ours.made_of or [self._ours]), self._theirs)}.values()
        yield from self._caching(list(lanes))
        costs = {trust.lane.name: trust.lane.costs for lane in lanes for trust in lane.lanes}
        if fixed := [name for name, own in costs.items() if own.plan_share_usd or own.tools_usd]:
            yield f"The sums entered for {listed(fixed)} are scaled with the volume, as if they were paid per result."
        if any(lane.spending.lost_usd for lane in lanes):
            yield "Some calls were dropped before they said what they cost. They are counted against the saving."

    def _caching(self, lanes: list[Contender]) -> Iterator[str]:
        production = self._comparison.production_cached_share
        shares = {lane.name: share for lane in lanes if (share := cached_share(lane)) is not None}
        unlike = [f"{percent(own)} for {name}" for name, own in shares.items() if abs(own - (production or 0)) > UNLIKE]
        if unlike:
            test = f"The share of input tokens that came from a prompt cache was {listed(unlike)}"
            if production is None:
                yield f"{test}. If production's is unlike that, so is its bill. State it as production_cached_share."
            else:
                yield f"{test}, unlike {percent(production)} in production, so the real bills will differ from these."
