"""Finding the scale of a rubric, or of one of its sections, however it is written."""

import re
import unicodedata

Scale = tuple[int, int]

_NUMBER = r"(-?\d{1,3})(?:\.0)?(?![.,]?\d)"
_POINTS = r"(?:points?|pts?|punkte?n?|puntos?|点|分|점)"
_RANGE = (
    rf"{_NUMBER}(?: ?{_POINTS}| ?\([^()]{{1,40}}\))? ?(?:[-–—~〜]|\.{{2,3}}|to|through|bis|and|à|から|到|至) ?{_NUMBER}"
)
# The plainest form. What it reads is part of no key.
IN_BRACKETS = re.compile(
    r"[(\[] ?(-?\d{1,9}) ?(?:[-–—]|\.{2,3}|to|bis) ?(-?\d{1,9})(?: ?(?:points?|pts|punkte))? ?[)\]]", re.IGNORECASE
)
_ANY_BRACKETS = re.compile(r"[(\[（【［][^][()（）【】［］]{1,30}[)\]）】］]")
_BRACKETED = re.compile(
    rf"(?:(?:scale|score):? )?{_RANGE} ?(?:{_POINTS}|scale)?|(?:max\.? )?(\d{{1,3}}) ?{_POINTS}(?:満点)?"
)
_IN_WORDS = re.compile(
    r"\b(?:scale|scor(?:e[sd]?|ing)|rat(?:e|ed|ing)|grade[sd]?|skala|échelle|escala)\b"
    rf"(?:(?: [^\W\d]+){{0,4}}? (?:from|between|von)| (?:of|is|it|de)|:)? {_RANGE}"
    rf"|{_RANGE} ?(?:-?point scale|scale|[点分점]|の(?:スケール|整数|尺度))"
)
_TOP = re.compile(r"\b(?:score|rate|rating|grade)\b[^.\n\d]{0,30} out of (\d{1,3})\b|(\d{1,3})点満点|满分为?(\d{1,3})")
_STEPS = re.compile(r"\b(\d{1,2})[- ]point (?:likert )?scale|(\d{1,2})段階")
_LEVEL = re.compile(
    rf"(?:^[-+*•>#| ]*|[.;,。] ?)(?:(?:score|level|rating|grade)(?: of)? ?)?\[?{_NUMBER}\]? ?(?:{_POINTS} ?)?"
    rf"(?::(?!\d)|[=|]|[-–—] (?!\d)|\([a-z][^()]{{0,30}}\) ?[-–:]|(?<=[点分점]))"
    rf"|\b(?:score|rate it|give it)(?: of| a)? {_NUMBER}(?: {_POINTS})? (?:if|when|for|otherwise)\b",
    re.MULTILINE,
)
_NUMBERED = re.compile(r"^(\d{1,2})[.)] ", re.MULTILINE)
_ADDS_UP = re.compile(
    rf"\b(?:award|add|deduct|subtract|give)\w*(?: [a-z]+){{0,3}} \d+ {_POINTS}|\d+点?(?:減点|加点)|[扣加]\d+分"
)


def with_plain_brackets(line: str) -> str:
    """With (0-2) for （0〜2点） or (2 points)."""

    def plain(match: re.Match[str]) -> str:
        if not (found := _BRACKETED.fullmatch(_folded(match[0][1:-1]).strip())) or IN_BRACKETS.fullmatch(match[0]):
            return match[0]
        is_a_level = found[3] and not line.startswith("#")  # as in "Excellent (3 points)"
        return match[0] if is_a_level else f"({found[1] or 0}-{found[2] or found[3]})"

    return _ANY_BRACKETS.sub(plain, line)


def scale_in(text: str) -> Scale | None:
    """The one that it states in words, or else the span of the levels that it describes."""
    text = _folded(text).replace("**", "")
    for match in _IN_WORDS.finditer(text):
        low, high = (int(number) for number in match.groups() if number)
        if low <= 1 and low < high:
            return low, high
    if top := _TOP.search(text) or _STEPS.search(text):
        return _span(text) or (int(top.re is _STEPS), int(next(filter(None, top.groups()))))
    return _span(text)


def counts_points(text: str) -> bool:
    """Whether it hands out points or describes levels, so that the usual scale may not be its own."""
    return bool(_ADDS_UP.search(text := _folded(text))) or max(_levels(text), default=0) > 5 > len(_levels(text)) > 1


def _span(text: str) -> Scale | None:
    """Of levels that start at 0 or 1. A numbered list names criteria, unless it counts down or from 0."""
    numbered = [int(number) for number in _NUMBERED.findall(text)]
    is_levels = len(numbered) > 1 and (0 in numbered or (numbered[0] > numbered[-1] and numbered[0] == max(numbered)))
    levels = _levels(text) or (set(numbered) if is_levels else set())
    return (min(levels), max(levels)) if len(levels) > 1 and min(levels) <= 1 else None


def _levels(text: str) -> set[int]:
    found = {int(number) for match in _LEVEL.finditer(text) for number in match.groups() if number}
    return found | {int(number) for number in re.findall(rf"\((\d{{1,2}}) ?{_POINTS}\) ?:", text)}


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
