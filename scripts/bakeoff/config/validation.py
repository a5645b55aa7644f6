"""Giving typed text the types that a JSON Schema asks for, and saying plainly where it does not fit."""

import re
import shlex
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.validators import extend

from bakeoff.config.check import CheckSpec
from bakeoff.config.conversation import TYPED_NULL
from bakeoff.config.lane import Lane
from bakeoff.config.options import options_schema
from bakeoff.config.plugins import CHECKS, HARNESSES, Plugins
from bakeoff.config.text import suggestion
from bakeoff.config.yaml_text import Unquoted, as_json
from bakeoff.errors import UserError
from bakeoff.installation import SCHEMAS

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[+-]?(\d{1,18}(\.\d*)?|\.\d+)([eE][+-]?\d{1,2})?")
_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>&1", "&"}
_WANTED = {
    "string": "text",
    "integer": "a whole number",
    "number": "a plain number such as 0.5",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping of keys to values",
}
_BOUNDS = {"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "above", "exclusiveMaximum": "below"}


@dataclass(frozen=True)
class _PluginPoint:
    """A part of a schema that a plug-in completes with its own options."""

    key: str  # the one that names the plug-in
    default: str | None
    plugins: Plugins
    options: Callable[[str], dict[str, Any]]


_PLUGIN_POINTS = {
    "checks": _PluginPoint("kind", None, CHECKS, lambda kind: options_schema(CHECKS[kind], CheckSpec)),
    "harnesses": _PluginPoint(
        "harness", "api", HARNESSES, lambda name: options_schema(HARNESSES[name].lane_class, Lane)
    ),
}


def _spelt(value: Any, choices: Container[str]) -> Any:
    spelt = str(value).strip().lower()
    return next((form for form in (re.sub("[ _]", "-", spelt), re.sub("[ -]", "_", spelt)) if form in choices), value)


def completed(schema: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    """The schema of one lane or check: the shared keys, and the options of the plug-in that it names."""
    point = _PLUGIN_POINTS[schema["plugins"]]
    name = _spelt(written.get(point.key) or point.default, point.plugins)
    required, properties = schema.get("required", []), schema["properties"]
    if name not in point.plugins:
        choice = {point.key: {"enum": point.plugins.names()}}
        return {"type": "object", "required": required, "properties": choice, "additionalProperties": {}}
    own = point.options(name)
    return {
        "type": "object",
        "additionalProperties": False,
        "required": [*required, *own["required"]],
        "properties": properties | own["properties"] | {point.key: {"enum": [name]}},
        "plugin": [schema["plugins"], name],
    }


def _plugin_errors(validator: Any, group: str, written: Any, schema: dict[str, Any]) -> Iterator[ValidationError]:
    if isinstance(written, dict):
        yield from validator.descend(written, completed(schema, written))


@cache
def _validator(name: str) -> Any:
    schema = yaml.load((SCHEMAS / f"{name}.schema.yaml").read_bytes(), Loader=yaml.CSafeLoader)
    return extend(Draft202012Validator, {"plugins": _plugin_errors})(schema)  # type: ignore[no-untyped-call]


def validated(document: Any, schema_name: str, where: str) -> dict[str, Any]:
    """The document with its types, or one error that lists all that is wrong with it."""
    validator = _validator(schema_name)
    schema: Any = validator.schema
    typed: dict[str, Any] = _typed(document, schema, schema["$defs"], where)
    errors = list(validator.iter_errors(typed))
    # A misspelt key also makes a required one missing, and is not one for its kind either. The first says it all.
    misspelt = {tuple(error.path) for error in errors if error.validator == "additionalProperties"}
    lines = [
        ": ".join(filter(None, [where, ".".join(str(p + 1 if isinstance(p, int) else p) for p in error.path), message]))
        for error in errors
        if error.validator == "additionalProperties" or tuple(error.path) not in misspelt
        for message in _messages(error)
    ]
    if lines:
        raise UserError("\n".join(dict.fromkeys(lines)))
    return typed


def _is_null(value: Any) -> bool:
    return value is None or (isinstance(value, Unquoted) and value in ("null", "~"))


def _typed(value: Any, schema: dict[str, Any], definitions: dict[str, Any], where: str) -> Any:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "plugins" in schema and isinstance(value, dict):
        schema = completed(schema, value)
    wanted = schema.get("type")
    if "enum" in schema:
        return _spelt(value, schema["enum"])
    if wanted is None:
        return str(value) if isinstance(value, str) else as_json(value)
    if isinstance(wanted, list):  # a placeholder, or what it stands for
        if isinstance(value, str):
            return str(value)
        wanted = wanted[-1]
    if schema.get("format") == "message" and isinstance(value, dict):
        return _typed_message(value)
    if wanted == "object":
        return _typed_mapping({} if value is None else value, schema, definitions, where)
    if wanted == "array":
        if isinstance(value, str) and schema.get("format") == "command":
            value = _words(value, where)
        items = value if isinstance(value, list) else [value]
        return [_typed(item, schema["items"], definitions, where) for item in items]
    if isinstance(value, dict | list) or value is None:
        return value
    text = str(value)
    if wanted == "boolean":
        return _TRUTH.get(text.lower(), text)
    if wanted != "string" and _NUMBER.fullmatch(text):
        return int(float(text)) if wanted == "integer" and float(text).is_integer() else float(text)
    return text


def _typed_mapping(value: Any, schema: dict[str, Any], definitions: dict[str, Any], where: str) -> Any:
    known, others = schema.get("properties", {}), schema.get("additionalProperties")
    if not isinstance(value, dict) or others is None:
        return as_json(value)
    return {
        str(key): _typed(item, known.get(key) or others or {}, definitions, where)
        for key, item in value.items()
        if key not in known or not _is_null(item) or (key == "expected" and item is not None)
    }


def _typed_message(written: dict[str, Any]) -> dict[str, Any]:
    """Its content is text, whatever it looks like. Only the assistant can have none: a tool may well return null."""
    content, message = written.get("content"), dict(as_json(written))
    if isinstance(content, str):
        is_none = _is_null(content) and str(written.get("role")).strip().lower() == "assistant"
        message |= {"content": None, TYPED_NULL: str(content)} if is_none else {"content": str(content)}
    return message


def _words(command: str, where: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UserError(f"{where}: a command has an open quote. Write it as a list: [program, argument]") from error
    if _SHELL_WORDS.intersection(words):
        raise UserError(f"{where}: a command runs without a shell. To use one, write [sh, -c, 'the command']")
    return words


def _unknown(key: str, schema: dict[str, Any]) -> str:
    name, colon, _ = key.partition(":")
    if colon:
        return f'put a space after "{name}:"'
    if "plugin" in schema:
        group, own = schema["plugin"]
        point = _PLUGIN_POINTS[group]
        if owners := [other for other in point.plugins.built_in if key in point.options(other)["properties"]]:
            if point.key == "harness":
                return f'"{key}" is for the harness {" or ".join(owners)}, but this lane\'s is {own}'
            return f'"{key}" does not apply to this kind, which takes {", ".join(list(schema["properties"])[1:])}'
    return f'unknown key "{key}"{suggestion(key, schema["properties"])}'


def _messages(error: ValidationError) -> list[str]:
    """These never repeat a value that failed a pattern: it may be a key that was pasted in the wrong place."""
    schema: Any = error.schema
    rule: Any = error.validator_value
    found: Any = error.instance
    match error.validator:
        case "additionalProperties":
            return [_unknown(key, schema) for key in found if key not in schema["properties"]]
        case "required":
            return [f'"{key}" is missing' for key in rule if key not in found]
        case "enum":
            return [f'"{found}" is not one of {", ".join(rule)}{suggestion(str(found), rule)}']
        case "type":
            seen = f', not "{found}"' if isinstance(found, str) and len(found) < 16 else ""
            return [f"must be {_WANTED[rule[-1] if isinstance(rule, list) else rule]}{seen}"]
        case "pattern":
            return [f"must be {schema['description']}"]
        case "minLength" | "minItems" | "minProperties":
            return ["must not be empty"]
        case bound:
            return [f"must be {_BOUNDS[str(bound)]} {rule}, not {found:g}"]
