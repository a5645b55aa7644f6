"""Messages as OpenAI's two APIs, Anthropic's and OpenTelemetry write them, brought into OpenAI's chat form."""

import json
import re

from bakeoff.config.options import Json
from bakeoff.importers.logs.request import Skip, Unusable

Chat = dict[str, Json]

_ROLES = {"model": "assistant", "ai": "assistant", "human": "user", "function": "tool"}
_TEXT = ("text", "input_text", "output_text", "refusal")
_THINKING = ("thinking", "redacted_thinking", "reasoning")
# What loggers put in the place of content.
_WITHHELD = ("redacted-by-litellm", "__REDACTED__")
_CUT = re.compile(r"litellm_truncated|@@@langfuseMedia:")


def in_chat_form(items: Json) -> list[Chat]:
    """A list of messages, or of the Responses API's items. Raises Unusable."""
    messages: list[Chat] = []
    for item in items:
        if not isinstance(item, dict):
            raise Unusable(Skip.INCOMPLETE)
        kind = item.get("type") or "message"
        if kind == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None, "tool_calls": []})
            messages[-1]["tool_calls"].append(_call(item.get("call_id"), item["name"], item.get("arguments")))
        elif kind == "function_call_output":
            messages.append(_result(item.get("call_id"), item.get("output")))
        elif "role" in item:
            messages += _message(item)
        elif kind not in _THINKING:
            reasons = {"item_reference": Skip.KEPT_BY_PROVIDER, "message": Skip.INCOMPLETE}
            raise Unusable(reasons.get(kind, Skip.NOT_PORTABLE))
    return messages


def _message(item: Chat) -> list[Chat]:
    """Tool results, which some APIs put inside a user's message, come first as messages of their own."""
    role = _ROLES.get(written := str(item["role"]).lower(), written)
    if role == "tool" and "parts" not in item:
        return [_result(item.get("tool_call_id") or item.get("name"), item.get("content"))]
    content = item["parts"] if "parts" in item else item.get("content") or item.get("refusal")
    if item.get("parts") == [] and role != "assistant":
        raise Unusable(Skip.INCOMPLETE)
    calls = [_chat_call(call) for call in item.get("tool_calls") or ()]
    if legacy := item.get("function_call"):
        calls.append(_call(legacy["name"], legacy["name"], legacy.get("arguments")))
    results, parts = [], []
    written_parts: list[Json] = content if isinstance(content, list) else [content or ""]
    for part in written_parts:
        match part:
            case {"type": "tool_use" | "tool_call"}:
                calls.append(_call(part.get("id"), part["name"], part.get("input", part.get("arguments"))))
            case {"type": "tool_result"}:
                results.append(_result(part.get("tool_use_id"), part.get("content")))
            case {"type": "tool_call_response"}:
                results.append(_result(part.get("id"), part.get("response", part.get("result"))))
            case {"type": kind} if kind in _THINKING:
                pass
            case _:
                parts.append(_part(part))
    own = [{"role": role, "content": parts or None, "tool_calls": calls}]
    return results + own if parts or calls or not results else results


def _chat_call(call: Chat) -> Chat:
    if call.get("type") not in (None, "function"):
        raise Unusable(Skip.NOT_PORTABLE)
    function = call.get("function") or call
    return _call(call.get("id"), function["name"], function.get("arguments"))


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
    match part:
        case str():
            return _text(part)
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
        case {"type": "blob", "mime_type": str(media), "content": str(data)}:
            return _attachment(f"data:{media};base64,{data}")
        case {"type": "file", "file": {"file_data": str(url)}} | {"type": "input_file", "file_data": str(url)}:
            return _attachment(url)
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
