"""Anthropic's messages format."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from bakeoff.config.chat_form import PDF
from bakeoff.config.claude import BUDGETS, Claude
from bakeoff.config.conversation import Message, Piece, Tool, ToolCall
from bakeoff.config.lane import Lane
from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import Block, Body, Completion, count, dig, label
from bakeoff.harnesses.api.history import NO_ANSWER
from bakeoff.harnesses.api.settings import CHAT_ONLY, Settings, parameters_of, present
from bakeoff.harnesses.api.strict_schemas import for_claude
from bakeoff.store.records import BILLED_APART, Usage

PATH = "/messages"
TOKEN_LIMIT_FIELD = "max_tokens"
DEFAULT_MAX_TOKENS = 16_000  # the API has no default

_NO_FIELD = CHAT_ONLY | {
    "top_logprobs", "verbosity", "user", "store", "prompt_cache_key", "safety_identifier", "reasoning", "metadata",
    "prompt_cache_options", "prompt_cache_retention",
}  # fmt: skip


def headers(lane: Lane, key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def body(lane: Lane, turns: Sequence[Message], settings: Settings) -> Body:
    thinking, claude = _thinking(lane, settings) or {}, Claude.named(lane.model)
    effort = settings.effort if claude is None or (claude.takes_effort and settings.effort != "none") else None
    opening = list(takewhile(lambda turn: turn.role == "system", turns))
    return {
        "model": lane.model,
        "system": _system(opening),
        "messages": _messages(turns[len(opening) :], claude),
        "tools": [_tool(tool, claude) for tool in settings.tools] or None,
        "tool_choice": _tool_choice(settings),
        "max_tokens": settings.max_tokens or DEFAULT_MAX_TOKENS + thinking.get("budget_tokens", 0),
        "thinking": thinking or None,
        "temperature": settings.temperature,
        "stop_sequences": settings.stop,
        "output_config": present({"effort": effort, "format": _format(settings, claude)}) or None,
        **settings.without(_NO_FIELD),
        "stream": lane.stream,
    }


def _thinking(lane: Lane, settings: Settings) -> Body | None:
    """The API's `effort` alone does not make a model think."""
    if not (settings.effort and (claude := Claude.named(lane.model))):
        return None
    others = {"temperature": settings.temperature, **settings.other, **lane.extra_body}
    thinking = claude.thinking(settings.effort, lane.extra_body.get("max_tokens", settings.max_tokens), others)
    return None if settings.forces_a_call and dig(thinking, "type") == "enabled" else thinking


def why_no_thinking(lane: Lane, settings: Settings) -> str | None:
    """A warning for a lane whose effort does not make its model think."""
    claude = Claude.named(lane.model)
    if claude is None or claude.thinks_by_default or settings.effort in (None, "none") or _thinking(lane, settings):
        return None
    if "thinking" in lane.extra_body or "thinking" in settings.other:
        return None
    needs = "no temperature, top_p or top_k"
    if claude.takes_budget:
        needs = f"a known effort ({', '.join(BUDGETS)}), no forced tool_choice, no max_tokens under 2,048, and {needs}"
    return f"{lane.model} will not think, in spite of effort {settings.effort}. To think, it needs {needs}."


def unsent(lane: Lane, settings: Settings) -> list[str]:
    any_json = dig(settings.response_format, "type") == "json_object"
    return [*(name for name in settings.other if name in _NO_FIELD), *(["response_format"] if any_json else [])]


def _tool(tool: Tool, claude: Claude | None) -> Body:
    schema = for_claude(parameters_of(tool)) if claude and tool.strict else parameters_of(tool)
    written = {"name": tool.name, "description": tool.description or None, "input_schema": schema}
    return present(written | (tool.extras or {}) | {"strict": tool.strict or None})


def _tool_choice(settings: Settings) -> Body | None:
    choice, one_at_a_time = settings.tool_choice, settings.parallel_tool_calls is False
    if choice is None and not one_at_a_time:
        return None
    kind = "tool" if settings.forced_tool else "any" if choice == "required" else choice or "auto"
    only_one = (one_at_a_time and kind != "none") or None
    return present({"type": kind, "name": settings.forced_tool, "disable_parallel_tool_use": only_one})


def _format(settings: Settings, claude: Claude | None) -> Body | None:
    """The API holds a reply to a schema, and has no format for any JSON or for plain text."""
    if not (wanted := settings.json_schema):
        return None
    return {"type": "json_schema", "schema": for_claude(wanted.get("schema")) if claude else wanted.get("schema")}


def sent_effort(sent: Body) -> str | None:
    budget = count(dig(sent, "thinking", "budget_tokens"))
    by_budget = next((effort for effort, tokens in BUDGETS.items() if tokens == budget), f"{budget} thinking tokens")
    is_off = dig(sent, "thinking", "type") in ("disabled", "between_tools")
    return label(dig(sent, "output_config", "effort")) or ("none" if is_off else by_budget if budget else None)


def _system(turns: Sequence[Message]) -> Json:
    if any(turn.parts or turn.extra("cache_control") for turn in turns):
        return [block for turn in turns for block in _blocks(turn)] or None
    return "\n\n".join(turn.content for turn in turns) or None


def _messages(turns: Sequence[Message], claude: Claude | None) -> list[Body]:
    """All results of a turn's calls go in one message of the user, before anything that the user says next."""
    messages: list[Body] = []
    after_result = False
    for before, turn, following in zip([None, *turns], turns, [*turns[1:], None], strict=False):
        if turn.role == "system" and not _may_stand(claude, before, following):
            turn = replace(turn, role="user", content=f"<system>\n{turn.content}\n</system>", parts=())
        blocks = [_result(turn)] if turn.role == "tool" else _blocks(turn)
        is_text = len(blocks) == 1 and blocks[0] == {"type": "text", "text": turn.content}
        if after_result and turn.role in ("user", "tool"):
            messages[-1]["content"] += blocks
        else:
            content = turn.content if is_text else blocks or NO_ANSWER
            messages.append({"role": "user" if turn.role == "tool" else turn.role, "content": content})
        after_result = turn.role == "tool"
    return messages


def _may_stand(claude: Claude | None, before: Message | None, following: Message | None) -> bool:
    """Whether the API takes a system message here. Elsewhere it keeps its place as a user's."""
    after_user = before is not None and before.role in ("user", "tool")
    before_reply = following is None or following.role == "assistant"
    return claude is not None and claude.takes_later_system and after_user and before_reply


def _blocks(turn: Message) -> list[Body]:
    """The API refuses a block of text that is blank. Where no order was written, attachments come first."""
    calls = iter(turn.tool_calls)
    if own := dig(turn.provider_data, "anthropic"):
        blocks = [block | _use(next(calls)) if block.get("type") == "tool_use" else block for block in own]
    else:
        pieces = list(turn.pieces())
        if not turn.parts:
            pieces.sort(key=lambda piece: isinstance(piece[0], str))
        blocks = [*map(_part, pieces), *map(_use, calls)]
    blocks = [block for block in blocks if block.get("type") != "text" or block.get("text", "").strip()]
    if blocks and turn.role != "tool" and (mark := turn.extra("cache_control")):
        blocks[-1] = blocks[-1] | {"cache_control": mark}
    return blocks


def _use(call: ToolCall) -> Body:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}


def _result(turn: Message) -> Body:
    content = (_blocks(turn) if turn.attachments or turn.parts else turn.content.strip() and turn.content) or None
    result: Body = {"type": "tool_result", "tool_use_id": turn.tool_call_id, "content": content}
    if turn.is_error or turn.extra("is_error"):
        result |= {"is_error": True, "content": content or "The call failed."}
    return present(result | {"cache_control": turn.extra("cache_control")})


def _part(piece: Piece) -> Body:
    held, extras = piece
    mark, about = present({"cache_control": extras.get("cache_control")}), extras.get("document") or {}
    if isinstance(held, str) and not about:
        return {"type": "text", "text": held, **mark}
    if isinstance(held, str):
        text = {"type": "text", "media_type": "text/plain", "data": held}
        return {**about, "type": "document", "source": text, **mark}
    inline = {"type": "base64", "media_type": held.media_type, "data": held.base64}
    source = {"type": "url", "url": held.url} if held.url else inline
    return {**about, "type": "document" if held.media_type == PDF else "image", "source": source, **mark}


def read(event: Body, completion: Completion) -> None:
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
        completion.blocks[n] = Block(block)
        completion.add_text(block.get("text"))
        if block.get("type") == "fallback":
            completion.name_model(dig(block, "to", "model"), "fallback.to.model")
        if block.get("type") == "tool_use":
            completion.start_call(n, block.get("id"), block.get("name")).add_arguments(block.get("input"))
    delta = event.get("delta") or {}
    completion.add_text(delta.get("text"))
    if call := completion.call_at(index):
        call.add_arguments(delta.get("partial_json"))
    elif opened := completion.blocks.get(index):
        for name in ("text", "thinking", "signature", "partial_json"):
            opened.extend(name, delta.get(name))
    if reason := delta.get("stop_reason") or message.get("stop_reason"):
        completion.finish(reason)
    if isinstance(usage := message.get("usage"), dict):
        completion.raw_usage |= {name: value for name, value in usage.items() if value is not None}
        # A stream opens with a made-up output count, which only its end corrects.
        if event.get("type") != "message_start":
            completion.usage = usage_of(completion.raw_usage)
        for name in ("service_tier", "speed", "inference_geo"):
            completion.note(name, usage.get(name))
        for step in usage.get("iterations") or []:
            if step.get("type") == "fallback_message":
                completion.name_model(step.get("model") or "a fallback model", "usage.iterations")
            if step.get("type") != "message":
                completion.note(BILLED_APART, step.get("type"))


def provider_data(completion: Completion, with_tools: bool) -> Json:
    """All blocks in their order, if one of them is more than text or a call."""
    blocks: list[dict[str, Any]] = [block.whole for block in completion.blocks.values()]
    for block in blocks:
        if "partial_json" in block:  # the input of a tool that the provider ran itself
            with suppress(ValueError):
                block["input"] = json.loads(block.pop("partial_json"))
    is_plain = all(block.get("type") in ("text", "tool_use") for block in blocks)
    # Thinking that was cut off has no signature, and would be refused.
    is_unsigned = completion.ending != "done" and any("thinking" in b and not b.get("signature") for b in blocks)
    return None if is_plain or is_unsigned else blocks


def usage_of(usage: Body) -> Usage | None:
    """Here `input_tokens` leaves out what the cache read and wrote."""
    read, written = count(usage.get("cache_read_input_tokens")), count(usage.get("cache_creation_input_tokens"))
    found = Usage(
        input_tokens=count(usage.get("input_tokens")) + read + written,
        output_tokens=count(usage.get("output_tokens")),
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=count(dig(usage, "cache_creation", "ephemeral_1h_input_tokens")),
        reasoning_tokens=count(dig(usage, "output_tokens_details", "thinking_tokens")),
        web_searches=count(dig(usage, "server_tool_use", "web_search_requests")),
    )
    return found if found.input_tokens or found.output_tokens else None
