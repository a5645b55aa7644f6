"""Anthropic's messages format."""

import json
from collections.abc import Sequence
from typing import Any

from bakeoff.config.chat_form import PDF
from bakeoff.config.conversation import Attachment, Message
from bakeoff.config.lane import Lane
from bakeoff.harnesses.api.completion import Completion, Ending, count, label
from bakeoff.store.records import Usage

PATH = "/messages"
DEFAULT_MAX_TOKENS = 16_000  # the API has no default

_ENDINGS: dict[str, Ending] = {
    "max_tokens": "cut_off",
    "pause_turn": "cut_off",
    "refusal": "refusal",
    "model_context_window_exceeded": "context_overflow",
}


def headers(lane: Lane, key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def body(lane: Lane, turns: Sequence[Message]) -> dict[str, Any]:
    output = {"effort": lane.effort, "format": _format(lane)}
    return {
        "model": lane.model,
        "system": "\n\n".join(turn.content for turn in turns if turn.role == "system") or None,
        "messages": [{"role": turn.role, "content": _content(turn)} for turn in turns if turn.role != "system"],
        "max_tokens": lane.max_tokens or DEFAULT_MAX_TOKENS,
        "temperature": lane.temperature,
        "output_config": {name: value for name, value in output.items() if value} or None,
        "stream": lane.stream,
    }


def _format(lane: Lane) -> Any:
    """A `response_format` may be written as for OpenAI, so that one config serves both."""
    wanted = lane.response_format or {}
    if isinstance(inner := wanted.get("json_schema"), dict):
        return {"type": "json_schema", "schema": inner.get("schema")}
    return wanted


def sent_effort(sent: dict[str, Any]) -> str | None:
    output = sent.get("output_config")
    return label(output.get("effort")) if isinstance(output, dict) else None


def _content(turn: Message) -> Any:
    return [*map(_part, turn.attachments), {"type": "text", "text": turn.content}] if turn.attachments else turn.content


def _part(attachment: Attachment) -> dict[str, Any]:
    source = {"type": "base64", "media_type": attachment.media_type, "data": attachment.base64}
    return {"type": "document" if attachment.media_type == PDF else "image", "source": source}


def read(event: dict[str, Any], completion: Completion) -> None:
    """Take in a whole reply, or one event of a stream."""
    completion.error = event.get("error") or completion.error
    message = event.get("message") if event.get("type") == "message_start" else event
    message = message or {}
    completion.name_model(message.get("model"), "message.model")
    completion.response_id = label(message.get("id")) or completion.response_id
    index = event.get("index", 0)
    blocks = [(index, event["content_block"])] if "content_block" in event else enumerate(message.get("content") or [])
    for n, block in blocks:
        completion.working = True
        completion.add_text(block.get("text"))
        if block.get("type") == "tool_use":
            completion.add_tool_call(n, block.get("name"), block.get("input") and json.dumps(block["input"]))
    delta = event.get("delta") or {}
    completion.add_text(delta.get("text"))
    if delta.get("partial_json") and index in completion.tool_calls:
        completion.add_tool_call(index, "", delta["partial_json"])
    if reason := delta.get("stop_reason") or message.get("stop_reason"):
        completion.ending = _ENDINGS.get(reason, "done")
    if isinstance(usage := message.get("usage"), dict):
        completion.raw_usage |= {name: value for name, value in usage.items() if value is not None}
        # A stream opens with a made-up output count, which only its end corrects.
        if event.get("type") != "message_start":
            completion.usage = usage_of(completion.raw_usage)
        if tier := label(usage.get("service_tier")):
            completion.details["service_tier"] = tier


def usage_of(usage: dict[str, Any]) -> Usage | None:
    """Here `input_tokens` leaves out what the cache read and wrote."""
    read, written = count(usage.get("cache_read_input_tokens")), count(usage.get("cache_creation_input_tokens"))
    found = Usage(
        input_tokens=count(usage.get("input_tokens")) + read + written,
        output_tokens=count(usage.get("output_tokens")),
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=count((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")),
        reasoning_tokens=count((usage.get("output_tokens_details") or {}).get("thinking_tokens")),
    )
    return found if found.input_tokens or found.output_tokens else None
