"""OpenAI's chat form, in which users write conversations and tools, and in which checks are given them."""

import json
import re
from collections.abc import Sequence

from bakeoff.config.conversation import Attachment, Message, Role, Tool, ToolCall
from bakeoff.config.options import Json
from bakeoff.config.text import suggestion

PDF = "application/pdf"

_ROLES: dict[str, Role] = {
    "system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"
}  # fmt: skip
_KEYS = ("role", "content", "tool_calls", "tool_call_id")
_DATA_URL = re.compile(r"data:([\w.+/-]+);base64,(.*)", re.DOTALL)


def messages_from_chat(written: Json) -> tuple[Message, ...]:
    """Reads a list of messages. Raises ValueError, saying which one is at fault and why."""
    if not isinstance(written, list):
        raise ValueError("must be a list of messages, each with a role and a content")
    messages: list[Message] = []
    unanswered: list[str] = []
    for n, one in enumerate(written, 1):
        try:
            message = _message(one)
            if message.role == "tool":
                if message.tool_call_id not in unanswered:
                    raise ValueError("its tool_call_id names no open call of the assistant's message before it")
                unanswered.remove(message.tool_call_id)
            elif unanswered:
                raise ValueError(f'a tool message must first give the result of the call "{unanswered[0]}"')
        except ValueError as error:
            raise ValueError(f"message {n}: {error}") from None
        unanswered += [call.id for call in message.tool_calls]
        messages.append(message)
    if unanswered:
        raise ValueError(f'the call "{unanswered[0]}" has no result. Add its tool message, or remove the call')
    return tuple(messages)


def _message(written: Json) -> Message:
    if not isinstance(written, dict):
        raise ValueError("must be a mapping with a role and a content")
    # Libraries add keys of their own, so only one that looks like a slip is refused.
    for key in written.keys() - set(_KEYS):
        if (hint := suggestion(key, set(_KEYS) - written.keys())) and written[key] is not None:
            raise ValueError(f'unknown key "{key}"{hint}')
    if (role := _ROLES.get(str(written.get("role")).strip().lower())) is None:
        raise ValueError(f'the role "{written.get("role")}" is not one of system, user, assistant, tool')
    calls = written.get("tool_calls") or []
    if not isinstance(calls, list) or (calls and role != "assistant"):
        raise ValueError("tool_calls must be a list, in a message of the assistant")
    content = written.get("content")
    if content is None and "content" not in written and not calls:
        raise ValueError('"content" is missing')
    text, attachments = _content(content, role)
    call_id = str(written.get("tool_call_id") or "") if role == "tool" else None
    return Message(role, text or written.get("refusal") or "", attachments, tuple(map(tool_call_from, calls)), call_id)


def _content(content: Json, role: Role) -> tuple[str, tuple[Attachment, ...]]:
    if content is None or isinstance(content, str):
        return content or "", ()
    if not (isinstance(content, list) and content and all(isinstance(p, dict) and "type" in p for p in content)):
        if role != "tool":
            raise ValueError("content must be text, or a list of parts that each have a type")
        return json.dumps(content, ensure_ascii=False), ()
    texts = [str(part.get(part["type"], "")) for part in content if part["type"] in ("text", "refusal")]
    return "\n".join(texts), tuple(_attachment(part) for part in content if part["type"] not in ("text", "refusal"))


def _attachment(part: dict[str, Json]) -> Attachment:
    match part:
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            name = "image"
        case {"type": "file", "file": {"file_data": str(url), **rest}} if _DATA_URL.fullmatch(url):
            name = str(rest.get("filename") or "file.pdf")
        case _:
            raise ValueError(f'a part of the type "{part["type"]}" cannot be sent. Text, images and PDFs can')
    inline = _DATA_URL.fullmatch(url)
    return Attachment(name, inline[1], inline[2]) if inline else Attachment(name, "image/*", url=url)


def tool_call_from(written: Json) -> ToolCall:
    """Reads OpenAI's form of a call, or the plain {name, arguments}. Raises ValueError."""
    function = written.get("function", written) if isinstance(written, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise ValueError("a tool call must have a name and arguments")
    arguments = function.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(str(written.get("id") or ""), function["name"], text)


def tools_from_chat(written: Json) -> tuple[Tool, ...]:
    """Reads a list of tools in OpenAI's form, its flat form, or Anthropic's. Raises ValueError."""
    if not isinstance(written, list):
        raise ValueError("must be a list of tools, each with a name and parameters")
    tools: dict[str, Tool] = {}
    for n, one in enumerate(written, 1):
        function = one.get("function", one) if isinstance(one, dict) else None
        if not isinstance(function, dict) or not isinstance(name := function.get("name"), str):
            raise ValueError(f"tool {n} has no name. Only functions can be offered to every lane")
        parameters = function.get("parameters", function.get("input_schema"))
        if not isinstance(parameters, dict | None):
            raise ValueError(f'the parameters of "{name}" must be a JSON Schema')
        if name in tools:
            raise ValueError(f'two tools are called "{name}". Remove one')
        tools[name] = Tool(name, str(function.get("description") or ""), parameters, bool(function.get("strict")))
    return tuple(tools.values())


def chat_message(message: Message) -> dict[str, Json]:
    """One message in OpenAI's chat form."""
    content: Json = message.content
    if message.attachments:
        content = [{"type": "text", "text": content}, *map(_chat_part, message.attachments)]
    if message.tool_calls:
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
        return {"role": message.role, "content": content or None, "tool_calls": calls}
    answered = {"tool_call_id": message.tool_call_id} if message.role == "tool" else {}
    return {"role": message.role, "content": content, **answered}


def chat_messages(messages: Sequence[Message]) -> list[dict[str, Json]]:
    return [chat_message(message) for message in messages]


def _chat_part(attachment: Attachment) -> dict[str, Json]:
    url = attachment.url or f"data:{attachment.media_type};base64,{attachment.base64}"
    if attachment.media_type == PDF:
        return {"type": "file", "file": {"filename": attachment.name, "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}
