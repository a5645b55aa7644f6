"""Finding the prompts in a lane's requests: the text that they share, with a placeholder for each part that varies."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import count, takewhile
from typing import Literal

from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.config.rewrites import SLOT, Rewrite, place_of, slot, values_in

FEWEST_SHARING = 3  # sampling units; what fewer have in common may be one customer's own
_ALIKE = 0.5  # the share of their words that two texts of one prompt have in common
_MOST_PROMPTS = 50
_SENTENCE = re.compile(r"(?<=\n)|(?<=[.!?] )|(?<=[。！？])")
_WORD = re.compile(r"\s+|\w+|.", re.DOTALL)
# A log of one day has the same date in every request, and tomorrow's will not.
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?:\d{{4}}[-/]\d\d[-/]\d\d(?:[T ]\d\d:[\d:.]*\dZ?)?"
    rf"|\d\d?[./]\d\d?[./]\d{{4}}|{_MONTH} (?:\d\d?(?:st|nd|rd|th)?,? )?\d{{4}}|\d\d? {_MONTH} \d{{4}})\b"
)
_GAP = "\ud800"  # no text that was read holds half a character

Role = Literal["system", "user"]


def prompts_of(cases: Sequence[Case], lane: Lane) -> list[Rewrite]:
    """Each as a rewrite that changes nothing: the system prompt where there is one, and else the user's message."""
    by_kind: dict[tuple[Role, str], list[tuple[Case, str]]] = {}
    for case in cases:
        messages = case.messages_for(lane)
        role: Role = "user" if place_of("system", messages) is None else "system"
        if (at := place_of(role, messages)) is not None:
            folder = case.group if case.row and not case.from_traffic else ""
            by_kind.setdefault((role, folder), []).append((case, messages[at].content))
    found = {
        Rewrite(role, template, template): None
        for (role, folder), asked in by_kind.items()
        for template in ([_written(asked) or _shared(asked)] if folder else map(_shared, _by_prompt(asked)))
    }
    return sorted(found, key=lambda one: (one.role != "system", -len(SLOT.sub("", one.before))))


def _written(asked: Sequence[tuple[Case, str]]) -> str | None:
    """A table's own template, if each row's values can be found again in its message."""

    def gives_back(template: str, case: Case, text: str) -> bool:
        values = values_in(text, template)
        return values is not None and all(case.row.get(name.casefold()) == value for name, value in values.items())

    templates = asked[0][0].templates.prompts
    return next((one for one in templates if all(gives_back(one, *pair) for pair in asked)), None)


def _by_prompt(asked: Sequence[tuple[Case, str]]) -> Iterator[list[tuple[Case, str]]]:
    """Texts that are alike, and last all that have too few like them."""
    groups: list[tuple[set[str], list[tuple[Case, str]]]] = []
    rest = []
    for case, text in asked:
        words = set(text.split())
        if own := next((own for first, own in groups if len(words & first) >= _ALIKE * len(words | first)), None):
            own.append((case, text))
        elif len(groups) < _MOST_PROMPTS:
            groups.append((words, [(case, text)]))
        else:
            rest.append((case, text))
    for _, own in groups:
        # Users who happen to write alike have no prompt in common.
        if _units(own) >= max(FEWEST_SHARING, _units(asked) // 20):
            yield own
        else:
            rest += own
    if rest:
        yield rest


def _units(asked: Sequence[tuple[Case, str]]) -> int:
    return len({case.sampling_unit for case, _ in asked})


def _shared(asked: Sequence[tuple[Case, str]]) -> str:
    texts = list(dict.fromkeys(text for _, text in asked))
    if _units(asked) >= FEWEST_SHARING:
        with suppress(ValueError):
            marked = _with_gaps(texts)
            marked = _DATE.sub(_GAP, marked) if asked[0][0].from_traffic else marked
            numbers = count(1)
            template = re.sub(f"{_GAP}(?:[^\\w]*{_GAP})*", lambda _: slot(f"part {next(numbers)}"), marked)
            if all(values_in(text, template) is not None for text in texts):
                return template
    return slot("request")


def _with_gaps(texts: Sequence[str]) -> str:
    """The sentences that all have, in order. Between them stand the words that all start and end with."""
    shared = [one for one in _SENTENCE.split(texts[0]) if one.strip()]
    for text in texts[1:]:
        blocks = SequenceMatcher(None, shared, _SENTENCE.split(text), autojunk=False).get_matching_blocks()
        shared = [one for start, _, size in blocks for one in shared[start : start + size]]
    parts, rests = [], list(texts)
    for sentence in shared:
        ends = [rest.index(sentence) for rest in rests]
        parts += [_with_one_gap([rest[:end] for rest, end in zip(rests, ends, strict=True)]), sentence]
        rests = [rest[end + len(sentence) :] for rest, end in zip(rests, ends, strict=True)]
    return "".join([*parts, _with_one_gap(rests)])


def _common_start(texts: Sequence[Sequence[str]]) -> list[str]:
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))]


def _with_one_gap(texts: Sequence[str]) -> str:
    if len(set(texts)) == 1:
        return texts[0]
    words = [_WORD.findall(_DATE.sub(_GAP, text)) for text in texts]
    start = _common_start(words)
    end = _common_start([one[len(start) :][::-1] for one in words])[::-1]
    return "".join([*start, _GAP, *end])
