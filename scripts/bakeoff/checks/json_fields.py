"""Comparing a JSON value with the expected one, field by field."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from bakeoff.checks.base import shown
from bakeoff.checks.number import close
from bakeoff.checks.text import comparable
from bakeoff.config.options import Json

WHOLE = "(whole value)"
ANY_OF = "any_of"
MISSING = object()


@dataclass(frozen=True)
class Leniency:
    """The differences between two JSON values that do not count."""

    ignore_case: bool = False
    tolerance: float = 0
    unordered: bool = False
    ignore: tuple[str, ...] = ()  # the dotted names of fields


@dataclass(frozen=True)
class Difference:
    """A field whose value is not the expected one."""

    field: str
    expected: Json
    found: Json

    @property
    def output(self) -> str:
        expected, found = ("nothing" if value is MISSING else shown(value) for value in (self.expected, self.found))
        return f"{self.field}: expected {expected}, found {found}."

    @property
    def feedback(self) -> str:
        fault = "missing" if self.found is MISSING else "not asked for" if self.expected is MISSING else "not correct"
        return f"The value is {fault}." if self.field == WHOLE else f"The field {self.field} is {fault}."


def alternatives(expected: Json) -> list[Json] | None:
    """The values of `{any_of: [...]}`, each of which is right. With null among them, the field may be left out."""
    values = expected.get(ANY_OF) if isinstance(expected, dict) and len(expected) == 1 else None
    return values if isinstance(values, list) and values else None


def examples_of(expected: Json) -> list[Json]:
    """Right values with no `any_of` in them, among which each alternative occurs."""
    if values := alternatives(expected):
        return [example for value in values for example in examples_of(value)]
    if not isinstance(expected, dict | list) or not expected:
        return [expected]
    parts = list(map(examples_of, expected.values() if isinstance(expected, dict) else expected))
    rows = ([part[min(n, len(part) - 1)] for part in parts] for n in range(max(map(len, parts))))
    return [dict(zip(expected, row, strict=True)) if isinstance(expected, dict) else row for row in rows]


def compare_fields(expected: Json, found: Json, leniency: Leniency) -> tuple[dict[str, bool], list[Difference]]:
    """A verdict on each expected field, and every difference. Nested fields have dotted names; a list is one field."""
    ignored = {name.replace("[]", "").strip(".") for name in leniency.ignore}
    fields: dict[str, bool] = {}
    differences = []
    for name, wanted, given in _fields(_without(expected, ignored, ""), _without(found, ignored, ""), ""):
        same = _same(wanted, given, leniency)
        if wanted is not MISSING:
            path = "" if name == WHOLE else name  # an object that is something else has all its fields wrong
            fields |= {inner: same for inner, *_ in _fields(wanted, {}, path)}
        if not same:
            differences.append(Difference(name, wanted, given))
    return fields, differences


def _joined(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _without(value: Json, ignored: set[str], path: str) -> Json:
    if ignored and (values := alternatives(value)):
        return {ANY_OF: _without(values, ignored, path)}
    if ignored and isinstance(value, dict):
        kept = (key for key in value if _joined(path, key) not in ignored)
        return {key: _without(value[key], ignored, _joined(path, key)) for key in kept}
    if ignored and isinstance(value, list):
        return [_without(item, ignored, path) for item in value]
    return value


def _has_fields(expected: Json) -> bool:
    return isinstance(expected, dict) and bool(expected) and not alternatives(expected)


def _field_value(expected: Json, found: Json) -> Json:
    """An object that is null or left out leaves out each of its fields."""
    return {} if (found is MISSING or found is None) and _has_fields(expected) else found


def _fields(expected: Json, found: Json, path: str) -> Iterator[tuple[str, Json, Json]]:
    given = _field_value(expected, found) if path else found
    if not (_has_fields(expected) and isinstance(given, dict)):
        yield path or WHOLE, expected, found
        return
    for key in {**expected, **given}:
        yield from _fields(expected.get(key, MISSING), given.get(key, MISSING), _joined(path, key))


def _same(expected: Json, found: Json, leniency: Leniency) -> bool:
    if (values := alternatives(expected)) and found != expected:
        return any(_same(value, None if found is MISSING else found, leniency) for value in values)
    if type(expected) in (int, float) and type(found) in (int, float):
        return close(Decimal(repr(found)), Decimal(repr(expected)), leniency.tolerance)
    if type(expected) is not type(found):
        return False
    if isinstance(expected, dict):
        pairs = ((value, _field_value(value, found.get(key, MISSING))) for key, value in expected.items())
        return found.keys() <= expected.keys() and all(_same(*both, leniency) for both in pairs)
    if isinstance(expected, list):
        return len(expected) == len(found) and _same_items(expected, found, leniency)
    if isinstance(expected, str):
        return comparable(expected, leniency.ignore_case) == comparable(found, leniency.ignore_case)
    return bool(expected == found)


def _same_items(expected: list[Json], found: list[Json], leniency: Leniency) -> bool:
    if not leniency.unordered:
        return all(_same(*both, leniency) for both in zip(expected, found, strict=True))
    expected, found = (sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) for items in (expected, found))
    # Within a tolerance an item may fit several others, so the first fit can be the wrong one: this is a matching.
    partner = {n: n for n in range(len(found)) if _same(expected[n], found[n], leniency)}
    single = [n for n in range(len(found)) if n not in partner]
    return all(pair(n, len(found), lambda a, b: _same(expected[a], found[b], leniency), partner) for n in single)


def pair(start: int, count: int, fits: Callable[[int, int], bool], partner: dict[int, int]) -> bool:
    """Gives one more expected item a partner among `count` found ones, moving others along if need be.

    Items go by their places. `fits` takes an expected and a found one, and `partner` maps found to expected.
    """
    came_from: dict[int, int | None] = {}
    queue: list[int | None] = [None]
    for held in queue:
        wanted = start if held is None else partner[held]
        for n in sorted(range(count), key=partner.__contains__):
            if n in came_from or not fits(wanted, n):
                continue
            came_from[n] = held
            if n not in partner:
                while (previous := came_from[n]) is not None:
                    partner[n], n = partner[previous], previous
                partner[n] = start
                return True
            queue.append(n)
    return False
