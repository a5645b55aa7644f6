"""Picking the candidates for a log, where the user names none."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bakeoff.catalog.choice import Choice, choose, doubts, plain_id
from bakeoff.catalog.listing import Catalog, CatalogModel, catalog_of
from bakeoff.config.lane import Lane, Spec
from bakeoff.config.providers import preset_name
from bakeoff.history.rows import PROVEN_TASKS, read_scoreboard
from bakeoff.importers.logs.production import Totals
from bakeoff.importers.logs.route import hosted_preset
from bakeoff.store.price_lists import price_list_of, tariff_of_a_month
from bakeoff.store.production import Bounds, Production, production_cost
from bakeoff.store.records import Request, Usage, now
from bakeoff.terminal import columns
from bakeoff.words import counted, dollars

DEFAULT_COUNT = 8


@dataclass(frozen=True)
class Picks:
    """The candidates that were picked. There is no catalog for a provider whose models no list names."""

    catalog: Catalog | None
    chosen: list[Choice]
    totals: Totals

    def lane(self, model: CatalogModel) -> Spec:
        """A model that is newer than the bundled list gets the catalog's price, so that a plan can be made."""
        if not (self.catalog and model.price) or tariff_of_a_month(self.catalog.host, model.id, {}, None):
            return {"model": model.id}
        prices = msgspec.to_builtins(model.price)
        return {"model": model.id, "price": {name: usd for name, usd in prices.items() if usd is not None}}

    def lines(self) -> Iterator[str]:
        catalog, today, volume = self.catalog, self.totals.cost, self.totals.per_month
        if catalog is None:
            yield "No candidate was picked, since no list names this provider's models. Give --provider openrouter."
            return
        if not self.chosen:
            yield f"No model in {catalog.title} can take this traffic for less."
            return
        yield f"Picked {counted(len(self.chosen), 'candidate')} from {catalog.title}:"
        if today and today.most:
            saved = [(one.model.id, today.most - one.cost.least) for one in self.chosen]
            rows = [[name, f"{usd / today.most:.0%}", dollars(usd * volume) if volume else ""] for name, usd in saved]
            header = ["Model", "Could save at most", "A month" * bool(volume)]
            yield from (f"  {line}" for line in columns([header, *rows], right={1, 2}))
            yield "Each saving is a ceiling: it holds if the model does the job in as few tokens. The run finds out."
        else:
            yield from (f"  {one.model.id}" for one in self.chosen)
            yield "The logged model has no known price, so these may not be cheaper."
        yield from filter(None, [" ".join(doubts(self.chosen, self.totals.needs, catalog))])


def pick(route: Spec, totals: Totals, count: int, project: Path, taken: list[str], since: str = "") -> Picks:
    """From the models on the route that have come out since that day. `taken` are those that have a lane already."""
    provider = hosted_preset(preset_name(route.get("provider", "")))
    if not (host := provider and price_list_of(Lane(name="", model="", provider=provider))):
        return Picks(None, [], totals)
    catalog, typical = catalog_of(host), totals.typical
    production = Production.logged(typical)
    request = Request(at=now(), usage=Usage(input_tokens=typical.input_tokens, output_tokens=typical.output_tokens))

    def cost(model: CatalogModel) -> Bounds | None:
        if (model.added or "") < since:
            return None
        price = model.price if catalog.origin == "refreshed" else None
        return production_cost(request, Lane(name="", model=model.id, provider=provider, price=price), production)

    standing = _standing(project) | dict.fromkeys(map(plain_id, taken), False)
    return Picks(catalog, choose(catalog, totals.needs, cost, count, below=totals.cost, standing=standing), totals)


def _standing(project: Path) -> dict[str, bool]:
    """Whether each model that the project has tried has proved itself on any of its work."""
    rows = read_scoreboard([project]).rows if (project / "results").is_dir() else []
    tried = {plain_id(row.model): False for row in rows if row.tasks >= PROVEN_TASKS}
    return tried | {plain_id(row.model): True for row in rows if row.tier == "proven"}
