"""One lane in two rounds or on two systems, paired by case, and what a difference can be put down to."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime
from typing import Literal

from bakeoff.grouping import grouped
from bakeoff.history.past import PastCell, Verdict, accepted, first_try, unit_means
from bakeoff.scoring.paired import Paired
from bakeoff.scoring.provenance import MODEL, VARIANT, weeks_apart
from bakeoff.scoring.statistics import Interval, known_median, mean
from bakeoff.store.corrections import CORRECTIONS
from bakeoff.store.records import FORMAT, Record
from bakeoff.words import counted, listed

Across = Literal["time", "system"]
Cells = Sequence[PastCell]

NO_ROUND = "none"


class Change(Record, frozen=True, kw_only=True):
    """The second side less the first, with Tango's interval."""

    first_rate: float
    second_rate: float
    difference: float
    interval: Interval
    direction: Literal["better", "worse", "unclear"]  # unclear while the interval holds zero


class Confounder(Record, frozen=True, kw_only=True):
    """Something besides the compared axis that differs between two sides."""

    axis: str  # one of the six, or `checks`
    detail: str


class Contrast(Record, frozen=True, kw_only=True):
    """One lane compared between two rounds or systems, on the cases that both have."""

    schema_version: int = FORMAT
    lane: str
    model: str
    across: Across
    first: str  # the name of a round or of a system
    second: str
    cases: int  # that both sides have
    first_try: Change | None  # null where no check, judge or person has seen the answers
    production: Change | None  # the share accepted, as the reports have it
    median_duration_s: tuple[float | None, float | None]
    median_output_tokens: tuple[float | None, float | None]
    judge_points: tuple[float | None, float | None]  # the means
    same_answers: int | None  # cases with the same answers on both sides; known only where there is no check
    attributed_to: Across | None  # null when anything else varies too
    confounded: tuple[Confounder, ...]
    explanation: str
    warnings: tuple[str, ...]


def round_name(cell: PastCell) -> str:
    return NO_ROUND if cell.round is None else cell.round


def contrast(first: Cells, second: Cells, across: Across, names: tuple[str, str]) -> Contrast | None:
    """Null when the sides have no case in common."""
    shared = {cell.task for cell in first} & {cell.task for cell in second}
    if not shared:
        return None
    one, other = ([cell for cell in side if cell.task in shared] for side in (first, second))
    unedited = _alike(one, other, lambda cell: (cell.task, cell.outcome.prompt, cell.outcome.checks))
    one, other = unedited or (one, other)
    one, other = _alike(one, other, _with_system if across == "time" else _with_round) or (one, other)
    cases = len({cell.task for cell in one})
    counted_cells = [[cell for cell in side if cell.outcome.left_out is None] for side in (one, other)]
    confounded = tuple(_confounders(one, other, across, edited=not unedited))
    lane = max(other, key=lambda cell: cell.outcome.at).lane
    return Contrast(
        lane=lane.name,
        model=lane.model,
        across=across,
        first=names[0],
        second=names[1],
        cases=cases,
        first_try=_change(first_try, *counted_cells),
        production=_change(accepted, *counted_cells),
        median_output_tokens=(_median_output(one), _median_output(other)),
        judge_points=(_judge_points(one), _judge_points(other)),
        same_answers=_same_answers(one, other),
        median_duration_s=(median_duration(one), median_duration(other)),
        attributed_to=None if confounded else across,
        confounded=confounded,
        explanation=_explanation(across, confounded),
        warnings=tuple(dict.fromkeys(_warnings(one, other, across, len(shared) - cases))),
    )


def median_duration(cells: Cells) -> float | None:
    return known_median(cell.outcome.duration_s for cell in cells)


def _median_output(cells: Cells) -> float | None:
    return known_median(cell.outcome.output_tokens for cell in cells)


def _judge_points(cells: Cells) -> float | None:
    return mean(cell.outcome.judge_points for cell in cells)


def _same_answers(one: Cells, other: Cells) -> int | None:
    if not all(cell.outcome.answer for cell in (*one, *other)):
        return None
    ours, theirs = (
        {task: {cell.outcome.answer for cell in own} for task, own in grouped(side, lambda cell: cell.task).items()}
        for side in (one, other)
    )
    return sum(answers == theirs[task] for task, answers in ours.items())


def _alike(
    one: Cells, other: Cells, key: Callable[[PastCell], Hashable]
) -> tuple[list[PastCell], list[PastCell]] | None:
    """The cells that have their like on the other side, if any do."""
    both = set(map(key, one)) & set(map(key, other))
    return ([c for c in one if key(c) in both], [c for c in other if key(c) in both]) if both else None


def _with_system(cell: PastCell) -> Hashable:
    return cell.task, cell.system


def _with_round(cell: PastCell) -> Hashable:
    return cell.task, cell.round


def _change(verdict: Verdict, first: Cells, second: Cells) -> Change | None:
    table = Paired.of_units(unit_means(verdict, second, first))
    if (interval := table.interval()) is None or table.rates is None:
        return None
    after, before = table.rates
    return Change(
        first_rate=before,
        second_rate=after,
        difference=round(after - before, 12),
        interval=interval,
        direction="better" if interval[0] > 0 else "worse" if interval[1] < 0 else "unclear",
    )


def _against(one: set[str], other: set[str]) -> str:
    return f"{listed(sorted(one))} against {listed(sorted(other))}"


def _confounders(one: Cells, other: Cells, across: Across, *, edited: bool) -> Iterator[Confounder]:
    sides = one, other
    if across == "system":
        yield from _time(one, other)
    else:
        here, there = ({cell.system or "an unknown one" for cell in side} for side in sides)
        if set(map(_with_system, one)) != set(map(_with_system, other)):
            yield Confounder(axis="system", detail=_against(here, there))
        elif any(cell.system is None for cell in one):
            yield Confounder(axis="system", detail="answers made elsewhere, at times and on machines that are unknown")
    if edited:
        prompts, checks = (
            [{(cell.task, getattr(cell.outcome, part)) for cell in side} for side in sides]
            for part in ("prompt", "checks")
        )
        if prompts[0] != prompts[1]:
            yield Confounder(axis="prompt", detail="the cases were edited")
        if checks[0] != checks[1] or prompts[0] == prompts[1]:
            yield Confounder(axis="checks", detail="they were edited")
    yield from _settings(one, other)
    ways = [{cell.outcome.corrections for cell in side} for side in sides]
    for correction in CORRECTIONS if ways[0] != ways[1] else ():
        if len({correction.name in names for names in ways[0] | ways[1]}) > 1:
            yield Confounder(axis="system", detail=f"some answers were made before {correction.change}")


def _time(one: Cells, other: Cells) -> Iterator[Confounder]:
    here, there = (set(map(round_name, side)) for side in (one, other))
    if set(map(_with_round, one)) != set(map(_with_round, other)):
        yield Confounder(axis="time", detail=f"round {_against(here, there)}")
        return
    times = {(cell.task, cell.round): datetime.fromisoformat(cell.outcome.at) for cell in one}
    pairs = [
        (time, datetime.fromisoformat(cell.outcome.at))
        for cell in other
        if (time := times.get((cell.task, cell.round)))
    ]
    if widest := weeks_apart(pairs):
        yield Confounder(axis="time", detail=f"{widest[0]:%Y-%m-%d} against {widest[1]:%Y-%m-%d}")


def _settings(one: Cells, other: Cells) -> Iterator[Confounder]:
    ours, theirs = (
        {item for lane in {id(cell.lane): cell.lane for cell in side}.values() for item in lane.settings.items()}
        for side in (one, other)
    )
    differing = {name for name, _ in ours ^ theirs}
    served = [set(filter(None, (cell.outcome.served_by for cell in side))) for side in (one, other)]
    if differing & MODEL:
        models = ({" ".join(filter(None, [c.lane.model, c.lane.weights])) for c in side} for side in (one, other))
        yield Confounder(axis="model", detail=_against(*models))
    elif all(served) and served[0] != served[1]:
        yield Confounder(axis="model", detail=f"served by {_against(*served)}")
    request = differing & (VARIANT | {"attempts", "timeout_s"})
    for axis, names in ("variant", request), ("system", differing - request - MODEL):
        if names:
            yield Confounder(axis=axis, detail=f"the lane's {listed(sorted(names))}")


def _explanation(across: Across, confounded: Sequence[Confounder]) -> str:
    axis = "time" if across == "time" else "the system"
    if not confounded:
        return f"Only {axis} varies, so a difference beyond chance can be put down to {axis}."
    others = listed((f"{one.axis} ({one.detail})" for one in confounded), most=10)
    return f"Confounded with {others}, so a difference cannot be put down to {axis}."


def _warnings(one: Cells, other: Cells, across: Across, unlike: int) -> Iterator[str]:
    if unlike:
        also = "system" if across == "time" else "round"
        yield f"Left out {counted(unlike, 'case')} whose prompt, inputs, checks or {also} differ between the two."
    for side in one, other:
        nodes = {(cell.outcome.cluster, cell.outcome.machine or "") for cell in side if cell.outcome.cluster}
        for cluster in sorted({cluster for cluster, _ in nodes}):
            if len(names := sorted(node for its, node in nodes if its == cluster)) > 1:
                yield f"The nodes {listed(names)} of the cluster {cluster} count as one system."
    reviewed = [{cell.task for cell in side if cell.outcome.reviewed} for side in (one, other)]
    if uneven := len(reviewed[0] ^ reviewed[1]):
        yield f"A person's verdict stands on one side only in {counted(uneven, 'case')}."
