"""The bodies of Bedrock's Converse API, brought into Anthropic's form, which has a place for all that they hold."""

import json

from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import Skip, Unusable

_SETTINGS = {"maxTokens": "max_tokens", "temperature": "temperature", "topP": "top_p", "stopSequences": "stop"}


def is_converse(request: Json) -> bool:
    """Its blocks have no type, but one key that names their kind."""
    match request:
        case {"messages": [{"content": [dict(block), *_]}, *_]}:
            return "type" not in block
    return False


def request_body(request: Chat) -> Chat:
    config, output = request.get("toolConfig") or {}, request.get("outputConfig") or {}
    own = {
        "system": _blocks(request.get("system") or []),
        "messages": [{"role": one["role"], "content": _blocks(one["content"])} for one in request["messages"]],
        "tools": _blocks(config.get("tools") or []),
        "tool_choice": next(({"type": kind, **rest} for kind, rest in (config.get("toolChoice") or {}).items()), None),
        "service_tier": dig(request, "serviceTier", "type"),
        "guardrailConfig": request.get("guardrailConfig"),
        "output_config": {"effort": output["effort"]} if output.get("effort") else None,
    }
    if wanted := dig(output, "textFormat", "structure", "jsonSchema"):
        own["response_format"] = wanted | {"schema": json.loads(wanted["schema"])}
    settings = {_SETTINGS.get(name, name): value for name, value in (request.get("inferenceConfig") or {}).items()}
    return own | settings | (request.get("additionalModelRequestFields") or {})


def response_body(response: Json) -> Json:
    if not (message := dig(response, "output", "message")):
        return None
    usage = response.get("usage") or {}
    for_an_hour = sum(one["inputTokens"] for one in usage.get("cacheDetails") or () if one["ttl"] == "1h")
    return {
        "role": "assistant",
        "content": _blocks(message["content"]),
        "stop_reason": response.get("stopReason"),
        "usage": {
            "input_tokens": usage.get("inputTokens"),
            "output_tokens": usage.get("outputTokens"),
            "cache_read_input_tokens": usage.get("cacheReadInputTokens", usage.get("cacheReadInputTokenCount", 0)),
            "cache_creation_input_tokens": usage.get("cacheWriteInputTokens", usage.get("cacheWriteInputTokenCount")),
            "cache_creation": {"ephemeral_1h_input_tokens": for_an_hour},
        },
    }


def _blocks(written: list[Chat]) -> list[Chat]:
    """A cache point is a block of its own here, and there a mark on the block before it."""
    blocks: list[Chat] = []
    for block in written:
        if "cachePoint" not in block:
            blocks.append(_block(block))
        elif blocks:
            blocks[-1]["cache_control"] = block["cachePoint"] | {"type": "ephemeral"}
    return blocks


def _block(written: Chat) -> Chat:
    match written:
        case {"text": str(text)} | {"guardContent": {"text": {"text": str(text)}}}:
            return {"type": "text", "text": text}
        case {"json": value}:
            return {"type": "text", "text": json.dumps(value, ensure_ascii=False)}
        case {"image": {"format": kind, "source": {"bytes": str(data)}}}:
            return {"type": "image", "source": {"media_type": f"image/{kind}", "data": data}}
        case {"document": {"format": "pdf", "source": {"bytes": str(data)}, "name": name}}:
            return {"type": "document", "title": name, "source": {"media_type": "application/pdf", "data": data}}
        case {"toolUse": use}:
            return {"type": "tool_use", "id": use["toolUseId"], "name": use["name"], "input": use.get("input")}
        case {"toolResult": {"toolUseId": call, "content": content, **rest}}:
            failed = rest.get("status") == "error"
            return {"type": "tool_result", "tool_use_id": call, "content": _blocks(content) or "", "is_error": failed}
        case {"reasoningContent": {"reasoningText": {"text": text, **rest}}}:
            return {"type": "thinking", "thinking": text, "signature": rest.get("signature")}
        case {"reasoningContent": {"redactedContent": data}}:
            return {"type": "redacted_thinking", "data": data}
        case {"toolSpec": {"inputSchema": {"json": schema}} as tool}:
            return dict(tool, input_schema=schema)
    raise Unusable(Skip.NOT_PORTABLE)
