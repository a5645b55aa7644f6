"""The manual's tables of config keys. `python -m bakeoff.reports.reference` writes them again.

A key's meaning is its `title` in the schema. Its default, and whether it enters the key of the evidence, come from
the field that it fills.
"""

import re
from collections.abc import Iterable
from dataclasses import MISSING, fields
from typing import Any

import yaml

from bakeoff.config.lane import Lane, lane_class
from bakeoff.config.model import Comparison
from bakeoff.config.options import options_schema
from bakeoff.config.plugins import HARNESSES
from bakeoff.installation import SCHEMAS
from bakeoff.manual import DOCS

PAGE = DOCS / "config.md"

_TABLE_OF_KEYS = re.compile(r"^\| (?:Key|Harness) \|.*\n(?:\|.*\n)+", re.MULTILINE)


def with_current_tables(page: str) -> str:
    """The page, with its four tables of keys replaced in their order."""
    config = yaml.safe_load((SCHEMAS / "config.schema.yaml").read_bytes())
    lane = config["$defs"]["lane"]
    keyed = _keyed(Lane) | {"system_file"}  # which fills `system`
    defaults = _defaults(Comparison) | {"timeout_s": Lane.timeout_s, "attempts": None}  # its title tells its default
    tables = [
        _keys(config, config["properties"], defaults),
        _keys(lane, [key for key in lane["properties"] if key in keyed], _defaults(Lane)),
        _keys(lane, [key for key in lane["properties"] if key not in keyed], _defaults(Lane) | {"timeout_s": None}),
        _harnesses(),
    ]
    return _TABLE_OF_KEYS.sub(lambda _: tables.pop(0), page)


def _keyed(cls: type) -> set[str]:
    return {one.name for one in fields(cls) if one.metadata.get("keyed", True)}


def _defaults(cls: type) -> dict[str, Any]:
    return {one.name: one.default for one in fields(cls) if one.default is not MISSING}


def _keys(schema: dict[str, Any], keys: Iterable[str], defaults: dict[str, Any]) -> str:
    rows = []
    for key in sorted(keys, key=lambda key: key not in schema["required"]):
        default = defaults.get(key)
        shown = f"`{str(default).lower()}`" if default and isinstance(default, str | int | float) else ""
        rows.append(
            [f"`{key}`", "must be set" if key in schema["required"] else shown, schema["properties"][key]["title"]]
        )
    return _table(["Key", "Default", "Meaning"], rows)


def _harnesses() -> str:
    alike: dict[tuple[str, str], list[str]] = {}
    for name in HARNESSES.built_in:
        cls: type = lane_class(name)
        if own := options_schema(cls, Lane)["properties"]:
            keyed = _keyed(cls)
            lists = _listed(key for key in own if key in keyed), _listed(key for key in own if key not in keyed)
            alike.setdefault(lists, []).append(name)
    return _table(["Harness", "Buys again", "Does not"], [[_listed(names), *lists] for lists, names in alike.items()])


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |\n" for cells in (head, *rows)]
    return "".join([lines[0], "|---" * len(head) + "|\n", *lines[1:]])


if __name__ == "__main__":
    PAGE.write_text(with_current_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
