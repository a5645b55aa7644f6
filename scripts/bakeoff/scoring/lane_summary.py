"""All that is known about one lane."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import fsum
from typing import Literal
from urllib.parse import urlsplit

from msgspec.structs import asdict

from bakeoff.config.lane import Lane
from bakeoff.scoring import breakdowns
from bakeoff.scoring.bills import charged, monthly_usd
from bakeoff.scoring.breakdowns import (
    FailureCount,
    FieldAccuracy,
    JudgeTally,
    RepeatRate,
    Retries,
    Timing,
    ToolAccuracy,
)
from bakeoff.scoring.code_work import CodeTally, code_tally
from bakeoff.scoring.cost import tokens, was_served
from bakeoff.scoring.failure_groups import FailureGroup, failure_groups
from bakeoff.scoring.figures import Figures
from bakeoff.scoring.labels import Confusion, confusions
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.statistics import Interval
from bakeoff.store.records import Record
from bakeoff.store.results import Identity, PriceSource
from bakeoff.store.store import Store

Source = PriceSource | Literal["invoice", "plan_share"]


class CalibratedRate(Record, frozen=True, kw_only=True):
    """What reviewers would accept of all a lane's delivered answers, from a random sample."""

    rate: float
    interval: Interval
    reviewed_cases: int


class LaneSummary(Figures, frozen=True, kw_only=True):
    """A lane in summary.json."""

    title: str  # what the reports call it
    lane_id: str
    model: str
    lab: str | None
    harness: str
    harness_versions: tuple[str, ...]
    provider_or_plan: str
    effort: str | None
    variant: str | None
    ranked: bool
    unranked_reasons: tuple[str, ...]
    identity: Identity  # the worst over its answers
    identities: dict[Identity, int]  # cells that were answered
    vouched: bool
    reported_models: tuple[str, ...]
    hosts: dict[str, int]  # attempts served by each
    evidence: dict[str, int]  # cells of each kind
    provider_charge: float | None  # for this comparison, with every retry; null unless all of it is known
    known_charge_usd: float
    charge_sources: tuple[Source, ...]
    plan_estimate_usd: float | None  # what a plan's calls would cost at list price; part of no total
    monthly_usd: float | None  # provider and tool costs at `volume_per_month`
    input_tokens: int | None
    output_tokens: int | None
    timing: Timing
    p95_latency_s: float | None
    calibrated: CalibratedRate | None
    retries: Retries | None
    repeats: tuple[RepeatRate, ...]  # for k = 1, 2 and so on
    fields: dict[str, FieldAccuracy]  # of `json` checks
    tools: dict[str, ToolAccuracy]
    scores: dict[str, float]  # by check: the mean score
    confusion: dict[str, Confusion]  # by `label` check
    code: CodeTally | None
    failures: tuple[FailureCount, ...]  # most frequent first
    failure_groups: tuple[FailureGroup, ...]  # the largest first
    judge: JudgeTally | None


def provider_or_plan(lane: Lane) -> str:
    address = urlsplit(lane.base_url).netloc.rpartition("@")[2] if lane.base_url else None
    return lane.plan or lane.provider or address or ("local" if lane.runs_model else "unknown")


def charge_sources(lane: Lane, outcomes: Sequence[Outcome]) -> tuple[Source, ...]:
    sources: list[Source] = sorted({source for one in outcomes for source in one.result.run.charge.sources})
    if lane.costs.invoice_usd is not None:
        sources = ["invoice"]
    if lane.costs.plan_share_usd is not None:
        sources = [*(source for source in sources if source != "unknown"), "plan_share"]
    return tuple(sources)


def summarize_lane(
    name: str,
    scores: Scores,
    figures: Figures,
    calibrated: CalibratedRate | None,
    fields: Mapping[str, dict[str, bool]],
) -> LaneSummary:
    """`fields` are from `breakdowns.expected_fields`, over all lanes."""
    side, provenance, trust, veil = scores.lanes[name], scores.provenances[name], scores.trust[name], scores.veil
    lane, cells, receipts = provenance.lane, provenance.cells, provenance.receipts
    answered, paid = [one for one in side.every if one.scored], charged(side.every)
    identities = (
        one.result.receipt.identity for one in side.every if one.scored or one.result.receipt.identity == "mismatch"
    )
    estimates = [result.run.charge.estimate_usd for result in cells if was_served(result)]
    input_tokens, output_tokens = tokens(cells)
    return LaneSummary(
        **asdict(figures),
        title=scores.title(name),
        lane_id=lane.id,
        model=lane.model,
        lab=lane.lab,
        harness=lane.harness,
        harness_versions=provenance.harness_versions,
        provider_or_plan=provider_or_plan(lane),
        effort=lane.effort,
        variant=lane.variant,
        ranked=trust.ranked,
        unranked_reasons=trust.unranked_reasons,
        identity=trust.identity,
        identities=dict(Counter(identities)),
        vouched=lane.vouched,
        reported_models=tuple(sorted({model for receipt in receipts for model in receipt.reported_models})),
        hosts=dict(Counter(veil("host", host) for receipt in receipts for host in receipt.hosts)),
        evidence=dict(Counter[str](result.run.evidence for result in cells)),
        provider_charge=paid.provider if paid.provider_known else None,
        known_charge_usd=paid.provider,
        charge_sources=charge_sources(lane, side.every),
        plan_estimate_usd=fsum(filter(None, estimates)) if estimates and None not in estimates else None,
        monthly_usd=monthly_usd(side, scores.comparison),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        timing=breakdowns.timing(side.every),
        p95_latency_s=side.p95_latency_s,
        calibrated=calibrated,
        retries=breakdowns.retries(side.scored),
        repeats=breakdowns.repeat_rates(side.scored),
        fields=breakdowns.field_accuracy(side.scored, fields, veil),
        tools=breakdowns.tool_accuracy(answered, veil),
        scores=breakdowns.mean_scores(side.scored),
        confusion=confusions(side, veil),
        code=code_tally(side.scored, Store(scores.comparison.evidence_folder)),
        failures=breakdowns.failure_counts(side.every, veil),
        failure_groups=tuple(group for group, _ in failure_groups(side, veil)),
        judge=breakdowns.judge_tally(side.every, veil),
    )
