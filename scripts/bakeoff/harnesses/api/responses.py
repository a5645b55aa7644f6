"""OpenAI's Responses format, with nothing stored at the provider: each request holds the whole conversation."""

from collections.abc import Iterator, Sequence, Set

from msgspec.structs import replace

from bakeoff.config.chat_form import chat_content
from bakeoff.config.conversation import Message, Tool, ToolCall
from bakeoff.config.lane import Lane
from bakeoff.config.options import Json
from bakeoff.harnesses.api import openai
from bakeoff.harnesses.api.completion import Block, Body, Completion, count, dig, label
from bakeoff.harnesses.api.settings import CHAT_ONLY, Settings, parameters_of, present
from bakeoff.store.records import Usage

PATH = "/responses"
TOKEN_LIMIT_FIELD = "max_output_tokens"

headers = openai.headers
sent_effort = openai.sent_effort

_NO_FIELD = CHAT_ONLY | {"top_k", "thinking"}


def body(lane: Lane, messages: Sequence[Message], settings: Settings) -> Body:
    forced = settings.forced_tool
    other, extras = settings.without(_NO_FIELD | {"cache_control"}), openai.known_extras(lane) - {"cache_control"}
    instructions = messages[0].content if messages[0].extra("instructions") else None
    return {
        "model": lane.model,
        "instructions": instructions,
        "input": [item for message in messages[bool(instructions) :] for item in _items(message, extras)],
        "tools": [_tool(tool) for tool in settings.tools] or None,
        "tool_choice": {"type": "function", "name": forced} if forced else settings.tool_choice,
        "parallel_tool_calls": settings.parallel_tool_calls,
        "temperature": settings.temperature,
        TOKEN_LIMIT_FIELD: settings.max_tokens,
        "text": present({"format": _format(settings), "verbosity": other.pop("verbosity", None)}) or None,
        "reasoning": (other.pop("reasoning", {}) | present({"effort": settings.effort})) or None,
        **other,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "stream": lane.stream,
        **openai.pin(lane),
    }


def unsent(lane: Lane, settings: Settings) -> list[str]:
    return [*(name for name in settings.other if name in _NO_FIELD), *(["stop"] if settings.stop else [])]


def _tool(tool: Tool) -> Body:
    """Unlike the chat format, this one is strict unless it is told otherwise."""
    written = {"name": tool.name, "description": tool.description or None, "parameters": parameters_of(tool)}
    return present({"type": "function", **written, "strict": (tool.extras or {}).get("strict", tool.strict)})


def _format(settings: Settings) -> Json:
    wanted = settings.json_schema
    if not wanted:
        return settings.response_format
    return present({"type": "json_schema", "name": "reply", "strict": False} | wanted)


def _items(message: Message, extras: Set[str]) -> Iterator[Body]:
    calls, content = iter(message.tool_calls), chat_content(message, extras | {"detail"})
    if isinstance(content, list):
        content = [_part(part, message.role) for part in content]
    if own := dig(message.provider_data, "responses"):
        yield from (item | _call(next(calls)) if item.get("type") == "function_call" else item for item in own)
    elif message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.tool_call_id, "output": content}
    else:
        if content or not message.tool_calls:
            yield {"role": message.extra("role") or message.role, "content": content}
        yield from map(_call, calls)


def _call(call: ToolCall) -> Body:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def _part(part: Body, role: str) -> Body:
    """From the chat form, which nests what this one has side by side."""
    if part["type"] == "text":
        return part | {"type": "output_text" if role == "assistant" else "input_text"}
    inner = part.pop(part["type"])
    if part["type"] == "file":
        return {**part, **inner, "type": "input_file"}
    return part | {"type": "input_image", "image_url": inner["url"], "detail": inner.get("detail", "auto")}


def read(event: Body, completion: Completion) -> None:
    """Take in a whole reply, or one event of a stream."""
    kind, response = str(event.get("type")), event.get("response") or event
    completion.error = response.get("error") or (event if kind == "error" else completion.error)
    completion.name_model(response.get("model"), "response.model")
    completion.response_id = label(response.get("id")) or completion.response_id
    completion.host = label(response.get("provider")) or completion.host
    completion.working |= kind.endswith(".delta") or kind.startswith("response.output_item")
    if kind in ("response.output_text.delta", "response.refusal.delta"):
        completion.add_text(event.get("delta"))
    # An item that has only been added may hold a part of its encrypted reasoning.
    if kind == "response.output_item.done":
        completion.blocks[len(completion.blocks)] = Block(event["item"])
    if isinstance(usage := response.get("usage"), dict):
        completion.usage, completion.billed_usd = usage_of(usage), openai.billed_usd(usage)
    if response.get("object") == "response.compaction":  # it has no status, and its output is no answer
        completion.finish("completed")
        return
    status = "completed" if kind == "response.completed" else response.get("status")
    if status in ("completed", "incomplete", "failed", "cancelled"):
        completion.note("service_tier", response.get("service_tier"))
        completion.finish(
            dig(response, "incomplete_details", "reason") or ("length" if status == "incomplete" else status)
        )
        if status == "incomplete" and completion.ending == "done":
            completion.ending = "cut_off"
        if items := response.get("output"):
            completion.blocks = {n: Block(item) for n, item in enumerate(items)}
        _read_items(completion)
        if completion.usage:
            completion.usage = replace(completion.usage, web_searches=sum(map(_is_search, completion.blocks.values())))


def _is_search(item: Block) -> bool:
    """To open a page that was found costs no fee."""
    return item.fields.get("type") == "web_search_call" and dig(item.fields, "action", "type") in (None, "search")


def _read_items(completion: Completion) -> None:
    """The finished items take the place of the pieces that were streamed."""
    items = [block.fields for block in completion.blocks.values()]
    messages = [item for item in items if item.get("type") == "message"]
    # What a model says on its way to the answer is no part of the answer.
    final = [item for item in messages if item.get("phase") != "commentary"] or messages
    if final:
        completion.pieces.clear()
    for part in (part for item in final for part in item.get("content") or []):
        completion.add_text(part.get("text") or part.get("refusal"))
        if part.get("type") == "refusal":
            completion.ending = "refusal"
    completion.calls.clear()
    for n, item in enumerate(items):
        completion.working = True
        if item.get("type") == "function_call":
            completion.start_call(n, item.get("call_id"), item.get("name")).add_arguments(item.get("arguments"))


def provider_data(completion: Completion, with_tools: bool) -> Json:
    """All items in their order, if one of them is more than text or a call."""
    items = [block.fields for block in completion.blocks.values()]
    is_plain = all(item.get("type") in ("message", "function_call") and not item.get("phase") for item in items)
    # Reasoning that is only an id is not found again, and neither is any that was cut off before what it led to.
    is_lost = any(i.get("type") == "reasoning" and not (i.get("encrypted_content") or i.get("content")) for i in items)
    return None if is_plain or is_lost or completion.ending != "done" else items


def usage_of(usage: Json) -> Usage | None:
    found = Usage(
        input_tokens=count(dig(usage, "input_tokens")),
        output_tokens=count(dig(usage, "output_tokens")),
        cache_read_tokens=count(dig(usage, "input_tokens_details", "cached_tokens")),
        cache_write_tokens=count(dig(usage, "input_tokens_details", "cache_write_tokens")),
        reasoning_tokens=count(dig(usage, "output_tokens_details", "reasoning_tokens")),
    )
    return found if found.input_tokens or found.output_tokens else None
