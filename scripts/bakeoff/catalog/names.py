"""What a model's name says, and finding it in the catalog."""

import re

from bakeoff.catalog.listing import Catalog, CatalogModel

_MOVING = re.compile(r"^~|[-:@]latest(?::\w+)?$|^(?:deepseek-(?:chat|reasoner)|opus|opusplan|sonnet|haiku)$")
_ROUTING = re.compile(r"(?::(?:nitro|floor|exacto|online))+$")  # any ID takes these, so the catalog lists none


def is_moving_alias(name: str) -> bool:
    return bool(_MOVING.search(name.lower()))


def find_model(catalog: Catalog, name: str) -> CatalogModel | None:
    names = name, _ROUTING.sub("", name)
    by_id = (model for model in catalog.models if model.id in names)
    return next(by_id, None) or next((model for model in catalog.models if model.snapshot in names), None)


def search(catalog: Catalog, words: list[str]) -> list[CatalogModel]:
    """The models whose ID, name or lab holds every word, in any letter case."""
    wanted = " ".join(words).casefold().split()
    return [
        model
        for model in catalog.models
        if all(word in f"{model.id} {model.name or ''} {model.lab or ''}".casefold() for word in wanted)
    ]
