"""The JSON schemas that an API can hold a reply, or the arguments of a strict tool, to."""

import json
from collections.abc import Iterator

from bakeoff.config.options import Json
from bakeoff.harnesses.api.completion import Body, dig

_BY_NAME = ("properties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "anyOf", "allOf", "oneOf")
_NOT_FOR_CLAUDE = frozenset(
    {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"}
    | {"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "format"}
)
_CLAUDE_TAKES = {
    "minItems": (0, 1),
    "format": ("date", "time", "date-time", "duration", "email", "hostname", "uri", "uuid", "ipv4", "ipv6"),
}


def for_claude(schema: Json) -> Json:
    """With closed objects, and with the limits that the API refuses told in the description.

    An object whose keys are free stays open. Closed, it could only be empty, and the model would be blamed for that.
    """
    if isinstance(schema, list):
        return [for_claude(one) for one in schema]
    if not isinstance(schema, dict):
        return schema
    told = {k: v for k, v in schema.items() if k in _NOT_FOR_CLAUDE and v not in _CLAUDE_TAKES.get(k, ())}
    kept = {key: _inner(key, value) for key, value in schema.items() if key not in told}
    if "oneOf" in kept and "anyOf" not in kept:
        kept["anyOf"] = kept.pop("oneOf")
    if _is_object(schema) and not has_free_keys(schema):
        kept["additionalProperties"] = False
    if told:
        kept["description"] = f"{schema.get('description') or ''} {json.dumps(told)}".lstrip()
    return kept


def _inner(key: str, value: Json) -> Json:
    if key in _BY_NAME and isinstance(value, dict):
        return {name: for_claude(schema) for name, schema in value.items()}
    return for_claude(value) if key in _NESTED else value


def _is_object(schema: Body) -> bool:
    kind = schema.get("type")
    return "object" in (kind if isinstance(kind, list) else [kind])


def has_free_keys(schema: Body) -> bool:
    others = schema.get("additionalProperties")
    return others is not False and (isinstance(others, dict) or not schema.get("properties"))


def is_loose(schema: Body) -> bool:
    """Whether an object may have more or fewer properties than it names."""
    optional = any(name not in (schema.get("required") or ()) for name in schema.get("properties") or ())
    return optional or schema.get("additionalProperties") is not False


def strict_objects(body: Body) -> Iterator[Body]:
    """Each object of the schemas that a request wants enforced, on any wire."""
    tools = [dig(tool, "function") or tool for tool in body.get("tools") or ()]
    for holder in (*tools, dig(body, "response_format", "json_schema"), dig(body, "text", "format")):
        if dig(holder, "strict"):
            yield from _objects([dig(holder, name) for name in ("parameters", "input_schema", "schema")])
    yield from _objects(dig(body, "output_config", "format", "schema"))


def _objects(schema: Json) -> Iterator[Body]:
    if isinstance(schema, list):
        for one in schema:
            yield from _objects(one)
    elif isinstance(schema, dict):
        if _is_object(schema):
            yield schema
        yield from _objects([schema.get(key) for key in _NESTED])
        yield from _objects([list(named.values()) for key in _BY_NAME if isinstance(named := schema.get(key), dict)])
