"""All that is known about one lane."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from msgspec.structs import asdict, replace

from bakeoff.config.lane import Lane
from bakeoff.config.model import CASE_KINDS, Case
from bakeoff.reports.cost_records import Source, cost_record, exact_per_accepted, lane_cost
from bakeoff.reports.wording import unranked_reasons
from bakeoff.scoring import tallies
from bakeoff.scoring.attribution import Provenance
from bakeoff.scoring.calibration import calibrate, random_sample
from bakeoff.scoring.cost import Ledger, tokens
from bakeoff.scoring.cost_comparison import Account
from bakeoff.scoring.outcomes import Contender, agreement_checks, basis_of, values
from bakeoff.scoring.summary import CalibratedRate, LaneSummary, Production, Share
from bakeoff.scoring.tallies import grouped, is_scored, passed, tally
from bakeoff.scoring.tool_accuracy import tool_accuracy
from bakeoff.scoring.units import rate_of, unit_means
from bakeoff.store.results import Identity


def provider_or_plan(lane: Lane) -> str:
    address = urlsplit(lane.base_url).netloc.rpartition("@")[2] if lane.base_url else None
    return lane.plan or lane.provider or address or ("local" if lane.runs_model else "unknown")


def production_of(side: Contender, sources: tuple[Source, ...] = ()) -> Production:
    """Of a lane or a policy. Results that nothing has checked stay out of its rate and its cost per accepted result."""
    checked = Account(dataclasses.replace(side, outcomes=[one for one in side.outcomes if not one.unchecked]))
    rated = checked.side.rated
    cost = cost_record(side.spending, 0, sources)
    if cost.basis != "unknown" and checked.accepted:
        cost = replace(cost, per_accepted=checked.spending.split(checked.accepted))
    return Production(
        **asdict(rate_of(unit_means(values(rated, lambda outcome: outcome.accepted)).values())),
        accepted=sum(outcome.accepted for outcome in rated),
        scored=len(side.rated),
        cost_per_accepted=exact_per_accepted(cost),
        cost=cost,
        basis=basis_of(side.rated),
        agreement=agreement_checks(side.rated),
        unchecked=len(side.rated) - len(rated),
        first_try_accepted=sum(outcome.accepted_at_once for outcome in rated),
        first_try_rate=rate_of(unit_means(values(rated, lambda outcome: outcome.accepted_at_once)).values()).rate,
        reviewed=sum(bool(outcome.marks) for outcome in side.scored),
        uncounted_retries=sum(len(one.result.run.attempts) > one.attempt + 1 for one in side.scored),
        cost_per_result=side.spending.total / len(side.scored) if side.spending.exact and side.scored else None,
        by_task_type=_shares(side, lambda case: case.task_type),
        by_kind=_shares(side, lambda case: case.kind),
        repeats=tallies.repeat_rates(values(rated, lambda outcome: outcome.accepted)),
    )


def _shares(side: Contender, part: Callable[[Case], str]) -> dict[str, Share]:
    return {
        name: Share(
            accepted=sum(one.accepted and not one.unchecked for one in own),
            scored=sum(one.rated for one in own),
            unchecked=sum(one.unchecked for one in own),
        )
        for name, own in grouped(side.outcomes, lambda outcome: part(outcome.case)).items()
    }


def calibrated_rate(side: Contender, sources: tuple[Source, ...] = ()) -> CalibratedRate | None:
    if (calibration := calibrate(random_sample(side.scored), side.scored)) is None:
        return None
    found = calibration.rate()
    cost = cost_record(side.spending, found.value * len(side.scored), sources)
    return CalibratedRate(
        rate=found.value,
        interval=found.interval,
        reviewed_cases=calibration.cases,
        reviewed_groups=calibration.groups,
        cost_per_accepted=exact_per_accepted(cost),
        cost=cost,
    )


def summarize_lane(
    provenance: Provenance, ledger: Ledger, side: Contender, fields: Mapping[str, dict[str, bool]]
) -> LaneSummary:
    lane, cells, (trust,) = provenance.lane, provenance.cells, side.lanes
    scored = list(filter(is_scored, cells))
    receipts = [receipt for result in cells for receipt in result.receipt.attempts]
    identities: Counter[Identity] = Counter(
        result.receipt.identity for result in cells if is_scored(result) or result.receipt.identity == "mismatch"
    )
    evidence = Counter[str](result.run.evidence for result in cells)
    cost = lane_cost(ledger, cells)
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
        ranked=trust.ranked,
        unranked_reasons=unranked_reasons(trust),
        identity=trust.identity,
        identities=dict(identities),
        vouched=lane.vouched,
        reported_models=tuple(sorted({model for receipt in receipts for model in receipt.reported_models})),
        hosts=dict(Counter(host for receipt in receipts for host in receipt.hosts)),
        evidence=dict(evidence),
        provider_charge=cost.provider_charge,
        cost_per_accepted=exact_per_accepted(cost),
        cost=cost,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        timing=tallies.timing(cells),
        rescued=sum(passed(result) and not result.run.first_try for result in scored),
        overruled=sum(result.accepted != passed(result) for result in scored),
        repeats=tallies.repeat_rates((result.cell.case, result.accepted) for result in scored),
        fields=tallies.field_accuracy(cells, fields),
        tools=tool_accuracy(cells),
        failures=tallies.failure_counts(cells),
        judge=tallies.judge_tally(cells),
        by_task_type={name: tally(part) for name, part in grouped(cells, lambda r: r.cell.case.task_type).items()},
        by_kind={kind: tally(by_kind[kind]) for kind in CASE_KINDS if kind in by_kind},
        production=production_of(side, cost.sources),
        calibrated=calibrated_rate(side, cost.sources),
        scores=tallies.mean_scores(cells),
    )
