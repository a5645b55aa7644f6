"""A cell's judge.json."""

from typing import Any, Literal

from msgspec.structs import replace

from bakeoff.comparison.model import Cell, Comparison, Lane
from bakeoff.evidence.identity import receipt_of
from bakeoff.evidence.pricing import charge_of
from bakeoff.evidence.records import Attempt
from bakeoff.evidence.results import HeadToHead, JudgeRecord
from bakeoff.evidence.store import DamagedEvidence, Store
from bakeoff.judge.admission import Rivals
from bakeoff.judge.filed import filed_verdict, label
from bakeoff.judge.hearing import Hearing, hear
from bakeoff.judge.questions import Entry, Refused, admit, duel_question, opponent, run_of, scoring_question
from bakeoff.judge.verdicts import Preference, Scoring, Unusable, read_scoring
from bakeoff.workers.buyer import Buyer

AWAITED = "No verdict has been filed yet. Use `bakeoff record --verdict`."
_SIDES: dict[str, Literal["candidate", "baseline", "tie"]] = {"a": "candidate", "b": "baseline", "tie": "tie"}
_SWAPPED = {"a": "b", "b": "a", "tie": "tie"}


def judge_cell(cell: Cell, rivals: Rivals, comparison: Comparison, store: Store, buyer: Buyer | None) -> JudgeRecord:
    """`rivals` are all cells of its case. Without a buyer it only reads."""
    record = JudgeRecord(case=cell.case.name, lane=cell.lane.name, repeat=cell.repeat, status="not_requested")
    attempts = run_of(rivals, cell.lane.name, cell.repeat).attempts
    try:
        filed = filed_verdict(attempts[-1].id, cell, comparison, store) if attempts else None
        if comparison.judge is None and filed is None:
            return record
        entry = admit(cell, rivals, store)
    except Refused as refusal:
        return replace(record, status="refused", reason=str(refusal))
    except DamagedEvidence as error:
        return replace(record, status="judge_error", reason=str(error))
    judge = comparison.judge.lane if comparison.judge and comparison.judge.lane.harness != "recorded" else None
    if filed:
        scoring, author = _filed(filed, entry), label(filed.settings["model"])
    elif judge:
        scoring, author = hear(scoring_question(entry, judge), judge, store, buyer), judge.model
    else:
        return replace(record, reason=AWAITED)
    record = replace(record, status="judge_error", reason=scoring.error, judged_by=author)
    if verdict := scoring.verdict:
        record = replace(record, status="judged", scores=verdict.scores, acceptable=verdict.acceptable)
    if judge is None:
        return record
    duels = []
    if other := opponent(cell, rivals, comparison, store):
        duels = [hear(duel_question(*pair, judge), judge, store, buyer) for pair in ((entry, other), (other, entry))]
        record = _with_duels(record, *duels)
    return _with_receipts(record, [scoring, *duels], judge)


def _filed(attempt: Attempt, entry: Entry) -> Hearing[Scoring]:
    try:
        return Hearing(read_scoring(attempt.reply.answer, entry.rubric, entry.text))
    except Unusable as fault:
        return Hearing(error=f"The filed verdict cannot be used: {fault}.")


def _with_duels(record: JudgeRecord, forward: Hearing[Preference], backward: Hearing[Preference]) -> JudgeRecord:
    """Valid scores outlive a failed head-to-head, or else only the candidates could lose theirs."""
    if forward.verdict is None or backward.verdict is None:
        return replace(record, reason=record.reason or f"No head-to-head. {forward.error or backward.error}")
    flipped = forward.verdict.winner != _SWAPPED[backward.verdict.winner]
    winner = _SIDES["tie" if flipped else forward.verdict.winner]
    reasons = (forward.verdict.reason, backward.verdict.reason)
    return replace(record, head_to_head=HeadToHead(winner=winner, flipped=flipped, reasons=reasons))


def _with_receipts(record: JudgeRecord, hearings: list[Hearing[Any]], judge: Lane) -> JudgeRecord:
    attempts = [attempt for hearing in hearings for attempt in hearing.attempts]
    return replace(
        record,
        pending=any(hearing.need for hearing in hearings),
        charge=charge_of((request for attempt in attempts for request in attempt.reply.requests), judge),
        receipts=tuple(receipt_of(attempt, judge) for attempt in attempts if not attempt.is_error),
    )
