"""Knowing a key by how it looks, where its value is not known."""

import re

from bakeoff.store.redaction import REDACTED

_SHAPES = {
    "sk-": r"(?=[\w-]{0,200}?(?:[A-Za-z0-9]{16}|\d[A-Za-z]+\d+[A-Za-z]+\d))[\w-]{20,}",
    "sk_live_": r"[A-Za-z0-9]{20,}",
    "gsk_": r"[A-Za-z0-9]{40,}",
    "xai-": r"[A-Za-z0-9]{40,}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "AIza": r"[\w-]{35}(?![\w+/-])",
    "AKIA": r"[A-Z0-9]{16}(?![\w+/])",
    "ghp_": r"[A-Za-z0-9]{30,}",
    "gho_": r"[A-Za-z0-9]{30,}",
    "github_pat_": r"\w{30,}",
    "glpat-": r"[\w-]{20,}",
    "xox": r"[abprs]-\d[\w-]{20,}",
    "-----BEGIN ": r"[A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\n)+[\w+/]{20,}",
}
_KEY = re.compile(rf"(?<![\w+/-])(?:{'|'.join(start + rest for start, rest in _SHAPES.items())})", re.ASCII)


def without_keys(text: str) -> str:
    return _KEY.sub(REDACTED, text)


def keys_in(text: str) -> list[re.Match[str]]:
    return list(_KEY.finditer(text)) if any(start in text for start in _SHAPES) else []
