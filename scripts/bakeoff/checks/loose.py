"""What `loose` passes over: letter case, spacing, markup, and the punctuation round an answer."""

import re

from msgspec.structs import replace as amend

from bakeoff.checks.fences import fences
from bakeoff.checks.markup import marked_answer, without_markup
from bakeoff.checks.text import comparable
from bakeoff.store.records import CheckResult

_MATHS = re.compile(r"\\[][()]|(?<![\\\w])(\$\$?+)(?=\S|\s[^$]*\s\$)([^$]{1,300}+)\1(?!\d)")
_BLOCK_MARK = re.compile(r"^(?:#{1,6} +|• *|[->*+] +(?=[^\W\d]))", re.MULTILINE)  # "- 5" and "> 5" may mean it
_FRACTION = re.compile(r"\\frac\{(\w++)\}\{(\w++)\}(?!\w)")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PAIRS = ('""', "''", "()", "[]", "«»", "»«", "「」", "『』")
_LETTER = r"[^\W\d\u2e80-\u9fff]"  # of a script that puts spaces between words
# Without it, two words or two numbers would become one, or a bullet a minus.
_TELLING_SPACE = re.compile(
    rf"((?<={_LETTER}) (?={_LETTER})|(?:(?<=\d)|(?<=\d\.)|(?<=^-)) (?=\d)|(?<=\d,) (?=\d{{3}}))| "
)


def loosely_equal(expected: str, found: str) -> bool:
    wanted = _bare(_loosened(expected))
    return bool(wanted) and any(wanted == _bare(_loosened(one)) for one in {found, marked_answer(found)})


def loosely_within(expected: str, text: str) -> bool:
    """As whole words, or else "B." would be found in "maybe". A number is not found in another, or behind a minus."""
    wanted = _bare(_loosened(expected))
    if not wanted:
        return False
    word_start, word_end = rf"(?<!{_LETTER})", rf"(?!{_LETTER})"
    before = r"(?<!\d)(?<!\d[.,])(?<!-)" if wanted[0].isdigit() else word_start if wanted[0].isalpha() else ""
    after = r"(?![.,]?\d)" if wanted[-1].isdigit() else word_end if wanted[-1].isalpha() else ""
    return re.search(before + re.escape(wanted) + after, _loosened(text)) is not None


def with_formatting_at_fault(result: CheckResult) -> CheckResult:
    return amend(result, output=f"{result.output} It would pass with `loose: true`.", passes_if_loose=True)


def _loosened(text: str) -> str:
    text = text.strip()
    if (found := fences(text)) and (found[0].start, found[0].end) == (0, len(text)):
        text = found[0].content
    text = _MATHS.sub(r"\2", without_markup(text)).replace("\\$", "$")
    text = re.sub(r"([_^])\{(\w+)\}(?!\w)", r"\1\2", _FRACTION.sub(r" \1/\2", text))
    text = _BLOCK_MARK.sub("", comparable(text, ignore_case=True).translate(_FULL_WIDTH))
    return _TELLING_SPACE.sub(r"\1", " ".join(text.split()))


def _bare(text: str) -> str:
    """Signs that are part of an answer stay: -5, .5, 5%, C#, and the brackets of an interval."""
    for _ in range(4):
        text = text.lstrip("¡¿ ").rstrip(".,;:!?…。、 ")
        ends, inside = text[:1] + text[-1:], text[1:-1]
        if len(text) > 1 and ends in _PAIRS and not (ends[0] in "([" and re.search(r"[][(),]", inside)):
            text = inside
    return text[:-1] if re.fullmatch(r"\w\)", text) else text
