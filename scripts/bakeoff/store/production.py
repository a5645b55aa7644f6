"""What production would pay for a request: with its cache, its batch price and the prices of the coming month.

A comparison's own calls are a poor guide to that. They come in one burst, at one hour, and never through a batch API.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.config.labs import lab_of
from bakeoff.config.lane import Lane, Price
from bakeoff.config.logged import Logged
from bakeoff.config.model import Case, Comparison
from bakeoff.store.price_lists import Terms, price_list_of, tariff_at, tariff_of_a_month
from bakeoff.store.pricing import cost_of, priced, terms_of
from bakeoff.store.records import Request, Usage

Pricer = Callable[[Usage], float]

_GUESS_ERROR = 1.5  # a count of tokens from the length of a text is off by at most this factor
# For a tier that the list lacks, the least and the most that it makes of the standard price.
_DISCOUNT, _PREMIUM = (0.5, 1.0), (1.0, 6.0)
_BEST_CACHE = Price(input=1, output=0, cache_read=0.02)  # no list gives a cache more weight in a bill than this


class Bounds(NamedTuple):
    """An amount in USD. The two are equal unless a part of it is unknown."""

    least: float
    most: float

    @classmethod
    def of(cls, *amounts: float) -> "Bounds":
        return cls(min(amounts), max(amounts))

    def times(self, factor: float) -> "Bounds":
        return Bounds(self.least * factor, self.most * factor)


@dataclass(frozen=True)
class Cache:
    """How a provider caches the prompts of one lab's models, as far as it says."""

    place: tuple[str | None, str | None]  # the provider and the lab. Two models there are cached alike
    model: str
    promised: bool = False  # it documents what it caches
    needs_marks: bool = False
    shortest: tuple[int, int] = (0, 0)  # the prompt that it takes has at least the first, and needs at most the second
    lasts_hours: bool = False

    @classmethod
    def of(cls, provider: str | None, model: str) -> "Cache":
        place = provider, (lab := "anthropic" if "claude" in model.lower() else lab_of(model))
        if lab == "anthropic":
            known = re.search(r"(sonnet-[45])|haiku-4[-.]5|opus-4[-.][56]", model)
            shortest = (512, 4096) if not known else (1024, 1024) if known[1] else (4096, 4096)
            return cls(place, model, promised=True, needs_marks=True, shortest=shortest)
        if lab == "openai" and "gpt-oss" not in model:
            return cls(place, model, promised=True, shortest=(1024, 1024))
        if provider == "deepseek":
            return cls(place, model, promised=True, lasts_hours=True)
        return cls(place, model, shortest=(1024, 4096) if "gemini" in model.lower() else (0, 0))

    @classmethod
    def of_lane(cls, lane: Lane) -> "Cache":
        return cls.of(price_list_of(lane) or lane.base_url, lane.model)


@dataclass(frozen=True)
class Production:
    """How production sends one request. The shares are of its input tokens."""

    cache: Cache | None = None  # its own provider's; null where nothing is known of its caching
    read: float = 0  # as the log or the user says
    readable: float = 0  # the most that another provider's cache could make of it
    written: float = 0
    written_1h: float = 0
    marked: bool | None = None  # whether it asks for caching, as Claude needs; null if that is not known
    lasts_hours: bool = False
    tier: str = ""
    moment: datetime | None = None
    weight: float = 1

    @classmethod
    def of(cls, case: Case, comparison: Comparison) -> "Production":
        stated, lane = comparison.production_cached_share, comparison.lane(comparison.baseline)
        if case.logged:
            return cls.logged(case.logged, stated, lane.base_url)
        if stated is None:
            return cls()
        cache = Cache.of_lane(lane)
        return cls(cache, stated, stated, marked=cache.needs_marks or None, lasts_hours=cache.lasts_hours)

    @classmethod
    def logged(cls, logged: Logged, stated: float | None = None, address: str | None = None) -> "Production":
        cache, tokens = Cache.of(logged.price_list or address, logged.model), max(1, logged.input_tokens)
        known = stated if logged.cache_read_tokens is None else min(1, logged.cache_read_tokens / tokens)
        has_tried = cache.promised and (logged.cache_marks or not cache.needs_marks)
        is_all = known is not None and (known or (has_tried and logged.repeated_tokens >= cache.shortest[1]))
        return cls(
            cache=cache,
            read=known or 0,
            readable=(known or 0) if is_all else min(1, logged.repeated_tokens / tokens),
            written=logged.cache_write_tokens / tokens,
            written_1h=logged.cache_write_1h_tokens / tokens,
            marked=bool(logged.cache_marks) or (None if cache.needs_marks and known is None else False),
            lasts_hours=cache.lasts_hours or logged.cache_marks == "1h",
            tier=logged.tier,
            moment=logged.moment if logged.timed else None,
            weight=logged.size_weight,
        )

    @property
    def terms(self) -> Terms:
        return {"processing" if self.tier == "batch" else "service_tier": self.tier} if self.tier else {}

    def usages(self, usage: Usage, cache: Cache) -> list[Usage]:
        """What a request of this size would come to at that cache: one usage, or the extremes where it is not known."""
        if self.cache is None:
            return [usage]
        none = _cached(usage, 0)
        if cache.needs_marks and self.marked is False:
            return [none]

        def at(share: float) -> Usage:
            if cache.needs_marks:
                return _cached(usage, share, self.written, self.written_1h)
            return _cached(usage, share, 1 if cache.promised and usage.input_tokens >= cache.shortest[0] else 0)

        # What production has read from its cache has met its own provider's minimum.
        held = max(self.readable, self.read + self.written) * usage.input_tokens
        met = 0 if not self.read else cache.shortest[1] if cache == self.cache else self.cache.shortest[0]
        too_short = [max(held, met) < tokens for tokens in cache.shortest]
        if too_short[0]:
            return [none if cache.needs_marks else at(0)]
        lasts = cache.lasts_hours or cache.needs_marks or not self.lasts_hours
        is_alike = cache.place == self.cache.place or (cache.promised and lasts)
        if is_alike and not too_short[1] and (self.marked or not cache.needs_marks):
            return [at(self.read), at(self.readable)]
        seen = usage.cache_read_tokens / max(1, usage.input_tokens)
        return [_cached(usage, min(seen, self.read)), at(min(seen, self.read)), at(self.readable)]


def _cached(usage: Usage, read: float, written: float = 0, written_1h: float = 0) -> Usage:
    """With these shares of its input read from a cache and, of what is left, written to one."""
    tokens = usage.input_tokens
    reads = round(read * tokens)
    writes = min(round(written * tokens), tokens - reads)
    for_an_hour = min(round(written_1h * tokens), writes)
    return replace(usage, cache_read_tokens=reads, cache_write_tokens=writes, cache_write_1h_tokens=for_an_hour)


def usage_of(logged: Logged) -> Usage:
    return Usage(
        input_tokens=logged.input_tokens,
        output_tokens=logged.output_tokens,
        cache_read_tokens=logged.cache_read_tokens or 0,
        cache_write_tokens=logged.cache_write_tokens,
        cache_write_1h_tokens=logged.cache_write_1h_tokens,
        web_searches=logged.web_searches,
    )


def logged_cost(logged: Logged, price: Price | None = None, cached_share: float | None = None) -> Bounds | None:
    """What production pays for a logged request. `cached_share` stands in where the log does not count the cache."""
    if logged.billed and logged.usd is not None:
        return Bounds.of(logged.usd).times(logged.cost_weight)
    production, usage = Production.logged(logged, cached_share), usage_of(logged)
    usages = [usage]
    if logged.cache_read_tokens is None and production.cache:
        usages = production.usages(usage, production.cache) if cached_share is None else [_cached(usage, cached_share)]
    listed = partial(tariff_of_a_month, logged.price_list, logged.model, like=production.moment)
    pricer: Pricer | None = partial(priced, price=price) if price else listed(production.terms)
    low, high = (1 / _GUESS_ERROR, _GUESS_ERROR) if logged.guessed else (1.0, 1.0)
    if not pricer and (pricer := listed({})):
        less, more = _DISCOUNT if logged.tier in ("batch", "flex") else _PREMIUM
        low, high = low * less, high * more
    estimate = None if price else logged.usd
    if not pricer or (logged.guessed and estimate is not None):
        return None if estimate is None else Bounds.of(estimate).times(logged.cost_weight)
    least, most = Bounds.of(*map(pricer, usages))
    # A logger may know of a discount, or be ignorant of a cache or a batch. The lower figure never inflates a saving.
    amounts = [amount if estimate is None else min(amount, estimate) for amount in (least * low, most * high)]
    return Bounds.of(*amounts).times(logged.cost_weight)


def production_cost(request: Request, lane: Lane, production: Production) -> Bounds | None:
    """What production would pay for a request that the comparison made. None where its price is unknown."""
    charged, source = cost_of(request, lane)
    if charged is None or (usage := request.usage) is None:
        return None if charged is None else Bounds.of(charged).times(production.weight)
    if lane.cached_share is not None:
        usages = [_cached(usage, lane.cached_share, production.written, production.written_1h)]
    else:  # an agent's cache lies between its own turns, so production's would be the same
        usages = (
            [usage] if lane.has_workspace or not production.cache else production.usages(usage, Cache.of_lane(lane))
        )
    if lane.price:
        own = partial(priced, price=lane.price)
        fees = charged - own(usage)
        amounts = [_scaled(charged, own(one), own(usage)) if source == "bill" else own(one) + fees for one in usages]
    else:
        amounts = _from_the_list(request, lane, production, usages, charged, usage)
    return Bounds.of(*amounts).times(production.weight)


def _from_the_list(
    request: Request, lane: Lane, production: Production, usages: list[Usage], charged: float, usage: Usage
) -> list[float]:
    """A provider's bill is moved as far as the list's price moves."""
    price_list, terms = price_list_of(lane), terms_of(lane, request.details)
    model = request.reported_model or request.sent_model or lane.model
    if price_list == "openrouter" and request.host == "DeepSeek":  # whose hours the gateway passes on
        price_list, model = "deepseek", model.rpartition("/")[2]
    listed = partial(tariff_of_a_month, price_list, model, like=production.moment)
    month = listed({**production.terms, **terms}) or listed(terms)
    is_unchanged = all(one == usage for one in usages)
    if is_unchanged and not (month and (month.changes or production.tier)):
        return [charged]
    if month and request.billed_usd is None:
        return list(map(month, usages))
    then = tariff_at(price_list, model, terms, datetime.fromisoformat(request.at))
    if month and then and (month.has_cache or is_unchanged or not usage.cache_read_tokens):
        return [_scaled(charged, month(one), then(usage)) for one in usages]
    return [charged, *(_scaled(charged, priced(one, _BEST_CACHE), priced(usage, _BEST_CACHE)) for one in usages)]


def _scaled(amount: float, to: float, of: float) -> float:
    return amount * to / of if of else amount
