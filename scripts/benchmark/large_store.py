"""Growing a project's store by filing one real run again under many rounds."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bakeoff.comparison.config import load_comparison
from bakeoff.evidence.attempts import FIRST_TRY, new_attempt
from bakeoff.evidence.history import SERIES, Outcomes, history_shelf
from bakeoff.evidence.records import Attempt, now
from bakeoff.evidence.store import Store


def add_rounds(project: Path, rounds: int) -> None:
    """Each round gets an attempt of its own on every cell's shelf, and its history. Logs and verdicts are left out."""
    comparison = load_comparison(project, (), ())
    store = Store(comparison.evidence_folder)
    replies = {cell.key: store.shelf("cells", cell.key).read(FIRST_TRY, Attempt)[0].reply for cell in comparison.cells}
    histories = [
        record
        for lane in comparison.lanes
        for record in history_shelf(store, comparison.name, comparison.round, lane.id).read(SERIES, Outcomes)
    ]
    for round in (f"round-{number:03}" for number in range(1, rounds + 1)):
        copies = {}
        for cell in comparison.cells:
            copy = copies[cell.key] = new_attempt(replace(cell, round=round), replies[cell.key], now())
            store.shelf("cells", copy.key).append(FIRST_TRY, copy, durable=False)
        for record in histories:
            pairs = ((outcome, copies[outcome.key]) for outcome in record.cells)
            cells = tuple(structs.replace(old, key=new.key, attempt=new.id, at=new.started_at) for old, new in pairs)
            shelf = history_shelf(store, comparison.name, round, record.lane.id)
            shelf.append(SERIES, structs.replace(record, at=now(), round=round, cells=cells), durable=False)
