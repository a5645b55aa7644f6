"""From the bodies of a request and its response, in any API's form, to a LoggedRequest."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from bakeoff.config.chat_form import messages_from_chat, tool_call_from, tools_from_chat
from bakeoff.config.conversation import Message, Tool
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs.messages import Chat, in_chat_form
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable, text_of, time_of
from bakeoff.importers.logs.usage import usage_facts

_SETTINGS = {
    "temperature": int | float, "top_p": int | float, "max_tokens": int, "seed": int, "stop": str | list[str],
    "frequency_penalty": int | float, "presence_penalty": int | float, "parallel_tool_calls": bool,
    "reasoning_effort": str,
}  # fmt: skip
_SPELLINGS = {"max_completion_tokens": "max_tokens", "max_output_tokens": "max_tokens", "stop_sequences": "stop"}
_OWN_SETTINGS = ("thinking", "logit_bias", "top_k", "verbosity")
# Read by name below, or of no effect on the reply.
_ACCOUNTED_FOR = (
    "model", "messages", "input", "system", "instructions", "tools", "functions", "tool_choice", "function_call",
    "response_format", "text", "output_config", "output_format", "reasoning", "stream", "stream_options", "user",
    "metadata", "store", "include", "safety_identifier", "prompt_cache_key", "timeout", "max_retries", "api_key",
    "headers", "extra_headers",
)  # fmt: skip


def parsed(value: Json) -> Json:
    """The JSON that a text holds, since loggers store a body either way. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def is_request_body(body: Json) -> bool:
    return isinstance(body, dict) and ("messages" in body or "input" in body)


def from_bodies(request: Chat, response: Json, usage: Json = None, **facts: Any) -> LoggedRequest:
    """`facts` are fields that the record around the bodies gives, and `usage` is its counts. Raises Unusable."""
    body = response if isinstance(response, dict) else {}
    if body.get("error") or body.get("status") == "failed":
        raise Unusable(Skip.FAILED)
    if "embedding" in str(request.get("model")):
        raise Unusable(Skip.FOREIGN)
    if any(request.get(key) for key in ("previous_response_id", "conversation", "prompt")):
        raise Unusable(Skip.KEPT_BY_PROVIDER)
    messages, reply, tools = _messages(request), _reply(response), _tools(request)
    given = {key: value for key, value in request.items() if value not in (None, [], {}, "")}
    from_body: dict[str, Any] = {
        "model": text_of(request.get("model")),
        "served_model": text_of(body.get("model")),
        "response_id": text_of(body.get("id")),
        "time": time_of(body.get("created"), body.get("created_at")),
        "wire": "responses" if "input" in request else "anthropic" if "stop_reason" in body else "openai",
        "cut_off": _is_cut_off(response),
        **usage_facts(body.get("usage"), usage),
    }
    tier = text_of(body.get("service_tier"), from_body.get("service_tier"), facts.pop("service_tier", None))
    from_body |= {"service_tier": tier, "batched": tier == "batch"}
    if from_body.get("is_billed"):
        facts.pop("cost_usd", None)
    known = (*_SETTINGS, *_SPELLINGS, *_OWN_SETTINGS, *_ACCOUNTED_FOR)
    found = LoggedRequest(
        messages=messages,
        reply=reply,
        tools=tools,
        tool_choice=_tool_choice(request.get("tool_choice") or request.get("function_call"), tools),
        response_format=_response_format(request),
        settings=_settings(given),
        own_settings={key: given[key] for key in _OWN_SETTINGS if key in given},
        dropped=tuple(key for key in given if key not in known),
        **from_body | {name: value for name, value in facts.items() if value not in (None, "")},
    )
    # A table holds no NaN and no endless nesting.
    data = [[tool.parameters for tool in tools], found.response_format, found.settings, found.own_settings]
    parse_json(json.dumps([[data, [parsed(call.arguments) for call in reply.tool_calls]]]))
    return found


def _messages(request: Chat) -> tuple[Message, ...]:
    items = request.get("messages", request.get("input"))
    if not items:
        raise Unusable(Skip.NO_CONTENT)
    system = request.get("system") or request.get("instructions")
    first = [{"role": "system", "content": system}] if system else []
    written = in_chat_form(first + ([{"role": "user", "content": items}] if isinstance(items, str) else items))
    try:
        messages = messages_from_chat(written)
    except ValueError:  # such as a result whose call is gone
        raise Unusable(Skip.INCOMPLETE) from None
    if not any(message.role == "user" and (message.content.strip() or message.attachments) for message in messages):
        raise Unusable(Skip.NO_USER)
    return messages


def _reply(response: Json) -> Message:
    match response:
        case {"choices": [first, *_]}:
            items = [{"role": "assistant"} | first["message"]]
        case {"output": list(items)} | list(items):
            pass
        case {"role": _} | {"type": _}:
            items = [response]
        case {"content": _} | {"tool_calls": _}:
            items = [{"role": "assistant"} | response]
        case str():
            items = [{"role": "assistant", "content": response}]
        case _:
            items = []
    said = in_chat_form(items)
    texts = [part.get("text") for message in said for part in message["content"] or ()]
    if None in texts:
        raise Unusable(Skip.NOT_PORTABLE)
    calls = tuple(tool_call_from(call) for message in said for call in message["tool_calls"])
    if not all(isinstance(parsed(call.arguments), dict) for call in calls):
        raise Unusable(Skip.BROKEN_CALL)
    if not (calls or "".join(texts).strip()):
        raise Unusable(Skip.EMPTY)
    return Message("assistant", "\n".join(filter(None, texts)), tool_calls=calls)


def _is_cut_off(response: Json) -> bool:
    match response:
        case {"choices": [last, *_]} | [*_, last] | last if isinstance(last, dict):
            reasons = last.get("finish_reason"), last.get("stop_reason"), dig(last, "incomplete_details", "reason")
            return any(reason in ("length", "max_tokens", "max_output_tokens") for reason in reasons)
    return False


def _tools(request: Chat) -> tuple[Tool, ...]:
    written = request.get("tools") or request.get("functions") or []
    if any(tool.get("type") not in (None, "function") and "input_schema" not in tool for tool in written):
        raise Unusable(Skip.NOT_PORTABLE)
    tools = tools_from_chat(written)
    if not all(tool.name for tool in tools):
        raise Unusable(Skip.INCOMPLETE)
    return tools


def _tool_choice(written: Json, tools: tuple[Tool, ...]) -> Json:
    if not (written and tools):
        return None
    match written:
        case "auto" | "none" | "required":
            return written
        case {"type": "auto" | "none" | "any" as kind}:
            return "required" if kind == "any" else kind
        case {"function": {"name": name}} | {"name": name} if name in [tool.name for tool in tools]:
            return {"type": "function", "function": {"name": name}}
    raise Unusable(Skip.NOT_PORTABLE)


def _response_format(request: Chat) -> Chat | None:
    nested = ((request.get(key) or {}).get("format") for key in ("text", "output_config"))
    written: Json = next(filter(None, [request.get("response_format"), request.get("output_format"), *nested]), None)
    match written:
        case {"json_schema": {"schema": dict()} as inner} | ({"schema": dict()} as inner):
            kept = {
                key: inner[key] for key in ("name", "description", "strict", "schema") if inner.get(key) is not None
            }
            return {"type": "json_schema", "json_schema": {"name": "reply"} | kept}
        case {"type": "json_object"}:
            return {"type": "json_object"}
        case None | {"type": "text"}:
            return None
    raise Unusable(Skip.INCOMPLETE)  # such as the name of the class that the schema was made from


def _settings(given: Chat) -> Chat:
    named = {_SPELLINGS.get(key, key): value for key, value in given.items()}
    for key in "reasoning", "output_config":
        if effort := named.get(key, {}).get("effort"):
            named["reasoning_effort"] = effort
    if isinstance(choice := named.get("tool_choice"), dict) and choice.get("disable_parallel_tool_use"):
        named["parallel_tool_calls"] = False
    # Some loggers write every value as text.
    return {key: msgspec.convert(named[key], kind, strict=False) for key, kind in _SETTINGS.items() if key in named}
