"""OpenTelemetry's GenAI conventions: messages on a span, in one event, or in an event each. OpenLLMetry's too."""

from collections.abc import Iterator
from functools import partial

import msgspec

from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs.bodies import from_bodies, parsed
from bakeoff.importers.logs.formats.otlp import Entry
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Reading, Skip, Unusable, number_of, refusal
from bakeoff.importers.logs.spool import Spool
from bakeoff.importers.logs.usage import counts

_MESSAGES = "gen_ai.input.messages"
_REPLY_EVENT = "gen_ai.choice"
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens", "seed", "stop_sequences")
_PENALTIES = ("frequency_penalty", "presence_penalty")
_LOSS = (
    "OpenTelemetry's GenAI form does not keep tool_choice, parallel_tool_calls or a tool's `strict`, "
    "and some of its writers drop seed, stop and the token limit."
)
_EVENTS_LOSS = f"{_LOSS} With an event for each message, it also drops the text beside an earlier tool call."


def is_request(entry: Entry) -> bool:
    """Spans of agents and of tools may hold messages too, but they are no request to a model."""
    operation = entry.text("gen_ai.operation.name", "llm.request.type")
    if operation:
        return operation in ("chat", "generate_content", "text_completion", "completion")
    return _MESSAGES in entry.attributes or "gen_ai.request.model" in entry.attributes


def has_messages(entry: Entry) -> bool:
    return _MESSAGES in entry.attributes and is_request(entry)


def is_message_event(entry: Entry) -> bool:
    return entry.name in _ROLES or entry.name == _REPLY_EVENT


def read(entry: Entry) -> LoggedRequest:
    value = entry.attributes.get
    request = {
        "messages": parsed(value(_MESSAGES)),
        "system": parsed(value("gen_ai.system_instructions")),
        "tools": parsed(value("gen_ai.tool.definitions")),
    }
    replies = parsed(value("gen_ai.output.messages"))
    if isinstance(request["messages"], str) or isinstance(replies, str):  # cut off at a limit of length
        raise Unusable(Skip.INCOMPLETE)
    return from_entry(entry, request, replies and replies[0], _LOSS)


def from_entry(entry: Entry, request: Chat, reply: Json, loss: str) -> LoggedRequest:
    """Completes messages and tools with what the `gen_ai.*` attributes say of the request."""
    settings = {name: entry.attributes.get(f"gen_ai.request.{name}") for name in (*_SETTINGS, *_PENALTIES)}
    settings |= _effort(entry, reply)
    settings["previous_response_id"] = entry.text("gen_ai.request.previous_response.id")
    schema = parsed(entry.text("gen_ai.request.structured_output_schema"))
    form = entry.text("gen_ai.output.type", "gen_ai.openai.request.response_format")
    if isinstance(schema, dict) and schema:
        settings["response_format"] = schema if schema.get("type") == "json_object" else {"schema": schema}
    elif form == "json_object":
        settings["response_format"] = {"type": form}
    uses_responses = entry.text("openai.api.type") == "responses" or entry.name == "openai.response"
    return from_bodies(
        request | settings,
        reply,
        _counts(entry),
        **entry.facts,
        model=entry.text("gen_ai.request.model"),
        served_model=entry.text("gen_ai.response.model"),
        provider=entry.text("gen_ai.provider.name", "gen_ai.system"),
        wire="responses" if uses_responses else None,
        response_id=entry.text("gen_ai.response.id"),
        service_tier=entry.text("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
        cost_usd=number_of(*map(entry.attributes.get, ("gen_ai.usage.cost", "operation.cost"))) or None,
        schema_lost=form.startswith("json") and "response_format" not in settings,
        loss=loss,
    )


def _effort(entry: Entry, reply: Json) -> Chat:
    """At Anthropic an effort does not make a model think. Only the reply shows whether it did."""
    names = ("gen_ai.request.reasoning.level", "gen_ai.request.reasoning_effort", "llm.request.reasoning_effort")
    effort = entry.text(*names)
    parts = dig(reply, "parts") or ()
    thought = any(dig(part, "type") == "reasoning" for part in parts)
    if effort and not thought and entry.text("gen_ai.provider.name", "gen_ai.system").lower() == "anthropic":
        return {"output_config": {"effort": effort}}
    return {"reasoning_effort": effort}


def _counts(entry: Entry) -> Chat:
    def count(*names: str) -> int | None:
        return entry.count(*(f"{family}.usage.{name}" for name in names for family in ("gen_ai", "llm")))

    return counts(
        count("input_tokens", "prompt_tokens"),
        count("output_tokens", "completion_tokens"),
        read=count("cache_read.input_tokens", "cache_read_input_tokens"),
        written=count("cache_write.input_tokens", "cache_creation.input_tokens", "cache_creation_input_tokens"),
        reasoning=count("reasoning.output_tokens", "reasoning_tokens"),
    )


def hold(entry: Entry, spans: Spool) -> None:
    """Keeps a span that has no content, or an event, until the rest of its request has been read."""
    if has_messages(entry):  # it is read at once. This only tells its span so
        entry = msgspec.structs.replace(entry, attributes={_MESSAGES: True})
    spans.add(f"{entry.trace_id} {entry.span_id}", msgspec.to_builtins(entry))


def joined(spans: Spool) -> Iterator[Reading]:
    for pieces in spans.joined():
        entries = [Entry(**piece) for piece in pieces]
        if any(_MESSAGES in entry.attributes for entry in entries):
            continue
        events = [entry for entry in entries if is_message_event(entry)]
        # The reply comes last. What follows it is a copy, as from two exports that overlap.
        del events[next((n for n, event in enumerate(events, 1) if event.name == _REPLY_EVENT), len(events)) :]
        span = next((entry for entry in entries if not is_message_event(entry)), None)
        if span and span.failed:
            yield partial(from_entry, span, {}, None, _LOSS)
        elif span and not events:
            yield refusal(Skip.NO_CONTENT, span.text("gen_ai.response.id"))
        else:
            yield partial(_from_events, span, events)


def _from_events(span: Entry | None, events: list[Entry]) -> LoggedRequest:
    if span is None:
        raise Unusable(Skip.NO_SPAN)
    bodies = [(event.name, parsed(event.body) or {}) for event in events]
    messages = [
        {"role": _ROLES[name], "tool_call_id": body.get("id")} | body for name, body in bodies if name in _ROLES
    ]
    if not any(message.get("content") for message in messages):
        raise Unusable(Skip.NO_CONTENT)
    reply = next((body.get("message") for name, body in bodies if name == _REPLY_EVENT), None)
    return from_entry(span, {"messages": messages}, reply, _EVENTS_LOSS)
