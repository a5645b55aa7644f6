"""The names that would tell which lane wrote an answer, sorted by how safely they can be recognised."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from bakeoff.config.labs import FAMILIES, MAKER_NAMES, MODEL_NAMES
from bakeoff.config.lane import Lane
from bakeoff.config.model import Comparison
from bakeoff.config.providers import FULL_PRESETS
from bakeoff.store.records import Attempt

# A lane that has one name of a group may call itself by any other.
_KIN = tuple(f"{family.models}|{family.makers}".split("|") for family in FAMILIES)
BRANDS = frozenset(MODEL_NAMES + MAKER_NAMES)
# What people call a model or lab of their own.
_EVERYDAY = frozenset(
    {"agent", "answer", "auto", "base", "baseline", "best", "better", "candidate", "careful", "chat", "cheap"}
    | {"command", "custom", "default", "fast", "first", "free", "frontier", "good", "human", "large", "latest"}
    | {"local", "main", "manual", "medium", "mini", "model", "none", "other", "right", "same", "script", "second"}
    | {"slow", "small", "smart", "strong", "test", "tiny", "unknown", "weak", "wrong"}
)
_RELEASE = re.compile(r"(\.gguf|:[\w.-]+|[-@]\d{4}-?\d\d-?\d\d|-(latest|preview|instruct|chat|it))$", re.IGNORECASE)


@dataclass(frozen=True)
class Names:
    """The names to hide. Any model's or maker's name is also hidden where an answer claims it."""

    ids: frozenset[str]  # no ordinary text has these, however they are spaced
    exact: frozenset[str]  # telling only as they are spelled, such as the lane low-cost or the model m1
    brands: frozenset[str]
    words: frozenset[str]  # ordinary words, such as the lane baseline: names only where an answer signs with them


def names_in(comparison: Comparison, attempts: Iterable[Attempt]) -> Names:
    """For a reviewer, who knows the lanes and sees all their answers: every name of any lane."""
    reported = {name for one in attempts for request in one.reply.requests if (name := request.reported_model)}
    makers = {form for name in (*reported, *_makers(comparison.lanes)) for form in _forms(name)}
    labels = {name for lane in comparison.lanes for name in (lane.name, lane.name.partition("+")[0])}
    labels |= {lane.provider for lane in comparison.lanes if lane.provider}
    # A name with no letter, such as the lane 1, cannot be told from a figure in the answer.
    makers, labels = ({name for name in names if any(map(str.isalpha, name))} for names in (makers, labels))
    parts = {part for name in makers | labels for part in re.findall(r"[a-z]+", name.casefold())}
    parts |= {re.sub(r"\W", "", name.casefold()) for name in makers}
    brands = {name for group in _KIN if parts & {re.sub(r"\W", "", n.casefold()) for n in group} for name in group}
    makers -= {name for name in makers if name.casefold() in map(str.casefold, BRANDS)}
    ids = {name for name in makers if len(name) > 3 and name.casefold() not in _EVERYDAY}
    exact = {name for name in makers - ids if not name.isalpha()}
    exact |= {name for name in labels if len(name) > 3 and not name.replace(" ", "").isalpha()}
    return Names(frozenset(ids), frozenset(exact), frozenset(brands), frozenset((makers | labels) - ids - exact))


def own_names(lane: Lane) -> Names:
    """For a judge: only the id of the lane's model.

    A maker's name can be the right answer. Hidden in one lane's answers alone, it would cost that lane its score.
    """
    forms = {form for form in _forms(lane.model) if len(form) > 2 and any(map(str.isalpha, form))}
    owner = PurePosixPath(lane.model).parent.name
    words = frozenset(form for form in forms if form.isalpha() or form == owner)
    return Names(frozenset(forms - words), frozenset(), frozenset(), words)


def _makers(lanes: Iterable[Lane]) -> Iterable[str]:
    for lane in lanes:
        yield from filter(None, [lane.model, *lane.accept_models, lane.lab, lane.settings.get("file")])
        if lane.provider and lane.provider in FULL_PRESETS:  # among the others are words such as together
            yield lane.provider
        if lane.third_party:
            yield lane.harness


def _forms(name: str) -> set[str]:
    """z-ai/glm-5.2:free is also z-ai, glm-5.2:free and glm-5.2."""
    path = PurePosixPath(name)
    forms = {name, short := path.name}
    if len(path.parts) == 2 and path.suffix.lower() != ".gguf":
        forms.add(path.parts[0])
    while (shorter := _RELEASE.sub("", short)) != short:
        forms.add(short := shorter)
    return forms
