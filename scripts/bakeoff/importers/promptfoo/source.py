"""A promptfoo config, with the files and the environment variables that it names."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bakeoff import limits
from bakeoff.config.json_text import parse_json
from bakeoff.config.lane import SECRET_NAME
from bakeoff.config.options import Json
from bakeoff.config.text import read_text
from bakeoff.config.yaml_text import as_json, parse_yaml
from bakeoff.errors import UserError
from bakeoff.importers.base import Notes, start_of

FILE = "file://"
YAML = (".yaml", ".yml")
JAVASCRIPT = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")
ENV_VARIABLE = re.compile(r"""\{\{\s*env(?:\.(\w+)|\[["'](\w+)["']\])\s*(?:\|\s*default\(["']([^"']*)["']\)\s*)?\}\}""")

_USUAL_NAME = "promptfooconfig"
_SCHEMA_KEYS = ("parameters", "input_schema", "response_format", "value")  # a $ref below these is a JSON Schema's own


class NoCounterpart(Exception):
    """A part of the config that cannot be carried over. The text is a clause that says why."""


def config_file(path: Path) -> Path:
    """The file itself, or the config in a folder."""
    return next(iter(sorted(path.glob(f"{_USUAL_NAME}.*"))), path) if path.is_dir() else path


def is_config(path: Path) -> bool:
    path = config_file(path)
    if path.is_dir() or path.name.startswith(_USUAL_NAME):
        return path.is_file()
    text = start_of(path, limits.YAML_BYTES)
    keys = set(re.findall(r"""^["']?(\w+)["']? *:""", text, re.MULTILINE))
    with suppress(ValueError):
        keys = set(document) if isinstance(document := parse_json(text), dict) else set()
    return bool(keys & {"providers", "targets"} and keys & {"prompts", "tests", "scenarios"})


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def is_file(value: Json) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


@dataclass(frozen=True)
class Source:
    """The config as data, and the way to its files."""

    path: Path
    notes: Notes
    config: dict[str, Json] = field(default_factory=dict)
    referred_to: set[str] = field(default_factory=set)  # the top-level keys that a $ref points into

    @classmethod
    def read(cls, path: Path, notes: Notes) -> Self:
        source = cls(config_file(path), notes)
        if source.path.suffix.lower() in JAVASCRIPT:
            raise UserError(f"{source.path}: an import runs no code. Write the config as YAML or JSON.")
        source.config.update(source.mapping(source.data(source.path), "the config"))
        return source

    @property
    def folder(self) -> Path:
        return self.path.parent

    def error(self, message: str) -> UserError:
        return UserError(f"{self.path}: {message}")

    def mapping(self, value: Json, place: str) -> dict[str, Json]:
        """Refuses anything else. A key with no value is as good as absent."""
        if not isinstance(value, dict | None):
            raise self.error(f"{place} must be a mapping of keys to values")
        return {key: item for key, item in (value or {}).items() if item is not None}

    def file(self, reference: str, folder: Path | None = None) -> Path:
        return (folder or self.folder) / self.with_env(reference).removeprefix(FILE).replace("\\", "/")

    def files(self, reference: str, folder: Path | None = None) -> list[Path]:
        """The file that is named, or those that match a pattern. Refuses to find none."""
        if (path := self.file(reference, folder)).is_file():
            return [path]
        base = folder or self.folder
        pattern = self.with_env(reference).removeprefix(FILE).replace("\\", "/")
        matches = sorted(base / name for name in glob.glob(pattern, root_dir=base, recursive=True))  # noqa: PTH207
        if found := list(filter(Path.is_file, matches)):
            return found
        raise self.error(f"there is no file {path}")

    def text(self, path: Path) -> str:
        return read_text(path, str(path), limits.PROMPT_BYTES)

    def data(self, path: Path) -> Json:
        """The content of a YAML or a JSON file, with each $ref followed."""
        text = read_text(path, str(path), limits.YAML_BYTES if path.suffix.lower() in YAML else limits.TABLE_BYTES)
        try:
            document = parse_json(text)
        except ValueError:
            document = as_json(parse_yaml(text, str(path)))
        return _References(self, path, document).followed(document) if "$ref" in text else document

    def loaded(self, value: Json) -> Json:
        """The value with the content of each file:// in it, in its place."""
        if isinstance(value, dict):
            return {key: self.loaded(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.loaded(item) for item in value]
        if not is_file(value):
            return value
        path = self.file(value)
        if is_code(value):
            raise NoCounterpart(f"{value} is a program, and an import runs no code")
        return self.data(path) if path.suffix.lower() in (*YAML, ".json") else self.text(path)

    def variable(self, name: str, own: Mapping[str, Json] | None = None) -> str | None:
        """As promptfoo would see it now. `own` is a provider's `env`, which lies over the config's."""
        return self._variable(name, [own or {}, self._env])

    def with_env(self, text: str) -> str:
        return self._filled(text, [self._env])

    @property
    def _env(self) -> dict[str, Json]:
        return self.mapping(self.config.get("env"), "env")

    def _variable(self, name: str, layers: Sequence[Mapping[str, Json]]) -> str | None:
        """A layer's value is filled in from those below it. A secret is never read, since it would be written down."""
        if SECRET_NAME.search(name):
            raise NoCounterpart(f"it needs the variable {name}, which may be a secret and so is not written down")
        for n, layer in enumerate(layers, 1):
            if name in layer:
                if re.search(r"\{[{%].*\benv\b", ENV_VARIABLE.sub("", value := str(layer[name]))):
                    raise NoCounterpart(f"it needs the variable {name}, whose template cannot be filled in here")
                return self._filled(value, layers[n:])
        if name in os.environ:
            self.notes.add(name, "its value was read from the environment now, and is written down.")
        return os.environ.get(name)

    def _filled(self, text: str, layers: Sequence[Mapping[str, Json]]) -> str:
        def value(match: re.Match[str]) -> str:
            found = self._variable(match[1] or match[2], layers)
            if found is None and match[3] is None:
                raise NoCounterpart(f"it needs the variable {match[1] or match[2]}, which is not set")
            return match[3] if found is None else found

        return ENV_VARIABLE.sub(value, text)


def is_code(reference: str) -> bool:
    """Whether it names a Python or a JavaScript file, perhaps with a function after a colon."""
    return re.sub(r":[\w.]+$", "", reference).endswith((".py", ".rb", ".go", ".sh", *JAVASCRIPT))


class _References:
    """Follows the $refs of one document, as far as the limits on size and nesting allow."""

    def __init__(self, source: Source, path: Path, document: Json) -> None:
        self._source, self._path, self._document = source, path, document
        self._copied = 0

    def followed(self, value: Json, depth: int = 0, *, in_schema: bool = False, is_copy: bool = False) -> Json:
        self._copied += is_copy
        if depth > limits.NESTING or self._copied > limits.YAML_NODES:
            raise UserError(f"{self._path}: a $ref leads back to itself, or repeats too much. Mend it.")
        if isinstance(value, list):
            return [self.followed(item, depth + 1, in_schema=in_schema, is_copy=is_copy) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(reference := value.get("$ref"), str):
            try:
                target = self._target(reference)
            except (LookupError, TypeError, ValueError):
                if in_schema:
                    return value
                raise UserError(f'{self._path}: the $ref "{reference}" leads nowhere. Mend it.') from None
            beside = {key: item for key, item in value.items() if key != "$ref"}
            whole = target | beside if isinstance(target, dict) else target
            return self.followed(whole, depth + 1, in_schema=in_schema, is_copy=True)
        return {
            key: self.followed(item, depth + 1, in_schema=in_schema or key in _SCHEMA_KEYS, is_copy=is_copy)
            for key, item in value.items()
        }

    def _target(self, reference: str) -> Json:
        name, _, pointer = reference.partition("#")
        target = self._document
        if name:
            if not (path := self._path.parent / name.removeprefix(FILE)).is_file():
                raise LookupError(name)
            target = as_json(parse_yaml(read_text(path, str(path), limits.YAML_BYTES), str(path)))
        steps = [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
        for step in steps:
            target = target[int(step) if isinstance(target, list) else step]
        self._source.referred_to.update(steps[:1])
        return target
