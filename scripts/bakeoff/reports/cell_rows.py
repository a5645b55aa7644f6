"""cells.jsonl: one flat row for each cell."""

from typing import Literal

import msgspec

from bakeoff.scoring.code_work import final_code_work
from bakeoff.scoring.cost import minutes
from bakeoff.scoring.summary import Summary
from bakeoff.scoring.tallies import is_scored, majority, marks_on
from bakeoff.store.records import EvidenceKind, Layer, Record, SuiteCounts
from bakeoff.store.results import CellRecord, CellResult, Identity, PriceSource, Results, Status
from bakeoff.store.store import Store


class CheckRow(Record, frozen=True, kw_only=True):
    """One check's verdict on a cell's last answer."""

    name: str
    outcome: Status
    score: float | None


class CellRow(CellRecord, frozen=True, kw_only=True):
    """A line of cells.jsonl"""

    status: Status
    first_try: bool
    attempts: int
    failure_type: Layer | None
    failure_detail: str | None
    evidence: EvidenceKind
    identity: Identity
    answer: str | None
    duration_s: float | None
    input_tokens: int | None
    output_tokens: int | None
    provider_charge: float | None
    judge_status: Literal["judged", "not_requested", "refused", "judge_error"]
    human_accepted: bool | None
    accepted: bool
    review_minutes: float | None
    repair_minutes: float | None
    human_failure_types: tuple[str, ...]
    failure_message: str | None
    task_type: str
    kind: str
    model: str
    reported_models: tuple[str, ...]
    charge_sources: tuple[PriceSource, ...]
    plan_estimate_usd: float | None
    first_token_s: float | None
    started_at: str | None
    key: str
    row: dict[str, str]  # of the case's table
    first_answer: str | None
    checks: tuple[CheckRow, ...]
    judge_scores: dict[str, int]  # by criterion, on the rubric's scale
    user_charge: float | None  # of the simulated user
    tests: SuiteCounts | None  # these three are of the last answer to a code case
    lines_changed: int | None
    touched_tests: bool | None
    delivered_attempt: int | None  # the one that production would have delivered: 1, or 2 for the retry
    delivered_human_accepted: bool | None  # the reviewers' verdict on that one


def cell_row(result: CellResult, store: Store) -> CellRow:
    run, failure = result.run, result.run.failure
    first = run.attempts[0] if run.attempts else None
    verdict = result.check.verdicts[-1] if result.check.verdicts else None
    work = final_code_work(result, store)
    return CellRow(
        case=run.case,
        lane=run.lane,
        repeat=run.repeat,
        status=run.status,
        first_try=run.first_try,
        attempts=len(run.attempts),
        failure_type=failure.layer if failure else None,
        failure_detail=failure.detail if failure else None,
        evidence=run.evidence,
        identity=result.receipt.identity,
        answer=run.answer,
        duration_s=run.duration_s,
        input_tokens=run.charge.input_tokens,
        output_tokens=run.charge.output_tokens,
        provider_charge=run.charge.usd,
        judge_status=result.judge.status,
        human_accepted=result.human_accepted,
        accepted=result.accepted,
        review_minutes=minutes([result], "review_minutes"),
        repair_minutes=minutes([result], "repair_minutes"),
        human_failure_types=tuple(mark.failure_type for mark in result.final_marks if mark.failure_type),
        failure_message=failure.message if failure else None,
        task_type=result.cell.case.task_type,
        kind=result.cell.case.kind,
        model=result.cell.lane.model,
        reported_models=tuple(dict.fromkeys(m for receipt in result.receipt.attempts for m in receipt.reported_models)),
        charge_sources=run.charge.sources,
        plan_estimate_usd=run.charge.estimate_usd,
        first_token_s=first.reply.first_token_s if first else None,
        started_at=first.started_at if first else None,
        key=run.key,
        user_charge=run.user_charge.usd if run.user_charge else None,
        row=dict(result.cell.case.row),
        delivered_attempt=run.delivered + 1 if is_scored(result) else None,
        delivered_human_accepted=majority(marks_on(result, run.delivered)),
        first_answer=first.reply.answer if first and run.answer is not None else None,
        checks=tuple(
            CheckRow(name=c.name, outcome=c.outcome, score=c.score) for c in (verdict.results if verdict else ())
        ),
        tests=work.tests if work else None,
        lines_changed=work.lines_changed if work else None,
        touched_tests=bool(work.touched_tests) if work else None,
        judge_scores={score.criterion: score.score for score in result.judge.scores},
    )


def cells_jsonl(results: Results, summary: Summary) -> str:
    store = Store(results.comparison.evidence_folder)
    lines = msgspec.json.Encoder().encode_lines(cell_row(result, store) for result in results.cells).decode()
    # JSON allows these three bare, but readers such as str.splitlines take them for the end of a row.
    return lines.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
