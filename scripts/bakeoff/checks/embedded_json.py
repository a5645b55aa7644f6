"""Finding the JSON in an answer that has a fence or prose around it. Remove a thinking block first."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from bakeoff.checks.fences import fences
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json

# An object, a list of objects or strings, or any list that starts a line: "{name}" and "[sic]" are prose.
_START = re.compile(r'\{(?=\s*+["}])|\[(?=\s*+[{"])|^[ \t]*+\[', re.MULTILINE)
# Also any other list within a line, but not the index in x[0] or the interval [0, 1).
_FIRST_ITEM = r"(?:-?\d[\d.eE+-]*+|true|false|null)\s*+(?:\]|,(?![^][,)\n]*+\)))"
_ANY_START = re.compile(rf"{_START.pattern}|(?<![A-Za-z0-9_\])\[\\])\[(?=\]|\s*+\[|\s*+{_FIRST_ITEM})", re.MULTILINE)
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[][{}]')
_TOKEN_OVER_LINES = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)
_DEPTH = {"{": 1, "[": 1, "}": -1, "]": -1}
_LEAD_IN = re.compile(r"(?:[:=：是为]|\b(?:is|are|be|was|were|gives?|get|returns?))[\s*`$]*$", re.IGNORECASE)
_CITING = re.compile(r"\b(?:see|sources?|ref\w*|cit\w+|notes?|cf)[\s*.:]*$", re.IGNORECASE)
_SUPPOSING = re.compile(
    r"\b(?:if|otherwise|e\.g|for (?:example|instance)|such as|instead of|rather than)\b", re.IGNORECASE
)
_NEAR = 40  # characters on each side that tell how a value stands in its sentence


class _Standing(IntEnum):
    """How surely a value in prose is the answer, by its form and its place alone."""

    PROSE = 0  # a footnote, a link or a label
    ASIDE = 1  # empty, or a single number, within a sentence
    MENTIONED = 2
    GIVEN = 3


@dataclass(frozen=True)
class _Span:
    """Matched brackets with the words on their line. An unclosed one runs to the end of the text."""

    text: str
    before: str
    after: str
    closed: bool

    @property
    def ends_line(self) -> bool:
        return not self.after.strip(" \t\r*`.,;")

    @property
    def stands_alone(self) -> bool:
        return self.ends_line and not self.before.strip(" \t*`")

    @property
    def is_supposed(self) -> bool:
        """Whether its sentence makes an example of it, or what the answer would be in another case."""
        return _SUPPOSING.search(re.split(r"(?<!e\.g)[.!?] ", self.before)[-1]) is not None


def find_json(text: str) -> Json:
    """The whole text, else the last JSON fence, else the JSON that the prose gives. Raises ValueError, saying why.

    The choice never depends on what is expected, and a broken answer is not replaced by an earlier draft.
    """
    try:
        return parse_json(text)
    except ValueError:
        fenced = [
            fence.content
            for fence in fences(text)
            if fence.language == "json" or (not fence.language and fence.content.lstrip().startswith(("{", "[")))
        ]
        chosen = fenced[-1] if fenced else _given_in_prose(text)
        if chosen is None:
            raise
    return parse_json(chosen)


def json_values(text: str) -> list[Json]:
    """Every outermost object and list that is valid, in order, in a fence or not."""
    values = []
    for span in json_spans(text):
        with suppress(ValueError):
            values.append(parse_json(span))
    return values


def json_spans(text: str) -> Iterator[str]:
    """Brackets are matched before parsing, so that a sound part of broken JSON is never taken for the whole."""
    return (span.text for span in _spans(text, _START, _TOKEN))


def json_spans_over_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Like `json_spans`, where a string may hold a raw line break. Each comes with whether it is closed."""
    return ((span.text, span.closed) for span in _spans(text, _START, _TOKEN_OVER_LINES))


def _spans(text: str, starts: re.Pattern[str], tokens: re.Pattern[str]) -> Iterator[_Span]:
    position = 0
    while start := starts.search(text, position):
        depth, position = 0, len(text)
        for token in tokens.finditer(text, start.start()):
            depth += _DEPTH.get(token[0], 0)
            if depth == 0:
                position = token.end()
                break
        before = text[max(0, start.start() - _NEAR) : start.start()].rpartition("\n")[2]
        after = text[position : position + _NEAR].partition("\n")[0]
        yield _Span(text[start.start() : position].strip(), before, after, closed=depth == 0)


def _given_in_prose(text: str) -> str | None:
    """The last of those that stand highest."""
    spans = list(_spans(text, _ANY_START, _TOKEN))
    if spans and not spans[-1].closed and spans[-1].before.strip() and re.match(r"\[[^[{]", spans[-1].text):
        spans[-1:] = _spans(spans[-1].before + spans[-1].text, _START, _TOKEN)  # a stray bracket hides nothing
    has_object = any(_holds_fields(span) for span in spans)
    ranked = [(_standing(span, has_object), n) for n, span in enumerate(spans)]
    if any(standing is _Standing.GIVEN and spans[n].stands_alone for standing, n in ranked):
        ranked = [(standing, n) for standing, n in ranked if not spans[n].is_supposed]
    standing, n = max(ranked, default=(_Standing.PROSE, 0))
    return spans[n].text if standing else None


def _holds_fields(span: _Span) -> bool:
    return re.match(r'[\[\s]*+\{\s*+"', span.text) is not None


def _standing(span: _Span, beside_object: bool) -> _Standing:
    if _holds_fields(span):
        return _Standing.GIVEN
    is_label = re.match(r"\[\s*(?!true|false|null)[^\W\d]|\[\^", span.text)
    if is_label or span.after.startswith("(") or _CITING.search(span.before):
        return _Standing.PROSE
    led_in = _LEAD_IN.search(span.before) is not None
    if re.fullmatch(r"\[\d{1,3}\]", span.text):
        if span.stands_alone:
            return _Standing.MENTIONED if beside_object else _Standing.GIVEN
        return _Standing.ASIDE if led_in else _Standing.PROSE
    if re.fullmatch(r"\[\s*\]|\{\s*\}", span.text):
        if span.stands_alone or (span.ends_line and span.before.rstrip(" *`").endswith(":")):
            return _Standing.GIVEN
        return _Standing.PROSE if re.fullmatch(r"\[\s+\]", span.text) else _Standing.ASIDE
    if span.stands_alone:
        return _Standing.GIVEN
    if not (_is_valid(span.text) or re.match(r'[\[\s]++"', span.text) or (led_in and not span.closed)):
        return _Standing.PROSE
    return _Standing.GIVEN if led_in and not beside_object else _Standing.MENTIONED


def _is_valid(text: str) -> bool:
    try:
        parse_json(text)
    except ValueError:
        return False
    return True
