"""Phoenix's own form of a span: from its API and its downloads, or as a row of `get_spans_dataframe()`."""

import json
from collections.abc import Iterator

from bakeoff.config.options import Json
from bakeoff.importers.logs.bodies import unpacked
from bakeoff.importers.logs.formats.otlp import Entry
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import seconds_between, text_of, time_of

# The attributes that are text, though it may be JSON. A row keeps all others that have parts in one cell.
_TEXTS = (".value", ".content", ".text", ".arguments", ".json_schema", ".invocation_parameters")


def recognises(record: Chat) -> bool:
    return "span_kind" in record and any(name.partition(".")[0] == "attributes" for name in record)


def entry(record: Chat) -> Entry:
    flat = {name: value for column, cell in record.items() for name, value in _flat(column, cell)}
    attributes = {name.partition(".")[2]: value for name, value in flat.items() if name.startswith("attributes.")}
    return Entry(
        name=text_of(flat.get("name")),
        is_span=True,
        trace_id=text_of(flat.get("context.trace_id"), flat.get("trace_id")),
        span_id=text_of(flat.get("context.span_id"), flat.get("span_id")),
        attributes=attributes | {"openinference.span.kind": flat.get("span_kind")},
        time=time_of(flat.get("start_time")),
        duration_s=seconds_between(flat.get("start_time"), flat.get("end_time")),
        failed=flat.get("status_code") == "ERROR",
    )


def _flat(name: str, value: Json) -> Iterator[tuple[str, Json]]:
    if name.endswith(_TEXTS):
        value = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
    elif isinstance(value := unpacked(value), dict):
        yield from (pair for key, item in value.items() for pair in _flat(f"{name}.{key}", item))
        return
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        yield from (pair for n, item in enumerate(value) for pair in _flat(f"{name}.{n}", item))
        return
    if value is not None:
        yield name, value
