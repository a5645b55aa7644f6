"""A cell's four files, and the results of a whole comparison. All of it can be derived from the store again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from bakeoff.config.model import Cell, Comparison
from bakeoff.store.records import FORMAT, Attempt, EvidenceKind, Failure, Mark, Record, System, Verdict

Identity = Literal["match", "mismatch", "unverified"]
Status = Literal["pass", "fail", "error"]
Fault = tuple[Literal["error", "warning"], str]  # what lint says, before it knows where
PriceSource = Literal["bill", "price", "genai-prices", "unknown"]


class Charge(Record, frozen=True, kw_only=True):
    """What some requests cost."""

    usd: float | None = None  # null when any part is unknown, or when nothing was served
    known_usd: float = 0  # the sum of the known parts: a lower bound
    sources: tuple[PriceSource, ...] = ()  # empty when nothing was served
    estimate_usd: float | None = None  # on a plan, where nothing is charged per call: the list price
    input_tokens: int | None = None
    output_tokens: int | None = None
    lost: int = 0  # requests whose reply ended before it said what they cost
    lost_usd: float | None = None  # the sum of their reservations; null unless only they make `usd` unknown


class CellRecord(Record, frozen=True, kw_only=True):
    """The base of a cell's four files."""

    schema_version: int = FORMAT
    case: str
    lane: str
    repeat: int


class RunRecord(CellRecord, frozen=True, kw_only=True):
    """run.json"""

    key: str
    status: Status
    first_try: bool
    failure: Failure | None  # why it did not pass
    hold: Failure | None  # why a first try or a retry is still missing
    pending: bool  # the next run has something to do here
    evidence: EvidenceKind
    answer: str | None  # the last attempt's
    duration_s: float | None  # of all attempts
    charge: Charge  # of all attempts and errors
    attempts: tuple[Attempt, ...]  # the first try (or the error in its place), then the retry
    errors: tuple[Attempt, ...]  # other calls that ended in an error
    delivered: int = 0  # which of `attempts` production would have delivered: the retry only if it could have made it
    user_charge: Charge | None = None  # of the lane that played the user; no part of `charge`
    unfinished_charge: Charge | None = None  # of the turns of a conversation that has not ended; likewise
    asked_again: bool = False  # its answer is a logged reply, and the model has since answered once more

    @property
    def passes_as_delivered(self) -> bool:
        """By the checks alone."""
        return self.status == "pass" if self.delivered else self.first_try

    @property
    def paid_usd(self) -> float:
        """All that the lane's own calls are known to have cost."""
        return self.charge.known_usd + (self.unfinished_charge.known_usd if self.unfinished_charge else 0)


class CheckRecord(CellRecord, frozen=True, kw_only=True):
    """check.json"""

    status: Status
    first_try: bool
    verified: str | None
    verdicts: tuple[Verdict | None, ...]  # one for each attempt; null where there was no answer to check
    production_charge: Charge = Charge()  # of the `judge` checks that production runs; part of the judge's charge


class Receipt(Record, frozen=True, kw_only=True):
    """Which model was asked for, and which one answered, in one attempt."""

    attempt: str
    identity: Identity
    reason: str
    requested_model: str
    sent_models: tuple[str, ...]
    reported_models: tuple[str, ...]
    model_source: str | None
    inner_model: str | None
    hosts: tuple[str, ...]
    provider: str | None
    harness: str
    harness_version: str | None
    effort: str | None
    sent_efforts: tuple[str, ...]
    confinement: str | None
    time: str
    system: System
    bakeoff_version: str
    bakeoff_commit: str | None
    charge: Charge
    facts: dict[str, str]
    warnings: tuple[str, ...]  # such as a dropped effort or a broken pin


class ReceiptRecord(CellRecord, frozen=True, kw_only=True):
    """receipt.json"""

    identity: Identity  # the worst of its attempts'
    attempts: tuple[Receipt, ...]


class Score(Record, frozen=True, kw_only=True):
    """The judge's score on one criterion, with its quote and its reason."""

    criterion: str
    score: int
    minimum: int
    maximum: int
    quote: str | None  # null when the judge says that something is absent
    reason: str


class HeadToHead(Record, frozen=True, kw_only=True):
    """The judge's choice between a candidate's answer and the baseline's."""

    winner: Literal["candidate", "baseline", "tie"]
    flipped: bool
    reasons: tuple[str, ...] = ()


class JudgeRecord(CellRecord, frozen=True, kw_only=True):
    """judge.json"""

    status: Literal["judged", "not_requested", "refused", "judge_error"]
    reason: str | None = None  # for a refusal or an error
    pending: bool = False  # the next run has something to buy here
    hold: Failure | None = None  # why the last run did not ask the judge
    judged_by: str | None = None
    attempt: str | None = None  # the id of the one that the judge was shown
    scores: tuple[Score, ...] = ()
    acceptable: bool | None = None  # the judge's own yes or no, to compare with a person's
    head_to_head: HeadToHead | None = None
    charge: Charge = Charge()
    receipts: tuple[Receipt, ...] = ()


class Finding(Record, frozen=True, kw_only=True):
    """Something that lint found. An error stops the run."""

    level: Literal["error", "warning"]
    where: str
    message: str


class Proof(Record, frozen=True, kw_only=True):
    """Whether the checks of a case folder tell good work from bad."""

    case: str  # for a table, the name that its rows share
    status: Literal["proved", "unproved", "broken"]
    lines: tuple[str, ...]  # what was tried, or what went wrong


class Preflight(Record, frozen=True, kw_only=True):
    """preflight.json"""

    schema_version: int = FORMAT
    digest: str = ""
    findings: tuple[Finding, ...] = ()
    proofs: tuple[Proof, ...] = ()


@dataclass(frozen=True)
class CellResult:
    """A cell's four files and its marks."""

    cell: Cell
    run: RunRecord
    check: CheckRecord
    receipt: ReceiptRecord
    judge: JudgeRecord
    marks: Mapping[str, tuple[Mark, ...]] = field(default_factory=dict)  # by the id of one of its attempts

    @property
    def waits_for_money(self) -> bool:
        """Whether the budget ran out before its answer, its retry or the judge's verdict."""
        return any(hold and hold.detail == "budget" for hold in (self.run.hold, self.judge.hold))


@dataclass(frozen=True)
class Results:
    """Everything that the reports are made from."""

    comparison: Comparison
    cells: tuple[CellResult, ...]  # in the order of comparison.cells
    preflight: Preflight
    finishing_usd: float | None = None  # where the budget ran out: about what the rest would cost, if that is known
