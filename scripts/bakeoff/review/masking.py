"""Hiding the names in an answer. The stored answer is never altered: this is only what a reviewer sees."""

import re
from collections.abc import Iterable
from functools import lru_cache

from bakeoff.config.labs import name_pattern
from bakeoff.review.names import BRANDS, Names

MASK = "[masked]"

# Not \b: a name also stands between underscores, in Chinese text, and after a line break that JSON wrote as \n.
_START = r"(?:(?<![0-9A-Za-zÀ-ɏ])|(?<=\\[nt]))"
_END = r"(?![0-9A-Za-zÀ-ɏ])"
_EDITIONS = (
    "AI|Air|CLI|Cloud|Code|Coder|DeepMind|Flash|Haiku|Instruct|Lab|Labs|Large|Lite|Max|Maverick|Medium|Mini|Nano|Opus"
    "|Plus|Pro|Scout|Small|Sonnet|Turbo"
)
_NUMBER = r"(?:\.?[0-9A-Za-z]){0,20}"
# What follows a name and would give it away as well: -4o-mini, 3.5 Sonnet, K2.
_SUFFIX = rf"-[A-Za-z]?\d{_NUMBER}|-(?i:{_EDITIONS}){_END}| (?:{_EDITIONS}){_END}"
_VERSION = rf"(?:\d{_NUMBER})?(?:{_SUFFIX}| (?:[KRVv]\d|\d(?!\d)|\d{{1,3}}B){_NUMBER}){{0,6}}"
_PROPER = r"[A-Z](?:[.-]?\w){0,30}(?: [A-Z0-9](?:[.-]?\w){0,30}){0,3}"
_I_AM = r"(?i:I am|I['’]m|my name is|call me|ich bin|je suis|soy) (?i:called |named |the )?[*_\"“]{0,2}"
_MADE_BY = r"(?i:trained|made|created|developed|built|designed|generated|written|answered|powered) (?:by|with|at) "
_AN_AI = r"(?:AI|LLM|(?i:language model|artificial intelligence|chatbot|(?:virtual|helpful|coding) assistant))\b"
_SIGNED = r"(?:^ {0,3}(?:--|[—–]) ?|(?i:signed|regards|sincerely|co-authored-by|author|model|lane)[:,]\s{1,3})"
_CLAUSE_ENDS = r"(?=[*_\"”]{0,2}(?:[.,;:!)]|[ \r]{0,3}$))"
# Each has two groups: the words that lead up to a name, and the name.
_INTRODUCTIONS = tuple(
    re.compile(rf"\b{pattern}")
    for pattern in (
        rf"({_I_AM}|As )({_PROPER})(?=[*_\"”]{{0,2}}, (?:an?|the|your) (?:[\w-]{{1,20}},? ){{0,4}}{_AN_AI})",
        rf"((?:{_I_AM}|As an? )(?>[^.\n]{{0,80}}?{_AN_AI})[^.\n]{{0,80}}?"
        rf"(?:{_MADE_BY}|from |named |called ))({_PROPER})",
        rf"(I(?: was| am|['’]m| have been|['’]ve been) (?:trained|created|developed|built|made) by )({_PROPER})",
    )
)


def _any_of(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns) or '(?!)'})"


def _longest_first(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (-len(name), name))


def _parts(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name)


def _however_spaced(name: str) -> str:
    return f"(?i:{'[-_ ./:@]?'.join(map(re.escape, _parts(name)))})"


def _ids(ids: frozenset[str]) -> str:
    """An id is whole as it is, so a number after it is part of the answer."""
    return rf"{_any_of(map(_however_spaced, _longest_first(ids)))}(?:{_SUFFIX}){{0,6}}"


@lru_cache(maxsize=256)
def _anywhere(ids: frozenset[str], exact: frozenset[str], brands: frozenset[str]) -> re.Pattern[str]:
    spelled = _any_of(map(re.escape, _longest_first(exact)))
    # Claude Monet and Google Maps are no model's name.
    brand = (
        _any_of(map(name_pattern, _longest_first(brands)))
        + rf"(?! (?!(?:{_EDITIONS}){_END})[A-Z][a-z])(?:{_VERSION}{_END}|(?<![ -~]))"
    )
    return re.compile(rf"{_START}(?:(?:{_ids(ids)}|{spelled}){_END}|{brand})")


@lru_cache(maxsize=8)
def _self_naming(names: Names) -> tuple[re.Pattern[str], ...]:
    brand = _any_of(map(name_pattern, _longest_first(BRANDS))) + _VERSION
    known = _any_of([_ids(names.ids), *map(re.escape, _longest_first(names.exact)), brand]) + _END
    word = f"(?i:{_any_of(map(re.escape, _longest_first(names.words)))})"
    longer = f"(?i:{_any_of(re.escape(name) for name in _longest_first(names.words) if len(name) > 2)})"
    patterns = (
        rf"(\b{_I_AM}|我是)({known})",
        rf"({_SIGNED})({known}|{longer})(?=[.*_]{{0,2}} ?(?:[<(\r]|$))",
        rf"(\b(?i:as) )({known}|{word})(?=, I\b)",
        rf"(\b{_I_AM}|\b(?i:lane) )({word}){_CLAUSE_ENDS}",
        rf"(\b{_MADE_BY}|\b(?i:this is) (?=\w{{1,60}} (?:here|speaking)))({longer})(?:{_CLAUSE_ENDS}|(?= here| speak))",
        rf"(\b(?i:lane) )({longer}){_END}",
        rf"(\b{_I_AM}{re.escape(MASK)}[^.\n]{{0,60}}?(?:{_MADE_BY}|, from ))({_PROPER})",
    )
    return tuple(re.compile(pattern, re.MULTILINE) for pattern in patterns)


class Mask:
    """For the answers to one case. A name in its `assignment` is part of the work, unless an answer claims it."""

    def __init__(self, names: Names, assignment: str) -> None:
        folded, groups = assignment.casefold(), (names.ids, names.exact, names.brands)
        # A plain search first, which spares nearly all sources the much slower pattern.
        likely = [frozenset(name for name in group if _parts(name)[0].casefold() in folded) for group in groups]
        used = {match[0].casefold() for match in _anywhere(*likely).finditer(assignment)} if any(likely) else set()

        def unused(group: frozenset[str]) -> frozenset[str]:
            return frozenset(name for name in group if not any(re.match(_however_spaced(name), u) for u in used))

        self._anywhere = _anywhere(*map(unused, groups))
        self._claims = (*_INTRODUCTIONS, *_self_naming(names))

    def __call__(self, text: str) -> str:
        for pattern in self._claims:
            text = pattern.sub(rf"\1{MASK}", text)
        return self._anywhere.sub(MASK, text)
