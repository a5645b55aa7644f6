"""The price lists of genai-prices: whose list a lane is on, and what a model costs there, now and over a month."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from operator import mul
from typing import TYPE_CHECKING

from bakeoff.config.lane import Lane
from bakeoff.config.providers import preset_of
from bakeoff.store.records import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

Terms = Mapping[str, str]  # how a request is served, where that changes its price: {"processing": "batch"}

_DAYS = 30
# The package's name for each rate, and then for those that stand in for it.
_RATES = (
    ["input_mtok"],
    ["cache_read_mtok", "input_mtok"],
    ["cache_write_mtok", "input_mtok"],
    ["cache_write_1h_mtok", "cache_write_mtok", "input_mtok"],
    ["output_mtok"],
    ["web_searches_kcount"],
    ["requests_kcount"],
)
_HALF_HOURS = tuple(time(hour, minute, tzinfo=UTC) for hour in range(24) for minute in (0, 30))
# The list cannot say that DeepSeek's peak hours are on weekdays only. At the weekend, noon stands for the whole day.
_PEAKS_ON_WEEKDAYS, _OFF_PEAK = re.compile(r"deepseek/deepseek-(flash|v4)"), time(12, tzinfo=UTC)


def price_list_of(lane: Lane) -> str | None:
    """That of the host at the lane's address, or else of the provider that it names. A model's name tells neither."""
    if not lane.billed:
        return None
    preset = preset_of(lane)
    if preset and preset.api_key_env is None and preset.price_list is None:  # a server of one's own
        return None
    return _listed_host(lane.base_url or "", (preset.price_list if preset else lane.provider) or "")


@lru_cache(maxsize=256)
def _listed_host(base_url: str, name: str) -> str | None:
    if not name and not base_url.startswith("https:"):  # spares the import
        return None
    from genai_prices.data_snapshot import get_snapshot

    hosts = get_snapshot().providers
    at_address = (host.id for host in hosts if re.match(host.api_pattern, base_url))
    return next(at_address, None) or next((host.id for host in hosts if host.id == name.lower()), None)


@lru_cache(maxsize=1)
def price_list_title() -> str:
    """The package states no date of its own, so this gives that of the last change of price that it knows."""
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    dated = (entry.prices for host in get_snapshot().providers for entry in host.models)
    starts = (getattr(one.constraint, "start_date", date.min) for own in dated if isinstance(own, list) for one in own)
    return f"genai-prices {genai_prices.__version__}, last changed {max(day for day in starts if day <= _today())}"


@dataclass(frozen=True)
class Tariff:
    """The prices of one model, each with the share of the traffic that pays it."""

    entry: str  # on the list. The match is loose, so it proves no identity
    prices: tuple[tuple["ModelPrice", float], ...]
    changes: bool  # the list has other prices for it at other times

    def __call__(self, usage: Usage) -> float:
        """As the package would reckon it, which takes a hundred times as long. A log has millions of requests."""
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        tokens, for_an_hour = (
            max(usage.input_tokens, cached),
            min(usage.cache_write_1h_tokens, usage.cache_write_tokens),
        )
        written = usage.cache_write_tokens - for_an_hour
        counts = tokens - cached, usage.cache_read_tokens, written, for_an_hour, usage.output_tokens
        counts_in_millionths = (*counts, 1000 * usage.web_searches, 1000)
        return (
            sum(share * sum(map(mul, counts_in_millionths, _rates(price, tokens))) for price, share in self.prices)
            / 1e6
        )

    @property
    def has_cache(self) -> bool:
        return any(price.cache_read_mtok is not None for price, _ in self.prices)

    @property
    def has_searches(self) -> bool:
        return all(price.web_searches_kcount or price.requests_kcount for price, _ in self.prices)


def _rates(price: "ModelPrice", input_tokens: int) -> Iterator[float]:
    """A request above a tier's start pays that tier's rate on all its tokens."""
    given = vars(price)
    for keys in _RATES:
        rate = next((given[key] for key in keys if given.get(key) is not None), 0)
        above = [tier.price for tier in getattr(rate, "tiers", ()) if input_tokens > tier.start]
        yield float(above[-1] if above else getattr(rate, "base", rate))


def tariff_at(price_list: str | None, model: str, terms: Terms, moment: datetime) -> Tariff | None:
    """None where the list lacks the model, or any of the terms."""
    moment = moment.astimezone(UTC)
    return _tariff(price_list, model, tuple(terms.items()), moment.date(), 1, _half_hour(moment))


def tariff_of_a_month(price_list: str | None, model: str, terms: Terms, like: datetime | None) -> Tariff | None:
    """Of the 30 days from today: for requests at the same time of the week as `like`, or else at any time."""
    return _tariff(price_list, model, tuple(terms.items()), _today(), _DAYS, like and _half_hour(like.astimezone(UTC)))


def _today() -> date:
    return datetime.now(UTC).date()


def _half_hour(moment: datetime) -> tuple[time, bool]:
    """With whether it is at the weekend."""
    return time(moment.hour, moment.minute // 30 * 30, tzinfo=UTC), moment.weekday() >= 5


@lru_cache(maxsize=256)
def _entry(price_list: str, model: str) -> "tuple[ModelInfo, bool] | None":
    """With whether it is the list's own. One borrowed from the model's maker holds at the standard price only."""
    import genai_prices

    try:
        found = genai_prices.calc_price(genai_prices.Usage(), model, provider_id=price_list)
    except (LookupError, ValueError):
        return None
    return found.model, any(found.model is own for own in found.provider.models)


@lru_cache(maxsize=4096)
def _tariff(
    price_list: str | None,
    model: str,
    terms: tuple[tuple[str, str], ...],
    first: date,
    days: int,
    half_hour: tuple[time, bool] | None,
) -> Tariff | None:
    if not price_list or not (found := _entry(price_list, model)):
        return None
    entry, is_own = found
    start = datetime.combine(first, _OFF_PEAK)
    # The package gives the standard price for a tier that it does not know.
    if any(not is_own or entry.get_prices(start, dict([term])) == entry.get_prices(start) for term in terms):
        return None
    dated = [*(entry.prices if isinstance(entry.prices, list) else ()), *(entry.price_variants or ())]
    changes = any(one.constraint for one in dated)
    hours = _HALF_HOURS if any(hasattr(one.constraint, "start_time") for one in dated) else [_OFF_PEAK]
    rests = bool(_PEAKS_ON_WEEKDAYS.match(f"{price_list}/{entry.id}"))
    moments = [
        datetime.combine(day, _OFF_PEAK if rests and weekend else hour)
        for day in (first + timedelta(n) for n in range(days if changes else 1))
        for hour, weekend in ([half_hour] if half_hour else ((hour, day.weekday() >= 5) for hour in hours))
    ]
    prices = [entry.get_prices(moment, dict(terms)) for moment in moments]
    by_text = {repr(price): price for price in prices}
    shares = tuple((by_text[text], count / len(prices)) for text, count in Counter(map(repr, prices)).items())
    tariff = Tariff(entry.id, shares, changes)
    # An entry with no prices comes out at zero, which is no price.
    return tariff if model.endswith(":free") or tariff(Usage(input_tokens=1, output_tokens=1)) > 0 else None
