"""OpenTelemetry's JSON export (OTLP): the spans and log records in which three families of tracing carry requests."""

from collections.abc import Iterator
from typing import Any

import msgspec

from bakeoff.config.options import Json
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import count_of, seconds_between, text_of, time_of

_NESTING = (("resourceSpans", "scopeSpans", "spans"), ("resourceLogs", "scopeLogs", "logRecords"))
_SESSION = ("gen_ai.conversation.id", "session.id", "traceloop.association.properties.session_id")


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """A span or a log record, with plain values."""

    name: str
    is_span: bool
    trace_id: str
    span_id: str
    attributes: dict[str, Json]
    body: Json = None
    time: float | None = None
    duration_s: float | None = None
    failed: bool = False
    lost_attributes: bool = False  # the SDK keeps 128 of them by default

    def text(self, *names: str) -> str:
        return text_of(*map(self.attributes.get, names))

    def count(self, *names: str) -> int | None:
        return count_of(*map(self.attributes.get, names))

    def under(self, prefix: str) -> Any:
        """The attributes below a prefix as nested data: `a.0.b` is the key b of the first item of the list a."""
        tree: Chat = {}
        for name, value in self.attributes.items():
            if name.startswith(f"{prefix}."):
                *path, last = name.removeprefix(f"{prefix}.").split(".")
                branch = tree
                for step in path:
                    branch = branch.setdefault(step, {})
                branch[last] = value
        return _with_lists(tree)

    @property
    def facts(self) -> dict[str, Any]:
        """The fields of a LoggedRequest that all three families keep in the same place."""
        host, port = self.text("server.address"), self.text("server.port")
        address = f"http{'s' * (port in ('', '443'))}://{host}{f':{port}' * (port not in ('', '443'))}"
        return {
            "failed": self.failed,
            "time": self.time,
            "duration_s": self.duration_s,
            "trace": self.trace_id,
            "record_id": self.span_id,
            "session": self.text(*_SESSION),
            "address": self.text("gen_ai.openai.api_base", "url.full") or (host and address),
        }


def recognises(record: Chat) -> bool:
    return "resourceSpans" in record or "resourceLogs" in record


def entries(record: Chat) -> Iterator[Entry]:
    for resources, scopes, items in _NESTING:
        for scope in (scope for resource in record.get(resources, ()) for scope in resource.get(scopes, ())):
            for item in scope.get(items, ()):
                attributes = _mapping(item.get("attributes"))
                status = (item.get("status") or {}).get("code")
                yield Entry(
                    name=text_of(item.get("name"), item.get("eventName"), attributes.get("event.name")),
                    is_span=items == "spans",
                    trace_id=text_of(item.get("traceId")),
                    span_id=text_of(item.get("spanId")),
                    attributes=attributes,
                    body=_value(item.get("body")),
                    time=time_of(*map(item.get, ("startTimeUnixNano", "timeUnixNano", "observedTimeUnixNano"))),
                    duration_s=seconds_between(item.get("startTimeUnixNano"), item.get("endTimeUnixNano")),
                    failed=status in (2, "STATUS_CODE_ERROR") or "error.type" in attributes,
                    lost_attributes=bool(item.get("droppedAttributesCount")),
                )


def _mapping(pairs: Json) -> Chat:
    return {pair["key"]: _value(pair.get("value")) for pair in pairs or ()}


def _value(typed: Json) -> Json:
    for kind, value in (typed or {}).items():
        if kind == "arrayValue":
            return [_value(item) for item in value.get("values", ())]
        if kind == "kvlistValue":
            return _mapping(value.get("values"))
        return int(value) if kind == "intValue" else value
    return None


def _with_lists(tree: Json) -> Json:
    if not isinstance(tree, dict):
        return tree
    if tree and all(map(str.isdecimal, tree)):
        return [_with_lists(tree[str(n)]) for n in range(len(tree))]  # a gap is a KeyError: a part is lost
    return {key: _with_lists(value) for key, value in tree.items()}
