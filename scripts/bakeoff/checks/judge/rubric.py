"""A rubric's text, and the criteria that it names."""

import re
from dataclasses import dataclass
from functools import lru_cache

from bakeoff import limits
from bakeoff.checks.judge.scales import IN_BRACKETS, counts_points, scale_in, with_plain_brackets

USUAL_SCALE = (1, 5)
DEFAULT = """\
1 is unusable, 2 poor, 3 usable after repair, 4 good, and 5 leaves nothing to improve.

## quality (1-5)
How clear, well ordered and useful the answer is. Length earns nothing.

## correctness (1-5)
Whether its facts, figures and reasoning are right.

## completeness (1-5)
Whether it covers all that the task asks for.

## instruction fidelity (1-5)
Whether it keeps to the task's instructions on form, length, language and scope.
"""

_HEADING = re.compile(r"(#{1,6}) ?(.+)")
_NUMBERING = re.compile(r"^(?:[-+*•] )?[*_]*(?:\d+[.)] )?")
_LONGEST_NAME = 80


@dataclass(frozen=True)
class Criterion:
    """One thing that the judge scores, with its scale."""

    name: str
    minimum: int
    maximum: int


@dataclass(frozen=True)
class Rubric:
    """The instructions for the judge, and the criteria that were read from them."""

    text: str
    criteria: tuple[Criterion, ...]
    for_key: tuple[str, ...] = ()  # the scales, unless they are in plain brackets or the usual one


def folded(name: str) -> str:
    """The same for `Instruction fidelity` and `instruction_fidelity`."""
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(maxsize=256)
def parse_rubric(written: str | None) -> Rubric:
    """Raises ValueError, saying how to mend it. No rubric, or an empty one, is the default."""
    text = (written or "").strip() or DEFAULT.strip()
    lines = [" ".join(line.split()) for line in text.splitlines()]
    plain = list(map(with_plain_brackets, lines))
    if criteria := _in_brackets(plain):
        is_plain = criteria == _in_brackets(lines)
    else:
        criteria = _by_section(lines)
        is_plain = all((one.minimum, one.maximum) == USUAL_SCALE for one in criteria)
    if len(criteria) > limits.CRITERIA:
        raise ValueError(f"it has {len(criteria):,} criteria, more than the limit of {limits.CRITERIA}")
    seen = set()
    for criterion in criteria:
        if criterion.minimum >= criterion.maximum:
            raise ValueError(f'the scale of "{criterion.name}" must rise. Write the lowest score first, as in (0-2)')
        if folded(criterion.name) in seen:
            raise ValueError(f'two criteria are called "{criterion.name}". Rename one')
        seen.add(folded(criterion.name))
    return Rubric(text, tuple(criteria), () if is_plain else tuple(f"{c.minimum} {c.maximum}" for c in criteria))


def _in_brackets(lines: list[str]) -> list[Criterion]:
    headings = [found for line in lines if (found := _HEADING.fullmatch(line))]
    return (
        _with_a_scale([heading[2] for heading in headings if heading[1] != "#"])  # a title may give the total
        or _with_a_scale([heading[2] for heading in headings])
        or _with_a_scale(lines)
    )


def _by_section(lines: list[str]) -> list[Criterion]:
    """One for each `##` heading, or else one in all. Each has the scale of its section, or else of the whole text."""
    text = "\n".join(lines)
    if not (shared := scale_in(text)) and counts_points(text):
        raise ValueError("it speaks of points, but its scale cannot be read. Give it in a heading: ## Accuracy (0-10)")
    sections = [part.partition("\n") for part in re.split(r"^##(?!#) ?(?=.)", text, flags=re.MULTILINE)[1:]]
    named = [Criterion(_name(name), *(scale_in(body) or shared or USUAL_SCALE)) for name, _, body in sections]
    return named or [Criterion("overall", *(shared or USUAL_SCALE))]


def _name(words: str) -> str:
    return _NUMBERING.sub("", words).strip(" *_`:#") or "overall"


def _with_a_scale(lines: list[str]) -> list[Criterion]:
    """A span of years, such as (1914-1918), is no scale."""
    return [
        Criterion(_name(line[: scale.start()]), int(scale[1]), int(scale[2]))
        for line in lines
        if (scale := IN_BRACKETS.search(line)) and scale.start() <= _LONGEST_NAME and int(scale[1]) <= 100
    ]
