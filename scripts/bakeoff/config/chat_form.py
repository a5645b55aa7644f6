"""OpenAI's chat form, in which users write conversations and tools, and in which checks are given them."""

import json
import re
from collections.abc import Collection, Mapping, Sequence

from bakeoff.config.conversation import TYPED_NULL, Attachment, Message, Part, Piece, Role, Tool, ToolCall
from bakeoff.config.options import Json
from bakeoff.config.text import suggestion

PDF = "application/pdf"

_ROLES: dict[str, Role] = {
    "system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"
}  # fmt: skip
_KEYS = ("role", "content", "tool_calls", "tool_call_id")
# What APIs and gateways add to the form. Each goes to the providers that know it.
CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")
_OF_A_MESSAGE = ("cache_control", "name", "is_error", "instructions", TYPED_NULL)
_OF_A_PART = (*CACHE_MARKS, "detail", "document")
_OF_A_TOOL = ("cache_control", "input_examples")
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
    text, attachments, parts = _content(content, role)
    call_id = str(written.get("tool_call_id") or "") if role == "tool" else None
    extras = _extras(written, _OF_A_MESSAGE)
    if role == "tool":  # libraries repeat the tool's name, which no API reads
        extras.pop("name", None)
    if str(written["role"]).strip().lower() == "developer":
        extras["role"] = "developer"
    if not isinstance(own := written.get("provider_data"), dict | None):
        raise ValueError("provider_data must be a mapping, as an import writes it")
    return Message(
        role,
        text or written.get("refusal") or "",
        attachments,
        tuple(map(tool_call_from, calls)),
        call_id,
        provider_data=own,
        parts=parts,
        extras=extras or None,
    )


def _extras(written: Mapping[str, Json], names: Collection[str]) -> dict[str, Json]:
    return {name: written[name] for name in names if written.get(name)}


def _content(content: Json, role: Role) -> tuple[str, tuple[Attachment, ...], tuple[Part, ...]]:
    if content is None or isinstance(content, str):
        return content or "", (), ()
    if not (isinstance(content, list) and content and all(isinstance(p, dict) and "type" in p for p in content)):
        if role != "tool":
            raise ValueError("content must be text, or a list of parts that each have a type")
        return json.dumps(content, ensure_ascii=False), (), ()
    texts, attachments, parts = [], [], []
    for part in content:
        image = part["image_url"] if isinstance(part.get("image_url"), dict) else {}
        extras = _extras(part | image, _OF_A_PART) or None
        if part["type"] in ("text", "refusal"):
            texts.append(str(part.get(part["type"], "")))
            parts.append(Part(len(texts[-1]), extras))
        else:
            attachments.append(_attachment(part))
            parts.append(Part(None, extras))
    is_one_text = len(parts) == len(texts) == 1 and not parts[0].extras
    return "\n".join(texts), tuple(attachments), () if is_one_text else tuple(parts)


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
        # A `strict` of null leaves it to the API, and the Responses API is then strict where the schema allows.
        extras = _extras(one | function, _OF_A_TOOL) | ({"strict": None} if function.get("strict", 0) is None else {})
        description, strict = str(function.get("description") or ""), bool(function.get("strict"))
        tools[name] = Tool(name, description, parameters, strict, extras or None)
    return tuple(tools.values())


def chat_message(message: Message) -> dict[str, Json]:
    """One message in OpenAI's chat form, with all its text as one."""
    content: Json = message.content
    if message.attachments:
        content = [{"type": "text", "text": content}, *(_chat_part((one, {})) for one in message.attachments)]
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


def chat_content(message: Message, known: Collection[str]) -> Json:
    """Part by part, with those of their extras that are `known`. A lone text stays a text."""
    pieces = [(piece, _extras(extras, known)) for piece, extras in message.pieces()]
    is_plain = len(pieces) < 2 and all(isinstance(piece, str) and not extras for piece, extras in pieces)
    return message.content if is_plain else list(map(_chat_part, pieces))


def _chat_part(piece: Piece) -> dict[str, Json]:
    held, extras = piece
    if isinstance(held, str):
        return {"type": "text", "text": held, **extras}
    url = held.url or f"data:{held.media_type};base64,{held.base64}"
    others = {name: value for name, value in extras.items() if name != "detail"}
    if held.media_type == PDF:
        return {"type": "file", "file": {"filename": held.name, "file_data": url}, **extras}
    return {"type": "image_url", "image_url": {"url": url, **_extras(extras, ["detail"])}, **others}


def written_message(message: Message) -> dict[str, Json]:
    """A message with all that is known of it, as `messages_from_chat` reads it back."""
    content = {"content": chat_content(message, _OF_A_PART)} if message.parts else {}
    own = {"provider_data": message.provider_data} if message.provider_data else {}
    extras: dict[str, Json] = message.extras or {}
    return chat_message(message) | content | extras | own


def written_tool(tool: Tool) -> dict[str, Json]:
    """A tool as `tools_from_chat` reads it back."""
    given = {"name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": tool.strict}
    return {"type": "function", "function": {key: value for key, value in given.items() if value} | (tool.extras or {})}
