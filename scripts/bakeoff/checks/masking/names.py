"""The names that would tell which lane wrote an answer, sorted by how safely they can be recognised."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from bakeoff.config.labs import MAKER_NAMES, MODEL_NAMES
from bakeoff.config.lane import Lane
from bakeoff.store.records import Attempt

BRANDS = frozenset(MODEL_NAMES + MAKER_NAMES)
_RELEASE = re.compile(r"(\.gguf|:[\w.-]+|[-@]\d{4}-?\d\d-?\d\d|-(latest|preview|instruct|chat|it))$", re.IGNORECASE)


@dataclass(frozen=True)
class Names:
    """The names to hide. Any model's or maker's name is also hidden where an answer claims it."""

    ids: frozenset[str]  # no ordinary text has these, however they are spaced
    words: frozenset[str]  # ordinary words, such as the lane baseline: names only where an answer signs with them
    folders: frozenset[str] = frozenset()  # in which an agent keeps its own files, such as .opencode


def own_names(lane: Lane) -> Names:
    """For a judge: only the id of the lane's model.

    A maker's name can be the right answer. Hidden in one lane's answers alone, it would cost that lane its score.
    """
    return _names_of([lane.model])


def authors_names(authors: Sequence[tuple[Lane, Attempt]]) -> Names:
    """For a reviewer, who also knows what the lanes are called and sees the agents' files."""
    lanes = [lane for lane, _ in authors]
    reported = (request.reported_model for _, attempt in authors for request in attempt.reply.requests)
    names = _names_of(filter(None, [*(lane.model for lane in lanes), *reported]))
    labels = {name for lane in lanes for name in (lane.name, lane.lab) if name and any(map(str.isalpha, name))}
    folders = frozenset(f".{lane.harness.partition('-')[0]}" for lane in lanes if lane.third_party)
    return Names(names.ids, names.words | labels, folders)


def _names_of(models: Iterable[str]) -> Names:
    ids, words = set[str](), set[str]()
    for model in models:
        for form in _forms(model):
            if len(form) > 2 and any(map(str.isalpha, form)):
                (words if form.isalpha() or form == PurePosixPath(model).parent.name else ids).add(form)
    return Names(frozenset(ids), frozenset(words))


def _forms(name: str) -> set[str]:
    """z-ai/glm-5.2:free is also z-ai, glm-5.2:free and glm-5.2."""
    path = PurePosixPath(name)
    forms = {name, short := path.name}
    if len(path.parts) == 2 and path.suffix.lower() != ".gguf":
        forms.add(path.parts[0])
    while (shorter := _RELEASE.sub("", short)) != short:
        forms.add(short := shorter)
    return forms
