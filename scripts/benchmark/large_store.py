"""Growing a project's store by filing one real run again under many rounds."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bakeoff.config.loading import load_comparison
from bakeoff.store.attempts import FIRST_TRY, new_attempt
from bakeoff.store.history import PREFIX, Outcomes, history_dir
from bakeoff.store.records import Attempt, now
from bakeoff.store.store import Store


def add_rounds(project: Path, rounds: int) -> None:
    """Gives every cell an attempt in each round, with its history. Logs and verdicts are left out."""
    comparison = load_comparison(project, (), ())
    store = Store(comparison.evidence_folder)
    replies = {
        cell.key: store.record_dir("cells", cell.key).read(FIRST_TRY, Attempt)[0].reply for cell in comparison.cells
    }
    histories = [
        record
        for lane in comparison.lanes
        for record in history_dir(store, comparison.name, comparison.round, lane.id).read(PREFIX, Outcomes)
    ]
    for round in (f"round-{number:03}" for number in range(1, rounds + 1)):
        copies = {}
        for cell in comparison.cells:
            copy = copies[cell.key] = new_attempt(replace(cell, round=round), replies[cell.key], now())
            store.record_dir("cells", copy.key).append(FIRST_TRY, copy, durable=False)
        for record in histories:
            pairs = ((outcome, copies[outcome.key]) for outcome in record.cells)
            cells = tuple(structs.replace(old, key=new.key, attempt=new.id, at=new.started_at) for old, new in pairs)
            record_dir = history_dir(store, comparison.name, round, record.lane.id)
            record_dir.append(PREFIX, structs.replace(record, at=now(), round=round, cells=cells), durable=False)
