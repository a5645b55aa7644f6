"""Reading the text files that users write."""

import difflib
from collections.abc import Iterable
from pathlib import Path

from bakeoff.errors import UserError


def read_text(path: Path, where: str, limit: int) -> str:
    """UTF-8, with or without a byte-order mark, and with any line ends."""
    try:
        if path.stat().st_size > limit:
            raise UserError(f"{where}: larger than the limit of {limit // 2**20} MiB")
        return path.read_text(encoding="utf-8-sig")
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
