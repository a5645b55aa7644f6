"""JSON Schemas as promptfoo's validator, Ajv, reads them."""

import copy

from referencing import Resource

from bakeoff.checks.json_schema import CHECKED_FORMATS, validator
from bakeoff.config.options import Json
from bakeoff.importers.promptfoo.source import NoCounterpart

_DRAFT = "http://json-schema.org/draft-07/schema#"
_URI = r"^[A-Za-z][A-Za-z0-9+.-]*:[][A-Za-z0-9._~:/?#@!$&'()*+,;=%-]+$"
_ONLY_NAMES = ("float", "double", "password", "binary")  # formats that any value of the type has


def with_same_meaning(written: dict[str, Json]) -> dict[str, Json]:
    """Raises BadCheck for one that is not valid, and NoCounterpart for one that would be checked only in part."""
    validator(schema := {"$schema": _DRAFT} | copy.deepcopy(written))
    pending = [Resource.from_contents(schema)]
    for resource in pending:
        if isinstance(resource.contents, dict):
            pending += resource.subresources()
            _respell(resource.contents)
    return schema


def _respell(part: dict[str, Json]) -> None:
    if part.pop("nullable", False) and "type" in part:
        types = part["type"] if isinstance(part["type"], list) else [part["type"]]
        part["type"] = list(dict.fromkeys([*types, "null"]))
    if part.get("format") == "uri":
        del part["format"]
        part["allOf"] = [*part.get("allOf", ()), {"pattern": _URI}]
    if "format" in part and part["format"] not in (*CHECKED_FORMATS, *_ONLY_NAMES):
        raise NoCounterpart(f"its schema's format `{part['format']}` is not checked. A `pattern` is")
