"""Langfuse's observations, from its export in camelCase or its scheduled export in snake_case."""

import json
import re

from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs.bodies import from_bodies, is_request_body, parsed
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import (
    LoggedRequest,
    Skip,
    Unusable,
    count_of,
    number_of,
    seconds_between,
    text_of,
    time_of,
)
from bakeoff.importers.logs.usage import counts

# Its OpenAI wrapper logs these where the request had nothing.
_NEVER_SENT = {"max_tokens": "Infinity", "temperature": 1, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
_LOSS = (
    "Langfuse does not keep tool_choice, parallel_tool_calls or stop, and names only the model that answered. "
    "It logs defaults that were never sent, so a temperature or top_p of 1 is left out."
)


def recognises(record: Chat) -> bool:
    return "type" in record and any(key in record for key in ("traceId", "trace_id")) and "level" in record


def read(record: Chat) -> LoggedRequest:
    field = {key.replace("_", "").lower(): parsed(value) for key, value in record.items()}.get
    if field("type") != "GENERATION":
        raise Unusable(Skip.FOREIGN)
    given, metadata, usage = field("input"), field("metadata"), field("usagedetails") or {}
    request: Json = (
        given if is_request_body(given) else {"messages": given if isinstance(given, list) else record.get("input")}
    )
    settings = {
        name: value
        for name, value in (field("modelparameters") or {}).items()
        if value not in (_NEVER_SENT.get(name), "Infinity") and name != "service_tier"
    }
    if isinstance(metadata, dict) and "response_format" in metadata:
        settings["response_format"] = parsed(metadata["response_format"])
    return from_bodies(
        settings | request,
        _reply(record),
        _counts(usage),
        failed=field("level") == "ERROR",
        served_model=text_of(field("model"), field("providedmodelname")),
        time=time_of(field("starttime")),
        record_id=text_of(field("id")),
        session=text_of(field("sessionid")),
        trace=text_of(field("traceid")),
        duration_s=seconds_between(field("starttime"), field("endtime")),
        cost_usd=number_of(dig(field("costdetails"), "total"), field("totalcost"), field("calculatedtotalcost"))
        or None,
        service_tier=text_of(dig(field("modelparameters"), "service_tier")),
        loss=_LOSS,
    )


def _counts(details: Chat) -> Chat:
    """Each token is counted under one name, which has `input` or `output` in it."""

    def total(pattern: str) -> int | None:
        found = [count_of(value) or 0 for name, value in details.items() if re.search(pattern, name)]
        return sum(found) if found else None

    return counts(
        total("input"),
        total("output"),
        read=total("cached|cache_read"),
        written=total("cache_creation|cache_write|ephemeral"),
        for_an_hour=total("1h"),
        reasoning=total("reasoning"),
    )


def _reply(record: Chat) -> Json:
    """A streamed reply is bare text, so JSON that is no message is what the model wrote."""
    output = parsed(record.get("output"))
    first = output[0] if isinstance(output, list) and output else output
    if not isinstance(first, dict):
        return record.get("output")
    is_message = first.get("role") == "assistant" or "tool_calls" in first or "choices" in first
    if is_message or first.get("type") in ("message", "function_call", "reasoning"):
        return output
    return record["output"] if isinstance(record["output"], str) else json.dumps(output, ensure_ascii=False)
