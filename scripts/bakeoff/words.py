"""Counts, lists, shares, money and times as text, the same in every message."""

import math
import re
from collections.abc import Iterable

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """With an escape for each character that could steer a terminal, turn a line round or break XML."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, most: int | None = None) -> str:
    line = printable(" ".join(text.split()))
    return line if most is None or len(line) <= most else f"{line[:most]}…"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Iterable[str], most: int = 5, joiner: str = "and") -> str:
    items = list(words)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return f"{', '.join(items[:-1])} {joiner} {items[-1]}" if len(items) > 1 else "".join(items)


def _hundredths(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0")


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{_hundredths(share)}%"


def points(share: float) -> str:
    size = _hundredths(abs(share))
    return f"{size} point{'' if size == '1' else 's'}"


def signed(share: float) -> str:
    size = _hundredths(abs(share))
    return size if size == "0" else f"{'+' if share > 0 else '-'}{size}"


def usd(amount: float | None) -> str:
    """Cents, or three significant digits below ten cents."""
    if amount is None:
        return "unknown"
    decimals = 2 - math.floor(math.log10(amount)) if 0 < amount < 0.1 else 2
    whole, fraction = f"{amount:,.{decimals}f}".split(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def dollars(amount: float | None) -> str:
    """An estimate is not given to the cent, unless it is small."""
    if amount is not None and amount < 0:
        return f"-{dollars(-amount)}"
    return usd(amount) if amount is None or amount < 100 else f"${amount:,.0f}"


def seconds(duration: float | None) -> str:
    if duration is None:
        return "n/a"
    return f"{duration:.2f} s" if duration < 1 else f"{duration:.1f} s" if duration < 100 else f"{duration:,.0f} s"
