"""LangSmith's runs, from its API or its bulk export: those of its wrappers, and those that LangChain writes."""

from bakeoff.importers.logs import langchain
from bakeoff.importers.logs.bodies import from_bodies, unpacked
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable, number_of, seconds_between, text_of, time_of
from bakeoff.importers.logs.usage import counts


def recognises(record: Chat) -> bool:
    return "run_type" in record and "inputs" in record


def read(record: Chat) -> LoggedRequest:
    if record["run_type"] != "llm":
        raise Unusable(Skip.FOREIGN)
    request, response, extra = (unpacked(record.get(name)) or {} for name in ("inputs", "outputs", "extra"))
    about = extra.get("metadata") or {}
    usage = langchain.usage(response.get("usage_metadata") or about.get("usage_metadata"))
    if langchain.is_batch(request.get("messages")):
        request = langchain.request_body(request["messages"], extra.get("invocation_params"))
        response = langchain.response_body(response)
    elif "prompts" in request:  # a model that completes text
        raise Unusable(Skip.FOREIGN)
    return from_bodies(
        request | {"model": text_of(request.get("model"), about.get("ls_model_name"))},
        response,
        usage or counts(record.get("prompt_tokens"), record.get("completion_tokens")),
        failed=bool(record.get("error")),
        provider=text_of(about.get("ls_provider")),
        cost_usd=number_of(record.get("total_cost")) or None,
        time=time_of(record.get("start_time")),
        duration_s=seconds_between(record.get("start_time"), record.get("end_time")),
        record_id=text_of(record.get("id")),
        # The run's own `session_id` is its project.
        session=text_of(*map(about.get, ("thread_id", "session_id", "conversation_id"))),
        trace=text_of(record.get("trace_id")),
    )
