"""Model IDs that the catalog lacks, and names that move. It reads the local copy and makes no request."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from bakeoff.catalog.listing import Catalog, current_catalog, local_copy
from bakeoff.catalog.names import find_model
from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.model_names import is_moving_alias
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.store.files import encode
from bakeoff.store.results import Fault


def _reaches_openrouter(lane: Lane) -> bool:
    return urlsplit(lane.base_url or "").hostname == "openrouter.ai"


def _is_in_its_scope(lane: Lane) -> bool:
    """A preset is the user's own, so no catalog has it."""
    return (lane.provider == "openrouter" or _reaches_openrouter(lane)) and "@preset/" not in lane.model


def catalog_digest(lanes: Sequence[Lane]) -> str | None:
    """Changes with all that `catalog_faults` reads."""
    if not any(map(_is_in_its_scope, lanes)):
        return None
    try:
        copy = local_copy()
    except UserError as error:
        return str(error)
    return digest([encode(copy).decode(), copy.is_recent]) if copy else None


def catalog_faults(lane: Lane) -> Iterator[Fault]:
    """Warnings only: a retired model's stored answers are still evidence."""
    if not lane.billed:
        return
    model = None
    if _is_in_its_scope(lane):
        try:
            catalog = current_catalog()
        except UserError as error:
            yield "warning", str(error)
        else:
            model = find_model(catalog, lane.model)
            if model is None and not _is_decisive(catalog, lane):
                yield "warning", _lacking(catalog, lane)
    if is_moving_alias(lane.model) or (model and model.alias_of):
        today = f", such as {model.alias_of}" if model and model.alias_of else ""
        yield "warning", f'"{lane.model}" is a moving alias: another day it is another model. Give an exact ID{today}.'
    if model and model.expires:
        yield "warning", f'OpenRouter retires "{lane.model}" on {model.expires}. Plan for a successor.'


def catalog_obstacles(lane: Lane) -> Iterator[Fault]:
    """For a lane that is about to be called."""
    if _is_in_its_scope(lane):
        with suppress(UserError):  # `catalog_faults` names a damaged copy
            if (copy := local_copy()) and _is_decisive(copy, lane) and find_model(copy, lane.model) is None:
                yield "error", _lacking(copy, lane)


def _is_decisive(catalog: Catalog, lane: Lane) -> bool:
    return catalog.is_recent and _reaches_openrouter(lane)


def _lacking(catalog: Catalog, lane: Lane) -> str:
    ids = [model.id for model in catalog.models]
    hint = suggestion(lane.model, [name for name in ids if name.endswith(f"/{lane.model}")] or ids)
    next_step = "Mend the ID or, if it is new, run `bakeoff catalog --refresh`"
    return f'"{lane.model}" is not in {catalog.title}{hint}. {next_step}.'
