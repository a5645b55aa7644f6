"""Lending the user's sign-in to an attempt, and keeping its tokens out of the evidence."""

import re
from contextlib import suppress
from pathlib import Path

from bakeoff.harnesses.agents.launch import Launch
from bakeoff.store.redaction import Redactor

_NAME = r"token|key|access|refresh|secret"
_SECRET = re.compile(rf'(?:{_NAME})\w*"?\s*[:=]\s*"([^"\s]{{16,}})"', re.IGNORECASE)  # in JSON or TOML


def link_sign_in(launch: Launch, home: Path) -> None:
    for name, target in launch.links.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).symlink_to(target.resolve())


def redact_sign_in(launch: Launch, redactor: Redactor) -> None:
    texts = list(launch.files.values())
    for target in launch.links.values():
        for path in target.glob("*") if target.is_dir() else [target]:
            with suppress(OSError):
                texts.append(path.read_text(errors="replace") if path.is_file() else "")
    for secret in _SECRET.findall("\n".join(texts)):
        redactor.add(secret)
    for name, value in launch.env.items():
        if name.endswith("_TOKEN"):
            redactor.add(value)
