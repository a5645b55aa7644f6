"""What each real API refuses in a request, and a request's conversation in one form for all three wires.

The rules are those of the vendors' SDK types and error messages. The chat wire has those of the model's maker too.
"""

import json
import re

from support.wire_replies import chat_reasoning, reasoning_item, thinking_block

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class Refused(Exception):
    pass


def need(condition, message):
    if not condition:
        raise Refused(message)


def _only(fields, names, where):
    extra = set(fields) - set(names.split())
    need(not extra, f"{where}: unknown fields {sorted(extra)}")


def _text(content):
    return content or "" if not isinstance(content, list) else "".join(part.get("text", "") for part in content)


def _call(call_id, name, arguments):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _anthropic_conversation(body):
    messages = [{"role": "system", "content": _text(body["system"])}] if body.get("system") else []
    for message in body["messages"]:
        blocks = message["content"] if isinstance(message["content"], list) else []
        results = [block for block in blocks if block["type"] == "tool_result"]
        messages += [
            {"role": "tool", "tool_call_id": result["tool_use_id"], "content": _text(result.get("content"))}
            for result in results
        ]
        calls = [_call(b["id"], b["name"], json.dumps(b["input"])) for b in blocks if b["type"] == "tool_use"]
        if not results or len(results) < len(blocks):
            messages.append({"role": message["role"], "content": _text(message["content"])})
            messages[-1] |= {"tool_calls": calls} if calls else {}
    return messages


def _responses_conversation(body):
    messages = []
    for item in body["input"]:
        if item.get("type") == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": ""})
            messages[-1].setdefault("tool_calls", []).append(_call(item["call_id"], item["name"], item["arguments"]))
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": _text(item["output"])})
        elif item.get("type") != "reasoning":
            messages.append({"role": item["role"], "content": _text(item["content"])})
    return messages


def conversation(wire, body):
    """In OpenAI's chat form, with each content as plain text."""
    if wire == "openai":
        return [message | {"content": _text(message.get("content"))} for message in body["messages"]]
    return _anthropic_conversation(body) if wire == "anthropic" else _responses_conversation(body)


def _check_calls(messages, id_pattern):
    """Each call has a valid id of its own, and its result straight after it."""
    seen, waiting = set(), []
    need(messages, "messages: at least one is required")
    for message in messages:
        if message["role"] == "tool":
            need(message.get("tool_call_id") in waiting, "a tool result must answer a call of the message before it")
            waiting.remove(message["tool_call_id"])
            continue
        need(not waiting, f"these calls have no result: {waiting}")
        for call in message.get("tool_calls", []):
            need(re.fullmatch(id_pattern, call["id"]), f"the call id {call['id']!r} must match {id_pattern}")
            need(call["id"] not in seen, f"call ids must be unique: {call['id']}")
            need(_NAME.fullmatch(call["function"]["name"]), "the name of a call must match ^[a-zA-Z0-9_-]+$")
            need(isinstance(json.loads(call["function"]["arguments"]), dict), "arguments must be a JSON object")
            seen.add(call["id"])
            waiting.append(call["id"])
    need(not waiting, f"these calls have no result: {waiting}")


def _check_tools(body, tools, schema_field, forced):
    names = [tool["name"] for tool in tools]
    need(body.get("tools") != [], "tools: must not be empty")
    need(all(map(_NAME.fullmatch, names)) and len(set(names)) == len(names), "tool names must be valid and unique")
    need(all(tool[schema_field]["type"] == "object" for tool in tools), "a tool's schema must be of type object")
    need(tools or not {"tool_choice", "parallel_tool_calls"} & set(body), "tool_choice is only allowed with tools")
    need(forced is None or forced in names, f"tool_choice names {forced}, which is not one of the tools")


def _schemas(schema):
    """It, and all that are inside it."""
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    inner = [*named, *schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])]
    return [schema, *(one for each in inner for one in _schemas(each))]


def _check_closed(schema, *, all_required):
    for one in _schemas(schema):
        if "properties" in one or one.get("type") == "object":
            need(one.get("additionalProperties") is False, "additionalProperties must be set to false")
            optional = set(one.get("properties", ())) - set(one.get("required", ()))
            need(not (all_required and optional), f"required must name every property: {sorted(optional)}")


def _check_openai_schemas(holders):
    for holder in holders:
        if holder.get("strict"):
            _check_closed(holder.get("parameters") or holder["schema"], all_required=True)


def _check_claude_schema(schema):
    _check_closed(schema, all_required=False)
    for one in _schemas(schema):
        refused = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems", "oneOf"} & set(one)
        need(not refused and one.get("minItems", 0) <= 1, f"schema: {sorted(refused) or 'minItems'} is not supported")


def check_chat(body, thoughts):
    model, choice = body["model"], body.get("tool_choice", "auto")
    is_mistral, messages = model.startswith("mistral"), body["messages"]
    need(all(tool["type"] == "function" for tool in body.get("tools", [])), "tools: type must be function")
    forced = None if choice in ("auto", "none", "required") else choice["function"]["name"]
    _check_tools(body, [tool["function"] for tool in body.get("tools", [])], "parameters", forced)
    if model.startswith("gpt-"):
        wanted = body.get("response_format", {}).get("json_schema", {})
        _check_openai_schemas([wanted, *(tool["function"] for tool in body.get("tools", []))])
    _check_calls(messages, "[a-zA-Z0-9]{9}" if is_mistral else ".{1,40}")
    need(not {"input", "system", "stop_sequences", "max_output_tokens"} & set(body), "unrecognized request argument")
    need(not (is_mistral and {"seed", "user", "stream_options"} & set(body)), "extra inputs are not permitted")
    unknown = {"frequency_penalty", "seed"} & set(body)
    need(not (model.startswith("gemini-") and unknown), f"unknown names {sorted(unknown)}: cannot find field")
    has_schema = body.get("response_format", {}).get("type") == "json_schema"
    need(not (model.startswith("deepseek") and has_schema), "this response_format type is unavailable now")
    need(not {"max_tokens", "max_completion_tokens"} <= set(body), "two limits on tokens cannot be set at once")
    for before, message in zip([{}, *messages], messages, strict=False):
        role, calls = message["role"], message.get("tool_calls")
        need(role in ("system", "developer", "user", "assistant", "tool"), f"invalid role {role}")
        need(role != "developer" or not re.match("mistral|deepseek", model), "unknown variant developer")
        _only(message, "role content name tool_calls tool_call_id reasoning_content reasoning_details", "message")
        need(message.get("content") is not None or calls, "content must be a string")
        need(calls != [], "tool_calls: must not be empty")
        parts = message["content"] if isinstance(message.get("content"), list) else []
        need(role == "user" or all(part["type"] == "text" for part in parts), "only a user's message may hold images")
        need(not (is_mistral and role == "user" and before.get("role") == "tool"), "unexpected role user after tool")
        if calls:
            of_message, of_call = chat_reasoning(thoughts.get(calls[0]["id"]), model)
            need(message | of_message == message and calls[0] | of_call == calls[0], "the reasoning must come back")
            need(not model.startswith("gemini-3") or "extra_content" in calls[0], "missing a thought_signature")
            need(not model.startswith("deepseek") or message.get("reasoning_content"), "missing reasoning_content")


def check_anthropic(body, thoughts):
    fields = "model messages system max_tokens temperature top_p top_k stop_sequences stream tools tool_choice "
    _only(body, fields + "thinking output_config metadata service_tier speed cache_control inference_geo", "body")
    need(isinstance(body["max_tokens"], int), "max_tokens: must be an integer")
    need(0 <= body.get("temperature", 1) <= 1, "temperature: range: 0..1")
    need(isinstance(body.get("stop_sequences", []), list), "stop_sequences: must be a list")
    need(all(stop.strip() for stop in body.get("stop_sequences", [])), "a stop sequence must not be white space")
    choice = body.get("tool_choice", {"type": "auto"})
    need(choice["type"] in ("auto", "none", "any", "tool"), "tool_choice: invalid type")
    _only(choice, "type" if choice["type"] == "none" else "type name disable_parallel_tool_use", "tool_choice")
    thinks = body.get("thinking", {}).get("type")
    need(thinks != "enabled" or choice["type"] in ("auto", "none"), "thinking may not be enabled with a forced tool")
    need(thinks in (None, "disabled") or body.get("temperature", 1) == 1, "with thinking, temperature may only be 1")
    is_older = re.search(r"claude-\w+-4-[015]\b", body["model"])
    need(thinks != "adaptive" or not is_older, "adaptive thinking is not supported on this model")
    takes_effort = not is_older or "opus-4-5" in body["model"]
    need(takes_effort or "effort" not in body.get("output_config", {}), "this model does not support effort")
    need(thinks != "enabled" or 1024 <= body["thinking"]["budget_tokens"] < body["max_tokens"], "invalid budget_tokens")
    _check_tools(body, body.get("tools", []), "input_schema", choice["name"] if choice["type"] == "tool" else None)
    for tool in body.get("tools", []):
        _only(tool, "name description input_schema strict cache_control", "tool")
        if tool.get("strict"):
            _check_claude_schema(tool["input_schema"])
    if wanted := body.get("output_config", {}).get("format"):
        need(wanted.keys() == {"type", "schema"} and wanted["type"] == "json_schema", "format: must be a json_schema")
        _check_claude_schema(wanted["schema"])
    awaited = set()
    for message in body["messages"]:
        _only(message, "role content", "message")
        roles = ("user", "assistant", *(["system"] if re.search(r"claude-\w+-(4-8|5)", body["model"]) else []))
        need(message["role"] in roles, f"unexpected role {message['role']}")
        content = message["content"]
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        need(blocks and all(b["text"].strip() for b in blocks if b["type"] == "text"), "text must not be blank")
        need({b.get("tool_use_id") for b in blocks[: len(awaited)]} == awaited, "all tool_result blocks come first")
        need(all(b.get("content") for b in blocks if b.get("is_error")), "content cannot be empty if is_error is true")
        need(all(b == thinking_block(b["thinking"]) for b in blocks if b["type"] == "thinking"), "invalid signature")
        awaited = {block["id"] for block in blocks if block["type"] == "tool_use"}
        for call_id in awaited & thoughts.keys():
            need(blocks[0] == thinking_block(thoughts[call_id]), "expected the thinking block first, unchanged")
    _check_calls(conversation("anthropic", body), "[a-zA-Z0-9_-]+")


def check_responses(body, thoughts):
    fields = "model input instructions max_output_tokens temperature top_p top_logprobs stream tools tool_choice text "
    fields += "parallel_tool_calls reasoning store include metadata service_tier user provider truncation"
    _only(body, fields, "body")
    choice, tools = body.get("tool_choice", "auto"), body.get("tools", [])
    _check_tools(body, tools, "parameters", None if choice in ("auto", "none", "required") else choice["name"])
    need(all(tool["type"] == "function" for tool in tools), "a tool needs a type")
    wanted = body.get("text", {}).get("format", {})
    need(wanted.get("type") != "json_schema" or {"name", "schema"} <= set(wanted), "text.format needs name and schema")
    _check_openai_schemas([wanted, *tools])
    for n, item in enumerate(body["input"]):
        need("tool_calls" not in item and item.get("role") != "tool", "input: this is the chat format")
        inputs = ("input_text", "input_image", "input_file")
        kinds = ("output_text", "refusal") if item.get("role") == "assistant" else inputs
        parts = item["content"] if isinstance(item.get("content"), list) else []
        need(all(part["type"] in kinds for part in parts), f"a part's type must be one of {kinds}")
        if item.get("type") == "reasoning":
            need(item.get("encrypted_content", "").startswith("signed:"), f"item {item.get('id')} not found")
            need(body["input"][n + 1].get("id"), "reasoning was provided without its required following item")
        if item.get("type") == "function_call" and item["call_id"] in thoughts:
            need(reasoning_item(thoughts[item["call_id"]]) in body["input"][:n], "the call lacks its reasoning item")
    _check_calls(conversation("responses", body), ".{1,64}")


def refusal(wire, body, thoughts):
    """Why the API would answer 400, or None. `thoughts` has, by call id, the thinking that came with that call."""
    try:
        {"openai": check_chat, "anthropic": check_anthropic, "responses": check_responses}[wire](body, thoughts)
    except Refused as refused:
        return str(refused)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        return f"a field is missing or of the wrong type: {error!r}"
    return None
