"""Braintrust's logs: a span in each record, whose settings are among its `metadata`."""

from collections.abc import Iterator
from functools import partial

from bakeoff.harnesses.api.completion import dig
from bakeoff.importers.logs import langchain
from bakeoff.importers.logs.bodies import from_bodies, unpacked
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import (
    LoggedRequest,
    Reading,
    Skip,
    count_of,
    number_of,
    refusal,
    seconds_between,
    text_of,
    time_of,
)
from bakeoff.importers.logs.settings import REQUEST_FIELDS
from bakeoff.importers.logs.spool import Spool
from bakeoff.importers.logs.usage import counts


def recognises(record: Chat) -> bool:
    return "span_attributes" in record and "input" in record


def hold(record: Chat, traces: Spool) -> Iterator[Reading]:
    if dig(unpacked(record["span_attributes"]), "type") == "llm":
        parents = list(unpacked(record.get("span_parents")) or ())
        traces.add(text_of(record.get("root_span_id"), record.get("id")), record | {"span_parents": parents})
    else:
        yield refusal(Skip.FOREIGN)


def joined(traces: Spool) -> Iterator[Reading]:
    """A framework and the client below it may each log a request. The inner span is the one that has all of it."""
    for records in traces.joined():
        outer = [parent for record in records for parent in record["span_parents"]]
        for record in records:
            yield refusal(Skip.DOUBLED) if record.get("span_id") in outer else partial(_read, record)


def _read(record: Chat) -> LoggedRequest:
    about, metrics = (unpacked(record.get(name)) or {} for name in ("metadata", "metrics"))
    given, response = unpacked(record["input"]), unpacked(record.get("output"))
    request = {name: value for name, value in about.items() if name in REQUEST_FIELDS}
    if langchain.is_batch(given):
        request |= langchain.request_body(given, about.get("invocation_params"))
        response = langchain.response_body(response)
    elif "responses" in text_of(dig(unpacked(record["span_attributes"]), "name")):
        are_items = isinstance(given, list) and all(dig(item, "role") or dig(item, "type") for item in given)
        request["input"], response = given if are_items else record["input"], about | {"output": response}
    else:
        request["messages"] = given
        # Its wrapper for Anthropic logs the system prompt last.
        if about.get("provider") == "anthropic" and given and given[-1]["role"] == "system":
            request["messages"] = [given[-1], *given[:-1]]
        if isinstance(response, list) and response and "message" in response[0]:
            response = {"choices": response}
    for_an_hour = count_of(metrics.get("prompt_cache_creation_1h_tokens")) or 0
    by_lifetime = for_an_hour + (count_of(metrics.get("prompt_cache_creation_5m_tokens")) or 0)
    usage = counts(
        metrics.get("prompt_tokens"),
        metrics.get("completion_tokens"),
        read=metrics.get("prompt_cached_tokens"),
        written=metrics.get("prompt_cache_creation_tokens") or by_lifetime,
        for_an_hour=for_an_hour,
        reasoning=metrics.get("completion_reasoning_tokens"),
    )
    return from_bodies(
        request,
        response,
        usage,
        failed=bool(record.get("error")),
        provider=text_of(about.get("provider")),
        cost_usd=number_of(metrics.get("estimated_cost")) or None,
        time=time_of(metrics.get("start"), record.get("created")),
        duration_s=seconds_between(metrics.get("start"), metrics.get("end")),
        record_id=text_of(record.get("id")),
        session=text_of(*map(about.get, ("session_id", "thread_id", "conversation_id"))),
        trace=text_of(record.get("root_span_id")),
    )
