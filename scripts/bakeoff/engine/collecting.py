"""Gathering the cells' files and the human marks for the reports."""

from bakeoff.config.model import Comparison
from bakeoff.engine.cell_files import CellFiles
from bakeoff.store.marks import MarkedAnswers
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


def collect(comparison: Comparison, preflight: Preflight, files: CellFiles | None = None) -> Results:
    """`files` are those of the run that wrote them, which remember what they hold."""
    files, marks = files or CellFiles(comparison), MarkedAnswers(Store(comparison.evidence_folder))
    cells = []
    for cell in comparison.cells:
        run = files.read(cell, RunRecord)
        own = marks.by_attempt(cell.case, run.attempts)
        check, receipt = files.read(cell, CheckRecord), files.read(cell, ReceiptRecord)
        cells.append(CellResult(cell, run, check, receipt, files.read(cell, JudgeRecord), own))
    return Results(comparison, tuple(cells), preflight)
