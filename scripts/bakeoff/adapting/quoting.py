"""Whether a prompt quotes a case. It would then do well by heart, and show one user's words to every other."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.config.options import template_values
from bakeoff.config.rewrites import Rewrite, fitting, place_of
from bakeoff.config.templates import texts_in

RUN = 6  # words in a row that make a quotation
_LABEL_UNITS = 3  # a short value that so many have is a label, and no case's own
_LEAST_LETTERS = 4
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:[.@+-][^\W\u3040-\u9fff]+)*")
_IDENTIFIER = re.compile(r"@|(?:\d\D*){4}")

Words = tuple[str, ...]


def _words(text: str) -> Words:
    return tuple(_WORD.findall(text.casefold()))


def _runs(words: Words) -> Iterator[Words]:
    for size in range(1, RUN + 1):
        yield from (words[at : at + size] for at in range(len(words) - size + 1))


def _own_texts(case: Case, lane: Lane, prompts: Sequence[Rewrite]) -> Iterator[str]:
    messages = case.messages_for(lane)
    if prompt := fitting(prompts, messages):
        yield from (prompt.values_in(messages) or {}).values()
        del messages[place_of(prompt.role, messages) or 0]
    yield from (message.text for message in messages)
    for check in case.checks:
        yield from () if check.label_key else texts_in([value for _, value in template_values(check)])
    if case.logged:
        yield from (case.logged.text, *(call.arguments for call in case.logged.calls))


class OwnTexts:
    """The inputs and answers of the cases that the writer is shown, apart from what many cases share."""

    def __init__(self, cases: Sequence[Case], lane: Lane, prompts: Sequence[Rewrite]) -> None:
        values, passages = defaultdict(set), defaultdict(set)
        for case in cases:
            for words in map(_words, _own_texts(case, lane, prompts)):
                if len(words) < RUN and len("".join(words)) >= _LEAST_LETTERS:
                    values[words].add(case.sampling_unit)
                runs = (words[at : at + RUN] for at in range(len(words) - RUN + 1))
                for passage in (*runs, *((word,) for word in words if _IDENTIFIER.search(word[:100]))):
                    passages[passage].add(case.sampling_unit)
        many = max(_LABEL_UNITS, len({case.sampling_unit for case in cases}) // 2)
        self._own = {words for words, units in values.items() if len(units) < _LABEL_UNITS}
        self._own |= {words for words, units in passages.items() if len(units) < many}
        told = {msgspec.json.encode([case.request.tools, case.request.response_format]).decode() for case in cases}
        told |= {check.label_key.expected for case in cases for check in case.checks if check.label_key}
        for text in (*told, *(one.before for one in prompts)):
            self._own.difference_update(_runs(_words(text)))

    def quoted_in(self, text: str) -> str | None:
        return next((" ".join(run) for run in _runs(_words(text)) if run in self._own), None)
