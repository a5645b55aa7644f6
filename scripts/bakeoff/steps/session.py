"""The steps run, check, receipt and judge. Every route through the workflow calls these."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from bakeoff.checks.verdict import check_reply
from bakeoff.comparison.inputs import first_edited
from bakeoff.comparison.model import Cell, Comparison
from bakeoff.evidence.records import Attempt, Failure, Verdict
from bakeoff.evidence.results import JudgeRecord, RunRecord
from bakeoff.evidence.store import Shelf, Store
from bakeoff.steps.cell_files import CellFiles
from bakeoff.steps.early_stop import EarlyStop
from bakeoff.steps.presenting import check_record, lacks_recording, receipt_record, run_record
from bakeoff.steps.standing import Call, Checking, Standing, read_standing
from bakeoff.workers.buyer import Buyer


class Session:
    """One invocation's work on one comparison. With no buyer it makes no call, but still runs checks."""

    def __init__(self, comparison: Comparison, buyer: Buyer | None = None) -> None:
        self.comparison = comparison
        self.buyer = buyer
        self.store = Store(comparison.evidence_folder)
        self.files = CellFiles(comparison)
        self.early_stop = EarlyStop(comparison)
        # A verdict can be filed by hand where no judge is configured.
        self._judging = comparison.judge is not None or self.store.shelf("verdicts").folder.exists()
        self._last_judged: tuple[str | None, Sequence[tuple[Cell, RunRecord]]] = None, ()
        self.on_run: Callable[[RunRecord], None] = lambda run: None

    def standing(self, cell: Cell) -> Standing:
        return read_standing(cell, self.comparison, self.store.shelf("cells", cell.key))

    def foreseen(self, cell: Cell) -> Standing:
        """Where it will stand once its answers are checked. Nothing is stored."""
        shelf = self.store.shelf("cells", cell.key)
        return read_standing(cell, self.comparison, shelf, partial(self._verdict, cell))

    def run(self, cell: Cell) -> tuple[Standing, RunRecord]:
        """Attempt, check and retry, each only if the store lacks it."""
        standing, hold = self.standing(cell), None
        if isinstance(standing.need, Call):
            hold = self._hold(cell, standing)
        if standing.need and not hold and not (isinstance(standing.need, Call) and self._cannot_call(cell)):
            shelf = self.store.shelf("cells", cell.key)
            with shelf.locked():
                standing, hold = self._supply(cell, shelf)
        run = run_record(cell, standing, hold)
        self.files.write(cell, run)
        self.early_stop.note(run)
        self.on_run(run)
        return standing, run

    def check(self, cell: Cell) -> None:
        self.files.write(cell, check_record(cell, self.standing(cell), self.files.read(cell, RunRecord)))

    def receipt(self, cell: Cell) -> None:
        self.files.write(cell, receipt_record(cell, self.files.read(cell, RunRecord)))

    def judge(self, cell: Cell) -> None:
        # All runs of a case end before it is judged, so its cells can share one reading of them.
        name, rivals = self._last_judged
        if name != cell.case.name:
            rivals = [(rival, self.files.read(rival, RunRecord)) for rival in self.judged_with(cell)]
            self._last_judged = cell.case.name, rivals
        record = self.judge_record(cell, rivals, self.buyer)
        # As with a held call, a rebuilt report should still say why the judge was not asked.
        earlier = self.files.find(cell, JudgeRecord) if record.pending and not self.buyer else None
        self.files.write(cell, earlier if earlier and replace(earlier, reason=record.reason) == record else record)

    def run_check_and_receipt(self, cell: Cell) -> None:
        standing, run = self.run(cell)
        self.files.write(cell, check_record(cell, standing, run))
        self.files.write(cell, receipt_record(cell, run))

    def judged_with(self, cell: Cell) -> Sequence[Cell]:
        """The cells whose runs its judging depends on."""
        return self.comparison.cells_by_case[cell.case.name] if self._judging else ()

    def judge_record(self, cell: Cell, rivals: Sequence[tuple[Cell, RunRecord]], buyer: Buyer | None) -> JudgeRecord:
        if not self._judging:
            return JudgeRecord(case=cell.case.name, lane=cell.lane.name, repeat=cell.repeat, status="not_requested")
        from bakeoff.judge.step import judge_cell

        return judge_cell(cell, rivals, self.comparison, self.store, buyer)

    def _verdict(self, cell: Cell, attempt: Attempt) -> Verdict:
        results = check_reply(attempt.reply, cell.case, self.comparison, self.store)
        return Verdict(attempt=attempt.id, checks_digest=cell.case.checks_digest, results=results)

    def _cannot_call(self, cell: Cell) -> bool:
        return self.buyer is None or lacks_recording(cell)

    def _hold(self, cell: Cell, standing: Standing) -> Failure | None:
        if self.buyer:
            return (None if standing.tries else self.early_stop.hold(cell.lane)) or self.buyer.hold(cell.lane)
        # Why the last run made no call is no evidence, but a rebuilt report should still say it.
        earlier = self.files.find(cell, RunRecord)
        same = earlier and earlier.key == cell.key and len(earlier.attempts) == len(standing.tries)
        return earlier.hold if earlier and same else None

    def _supply(self, cell: Cell, shelf: Shelf) -> tuple[Standing, Failure | None]:
        """Each missing thing is tried once. What ends in an error is left for the next invocation."""
        tried = set()
        while (need := (standing := read_standing(cell, self.comparison, shelf)).need) and need.series not in tried:
            tried.add(need.series)
            if isinstance(need, Checking):
                verdict = self._verdict(cell, need.attempt)
                if self.buyer:
                    self.buyer.halt_if_abandoned()
                if first_edited(cell.case.scripts):
                    break
                shelf.append(need.series, verdict, durable=cell.case.runs_commands)
            elif self.buyer is None or lacks_recording(cell):
                break
            elif isinstance(bought := self.buyer.buy(cell, shelf, need.series, need.retry), Failure):
                return standing, bought
        return standing, None
