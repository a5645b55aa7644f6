"""Messages as OpenAI's two APIs, Anthropic's and OpenTelemetry write them, brought into OpenAI's chat form."""

import json
import re
from collections.abc import Iterable
from itertools import takewhile

from bakeoff.config.chat_form import CACHE_MARKS
from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs.request import Skip, Unusable

Chat = dict[str, Json]

_ROLES = {"model": "assistant", "ai": "assistant", "human": "user", "function": "tool"}
_TEXT = ("text", "input_text", "output_text", "refusal")
_THINKING = ("thinking", "redacted_thinking", "reasoning")
_OF_CLAUDE = {  # the blocks of a reply, with the fields that they go back with
    "thinking": ("type", "thinking", "signature"),
    "redacted_thinking": ("type", "data"),
    "text": ("type", "text", "cache_control"),
    "tool_use": ("type", "id", "name", "input", "cache_control"),
}
# What loggers put in the place of content.
_WITHHELD = ("redacted-by-litellm", "__REDACTED__")
_CUT = re.compile(r"litellm_truncated|@@@langfuseMedia:")


def in_chat_form(items: Json) -> list[Chat]:
    """A list of messages, or of the Responses API's items. Raises Unusable."""
    messages: list[Chat] = []
    turn: list[Chat] = []  # the Responses API's items since the last that was not the model's
    for item in items:
        if not isinstance(item, dict):
            raise Unusable(Skip.INCOMPLETE)
        kind = item.get("type") or "message"
        turn = [*turn, item] if kind in ("function_call", "reasoning") or item.get("role") == "assistant" else []
        if kind == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None, "tool_calls": []})
            messages[-1]["tool_calls"].append(_call(item.get("call_id"), item["name"], item.get("arguments")))
        elif kind == "function_call_output":
            messages.append(_result(item.get("call_id"), item.get("output")))
        elif "role" in item:
            messages += _message(item)
            turn = [*takewhile(lambda one: one.get("type") == "reasoning", turn[-2::-1])][::-1] + turn[-1:]
        elif kind not in _THINKING:
            reasons = {"item_reference": Skip.KEPT_BY_PROVIDER, "message": Skip.INCOMPLETE}
            raise Unusable(reasons.get(kind, Skip.NOT_PORTABLE))
        if turn and kind != "reasoning" and _is_signed(turn):
            messages[-1]["provider_data"] = {"responses": [_given(one, one) for one in turn]}
    return messages


def _is_signed(items: list[Chat]) -> bool:
    """Reasoning that is only an id lies at the provider, where a request that stores nothing does not find it."""
    reasoning = [item for item in items if item.get("type") == "reasoning"]
    return all(item.get("encrypted_content") for item in reasoning) and bool(reasoning or items[0].get("phase"))


def _given(written: Chat, names: Iterable[str]) -> Chat:
    return {name: written[name] for name in names if written.get(name) is not None}


def _message(item: Chat) -> list[Chat]:
    """Tool results, which some APIs put inside a user's message, come first as messages of their own."""
    role = _ROLES.get(written := str(item["role"]).lower(), written)
    extras = _given(item, ("name", "cache_control", "instructions", "is_error"))
    if role == "tool" and "parts" not in item:
        return [_result(item.get("tool_call_id") or item.get("name"), item.get("content")) | extras]
    content = item["parts"] if "parts" in item else item.get("content") or item.get("refusal")
    if item.get("parts") == [] and role != "assistant":
        raise Unusable(Skip.INCOMPLETE)
    calls = [_chat_call(call) for call in item.get("tool_calls") or ()]
    if legacy := item.get("function_call"):
        calls.append(_call(legacy["name"], legacy["name"], legacy.get("arguments")))
    results, parts, listed = [], [], [call["id"] for call in calls]
    written_parts: list[Json] = content if isinstance(content, list) else [content or ""]
    for part in written_parts:
        match part:
            case {"type": "tool_use" | "tool_call" | "function_call"}:
                call = _call(part.get("call_id") or part.get("id"), part["name"], _arguments(part))
                calls += [call] * (not call["id"] or call["id"] not in listed)  # LangChain has each in both places
                extras |= _given(part, ["cache_control"])
            case {"type": "tool_result"}:
                marks = _given(part, ("is_error", "cache_control"))
                results.append(_result(part.get("tool_use_id"), part.get("content")) | marks)
            case {"type": "tool_call_response"}:
                results.append(_result(part.get("id"), part.get("response", part.get("result"))))
            case {"type": kind} if kind in _THINKING:
                pass
            case _:
                parts.append(_part(part))
    if role == "assistant" and (data := _provider_data(item, written_parts, len(calls))):
        extras["provider_data"] = data
    own = [{"role": role, "content": parts or None, "tool_calls": calls, **extras}]
    return results + own if parts or calls or not results else results


def _provider_data(message: Chat, parts: list[Json], call_count: int) -> Chat:
    """The reasoning in an earlier reply, in the form in which its wire sends it back."""
    kinds = [dig(part, "type") for part in parts]
    is_whole = kinds.count("tool_use") == call_count and all(kind in _OF_CLAUDE for kind in kinds)
    if is_whole and any(part.get("signature") or part.get("data") for part in parts):
        return {"anthropic": [_given(part, _OF_CLAUDE[part["type"]]) for part in parts]}
    calls = [_given(call, ["extra_content"]) for call in message.get("tool_calls") or ()]
    own = _given(message, ("reasoning_content", "reasoning", "reasoning_details", "extra_content"))
    return {"openai": {"message": own, "calls": calls}} if any(own.values()) or any(calls) else {}


def _chat_call(call: Chat) -> Chat:
    if call.get("type") not in (None, "function", "tool_call", "invalid_tool_call"):
        raise Unusable(Skip.NOT_PORTABLE)
    function = call.get("function") or call
    return _call(call.get("id"), function["name"], _arguments(function))


def _arguments(call: Chat) -> Json:
    return next((call[name] for name in ("input", "arguments", "args") if name in call), None)


def _call(call_id: Json, name: Json, arguments: Json) -> Chat:
    return {"id": call_id, "function": {"name": name, "arguments": arguments}}


def _result(call_id: Json, content: Json) -> Chat:
    kinds = (*_TEXT, "image", "image_url", "input_image", "document", "input_file")
    if isinstance(content, list) and content and all(isinstance(p, dict) and p.get("type") in kinds for p in content):
        parts = list(map(_part, content))
    else:
        parts = [_part(content or "" if isinstance(content, str | None) else json.dumps(content, ensure_ascii=False))]
    return {"role": "tool", "tool_call_id": call_id, "content": parts}


def _part(part: Json) -> Chat:
    if isinstance(part, str):
        return _text(part)
    found = _plain_part(part) | _given(part, (*CACHE_MARKS, "detail"))
    if isinstance(image := part.get("image_url"), dict):
        found |= _given(image, ["detail"])
    if part.get("type") == "document":
        found["document"] = _given(part, ("type", "title", "context", "citations"))
    if "file" in found:
        found["file"] |= _given(part.get("file") or part, ["filename"])
    return found


def _plain_part(part: Json) -> Chat:
    match part:
        case {"type": kind} if kind in _TEXT:
            return _text(part.get("text") or part.get("content") or part.get("refusal") or "")
        case {"type": "image_url" | "input_image", "image_url": {"url": str(url)} | str(url)}:
            return _attachment(url)
        case {"type": "image", "source": {"url": str(url)}} | {"type": "uri", "modality": "image", "uri": str(url)}:
            return _attachment(url)
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return _text(text)
        case {"source": {"media_type": str(media), "data": str(data)}}:
            return _attachment(f"data:{media};base64,{data}")
        case {"type": "image", "url": str(url)}:
            return _attachment(url)
        case {"mime_type": str(media), "content": str(data)} | {"mime_type": str(media), "base64": str(data)}:
            return _attachment(f"data:{media};base64,{data}")
        case {"type": "file", "file": {"file_data": str(url)}} | {"type": "input_file", "file_data": str(url)}:
            return _attachment(url)
        case {"type": "compaction"}:  # it stands for turns that only the provider can read
            raise Unusable(Skip.KEPT_BY_PROVIDER)
    raise Unusable(Skip.NOT_PORTABLE if isinstance(part, dict) and "type" in part else Skip.INCOMPLETE)


def _text(text: str) -> Chat:
    if text in _WITHHELD:
        raise Unusable(Skip.NO_CONTENT)
    if _CUT.search(text):
        raise Unusable(Skip.INCOMPLETE)
    return {"type": "text", "text": text}


def _attachment(url: str) -> Chat:
    if not re.fullmatch(r"https?://\S+|data:[\w.+/-]+;base64,[\w+/=\s-]+", url):
        raise Unusable(Skip.INCOMPLETE)
    if url.startswith("data:application/pdf"):
        return {"type": "file", "file": {"file_data": url}}
    if url.startswith(("http", "data:image/")):
        return {"type": "image_url", "image_url": {"url": url}}
    raise Unusable(Skip.NOT_PORTABLE)
