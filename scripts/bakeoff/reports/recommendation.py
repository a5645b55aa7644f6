"""The recommendation in words: the choice, why, and what stands in the way if there is none."""

import math
from collections.abc import Iterator, Mapping

from bakeoff.config.model import Route
from bakeoff.reports.gates import describe
from bakeoff.reports.limit_findings import slice_standing
from bakeoff.reports.monthly import Month
from bakeoff.reports.policy_summary import config_line, fairness_of, rule_of
from bakeoff.reports.wording import VERDICTS, accepted_word, monthly_dollars
from bakeoff.scoring.bills import side_charges
from bakeoff.scoring.decision import EARNED, Assessment, decide
from bakeoff.scoring.pairing import Pairing
from bakeoff.scoring.policy_search import PARTS
from bakeoff.scoring.recommendation import Candidate, Choice
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.scoring.slices import SMALLEST_TESTABLE, Slicing
from bakeoff.scoring.summary import Recommendation
from bakeoff.words import counted, listed, percent, usd

_FAR_BEHIND = 0.5  # a slice with such a gap is named, though it is too small to rule out luck


def recommend(scored: ScoredLanes) -> Recommendation | None:
    comparison, choice = scored.comparison, scored.choice
    if comparison.mode != "bakeoff" or not scored.assessments:
        return None
    chosen, nearest = next(iter(choice.earned), None), choice.nearest
    named = chosen or nearest
    assert named is not None
    more, more_usd = _to_find_out(scored, nearest) if nearest else (None, None)
    earned = tuple(one.name for one in choice.earned)
    month = Month(scored, named, is_chosen=chosen is not None)
    return Recommendation(
        choice=chosen.name if chosen else comparison.baseline,
        headline=_headline(named, choice, month),
        reason=" ".join(_why(choice) if chosen else _why_not(scored, named, more, more_usd)),
        earned=earned,
        runner_up=[*earned, comparison.baseline][1] if earned else None,
        nearest=nearest.name if nearest else None,
        more_cases=more,
        more_cases_usd=more_usd,
        monthly_saving_usd=month.saving_usd,
        monthly_saving_interval=month.saving_interval,
        monthly_extra_failures=month.extra_failures,
        monthly_extra_failures_interval=month.extra_failures_interval,
        notes=(*month.lines(), *_assumptions(named, is_chosen=chosen is not None), *_baseline_faults(scored, chosen)),
        config=f"policies:\n  {config_line(named.policy)}" if named.found and named.policy else None,
    )


def _headline(named: Candidate, choice: Choice, month: Month) -> str:
    baseline = named.on_all.pairing.baseline.name
    if not choice.earned:
        decision = named.assessment.decision
        return f"Keep {baseline}" + {"keep_out": "", "no_decision": ": this run cannot tell"}.get(decision, " for now")
    saving = f", and save about {monthly_dollars(month.saving_usd)} a month" if (month.saving_usd or 0) > 0 else ""
    return f"Switch from {baseline} to {'the policy ' * bool(named.policy)}{named.name}{saving}"


def _unit(pairing: Pairing) -> str:
    return "per result, with what failures cost you" if pairing.failures_usd else "per accepted result"


def _why(choice: Choice) -> Iterator[str]:
    chosen, *others = choice.earned
    pairing = chosen.assessment.pairing
    found, baseline = pairing.deciding, pairing.baseline.name
    if chosen.policy:
        yield rule_of(chosen.policy)
    held_out = " that it was not chosen on" if chosen.assessment is chosen.on_held_out else ""
    yield (
        f"{chosen.name} is {VERDICTS[choice.corrected[chosen.name].pairing.deciding.verdict]}: "
        f"{percent(found.candidate_rate)} {accepted_word(found)} against {percent(found.baseline_rate)}, "
        f"on {counted(found.cases, 'case')}{held_out}."
    )
    theirs = choice.cost(chosen, 1)
    against = f"{usd(theirs)} for {baseline}" if math.isfinite(theirs) else f"more for {baseline}"
    least = f"Of the {len(choice.earned)} that earned the work it costs least:" if others else "It costs"
    people = "" if choice.counts_people or not chosen.on_all.pairing.candidate.spending.hours else " before review time"
    yield f"{least} {usd(choice.cost(chosen))} {_unit(pairing)}{people}, against {against}."
    if others:
        yield f"The runner-up is {others[0].name}, at {usd(choice.cost(others[0]))}."
    elif len(choice.shown) > 1:
        yield f"Nothing else earned the work, so the runner-up is {baseline}."


def _to_find_out(scored: ScoredLanes, nearest: Candidate) -> tuple[int | None, float | None]:
    """More cases help only where the verdict is open."""
    assessment = scored.choice.corrected[nearest.name]
    found = assessment.pairing.deciding
    if assessment.decision != "challenger" or not found.more_cases:
        return None, None
    more = math.ceil(found.more_cases * (PARTS / (PARTS - 1) if nearest.assessment is nearest.on_held_out else 1))
    lanes = {trust.lane.name for side in assessment.pairing.sides for trust in side.lanes}
    judge, user = side_charges([result for result in scored.results.cells if result.run.lane in lanes])
    if found.more_cases_usd is None or any(charge.usd is None for charge in (*judge, *user)):
        return more, None
    beside = sum(charge.known_usd for charge in (*judge, *user)) / len(scored.comparison.cases)
    return more, more * (found.more_cases_usd / found.more_cases + beside)


def _why_not(scored: ScoredLanes, nearest: Candidate, more: int | None, more_usd: float | None) -> Iterator[str]:
    choice = scored.choice
    assessment = choice.corrected[nearest.name]
    missing = describe(assessment, fairness_of(scored, nearest)).missing_gates
    problems = listed(gate.problem for gate in missing)
    if nearest.assessment.decision in EARNED:
        problems = f"it looks good enough, but among {assessment.pairing.among} candidates that may be luck"
    if len(choice.shown) > 1:
        yield f"No candidate has earned the work. The nearest is {nearest.name}: {problems}."
    else:
        yield f"{nearest.name} has not earned the work: {problems}."
    if nearest.found and nearest.policy:
        yield rule_of(nearest.policy)
    if more:
        others = {"the judge": scored.comparison.judge, "the simulated user": scored.comparison.user}
        beside = listed(name for name, lane in others.items() if lane)
        price = "" if more_usd is None else f", for about {usd(more_usd)}{f' with {beside}' * bool(beside)}"
        among = f", allowing for {assessment.pairing.among} candidates" * (assessment.pairing.among > 1)
        yield f"About {counted(more, 'more case')} would show whether it is good enough{among}{price}."
    steps = (gate.next_step for gate in missing if gate.next_step and not (more and gate.name == "good_enough"))
    yield from list(dict.fromkeys(steps))[:2]


def _behind(slices: Mapping[str, Mapping[str, Assessment]], gap: float) -> str:
    return listed(
        slice_standing(column, value, part)
        for column, parts in slices.items()
        for value, part in parts.items()
        if part.pairing.units >= SMALLEST_TESTABLE and part.is_behind_by(gap)
    )


def _assumptions(named: Candidate, *, is_chosen: bool) -> Iterator[str]:
    if not is_chosen:
        return
    assessment, slices = named.on_all, named.on_all.slices
    if isinstance(route := named.policy, Route):
        yield f"This assumes that production knows {route.column} before the call."
        slices = {column: parts for column, parts in slices.items() if column.casefold() != route.column.casefold()}
        parts = assessment.by(Slicing(route.column, assessment.comparison.cases).value_of)
        if places := _behind({route.column: parts}, assessment.pairing.margin):
            keep = f"add such cases, or leave those rows to {assessment.pairing.baseline.name}"
            yield f"It is further behind than your margin where {places}. That may be luck: {keep}."
    if places := _behind(slices, _FAR_BEHIND):
        yield f"It is far behind where {places}. Among so many slices that may be luck: add such cases."
    if named.assessment.decision != "default":
        yield "It earned this job only (specialist), so keep a way back. DECISION.md lists what a default still needs."


def _baseline_faults(scored: ScoredLanes, chosen: Candidate | None) -> Iterator[str]:
    """To be told to keep the baseline is not to be told that it is fine."""
    comparison = scored.comparison
    baseline = scored.contenders[comparison.baseline]
    has_limits = comparison.max_p95_latency_s is not None or any(
        one.recall_floors for one in scored.assessments.values()
    )
    if chosen is None and has_limits:
        gates = describe(decide(baseline, baseline, comparison)).gates
        for gate in gates:
            if gate.name in ("recall", "latency") and not gate.met:
                yield f"{baseline.name} misses your limit itself. {gate.detail}"
