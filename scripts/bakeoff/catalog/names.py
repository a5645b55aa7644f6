"""Finding a model in the catalog by its name."""

from bakeoff.catalog.listing import Catalog, CatalogModel
from bakeoff.config.model_names import without_routing


def find_model(catalog: Catalog, name: str) -> CatalogModel | None:
    names = name, without_routing(name, keep_listed=True)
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
