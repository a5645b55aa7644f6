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
    rf"(?:(?i:\b(?:{_NOUN})(?: to (?:this|the|your) question)?(?P<verb>(?:,? (?:{_VERB}))*))"
    r"|(?:答案|正确选项|正確選項|正解|答え|정답)(?P<particle>(?:选项|选择|应该|应|就|[是为為选選は은])*))"
    rf"""(?P<signs>[\s:="'“「]*){_PICK}""",
    re.MULTILINE,
)
_PRAISES = re.compile(
    rf"{_PICK} ?(?:(?:is|are) (?:the )?(?:correct|right|best|answer)\b|ist richtig|(?:选项)?是?正[确確]|が正解)",
    re.MULTILINE,
)
_CHOOSES = re.compile(
    rf"(?:(?i:\b(?:choose|pick|select|go with|say|think|answer|it is|it's|it’s)) |[选選][择擇]? ?:? ?){_PICK}",
    re.MULTILINE,
)
_OPENS = re.compile(rf"^(?:[-*•>#]+ )?{_PICK}(?:(?<=[)\]])| ?[-.:,)\]、。–—(]| *$)", re.MULTILINE)
_IN_BRACKETS = re.compile(r"(?<![Nn]ot )(?<![A-Za-z])\(([A-J])\)")
_REJECTS = re.compile(
    r"[).:,]? (?:is|are)(?: not|n['’]t| wrong| incorrect| false)|\)?(?:选项)?(?:不正确|不对|错误|是错)"
)
_DOUBTS = re.compile(rf"[.:)][^\n.]{{0,80}}?{_OR}(?:\([A-J]\)|[A-J][.)])")  # B. Oslo or C. Bergen
# What stands before a letter in its sentence: a denial, another's view, a supposition, or the writer's own voice.
_DENIES = re.compile(
    r"(?:\b(?:wrong|incorrect|other|each|tempting|(?:second|next)(?:[ -]best)?"
    r"|nor|(?:not|never|cannot|\w+n['’]t)(?: (?:think|say|believe)(?: that)?(?: the)?)?)[ -]|错误的?|[不别误错])$",
    re.IGNORECASE,
)
_REPORTS = re.compile(
    r"\b(?:people|students|some|many|others|might|may|tempt\w+)(?: \w+){0,3} "
    r"(?:think|say|assume|believe|argue|conclude)(?: that)?(?: the)?(?: correct| right)? $"
    r"|\b(?:another(?: \w+)?|alternative|frequent|popular|a common) $|\bif the question (?:had|were)\b",
    re.IGNORECASE,
)
_SUPPOSES = re.compile(r"\b(?:if|unless|had|without|otherwise|might)\b|如果|若", re.IGNORECASE)
_OWN_VOICE = re.compile(r"\b(?:I|[Ww]e|[Ll]et|should|must)\b(?:['’]\w+)?(?: \w+){0,3} $")
_CONCLUDES = re.compile(r"(?:^|[,:] |\b(?:so|therefore|thus|hence|actually|then) )$", re.IGNORECASE)
# What follows it.
_LIMITS = re.compile(r" (?:only|if|unless|when|in that|about|known)\b")
_STOPS = re.compile(r"[.)!]|$|,? (?:because|since)\b", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?;] |[\n。]")
_ON_THE_OTHERS = re.compile(r"\b(?:wrong|incorrect|others?|why not|distractors?)\b[^.]{0,40}$", re.IGNORECASE)
_NEAR = 120  # characters before a letter in which its sentence is read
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
    asides: list[Letters] = []
    for pattern in (_SAYS, _PRAISES, _CHOOSES):
        found = _picks(pattern, text)
        if picks := [letters for match, letters in found if not _is_aside(match)]:
            # "A is correct. B is correct." weighs statements one by one; a later "the answer is" corrects itself.
            return UNDECIDED if pattern is _PRAISES and len(set(picks)) > 1 else picks[-1]
        asides = asides or [letters for _, letters in found]
    named = {frozenset(one[1]) for one in _IN_BRACKETS.finditer(text) if not _REJECTS.match(text, one.end())}
    shown = _opening(text) or _only(named)
    return shown if shown and shown != UNDECIDED else _only(set(asides)) or shown


def _only(picks: set[Letters]) -> Letters:
    return UNDECIDED if len(picks) > 1 else next(iter(picks), frozenset())


def _opening(text: str) -> Letters:
    """The letter that its lines open with. Of several, one that stands alone at an end, or above the explanation."""
    found = _picks(_OPENS, text)
    picks = [letters for _, letters in found]
    if len(set(picks)) < 2:
        return _only(set(picks))
    lines = text.splitlines()
    if ends := {letters_of(lines[0]), letters_of(lines[-1])} - {frozenset()}:
        return UNDECIDED if all(map(letters_of, lines)) else _only(ends)
    between = text[: found[1][0].start()].splitlines()[1:]
    is_explained = between and (picks[0] in picks[1:] or _ON_THE_OTHERS.search(between[-1]))
    return picks[0] if found[0][0].start() == 0 and is_explained else UNDECIDED


def _plain(text: str) -> str:
    text = text if len(text) < 2 * _LONGEST else f"{text[:_LONGEST]}\n{text[-_LONGEST:]}"
    text = re.sub(r"\\[][()]|[$*]", "", without_markup(unicodedata.normalize("NFKC", text)))
    return "\n".join(" ".join(line.split()) for line in text.strip().strip("\"'“”").splitlines() if line.strip())


def _picks(pattern: re.Pattern[str], text: str) -> list[tuple[re.Match[str], Letters]]:
    """Without those that the text denies."""
    found = []
    for match in pattern.finditer(text):
        written, end = match["letters"], match.end("letters")
        if _REJECTS.match(text, end):
            # In "the answer is B, A is wrong", a new clause starts at the comma.
            written = written.partition(",")[0] if "," in written and match.groupdict().get("verb") else ""
        if written and not _DENIES.search(_lead(match)):
            letters = "".join(re.findall(r"[A-Z]+(?![a-z])|(?<![A-Za-z])[a-z](?![a-z])", written)).upper()
            found.append((match, UNDECIDED if match["hedge"] or _DOUBTS.match(text, end) else frozenset(letters)))
    return found


def _lead(match: re.Match[str]) -> str:
    return _SENTENCE_END.split(match.string[max(0, match.start() - _NEAR) : match.start()])[-1]


def _is_aside(match: re.Match[str]) -> bool:
    """Whether it may only speak of an option, as "answer C ignores friction" and "people who choose C" do."""
    lead, text, end = _lead(match), match.string, match.end()
    if _REPORTS.search(lead):
        return True
    if match.re is _SAYS:
        heads_a_list = match[0].lower().startswith("answers:\n") and not lead.lower().endswith("correct ")
        is_stated = match["verb"] or match["particle"] or (match["signs"].strip() and not heads_a_list)
        is_supposed = "would" in (match["verb"] or "") and (_SUPPOSES.search(lead) or _LIMITS.match(text, end))
        return bool(is_supposed or text.startswith(" only ", end) or not is_stated)
    if match.re is _PRAISES:
        return bool(_LIMITS.match(text, end))
    is_own = match[0][0] in "选選" or _OWN_VOICE.search(lead) or (_CONCLUDES.search(lead) and _STOPS.match(text, end))
    return bool(_SUPPOSES.search(lead) or not is_own)
