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
_LANGCHAINS_LOSS = "Langfuse's handler for LangChain keeps no tool_choice, stop or schema of a structured reply."
_READ, _WRITE, _LIFETIME = "cached|cache_read", "cache_creation|cache_write", "_5m|_1h"


def recognises(record: Chat) -> bool:
    return "type" in record and any(key in record for key in ("traceId", "trace_id")) and "level" in record


def read(record: Chat) -> LoggedRequest:
    field = {key.replace("_", "").lower(): parsed(value) for key, value in record.items()}.get
    if field("type") != "GENERATION":
        raise Unusable(Skip.FOREIGN)
    metadata: Json = field("metadata") if isinstance(field("metadata"), dict) else {}
    parameters = field("modelparameters") or {}
    by_langchain = "ls_provider" in metadata
    unsent = {} if by_langchain else _NEVER_SENT
    settings = {
        name: value
        for name, value in parameters.items()
        if value not in (unsent.get(name), "Infinity") and name != "service_tier"
    }
    settings["response_format"] = parsed(metadata.get("response_format"))
    settings["tools"] = _listed(field("tooldefinitions"))
    return from_bodies(
        settings | _request(field("input"), record.get("input")),
        _reply(record),
        _counts(field("usagedetails") or field("providedusagedetails") or {}),
        failed=field("level") == "ERROR",
        model=text_of(metadata.get("ls_model_name")).strip('"'),
        provider=text_of(metadata.get("ls_provider")).strip('"'),
        served_model=text_of(field("model"), field("providedmodelname")),
        time=time_of(field("starttime")),
        record_id=text_of(field("id")),
        session=text_of(field("sessionid")),
        trace=text_of(field("traceid")),
        duration_s=seconds_between(field("starttime"), field("endtime")),
        cost_usd=number_of(dig(field("costdetails"), "total"), field("totalcost"), field("calculatedtotalcost"))
        or None,
        service_tier=text_of(parameters.get("service_tier")),
        loss=_LANGCHAINS_LOSS if by_langchain else _LOSS,
    )


def _listed(definitions: Json) -> list[Json]:
    """The tools that Langfuse itself found in a request, by their names. Each schema is JSON text."""
    found = {name: parsed(tool) for name, tool in definitions.items()} if isinstance(definitions, dict) else {}
    tools = (tool | {"name": name} for name, tool in found.items() if isinstance(tool, dict))
    return [tool | {"parameters": parsed(tool.get("parameters")) or None} for tool in tools]


def _request(given: Json, as_written: Json) -> Chat:
    """Its handler for LangChain puts each tool on offer behind the messages, as a result of no call."""
    if is_request_body(given):
        return dict(given)
    if not isinstance(given, list):
        return {"messages": as_written}
    offers = [
        one
        for one in given
        if dig(one, "role") == "tool" and not one.get("tool_call_id") and isinstance(one.get("content"), dict)
    ]
    tools = {"tools": [one["content"] for one in offers]} if offers else {}
    return {"messages": [one for one in given if one not in offers], **tools}


def _counts(details: Chat) -> Chat:
    """Each token is counted under one name with `input` or `output` in it, but a cache write also by its lifetime."""

    def total(wanted: str, unwanted: str = "(?!)") -> int:
        names = (name for name in details if re.search(wanted, name) and not re.search(unwanted, name))
        return sum(count_of(details[name]) or 0 for name in names)

    written = max(total(_WRITE, _LIFETIME), total(_LIFETIME))
    return counts(
        total("input", f"{_WRITE}|{_LIFETIME}") + written,
        total("output"),
        read=total(_READ) if any(re.search(_READ, name) for name in details) else None,
        written=written,
        for_an_hour=total("_1h"),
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
