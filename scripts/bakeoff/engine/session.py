"""The steps run, check, receipt and judge. Every route through the workflow calls these."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from bakeoff.checks.base import Context
from bakeoff.checks.output import Output
from bakeoff.checks.verdict import check_output
from bakeoff.config.inputs import first_edited
from bakeoff.config.model import Cell, Comparison
from bakeoff.engine.caller import ModelCaller
from bakeoff.engine.cell_files import CellFiles
from bakeoff.engine.conversation import buy_attempt
from bakeoff.engine.presenting import check_record, lacks_recording, receipt_record, run_record
from bakeoff.engine.search import searches
from bakeoff.engine.state import Call, CellState, Checking, read_state
from bakeoff.engine.working_checks import WorkingChecks
from bakeoff.errors import UserError
from bakeoff.scoring.outcomes import LEFT
from bakeoff.store.attempts import FIRST_TRY
from bakeoff.store.records import BLAME_RULES, Attempt, Failure, Verdict
from bakeoff.store.results import CellResult, JudgeRecord, RunRecord
from bakeoff.store.store import RecordDir, Store


class Session:
    """One invocation's work on one comparison. With no caller it makes no call, but still runs checks."""

    def __init__(self, comparison: Comparison, caller: ModelCaller | None = None) -> None:
        self.comparison = comparison
        self.caller = caller
        self.store = Store(comparison.evidence_folder)
        self.files = CellFiles(comparison, self.store.scribe)
        self._working = WorkingChecks()
        self.holds: Mapping[str, Failure] = {}  # by lane, why the search buys nothing for it
        # A verdict can be filed by hand where no judge is configured.
        self._judging = comparison.judge is not None or self.store.record_dir("verdicts").folder.exists()
        self.on_run: Callable[[RunRecord], None] = lambda run: None

    def state(self, cell: Cell) -> CellState:
        return read_state(cell, self.comparison, self.store.record_dir("cells", cell.key).listed_once())

    def state_after_dry_check(self, cell: Cell) -> CellState:
        """Where it will stand once its answers are checked. Nothing is stored."""
        record_dir = self.store.record_dir("cells", cell.key)
        return read_state(cell, self.comparison, record_dir, partial(self._verdict, cell))

    def run(self, cell: Cell, *, with_check_and_receipt: bool = False, state: CellState | None = None) -> None:
        """Attempt, check and retry, each only if the store lacks it. `state` is where it stood, if that is known."""
        state, hold = state or self.state(cell), None
        if isinstance(state.need, Call):
            hold = self._hold(cell, state)
        if state.need and not hold and not (isinstance(state.need, Call) and self._cannot_call(cell)):
            record_dir = self.store.record_dir("cells", cell.key)
            with record_dir.locked():
                state, hold = self._run_missing(cell, record_dir)
        if self.caller:
            self.caller.finished(cell)
        run = run_record(cell, state, hold)
        self.files.write(cell, run)
        if with_check_and_receipt:
            self.files.write(cell, check_record(cell, state, run, self.comparison.judge))
            self.files.write(cell, receipt_record(cell, run))
        self.on_run(run)

    def ask_again(self, cell: Cell) -> bool:
        """Buys an answer beside a logged reply, and says whether one that counts is now stored."""
        assert self.caller
        record_dir = self.store.record_dir("cells", cell.key)
        with record_dir.locked():
            if not read_state(cell, self.comparison, record_dir).asked_again:
                buy_attempt(cell, record_dir, Call(FIRST_TRY), self.caller)
        self.run(cell, with_check_and_receipt=True)
        return self.files.read(cell, RunRecord).asked_again

    def check(self, cell: Cell) -> None:
        self.files.write(
            cell, check_record(cell, self.state(cell), self.files.read(cell, RunRecord), self.comparison.judge)
        )

    def receipt(self, cell: Cell) -> None:
        self.files.write(cell, receipt_record(cell, self.files.read(cell, RunRecord)))

    def judge(self, cell: Cell) -> None:
        case_runs = [(other, self.files.read(other, RunRecord)) for other in self.judged_with(cell)]
        record = self.judge_record(cell, case_runs, self.caller)
        # As with a held call, a rebuilt report should still say why the judge was not asked.
        earlier = self.files.find(cell, JudgeRecord) if record.pending and not self.caller else None
        if earlier and replace(earlier, reason=record.reason, hold=None) == record:
            record = earlier
        elif record.pending and self.caller and self.comparison.judge:
            record = replace(record, hold=self.caller.blocked_reason(self.comparison.judge.lane))
        self.files.write(cell, record)

    def run_steps(self, cell: Cell, steps: Collection[str], state: CellState | None = None) -> None:
        """Does those of run, check and receipt that are named. As with the rules, a new run means the other two."""
        if "run" in steps:
            self.run(cell, with_check_and_receipt=True, state=state)
            return
        if "check" in steps:
            self.check(cell)
        if "receipt" in steps:
            self.receipt(cell)

    def settle_doubts(self, results: Sequence[CellResult]) -> bool:
        """Fails the answers on which a check died before it had passed any. Returns whether there were some."""
        verdicts = [(result.cell, verdict) for result in results for verdict in result.check.verdicts if verdict]
        doubted = [(cell, verdict) for cell, verdict in verdicts if verdict.outcome == "error"]
        for cell, verdict in verdicts if doubted else ():
            self._working.note(cell.case, verdict)
        settled = [(cell, new) for cell, old in doubted if (new := self._working.settled(cell.case, old)) != old]
        for cell, verdict in settled:
            record_dir = self.store.record_dir("cells", cell.key)
            with record_dir.locked():
                if isinstance(need := self.state(cell).need, Checking) and need.attempt.id == verdict.attempt:
                    record_dir.append(need.prefix, verdict)
            self.run(cell, with_check_and_receipt=True)
        return bool(settled)

    def stop_buying(self) -> None:
        """Lets the calls in flight be stored, and allows no more."""
        if self.caller:
            self.caller.wait_for_calls(UserError("Interrupted."))

    def judged_with(self, cell: Cell) -> Sequence[Cell]:
        """The cells whose runs its judging depends on. A search sets no candidate against another."""
        cells = self.comparison.cells_by_case[cell.case.name] if self._judging else ()
        if searches(self.comparison):
            sides = cell.lane.name, self.comparison.baseline
            return [one for one in cells if one.repeat == cell.repeat and one.lane.name in sides]
        return cells

    def left(self, cell: Cell) -> Failure | None:
        """Why the search has no more need of its lane, if so."""
        hold = self.holds.get(cell.lane.name)
        return hold if hold and hold.detail == LEFT else None

    def judge_record(
        self, cell: Cell, case_runs: Sequence[tuple[Cell, RunRecord]], caller: ModelCaller | None
    ) -> JudgeRecord:
        if not self._judging:
            return JudgeRecord(case=cell.case.name, lane=cell.lane.name, repeat=cell.repeat, status="not_requested")
        from bakeoff.engine.judging import judge_cell

        left = self.left(cell)
        record = judge_cell(cell, case_runs, self.comparison, self.store, None if left else caller)
        if left and record.pending and record.status != "judged":
            record = replace(record, status="not_requested", reason=left.message)
        return replace(record, pending=False) if left else record

    def _verdict(self, cell: Cell, attempt: Attempt) -> Verdict:
        results = check_output(
            Output.from_attempt(attempt, cell.case, self.store),
            Context(cell.case, self.comparison, cell.lane, self.caller),
        )
        verdict = Verdict(
            attempt=attempt.id, checks_digest=cell.case.checks_digest, results=results, blame_rules=BLAME_RULES
        )
        self._working.note(cell.case, verdict)
        return self._working.settled(cell.case, verdict)

    def _cannot_call(self, cell: Cell) -> bool:
        return self.caller is None or lacks_recording(cell)

    def _hold(self, cell: Cell, state: CellState) -> Failure | None:
        if (hold := self.holds.get(cell.lane.name)) and cell.lane.makes_calls:
            return hold
        if self.caller:
            return self.caller.blocked_reason(cell.lane)
        # Why the last run made no call is no evidence, but a rebuilt report should still say it.
        earlier = self.files.find(cell, RunRecord)
        same = earlier and earlier.key == cell.key and len(earlier.attempts) == len(state.tries)
        return earlier.hold if earlier and same and earlier.hold and earlier.hold.detail != LEFT else None

    def _run_missing(self, cell: Cell, record_dir: RecordDir) -> tuple[CellState, Failure | None]:
        """Each missing thing is tried once. What ends in an error is left for the next invocation."""
        tried = set()
        while (need := (state := read_state(cell, self.comparison, record_dir)).need) and need.prefix not in tried:
            tried.add(need.prefix)
            if isinstance(need, Checking):
                verdict = self._verdict(cell, need.attempt)
                if self.caller:
                    self.caller.halt_if_abandoned()
                if first_edited(cell.case.scripts):
                    break
                record_dir.append(need.prefix, verdict, durable=cell.case.slow_to_check)
            elif self.caller is None or lacks_recording(cell):
                break
            elif isinstance(bought := buy_attempt(cell, record_dir, need, self.caller), Failure):
                return state, bought
        return state, None
