"""Names for what is imported, which are safe in a path and differ from each other."""

import re
import unicodedata
from collections import Counter

from bakeoff.config.digests import slug


def plain_name(text: str, fallback: str) -> str:
    name = re.sub(r"[^\w.]+", "-", unicodedata.normalize("NFKC", text).lower())[:50].strip("-._")
    return slug(name or fallback)


class Names:
    """A supply of plain names, in which a name that is taken gets a number."""

    def __init__(self, fallback: str) -> None:
        self._fallback = fallback
        self._asked: Counter[str] = Counter()
        self._taken: set[str] = set()

    def take(self, text: str) -> str:
        name = stem = plain_name(text, self._fallback)
        while name in self._taken:
            self._asked[stem] += 1
            name = f"{stem}-{self._asked[stem] + 1}"
        self._taken.add(name)
        return name
