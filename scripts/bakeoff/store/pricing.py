"""What requests cost: the provider's bill first, then the user's price, then genai-prices, else unknown."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from bakeoff.config.lane import Lane, Price
from bakeoff.config.providers import PROVIDERS
from bakeoff.store.records import Request, Usage, now
from bakeoff.store.results import Charge, PriceSource

GUESS_FACTOR = 2  # a call that nothing bounds is taken to cost at most this many times its lane's dearest


def with_list_price(request: Request, lane: Lane) -> Request:
    """Where it is needed. It is stored with a new attempt, so that a newer price list does not rewrite the past."""
    if request.usage is None or request.billed_usd is not None or request.list_usd is not None or lane.price:
        return request
    found = list_price(lane, request.usage, request.at, request.reported_model or request.sent_model)
    return replace(request, list_usd=found[0], list_model=found[1]) if found else request


def _has_price_list(lane: Lane) -> bool:
    preset = PROVIDERS.get(lane.provider or "")
    return lane.billed and (preset is None or preset.price_list is not None)


def list_price(lane: Lane, usage: Usage, at: str, model: str | None = None) -> tuple[float, str] | None:
    """The price of one request, and the entry that it came from. That match is loose, so it proves no identity."""
    preset = PROVIDERS.get(lane.provider or "")
    model, price_list = model or lane.model, preset.price_list if preset else None
    if not _has_price_list(lane) or not _listed(model, price_list):
        return None
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, usage.cache_read_tokens + usage.cache_write_tokens),
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.cache_write_1h_tokens,
        output_tokens=usage.output_tokens,
    )
    try:
        found = genai_prices.calc_price(
            counts, model, provider_id=price_list, genai_request_timestamp=datetime.fromisoformat(at)
        )
    except (LookupError, ValueError):
        return None
    # An entry with no prices comes out at zero, which is no price.
    free = model.endswith(":free")
    return (float(found.total_price), found.model.id) if found.total_price > 0 or free else None


@lru_cache(maxsize=256)
def _listed(model: str, price_list: str | None) -> bool:
    import genai_prices

    try:
        genai_prices.calc_price(genai_prices.Usage(), model, provider_id=price_list)
    except LookupError:
        return False
    return True


def estimate(lane: Lane, usage: Usage) -> float | None:
    """What a request of this size would cost today."""
    if lane.price:
        return _priced(usage, lane.price)
    found = list_price(lane, usage, now())
    return found[0] if found else None


def has_price(lane: Lane) -> bool:
    """Whether a budget can hold this lane: it costs nothing per call, or its cost will be known."""
    if not lane.billed or lane.prepaid or lane.provider == "openrouter":
        return True
    return estimate(lane, Usage(input_tokens=1000, output_tokens=1000)) is not None


def _priced(usage: Usage, price: Price) -> float:
    fresh = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    return (
        fresh * price.input
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    ) / 1e6


def _cost(request: Request, lane: Lane) -> tuple[float | None, PriceSource]:
    if request.billed_usd is not None and request.billed_usd >= 0:
        return request.billed_usd, "bill"
    if request.usage and lane.price:
        return _priced(request.usage, lane.price), "price"
    listed = with_list_price(request, lane).list_usd
    return listed, "unknown" if listed is None else "genai-prices"


def charge_of(requests: Iterable[Request], lane: Lane) -> Charge:
    """Each request is priced by itself, since a price can depend on the size of one request."""
    served = [request for request in requests if request.served or request.lost]
    if not served:
        return Charge()
    costs = [_cost(request, lane) for request in served]
    known = round(sum(usd for usd, _ in costs if usd is not None), 12)
    lost = [request for request in served if request.lost]
    priced = all(usd is not None or request.lost for request, (usd, _) in zip(served, costs, strict=True))
    total = known if priced and not lost else None
    usages: Sequence[Usage] = [request.usage for request in served if request.usage]
    on_plan = lane.on_plan
    return Charge(
        usd=None if on_plan else total,
        known_usd=0 if on_plan else known,
        estimate_usd=total if on_plan else None,
        sources=tuple(sorted({source for _, source in costs})),
        input_tokens=sum(usage.input_tokens for usage in usages) if usages else None,
        output_tokens=sum(usage.output_tokens for usage in usages) if usages else None,
        lost=len(lost),
        lost_usd=sum(request.reserved_usd or 0 for request in lost) if lost and priced and not on_plan else None,
    )
