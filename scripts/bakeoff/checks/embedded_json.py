"""Finding the JSON in an answer that has a fence or prose around it. Remove a thinking block first."""

import re
from collections.abc import Iterator
from contextlib import suppress

from bakeoff.checks.fences import fences
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json

# An object, a list of objects or strings, or any list that starts a line: "see [1]" and "{name}" are prose.
_START = re.compile(r'\{(?=\s*+["}])|\[(?=\s*+[{"])|^[ \t]*+\[', re.MULTILINE)
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[][{}]')


def find_json(text: str) -> Json:
    """The whole text, else the last JSON fence, else the last JSON in the prose. Raises ValueError, saying why."""
    try:
        return parse_json(text)
    except ValueError:
        fenced = [
            fence.content
            for fence in fences(text)
            if fence.language == "json" or (not fence.language and fence.content.lstrip().startswith(("{", "[")))
        ]
        spans = fenced or [span for span in json_spans(text) if not _is_label(span)]
        if not spans:
            raise
    return parse_json(spans[-1])


def json_values(text: str) -> list[Json]:
    """Every outermost object and list that is valid, in order, in a fence or not."""
    values = []
    for span in json_spans(text):
        with suppress(ValueError):
            values.append(parse_json(span))
    return values


def _is_label(span: str) -> bool:
    """Such as the start of a Markdown link."""
    return re.match(r"\s*\[\s*(?!true|false|null)[^\W\d]", span) is not None


def json_spans(text: str) -> Iterator[str]:
    """Brackets are matched before parsing, so that a sound part of broken JSON is never taken for the whole."""
    position = 0
    while start := _START.search(text, position):
        depth, position = 0, len(text)
        for token in _TOKEN.finditer(text, start.start()):
            depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token[0], 0)
            if depth == 0:
                position = token.end()
                break
        yield text[start.start() : position]
