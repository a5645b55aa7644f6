"""Carrying out the search: round after round of cells through the one pool, until the rule asks for no more."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from msgspec.structs import replace as amend

from bakeoff.config.model import Cell
from bakeoff.engine.asking_again import ask_again, next_wave
from bakeoff.engine.caller import ModelCaller
from bakeoff.engine.local_models import UnfinishedCells
from bakeoff.engine.pool import run_cells
from bakeoff.engine.presenting import NOT_RUN, check_record, receipt_record, run_record
from bakeoff.engine.search import Search, Step, Tried
from bakeoff.engine.session import Session
from bakeoff.engine.spending import OF_THE_CASE, STREAK
from bakeoff.engine.staleness import Staleness, find_stale
from bakeoff.engine.state import Call, Checking
from bakeoff.scoring import outcomes
from bakeoff.store.marks import MarkedAnswers
from bakeoff.store.records import Failure
from bakeoff.store.results import CellResult, JudgeRecord, Preflight, Results, RunRecord


class Rounds:
    """Making one changes no file. It tells the session which lanes are left, as the evidence now stands."""

    def __init__(self, session: Session) -> None:
        self._session, self._comparison = session, session.comparison
        self._marks = MarkedAnswers(session.store)
        self._results: dict[str, CellResult] = {}
        self._answered: set[str] = set()
        self._judged: set[str] = set()
        self._needs: dict[str, Call | Checking | None] = {}
        self._failed_probes: Counter[str] = Counter()
        self._read(self._comparison.cells)
        search = self._search()
        session.holds, self._behind = search.left, search.behind

    def to_ask_again(self) -> list[Cell]:
        """The logged baseline's cells that could bring back a lane which was left."""
        return [cell for name in self._behind for cell in next_wave(self._session, self._comparison.lane(name))]

    def run(self, staleness: Staleness) -> None:
        session, cells = self._session, self._comparison.cells_in_work_order
        stale = (cell for cell in cells if staleness.stale.get(cell.path, set()) - {"judge"})
        self._do(Step(list(filter(self._needs_no_turn, stale))), staleness)
        session.holds = {}
        search = self._buy(session.caller, staleness) if session.caller else self._search()

        # What is still out of date is written with no further answer: each lane that has cells to go is held.
        session.holds = search.left
        staleness = find_stale(session)
        for path, steps in staleness.stale.items():
            if self._results[path].run.lane not in search.left:
                steps -= {"run"} if path in self._answered else set()
                steps -= {"judge"} if path in self._judged else set()
        if caller := session.caller:
            held = {lane.name: caller.blocked_reason(lane) or NOT_RUN for lane in self._comparison.lanes}
            session.holds = held | search.left
        run_cells(session, cells, staleness)
        session.holds = search.left

    def _needs_no_turn(self, cell: Cell) -> bool:
        """What is stored is brought up to date first, since the rule goes by it."""
        run = self._results[cell.path].run
        has_failed = bool(run.attempts) and cell.lane.name == self._comparison.baseline
        return run.answer is not None or has_failed or not (run.pending and cell.lane.makes_calls)

    def _buy(self, caller: ModelCaller, staleness: Staleness) -> Search:
        baseline, asked_for = self._comparison.lane(self._comparison.baseline), set[str]()
        while True:
            search = self._search()
            behind = [name for name in search.behind if baseline.logged and name not in asked_for]
            asked_for.update(behind)
            if [name for name in behind if ask_again(self._session, self._comparison.lane(name))]:
                self._read(cell for cell in self._comparison.cells if cell.lane is baseline)
                continue
            if (step := search.step) is None or (caller.stop_of(baseline) and not baseline.logged):
                return search
            asked_for -= {cell.lane.name for cell in step.answers}
            caller.unfinished = UnfinishedCells(step.answers)
            if not self._do(step, staleness):
                return self._search()
            for cell in step.answers if step.is_probe else ():
                self._stop_if_it_cannot_be_called(cell, caller)

    def _do(self, step: Step, staleness: Staleness) -> bool:
        """Whether each cell had its turn, which it has not if the money ran out."""
        stale = {cell.path: {"run"} for cell in step.answers} | {cell.path: {"judge"} for cell in step.verdicts}
        calls = [(cell, need) for cell in step.answers if isinstance(need := self._needs[cell.path], Call)]
        cells, files = [*step.answers, *step.verdicts], self._session.files
        run_cells(self._session, cells, replace(staleness, stale=stale, calls=calls))
        self._read(cells)
        answered = [cell.path for cell in step.answers if _had_its_turn(files.read(cell, RunRecord).hold)]
        judged = [cell.path for cell in step.verdicts if _had_its_turn(files.read(cell, JudgeRecord).hold)]
        self._answered.update(answered)
        self._judged.update(judged)
        return len(answered) + len(judged) == len(cells)

    def _stop_if_it_cannot_be_called(self, probe: Cell, caller: ModelCaller) -> None:
        """One request shows a wrong key or name. An error that may pass, or be the case's own, gets a few more."""
        run = self._results[probe.path].run
        if run.status == "error" and (cause := run.failure) and cause.layer != "checker":
            self._failed_probes[run.lane] += 1
            is_lasting = cause.layer == "setup" and cause.detail not in OF_THE_CASE
            if is_lasting or self._failed_probes[run.lane] >= STREAK:
                message = f"The lane was stopped, since it has given no answer. {cause.message}"
                caller.breaker.stop(probe.lane, amend(cause, detail="lane_stopped", message=message))

    def _search(self) -> Search:
        caller, cells = self._session.caller, self._comparison.cells
        stopped = [lane.name for lane in self._comparison.lanes if caller and caller.stop_of(lane)]
        results = Results(self._comparison, tuple(self._results[cell.path] for cell in cells), Preflight())
        return Search(results, Tried(self._answered, self._judged, stopped))

    def _read(self, cells: Iterable[Cell]) -> None:
        """As the store has them now, whichever lanes are left."""
        session, states = self._session, [(cell, self._session.state(cell)) for cell in cells]
        runs = {cell.path: run_record(cell, state) for cell, state in states}
        holds, session.holds = session.holds, {}
        for cell, state in states:
            run, self._needs[cell.path] = runs[cell.path], state.need
            case_runs = [(one, runs.get(one.path) or self._results[one.path].run) for one in session.judged_with(cell)]
            self._results[cell.path] = CellResult(
                cell,
                run,
                check_record(cell, state, run, self._comparison.judge),
                receipt_record(cell, run),
                session.judge_record(cell, case_runs, None),
                self._marks.by_attempt(cell.case, run.attempts),
            )
        session.holds = holds


def _had_its_turn(hold: Failure | None) -> bool:
    return hold is None or hold.detail not in outcomes.NOT_RUN
