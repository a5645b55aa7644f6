"""The patterns by which an answer gives its author away, and the mask that replaces those names."""

import re
from collections.abc import Iterable
from functools import lru_cache

from bakeoff.checks.masking.names import BRANDS, Names
from bakeoff.config.labs import name_pattern

FOR_REVIEWER = "[masked]"
FOR_JUDGE = "[name]"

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
_I_AM = r"(?i:I am|I['’]m|my name is|call me|ich bin|ich heiße|je suis|soy) (?i:called |named |the )?[*_\"“]{0,2}"
_MADE_BY = r"(?i:trained|made|created|developed|built|designed|generated|written|answered|powered) (?:by|with|at) "
_AN_AI = r"(?:AI|LLM|(?i:language model|artificial intelligence|chatbot|(?:virtual|helpful|coding) assistant))\b"
_LINE_START = r"(?:^|(?<=\\n))[ >#/*_-]{0,8}"
_LINE_END = r"(?=[.!*_\"]{0,3} {0,3}(?:[<(}\r]|\\n|$))"
_BREAK = r"(?:[\s*_]|\\n){1,6}"
_SIGNED = (
    rf"(?:{_LINE_START}(?:--|[—–~]) ?|(?:(?i:signed|regards|sincerely|author|lane)|Model|Assistant)[:,]{_BREAK}"
    rf"|(?i:best|wishes|cheers|thanks|yours|grüße),(?= {{0,2}}(?:\r?\n|\\n)){_BREAK})(?:[Tt]he |[Yy]our )?"
)
# After a name, these make it the author's: The Qwen Team, ChatGPT Response.
_AUTHORS = rf"(?:['’]s)? (?:Team|Response|Answer|Reply|Assistant|Analysis|Solution|Output|Here|Says){_END}"
_OF_ITSELF = (
    r"\b(?i:I am|I['’]m|my name is|as an AI|as a (?:large )?language model|my (?:creator|maker|developer)s?"
    r"|ich bin|ich wurde|als KI)\b"
)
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
def _anywhere(ids: frozenset[str], folders: frozenset[str]) -> re.Pattern[str]:
    return re.compile(rf"{_START}(?:{_ids(ids)}{_END}|{_any_of(map(re.escape, sorted(folders)))}(?=/))")


@lru_cache(maxsize=64)
def _self_naming(names: Names, mask: str) -> tuple[re.Pattern[str], ...]:
    brand = _any_of(map(name_pattern, _longest_first(BRANDS))) + _VERSION
    known = _any_of([_ids(names.ids), brand]) + _END
    word = f"(?i:{_any_of(map(re.escape, _longest_first(names.words)))})"
    longer = f"(?i:{_any_of(re.escape(name) for name in _longest_first(names.words) if len(name) > 2)})"
    patterns = (
        rf"(\b{_I_AM}|我是)({known}(?:['’]s {known})?)",
        rf"({_SIGNED})({known}|{longer})(?:{_LINE_END}|(?={_AUTHORS}))",
        rf"((?i:(?:co-authored|signed-off|assisted|generated)-by:) {{0,3}})({known})",
        rf"(noreply@)({known})",
        rf"({_LINE_START}(?:The )?|[.!,] The )({known})(?={_AUTHORS}:?{_LINE_END}|{_AUTHORS}[*_]{{0,2}}:)",
        rf"({_LINE_START}(?i:response|answer|reply) (?:from|by) )({known})",
        rf"({_LINE_START}(?:[^\w\s]{{1,2}} )?(?i:generated|written|answered|drafted) (?:by|with) \[?)({known})"
        rf"(?! [A-Z][a-z])",
        rf"({_LINE_START}|[.!,] |\b(?i:this is) )({known})(?= (?:here|speaking)[.,!:—])",
        rf"(\b(?i:as) )({known}|{word})(?=, (?:I|my|an AI)\b)",
        rf"(\b(?:(?i:als|this is)|I,) )({known})(?=,)",
        rf"(\b{_I_AM}|\b(?i:lane) )({word}){_CLAUSE_ENDS}",
        rf"(\b{_MADE_BY}|\b(?i:this is) (?=\w{{1,60}} (?:here|speaking)))({longer})(?:{_CLAUSE_ENDS}|(?= here| speak))",
        rf"(\b(?i:lane) )({longer}){_END}",
        rf"(\b{_I_AM}{re.escape(mask)}[^.\n]{{0,60}}?(?:{_MADE_BY}|, from ))({_PROPER})",
        rf"(\bI(?: was| have been|['’]ve been) {_MADE_BY})({known})",
        rf"(我是{re.escape(mask)}的|{re.escape(mask)} (?:here|speaking), (?:by|from) )({known})",
        rf"({_OF_ITSELF}(?>[^.!?\n]{{0,80}}?(?:{_AN_AI}|Modell|{re.escape(mask)}))[^.!?\n]{{0,80}}?\b(?:by|from|von) "
        rf"|\b(?i:my (?:creator|maker|developer)s?)(?:,| at| is| are) )({known})",
    )
    return tuple(re.compile(pattern, re.MULTILINE) for pattern in patterns)


@lru_cache(maxsize=64)
def _starts(names: Names, mask: str) -> frozenset[str]:
    """How every name begins. Most answers have none of these, and are spared the patterns."""
    return frozenset(_parts(name)[0].casefold() for name in (*BRANDS, *names.ids, *names.folders, *names.words)) | {
        mask
    }


class Mask:
    """Hides the author in the answers to one case.

    A name in its `assignment` is part of the work, unless an answer claims it.
    """

    def __init__(self, names: Names, assignment: str, mask: str = FOR_REVIEWER) -> None:
        folded, groups = assignment.casefold(), (names.ids, names.folders)
        # A plain search first, which spares nearly all sources the much slower pattern.
        likely = [frozenset(name for name in group if _parts(name)[0].casefold() in folded) for group in groups]
        used = {match[0].casefold() for match in _anywhere(*likely).finditer(assignment)} if any(likely) else set()

        def unused(group: frozenset[str]) -> frozenset[str]:
            return frozenset(
                name for name in group if not any(re.match(_however_spaced(name), u.lstrip(".")) for u in used)
            )

        self._anywhere = _anywhere(*map(unused, groups))
        self._claims = _self_naming(names, mask)
        self._starts = _starts(names, mask)
        self._assignment, self._mask = assignment, mask

    def __call__(self, text: str) -> str:
        for pattern in _INTRODUCTIONS:
            text = pattern.sub(self._unless_a_role, text)
        folded = text.casefold()
        if not any(start in folded for start in self._starts):
            return text
        for pattern in self._claims:
            text = pattern.sub(lambda found: found[1] + self._mask, text)
        return self._anywhere.sub(self._mask, text)

    def _unless_a_role(self, found: re.Match[str]) -> str:
        """The assignment may give the assistant a name to use."""
        is_role = found[2] in self._assignment and _parts(found[2])[0] not in BRANDS
        return found[0] if is_role else found[1] + self._mask
