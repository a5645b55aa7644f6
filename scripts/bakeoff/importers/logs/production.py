"""What a whole log says of production: its volume, its bill and what its requests are like."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from msgspec.structs import replace

from bakeoff.catalog.choice import Needs
from bakeoff.config.lane import Price
from bakeoff.config.logged import Logged
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.store.production import Bounds, logged_cost

HOUR, DAY = 3_600, 86_400
MONTH = 365.25 / 12 * DAY
_USUAL_PRICE = Price(input=1, output=4, cache_read=0.1, cache_write=1.25)  # in the usual proportions
_COUNTS = ("input_tokens", "output_tokens", "cache_write_tokens", "cache_write_1h_tokens", "repeated_tokens")


def _cost_to_weigh_by(logged: Logged, cost: Bounds | None) -> float:
    return (cost or logged_cost(logged, _USUAL_PRICE) or Bounds.of(0)).least


@dataclass
class Totals:
    """Of the usable requests to one model."""

    requests: int = 0
    timed: int = 0  # those with a time stamp
    first: float = float("inf")
    last: float = 0
    priced: int = 0
    least_usd: float = 0
    most_usd: float = 0
    needs: Needs = field(default_factory=Needs)
    sums: Counter[str] = field(default_factory=Counter)
    ways: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    _by_way: dict[tuple[str, str, str, str], Logged] = field(default_factory=dict)
    _cost: float = 0
    _size: float = 0

    def add(self, request: LoggedRequest, logged: Logged, cost: Bounds | None) -> None:
        self.requests += 1
        if request.time:
            self.timed += 1
            self.first, self.last = min(self.first, request.time), max(self.last, request.time)
        if cost:
            self.priced += 1
            self.least_usd, self.most_usd = self.least_usd + cost.least, self.most_usd + cost.most
        tokens = logged.input_tokens + logged.output_tokens
        self.needs |= Needs.of(request.messages, request.tools, request.response_format, tokens)
        self.needs |= Needs(tools=bool(logged.calls), schemas=request.schema_lost)
        self.sums.update({name: getattr(logged, name) for name in _COUNTS}, guessed=logged.guessed)
        if logged.cache_read_tokens is not None:
            self.sums.update(read=logged.cache_read_tokens, told=logged.input_tokens)
        way = logged.model, logged.price_list, logged.tier, logged.cache_marks
        self.ways[way] += 1
        self._by_way.setdefault(way, logged)
        self._cost += _cost_to_weigh_by(logged, cost)
        self._size += logged.size

    @property
    def span(self) -> float:
        return max(0, self.last - self.first)

    @property
    def per_month(self) -> int | None:
        """To three digits. Null unless its time stamps lie an hour or more apart."""
        if self.span < HOUR:
            return None
        return max(1, round(float(f"{(self.timed - 1) / self.span * MONTH * self.requests / self.timed:.3g}")))

    @property
    def cost(self) -> Bounds | None:
        """Of the mean request."""
        return Bounds(self.least_usd, self.most_usd).times(1 / self.priced) if self.priced else None

    @property
    def cached_share(self) -> float | None:
        return self.sums["read"] / self.sums["told"] if self.sums["told"] else None

    @property
    def typical(self) -> Logged:
        """A request of the mean size, sent in the most frequent way, at any hour."""
        means = {name: round(self.sums[name] / self.requests) for name in _COUNTS}
        read = None if self.cached_share is None else round(self.cached_share * means["input_tokens"])
        return replace(self._by_way[self.ways.most_common(1)[0][0]], timed=False, cache_read_tokens=read, **means)

    def weights(self, sample: Sequence[Logged]) -> dict[str, float]:
        """The fields that make a random sample's bills those of the whole log, where a few requests cost the most."""
        cost = fmean(_cost_to_weigh_by(logged, logged_cost(logged)) for logged in sample)
        means = {"cost_weight": (self._cost, cost), "size_weight": (self._size, fmean(one.size for one in sample))}
        return {name: round(whole / self.requests / own, 6) if own else 1 for name, (whole, own) in means.items()}
