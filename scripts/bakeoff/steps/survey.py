"""Which of the cells' files are out of date: each is derived from the store and compared with what is on disk."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bakeoff.comparison.model import Cell, Lane
from bakeoff.evidence.files import encode
from bakeoff.evidence.records import Attempt
from bakeoff.evidence.results import CellRecord, JudgeRecord, RunRecord
from bakeoff.steps.cell_files import STEPS
from bakeoff.steps.presenting import check_record, receipt_record, run_record
from bakeoff.steps.session import Session
from bakeoff.steps.standing import Call


@dataclass
class Survey:
    stale: dict[str, set[str]] = field(default_factory=dict)  # by cell path, the steps to redo
    calls: list[tuple[Cell, Call]] = field(default_factory=list)  # the first tries and retries known to be missing
    unchecked: list[Cell] = field(default_factory=list)  # with an answer that today's checks have not seen
    judge_pending: list[Cell] = field(default_factory=list)
    runs: dict[str, RunRecord] = field(default_factory=dict)  # by cell path, as the store has them

    def attempts_of(self, lane: Lane) -> list[Attempt]:
        runs = (run for run in self.runs.values() if run.lane == lane.name)
        return sorted((a for run in runs for a in run.attempts if not a.is_error), key=lambda a: a.started_at)


def survey(session: Session) -> Survey:
    """Reads only. No time stamp and nothing in .snakemake has a say."""
    found = Survey()
    for cells in session.comparison.cells_by_case.values():
        for cell in cells:
            _survey_cell(session, cell, found)
        unsettled = any("run" in found.stale.get(cell.path, ()) for cell in cells)
        for cell in cells:
            rivals = [(rival, found.runs[rival.path]) for rival in session.judged_with(cell)]
            judged: JudgeRecord = session.judge_record(cell, rivals, None)
            if judged.pending:
                found.judge_pending.append(cell)
            if judged.pending or (unsettled and rivals) or _differs(session, cell, judged):
                found.stale.setdefault(cell.path, set()).add("judge")
    return found


def known_calls(session: Session, found: Survey, wanted: Callable[[Cell], bool]) -> list[tuple[Cell, Call]]:
    """What these cells will buy, with the retries that a built-in check is about to make necessary."""
    unchecked = (cell for cell in found.unchecked if wanted(cell) and not cell.case.runs_commands)
    needs = [*found.calls, *((cell, session.foreseen(cell).need) for cell in unchecked)]
    return [
        (cell, need)
        for cell, need in needs
        if isinstance(need, Call) and wanted(cell) and cell.lane.harness != "recorded"
    ]


def _survey_cell(session: Session, cell: Cell, found: Survey) -> None:
    standing = session.standing(cell)
    run = found.runs[cell.path] = run_record(cell, standing)
    session.early_stop.note(run)
    if run.pending and isinstance(standing.need, Call):
        found.calls.append((cell, standing.need))
    elif run.pending:
        found.unchecked.append(cell)
    if run.pending or _differs(session, cell, run):
        found.stale[cell.path] = set(STEPS.values())
        return
    for record in (check_record(cell, standing, run), receipt_record(cell, run)):
        if _differs(session, cell, record):
            found.stale.setdefault(cell.path, set()).add(STEPS[type(record)])


def _differs(session: Session, cell: Cell, record: CellRecord) -> bool:
    return session.files.content(cell, type(record)) != encode(record)
