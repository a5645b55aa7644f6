"""What JSON values have in common: a schema that all fit, and the fields that hold free text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bakeoff.config.options import Json

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
_WORDS_OF_PROSE = 7
_LETTERS_OF_PROSE = 60  # for scripts that are written without spaces


def schema_of(values: Sequence[Json]) -> dict[str, Json]:
    """Types and required keys only. A sample cannot show that there are no other keys, or no other values."""
    types = sorted({_TYPES.get(type(value), "null") for value in values})
    if types in ([], ["null"]):
        return {}
    schema: dict[str, Json] = {"type": types[0] if len(types) == 1 else types}
    if objects := [value for value in values if isinstance(value, dict)]:
        by_key = defaultdict(list)
        for key, item in (pair for one in objects for pair in one.items()):
            by_key[key].append(item)
        schema["properties"] = {key: schema_of(items) for key, items in by_key.items()}
        schema["required"] = [key for key, items in by_key.items() if len(items) == len(objects)]
    if lists := [value for value in values if isinstance(value, list)]:
        schema["items"] = schema_of([item for one in lists for item in one])
    return schema


def text_fields(values: Sequence[Json]) -> tuple[list[str], bool]:
    """The dotted names of the fields that mostly hold sentences, and whether there is any other field."""
    is_prose = defaultdict(list)
    for name, leaf in (leaf for value in values for leaf in _leaves(value, "")):
        is_prose[name].append(_is_prose(leaf))
    prose = [name for name, found in is_prose.items() if 2 * sum(found) >= len(found)]
    return prose, len(prose) < len(is_prose) or not prose


def field_names(values: Sequence[Json]) -> set[str]:
    """The dotted names of the fields that hold anything."""
    return {name for value in values for name, _ in _leaves(value, "")}


def _leaves(value: Json, path: str) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    elif value not in (None, ""):
        yield path, value


def _is_prose(value: Json) -> bool:
    if not isinstance(value, str):
        return False
    words = sum(any(map(str.isalpha, word)) for word in value.split())  # a long sum is no sentence
    return words >= _WORDS_OF_PROSE or (len(value) >= _LETTERS_OF_PROSE and not value.isascii())
