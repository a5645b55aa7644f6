"""The schemas of tools as data sets write them, with a programming language's names for the types."""

from bakeoff.config.options import Json

_NAMES = {
    "object": ("dict", "map", "hashmap"),
    "array": ("list", "tuple", "set", "arraylist"),
    "string": ("str", "char"),
    "number": ("float", "double"),
    "integer": ("int", "long"),
    "boolean": ("bool",),
}
_TYPES = {name: standard for standard, others in _NAMES.items() for name in (standard, *others)}
_ANY = ("any", "")
_ONE_OR_A_LIST = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")


def with_standard_types(schema: Json) -> Json:
    """With "object" for "dict", "number" for "float", and so on. A valid schema stays as it is."""
    if isinstance(schema, list):
        return list(map(with_standard_types, schema))
    if not isinstance(schema, dict):
        return schema
    standard = dict(schema)
    for key, value in schema.items():
        if key in _ONE_OR_A_LIST:
            standard[key] = with_standard_types(value)
        elif key in _BY_NAME and isinstance(value, dict):
            standard[key] = {name: with_standard_types(inner) for name, inner in value.items()}
        elif key == "type" and isinstance(value, list):
            standard[key] = [_TYPES.get(str(name).lower(), name) for name in value]
        elif key == "type" and isinstance(value, str):
            standard[key] = _TYPES.get(value.lower(), value)
            if value.lower() in _ANY:
                del standard[key]
    return standard
