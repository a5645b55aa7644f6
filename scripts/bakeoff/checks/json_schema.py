"""Validating against a user's JSON Schema, with no network and no pattern that can hang."""

import json
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import islice

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, _keywords, _utils
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from bakeoff.checks import patterns
from bakeoff.checks.base import BadCheck, shortened, shown
from bakeoff.config.options import Json
from bakeoff.config.text import suggestion

# jsonschema calls re.search from four keywords and has no hook for another engine. Keywords of our own would not do:
# it goes back to its stock ones under any $schema.
vars(_keywords)["re"] = vars(_utils)["re"] = patterns

_FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])  # the same on every machine
_SAFE_TO_QUOTE = ("required", "type", "additionalProperties", "format")
_MOST_FAULTS = 1000
_OTHER_KEYWORDS = (
    *("$schema", "$id", "id", "$anchor", "$comment", "$defs", "definitions", "then", "else", "minContains"),
    *("maxContains", "title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly"),
)


@_FORMATS.checks("date-time", raises=ValueError)
def _is_date_time(value: object) -> bool:
    return not isinstance(value, str) or datetime.fromisoformat(value.upper()).tzinfo is not None


CHECKED_FORMATS = sorted(_FORMATS.checkers)
_SCHEMA_FORMATS = FormatChecker([])


@_SCHEMA_FORMATS.checks("regex")
def _is_pattern(value: object) -> bool:
    return not isinstance(value, str) or bool(patterns.compiled(value))


def validator(schema: Json) -> Validator:
    """Raises BadCheck for a schema that is not valid."""
    return _validator(json.dumps(schema))


@lru_cache(maxsize=256)
def _validator(text: str) -> Validator:
    schema = json.loads(text)
    try:
        names_a_draft = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
        kind = validator_for(schema, default=Draft202012Validator) if names_a_draft else Draft202012Validator
        kind.check_schema(schema, format_checker=_SCHEMA_FORMATS)  # type: ignore[call-arg]
    except SchemaError as error:
        raise BadCheck(f"the schema is not valid at {error.json_path}: {shortened(error.message)}.") from None
    return kind(schema, registry=Registry(), format_checker=_FORMATS)


def schema_faults(schema: Json, value: Json) -> list[tuple[str, str]]:
    """Each fault as the user and as the model are told it."""
    try:
        return sorted(_told(error) for error in islice(_errors(schema, value), _MOST_FAULTS))
    except Unresolvable as error:
        raise _unresolvable(error.ref) from None
    except RecursionError:
        raise BadCheck("a $ref of the schema leads back to itself for ever. Mend it.") from None


def weaknesses(schema: Json) -> list[str]:
    """What a validator would pass over in silence. Raises BadCheck for a schema that cannot be used."""
    keywords = validator(schema).VALIDATORS
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    found = []
    if schema is True or (isinstance(schema, dict) and keywords.keys().isdisjoint(schema)):
        found.append("the schema has no rule, so any JSON passes. Give it `type`, `required` and `properties`.")
    pending = [(root, Registry().resolver_with_root(root))]
    for resource, resolver in pending:
        if not isinstance(part := resource.contents, dict):
            continue
        pending += ((inner, resolver.in_subresource(inner)) for inner in resource.subresources())
        if "$ref" in part and "//json-schema.org/" not in part["$ref"]:
            try:
                resolver.lookup(part["$ref"])
            except Unresolvable:
                raise _unresolvable(part["$ref"]) from None
        for word in part:
            is_meant = word in keywords or word in _OTHER_KEYWORDS or word.startswith("x-")
            if not is_meant and (hint := suggestion(word, keywords)):
                found.append(f"the schema's {shown(word)} is no keyword, so it checks nothing{hint}.")
        if "format" in part and part["format"] not in CHECKED_FORMATS:
            known = ", ".join(CHECKED_FORMATS)
            found.append(f"the schema's format {shown(part['format'])} is not checked, unlike {known}. Use a pattern.")
    return sorted(set(found))


def _unresolvable(reference: str) -> BadCheck:
    return BadCheck(f"the $ref {shown(reference)} is not in the schema, and nothing is fetched. Copy it into $defs.")


def _errors(schema: Json, value: Json) -> Iterator[ValidationError]:
    try:
        yield from validator(schema).iter_errors(value)
    except OverflowError:
        yield ValidationError("a number is too large", validator="type")


def _told(error: ValidationError) -> tuple[str, str]:
    place = error.json_path.removeprefix("$").removeprefix(".") or "the top level"
    found = f", not {shown(error.instance)}" if error.validator == "const" else ""
    output = f"At {place}: {shortened(error.message)}{found}."
    # A constant, a bound or a pattern can be the answer itself. A choice of values is not.
    is_choice = error.validator == "enum" and len(error.validator_value) > 1  # type: ignore[arg-type]
    if is_choice or error.validator in _SAFE_TO_QUOTE:
        return output, output
    return output, f"At {place}: the value breaks the schema's rule `{error.validator or 'false'}`."
