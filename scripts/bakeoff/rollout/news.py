"""What has changed on the market since a decision, where it could now save more."""

from collections.abc import Iterator
from math import fsum

from bakeoff.catalog.listing import CatalogModel, catalog_of
from bakeoff.config.lane import Lane
from bakeoff.decision.choice import Choice
from bakeoff.importers.logs.candidates import pick
from bakeoff.importers.logs.production import Totals
from bakeoff.store.price_lists import price_list_of
from bakeoff.store.pricing import cost_of, estimate, priced
from bakeoff.words import listed, percent

_WORTH_SAYING = 0.9  # of what it is held against
_MOST = 3


def news(choice: Choice, live: Lane, totals: Totals) -> Iterator[str]:
    calls = [call for one in choice.scores.lanes[live.name].scored for call in one.calls]
    decided = max((call.started_at for call in calls), default="")[:10]
    if cuts := list(_price_cuts(choice, live)):
        yield f"Prices have moved: {listed(cuts, _MOST)}. Set a new `round`, and run the comparison again."
    taken = [lane.model for lane in choice.comparison.lanes]
    picks = pick({"provider": live.provider or ""}, totals, _MOST, choice.comparison.project, taken, since=decided)
    if today := totals.cost and totals.cost.most:
        saves = [(one.model.id, 1 - one.cost.least / today) for one in picks.chosen]
        if new := [f"{model} (up to {percent(share)} less)" for model, share in saves if share >= 1 - _WORTH_SAYING]:
            yield f"Out since {decided}, and worth a lane: {listed(new)}."
    if picks.catalog and picks.catalog.host == "openrouter" and not picks.catalog.is_recent:
        yield "To hear of new models and prices, run `bakeoff catalog --refresh` before a recheck."


def _price_cuts(choice: Choice, live: Lane) -> Iterator[str]:
    """Each lane's stored answers at today's prices. One that is worse is of no use at any price."""
    prices = {lane.name: _then_and_now(choice, lane) for lane in choice.comparison.lanes}
    if (ours := prices.pop(live.name)) is None:
        return
    title = choice.scores.title
    for name, found in prices.items():
        if found is None or (name in choice.assessments and choice.assessments[name].decision == "keep_out"):
            continue
        then, now = (theirs / own for theirs, own in zip(found, ours, strict=True))
        if now < _WORTH_SAYING * min(1, then):
            yield f"{title(name)} would now cost {percent(1 - now)} less than {title(live.name)}"


def _then_and_now(choice: Choice, lane: Lane) -> tuple[float, float] | None:
    """The mean cost of its results. Null unless both are known."""
    results = choice.scores.lanes[lane.name].scored
    requests = [request for one in results for call in one.calls for request in call.reply.requests if request.usage]
    then = [cost_of(request, lane)[0] for request in requests]
    listed_now = _refreshed(price_list_of(lane)).get(lane.model)
    price = listed_now.price if listed_now else None  # it is newer than one that an import copied from the catalog
    now = [
        priced(request.usage, price) if price else estimate(lane, request.usage)
        for request in requests
        if request.usage
    ]
    if not (any(then) and any(now)) or None in (*then, *now):
        return None
    return fsum(filter(None, then)) / len(results), fsum(filter(None, now)) / len(results)


def _refreshed(host: str | None) -> dict[str, CatalogModel]:
    catalog = catalog_of(host) if host else None
    return {model.id: model for model in catalog.models} if catalog and catalog.origin == "refreshed" else {}
