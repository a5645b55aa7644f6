"""OpenAI's chat format, which most providers and servers speak."""

from collections.abc import Sequence
from typing import Any

from bakeoff.config.chat_form import chat_messages
from bakeoff.config.conversation import Message
from bakeoff.config.lane import Lane
from bakeoff.config.providers import PROVIDERS
from bakeoff.harnesses.api.completion import Completion, Ending, amount, count, label
from bakeoff.store.records import Usage

PATH = "/chat/completions"

_ENDINGS: dict[str, Ending] = {"length": "cut_off", "content_filter": "refusal"}


def headers(lane: Lane, key: str | None) -> dict[str, str]:
    signed = {"authorization": f"Bearer {key}"} if key else {}
    return signed | ({"x-openrouter-metadata": "enabled"} if lane.provider == "openrouter" else {})


def pin(lane: Lane) -> dict[str, Any]:
    """Without `require_parameters`, a host at OpenRouter silently drops what it lacks."""
    wanted = {"only": lane.host, "quantizations": lane.quantization}
    chosen = {name: [value] for name, value in wanted.items() if value}
    return {"provider": chosen | {"allow_fallbacks": False, "require_parameters": True}} if chosen else {}


def body(lane: Lane, messages: Sequence[Message]) -> dict[str, Any]:
    preset = PROVIDERS.get(lane.provider or "")
    at_openrouter = lane.provider == "openrouter"
    return {
        "model": lane.model,
        "messages": chat_messages(messages),
        "temperature": lane.temperature,
        preset.token_limit_field if preset else "max_tokens": lane.max_tokens,
        "response_format": lane.response_format,
        "reasoning": {"effort": lane.effort} if lane.effort and at_openrouter else None,
        "reasoning_effort": None if at_openrouter else lane.effort,
        "stream": lane.stream,
        "stream_options": {"include_usage": True} if lane.stream else None,
        **pin(lane),
    }


def sent_effort(sent: dict[str, Any]) -> str | None:
    reasoning = sent.get("reasoning")
    return label(sent.get("reasoning_effort") or (isinstance(reasoning, dict) and reasoning.get("effort")))


def read(event: dict[str, Any], completion: Completion) -> None:
    """Take in a whole reply, or one event of a stream."""
    completion.error = event.get("error") or completion.error
    completion.name_model(event.get("model"), "response.model")
    completion.response_id = label(event.get("id")) or completion.response_id
    completion.host = _host(event) or completion.host
    for name in ("service_tier", "system_fingerprint"):
        if value := label(event.get(name)):
            completion.details[name] = value
    if isinstance(usage := event.get("usage"), dict):
        completion.usage = usage_of(usage) or completion.usage
        completion.billed_usd = billed_usd(usage)
    for choice in (event.get("choices") or [])[:1]:
        if not choice.get("index"):
            _read_choice(choice, completion)


def _read_choice(choice: dict[str, Any], completion: Completion) -> None:
    message = choice.get("delta") or choice.get("message") or {}
    content = message.get("content")
    for text in [part.get("text") for part in content] if isinstance(content, list) else [content]:
        completion.add_text(text)
    for n, call in enumerate(message.get("tool_calls") or []):
        function = call.get("function") or {}
        completion.add_tool_call(call.get("index", n), function.get("name"), function.get("arguments"))
    if message.get("reasoning") or message.get("reasoning_content") or message.get("reasoning_details"):
        completion.working = True
    if message.get("refusal"):
        completion.add_text(message["refusal"])
        completion.ending = "refusal"
    reason = choice.get("finish_reason")
    if reason in ("error", "insufficient_system_resource") or choice.get("error"):
        completion.error = choice.get("error") or completion.error or f"finish_reason: {reason}"
    elif (reason or "message" in choice) and completion.ending is None:
        completion.ending = _ENDINGS.get(reason or "", "done")


def _host(event: dict[str, Any]) -> str | None:
    if metadata := event.get("openrouter_metadata"):
        for endpoint in (metadata.get("endpoints") or {}).get("available") or []:
            if endpoint.get("selected"):
                return label(endpoint.get("provider"))
    return label(event.get("provider"))


def usage_of(usage: dict[str, Any]) -> Usage | None:
    prompt, output = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
    if not prompt and not output:
        return None
    cache = usage.get("prompt_tokens_details") or {}
    # Gemini leaves thinking out of completion_tokens, but bills it and counts it in the total.
    hidden = max(0, count(usage.get("total_tokens")) - prompt - output)
    return Usage(
        input_tokens=prompt,
        output_tokens=output + hidden,
        cache_read_tokens=count(cache.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")),
        cache_write_tokens=count(cache.get("cache_write_tokens")),
        reasoning_tokens=count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens")) or hidden,
    )


def billed_usd(usage: dict[str, Any]) -> float | None:
    """With the user's own key at OpenRouter, `cost` is only the gateway's fee."""
    cost = amount(usage.get("cost"))
    if cost is None or not usage.get("is_byok"):
        return cost
    upstream = amount((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    return None if upstream is None else cost + upstream
