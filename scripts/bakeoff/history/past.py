"""The history of some projects, folded so that each piece of evidence stands once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import msgspec

from bakeoff.config.lane import lane_class
from bakeoff.config.plugins import HARNESSES
from bakeoff.errors import UserError
from bakeoff.scoring.paired import Unit, rate_of
from bakeoff.scoring.statistics import Rate
from bakeoff.store.history import (
    STOPPED,
    HistoryReader,
    PastLane,
    PastOutcome,
    RecordedOutcome,
    history_dirs,
    unreplaced,
)
from bakeoff.store.store import Store


class PastCell(msgspec.Struct, frozen=True, gc=False):
    """One cell of an earlier run, with its lane and round."""

    outcome: PastOutcome
    lane: PastLane
    round: str | None
    task: int  # the same for all cells of one case
    shown_in: tuple[str, ...]  # the comparisons in which no edit to its case or its lane has replaced it

    @property
    def system(self) -> str | None:
        """The nodes of a cluster are one system."""
        return self.outcome.cluster or self.outcome.machine


@dataclass(frozen=True)
class Past:
    """Every cell in the project's history."""

    cells: list[PastCell]
    unread: tuple[str, ...]  # a message for each damaged file

    @property
    def comparable(self) -> list[PastCell]:
        """With the answers that no check has seen, which still have a time, a length and perhaps a judge's verdict."""
        return [cell for cell in self.cells if cell.outcome.left_out in (None, "unchecked")]


def read_past(projects: Sequence[Path], comparison: str | None = None) -> Past:
    """Of all comparisons, or of one."""
    latest: dict[tuple[str, str], tuple[RecordedOutcome, int, tuple[str, ...]]] = {}
    tasks, unread = _Tasks(), []
    for project, folder in enumerate(dict.fromkeys(map(_evidence_folder, projects))):
        reader = HistoryReader()
        for entry, shown_in in _entries_of(Store(folder), reader, comparison):
            outcome, record = entry
            number = tasks.add(project, outcome, record.comparison)
            # Two projects can each buy the same assignment: only a copied attempt or a recorded answer is reuse.
            made_elsewhere = record.lane.harness in HARNESSES and not lane_class(record.lane.harness).makes_calls
            identity = outcome.key, "" if made_elsewhere else outcome.attempt
            if identity not in latest or latest[identity][0][1].at <= record.at:
                latest[identity] = entry, number, shown_in
        unread += reader.unread
    cells = [
        PastCell(outcome, record.lane, record.round, tasks.task_of(number), shown_in)
        for (outcome, record), number, shown_in in latest.values()
    ]
    return Past(cells, tuple(unread))


def _evidence_folder(project: Path) -> Path:
    if not project.is_dir():
        raise UserError(f"{project}: there is no such folder. Name a project: the folder that holds results/.")
    folder = project.resolve()
    return folder if (folder / "history").is_dir() and (folder / "cells").is_dir() else folder / "results" / "evidence"


def _entries_of(
    store: Store, reader: HistoryReader, comparison: str | None
) -> list[tuple[RecordedOutcome, tuple[str, ...]]]:
    """Each with the comparisons that still show it. Where several share a cell, the one that spoke last decides."""
    latest: dict[str, RecordedOutcome] = {}
    shown_in: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for entries in [reader.latest(record_dir) for record_dir in history_dirs(store)]:
        standing = unreplaced(entries)
        for key, (outcome, record) in entries.items():
            if comparison not in (None, record.comparison) or outcome.left_out == STOPPED:
                continue
            if key not in latest or latest[key][1].at <= record.at:
                latest[key] = outcome, record
            if key in standing and reader.settings_today(record) == record.lane.id:
                shown_in[key] += (record.comparison,)
    return [(entry, shown_in[key]) for key, entry in latest.items()]


class _Tasks:
    """Tells which outcomes belong to one case. It keeps its name, and its prompt, its folder or its comparison."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[object, ...], int] = {}
        self._joined: list[int] = []  # for each number, a lower one of the same task, or itself

    def add(self, project: int, outcome: PastOutcome, comparison: str) -> int:
        """A number to ask `task_of` with, once all outcomes are added."""
        if (whole := (outcome.case, outcome.prompt, project, comparison, outcome.folder)) in self._numbers:
            return self._numbers[whole]  # as for all but the first of a case's cells
        signs: list[tuple[object, ...]] = [
            whole,
            (outcome.case, outcome.prompt),
            (outcome.case, project, "in", comparison),
        ]
        signs += [(outcome.case, project, "at", outcome.folder)] if outcome.folder else []
        known = {self.task_of(self._numbers[sign]) for sign in signs if sign in self._numbers}
        if not known:
            self._joined.append(len(self._joined))
        number = min(known, default=len(self._joined) - 1)
        for other in known:
            self._joined[other] = number
        self._numbers |= dict.fromkeys(signs, number)
        return number

    def task_of(self, number: int) -> int:
        while self._joined[number] != number:
            number = self._joined[number]
        return number


def first_used(cells: Iterable[PastCell]) -> str:
    return min(cell.outcome.at for cell in cells)


Verdict = Callable[[PastOutcome], bool]


def unit_means(verdict: Verdict, *sides: Iterable[PastCell]) -> list[Unit]:
    """Each side's mean on the tasks that all have. A task weighs the same, however often it was run."""
    counts: list[dict[int, tuple[int, int]]] = [{} for _ in sides]
    groups: dict[int, str | int] = {}
    for own, cells in zip(counts, sides, strict=True):
        for cell in cells:
            met, total = own.get(cell.task, (0, 0))
            own[cell.task] = met + verdict(cell.outcome), total + 1
            groups[cell.task] = cell.outcome.group or cell.task
    rows = defaultdict(list)
    for task, group in groups.items():
        if all(task in own for own in counts):
            rows[group].append(tuple(own[task][0] / own[task][1] for own in counts))
    return list(map(Unit.of, rows.values()))


def first_try(outcome: PastOutcome) -> bool:
    return outcome.first_try


def accepted(outcome: PastOutcome) -> bool:
    return outcome.accepted


def rates(cells: Sequence[PastCell]) -> tuple[Rate, Rate, int]:
    """The share accepted at the first try, the share accepted, and the number of tasks."""
    units = unit_means(accepted, cells)
    at_once, in_all = (_corrected(rate_of(one), cells) for one in (unit_means(first_try, cells), units))
    return at_once, in_all, sum(unit.cases for unit in units)


def _corrected(counted: Rate, cells: Sequence[PastCell]) -> Rate:
    """As reviewed samples correct it, for the cells that they speak for."""
    if counted.rate is None or counted.interval is None or not any(cell.outcome.correction for cell in cells):
        return counted
    own = 0, counted.interval[0] - counted.rate, counted.interval[1] - counted.rate
    shifts = map(fmean, zip(*(cell.outcome.correction or own for cell in cells), strict=True))
    rate, low, high = (min(1, max(0, round(counted.rate + shift, 12))) for shift in shifts)
    return Rate(rate=rate, interval=(low, high))
