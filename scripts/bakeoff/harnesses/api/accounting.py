"""The record of an exchange, and the most that a request can cost."""

import re
from typing import TYPE_CHECKING

from bakeoff.config.lane import TOKEN_LIMITS, Lane
from bakeoff.harnesses.api.completion import Body, count, dig
from bakeoff.store.pricing import GUESS_FACTOR, estimate
from bakeoff.store.records import Request, Usage

if TYPE_CHECKING:
    from bakeoff.harnesses.api.exchange import Exchange

BASE64 = re.compile(r'((?:;base64,|"data": ?")[A-Za-z0-9+/]{16})[A-Za-z0-9+/=]{64,}')

_ATTACHMENT_TOKENS = 5000  # a guess, which bounds nothing


def most_usd(lane: Lane, body: Body, content: str) -> float | None:
    """None without a price or a token limit, or with an attachment, whose tokens its size does not tell."""
    output = _most_output_tokens(body)
    return _price(lane, content, output) if output and not BASE64.search(content) else None


def _most_output_tokens(body: Body) -> int:
    stated = [*map(body.get, TOKEN_LIMITS), dig(body, "generationConfig", "maxOutputTokens")]
    return max(map(count, stated)) * max(1, count(body.get("n")))


def _price(lane: Lane, content: str, output_tokens: int) -> float | None:
    """No token is shorter than a byte."""
    text, attachments = BASE64.subn("", content)
    input_tokens = len(text.encode()) + attachments * _ATTACHMENT_TOKENS
    return estimate(lane, Usage(input_tokens=input_tokens, output_tokens=output_tokens))


def is_lost(exchange: "Exchange") -> bool:
    """Whether the provider may bill for it, and did not get to say how much."""
    completion = exchange.completion
    if exchange.unreachable or exchange.is_page or (exchange.status or 200) >= 300:
        return False
    counted = completion.usage is not None or completion.billed_usd is not None
    if completion.error:
        return completion.working and not counted
    return completion.ending is None or not (counted or (completion.working and exchange.complete))


def record_of(
    exchange: "Exchange", lane: Lane, body: Body, content: str, *, server: str, model: str | None, effort: str | None
) -> Request:
    """`body` is what was sent, and `content` is its JSON."""
    completion, lost = exchange.completion, is_lost(exchange)
    reserved = None
    if lost:
        written = max(exchange.pieces, len(completion.answer) // 2)
        reserved = _price(lane, content, _most_output_tokens(body) or GUESS_FACTOR * written)
    return Request(
        at=exchange.at,
        served=exchange.served,
        status=exchange.status,
        sent_model=model,
        sent_effort=effort,
        reported_model=completion.model,
        model_source=completion.model_source,
        host=completion.host or server,
        response_id=completion.response_id,
        usage=completion.usage,
        billed_usd=completion.billed_usd,
        details=dict(completion.details),
        lost=lost,
        reserved_usd=reserved,
    )
