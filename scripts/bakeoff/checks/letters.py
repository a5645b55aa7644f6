"""Reading which letters of a multiple choice a text picks."""

import re
import unicodedata

from bakeoff.checks.markup import last_box, marked_answer, without_markup

Letters = frozenset[str]
UNDECIDED: Letters = frozenset("?")  # as in "B or C"

_LATIN = "A-Za-zÀ-ÖØ-öø-ÿ"
# "A city" and "I think" hold no choice, and "A is right" does.
_NO_WORD = r"(?! (?!(?:is|was|seems|because|since|as|and|or|nor|but|if|which|und|oder|ist)\b)[a-z])"
_CAPITAL = rf"(?:[AI]{_NO_WORD}|[B-HJ-Z])(?![{_LATIN}\d'’+#]|-[a-z])"
_ONE = rf"(?:[(\[][A-Za-z][)\]]|(?<![{_LATIN}\d])(?:{_CAPITAL}|[A-J]{{2,6}}(?![{_LATIN}\d])|[a-z](?=\)|[.。]?$)))"
_AND = r"(?: ?(?:[,、&+和与及]|, and|and|und|et) ?| (?=[A-Z][ A-Z]*[.。]?$))"
_OR = r",? ?(?:/|或者?|还是|または|か|(?:or|oder|ou|o|и?ли)(?: (?:maybe|perhaps|possibly|else))?(?= )) ?"
_OPTION = r"(?:(?i:options?|choices?|letter) |选项 ?|選項 ?)?"
_PICK = rf"{_OPTION}(?P<letters>{_ONE}(?:{_AND}{_OPTION}{_ONE}){{0,9}})(?P<hedge>{_OR}{_OPTION}{_ONE})?"
_NOUN = r"answers?|antwort|r[ée]ponse|respuesta|resposta|risposta|ответ|(?:correct|right|best) (?:option|choice|one)s?"
_VERB = r"is|are|would be|must be|should be|ist|lautet|est|es|[éè]|therefore|thus|then|clearly|probably|most likely"
_SAYS = re.compile(
    rf"(?:(?i:\b(?:{_NOUN})(?: to (?:this|the|your) question)?(?:,? (?:{_VERB}))*)"
    r"|(?:答案|正确选项|正確選項|正解|答え|정답)(?:选项|选择|应该|应|就|[是为為选選は은])*)"
    rf"""[\s:="'“「]*{_PICK}""",
    re.MULTILINE,
)
_PRAISES = re.compile(
    rf"{_PICK} ?(?:(?:is|are) (?:the )?(?:correct|right|best|answer)\b|ist richtig|(?:选项)?是?正[确確]|が正解)",
    re.MULTILINE,
)
_CHOOSES = re.compile(
    rf"(?:(?i:\b(?:choose|pick|select|go with|say|think|it is|it's|it’s)) |(?<![不别])[选選][择擇]? ?:? ?){_PICK}",
    re.MULTILINE,
)
_OPENS = re.compile(rf"^(?:[-*•>#]+ )?{_PICK}(?:(?<=[)\]])| ?[-.:,)\]、。–—(]| *$)", re.MULTILINE)
_IN_BRACKETS = re.compile(r"(?<![Nn]ot )(?<![A-Za-z])\(([A-J])\)")
_REJECTS = re.compile(
    r"[).:,]? (?:is|are)(?: not|n['’]t| wrong| incorrect| false)|\)?(?:选项)?(?:不正确|不对|错误|是错)"
)
_DOUBTS = re.compile(rf"[.:)][^\n.]{{0,80}}?{_OR}(?:\([A-J]\)|[A-J][.)])")  # B. Oslo or C. Bergen
_LONGEST = 20_000  # characters at each end of an answer


def letters_of(text: str) -> Letters:
    """Of a text that holds nothing else, such as "B", "(b)" or "A, C". Empty for any other."""
    bare = re.sub(r"""[\s,;、/()[\]."']""", "", unicodedata.normalize("NFKC", text))
    is_letters = re.fullmatch(r"[A-Za-z]|[A-J]{2,10}", bare) and len(set(bare)) == len(bare)
    return frozenset(bare.upper()) if is_letters else frozenset()


def letters_in(text: str) -> Letters:
    """What an answer picks: by its box, its last "the answer is", or the letter that it opens or ends with.

    Empty where it picks none, and UNDECIDED where it leaves the choice open.
    """
    text = marked_answer(text)
    text = _plain(last_box(text) or text)
    for pattern in (_SAYS, _PRAISES, _CHOOSES):
        if picks := _picks(pattern, text):
            # "A is correct. B is correct." weighs statements one by one; a later "the answer is" corrects itself.
            return UNDECIDED if pattern is _PRAISES and len(set(picks)) > 1 else picks[-1]
    picks = _picks(_OPENS, text)
    if len(set(picks)) > 1:  # it goes through the options, so only a line that is nothing but a letter decides
        lines = text.splitlines()
        ends = {letters_of(lines[0]), letters_of(lines[-1])} - {frozenset()}
        is_a_list = all(map(letters_of, lines))
        return ends.pop() if len(ends) == 1 and not is_a_list else UNDECIDED
    named = {frozenset(one[1]) for one in _IN_BRACKETS.finditer(text) if not _REJECTS.match(text, one.end())}
    return picks[0] if picks else named.pop() if len(named) == 1 else UNDECIDED if named else frozenset()


def _plain(text: str) -> str:
    text = text if len(text) < 2 * _LONGEST else f"{text[:_LONGEST]}\n{text[-_LONGEST:]}"
    text = re.sub(r"\\[][()]|[$*]", "", without_markup(unicodedata.normalize("NFKC", text)))
    return "\n".join(" ".join(line.split()) for line in text.strip().strip("\"'“”").splitlines() if line.strip())


def _picks(pattern: re.Pattern[str], text: str) -> list[Letters]:
    return [
        UNDECIDED
        if match["hedge"] or _DOUBTS.match(text, match.end("letters"))
        else frozenset("".join(re.findall(r"[A-Z]+(?![a-z])|(?<![A-Za-z])[a-z](?![a-z])", match["letters"])).upper())
        for match in pattern.finditer(text)
        if not _REJECTS.match(text, match.end("letters"))
    ]
