"""Writing a file whole or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from bakeoff.errors import UserError


def encode(record: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def scratch_name() -> str:
    return f".{secrets.token_hex(8)}.tmp"


@contextmanager
def naming(path: Path, verb: str) -> Iterator[None]:
    """A full disk's own error does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"{path}: cannot {verb} it: {error.strerror or error}. What is stored is safe; mend this and run again."
        ) from error


def write_whole(path: Path, content: bytes | str) -> None:
    draft = path.with_name(scratch_name())
    with naming(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(path)
        except OSError:
            draft.unlink(missing_ok=True)
            raise
