"""The local copy of the catalog, and the list that stands in for it until there is one."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from bakeoff.config.labs import FAMILIES, lab_of
from bakeoff.config.lane import Price
from bakeoff.config.model_names import same_model
from bakeoff.errors import UserError
from bakeoff.installation import cache_folder
from bakeoff.store.files import naming
from bakeoff.store.price_lists import price_list_title
from bakeoff.store.records import FORMAT, Record

RECENT = timedelta(days=7)
_LAB_OF_LIST = {"mistral": "mistralai", "zai": "z-ai"}


class CatalogModel(Record, frozen=True, kw_only=True):
    """Prices are USD per million tokens, at its main host, over a whole week. Null is unknown."""

    id: str
    name: str | None = None
    lab: str | None = None
    input_price: float | None = None
    output_price: float | None = None
    cache_read_price: float | None = None
    cache_write_price: float | None = None
    context: int | None = None
    snapshot: str | None = None  # the dated name that also finds it
    alias_of: str | None = None
    added: str | None = None
    expires: str | None = None
    deprecated: bool = False  # it is to be retired, on a day that is not known
    text: bool = True  # it takes text and gives nothing else
    tools: bool | None = None
    schemas: bool | None = None  # it can be held to a JSON Schema
    pictures: bool | None = None
    files: bool | None = None

    @property
    def price(self) -> Price | None:
        if self.input_price is None or self.output_price is None:
            return None
        return Price(self.input_price, self.output_price, self.cache_read_price, self.cache_write_price)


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
    """A snapshot of a provider's list of models."""

    schema_version: int = FORMAT
    host: str = "openrouter"  # as genai-prices names it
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
            return f"the price list of {self.host} bundled with {self.source}"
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


def catalog_of(host: str) -> Catalog:
    """The models on a provider's price list. What each can take is known only where OpenRouter's catalog has it too."""
    if host == "openrouter":
        return current_catalog()
    own, known = bundled_list(host), (copy.models if (copy := local_copy()) else ())

    def described(model: CatalogModel) -> CatalogModel:
        twins = (one for one in known if one.lab == model.lab and same_model(model.id, one.id))
        if twin := next(twins, None):
            fields = ("added", "expires", "text", "tools", "schemas", "pictures", "files")
            return replace(model, **{name: getattr(twin, name) for name in fields})
        return model

    return replace(own, models=tuple(described(model) for model in own.models if _is_served_at(host, model)))


def _is_served_at(host: str, model: CatalogModel) -> bool:
    """A lab's list also has what only its cloud serves, and its open weights."""
    lab = _LAB_OF_LIST.get(host, host)
    is_a_lab = any(family.lab == lab for family in FAMILIES)
    return not is_a_lab or (model.lab == lab and "/" not in model.id and not model.id.startswith(("gpt-oss", "gemma")))


@lru_cache(maxsize=4)
def bundled_list(host: str = "openrouter") -> Catalog:
    """It keeps retired models. OpenRouter's entries without a lab in front are no IDs of OpenRouter's."""
    from genai_prices.data_snapshot import get_snapshot

    def base(price: object) -> float | None:
        return None if price is None else float(getattr(price, "base", price))  # type: ignore[arg-type]

    models = []
    listed = next(provider.models for provider in get_snapshot().providers if provider.id == host)
    for model in (model for model in listed if "/" in model.id or host != "openrouter"):
        prices, unpriced = model.get_prices(datetime.now(UTC)), 0.0 if model.id.endswith(":free") else None
        models.append(
            CatalogModel(
                id=model.id,
                name=model.name,
                lab=lab_of(model.id),
                input_price=base(prices.input_mtok) or unpriced,
                output_price=base(prices.output_mtok) or unpriced,
                cache_read_price=base(prices.cache_read_mtok),
                cache_write_price=base(prices.cache_write_mtok),
                context=model.context_window,
                deprecated=bool(model.deprecated),
            )
        )
    return Catalog(host=host, origin="bundled", source=price_list_title(), fetched_at=None, models=tuple(models))
