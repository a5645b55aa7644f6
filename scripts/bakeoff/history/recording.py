"""Adding a comparison's results to the project's history."""

from collections import Counter
from collections.abc import Container
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.model import Comparison
from bakeoff.config.text import shown
from bakeoff.decision.choice import Choice
from bakeoff.scoring.figures import Figures, rate_by
from bakeoff.scoring.lane_summary import provider_or_plan
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.provenance import Trust
from bakeoff.scoring.races import wording_digest
from bakeoff.store.corrections import made_with
from bakeoff.store.history import PREFIX, HistoryReader, Outcomes, PastLane, PastOutcome, history_dir, unreplaced
from bakeoff.store.records import now
from bakeoff.store.store import Store
from bakeoff.terminal import say

_SHORT = 12  # these digests are only compared within one case or one setting


class _CaseFacts(NamedTuple):
    """What the history keeps of a case."""

    task_type: str
    prompt: str
    checks: str
    folder: str
    group: str | None


class _LaneFacts(NamedTuple):
    """What a lane's figures hold beyond the sum of its cells."""

    has_rate: bool
    scale: float  # of its costs
    counted: Container[str]  # the cases. The others are those that its prompt was fitted to
    repair_usd: float  # of each result
    repairs_are_priced: bool
    correction: tuple[float, float, float] | None

    @classmethod
    def of(cls, side: Contender, found: Figures) -> "_LaneFacts":
        correction = None
        if found.estimated and found.rate is not None and found.interval:
            low, high, counted = *found.interval, rate_by(side.scored, lambda one: bool(one.accepted)).rate or 0
            correction = found.rate - counted, low - counted, high - counted
        human = found.cost.spent.human
        each, is_priced = human / (found.scored or 1), bool(human or not side.repair_minutes)
        return cls(found.rate is not None, side.scale, side.by_case, each, is_priced, correction)


def record_history(choice: Choice) -> None:
    """Appends only what history does not say already. A recheck, whose key is one lane's answers, stays out."""
    scores, comparison, reader = choice.scores, choice.comparison, HistoryReader()
    if comparison.recheck:
        return
    store = Store(comparison.evidence_folder)
    facts = _case_facts(comparison)
    for name, side in scores.lanes.items():
        trust = scores.trust[name]
        lane = _past_lane(trust.lane, comparison)
        record_dir = history_dir(store, comparison.name, comparison.round, _history_id(trust.lane))
        standing = unreplaced(reader.latest(record_dir)).values()
        known = {outcome.key: outcome for outcome, record in standing if record.lane == lane}
        whole = _LaneFacts.of(choice.counted[name], choice.figures[name])
        cells = (
            _outcome(one, _why_left_out(one, trust, whole, comparison), facts[one.case.name], whole)
            for one in side.outcomes
            if one.result.run.attempts
        )
        record = Outcomes(
            at=now(), comparison=comparison.name, round=comparison.round, lane=lane, cells=(), as_reported=True
        )
        if new := tuple(outcome for outcome in cells if known.get(outcome.key) != outcome):
            record_dir.append(PREFIX, replace(record, cells=new))
        if known or new:
            _name_the_settings(store, record)
    for message in reader.unread:
        say(f"warning: {message}")


def _name_the_settings(store: Store, record: Outcomes) -> None:
    """Undoing an edit to a lane adds no outcome, so this alone tells which of its versions stands."""
    reader = HistoryReader()
    record_dir = history_dir(store, record.comparison, record.round, f"named {record.lane.name}")
    reader.latest(record_dir)
    if reader.settings_today(record) != record.lane.id:
        record_dir.append(PREFIX, record)


def _history_id(lane: Lane) -> str:
    """Recorded lanes that differ only in their file of answers share an id, and may share cells."""
    return lane.id if lane.makes_calls else f"{lane.id}/{lane.name}"


def _case_facts(comparison: Comparison) -> dict[str, _CaseFacts]:
    """In an olympiad, the disciplines that are each a task type of one case share the type `olympiad`."""
    sizes = Counter(case.task_type for case in comparison.cases)
    folder_digest = cache(lambda folder: digest(shown(folder, comparison.project))[:_SHORT])
    return {
        case.name: _CaseFacts(
            task_type="olympiad" if comparison.mode == "olympiad" and sizes[case.task_type] == 1 else case.task_type,
            prompt=digest([case.prompt_digest, case.inputs_digest])[:_SHORT],
            checks=digest([case.checks_digest, case.feedback])[:_SHORT],
            folder=folder_digest(case.folder),
            group=None if case.sampling_unit == case.name else digest(case.sampling_unit)[:_SHORT],
        )
        for case in comparison.cases
    }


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


def _why_left_out(outcome: Outcome, trust: Trust, lane: _LaneFacts, comparison: Comparison) -> str | None:
    """Where another model answered some of a lane's cells, the others count only on the word of their receipt."""
    result, identity = outcome.result, outcome.result.receipt.identity
    if identity == "mismatch":
        return "mismatched"
    if result.cell.lane.simulated or result.run.evidence == "simulated":
        return "simulated"
    if trust.lane.unranked or trust.served_like or (trust.mismatches and identity != "match"):
        return "unranked"
    if outcome.case.name not in lane.counted:
        return "tuning"
    if not outcome.scored:
        return "error"
    if result.cell.logged and outcome.lane == comparison.baseline and not (result.run.asked_again or outcome.marks):
        return "unchecked"  # it was held against itself
    return "unchecked" if not lane.has_rate or (outcome.unchecked and not lane.correction) else None


def _outcome(delivered: Outcome, left_out: str | None, facts: _CaseFacts, lane: _LaneFacts) -> PastOutcome:
    result, spent, paid = delivered.result, delivered.spending, delivered.paid
    run = result.run
    first, receipt = run.attempts[0], result.receipt.attempts[0]
    system = None if first.evidence == "manual" else first.system
    return PastOutcome(
        key=run.key,
        attempt=first.id,
        at=first.started_at,
        case=run.case,
        task_type=facts.task_type,
        prompt=facts.prompt,
        checks=facts.checks,
        folder=facts.folder,
        group=facts.group,
        left_out=left_out,
        attempts=len(run.attempts),
        first_try=bool(delivered.accepted_at_once),
        accepted=bool(delivered.accepted),
        reviewed=bool(delivered.marks),
        verified=result.receipt.identity == "match",
        served_by=receipt.facts.get("weights_sha256", "")[:_SHORT] or ", ".join(receipt.reported_models) or None,
        machine=system.name if system else None,
        cluster=system.cluster if system else None,
        input_tokens=run.charge.input_tokens,
        output_tokens=run.charge.output_tokens,
        duration_s=delivered.duration_s,
        cost_usd=round(spent.money * lane.scale + lane.repair_usd * delivered.scored, 12),
        cost_exact=not spent.gaps and lane.repairs_are_priced,
        charge_usd=None if paid.unpriced else round(paid.provider, 12),
        corrections=tuple(made_with(first.reply.facts)),
        correction=lane.correction,
        judge_points=delivered.judge_points,
        answer=wording_digest(delivered)[:_SHORT] if left_out == "unchecked" else None,
        repeat=result.cell.repeat if result.cell.recorded else None,
    )
