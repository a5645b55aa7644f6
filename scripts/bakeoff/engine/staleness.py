"""Which of the cells' files are out of date: each is derived from the store and compared with what is on disk."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from bakeoff.config.lane import Lane
from bakeoff.config.model import Cell
from bakeoff.engine.cell_files import STEPS
from bakeoff.engine.presenting import check_record, receipt_record, run_record
from bakeoff.engine.session import Session
from bakeoff.engine.state import Call, CellState
from bakeoff.store.records import Attempt
from bakeoff.store.results import JudgeRecord, RunRecord


@dataclass
class Staleness:
    """What a run would have to do: the stale files, and the calls and checks that are missing."""

    stale: dict[str, set[str]] = field(default_factory=dict)  # by cell path, the steps to redo
    calls: list[tuple[Cell, Call]] = field(default_factory=list)  # the first tries and retries known to be missing
    unchecked: list[Cell] = field(default_factory=list)  # with an answer that today's checks have not seen
    judge_pending: list[Cell] = field(default_factory=list)
    runs: dict[str, RunRecord] = field(default_factory=dict)  # by cell path, as the store has them
    states: dict[str, CellState] = field(default_factory=dict)  # of the cells to run; each is taken out when it is used

    def to_run(self, cells: Iterable[Cell]) -> list[Cell]:
        return [cell for cell in cells if "run" in self.stale.get(cell.path, ())]

    def attempts_of(self, lane: Lane) -> list[Attempt]:
        runs = (run for run in self.runs.values() if run.lane == lane.name)
        return sorted((a for run in runs for a in run.attempts if not a.is_error), key=lambda a: a.started_at)


def find_stale(session: Session) -> Staleness:
    """Reads only. No time stamp and nothing in .snakemake has a say."""
    found = Staleness()
    for cells in session.comparison.cells_by_case.values():
        for cell in cells:
            _inspect_cell(session, cell, found)
        unsettled = found.to_run(cells)
        for cell in cells:
            case_runs = [(other, found.runs[other.path]) for other in session.judged_with(cell)]
            judged: JudgeRecord = session.judge_record(cell, case_runs, None)
            if judged.pending:
                found.judge_pending.append(cell)
            if judged.pending or (unsettled and case_runs) or not session.files.holds(cell, judged):
                found.stale.setdefault(cell.path, set()).add("judge")
    return found


def known_calls(session: Session, found: Staleness, wanted: Callable[[Cell], bool]) -> list[tuple[Cell, Call]]:
    """What these cells will buy, with the retries that a built-in check is about to make necessary."""
    unchecked = (cell for cell in found.unchecked if wanted(cell) and not cell.case.slow_to_check)
    needs = [*found.calls, *((cell, session.state_after_dry_check(cell).need) for cell in unchecked)]
    return [(cell, need) for cell, need in needs if isinstance(need, Call) and wanted(cell) and cell.lane.makes_calls]


def _inspect_cell(session: Session, cell: Cell, found: Staleness) -> None:
    state = session.state(cell)
    run = found.runs[cell.path] = run_record(cell, state, session.left(cell) if cell.lane.makes_calls else None)
    if run.pending and isinstance(state.need, Call):
        found.calls.append((cell, state.need))
    elif run.pending:
        found.unchecked.append(cell)
    if run.pending or not session.files.holds(cell, run):
        found.stale[cell.path], found.states[cell.path] = set(STEPS.values()), state
        return
    for record in (check_record(cell, state, run, session.comparison.judge), receipt_record(cell, run)):
        if not session.files.holds(cell, record):
            found.stale.setdefault(cell.path, set()).add(STEPS[type(record)])
