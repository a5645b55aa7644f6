"""All that is known about one lane."""

from collections import Counter
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from msgspec.structs import asdict

from bakeoff.config.lane import Lane
from bakeoff.config.model import CASE_KINDS
from bakeoff.scoring import tallies
from bakeoff.scoring.attribution import Provenance
from bakeoff.scoring.cost import Ledger, tokens
from bakeoff.scoring.summary import LaneSummary
from bakeoff.scoring.tallies import grouped, is_scored, passed, tally
from bakeoff.store.results import Identity
from bakeoff.words import counted, listed


def provider_or_plan(lane: Lane) -> str:
    address = urlsplit(lane.base_url).netloc.rpartition("@")[2] if lane.base_url else None
    return lane.plan or lane.provider or address or ("local" if lane.runs_model else "unknown")


def summarize_lane(
    provenance: Provenance, ledger: Ledger, served_like: Sequence[str], fields: Mapping[str, dict[str, bool]]
) -> LaneSummary:
    lane, cells = provenance.lane, provenance.cells
    scored = list(filter(is_scored, cells))
    receipts = [receipt for result in cells for receipt in result.receipt.attempts]
    identities: Counter[Identity] = Counter(
        result.receipt.identity for result in cells if is_scored(result) or result.receipt.identity == "mismatch"
    )
    evidence = Counter[str](result.run.evidence for result in cells)
    reasons = [
        identities["mismatch"] and f"another model answered {counted(identities['mismatch'], 'time')}",
        served_like and f"the same model served {listed(served_like)}",
        (lane.simulated or evidence["simulated"]) and "its answers are simulated",
        lane.unranked,
    ]
    cost = ledger.cost(cells)
    input_tokens, output_tokens = tokens(cells)
    by_kind = grouped(cells, lambda result: result.cell.case.kind)
    return LaneSummary(
        **asdict(tally(cells)),
        lane_id=lane.id,
        model=lane.model,
        lab=lane.lab,
        harness=lane.harness,
        harness_versions=provenance.harness_versions,
        provider_or_plan=provider_or_plan(lane),
        effort=lane.effort,
        variant=lane.variant,
        ranked=not any(reasons),
        unranked_reasons=tuple(str(reason) for reason in reasons if reason),
        identity="mismatch" if identities["mismatch"] else "match" if set(identities) == {"match"} else "unverified",
        identities=dict(identities),
        vouched=lane.vouched,
        reported_models=tuple(sorted({model for receipt in receipts for model in receipt.reported_models})),
        hosts=dict(Counter(host for receipt in receipts for host in receipt.hosts)),
        evidence=dict(evidence),
        provider_charge=cost.provider_charge,
        cost_per_accepted=cost.per_accepted.total if cost.basis == "exact" and cost.per_accepted else None,
        cost=cost,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        timing=tallies.timing(cells),
        rescued=sum(passed(result) and not result.run.first_try for result in scored),
        overruled=sum(result.accepted != passed(result) for result in scored),
        repeats=tallies.repeat_rates(cells),
        fields=tallies.field_accuracy(cells, fields),
        failures=tallies.failure_counts(cells),
        judge=tallies.judge_tally(cells),
        by_task_type={name: tally(part) for name, part in grouped(cells, lambda r: r.cell.case.task_type).items()},
        by_kind={kind: tally(by_kind[kind]) for kind in CASE_KINDS if kind in by_kind},
    )
