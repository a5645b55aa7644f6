"""A line with a request's body under `request` and its response's under `response`. There is no standard for it."""

from bakeoff.config.options import Json
from bakeoff.importers.logs.bodies import from_bodies, is_request_body, parsed
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable, count_of, number_of, text_of, time_of


def recognises(record: Chat) -> bool:
    body = _body(record, "request")
    return is_request_body(body) or (isinstance(body, str) and body.startswith("{") and '"messages"' in body)


def read(record: Chat) -> LoggedRequest:
    if isinstance(request := _body(record, "request"), str):  # cut off, as a spreadsheet does with a long cell
        raise Unusable(Skip.INCOMPLETE)
    around = [part for part in (record, record.get("request"), record.get("response")) if isinstance(part, dict)]
    places = [*around, *(part["metadata"] for part in (record, request) if isinstance(part.get("metadata"), dict))]

    def values(*names: str) -> list[Json]:
        return [place.get(name) for name in names for place in places]

    response = _body(record, "response")
    failed = bool(record.get("error")) or (count_of(*values("status_code", "status")) or 0) >= 400
    if not failed and isinstance(response, str) and response.startswith(("{", "data:", "event:")):
        raise Unusable(Skip.INCOMPLETE)  # a body that was cut off, or a stream that was not put together
    milliseconds = number_of(*values("duration_ms", "latency_ms", "delay_ms"))
    return from_bodies(
        request,
        response,
        record.get("usage"),
        failed=failed,
        cost_usd=number_of(record.get("cost_usd"), record.get("cost")) or None,
        duration_s=number_of(record.get("duration_s"), milliseconds and milliseconds / 1000) or None,
        time=time_of(*values("timestamp", "time", "ts", "created_at", "created", "request_created_at")),
        provider=text_of(record.get("provider")),
        address=text_of(*values("base_url", "url")),
        record_id=text_of(record.get("request_id"), record.get("id")),
        session=text_of(*values("conversation_id", "session_id", "thread_id")),
        trace=text_of(*values("trace_id")),
    )


def _body(record: Chat, side: str) -> Json:
    value = parsed(record.get(side, record.get(f"{side}_body")))
    return parsed(value["body"]) if isinstance(value, dict) and "body" in value else value
