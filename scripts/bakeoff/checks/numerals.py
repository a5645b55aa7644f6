"""Reading the number that a text gives as its answer."""

import decimal
import re
import unicodedata
from collections import deque
from dataclasses import dataclass, replace
from decimal import Decimal

from bakeoff.checks.markup import last_box, without_markup

ARITHMETIC = decimal.Context(prec=200, traps=[])

_CURRENCY = "$€£¥₹"
_ALPHABET = "A-Za-zÀ-ÖØ-öø-ɏͰ-ԯ"  # Chinese and Japanese put no space before a minus
_DIGITS = r"""(?:(?<![\d.,])[1-9]\d{0,2}(?:\ 0\d\d(?!\d))++|\d++|(?<![A-Za-z\d.])\.\d++)  # in 1 000, 000 is no number
    (?:[.,]\d++|['’\u00a0\u2009\u202f]\d{3}(?!\d))*+"""
_NUMBER = re.compile(
    rf"""(?P<minus>(?<![{_ALPHABET}\d_)}}%-])-(?:\\?[{_CURRENCY}]\ ?)?|(?:(?<=[=$(])|(?<==\ ))-\ )?  # not in 10-5, A-5
    (?:(?:(?P<whole>\d++)\ ?)?\\frac\{{\ *(?P<over>-?{_DIGITS})\ *\}}\{{\ *(?P<under>-?{_DIGITS})\ *\}}
      |(?P<units>\d++)\ (?P<parts>\d{{1,2}})/(?P<of>\d{{1,3}})(?![.,/]?\d)
      |(?P<digits>{_DIGITS})
        (?:(?P<exponent>[eE][-+]?\d{{1,4}})(?!\w)
          |\ ?/\ ?(?P<divisor>-?{_DIGITS})
          |(?P<times_ten>\ *(?:[×x*·]|\\times|\\cdot)\ *10)?\^
            (?P<power>[-+]?\d{{1,3}}(?![.,]?\d)|\{{[-+]?\d{{1,3}}\}}|\([-+]?\d{{1,3}}\)))?)""",
    re.VERBOSE,
)
_COMMA_GROUPS = re.compile(r"[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?")
_DOT_GROUPS_OR_DECIMAL_COMMA = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+,\d+")

_SIGNS = str.maketrans("−–－‐‑⁄．", "-----/.")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_UNIT_POWER = re.compile(
    r"((?:\\cdot|(?<![\\A-Za-z]))(?:[A-Za-zа-я]{2,12}\.?|[msgмÅ])) ?(?:\^|\*\*)(?:-?\d|\{-?\d\})(?!\d)"
)
_HTML_POWER = re.compile(r"<sup>([^<]{1,20})</sup>")
# A footnote, which follows a sentence or a number, and the ending of an ordinal.
_NO_VALUE = re.compile(
    r"(?<=[.,;])\^\{\d+\}|\[\^\d+\]|(?:(?<=[\d.])|(?<=\d ))(?:\[\d\d?\])++|\^\{?(?:st|[nr]d|th)\b\}?"
)
_MINUS_IN_WORDS = re.compile(r"(?:^|(?<=\bis )|(?<=[:=] )|(?<=[是为為：]))(?:[Nn]egative |[Mm]inus |[负負])(?=\$?\d)")
_SCALES = {
    **{"thousand": 3, "lakh": 5, "million": 6, "mn": 6, "crore": 7, "billion": 9, "bn": 9, "trillion": 12},
    **{"万亿": 12, "千万": 7, "百万": 6, "万": 4, "萬": 4, "亿": 8, "億": 8},
}
_SCALE_LETTERS = {"k": 3, "m": 6, "b": 9}
_SCALE_WORD = "|".join(_SCALES)
_SCALE = re.compile(rf" *({_SCALE_WORD})s?(?![a-z])|((?-i:[kKmMB]))(?![a-z])", re.IGNORECASE | re.ASCII)
# As a request names one: "in millions", "Millionen", "$M", "EUR m", "5k" or "$000s".
_NAMED_SCALE = re.compile(
    rf"(?<![a-z])(?![mb]n[a-z])(?P<word>{_SCALE_WORD})"
    rf"|(?:[{_CURRENCY}][\d.,]{{0,20}}+|(?:USD|EUR|GBP) ?|\d(?=k))(?P<letter>[kmb])m?(?![a-z$]| ?=)"
    rf"|[{_CURRENCY}('’]000(?!\d)|\b000s",
    re.IGNORECASE | re.ASCII,
)

_FUNCTION = r"(?:√|∛|\\sqrt|(?<![A-Za-z])\\?(?:sqrt|log|ln|exp|(?:arc)?(?:sin|cos|tan))(?![A-Za-z]))"
_SYMBOL = r"(?:π|\\pi|(?<![A-Za-z'’])(?:pi|[a-z])(?![A-Za-z]))"
_TIMES = r"(?:[×÷·±]|\\(?:times|cdot|div|pm|mp)(?![A-Za-z]))"
_PART_BEFORE = re.compile(
    rf"""(?:(?:(?:[\d)}}!%]|{_SYMBOL})\ *(?:[+*/]|\*\*)|(?:[\d)}}]|{_SYMBOL})\ +-|(?:[)}}]|{_SYMBOL})-|{_TIMES}|\d\ ?x
        |[A-Za-z]\ \+|[A-Za-z]/)\ *[({{]?\\?[{_CURRENCY}]?
      |{_FUNCTION}(?:\[\d\]|_\S+)?\ *[({{]?
      |(?:\^|\w_)\ *[({{]?[-+]?
      |(?:\\[A-Za-z]+|[}}^_])\{{[^{{}}]*     # inside a command that changes the value
      |\d:|[\d)]\(|\\pi\ ?|(?<![A-Za-z])[A-Za-z]\(|(?<![\w)])-\(
      |(?:\\(?:lfloor|lceil|over|[bp]?mod)|[⌊⌈]|\d\ (?:mod|plus|minus|times))\ *
      |(?:\d|{_SYMBOL})(?<!<[a-z])(?<!<[a-z]\d)\ *(?:[<>]=?|[≤≥≠]|\\(?:[lg]eq?|neq?))\ *
      |[(\[]\ *(?:-?[\d./]+,\ +)+            # the last of a pair or a list
    )\Z""",
    re.VERBOSE,
)
_PART_AFTER = re.compile(
    rf"""\ *(?:\^|_[\d{{]|π|\\pi|pi\b|√|∛|\\sqrt|\\frac|\\overline|{_TIMES}\ *(?:{_SYMBOL}|[\\(]))
      |\ ?{_FUNCTION}(?!s?[ .,]|$)
      |\ *[-+*/]\ *(?:π|\\[a-z]{{2}}|[√(]|pi\b|[abcinxyz](?![A-Za-z'’]|\ [a-z]))
      |[abinxyz](?![A-Za-z]|\ [a-z])|[a-z]\^""",
    re.VERBOSE,
)
# A bound, a factorial, a pair, a symbol, or a letter that is no unit.
_NOT_PLAIN_IN_BOX = re.compile(r"[<>≤≥∞]|\d!|[(\[][^][(),]*+,|\\(?!frac|times|cdot|mu)[a-z]|\d(?![ghlms])[a-zα-ω]\b")
_ASSIGNMENTS = re.compile(r"=[^=]{0,80}(?:[,;]|\b(?:and|or)\b)[\s\\,;}]*+[A-Za-z][\w{}]{0,4}\s*+=")  # x = 5, y = 3
_GLUED = re.compile(r"[A-Za-z]\d")
_NEAR = 80  # characters on each side in which an operator is looked for


@dataclass(frozen=True)
class Reading:
    """What a text gives as its number."""

    written: str
    value: Decimal | None  # None where that is no plain number, such as 2√3 or 1.2.3
    scale: int = 0  # the power of ten of a word behind it, as in "5 million"


def scales_named_in(text: str) -> set[int]:
    """The powers of ten of the scale words that it uses."""
    return {_power_of(one["word"] or one["letter"] or "thousand") for one in _NAMED_SCALE.finditer(text)}


def answer_in(text: str) -> Reading | None:
    """The value in the last box, or else the last number. None where the text has neither."""
    if (box := last_box(text)) is not None:
        result = re.split(r"=|≈|\\approx", _plain(box))[-1].strip()
        found = list(_NUMBER.finditer(result := re.sub(r"^- ", "-", result)))
        if len(found) != 1 or _NOT_PLAIN_IN_BOX.search(result) or _is_part(found[0]) or _ASSIGNMENTS.search(box):
            return Reading(box, None)
        return replace(_reading(found[0]), written=box)
    text = _plain(text)
    latest = deque(_NUMBER.finditer(text), maxlen=20)
    # The digit of CO2 or m2 counts only where there is no other.
    free = [match for match in latest if not _GLUED.fullmatch(text, max(0, match.start() - 1), match.end())]
    if not latest:
        return None
    last = (free or latest)[-1]
    return Reading(_expression(last), None) if _is_part(last) else _reading(last)


def number_of(text: str) -> Decimal | None:
    """The value of a text that is one number and nothing else."""
    bare = _plain(text).replace("\\$", "$").strip(f"{_CURRENCY}%°+ \u00a0")
    match = _NUMBER.fullmatch(re.sub(r"(?<=\d) (?=\d{3}(?!/))", "", bare))
    return _value(match) if match else None


def _plain(text: str) -> str:
    """One spelling for signs, powers and fractions, and none of the digits that belong to units and footnotes."""
    if not text.isascii():
        text = re.sub("[⁰¹²³⁴-⁹⁻]+", lambda raised: f"^{{{raised[0].translate(_RAISED)}}}", text)
        text = re.sub("[¼-¾⅐-⅞]", _spelt_out, text).translate(_SIGNS)
    text = _MINUS_IN_WORDS.sub(" -", without_markup(_HTML_POWER.sub(r"^{\1}", text)))
    return _NO_VALUE.sub("", _UNIT_POWER.sub(r"\1", text) if "^" in text or "**" in text else text)


def _spelt_out(fraction: re.Match[str]) -> str:
    over, under = unicodedata.normalize("NFKC", fraction[0]).split("⁄")
    return f"\\frac{{{over}}}{{{under}}}"


def _around(match: re.Match[str]) -> tuple[str, str]:
    text, start, end = match.string, *match.span()
    return text[max(0, start - _NEAR) : start].rpartition("\n")[2], text[end : end + _NEAR].partition("\n")[0]


def _is_part(match: re.Match[str]) -> bool:
    """Whether the number is only a part of an expression."""
    before, after = _around(match)
    is_fraction_after_dash = "/" in match[0] and re.search(r"\d-\Z", before)  # 1-1/2 is a half, or three halves
    return bool(_PART_BEFORE.search(before) or _PART_AFTER.match(after) or is_fraction_after_dash)


def _reading(match: re.Match[str]) -> Reading:
    """A scale's letter counts after money, and as k. Elsewhere 18K may be kelvins, and 18m metres."""
    word = _SCALE.match(match.string, match.end())
    marked = match.string[max(0, match.start() - 2) : match.end()]
    is_money = any(sign in marked for sign in _CURRENCY) and not match.string.startswith("$", match.end() + 1)  # $18m$
    if word and (word[1] or is_money or word[2] == "k"):
        return Reading(match[0] + word[0], _value(match), _power_of(word[1] or word[2]))
    return Reading(match[0], _value(match))


def _power_of(scale: str) -> int:
    return (_SCALES | _SCALE_LETTERS)[scale.lower()]


def _expression(match: re.Match[str]) -> str:
    """The number with the signs on both sides of it, up to the nearest words."""
    before, after = _around(match)
    word = r"(?:^|\s)[^\W\d_]{2,}[:,.]?(?:\s|$)"
    return f"{re.split(word + '|=', before)[-1]}{match[0]}{re.split(word, after)[0]}".strip(" .$")


def _value(match: re.Match[str]) -> Decimal | None:
    whole = Decimal(match["whole"] or match["units"] or 0)
    over = _decimal(match["over"] or match["parts"] or match["digits"])
    under = _decimal(match["under"] or match["of"] or match["divisor"] or "1")
    if over is None or not under or (whole and not 0 < over < under):
        return None
    power = int((match["power"] or match["exponent"] or "0").strip("eE{}()"))
    if match["times_ten"] or match["exponent"]:
        over = ARITHMETIC.scaleb(over, power)
    elif match["power"]:
        over = ARITHMETIC.power(over, power)
    value = over if under == 1 and not whole else ARITHMETIC.divide(ARITHMETIC.fma(whole, under, over), under)
    if not value.is_finite():
        return None
    return value.copy_negate() if match["minus"] else value


def _decimal(written: str) -> Decimal | None:
    """None for digits that are no number, such as 1.2.3."""
    digits = re.sub(r"[^\d.,]", "", written)
    if digits.count(".") < 2 and ("," not in digits or _COMMA_GROUPS.fullmatch(digits)):
        digits = digits.replace(",", "")
    elif _DOT_GROUPS_OR_DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    else:
        return None
    return Decimal(f"-{digits}" if written.startswith("-") else digits)
