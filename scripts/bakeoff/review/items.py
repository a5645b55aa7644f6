"""The answers that are up for review, in an order and under names that say nothing of their lanes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from bakeoff.config.digests import digest
from bakeoff.config.model import Case, Cell, Comparison
from bakeoff.engine.session import Session
from bakeoff.errors import UserError
from bakeoff.scoring.units import place_in_review
from bakeoff.store.marks import current_marks
from bakeoff.store.records import Attempt, Verdict
from bakeoff.store.store import Store


def item_id(attempt: str) -> str:
    """An attempt's id is random, so this is too. The word in front keeps a spreadsheet from seeing a number."""
    return f"item-{digest(['item', attempt])[:12]}"


@dataclass(frozen=True)
class Item:
    """One answer to review."""

    id: str
    case: Case
    attempt: Attempt
    verdict: Verdict | None  # null when the model failed before there was anything to check
    passed: bool


@dataclass(frozen=True)
class Selection:
    """Which answers a review covers."""

    sample: int | None = None  # so many cases or groups, each with the answers of all lanes
    seed: int = 0
    unreviewed: bool = False


def delivered_items(comparison: Comparison, cells: Iterable[Cell]) -> Iterator[tuple[Cell, Item]]:
    """The answers that production would have delivered. An error, such as another model's answer, is not one."""
    session = Session(comparison)
    for cell in cells:
        state = session.state(cell)
        if state.tries and (one := state.tries[state.delivered]).is_scored:
            yield cell, Item(item_id(one.attempt.id), cell.case, one.attempt, one.verdict, one.failure is None)


def standing_items(comparison: Comparison, selection: Selection) -> list[Item]:
    """The cases are shuffled, and so are the answers to each. A review that stops early so covers the lanes evenly.

    The rows of one group stay together.
    """
    marked = current_marks(Store(comparison.evidence_folder)) if selection.unreviewed else {}
    cells = sorted(comparison.cells, key=lambda cell: place_in_review(cell.case.sampling_unit, selection.seed))
    units = groupby((item for _, item in delivered_items(comparison, cells)), lambda item: item.case.sampling_unit)
    return [
        item
        for _, unit in islice(units, selection.sample)
        for _, answers in groupby(unit, lambda item: item.case.name)
        for _, item in sorted({item.id: item for item in answers}.items())
        if item.attempt.id not in marked
    ]


def items_to_review(comparison: Comparison, selection: Selection) -> list[Item]:
    if items := standing_items(comparison, selection):
        return items
    if selection.unreviewed and standing_items(comparison, Selection(sample=1)):
        raise UserError(f'Every answer of "{comparison.name}" has a mark. Leave out --unreviewed to see them again.')
    raise UserError(f'"{comparison.name}" has no answers to review yet. Use `bakeoff run` first.')


def former_answers(store: Store, wanted: set[str]) -> dict[str, str]:
    """For items that no longer stand: by item, the attempt's id."""
    found = {}
    for folder in (store.folder / "cells").glob("*/*") if wanted else ():
        record_dir = store.record_dir("cells", folder.name)
        prefixes = {path.name.partition(".")[0] for path in folder.glob("[!.]*.json")}
        for attempt in (
            a for name in prefixes if not name.startswith("check-") for a in record_dir.read(name, Attempt)
        ):
            if item_id(attempt.id) in wanted:
                found[item_id(attempt.id)] = attempt.id
    return found
