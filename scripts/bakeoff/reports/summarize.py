"""From the results of a comparison to its summary."""

from msgspec.structs import asdict, replace

from bakeoff.reports.basis import production_checks
from bakeoff.reports.failure_groups import failure_groups
from bakeoff.reports.fairness import NO_COMPARISON, name_comparison
from bakeoff.reports.gates import describe
from bakeoff.reports.lane_summary import summarize_lane
from bakeoff.reports.policy_summary import summarize_policy, summarize_slices
from bakeoff.reports.recommendation import recommend
from bakeoff.reports.sentence import headline_among, narrow_sentence, voided_by
from bakeoff.reports.warnings import find_warnings
from bakeoff.scoring.agreement import agreements, disagreements
from bakeoff.scoring.attribution import axes
from bakeoff.scoring.bills import comparison_cost, monthly_usd
from bakeoff.scoring.decision import EARNED
from bakeoff.scoring.labels import confusions
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.scoring.statistics import smallest_margin
from bakeoff.scoring.summary import LaneSummary, Summary, Versus
from bakeoff.scoring.tallies import expected_fields, judge_tally
from bakeoff.scoring.variants import variant_effects
from bakeoff.store.results import Results


def _versus(scored: ScoredLanes, name: str, lane: LaneSummary) -> Versus:
    comparison, assessment, varies = scored.comparison, scored.assessments[name], scored.varies[name]
    is_same_model = comparison.baseline in scored.trust[name].served_like
    kind, fairness = NO_COMPARISON if is_same_model else name_comparison(varies, comparison.whole_lanes)
    result = describe(assessment, fairness)
    parts = assessment.by(lambda case: case.task_type)
    may_be_luck = result.decision in EARNED and scored.choice.corrected[name].decision not in EARNED
    decision = "challenger" if may_be_luck else result.decision
    return Versus(
        **asdict(result),
        comparison=kind,
        varies=varies,
        explanation=fairness.detail,
        axes=axes(scored.provenances[name], scored.provenances[comparison.baseline], varies),
        headline=headline_among(scored.choice, result, name, comparison.baseline),
        sentence=narrow_sentence(comparison, comparison.lane(name), lane, decision),
        voided_by=voided_by(comparison.lane(name)),
        by_task_type={key: result if part is assessment else describe(part, fairness) for key, part in parts.items()},
    )


def summarize(results: Results) -> Summary:
    comparison, scored, fields = results.comparison, ScoredLanes(results), expected_fields(results.cells)
    lanes = {
        name: replace(
            summarize_lane(scored.provenances[name], scored.ledgers[name], side, fields),
            monthly_usd=monthly_usd(side, comparison.volume_per_month, is_baseline=name == comparison.baseline),
            p95_latency_s=side.p95_latency_s,
            confusion=confusions(side),
            failure_groups=tuple(group for group, _ in failure_groups(side, with_text=comparison.report_text)),
        )
        for name, side in scored.contenders.items()
    }
    versus = {name: _versus(scored, name, lanes[name]) for name in scored.assessments}
    varies = tuple(dict.fromkeys(name for candidate in versus.values() for name in candidate.varies))
    has_same_model = any(trust.served_like for trust in scored.trust.values())
    kind, (explanation, *_) = NO_COMPARISON if has_same_model else name_comparison(varies, comparison.whole_lanes)
    if kind == "confounded" and any(candidate.comparison != "confounded" for candidate in versus.values()):
        explanation += " Each candidate is still compared with the baseline on its own."
    return Summary(
        name=comparison.name,
        job=comparison.job or comparison.name,
        note=comparison.note,
        mode=comparison.mode,
        round=comparison.round,
        cases=len(comparison.cases),
        repeats=comparison.repeats,
        attempts=comparison.attempts,
        margin=comparison.margin,
        smallest_margin=smallest_margin(len({case.sampling_unit for case in comparison.cases})),
        hourly_rate_usd=comparison.hourly_rate_usd,
        baseline=comparison.baseline,
        comparison=kind,
        varies=varies,
        explanation=explanation,
        warnings=find_warnings(scored, lanes, versus),
        lanes=lanes,
        versus_baseline=versus,
        disagreements=disagreements(scored.contenders.values()),
        agreements=agreements(results.cells),
        judge=judge_tally(results.cells),
        variants=variant_effects(scored),
        production_checks=production_checks(comparison.cases),
        volume_per_month=comparison.volume_per_month,
        by_slice=summarize_slices(scored),
        policies={one.name: summarize_policy(scored, one, one.policy) for one in scored.choice.shown if one.policy},
        recommendation=recommend(scored),
        comparison_cost=comparison_cost(list(scored.contenders.values())),
    )
