"""From the bodies of a request and its response, in any API's form, to a LoggedRequest."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from bakeoff.config.chat_form import messages_from_chat, tool_call_from, tools_from_chat
from bakeoff.config.conversation import Message, Tool
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs.messages import Chat, in_chat_form
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable, text_of, time_of
from bakeoff.importers.logs.settings import settings_of
from bakeoff.importers.logs.usage import usage_facts


def parsed(value: Json) -> Json:
    """The JSON that a text holds, since loggers store a body either way. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def unpacked(cell: Json) -> Json:
    """Like `parsed`, and also for a list or a mapping that pandas wrote into a table as Python spells it."""
    if isinstance(value := parsed(cell), str) and value.startswith(("{'", "['", "[{'", "[[{'")):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return json.loads(json.dumps(ast.literal_eval(value)))
    return value


def is_request_body(body: Json) -> bool:
    return isinstance(body, dict) and ("messages" in body or "input" in body)


def from_bodies(request: Chat, response: Json, usage: Json = None, failed: bool = False, **facts: Any) -> LoggedRequest:
    """`facts` are fields that the record around the bodies gives, and `usage` is its counts. Raises Unusable."""
    if isinstance(request.get("extra_body"), dict):  # as a client was called, and not as it sent it
        request = {key: value for key, value in request.items() if key != "extra_body"} | request["extra_body"]
    body = response if isinstance(response, dict) else {}
    known = _facts(request, response, usage, facts)
    try:
        if failed or body.get("error") or body.get("status") == "failed":
            raise Unusable(Skip.FAILED)
        return _with_writes_for_an_hour(_read(request, response, known))
    except Unusable as why:
        why.model, why.trace = known["model"] or known["served_model"], known.get("trace", "")
        raise


def _facts(request: Chat, response: Json, usage: Json, around: dict[str, Any]) -> dict[str, Any]:
    """The record's word goes before that of the bodies, but a logger's estimate not before a provider's bill."""
    body = response if isinstance(response, dict) else {}
    counted = usage_facts(body.get("usage"), usage)
    tier = text_of(body.get("service_tier"), counted.get("service_tier"), around.get("service_tier"))
    from_body = {
        "model": text_of(request.get("model")),
        "served_model": text_of(body.get("model")),
        "response_id": text_of(body.get("id")),
        "time": time_of(body.get("created"), body.get("created_at")),
        "wire": "responses" if "input" in request else "anthropic" if "stop_reason" in body else "openai",
        "cut_off": _ending(response) in ("cut_off", "length", "max_tokens", "max_output_tokens"),
        "batched": tier == "batch",
    }
    known = from_body | counted | {name: value for name, value in around.items() if value not in (None, "")}
    if counted.get("is_billed"):
        known["cost_usd"] = counted["cost_usd"]
    if deployment := re.search(r"/openai/deployments/([\w.-]+)", text_of(around.get("address"))):
        known["model"] = deployment[1]  # Azure goes by that, whatever the body says
    return known | {"service_tier": tier}


def _read(request: Chat, response: Json, known: dict[str, Any]) -> LoggedRequest:
    model, is_responses = known["model"] or known["served_model"], known["wire"] == "responses"
    if "embedding" in model:
        raise Unusable(Skip.FOREIGN)
    if any(request.get(key) for key in ("previous_response_id", "conversation", "prompt")):
        raise Unusable(Skip.KEPT_BY_PROVIDER)
    messages, reply, tools = _messages(request, model), _reply(response), _tools(request, is_responses)
    settings, dropped = settings_of(request, model)
    found = LoggedRequest(
        messages=messages,
        reply=reply,
        tools=tools,
        tool_choice=_tool_choice(request.get("tool_choice") or request.get("function_call"), tools),
        response_format=_response_format(request, is_responses),
        settings=settings,
        dropped=dropped,
        **known,
    )
    # A table holds no NaN and no endless nesting.
    extras = [[one.extras, one.provider_data, [part.extras for part in one.parts]] for one in messages]
    data = [[[tool.parameters, tool.extras] for tool in tools], found.response_format, found.settings, extras]
    parse_json(json.dumps([[data, [parsed(call.arguments) for call in reply.tool_calls]]]))
    return found


def _with_writes_for_an_hour(request: LoggedRequest) -> LoggedRequest:
    """Few loggers keep the two kinds of write apart, but the request's marks may leave no doubt."""
    usage = request.usage
    if usage and usage.cache_write_tokens and not usage.cache_write_1h_tokens and request.cache_lifetimes == {"1h"}:
        return replace(request, usage=replace(usage, cache_write_1h_tokens=usage.cache_write_tokens))
    return request


def _messages(request: Chat, model: str) -> tuple[Message, ...]:
    items = request.get("messages", request.get("input"))
    if not items:
        raise Unusable(Skip.NO_CONTENT)
    system = request.get("system") or request.get("instructions")
    first = [{"role": "system", "content": system, "instructions": bool(request.get("instructions"))}] if system else []
    written = in_chat_form(first + ([{"role": "user", "content": items}] if isinstance(items, str) else items))
    for message in written:
        message.get("provider_data", {})["model"] = model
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
    if not calls and _ending(response) in ("tool_calls", "tool_call", "tool_use"):  # the logger lost them
        raise Unusable(Skip.INCOMPLETE)
    if not (calls or "".join(texts).strip()):
        raise Unusable(Skip.EMPTY)
    return Message("assistant", "\n".join(filter(None, texts)), tool_calls=calls)


def _ending(response: Json) -> str:
    match response:
        case {"choices": [last, *_]} | [*_, last] | last if isinstance(last, dict):
            return text_of(
                last.get("finish_reason"), last.get("stop_reason"), dig(last, "incomplete_details", "reason")
            )
    return ""


def _tools(request: Chat, is_responses: bool) -> tuple[Tool, ...]:
    written = request.get("tools") or request.get("functions") or []
    if any(tool.get("type") not in (None, "function") and "input_schema" not in tool for tool in written):
        raise Unusable(Skip.NOT_PORTABLE)
    tools = tools_from_chat(
        [_with_strict(tool.get("function") or tool, is_responses) | _mark(tool) for tool in written]
    )
    if not all(tool.name for tool in tools):
        raise Unusable(Skip.INCOMPLETE)
    return tools


def _mark(tool: Chat) -> Chat:
    return {"cache_control": tool["cache_control"]} if "cache_control" in tool else {}


def _with_strict(written: Chat, is_responses: bool) -> Chat:
    """Without it, the Responses API is strict where it can be, which null stands for. The others are not."""
    given = {key: value for key, value in written.items() if value is not None}
    return {"strict": None} | given if is_responses else given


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


def _response_format(request: Chat, is_responses: bool) -> Chat | None:
    nested = ((request.get(key) or {}).get("format") for key in ("text", "output_config"))
    written: Json = next(filter(None, [request.get("response_format"), request.get("output_format"), *nested]), None)
    match written:
        case {"json_schema": {"schema": dict()} as inner} | ({"schema": dict()} as inner):
            kept = {key: inner.get(key) for key in ("name", "description", "strict", "schema")}
            kept = _with_strict(kept, is_responses)
            return {"type": "json_schema", "json_schema": {"name": "reply"} | kept}
        case {"type": "json_object"}:
            return {"type": "json_object"}
        case None | {"type": "text"}:
            return None
    raise Unusable(Skip.INCOMPLETE)  # such as the name of the class that the schema was made from
