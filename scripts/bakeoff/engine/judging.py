"""A cell's judge.json."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from msgspec.structs import replace

from bakeoff.checks.judge.calls import JudgeCall, Question, ask_judge
from bakeoff.checks.judge.eligibility import CaseRuns
from bakeoff.checks.judge.filed import filed_verdict, label
from bakeoff.checks.judge.questions import (
    JudgedAnswer,
    Refused,
    check_standards,
    judged_answer,
    pairwise_question,
    scoring_question,
)
from bakeoff.checks.judge.selection import admit, judged_attempt, opponent, run_of
from bakeoff.checks.judge.verdicts import Preference, Scoring, Unusable, read_scoring
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Cell, Comparison
from bakeoff.engine.caller import ModelCaller
from bakeoff.store.identity import receipt_of
from bakeoff.store.pricing import charge_of
from bakeoff.store.records import Attempt
from bakeoff.store.results import HeadToHead, JudgeRecord, RunRecord
from bakeoff.store.store import DamagedEvidence, Store

AWAITED = "No verdict has been filed yet. Use `bakeoff record --verdict`."
_SIDES: dict[str, Literal["candidate", "baseline", "tie"]] = {"a": "candidate", "b": "baseline", "tie": "tie"}
_SWAPPED = {"a": "b", "b": "a", "tie": "tie"}


def is_settled_by_checks(case: Case) -> bool:
    """Such as a logged tool call. No verdict is bought for it, though one that is stored is shown."""
    return case.from_traffic and case.is_proved_by_checks and not case.rubric and not check_standards(case)


def judge_cell(
    cell: Cell, case_runs: CaseRuns, comparison: Comparison, store: Store, caller: ModelCaller | None
) -> JudgeRecord:
    """`case_runs` are all cells of its case. Without a caller it only reads."""
    settled = is_settled_by_checks(cell.case)
    record, calls = _judged(cell, case_runs, comparison, store, None if settled else caller)
    if settled and record.status != "judged":
        record = JudgeRecord(case=record.case, lane=record.lane, repeat=record.repeat, status="not_requested")
    if comparison.judge is None:
        return record
    judge, run = comparison.judge.lane, run_of(case_runs, cell.lane.name, cell.repeat)
    calls_of_checks = [ask_judge(question, judge, store, None) for question in check_questions(cell, run, judge, store)]
    attempts = {attempt.id: attempt for call in (*calls, *calls_of_checks) for attempt in call.attempts}.values()
    return replace(
        record,
        pending=not settled and any(call.need for call in calls),
        charge=charge_of((request for attempt in attempts for request in attempt.reply.requests), judge),
        receipts=tuple(receipt_of(attempt, judge) for attempt in attempts if not attempt.is_error),
    )


def check_questions(cell: Cell, run: RunRecord, judge: Lane, store: Store) -> Iterator[Question[Scoring]]:
    """What the cell's `judge` checks ask about its answers."""
    for standard in check_standards(cell.case):
        for attempt in run.attempts:
            with suppress(Refused):
                if attempt.reply.failure is None:
                    yield scoring_question(judged_answer(cell, attempt, standard, store), judge)


def _judged(
    cell: Cell, case_runs: CaseRuns, comparison: Comparison, store: Store, caller: ModelCaller | None
) -> tuple[JudgeRecord, list[JudgeCall[Any]]]:
    record = JudgeRecord(case=cell.case.name, lane=cell.lane.name, repeat=cell.repeat, status="not_requested")
    run = run_of(case_runs, cell.lane.name, cell.repeat)
    try:
        shown = judged_attempt(cell, run, comparison, store) if run.attempts else None
        filed = filed_verdict(shown.id, cell, comparison, store) if shown else None
        if comparison.judge is None and filed is None:
            return record, []
        entry = admit(cell, case_runs, comparison, store)
    except Refused as refusal:
        return replace(record, status="refused", reason=str(refusal)), []
    except DamagedEvidence as error:
        return replace(record, status="judge_error", reason=str(error)), []
    judge = comparison.judge.lane if comparison.judge and comparison.judge.lane.makes_calls else None
    if filed:
        scoring, author = _filed(filed, entry), label(filed.settings["model"])
    elif judge:
        scoring, author = ask_judge(scoring_question(entry, judge), judge, store, caller), judge.model
    else:
        return replace(record, reason=AWAITED), []
    record = replace(record, status="judge_error", reason=scoring.error, judged_by=author, attempt=entry.attempt)
    if verdict := scoring.verdict:
        record = replace(record, status="judged", scores=verdict.scores, acceptable=verdict.acceptable)
    if judge is None:
        return record, []
    pairwise = []
    if other := opponent(cell, case_runs, comparison, store):
        pairwise = [
            ask_judge(pairwise_question(*pair, judge), judge, store, caller)
            for pair in ((entry, other), (other, entry))
        ]
        record = _with_pairwise(record, *pairwise)
    return record, [scoring, *pairwise]


def _filed(attempt: Attempt, entry: JudgedAnswer) -> JudgeCall[Scoring]:
    try:
        return JudgeCall(read_scoring(attempt.reply.answer, entry.rubric, entry.text, entry.unmasked))
    except Unusable as fault:
        return JudgeCall(error=f"The filed verdict cannot be used: {fault}.")


def _with_pairwise(record: JudgeRecord, forward: JudgeCall[Preference], backward: JudgeCall[Preference]) -> JudgeRecord:
    """Valid scores outlive a failed head-to-head, or else only the candidates could lose theirs."""
    if forward.verdict is None or backward.verdict is None:
        return replace(record, reason=record.reason or f"No head-to-head. {forward.error or backward.error}")
    flipped = forward.verdict.winner != _SWAPPED[backward.verdict.winner]
    winner = _SIDES["tie" if flipped else forward.verdict.winner]
    reasons = (forward.verdict.reason, backward.verdict.reason)
    return replace(record, head_to_head=HeadToHead(winner=winner, flipped=flipped, reasons=reasons))
