"""Adding a comparison's results to the project's history."""

from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Comparison
from bakeoff.reports.lane_summary import provider_or_plan
from bakeoff.scoring.attribution import Provenance, served_alike
from bakeoff.scoring.cost import Ledger
from bakeoff.scoring.tallies import accepted_at_once, grouped, is_scored
from bakeoff.store.history import PREFIX, HistoryReader, Outcome, Outcomes, PastLane, history_dir
from bakeoff.store.records import now
from bakeoff.store.results import CellResult, Results
from bakeoff.store.store import Store
from bakeoff.terminal import say

_SHORT = 12  # these digests are only compared within one case or one setting


def record_history(results: Results) -> None:
    """Appends only what history does not say already."""
    comparison, reader = results.comparison, HistoryReader()
    store = Store(comparison.evidence_folder)
    by_lane = grouped(results.cells, lambda result: result.run.lane)
    provenances = [Provenance(lane, by_lane.get(lane.name, [])) for lane in comparison.lanes]
    alike = {name for one, other, _ in served_alike(provenances) for name in (one, other)}
    digests = {case.name: _digests(case) for case in comparison.cases}
    for provenance in provenances:
        lane, ledger = (
            _past_lane(provenance.lane, comparison),
            Ledger(provenance.lane, provenance.cells, comparison.hourly_rate_usd),
        )
        record_dir = history_dir(store, comparison.name, comparison.round, _history_id(provenance.lane))
        known = {key: outcome for key, (outcome, record) in reader.standing(record_dir).items() if record.lane == lane}
        unranked = bool(provenance.lane.unranked) or lane.name in alike
        substituted = any(result.receipt.identity == "mismatch" for result in provenance.cells)
        outcomes = (
            _outcome(result, _why_left_out(result, unranked, substituted), ledger, digests[result.run.case])
            for result in provenance.cells
            if result.run.attempts
        )
        if new := tuple(outcome for outcome in outcomes if known.get(outcome.key) != outcome):
            record = Outcomes(at=now(), comparison=comparison.name, round=comparison.round, lane=lane, cells=new)
            record_dir.append(PREFIX, record)
    for message in reader.unread:
        say(f"warning: {message}")


def _history_id(lane: Lane) -> str:
    """Recorded lanes that differ only in their file of answers share an id, and may share cells."""
    return lane.id if lane.makes_calls else f"{lane.id}/{lane.name}"


def _digests(case: Case) -> tuple[str, str]:
    prompt, checks = [case.prompt_digest, case.inputs_digest], [case.checks_digest, case.feedback]
    return digest(prompt)[:_SHORT], digest(checks)[:_SHORT]


def _past_lane(lane: Lane, comparison: Comparison) -> PastLane:
    settings = lane.settings | {"attempts": comparison.attempts, "timeout_s": float(lane.timeout_s)}
    revision = lane.settings.get("revision", "").removeprefix("sha256:")
    if revision and len(revision) >= 40:
        revision = revision[:_SHORT]
    return PastLane(
        id=lane.id,
        name=lane.name,
        model=lane.model,
        weights="@".join(filter(None, [lane.settings.get("file"), revision])) or None,
        lab=lane.lab,
        harness=lane.harness,
        provider=provider_or_plan(lane),
        effort=lane.effort,
        settings={name: digest(value)[:_SHORT] for name, value in settings.items()},
    )


def _why_left_out(result: CellResult, unranked: bool, substituted: bool) -> str | None:
    """Where another model answered some of a lane's cells, the others count only on the word of their receipt."""
    case, identity = result.cell.case, result.receipt.identity
    if identity == "mismatch":
        return "mismatched"
    if result.cell.lane.simulated or result.run.evidence == "simulated":
        return "simulated"
    if unranked or (substituted and identity != "match"):
        return "unranked"
    if not is_scored(result):
        return "error"
    return "unchecked" if case.unchecked and not case.checks and not result.final_marks else None


def _outcome(result: CellResult, left_out: str | None, ledger: Ledger, digests: tuple[str, str]) -> Outcome:
    run, spent = result.run, ledger.spending([result])
    first, receipt = run.attempts[0], result.receipt.attempts[0]
    system = None if first.evidence == "manual" else first.system
    return Outcome(
        key=run.key,
        attempt=first.id,
        at=first.started_at,
        case=run.case,
        task_type=result.cell.case.task_type,
        prompt=digests[0],
        checks=digests[1],
        left_out=left_out,
        attempts=len(run.attempts),
        first_try=accepted_at_once(result),
        accepted=result.accepted,
        reviewed=bool(result.marks),
        verified=result.receipt.identity == "match",
        served_by=receipt.facts.get("weights_sha256", "")[:_SHORT] or ", ".join(receipt.reported_models) or None,
        machine=system.name if system else None,
        cluster=system.cluster if system else None,
        input_tokens=run.charge.input_tokens,
        output_tokens=run.charge.output_tokens,
        duration_s=run.duration_s,
        cost_usd=round(spent.total, 12),
        cost_exact=spent.exact,
    )
