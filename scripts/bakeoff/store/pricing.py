"""What requests cost: the provider's bill first, then the user's price, then genai-prices, else unknown."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from bakeoff.config.lane import Lane, Price
from bakeoff.config.model_names import without_routing
from bakeoff.config.providers import preset_of
from bakeoff.store.price_lists import Terms, price_list_of, tariff_at
from bakeoff.store.records import BILLED_APART, Request, Usage, now
from bakeoff.store.results import Charge, PriceSource

CHARACTERS_PER_TOKEN = 4  # for estimates
GUESS_FACTOR = 2  # a call that nothing bounds is taken to cost at most this many times its lane's dearest

# What a reply says of how it was served, where that changes the price, and the values that do not.
_TERMS = ("service_tier", "speed", "inference_geo", BILLED_APART)
_STANDARD = ("default", "standard", "standard_only", "on_demand", "auto", "global", "not_available")


def with_list_price(request: Request, lane: Lane) -> Request:
    """Adds the list price to a request that has no bill. It is stored, so that a newer list leaves the past alone."""
    if request.usage is None or request.billed_usd is not None or lane.price or request.list_usd is not None:
        return request
    model, terms = request.reported_model or request.sent_model or lane.model, terms_of(lane, request.details)
    usd, entry = _list_price(lane, request.usage, request.at, model, terms) or (None, None)
    return replace(request, list_usd=usd, list_model=entry, price_list=entry and price_list_of(lane))


def terms_of(lane: Lane, details: Mapping[str, str]) -> Terms:
    """What the lane asked for holds unless the reply says otherwise."""
    stated = {name: details.get(name) or lane.extra_body.get(name) for name in _TERMS}
    return {name: str(value).lower() for name, value in stated.items() if value and str(value).lower() not in _STANDARD}


def _list_price(lane: Lane, usage: Usage, at: str, model: str, terms: Terms) -> tuple[float, str] | None:
    """The price of one request, and the entry that it came from."""
    tariff = tariff_at(price_list_of(lane), model, terms, datetime.fromisoformat(at))
    return (tariff(usage), tariff.entry) if tariff and (tariff.has_searches or not usage.web_searches) else None


def estimate(lane: Lane, usage: Usage) -> float | None:
    """What a request of this size would cost today."""
    if lane.price:
        return priced(usage, lane.price)
    found = _list_price(lane, usage, now(), without_routing(lane.model, keep_listed=True), terms_of(lane, {}))
    return found[0] if found else None


def has_price(lane: Lane) -> bool:
    """Whether a budget can hold this lane: it costs nothing per call, or its cost will be known."""
    preset = preset_of(lane)
    if not lane.billed or lane.prepaid or (preset and preset.sends_bill):
        return True
    return estimate(lane, Usage(input_tokens=1000, output_tokens=1000)) is not None


def priced(usage: Usage, price: Price) -> float:
    fresh = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
    for_an_hour = min(usage.cache_write_1h_tokens, usage.cache_write_tokens)
    return (
        fresh * price.input
        + usage.cache_read_tokens * (price.input if price.cache_read is None else price.cache_read)
        + (usage.cache_write_tokens - for_an_hour) * (price.input if price.cache_write is None else price.cache_write)
        + for_an_hour * (2 * price.input if price.cache_write_1h is None else price.cache_write_1h)
        + usage.output_tokens * price.output
    ) / 1e6


def _search_fees(request: Request, searches: int, lane: Lane, price: Price) -> float | None:
    if not searches or price.web_searches is not None:
        return searches * (price.web_searches or 0) / 1000
    usage = Usage(input_tokens=0, output_tokens=0, web_searches=searches)
    found = _list_price(lane, usage, request.at, request.reported_model or lane.model, {})
    return found[0] if found else None


def cost_of(request: Request, lane: Lane) -> tuple[float | None, PriceSource]:
    if request.billed_usd is not None and request.billed_usd >= 0:
        return request.billed_usd, "bill"
    if request.usage and lane.price:
        fees = _search_fees(request, request.usage.web_searches, lane, lane.price)
        return (None, "unknown") if fees is None else (priced(request.usage, lane.price) + fees, "price")
    listed = with_list_price(request, lane).list_usd
    return listed, "unknown" if listed is None else "genai-prices"


def charge_of(requests: Iterable[Request], lane: Lane) -> Charge:
    """Each request is priced by itself, since a price can depend on the size of one request."""
    served = [request for request in requests if request.served or request.lost]
    if not served:
        return Charge()
    costs = [cost_of(request, lane) for request in served]
    known = round(sum(usd for usd, _ in costs if usd is not None), 12)
    lost = [request for request in served if request.lost]
    is_priced = all(usd is not None or request.lost for request, (usd, _) in zip(served, costs, strict=True))
    total = known if is_priced and not lost else None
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
        lost_usd=sum(request.reserved_usd or 0 for request in lost) if lost and is_priced and not on_plan else None,
    )
