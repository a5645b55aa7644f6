"""Files such as pyproject.toml, which hold the test runner's settings among others that are the agent's to change."""

import configparser
import json
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bakeoff.config.options import Json

_SECTIONS = {  # from the header to the next one
    "pyproject.toml": re.compile(r"^[ \t]*\[tool\.pytest[].].*?(?=^[ \t]*\[\[?[A-Za-z][\w.\"'-]*\]|\Z)", re.M | re.S),
    "setup.cfg": re.compile(r"^\[tool:pytest\].*?(?=^\[|\Z)", re.M | re.S),
}
_RUNNERS = ("jest", "mocha", "ava", "vitest", "tap", "c8", "nyc")


@dataclass(frozen=True)
class Parts:
    """One such file, parsed."""

    tests: Json
    rest: Json


def is_shared(name: str) -> bool:
    return name.rpartition("/")[2] in (*_SECTIONS, "package.json")


def parts_of(name: str, content: bytes) -> Parts:
    """An empty file stands for a missing one. Of one that cannot be parsed, all may be about the tests."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        text = content.decode("utf-8-sig")
        if name.endswith(".json"):
            return _package_parts(json.loads(text or "{}"))
        if name.endswith(".toml"):
            document = tomllib.loads(text)
            return Parts(document.setdefault("tool", {}).pop("pytest", {}), document)
        parser = configparser.RawConfigParser()
        parser.read_string(text)
        sections = {section: dict(parser[section]) for section in parser.sections()}
        return Parts(sections.pop("tool:pytest", {}), sections)
    return Parts(content, content)


def _package_parts(package: dict[str, Any]) -> Parts:
    scripts = package.setdefault("scripts", {})
    tests = {key: package.pop(key) for key in _RUNNERS if key in package}
    return Parts(tests | {"scripts": {name: scripts.pop(name) for name in list(scripts) if "test" in name}}, package)


def with_test_settings(name: str, content: bytes, reference: bytes) -> bytes:
    """The file with the reference's test settings in place of its own, or the reference if they cannot be parted."""
    own = parts_of(name, content)
    wanted = Parts(parts_of(name, reference).tests, own.rest)
    if own == wanted:
        return content
    with suppress(ValueError, TypeError):
        if name.endswith(".json"):
            scripts = wanted.rest["scripts"] | wanted.tests["scripts"]
            text = json.dumps(wanted.rest | wanted.tests | {"scripts": scripts}, indent=2)
        else:
            section = _SECTIONS[name.rpartition("/")[2]]
            text = "\n".join([section.sub("", content.decode()), *section.findall(reference.decode())])
        if parts_of(name, text.encode()) == wanted:
            return text.encode()
    return reference
