"""Fetching OpenRouter's list of models. It needs no key, and none is sent."""

import math
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2
import msgspec

from bakeoff import limits
from bakeoff.catalog.listing import Catalog, CatalogModel, Changes, PriceChange, copy_path, local_copy
from bakeoff.config.labs import lab_of
from bakeoff.errors import UserError
from bakeoff.harnesses.api.completion import dig
from bakeoff.harnesses.api.connections import Connections
from bakeoff.store.files import encode, write_atomic

_SECONDS = 30
_DAYS, _ENDS = range(7), ("utc_start", "utc_end")
_MINUTES_A_DAY = 24 * 60


class _Entry(msgspec.Struct):
    """Only the ID has to be as expected, so that one odd field does not cost the whole list."""

    id: str
    name: Any = None
    canonical_slug: Any = None
    created: Any = None
    context_length: Any = None
    architecture: Any = None
    pricing: Any = None
    top_provider: Any = None
    supported_parameters: Any = None
    expiration_date: Any = None
    alias_target: Any = None


class _Reply(msgspec.Struct):
    """The body of OpenRouter's list of models."""

    data: list[_Entry]


def refresh(url: str) -> Catalog:
    """The old copy is replaced only by a whole new one."""
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise UserError(f"The catalog's address is not valid: {error}") from error
    source = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
    try:
        entries = msgspec.json.decode(_fetched(url), type=_Reply).data
        if not entries:
            raise ValueError("it lists no model")
    except (msgspec.DecodeError, RecursionError) as error:
        raise _refusal(source, f"the reply is not a list of models ({error})") from error
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise _refusal(source, str(error) or "no answer in time") from error
    models = {entry.id: _model(entry) for entry in sorted(entries, key=lambda entry: entry.id)}
    changes = None
    with suppress(UserError):  # a damaged copy is what a refresh mends
        if previous := local_copy():
            changes = _changes(previous, models)
    catalog = Catalog(
        origin="refreshed",
        source=source,
        fetched_at=datetime.now(UTC).replace(microsecond=0),
        changes=changes,
        models=tuple(models.values()),
    )
    write_atomic(copy_path(), encode(catalog))
    return catalog


def _refusal(source: str, reason: str) -> UserError:
    return UserError(f"{source}: cannot refresh the catalog: {reason}. Nothing was changed. Try again, or give --url.")


def _fetched(url: str) -> bytes:
    content, deadline = bytearray(), time.monotonic() + _SECONDS
    with (
        closing(Connections(url, redirected=True)) as connections,
        connections.client() as client,
        client.stream("GET", url, timeout=_SECONDS, follow_redirects=True) as response,
    ):
        if not response.is_success:
            raise ValueError(f"the server answered {response.status_code}")
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > limits.REPLY_BYTES:
                raise ValueError(f"the reply is larger than the limit of {limits.REPLY_BYTES // limits.MIB} MiB")
            if time.monotonic() > deadline:
                raise ValueError(f"the reply took more than {_SECONDS} s")
    return bytes(content)


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def _per_million(per_token: Any) -> float | None:
    """Routers are listed at -1."""
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= (price := round(float(per_token) * 1e6, 9)) < math.inf:
            return price
    return None


def _price(pricing: Any, key: str) -> float | None:
    """Where it changes by the hour, the plain figure is that of the moment, and the windows cover the whole week."""
    with suppress(TypeError, ValueError, LookupError, AttributeError, ZeroDivisionError):
        windows = [one for one in pricing["overrides"] if "min_prompt_tokens" not in one and _minutes_a_week(one)]
        total = sum(float(one.get(key, pricing[key])) * _minutes_a_week(one) for one in windows)
        return _per_million(total / sum(map(_minutes_a_week, windows)))
    return _per_million(dig(pricing, key))


def _minutes_a_week(window: dict[str, Any]) -> int:
    """Its ends are written as HHMM. Zero for an override that is no window."""
    if not {"utc_start", "utc_days"} & window.keys():
        return 0
    start, end = (int(clock) // 100 * 60 + int(clock) % 100 for clock in (window.get(key, 0) for key in _ENDS))
    return ((end - start) % _MINUTES_A_DAY or _MINUTES_A_DAY) * len(window.get("utc_days") or _DAYS)


def _has(words: Any, word: str) -> bool | None:
    return word in words if isinstance(words, list) else None


def _day(timestamp: Any) -> str | None:
    with suppress(TypeError, ValueError, OverflowError, OSError):
        return str(datetime.fromtimestamp(timestamp, UTC).date())
    return None


def _model(entry: _Entry) -> CatalogModel:
    takes, gives = (dig(entry.architecture, f"{side}_modalities") or ["text"] for side in ("input", "output"))
    contexts = (entry.context_length, dig(entry.top_provider, "context_length"))
    modalities = dig(entry.architecture, "input_modalities")
    return CatalogModel(
        id=entry.id,
        name=_text(entry.name),
        lab=lab_of(entry.id),
        input_price=_price(entry.pricing, "prompt"),
        output_price=_price(entry.pricing, "completion"),
        cache_read_price=_price(entry.pricing, "input_cache_read"),
        cache_write_price=_price(entry.pricing, "input_cache_write"),
        context=min((size for size in contexts if type(size) is int and size > 0), default=None),
        snapshot=_text(entry.canonical_slug),
        alias_of=_text(entry.alias_target) or _text(dig(entry.alias_target, "slug")),
        added=_day(entry.created),
        expires=_text(entry.expiration_date),
        text="text" in str(takes) and gives == ["text"],
        tools=_has(entry.supported_parameters, "tools"),
        schemas=_has(entry.supported_parameters, "structured_outputs"),
        pictures=_has(modalities, "image"),
        files=_has(modalities, "file"),
    )


def _changes(previous: Catalog, models: dict[str, CatalogModel]) -> Changes:
    before, after = (
        {model.id: (model.input_price, model.output_price) for model in side}
        for side in (previous.models, models.values())
    )
    return Changes(
        since=f"{previous.fetched_at:%Y-%m-%d}",
        added=tuple(name for name in after if name not in before),
        removed=tuple(name for name in before if name not in after),
        repriced=tuple(
            PriceChange(id=name, before=before[name], after=prices)
            for name, prices in after.items()
            if before.get(name, prices) != prices
        ),
    )
