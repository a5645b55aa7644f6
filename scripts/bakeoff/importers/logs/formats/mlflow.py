"""MLflow's traces, as `Trace.to_json()` or a table of `search_traces()` has them. Each attribute is JSON text."""

import json
from collections.abc import Iterator
from functools import partial

from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs import converse, langchain
from bakeoff.importers.logs.bodies import from_bodies, unpacked
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import (
    LoggedRequest,
    Reading,
    Skip,
    Unusable,
    number_of,
    refusal,
    seconds_between,
    text_of,
    time_of,
)
from bakeoff.importers.logs.usage import counts

_MODEL_CALLS = ('"CHAT_MODEL"', '"LLM"')


def recognises(record: Chat) -> bool:
    return ("info" in record and dig(record, "data", "spans") is not None) or {"spans", "trace_id"} <= record.keys()


def readings(record: Chat) -> Iterator[Reading]:
    """A framework and the client below it may each log a request. The inner span is the one that has all of it."""
    spans = dig(record, "data", "spans") or unpacked(record.get("spans")) or []
    about = unpacked(dig(record, "info", "trace_metadata") or record.get("trace_metadata"))
    calls = [span for span in spans if span["attributes"].get("mlflow.spanType") in _MODEL_CALLS]
    outer = {span.get("parent_span_id") for span in calls}
    yield from [refusal(Skip.FOREIGN)] * (not calls)
    for span in calls:
        session = text_of(dig(about, "mlflow.trace.session"))
        yield refusal(Skip.DOUBLED) if span["span_id"] in outer else partial(_read, span, session)


def _read(span: Chat, session: str) -> LoggedRequest:
    def value(name: str) -> Json:
        return json.loads(span["attributes"].get(name) or "null")

    request, response, tokens = value("mlflow.spanInputs"), value("mlflow.spanOutputs"), value("mlflow.chat.tokenUsage")
    if not isinstance(request, dict | list):
        raise Unusable(Skip.NO_CONTENT)
    if langchain.is_batch(request):
        request, response = (
            langchain.request_body(request, value("invocation_params")),
            langchain.response_body(response),
        )
    elif parameters := value("invocation_params"):
        request = langchain.request_body([dict(request)["messages"]], parameters)
    elif converse.is_converse(request):
        request, response = converse.request_body(dict(request)), converse.response_body(response)
    usage = tokens and counts(
        tokens.get("input_tokens"),
        tokens.get("output_tokens"),
        read=tokens.get("cache_read_input_tokens"),
        written=tokens.get("cache_creation_input_tokens"),
        for_an_hour=tokens.get("cache_creation_input_tokens_above_1hr"),
    )
    start = span.get("start_time_unix_nano")
    return from_bodies(
        {"model": value("mlflow.llm.model")} | {name: item for name, item in dict(request).items() if item != ""},
        response,
        usage,
        failed="ERROR" in text_of(dig(span, "status", "code")),
        provider=text_of(value("mlflow.llm.provider")),
        cost_usd=number_of(dig(value("mlflow.llm.cost"), "total_cost")) or None,
        time=time_of(start),
        duration_s=seconds_between(start, span.get("end_time_unix_nano")),
        record_id=text_of(span["span_id"]),
        session=session,
        trace=text_of(span.get("trace_id")),
    )
