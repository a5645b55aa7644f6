"""Gathering the cells' files and the human marks for the reports."""

from bakeoff.comparison.model import Comparison
from bakeoff.evidence.marks import standing_marks
from bakeoff.evidence.results import (
    CellResult,
    CheckRecord,
    JudgeRecord,
    Preflight,
    ReceiptRecord,
    Results,
    RunRecord,
)
from bakeoff.evidence.store import Store
from bakeoff.steps.cell_files import CellFiles


def collect(comparison: Comparison, preflight: Preflight) -> Results:
    files, marks = CellFiles(comparison), standing_marks(Store(comparison.evidence_folder))
    cells = []
    for cell in comparison.cells:
        run = files.read(cell, RunRecord)
        own = {attempt.id: marks[attempt.id] for attempt in run.attempts if attempt.id in marks}
        check, receipt = files.read(cell, CheckRecord), files.read(cell, ReceiptRecord)
        cells.append(CellResult(cell, run, check, receipt, files.read(cell, JudgeRecord), own))
    return Results(comparison, tuple(cells), preflight)
