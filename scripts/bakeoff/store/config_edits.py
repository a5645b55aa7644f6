"""Adding a key to a config that the user wrote, so that its comments and layout stay."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from bakeoff.config.options import Json
from bakeoff.config.yaml_text import parse_yaml
from bakeoff.errors import UserError
from bakeoff.store.files import write_atomic


def add_key(path: Path, under: Sequence[str], key: str, value: Json) -> bool:
    """Puts it last in the mapping that `under` leads to, and only if nothing else then reads differently."""
    try:
        text = path.read_bytes().decode()
        mark, body = text[:1] * text.startswith("\ufeff"), text.removeprefix("\ufeff")
        node: Any = yaml.compose(body, yaml.SafeLoader)
        for name in under:
            node = {one.value: child for one, child in node.value if isinstance(child, yaml.MappingNode)}[name]
        edited = _with_entry(body, node, {key: value})
        before, after, entry = (parse_yaml(one, str(path)) for one in (body, edited, as_yaml({key: value})))
        if after != _with_value(before, [*under, key], entry[key]):
            return False
        mode = path.stat().st_mode
        write_atomic(path.resolve(), (mark + edited).encode(), durable=True)
        path.chmod(mode)
    except (OSError, UnicodeDecodeError, LookupError, UserError, yaml.YAMLError):
        return False
    return True


def as_yaml(entry: dict[str, Json], *, flow: bool = False) -> str:
    return yaml.safe_dump(entry, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=1 << 30)


def _with_value(document: Any, keys: Sequence[str], value: Json) -> Any:
    return document | {keys[0]: _with_value(document.get(keys[0]), keys[1:], value)} if keys else value


def _with_entry(body: str, node: Any, entry: dict[str, Json]) -> str:
    every = yaml.scan(body, yaml.SafeLoader)
    tokens = [token for token in every if token.start_mark.index < token.end_mark.index <= node.end_mark.index]
    if node.flow_style:
        last = tokens[-2]
        at, gap = last.end_mark.index, " " if isinstance(last, yaml.FlowEntryToken) else ", "
        return body[:at] + gap + as_yaml(entry, flow=True).strip()[1:-1] + body[at:]
    ending, indent = "\r\n" if "\r\n" in body else "\n", " " * node.value[0][0].start_mark.column
    at = body.find("\n", tokens[-1].end_mark.index - 1) + 1 or len(body)
    lines = "".join(indent + line + ending for line in as_yaml(entry).splitlines())
    return body[:at] + ending * (body[at - 1] != "\n") + lines + body[at:]
