"""Rendering promptfoo's templates as its Nunjucks does, where values behave as in JavaScript.

What is not known to come out the same, such as another filter or a method of JavaScript, is refused.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from jinja2 import ChainableUndefined, Template, Undefined, nodes

from bakeoff.config.jinja import Sandbox, rendered
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.importers.promptfoo.source import NoCounterpart

_SAME_FILTERS = ("capitalize", "d", "default", "first", "float", "int", "last", "lower", "replace", "trim", "upper")
_TAG = re.compile(r"\{%.*?%\}|\{\{.*?\}\}", re.DOTALL)
_RAW = re.compile(r"(\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\})", re.DOTALL)
_SPELLINGS = {"===": "==", "!==": "!=", "elseif": "elif", "null": "none"}
_SPELLING = re.compile(r""""[^"]*"|'[^']*'|===|!==|\belseif\b|\bnull\b""")
_UNCLOSED = re.compile(r"\{%[^%\n]*$|\{\{[^}\n]*$|\{#[^#\n]*$", re.MULTILINE)


class _Array(list[Json]):
    """A list that is true even when it is empty."""

    def __bool__(self) -> bool:
        return True


class _Object(dict[str, Json]):
    """An object that is always true, and over which a loop gives keys with their values."""

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items())


class _Nunjucks(Sandbox):
    """Jinja in which a value has fields and a length, and none of Python's methods."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        if attribute == "length" and isinstance(obj, str | list):
            return len(obj)
        if isinstance(obj, str | list) or (isinstance(obj, dict) and attribute not in obj):
            return self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        is_negative = isinstance(argument, int) and argument < 0
        return self.undefined(obj=obj, name=str(argument)) if is_negative else super().getitem(obj, argument)


def as_text(value: Json) -> str:
    """As JavaScript makes text of a value."""
    match value:
        case None | Undefined():
            return ""
        case bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) < 1e21:
            return str(int(value))
        case list():
            return ",".join(map(as_text, value))
        case dict():
            return "[object Object]"
    return str(value)


def dump(value: Json, indent: int | None = None) -> str:
    """As JSON.stringify writes it."""
    if isinstance(value, Undefined):
        return ""
    return json.dumps(value, ensure_ascii=False, indent=indent or None, separators=(",", ": " if indent else ":"))


def _wrapped(value: Json) -> Json:
    if isinstance(value, dict):
        return _Object({key: _wrapped(item) for key, item in value.items()})
    if isinstance(value, list):
        return _Array(map(_wrapped, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e21 else value


def _join(items: list[Json], separator: str = "", field: str | None = None) -> str:
    return separator.join(as_text(item.get(field) if field else item) for item in items)


@cache
def _environment() -> _Nunjucks:
    environment = _Nunjucks(undefined=ChainableUndefined, keep_trailing_newline=True, finalize=as_text)
    environment.filters = {name: environment.filters[name] for name in _SAME_FILTERS} | {
        "dump": dump,
        "join": _join,
        "length": lambda value: len(value) if isinstance(value, str | list | dict) else 0,
        "load": lambda text: _wrapped(parse_json(text)),
        "safe": as_text,
        "string": as_text,
    }
    environment.globals = {"range": environment.globals["range"]}
    return environment


@lru_cache(maxsize=1024)
def _compiled(text: str) -> tuple[Template, frozenset[str]]:
    def respelt(tag: re.Match[str]) -> str:
        return _SPELLING.sub(lambda word: _SPELLINGS.get(word[0], word[0]), tag[0])

    parts = (part if n % 2 else _TAG.sub(respelt, part) for n, part in enumerate(_RAW.split(text)))
    tree = _environment().parse("".join(parts))
    names = {ctx: {node.name for node in tree.find_all(nodes.Name) if node.ctx == ctx} for ctx in ("load", "store")}
    return _environment().from_string(tree), frozenset(names["load"] - names["store"] - {"loop", "range"})


def is_template(text: str) -> bool:
    """promptfoo takes a text with a tag that is never closed as it stands."""
    return re.search(r"\{[{%#]", text) is not None and not (_UNCLOSED.search(text) and not _is_valid(text))


def _is_valid(text: str) -> bool:
    try:
        _compiled(text)
    except Exception:  # Jinja's own errors, or too deep a nesting
        return False
    return True


def names_in(text: str) -> frozenset[str]:
    """The variables that a template reads. One that is not valid reads none."""
    return _compiled(text)[1] if "{" in text and _is_valid(text) else frozenset()


def render(text: str, variables: Mapping[str, Json]) -> str:
    """Raises NoCounterpart."""
    if not is_template(text):
        return text
    try:
        template, names = _compiled(text)
        for name in sorted(names & {"_conversation", "env"} - variables.keys()):
            raise ValueError(f"it reads {name}")
        return rendered(template, {name: _wrapped(variables[name]) for name in names & variables.keys()})
    except Exception as error:  # a template can raise whatever Python can
        raise NoCounterpart(f"its template cannot be filled in ({str(error).rstrip('.')})") from None


def render_all(value: Json, variables: Mapping[str, Json]) -> Json:
    """Renders every text inside a list or a mapping."""
    if isinstance(value, dict):
        return {key: render_all(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [render_all(item, variables) for item in value]
    return render(value, variables) if isinstance(value, str) else value
