"""Filing an answer or a verdict that was obtained by hand."""

from collections.abc import Sequence

from bakeoff.checks.judge.filed import file_verdict
from bakeoff.checks.judge.inputs import shown_task
from bakeoff.checks.judge.prompts import scoring_prompt
from bakeoff.checks.judge.questions import JudgedAnswer, Refused
from bakeoff.checks.judge.selection import admit
from bakeoff.checks.judge.verdicts import Unusable
from bakeoff.config.model import Cell, Comparison, RecordedAnswer
from bakeoff.config.text import suggestion
from bakeoff.engine.presenting import run_record
from bakeoff.engine.session import Session
from bakeoff.errors import UserError
from bakeoff.harnesses.recorded import recorded_reply
from bakeoff.store.attempts import FIRST_TRY, current_attempt, new_attempt, read_attempts
from bakeoff.store.records import now
from bakeoff.store.redaction import Redactor
from bakeoff.store.store import Store
from bakeoff.words import listed


def find_cell(comparison: Comparison, case: str | None, lane: str | None, repeat: int) -> Cell:
    """A case or lane need not be named where there is only one."""
    case = _chosen("case", case, list(comparison.cells_by_case))
    lane = _chosen("lane", lane, [one.name for one in comparison.lanes])
    if repeat > comparison.repeats:
        raise UserError(f"--repeat: {comparison.source} has `repeats: {comparison.repeats}`. Raise that first.")
    return next(cell for cell in comparison.cells_by_case[case] if (cell.lane.name, cell.repeat) == (lane, repeat))


def _chosen(what: str, name: str | None, names: Sequence[str]) -> str:
    if name is None and len(names) > 1:
        raise UserError(f"--{what}: say which: {listed(names, 10, 'or')}")
    if name is not None and name not in names:
        raise UserError(
            f'--{what}: there is no {what} "{name}"{suggestion(name, names)}. There is {listed(names, 10)}.'
        )
    return name or names[0]


def record_answer(cell: Cell, answer: RecordedAnswer, comparison: Comparison, *, replace: bool) -> None:
    if not answer.answer.strip():
        raise UserError("The answer is empty, so nothing was filed.")
    if cell.lane.simulated:
        raise UserError(f'--lane: "{cell.lane.name}" is simulated. File a real answer in a lane that is not.')
    reply = Redactor.for_lanes(comparison.all_lanes).record(recorded_reply(answer))
    record_dir = Store(comparison.evidence_folder).record_dir("cells", cell.key)
    with record_dir.locked():
        current = current_attempt(read_attempts(record_dir, FIRST_TRY), cell.lane.timeout_s, cell.case.form_digest)
        if current and current.evidence == "live" and not replace:
            raise UserError(
                f"{cell.path} has a live answer from {current.started_at[:10]}, so nothing was filed. "
                "With --replace yours takes its place, in every comparison that shares the cell."
            )
        record_dir.append(FIRST_TRY, new_attempt(cell, reply, now(), by_hand=True))


def _entry(cell: Cell, comparison: Comparison) -> JudgedAnswer:
    session = Session(comparison)
    case_runs = [(other, run_record(other, session.state(other))) for other in comparison.cells_by_case[cell.case.name]]
    try:
        return admit(cell, case_runs, comparison, session.store)
    except Refused as refusal:
        raise UserError(f"{cell.path}: {refusal}") from refusal


def brief_for(cell: Cell, comparison: Comparison) -> str:
    """What a judge would be asked."""
    entry = _entry(cell, comparison)
    task, attached = shown_task(cell.case, cell.lane)
    return scoring_prompt("\n".join([task, *(f"Attached: {file.path}" for file in attached)]), entry.text, entry.rubric)


def record_verdict(cell: Cell, verdict: str, author: str, comparison: Comparison, *, replace: bool) -> None:
    if comparison.judge and comparison.judge.lane.makes_calls and not replace:
        raise UserError(
            f"{comparison.source} has a judge, {comparison.judge.lane.model}, so nothing was filed. "
            "With --replace your verdict takes the place of its verdict on this answer."
        )
    verdict = Redactor.for_lanes(comparison.all_lanes).text(verdict)
    try:
        file_verdict(_entry(cell, comparison), verdict, author, comparison, Store(comparison.evidence_folder))
    except Unusable as fault:
        raise UserError(f"--verdict: {fault}. Nothing was filed; --brief shows the form.") from fault
