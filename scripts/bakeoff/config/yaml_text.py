"""Reading and writing YAML. Every scalar is read as text, so `no`, `1.10`, `007` and dates hold no surprise."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from bakeoff import limits
from bakeoff.errors import UserError

_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d{0,99})(\.\d+)?([eE][+-]?\d{1,2})?")


class Unquoted(str):
    """A scalar without quotes, which may stand for a number or a truth value where one is wanted."""


def as_json(value: Any) -> Any:
    """For parts that no schema types, such as `extra_body`: only what JSON spells the same way stops being text."""
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, Unquoted):
        spelt = {"True": "true", "False": "false"}.get(value, value)
        return json.loads(spelt) if _JSON_SCALAR.fullmatch(spelt) else str(value)
    return value


def parse_yaml(text: str, where: str) -> Any:
    try:
        events = yaml.parse(text, Loader=yaml.CSafeLoader)
        documents = _Builder(events, where).documents()
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        if pasted := re.search("[:-]\u00a0", text):
            number = text.count("\n", 0, pasted.start()) + 1
            raise UserError(f"{where}: line {number}: a no-break space is not valid YAML. Type a plain one.") from error
        raise UserError(
            f"{where}:{line} not valid YAML: {error.problem}. "
            "Indent with spaces, and put single quotes around text that holds any of : { } [ ] \\ #"
        ) from error
    except yaml.YAMLError as error:
        raise UserError(f"{where}: not valid YAML: {str(error).splitlines()[0]}") from error
    if len(documents) > 1:
        raise UserError(f"{where}: holds several YAML documents. Remove the --- between them.")
    return documents[0] if documents else None


class _Builder:
    """Builds from events, since a loader neither sees duplicate keys nor stops at a depth or at an alias bomb."""

    def __init__(self, events: Iterator[Any], where: str) -> None:
        self.events = events
        self.where = where
        self.nodes = 0
        self.deepest = 0
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its nodes and its depth

    def documents(self) -> list[Any]:
        found = [self._value(event, 0) for event in self.events if isinstance(event, yaml.NodeEvent)]
        return [document for document in found if document is not None]

    def _error(self, event: Any, message: str) -> UserError:
        return UserError(f"{self.where}: line {event.start_mark.line + 1}: {message}")

    def _count(self, event: Any, nodes: int, depth: int) -> None:
        self.nodes += nodes
        self.deepest = max(self.deepest, depth)
        if depth > limits.NESTING:
            raise self._error(event, f"nested deeper than the limit of {limits.NESTING} levels")
        if self.nodes > limits.YAML_NODES:
            raise self._error(
                event, f"more than the limit of {limits.YAML_NODES:,} values, counting each alias in full"
            )

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._error(event, f"the alias *{event.anchor} has no finished anchor before it")
            value, nodes, height = self.anchors[event.anchor]
            self._count(event, nodes, depth + height)
            return value
        before, outer, self.deepest = self.nodes, self.deepest, 0
        self._count(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, len(event.value) // 1000, depth)
            value = (Unquoted(event.value) or None) if event.implicit[0] else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.nodes - before, self.deepest - depth)
        self.deepest = max(self.deepest, outer)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._children():
            key, value = self._value(event, depth + 1), self._value(next(self.events), depth + 1)
            if not isinstance(key, str):
                raise self._error(event, 'a key must be text. A placeholder needs quotes: "{{ column }}"')
            if key in own:
                raise self._error(event, f'duplicate key "{key}". Remove or rename one of them.')
            if key != "<<":
                own[str(key)] = value
                continue
            for part in value if isinstance(value, list) else [value]:
                if not isinstance(part, dict):
                    raise self._error(event, "<< merges only mappings")
                merged = part | merged
        return merged | own


class _Dumper(yaml.SafeDumper):
    """A YAML writer that puts text of several lines in a block, and repeats a value where it occurs twice."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML has more line breaks than \n, and only double quotes keep those.
        style = '"' if set(data) & set("\x85\u2028\u2029") else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def yaml_text(document: object) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
