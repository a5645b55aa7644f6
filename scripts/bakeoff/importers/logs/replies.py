"""What a logged request came to: its reply as data, the job that it belongs to, and what it took."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import lru_cache
from typing import Literal

from bakeoff.checks.fences import fences
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.json_text import parse_json
from bakeoff.config.labs import lab_of
from bakeoff.config.lane import Lane
from bakeoff.config.logged import Logged
from bakeoff.config.options import Json
from bakeoff.config.providers import preset_name
from bakeoff.importers.base import Notes
from bakeoff.importers.logs.conversations import fingerprint
from bakeoff.importers.logs.keys import scrubbed
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.importers.logs.route import logged_route
from bakeoff.store.price_lists import price_list_of, tariff_of_a_month
from bakeoff.store.pricing import CHARACTERS_PER_TOKEN
from bakeoff.store.records import Usage
from bakeoff.words import one_line

_ATTACHMENT_CHARACTERS = 4000
_LABEL_WORDS, _LABEL_LENGTH = 4, 40
_TIERS = ("flex", "priority", "fast", "ultrafast")  # the others have the standard price


def text_and_data(request: LoggedRequest) -> tuple[str, Json]:
    """The reply without its thinking, and the object or list that it is, or else None."""
    text = without_thinking(request.reply.content).strip()
    fenced = [fence.content for fence in fences(text) if fence.end - fence.start == len(text)]
    with suppress(ValueError):
        if isinstance(data := parse_json(fenced[0] if fenced else text), dict | list):
            return text, data
    return text, None


def could_be_a_label(text: str) -> bool:
    return 0 < len(text.split()) <= _LABEL_WORDS and len(text) <= _LABEL_LENGTH and not set(text) & set("\n?!。？！")


def job_of(request: LoggedRequest) -> str:
    return _job(next((message.content for message in request.messages if message.role == "system"), ""))


@lru_cache(maxsize=16)
def _job(system: str) -> str:
    """The prompt's first words and a digest. Numbers are passed over, since prompts are given dates and ids."""
    if not (plain := re.sub(r"\d+", "#", scrubbed(system).strip())):
        return "none"
    return f"{one_line(plain.lstrip('# '), 40)} ({fingerprint(plain).hex()[:4]})"


def logged_of(request: LoggedRequest) -> Logged:
    sizes = [len(one.text) + _ATTACHMENT_CHARACTERS * len(one.attachments) for one in request.messages]
    tools = sum(len(tool.description) + len(repr(tool.parameters)) for tool in request.tools)
    # What comes before the newest turn may have been sent before. With nothing there, any of it may be instructions.
    newest = max((n + 1 for n, one in enumerate(request.messages) if one.role in ("system", "assistant")), default=0)
    repeated = (tools + sum(sizes[:newest])) / (tools + sum(sizes) or 1) or 1
    usage = request.usage or Usage(
        input_tokens=(tools + sum(sizes)) // CHARACTERS_PER_TOKEN + 1,
        output_tokens=len(request.reply.text) // CHARACTERS_PER_TOKEN + 1,
    )
    model, price_list = _priced_as(request.served_model, request.model, request.provider, request.address)
    today = datetime.combine(datetime.now(UTC), time(), UTC)
    return Logged(
        text=request.reply.content,
        calls=request.reply.tool_calls,
        cut_off=request.cut_off,
        model=model,
        price_list=price_list,
        at=datetime.fromtimestamp(round(request.time), UTC) if request.time else today,
        timed=bool(request.time),
        duration_s=request.duration_s,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        guessed=request.usage is None,
        cache_read_tokens=usage.cache_read_tokens if request.usage and request.tells_cache else None,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.cache_write_1h_tokens,
        repeated_tokens=round(repeated * usage.input_tokens),
        cache_marks=_cache_marks(request, usage, model),
        web_searches=usage.web_searches,
        tier="batch" if request.batched else request.service_tier * (request.service_tier in _TIERS),
        usd=request.cost_usd,
        billed=request.is_billed,
    )


def _cache_marks(request: LoggedRequest, usage: Usage, model: str) -> Literal["", "5m", "1h"]:
    """Most tracing drops the marks. Claude caches nothing without them, so its counts show that they were there."""
    lifetimes = request.cache_lifetimes
    if "1h" in lifetimes or usage.cache_write_1h_tokens:
        return "1h"
    return (
        "5m" if lifetimes or ("claude" in model.lower() and usage.cache_read_tokens + usage.cache_write_tokens) else ""
    )


@lru_cache(maxsize=256)
def _priced_as(served: str, asked: str, provider: str, address: str) -> tuple[str, str]:
    """The model's name and its provider's price list. Where the log names no provider, its maker is taken for it."""
    names = [name for name in (served, asked) if name] or [""]
    route = logged_route(names[-1], provider, address, Notes())
    routes = [route] if route else [{"provider": preset_name(lab_of(names[0]) or "")}, {"provider": "openrouter"}]
    lists = [price_list_of(Lane(name="", model=names[0], **one)) or "" for one in routes]
    listed = ((name, one) for one in lists for name in names if tariff_of_a_month(one, name, {}, None))
    return next(listed, (names[0], lists[0]))
