"""Messages for the terminal. They may quote a user's or a model's text, which must not steer it."""

import json
import sys
from collections.abc import Container, Iterable, Sequence

from bakeoff.words import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(lines: Iterable[str]) -> None:
    print(printable("\n".join(lines)), flush=True)


def columns(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """A line for each row, with the columns whose number is in `right` set flush right."""
    texts = [[" ".join(text.split()) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return [
        "  ".join((text.rjust if n in right else text.ljust)(widths[n]) for n, text in enumerate(row)).rstrip()
        for row in texts
    ]


def print_json(value: object) -> None:
    """In ASCII, where no character can steer the terminal."""
    import msgspec

    print(json.dumps(msgspec.to_builtins(value), indent=1))
