"""The judge's mean score on each criterion. Two rubrics may give one name different scales, which are kept apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from bakeoff.store.results import CellResult


class Scale(NamedTuple):
    """A criterion with its range. Scores are only averaged within one."""

    criterion: str
    minimum: int
    maximum: int


class MeanScore(NamedTuple):
    """A mean score, and the number of answers behind it."""

    mean: float
    answers: int


def criterion_means(cells: Iterable[CellResult]) -> dict[Scale, MeanScore]:
    scores = defaultdict(list)
    for result in cells:
        for score in result.judge.scores if result.judge.status == "judged" else ():
            scores[Scale(score.criterion, score.minimum, score.maximum)].append(score.score)
    return {scale: MeanScore(fmean(found), len(found)) for scale, found in scores.items()}


def means_by_name(cells: Iterable[CellResult]) -> dict[str, float]:
    """A name that has several scales stands once for each, as in `quality (0 to 10)`."""
    means = criterion_means(cells)
    scales = Counter(scale.criterion for scale in means)
    return {
        name if scales[name] == 1 else f"{name} ({low} to {high})": found.mean
        for (name, low, high), found in means.items()
    }
