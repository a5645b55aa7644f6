"""LiteLLM's standard logging payload, as its S3, GCS and HTTP loggers write it, and the spend logs of its proxy."""

import json

from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs.bodies import from_bodies, parsed
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable, number_of, seconds_between, text_of, time_of
from bakeoff.importers.logs.settings import REQUEST_FIELDS
from bakeoff.importers.logs.usage import counts

_WIRES = {
    "completion": "openai", "acompletion": "openai",
    "responses": "responses", "aresponses": "responses",
    "anthropic_messages": "anthropic",
}  # fmt: skip


def recognises(record: Chat) -> bool:
    return "call_type" in record and not {"model_parameters", "custom_llm_provider", "spend"}.isdisjoint(record)


def read(record: Chat) -> LoggedRequest:
    failed, is_spend = record.get("status") == "failure", "spend" in record
    if record["call_type"] not in _WIRES and (record["call_type"] or not failed):
        raise Unusable(Skip.FOREIGN)
    if str(record.get("cache_hit")).lower() == "true":  # no model was asked
        raise Unusable(Skip.DOUBLED)
    provider, response = text_of(record.get("custom_llm_provider")), parsed(record.get("response"))
    model = text_of(record.get("model")).removeprefix(f"{provider}/").removeprefix("converse/")
    request = _stored_request(record, failed) if is_spend else _payloads_request(record)
    if isinstance(response, dict) and response.get("model") == record.get("model_group") != model:
        response = response | {"model": None}  # the proxy answers under the name that its client asked for
    counted = counts(record.get("prompt_tokens"), record.get("completion_tokens"))
    return from_bodies(
        request | {"model": model},
        response,
        dig(parsed(record.get("metadata")), "usage_object") or counted,
        failed=failed,
        provider=provider,
        cost_usd=number_of(record.get("response_cost"), record.get("spend")) or None,
        is_billed=False,  # it writes its own estimate into a stream's usage too
        duration_s=seconds_between(record.get("startTime"), record.get("endTime")),
        address=text_of(record.get("api_base")),
        wire=_WIRES.get(record["call_type"]),
        time=time_of(record.get("startTime")),
        record_id=text_of(record.get("id"), record.get("request_id")),
        # In the spend logs, a request that names no session has one of its own: its trace.
        session="" if is_spend else text_of(record.get("session_id")),
        trace=text_of(record.get("session_id" if is_spend else "trace_id")),
    )


def _payloads_request(record: Chat) -> Chat:
    messages = parsed(record.get("messages"))
    request: Chat = (parsed(record.get("model_parameters")) or {}) | {"messages": messages}
    if isinstance(messages, list) and messages and dig(messages[0], "role") == "system":
        request.pop("system", None)  # it has been put among the messages
    return request


def _stored_request(record: Chat, failed: bool) -> Chat:
    """The client's body, to which the proxy adds fields of its own."""
    body: Json = parsed(record.get("proxy_server_request")) or {}
    if not (body or failed):
        raise Unusable(Skip.NO_PROMPTS_STORED)
    request = {name: value for name, value in body.get("body", body).items() if name in REQUEST_FIELDS}
    if not failed and "litellm_truncated" in json.dumps([request, record.get("response")]):
        raise Unusable(Skip.CUT_BY_LITELLM)
    return request
