"""Digests of values and files, and names that are safe in a path."""

import hashlib
import json
import re
import unicodedata
from functools import lru_cache
from pathlib import Path

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
_PLAIN = re.compile(r"[a-z0-9][a-z0-9_+.-]{0,59}")
_PERIODIC = re.compile(r"(.{1,3})\1{19}")  # Snakemake takes such a wildcard for a loop


def digest(value: object) -> str:
    """128 bits that depend on a JSON value alone. Stored evidence is found by them, so they must never change."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=1024)
def slug(name: str) -> str:
    """The name itself if it is plain lowercase ASCII; else something like it that no other name gives."""
    if _PLAIN.fullmatch(name) and not name.endswith(".") and not _PERIODIC.search(name):
        return name
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return f"{re.sub(r'[^a-z0-9]+', '-', letters)[:32].strip('-') or 'x'}-{digest(name)[:10]}"
