"""Keeping keys out of everything that is stored or shown."""

import os
import re
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from bakeoff.comparison.model import Lane
from bakeoff.evidence.records import Record

R = TypeVar("R", bound=Record)

VARIABLE = re.compile(r"\$\{(\w+)\}")
REDACTED = "[redacted]"
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_SHORTEST = 8  # "none" and "EMPTY" are what people give servers that want no key; they also occur in answers


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: tuple[str, ...] = ()
        for secret in secrets:
            self.add(secret)

    @classmethod
    def for_lanes(cls, lanes: Iterable[Lane]) -> "Redactor":
        names = set()
        for lane in lanes:
            names |= {lane.api_key_env or "", *VARIABLE.findall(" ".join(lane.headers.values()))}
            names |= {name for name in lane.pass_env if _SECRET_NAME.search(name)}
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
