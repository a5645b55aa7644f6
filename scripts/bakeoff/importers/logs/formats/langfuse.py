"""Langfuse's observations, from its export in camelCase or its scheduled export in snake_case."""

import json

from bakeoff.config.options import Json
from bakeoff.importers.logs.bodies import from_bodies, is_request_body, parsed
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable, count_of, text_of, time_of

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
    if field("level") == "ERROR":
        raise Unusable(Skip.FAILED)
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
    cached = count_of(usage.get("input_cached_tokens"), usage.get("cache_read_input_tokens"))
    uncached = count_of(usage.get("input"))
    return from_bodies(
        settings | request,
        _reply(record),
        served_model=text_of(field("model"), field("providedmodelname")),
        time=time_of(field("starttime")),
        record_id=text_of(field("id")),
        session=text_of(field("sessionid")),
        trace=text_of(field("traceid")),
        input_tokens=None if uncached is None else uncached + (cached or 0),
        cached_tokens=cached,
        loss=_LOSS,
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
