"""Gathering the cells' files and the human marks for the reports."""

from bakeoff.config.model import Comparison
from bakeoff.engine.cell_files import CellFiles
from bakeoff.store.marks import current_marks
from bakeoff.store.results import (
    CellResult,
    CheckRecord,
    JudgeRecord,
    Preflight,
    ReceiptRecord,
    Results,
    RunRecord,
)
from bakeoff.store.store import Store


def collect(comparison: Comparison, preflight: Preflight) -> Results:
    files, marks = CellFiles(comparison), current_marks(Store(comparison.evidence_folder))
    cells = []
    for cell in comparison.cells:
        run = files.read(cell, RunRecord)
        own = {attempt.id: marks[attempt.id] for attempt in run.attempts if attempt.id in marks}
        check, receipt = files.read(cell, CheckRecord), files.read(cell, ReceiptRecord)
        cells.append(CellResult(cell, run, check, receipt, files.read(cell, JudgeRecord), own))
    return Results(comparison, tuple(cells), preflight)
