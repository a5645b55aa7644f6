"""Giving typed text the types that a JSON Schema asks for, and saying plainly where it does not fit."""

import re
import shlex
from collections.abc import Iterable
from functools import cache
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from bakeoff.comparison.text import suggestion
from bakeoff.comparison.yaml_text import Unquoted, as_json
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


@cache
def _validator(name: str) -> Draft202012Validator:
    return Draft202012Validator(yaml.load((SCHEMAS / f"{name}.schema.yaml").read_bytes(), Loader=yaml.CSafeLoader))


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
    wanted = schema.get("type")
    if "enum" in schema:
        spelt = re.sub(r"[ _]", "-", str(value).strip().lower())
        return spelt if spelt in schema["enum"] else value
    if wanted is None:
        return str(value) if isinstance(value, str) else as_json(value)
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


def _words(command: str, where: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UserError(f"{where}: a command has an open quote. Write it as a list: [program, argument]") from error
    if _SHELL_WORDS.intersection(words):
        raise UserError(f"{where}: a command runs without a shell. To use one, write [sh, -c, 'the command']")
    return words


def _unknown(key: str, known: Iterable[str]) -> str:
    name, colon, _ = key.partition(":")
    return f'put a space after "{name}:"' if colon else f'unknown key "{key}"{suggestion(key, known)}'


def _messages(error: ValidationError) -> list[str]:
    """These never repeat a value that failed a pattern: it may be a key that was pasted in the wrong place."""
    schema: Any = error.schema
    rule: Any = error.validator_value
    found: Any = error.instance
    match error.validator:
        case "additionalProperties":
            known = schema["properties"]
            return [_unknown(key, known) for key in found if key not in known]
        case "required":
            return [f'"{key}" is missing' for key in rule if key not in found]
        case "enum" if "propertyNames" in error.schema_path:
            return [f'"{found}" does not apply to this kind, which takes {", ".join(rule[1:])}']
        case "enum":
            return [f'"{found}" is not one of {", ".join(rule)}{suggestion(str(found), rule)}']
        case "type":
            seen = f', not "{found}"' if isinstance(found, str) and len(found) < 16 else ""
            return [f"must be {_WANTED[rule]}{seen}"]
        case "pattern":
            return [f"must be {schema['description']}"]
        case "minLength" | "minItems" | "minProperties":
            return ["must not be empty"]
        case bound:
            return [f"must be {_BOUNDS[str(bound)]} {rule}, not {found:g}"]
