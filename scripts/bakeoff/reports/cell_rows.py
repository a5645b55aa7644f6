"""cells.jsonl: one flat row for each cell."""

from typing import Literal

import msgspec

from bakeoff.scoring.code_work import delivered_work
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.statistics import mean
from bakeoff.store.records import EvidenceKind, Layer, Record, SuiteCounts
from bakeoff.store.results import CellRecord, Identity, PriceSource, Status
from bakeoff.store.store import Store


class CheckRow(Record, frozen=True, kw_only=True):
    """One check's verdict on the delivered answer."""

    name: str
    outcome: Status
    score: float | None


class CellRow(CellRecord, frozen=True, kw_only=True):
    """A line of cells.jsonl. It is about the answer that production would have delivered."""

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
    provider_charge: float | None  # for this comparison, with any retry
    cost_usd: float | None  # what production would pay
    judge_status: Literal["judged", "not_requested", "refused", "judge_error"]
    human_accepted: bool | None
    accepted: bool | None  # null for an error, and where nothing has checked it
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
    tests: SuiteCounts | None  # these three are of a code case
    lines_changed: int | None
    touched_tests: bool | None
    delivered_attempt: int | None  # the one that production would have delivered: 1, or 2 for the retry
    retry_passed: bool | None  # of a retry that production could not have made; null where there is none
    top_up: bool  # the row only fills a rare slice, so the lane's figures leave it out


def cell_row(outcome: Outcome, store: Store) -> CellRow:
    result, failure, verdict = outcome.result, outcome.failure, outcome.verdict
    run, work = result.run, delivered_work(outcome, store)
    first = run.attempts[0] if run.attempts else None
    return CellRow(
        case=run.case,
        lane=run.lane,
        repeat=run.repeat,
        status=outcome.status,
        first_try=outcome.status == "pass" and not outcome.retried,
        attempts=len(run.attempts),
        failure_type=failure.layer if failure else None,
        failure_detail=failure.detail if failure else None,
        evidence=run.evidence,
        identity=result.receipt.identity,
        answer=outcome.answer,
        duration_s=outcome.duration_s,
        input_tokens=run.charge.input_tokens,
        output_tokens=run.charge.output_tokens,
        provider_charge=run.charge.usd,
        cost_usd=outcome.spending.money if outcome.spending.money_known else None,
        judge_status=result.judge.status,
        human_accepted=outcome.human,
        accepted=outcome.accepted,
        review_minutes=mean(mark.review_minutes for mark in outcome.marks),
        repair_minutes=outcome.repair_minutes,
        human_failure_types=tuple(mark.failure_type for mark in outcome.marks if mark.failure_type),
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
        delivered_attempt=run.delivered + 1 if outcome.scored else None,
        retry_passed=outcome.retry_passed,
        top_up=outcome.case.top_up,
        first_answer=first.reply.answer if first and run.answer is not None else None,
        checks=tuple(
            CheckRow(name=c.name, outcome=c.outcome, score=c.score) for c in (verdict.results if verdict else ())
        ),
        tests=work.tests if work else None,
        lines_changed=work.lines_changed if work else None,
        touched_tests=bool(work.touched_tests) if work else None,
        judge_scores={score.criterion: score.score for score in result.judge.scores},
    )


def cells_jsonl(scores: Scores) -> str:
    store = Store(scores.comparison.evidence_folder)
    lines = msgspec.json.Encoder().encode_lines(cell_row(one, store) for one in scores.outcomes).decode()
    # JSON allows these three bare, but readers such as str.splitlines take them for the end of a row.
    return lines.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
