"""Options as dataclass fields: a plug-in declares each once, and its schema and its part of a key follow from that."""

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, Field, field, fields
from functools import cache
from types import UnionType
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

Json = Any

_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number"}


def option(default: Any = MISSING, *, keyed: bool = True, template: bool = False, **schema: Json) -> Any:
    """A field that users set. One with a plain default, or none, needs no call of this.

    A `keyed` option can change an answer or a verdict, so it enters the key unless it has its default.
    A `template` may hold a table's placeholders. `schema` adds JSON Schema keywords, such as `minimum=0`.
    """
    return _field(default, {"keyed": keyed, "template": template, "schema": schema})


def derived(default: Any, *, keyed: bool = False) -> Any:
    """A field that the loader fills in, and users cannot."""
    return _field(default, {"keyed": keyed, "derived": True})


def _field(default: Any, metadata: dict[str, Any]) -> Any:
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def _default(one: Field[Any]) -> Any:
    return one.default if one.default_factory is MISSING else one.default_factory()


@cache
def _keyed_defaults(cls: type) -> dict[str, Any]:
    return {one.name: _default(one) for one in fields(cls) if one.metadata.get("keyed", True)}


def frozen(options: Mapping[str, Any], cls: type) -> dict[str, Any]:
    """Written options, with a tuple in place of each list that the class wants as one."""
    return {name: tuple(value) if name in _tuples(cls) else value for name, value in options.items()}


@cache
def _tuples(cls: type) -> set[str]:
    return {name for name, hint in get_type_hints(cls).items() if get_origin(hint) is tuple}


def keyed_values(record: Any) -> dict[str, Any]:
    """The options that enter a key. A new one changes no stored key, since it is absent while it has its default."""
    values, kind = vars(record), cast(type, type(record))
    return {name: values[name] for name, default in _keyed_defaults(kind).items() if values[name] != default}


def template_values(record: Any) -> Iterator[tuple[str, Any]]:
    """The options that may hold placeholders, where they are set."""
    for one in fields(record):
        if one.metadata.get("template") and (value := vars(record)[one.name]):
            yield one.name, value


@cache
def options_schema(cls: type, base: type) -> dict[str, Json]:
    """The JSON Schema of the options that a class adds to its base."""
    shared, hints = {one.name for one in fields(base)}, get_type_hints(cls)
    own = [one for one in fields(cls) if one.name not in shared and not one.metadata.get("derived")]
    return {
        "properties": {one.name: _schema_of(hints[one.name]) | one.metadata.get("schema", {}) for one in own},
        "required": [one.name for one in own if _default(one) is MISSING],
    }


def _schema_of(hint: Any) -> dict[str, Json]:
    """A type that is none of these, such as Any, takes any JSON value."""
    origin, arguments = get_origin(hint), [one for one in get_args(hint) if one is not type(None)]
    if origin is Literal:
        return {"enum": arguments}
    if origin is tuple:
        return {"type": "array", "items": _schema_of(arguments[0])}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _schema_of(arguments[1])}
    if origin is UnionType and len(arguments) == 1:
        return _schema_of(arguments[0])
    return {"type": _SCALARS[hint]} if hint in _SCALARS else {}
