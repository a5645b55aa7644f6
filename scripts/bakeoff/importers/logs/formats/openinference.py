"""OpenInference, as Arize Phoenix uses it: the bodies in `input.value` and `output.value`, or else flat attributes."""

from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs import langchain
from bakeoff.importers.logs.bodies import from_bodies, is_request_body, parsed
from bakeoff.importers.logs.formats.otlp import Entry
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable, number_of
from bakeoff.importers.logs.usage import counts

_COUNTS = (
    "prompt", "completion", "prompt_details.cache_read", "prompt_details.cache_write", "completion_details.reasoning"
)  # fmt: skip


def recognises(entry: Entry) -> bool:
    return entry.text("openinference.span.kind") == "LLM"


def read(entry: Entry) -> LoggedRequest:
    request, response = parsed(entry.text("input.value")), parsed(entry.text("output.value"))
    # A framework's instrumentation puts its own objects there. The flat form is second best, since it is cut short.
    if langchain.is_batch(dig(request, "messages")):
        request = _with_tools(entry, langchain.request_body(request["messages"], _parameters(entry)))
        response = langchain.response_body(response)
    elif not (is_request_body(request) and "model" in request and _is_response_body(response)):
        request, response = _from_flat(entry)
    return from_bodies(
        request,
        response,
        counts(*(entry.count(f"llm.token_count.{name}") for name in _COUNTS)),
        **entry.facts,
        served_model=entry.text("llm.response.model_name", "llm.model_name"),
        provider=entry.text("llm.provider", "llm.system"),
        cost_usd=number_of(entry.attributes.get("llm.cost.total")) or None,
    )


def _is_response_body(body: Json) -> bool:
    return isinstance(body, dict) and not {"choices", "output", "content"}.isdisjoint(body)


def _from_flat(entry: Entry) -> tuple[Chat, Json]:
    if entry.lost_attributes and not entry.failed:
        raise Unusable(Skip.INCOMPLETE)
    request = _parameters(entry)
    request["model"] = entry.text("llm.request.model_name") or request.get("model")
    request["messages"] = [_message(item["message"]) for item in entry.under("llm.input_messages")]
    return _with_tools(entry, request), [_message(item["message"]) for item in entry.under("llm.output_messages")]


def _parameters(entry: Entry) -> Chat:
    return dict(parsed(entry.text("llm.invocation_parameters")) or {})


def _with_tools(entry: Entry, request: Chat) -> Chat:
    tools = [parsed(item["tool"]["json_schema"]) for item in entry.under("llm.tools")]
    return request | {"tools": tools or request.get("tools")}


def _message(flat: Chat) -> Chat:
    parts = [item["message_content"] for item in flat.get("contents", ()) if "tool_call" not in item]
    parts = [
        {"type": "image_url", "image_url": part["image"]["image"]} if part.get("type") == "image" else part
        for part in parts
    ]
    calls = [item["tool_call"] for item in flat.get("tool_calls", ())]
    return flat | {"content": flat.get("content") or parts or None, "tool_calls": calls}
