"""Keeps text from users and models inert in Markdown."""

import re
from collections.abc import Iterable, Sequence

from bakeoff.words import one_line

# An underscore inside a word starts no emphasis, and a dollar before a digit ends no formula.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#]|(?<![^\W_])_|_(?![^\W_])|\$(?!\d)|:(?=//)|(?<=www)\.")
_BLOCK_START = re.compile(r"^(\d*)([-+.)])(?=[- ]|$)")


def markdown(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", one_line(text)))


def markdown_list(items: Iterable[str]) -> str:
    return "\n".join(f"- {markdown(item)}" for item in items)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(markdown, row))} |" for row in (header, *rows)]
    lines.insert(1, f"|{'---|' * len(header)}")
    return "\n".join(lines)
