"""Reading text from files."""

import difflib
from collections.abc import Iterable
from pathlib import Path

from bakeoff.errors import UserError


def text_of(path: Path, errors: str = "strict") -> str:
    """UTF-8, with or without a byte-order mark, and with any line ends."""
    return path.read_text(encoding="utf-8-sig", errors=errors)


def text_if_any(path: Path) -> str | None:
    """None for a file that is not text."""
    try:
        return None if "\0" in (text := text_of(path)) else text
    except UnicodeDecodeError:
        return None


def read_text(path: Path, where: str, limit: int) -> str:
    """A file that the user wrote."""
    try:
        if path.stat().st_size > limit:
            raise UserError(f"{where}: larger than the limit of {limit // 2**20} MiB")
        return text_of(path)
    except UnicodeDecodeError as error:
        raise UserError(f"{where}: not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from error
    except OSError as error:
        raise UserError(f"{where}: cannot read it: {error.strerror}") from error


def shown(path: Path, project: Path) -> str:
    """A path as the user would write it."""
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


def suggestion(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.casefold(), list(choices), n=1)
    return f' (did you mean "{close[0]}"?)' if close else ""
