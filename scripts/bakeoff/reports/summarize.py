"""From the results of a comparison to its summary."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec.structs import asdict

from bakeoff.config.model import Comparison
from bakeoff.reports.lane_summary import summarize_lane
from bakeoff.reports.ruling import PairedComparison
from bakeoff.reports.sentence import HEADLINES, narrow_sentence, voided_by
from bakeoff.reports.warnings import find_warnings
from bakeoff.scoring.agreement import agreements, disagreements
from bakeoff.scoring.attribution import Provenance, axes, name_comparison, served_alike, what_varies
from bakeoff.scoring.cost import Ledger, Side
from bakeoff.scoring.statistics import smallest_margin
from bakeoff.scoring.summary import ComparisonKind, LaneSummary, Summary, Versus
from bakeoff.scoring.tallies import expected_fields, grouped, judge_tally
from bakeoff.store.results import Results

NO_COMPARISON: tuple[ComparisonKind, str] = (
    "confounded",
    "This is no comparison at all: lanes that ask for different models were served by the same one.",
)


def _by_task_type(side: Side) -> dict[str, Side]:
    groups = grouped(side.cells, lambda result: result.cell.case.task_type)
    return {task_type: Side(side.ledger, cells) for task_type, cells in groups.items()}


def _versus(
    comparison: Comparison,
    name: str,
    provenances: Mapping[str, Provenance],
    ledgers: Mapping[str, Ledger],
    lanes: dict[str, LaneSummary],
    served_like: Sequence[str],
) -> Versus:
    base, lane = comparison.baseline, provenances[name].lane
    varies = what_varies(provenances[name], provenances[base])
    kind, explanation = NO_COMPARISON if base in served_like else name_comparison(varies)
    candidate, baseline = Side(ledgers[name], provenances[name].cells), Side(ledgers[base], provenances[base].cells)
    contest = PairedComparison(comparison, candidate, baseline, lanes, kind == "confounded", explanation)
    ruling = contest.ruling()
    ours, theirs = _by_task_type(candidate), _by_task_type(baseline)
    return Versus(
        **asdict(ruling),
        comparison=kind,
        varies=varies,
        explanation=explanation,
        axes=axes(provenances[name], provenances[base], varies),
        headline=HEADLINES[ruling.decision].format(candidate=name, baseline=base),
        sentence=narrow_sentence(comparison, lane, lanes[name], ruling.decision),
        voided_by=voided_by(lane),
        by_task_type={
            task_type: ruling
            if len(ours) == 1
            else replace(contest, candidate=side, baseline=theirs[task_type]).ruling()
            for task_type, side in ours.items()
        },
    )


def summarize(results: Results) -> Summary:
    comparison = results.comparison
    cells = grouped(results.cells, lambda result: result.run.lane)
    provenances = {lane.name: Provenance(lane, cells.get(lane.name, [])) for lane in comparison.lanes}
    ledgers = {
        name: Ledger(provenance.lane, provenance.cells, comparison.hourly_rate_usd)
        for name, provenance in provenances.items()
    }
    alike = list(served_alike(provenances.values()))
    served_like: dict[str, list[str]] = {name: [] for name in provenances}
    for one, other, _ in alike:
        served_like[one].append(other)
        served_like[other].append(one)
    fields = expected_fields(results.cells)
    lanes = {
        name: summarize_lane(provenance, ledgers[name], served_like[name], fields)
        for name, provenance in provenances.items()
    }
    versus = {
        name: _versus(comparison, name, provenances, ledgers, lanes, served_like[name])
        for name in provenances
        if name != comparison.baseline
    }
    varies = tuple(dict.fromkeys(name for candidate in versus.values() for name in candidate.varies))
    kind, explanation = NO_COMPARISON if alike else name_comparison(varies)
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
        smallest_margin=smallest_margin(len(comparison.cases)),
        hourly_rate_usd=comparison.hourly_rate_usd,
        baseline=comparison.baseline,
        comparison=kind,
        varies=varies,
        explanation=explanation,
        warnings=find_warnings(results, provenances, lanes, versus, alike),
        lanes=lanes,
        versus_baseline=versus,
        disagreements=disagreements(results.cells),
        agreements=agreements(results.cells),
        judge=judge_tally(results.cells),
    )
