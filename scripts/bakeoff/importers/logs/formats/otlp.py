"""OpenTelemetry's JSON export (OTLP): the spans and log records in which three families of tracing carry requests."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import msgspec

from bakeoff.config.options import Json
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import count_of, seconds_between, text_of, time_of

_NESTING = (("resource_spans", "scope_spans", "spans"), ("resource_logs", "scope_logs", "log_records"))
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
    """The names of its fields are in camelCase, or in snake_case as protobuf has them."""
    return _is_span(record) or any(_field(record, resources) is not None for resources, _, _ in _NESTING)


def _is_span(record: Chat) -> bool:
    return isinstance(record.get("attributes"), list) and _field(record, "start_time_unix_nano") is not None


@cache
def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def _field(holder: Chat, name: str) -> Json:
    return holder.get(_camel_case(name), holder.get(name))


def entries(record: Chat) -> Iterator[Entry]:
    if _is_span(record):
        yield _entry(record, is_span=True)
    for resources, scopes, items in _NESTING:
        for resource in _field(record, resources) or ():
            for scope in _field(resource, scopes) or ():
                yield from (_entry(item, is_span=items == "spans") for item in _field(scope, items) or ())


def _entry(item: Chat, is_span: bool) -> Entry:
    field, attributes = partial(_field, item), _mapping(item.get("attributes"))
    return Entry(
        name=text_of(field("name"), field("event_name"), attributes.get("event.name")),
        is_span=is_span,
        trace_id=text_of(field("trace_id")),
        span_id=text_of(field("span_id")),
        attributes=attributes,
        body=_value(field("body")),
        time=time_of(*map(field, ("start_time_unix_nano", "time_unix_nano", "observed_time_unix_nano"))),
        duration_s=seconds_between(field("start_time_unix_nano"), field("end_time_unix_nano")),
        failed=(field("status") or {}).get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in attributes,
        lost_attributes=bool(field("dropped_attributes_count")),
    )


def _mapping(pairs: Json) -> Chat:
    return {pair["key"]: _value(pair.get("value")) for pair in pairs or ()}


def _value(typed: Json) -> Json:
    for kind, value in (typed or {}).items():
        if value is None:
            continue
        if kind.startswith("array"):
            return [_value(item) for item in value.get("values") or ()]
        if kind.startswith("kvlist"):
            return _mapping(value.get("values"))
        return int(value) if kind.startswith("int") else value
    return None


def _with_lists(tree: Json) -> Json:
    if not isinstance(tree, dict):
        return tree
    if tree and all(map(str.isdecimal, tree)):
        return [_with_lists(tree[str(n)]) for n in range(len(tree))]  # a gap is a KeyError: a part is lost
    return {key: _with_lists(value) for key, value in tree.items()}
