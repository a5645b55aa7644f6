"""Regular expressions that cannot hang. A search raises TimeoutError when its time is up."""

import math
from collections import deque
from functools import lru_cache

import regex

from bakeoff import limits
from bakeoff.checks.base import BadCheck, shown

_PIECE = regex.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{(\d{1,18})[\d,]*+\}|.", regex.DOTALL)
_LONGEST = 100_000


@lru_cache(maxsize=1024)
def compiled(pattern: str, ignore_case: bool = False) -> regex.Pattern[str]:
    if "{" in pattern and _unrolled_length(pattern) > _LONGEST:
        raise BadCheck(f"the pattern {shown(pattern)} repeats more than {_LONGEST:,} times. Use + or * there.")
    try:
        return regex.compile(pattern, regex.IGNORECASE | regex.FULLCASE if ignore_case else 0)
    except (regex.error, RecursionError, ValueError) as error:
        raise BadCheck(
            f"{shown(pattern)} is not a valid regular expression: {error}. A backslash makes a sign plain."
        ) from None


def _unrolled_length(pattern: str) -> float:
    """Compiling writes out each {n}, and has no time limit."""
    groups: list[list[float]] = [[0]]
    for piece in _PIECE.finditer(pattern):
        if piece[0] == "(":
            groups.append([0])
        elif piece[0] == ")" and len(groups) > 1:
            inside = sum(groups.pop())
            groups[-1].append(inside)
        elif piece[1]:
            groups[-1][-1] *= max(1.0, float(piece[1]))
        else:
            groups[-1].append(1)
    return math.fsum(map(sum, groups))


# The limit counts the CPU time of the whole process, so a search keeps the interpreter to itself (concurrent=False).
def search(pattern: str, text: str, ignore_case: bool = False) -> regex.Match[str] | None:
    return compiled(pattern, ignore_case).search(text, concurrent=False, timeout=limits.REGEX_SECONDS)


def last_match(pattern: str, text: str, ignore_case: bool = False) -> regex.Match[str] | None:
    """Not an empty one: `(.*)` also matches the nothing at the end of any text."""
    matches = compiled(pattern, ignore_case).finditer(text, concurrent=False, timeout=limits.REGEX_SECONDS)
    last = deque((match for match in matches if match[0]), maxlen=1)
    return last[0] if last else None
