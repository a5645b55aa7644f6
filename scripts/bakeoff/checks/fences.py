"""Markdown code fences in an answer."""

import re
from dataclasses import dataclass

_MARK = re.compile(r"^( *+)(`{3,}+|~{3,}+)([^`\n]*+)$", re.MULTILINE)


@dataclass(frozen=True)
class Fence:
    """One fenced block, and where it stands in the text."""

    language: str
    content: str
    start: int
    end: int
    indent: int


def fences(text: str, *, in_lists: bool = False) -> list[Fence]:
    """The outermost closed fences. Inside one, a mark that names a language opens another, as models mean it.

    With `in_lists`, a fence may be indented by any amount, as under a list's item.
    """
    found = []
    opened: list[re.Match[str]] = []
    for mark in _MARK.finditer(text):
        margin = len((opened[0] if opened else mark)[1]) if in_lists else 0
        if len(mark[1]) > margin + 3:
            continue
        closes = bool(opened) and mark[2].startswith(opened[-1][2])
        if not opened or (closes and mark[3].strip()):
            opened.append(mark)
        elif closes:
            opening = opened.pop()
            if not opened:
                content = text[opening.end() + 1 : mark.start()]
                found.append(Fence(opening[3].strip().lower(), content, opening.start(), mark.end(), len(opening[1])))
    return found
