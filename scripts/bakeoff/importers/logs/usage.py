"""A logged request's token counts and cost, from any API's form or any logger's."""

from typing import Any

from msgspec.structs import replace

from bakeoff.config.options import Json
from bakeoff.harnesses.api import anthropic, openai, responses
from bakeoff.harnesses.api.completion import Body, dig
from bakeoff.importers.logs.request import count_of, number_of, text_of
from bakeoff.store.records import Usage

_CACHE_READS = ("cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens", "num_cached_tokens")


def counts(
    prompt: Json,
    output: Json,
    read: Json = None,
    written: Json = None,
    reasoning: Json = None,
    for_an_hour: Json = None,
) -> Body:
    """A logger's own counts, in OpenAI's chat form. `prompt` is with the cache, though some loggers leave that out."""
    total, cached = count_of(prompt) or 0, (count_of(read) or 0) + (count_of(written) or 0)
    return {
        "prompt_tokens": total + cached * (cached > total),
        "completion_tokens": output,
        "prompt_tokens_details": {
            "cached_tokens": read,
            "cache_write_tokens": written,
            "cache_creation_token_details": {"ephemeral_1h_input_tokens": for_an_hour},
        },
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }


def usage_facts(*written: Json) -> dict[str, Any]:
    """The fields of a LoggedRequest, from the first of these that counts any token."""
    for one in map(_with_numbers, written):
        if isinstance(one, dict) and (usage := _usage(one)):
            places = (one, one.get("prompt_tokens_details"), one.get("input_tokens_details"))
            read = min(usage.cache_read_tokens, usage.input_tokens)
            stored = min(usage.cache_write_tokens, usage.input_tokens - read)
            for_an_hour = min(usage.cache_write_1h_tokens, stored)
            cost = openai.billed_usd(one) or None
            return {
                "usage": replace(
                    usage, cache_read_tokens=read, cache_write_tokens=stored, cache_write_1h_tokens=for_an_hour
                ),
                "tells_cache": any(dig(place, name) is not None for place in places for name in _CACHE_READS),
                "cost_usd": cost,
                "is_billed": cost is not None,
                "service_tier": text_of(one.get("service_tier")),
            }
    return {}


def _usage(written: Body) -> Usage | None:
    if "prompt_tokens" in written:
        return openai.usage_of(written)
    return responses.usage_of(written) if "input_tokens_details" in written else anthropic.usage_of(written)


def _with_numbers(value: Json) -> Json:
    """Tables and some loggers write a count as text."""
    if isinstance(value, dict):
        return {name: _with_numbers(item) for name, item in value.items()}
    return number if isinstance(value, str) and (number := number_of(value)) is not None else value
