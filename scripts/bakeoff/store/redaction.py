"""Keeping keys out of everything that is stored or shown."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeVar, cast
from urllib.parse import unquote, urlsplit

import msgspec

from bakeoff.config.lane import SECRET_NAME, VARIABLE, Lane
from bakeoff.store.records import Record

R = TypeVar("R", bound=Record)

REDACTED = "[redacted]"
_KEY_LENGTH = 20
_SHORTEST = 8  # "none" and "EMPTY" are what people give servers that want no key; they also occur in answers
_SHORTEST_PASSED = 4  # a password may be short
# Plain values, and what people give a server that wants no key because its client insists on one.
_NO_SECRET = re.compile(
    r"true|false|none|null|empty|(sk-)?(anything|whatever|placeholder|unused|lm[-_ ]?studio|ollama"
    r"|(not|no[-_ ]?key)[-_ ]?(needed|required|used)|(no|dummy|fake)[-_ ]?(api[-_ ]?)?key|dummy)",
    re.IGNORECASE,
)
_OURS = (
    "at",
    "blob",
    "commit",
    "confinement",
    "detail",
    "layer",
    "role",
    "setup_digest",
)  # hold no outside text


class Redactor:
    """Replaces keys with a marker in texts, files and records."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: tuple[str, ...] = ()
        self._passed: tuple[str, ...] = ()  # patterns
        for secret in secrets:
            self.add(secret)

    @classmethod
    def for_lanes(cls, lanes: Iterable[Lane]) -> "Redactor":
        """For their keys."""
        names = set()
        for lane in lanes:
            names.add(lane.api_key_env or "")
            # Not every header is a secret, and redacting an app's name would spoil answers that hold it.
            names |= {
                name
                for header, value in lane.headers.items()
                for name in VARIABLE.findall(value)
                if SECRET_NAME.search(header + name) or len(os.environ.get(name, "")) >= _KEY_LENGTH
            }
        return cls(os.environ.get(name, "") for name in names)

    @classmethod
    def for_variables(cls, names: Iterable[str]) -> "Redactor":
        return cls().with_variables(names)

    def with_variables(self, names: Iterable[str]) -> "Redactor":
        """A copy for a program that is passed these. Each value is a secret, whatever its name."""
        values = (part for name in names for part in _secrets_in(os.environ.get(name, "").strip()))
        secrets = (one for one in values if len(one) >= _SHORTEST_PASSED and not _NO_SECRET.fullmatch(one))
        forms = sorted({form for secret in secrets for form in _forms(secret)}, key=len, reverse=True)
        return self._copy([*self._passed, *map(_pattern, forms)])

    def sparing(self, given: bytes) -> "Redactor":
        """A copy that leaves those passed values alone which the user's own file held, or it would spoil the file."""
        return self._copy(pattern for pattern in self._passed if not re.search(os.fsencode(pattern), given))

    def _copy(self, passed: Iterable[str]) -> "Redactor":
        copy = Redactor()
        copy._secrets, copy._passed = self._secrets, tuple(passed)
        return copy

    def add(self, secret: str) -> None:
        secret = secret.strip()
        if len(secret) >= _SHORTEST and not _NO_SECRET.fullmatch(secret):
            self._secrets = tuple(sorted({*self._secrets, *_forms(secret)}, key=len, reverse=True))

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        return re.sub("|".join(self._passed), REDACTED, text) if self._passed else text

    def content(self, content: bytes) -> bytes:
        for secret in self._secrets:
            content = content.replace(secret.encode(), REDACTED.encode())
        return re.sub(os.fsencode("|".join(self._passed)), REDACTED.encode(), content) if self._passed else content

    def record(self, record: R) -> R:
        """A copy with no key in any of its texts."""
        plain = msgspec.json.encode(record)
        return record if self.content(plain) == plain else cast(R, self._cleaned(record))

    def _cleaned(self, value: Any) -> Any:
        """A secret may look like a number or a field's name, so only what the record says is changed."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, msgspec.Struct):
            said = {name: getattr(value, name) for name in value.__struct_fields__ if name not in _OURS}
            return msgspec.structs.replace(value, **{name: self._cleaned(one) for name, one in said.items()})
        if isinstance(value, dict):
            return {self._cleaned(key): self._cleaned(one) for key, one in value.items()}
        return type(value)(map(self._cleaned, value)) if isinstance(value, list | tuple) else value


def redaction_note(where: str) -> str:
    return f"A secret was taken out of {where} before the checks ran."


def _secrets_in(value: str) -> list[str]:
    """The value, and the password in it if it is an address. One such as postgres:postgres@ guards nothing."""
    with suppress(ValueError):
        if (address := urlsplit(value)).password and address.password != address.username:
            return [value, address.password, unquote(address.password)]
    return [value]


def _forms(secret: str) -> set[str]:
    in_json = json.dumps(secret, ensure_ascii=False)[1:-1]
    return {secret, in_json, in_json.replace("/", "\\/"), json.dumps(secret)[1:-1]}


def _pattern(secret: str) -> str:
    """A short one counts only as a whole word. In a log, that may follow the \\n of a JSON string."""
    if len(secret) >= _SHORTEST:
        return re.escape(secret)
    return rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])){re.escape(secret)}(?![A-Za-z0-9])"
