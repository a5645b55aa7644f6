"""Hiding from the judge who wrote an answer, where the answer itself says so."""

import re
from functools import lru_cache

from bakeoff.config.labs import MAKER_NAMES, MODEL_NAMES, name_pattern
from bakeoff.config.lane import Lane

MASK = "[name]"

_MODELS = "|".join(map(name_pattern, MODEL_NAMES))
_MAKERS = f"(?:{'|'.join(map(name_pattern, MAKER_NAMES))})(?: (?:AI|Cloud|DeepMind))?"
_VERSION = r"(?:[- ]?\d(?:[\w-]|\.\w)*+|[- ](?:opus|sonnet|haiku|code|pro|flash|mini|instruct)\b){0,5}"
_SPEAKS_OF_ITSELF = re.compile(
    r"\b(?:I am|I['’]m|I was|my name is|as an AI|as a (?:large )?language model|ich bin|ich wurde|als KI)\b"
    r"[^\n!?]{0,200}",
    re.IGNORECASE,
)
_MAKER = re.compile(rf"(\b(?:by|from|von) )(?:{_MAKERS})\b|\b(?:{_MAKERS})(?=['’]s\b)", re.IGNORECASE)


@lru_cache(maxsize=256)
def _patterns(model: str) -> tuple[re.Pattern[str] | None, re.Pattern[str]]:
    names = sorted({model, model.rpartition("/")[2].removesuffix(".gguf")} - {""}, key=len, reverse=True)
    # An id that is also a plain word, such as "fast", is masked only where the answer gives it as its name.
    exact = "|".join(re.escape(name) for name in names if len(name) > 2 and not name.isalpha() and not name.isdigit())
    own = "".join(f"{re.escape(name)}|" for name in names if len(name) > 2)
    name = rf"(?:{own}{_MODELS}){_VERSION}(?!\w)"
    introduction = (
        rf"(\b(?:I am|I['’]m|my name is|named|ich bin|ich heiße) \**){name}"
        rf"|(\b(?:as|als|this is|I,) ){name}(?=,)"
        rf"|(^(?:[—–]|--) ?){name}$"
    )
    return (
        re.compile(rf"(?<!\w)(?:{exact})(?!\w)", re.IGNORECASE) if exact else None,
        re.compile(introduction, re.IGNORECASE | re.MULTILINE),
    )


def masked(answer: str, lane: Lane, task: str) -> str:
    """A name that is the subject of the work stays: Claude Shannon, or a model that the task asks about."""
    exact, introduction = _patterns(lane.model)
    answer = introduction.sub(_hidden, answer)
    answer = _SPEAKS_OF_ITSELF.sub(lambda sentence: _MAKER.sub(_hidden, sentence[0]), answer)
    return exact.sub(MASK, answer) if exact and not exact.search(task) else answer


def _hidden(found: re.Match[str]) -> str:
    return "".join(filter(None, found.groups())) + MASK
