"""LiteLLM's standard logging payload, as its S3, GCS and HTTP loggers write it."""

from bakeoff.importers.logs.bodies import from_bodies, parsed
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable, number_of, seconds_between, text_of, time_of
from bakeoff.importers.logs.usage import counts

_WIRES = {
    "completion": "openai", "acompletion": "openai",
    "responses": "responses", "aresponses": "responses",
    "anthropic_messages": "anthropic",
}  # fmt: skip


def recognises(record: Chat) -> bool:
    return "call_type" in record and ("model_parameters" in record or "custom_llm_provider" in record)


def read(record: Chat) -> LoggedRequest:
    if record["call_type"] not in _WIRES:
        raise Unusable(Skip.FOREIGN)
    if record.get("cache_hit") is True:  # no model was asked
        raise Unusable(Skip.DOUBLED)
    provider = text_of(record.get("custom_llm_provider"))
    request = (parsed(record.get("model_parameters")) or {}) | {
        "model": text_of(record.get("model")).removeprefix(f"{provider}/"),
        "messages": parsed(record.get("messages")),
    }
    if isinstance(messages := request["messages"], list) and messages[:1] and _is_system(messages[0]):
        request.pop("system", None)  # it has been put among the messages
    return from_bodies(
        request,
        parsed(record.get("response")),
        counts(record.get("prompt_tokens"), record.get("completion_tokens")),
        failed=record.get("status") == "failure",
        provider=provider,
        cost_usd=number_of(record.get("response_cost")) or None,
        is_billed=False,  # it writes its own estimate into a stream's usage too
        duration_s=seconds_between(record.get("startTime"), record.get("endTime")),
        address=text_of(record.get("api_base")),
        wire=_WIRES[record["call_type"]],
        time=time_of(record.get("startTime")),
        record_id=text_of(record.get("id")),
        session=text_of(record.get("session_id")),
        trace=text_of(record.get("trace_id")),
    )


def _is_system(message: object) -> bool:
    return isinstance(message, dict) and message.get("role") == "system"
