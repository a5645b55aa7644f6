"""Putting lanes in order, and the figures that they are ordered by."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean

from bakeoff.scoring.tallies import Cells, is_scored, passed_as_delivered
from bakeoff.store.results import CellResult

Figures = Sequence[float | None]  # in order of weight; higher is better, and None is unknown


def places(lanes: Mapping[str, Figures]) -> dict[str, int]:
    """Ties share a place (1, 1, 3). A figure breaks a tie only if all who are tied have it."""
    groups = [list(lanes)]
    for n in range(max(map(len, lanes.values()), default=0)):
        groups = [part for group in groups for part in _split({name: lanes[name][n] for name in group})]
    found: dict[str, int] = {}
    for group in groups:
        found |= dict.fromkeys(group, len(found) + 1)
    return found


def _split(figures: Mapping[str, float | None]) -> list[list[str]]:
    known = {name: round(figure, 9) for name, figure in figures.items() if figure is not None}
    if len(known) < len(figures):
        return [list(figures)]
    return [[name for name in known if known[name] == figure] for figure in sorted(set(known.values()), reverse=True)]


def mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def judge_points(result: CellResult) -> int | None:
    return sum(score.score for score in result.judge.scores) if result.judge.status == "judged" else None


def pass_rate(cells: Cells) -> float | None:
    return mean(passed_as_delivered(result.run) for result in cells if is_scored(result))


def judge_order(lanes: Mapping[str, Cells], unranked: Collection[str]) -> dict[str, int]:
    """The places on one case: by the checks, then by the judge's points. A lane that was not judged has none."""
    figures = {name: (pass_rate(own), mean(map(judge_points, own))) for name, own in lanes.items()}
    return places({name: own for name, own in figures.items() if name not in unranked and own[1] is not None})


def mean_seconds(cells: Cells) -> float | None:
    """To a hundredth: less than that is the machine's noise."""
    seconds = mean(result.run.duration_s for result in cells if is_scored(result))
    return None if seconds is None else round(seconds, 2)
