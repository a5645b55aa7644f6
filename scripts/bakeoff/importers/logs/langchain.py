"""LangChain's own messages and results, which several tracing products store as they get them."""

from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import text_of
from bakeoff.importers.logs.usage import counts


def is_batch(messages: Json) -> bool:
    """A chat model is given a list of conversations, and each has a record of its own."""
    return isinstance(messages, list) and bool(messages) and isinstance(messages[0], list)


def request_body(batch: Json, parameters: Json) -> Chat:
    """`parameters` are the model's `invocation_params`."""
    given = dict(parameters or {})
    model = text_of(*map(given.get, ("model", "model_name", "model_id", "azure_deployment", "deployment_name")))
    return given | (given.get("model_kwargs") or {}) | {"model": model, "messages": list(map(_message, batch[0]))}


def response_body(result: Json) -> Json:
    """An `LLMResult` in the form of OpenAI's reply."""
    if not dig(result, "generations"):
        return None
    generation = result["generations"][0][0]
    message = _message(generation["message"])
    about = (result.get("llm_output") or {}) | (message.get("response_metadata") or {})
    reason = about.get("finish_reason") or about.get("stop_reason")
    return {
        "id": about.get("id"),
        "model": about.get("model_name") or about.get("model"),
        "service_tier": about.get("service_tier"),
        "choices": [{"message": message, "finish_reason": reason}],
        "usage": usage(message.get("usage_metadata")) or about.get("token_usage") or about.get("usage"),
    }


def usage(metadata: Json) -> Chat | None:
    """From a message's `usage_metadata`, which has the writes to a cache either as one count or by their lifetime."""
    if not isinstance(metadata, dict):
        return None
    cache = metadata.get("input_token_details") or {}
    by_lifetime = [cache.get(f"ephemeral_{lifetime}_input_tokens") or 0 for lifetime in ("5m", "1h")]
    return counts(
        metadata.get("input_tokens"),
        metadata.get("output_tokens"),
        read=next((count for name, count in cache.items() if name.endswith("cache_read")), None),
        written=cache.get("cache_creation") or sum(by_lifetime),
        for_an_hour=by_lifetime[1],
        reasoning=dig(metadata, "output_token_details", "reasoning"),
    )


def _message(written: Chat) -> Chat:
    """It is stored as its fields, or as the class that makes it with those."""
    fields = dict(written.get("kwargs") or written.get("data") or written)
    kind = written["id"][-1] if "kwargs" in written else written.get("type") or fields["role"]
    role = fields.get("role") or kind.lower().removesuffix("chunk").removesuffix("message")
    calls = [*(fields.get("tool_calls") or ()), *(fields.get("invalid_tool_calls") or ())]
    return fields | {
        "type": "message",
        "role": role,
        "tool_calls": calls or dig(fields, "additional_kwargs", "tool_calls"),
        "is_error": fields.get("status") == "error",
    }
