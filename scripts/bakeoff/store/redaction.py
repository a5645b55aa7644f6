"""Keeping keys out of everything that is stored or shown."""

import os
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from bakeoff.config.lane import SECRET_NAME, VARIABLE, Lane
from bakeoff.store.records import Record

R = TypeVar("R", bound=Record)

REDACTED = "[redacted]"
_KEY_LENGTH = 20
_SHORTEST = 8  # "none" and "EMPTY" are what people give servers that want no key; they also occur in answers


class Redactor:
    """Replaces keys with a marker in texts, files and records."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: tuple[str, ...] = ()
        for secret in secrets:
            self.add(secret)

    @classmethod
    def for_lanes(cls, lanes: Iterable[Lane]) -> "Redactor":
        names = set()
        for lane in lanes:
            names |= {lane.api_key_env or "", *filter(SECRET_NAME.search, lane.passed_variables)}
            # Not every header is a secret, and redacting an app's name would spoil answers that hold it.
            names |= {
                name
                for header, value in lane.headers.items()
                for name in VARIABLE.findall(value)
                if SECRET_NAME.search(header + name) or len(os.environ.get(name, "")) >= _KEY_LENGTH
            }
        return cls.for_variables(names)

    @classmethod
    def for_variables(cls, names: Iterable[str]) -> "Redactor":
        return cls(os.environ.get(name, "") for name in names)

    def add(self, secret: str) -> None:
        secret = secret.strip()
        if len(secret) >= _SHORTEST:
            in_json = msgspec.json.encode(secret).decode()[1:-1]
            forms = {secret, in_json, in_json.replace("/", "\\/")}
            self._secrets = tuple(sorted({*self._secrets, *forms}, key=len, reverse=True))

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        return text

    def content(self, content: bytes) -> bytes:
        for secret in self._secrets:
            content = content.replace(secret.encode(), REDACTED.encode())
        return content

    def record(self, record: R) -> R:
        """A copy with no key in any of its texts."""
        plain = msgspec.json.encode(record)
        clean = self.content(plain)
        return record if clean == plain else msgspec.json.decode(clean, type=type(record))
