"""A logged request's settings: those that any model can be sent, and those that only the logged one can."""

import msgspec

from bakeoff.config.claude import Claude
from bakeoff.harnesses.api.completion import dig
from bakeoff.harnesses.api.settings import ONLY_FOR
from bakeoff.importers.logs.messages import Chat

_SHARED = {
    "temperature": int | float, "top_p": int | float, "max_tokens": int, "seed": int, "stop": str | list[str],
    "frequency_penalty": int | float, "presence_penalty": int | float, "parallel_tool_calls": bool,
    "reasoning_effort": str, "cache_control": dict,
}  # fmt: skip
_SPELLINGS = {"max_completion_tokens": "max_tokens", "max_output_tokens": "max_tokens", "stop_sequences": "stop"}
# A logger's list of parameters can hold a cloud's credentials, so only fields that are known are kept.
_OWN = (
    "thinking", "reasoning", "logit_bias", "logprobs", "top_logprobs", "top_k", "min_p", "repetition_penalty",
    "verbosity", "prediction", "truncation", "max_tool_calls", "service_tier", "speed", "inference_geo",
    "prompt_cache_options", "prompt_cache_retention", "chat_template_kwargs", "enable_thinking", "thinking_budget",
    "reasoning_format",
)  # fmt: skip
# Read by name, or of no effect on the reply.
_ACCOUNTED_FOR = (
    "model", "messages", "input", "system", "instructions", "tools", "functions", "tool_choice", "function_call",
    "response_format", "text", "output_config", "output_format", "stream", "stream_options", "user", "metadata",
    "store", "include", "safety_identifier", "prompt_cache_key", "timeout", "max_retries", "api_key", "headers",
    "extra_headers", "anthropic_version",
)  # fmt: skip
_OF_LANGCHAIN = ("_type", "model_name", "model_id", "model_kwargs", "streaming", "default_request_timeout")
# What is the request's own, where a logger mixes that with fields of its own.
REQUEST_FIELDS = frozenset(
    {*_SHARED, *_SPELLINGS, *_OWN, *_ACCOUNTED_FOR, "n", "extra_body", "previous_response_id", "conversation"}
)


def settings_of(request: Chat, model: str) -> tuple[Chat, tuple[str, ...]]:
    """A case's `settings` for the request, and the names of the fields that are not sent again."""
    given = {key: value for key, value in request.items() if value not in (None, [], {}, "")}
    named = {_SPELLINGS.get(key, key): value for key, value in given.items()}
    own = {key: given[key] for key in _OWN if key in given}
    if verbosity := dig(given, "text", "verbosity"):
        own["verbosity"] = verbosity
    if effort := dig(own, "reasoning", "effort"):
        named["reasoning_effort"] = effort
        if rest := {key: value for key, value in own.pop("reasoning").items() if key != "effort" and value is not None}:
            own["reasoning"] = rest
    if effort := dig(given, "output_config", "effort"):
        own.setdefault("thinking", None)  # or else the effort would turn it on
        (named if _thinks(own["thinking"], model) else own)["reasoning_effort"] = effort
    if dig(given, "tool_choice", "disable_parallel_tool_use"):
        named["parallel_tool_calls"] = False
    # Some loggers write every value as text.
    shared = {key: msgspec.convert(named[key], kind, strict=False) for key, kind in _SHARED.items() if key in named}
    if "max_completion_tokens" in given:  # a deployment or a gateway may know no other spelling
        own["max_completion_tokens"] = shared["max_tokens"]
    known = (*_SHARED, *_SPELLINGS, *_OWN, *_ACCOUNTED_FOR, *_OF_LANGCHAIN)
    dropped = tuple(key for key, value in given.items() if key not in known and (key, value) != ("n", 1))
    return shared | ({ONLY_FOR: {model: own}} if own and model else {}), dropped


def _thinks(thinking: object, model: str) -> bool:
    if thinking is not None:
        return dig(thinking, "type") in ("enabled", "adaptive")
    return (claude := Claude.named(model)) is None or claude.thinks_by_default
