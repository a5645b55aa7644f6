"""The local copy of the catalog, and the list that stands in for it until there is one."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from bakeoff.config.labs import lab_of
from bakeoff.errors import UserError
from bakeoff.installation import cache_folder
from bakeoff.store.files import naming
from bakeoff.store.records import FORMAT, Record

RECENT = timedelta(days=7)


class CatalogModel(Record, frozen=True, kw_only=True):
    """Prices are USD per million tokens, at the cheapest host. Null is unknown."""

    id: str
    name: str | None = None
    lab: str | None = None
    input_price: float | None = None
    output_price: float | None = None
    context: int | None = None
    snapshot: str | None = None  # the dated name that also finds it
    alias_of: str | None = None
    added: str | None = None
    expires: str | None = None
    text: bool = True  # it takes text and gives nothing else


class PriceChange(Record, frozen=True, kw_only=True):
    """A model whose price differs from the last snapshot's."""

    id: str
    before: tuple[float | None, float | None]  # input, output
    after: tuple[float | None, float | None]


class Changes(Record, frozen=True, kw_only=True):
    """What was added, removed and repriced since the last snapshot."""

    since: str  # when the copy before this one was fetched
    added: tuple[str, ...]
    removed: tuple[str, ...]
    repriced: tuple[PriceChange, ...]


class Catalog(Record, frozen=True, kw_only=True):
    """A snapshot of OpenRouter's list of models."""

    schema_version: int = FORMAT
    origin: Literal["refreshed", "bundled"]
    source: str  # an address, or a package and its version
    fetched_at: datetime | None  # null for the bundled list
    changes: Changes | None = None
    models: tuple[CatalogModel, ...]

    @property
    def is_recent(self) -> bool:
        return self.fetched_at is not None and datetime.now(UTC) - self.fetched_at.astimezone(UTC) < RECENT

    @property
    def title(self) -> str:
        if self.fetched_at is None:
            return f"the OpenRouter price list bundled with {self.source}"
        return f"the catalog of {self.fetched_at:%Y-%m-%d}"


def copy_path() -> Path:
    return cache_folder() / "catalog" / "openrouter.json"


def local_copy() -> Catalog | None:
    path = copy_path()
    if not path.exists():
        return None
    with naming(path, "read"):
        content = path.read_bytes()
    try:
        return msgspec.json.decode(content, type=Catalog)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: the catalog is damaged ({error}). Run `bakeoff catalog --refresh`.") from error


def current_catalog() -> Catalog:
    return local_copy() or bundled_list()


@lru_cache(maxsize=1)
def bundled_list() -> Catalog:
    """It keeps retired models, and its entries without a lab in front are no IDs of OpenRouter's."""
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    def base(price: object) -> float | None:
        return None if price is None else float(getattr(price, "base", price))  # type: ignore[arg-type]

    models = []
    listed = next(provider.models for provider in get_snapshot().providers if provider.id == "openrouter")
    for model in (model for model in listed if "/" in model.id):
        prices, unpriced = model.get_prices(datetime.now(UTC)), 0.0 if model.id.endswith(":free") else None
        models.append(
            CatalogModel(
                id=model.id,
                name=model.name,
                lab=lab_of(model.id),
                input_price=base(prices.input_mtok) or unpriced,
                output_price=base(prices.output_mtok) or unpriced,
                context=model.context_window,
            )
        )
    source = f"genai-prices {genai_prices.__version__}"
    return Catalog(origin="bundled", source=source, fetched_at=None, models=tuple(models))
