"""An assessment in words: for each gate, what was found and what would change it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from bakeoff.reports import limit_findings
from bakeoff.reports.basis import ask_for_reviews, proxy_name, rests_on
from bakeoff.reports.cost_records import cost_record, missing_costs
from bakeoff.reports.wording import (
    VERDICTS,
    Finding,
    accepted_word,
    cases_in_groups,
    cost_unit,
    gap_range,
    more_cases,
    per_accepted,
    sample_size,
    unchecked_results,
    unranked_reasons,
)
from bakeoff.scoring.decision import CASES_FOR_DEFAULT, PROVIDER_ERROR_LIMIT, Assessment, Condition
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.pairing import Pairing
from bakeoff.scoring.summary import DecisionResult, Difference, Gate
from bakeoff.words import counted, listed, percent, points, usd

MERITS = ("good_enough", "cheaper", "identity")


class GateWords(NamedTuple):
    """How a gate is worded."""

    label: str  # what must hold
    problem: str  # what is wrong when it does not
    finding: Callable[[Assessment], Finding]


_FAIR = Finding("The lanes can be compared.")


def describe(assessment: Assessment, fairness: Finding = _FAIR) -> DecisionResult:
    """`fairness` says what a difference between the two sides can be put down to."""
    pairing = assessment.pairing
    words = _GATES | {
        "attributable": GateWords("A fair comparison", "the comparison is confounded", lambda _: fairness)
    }
    gates = tuple(_gate(condition, words[condition.name], assessment) for condition in assessment.conditions)
    level = next((gate.guards for gate in gates if not gate.met), None)
    missing = [gate for gate in gates if gate.guards == level and not gate.met]
    first_try, eventual, checks_only, cost = pairing.of_all_attempts()
    return DecisionResult(
        first_try=first_try,
        eventual=eventual,
        checks_only=checks_only,
        cost=cost,
        decision=assessment.decision,
        reasons=tuple(gate.detail for gate in (*in_favour(gates), *missing)),
        gates=gates,
        deciding=pairing.deciding,
        calibrated=pairing.calibrated,
        break_even_failure_usd=pairing.break_even_failure_usd,
        rests_on=rests_on(assessment),
    )


def in_favour(gates: tuple[Gate, ...]) -> list[Gate]:
    """The merits that it has. Whoever reads why a lane is held back should also learn how well it did."""
    level = next((gate.guards for gate in gates if not gate.met), None)
    shown = MERITS if level in ("default", None) else MERITS[:2] if level == "specialist" else ()
    return [gate for gate in gates if gate.met and gate.name in shown]


def _gate(condition: Condition, words: GateWords, assessment: Assessment) -> Gate:
    detail, next_step, problem = words.finding(assessment)
    return Gate(
        name=condition.name,
        guards=condition.guards,
        label=words.label,
        met=condition.met,
        detail=detail,
        problem=problem or words.problem,
        next_step=None if condition.met else next_step,
    )


def _rates(pairing: Pairing, found: Difference) -> str:
    about = "about " if pairing.calibrated and pairing.deciding_sample and found.wins + found.losses else ""
    word = accepted_word(pairing.deciding)
    some = found.cases < len({outcome.case.name for outcome in pairing.candidate.outcomes})
    cases = cases_in_groups(found.cases, found.groups)
    return (
        f"{about}{percent(found.candidate_rate)} {word} against {percent(found.baseline_rate)}, "
        f"on {f'the {cases} that both answered' if some else cases}"
    )


def _standing(pairing: Pairing, found: Difference, when: str = "") -> str:
    name, margin = pairing.candidate.name, pairing.margin
    if not found.cases:
        return "The two lanes have no scored case in common."
    worse = f"agrees less often{when}" if pairing.worse_only_by_disagreeing else f"is worse{when}"
    if pairing.unchecked:
        if found.verdict == "worse":
            behind = points(found.difference or 0)
            return f"{name} {worse}: {behind} behind, even if every answer that nothing has checked is good."
        return f"{unchecked_results(pairing.unchecked)}, so nobody knows how good they are."
    if pairing.lacks_own_sample:
        return f"Reviewers contradict {proxy_name(pairing)}, and too few of these cases are reviewed to go by."
    if pairing.both_fail:
        return f"Neither lane does this job: {_rates(pairing, found)}."
    undecided = f"and {pairing.baseline.name} are too close to call{when}"
    if abs(gap := found.difference or 0) > margin:
        undecided = f"is {'ahead' if gap > 0 else 'behind'}{when}, but that may still be luck"
    verdict = {
        "better": f"is better{when}",
        "within_margin": f"is good enough (at worst, less than {points(margin)} behind){when}",
        "worse": worse,
        "undecided": undecided,
    }[found.verdict]
    return f"{name} {verdict}: {_rates(pairing, found)}."


def _ranked(assessment: Assessment) -> Finding:
    lanes = (trust for side in assessment.pairing.sides for trust in side.lanes)
    faults = (f"{one.lane.name} is not ranked: {why.rstrip('.')}." for one in lanes for why in unranked_reasons(one))
    detail = " ".join(dict.fromkeys(faults)) or "No wrong model, simulated answer or unranked route was found."
    return Finding(detail, "Run both lanes with the real models that they name.")


def _errors(assessment: Assessment) -> Finding:
    pairing = assessment.pairing
    errors, found, otherwise = pairing.errors, pairing.measured.verdict, pairing.verdict_if_errors_failed
    ended = f"{counted(len(errors), 'result')} ended in an error"
    next_step = "Mend the cause and run again: only the errors are redone."
    if errors and all(outcome.unjudged for outcome in errors):
        ended, next_step = f"The judge gave no verdict on {counted(len(errors), 'result')}", "JUDGE.md says why."
    elif errors and all(outcome.stopped for outcome in errors):
        ended, next_step = f"An early stop left out {counted(len(errors), 'result')}", "Run again to finish the lane."
    if not pairing.units:
        detail = f"{ended}, which leaves no case that both lanes answered." if errors else "No case was run."
    elif not errors:
        detail = "There were no errors."
    elif otherwise == found:
        detail = f"{ended}; counting errors as failures gives the same verdict."
    else:
        change = f'from "{VERDICTS[found]}" to "{VERDICTS[otherwise]}"'
        detail = f"{ended}; counting errors as failures would change the verdict {change}."
    return Finding(detail, next_step)


def _some_accepted(assessment: Assessment) -> Finding:
    next_step = "Suspect the prompt or the check: read a few of the failures in report.html."
    return Finding(_standing(assessment.pairing, assessment.pairing.measured), next_step)


def _not_worse(assessment: Assessment) -> Finding:
    pairing = assessment.pairing
    next_step = "A better prompt or another model could change this."
    if not pairing.calibrated and pairing.deciding.basis != "reviewers":
        next_step = f"People may accept answers that {proxy_name(pairing)} did not. {ask_for_reviews(pairing)}"
    doubt = " An answer that differs can still be right." * pairing.worse_only_by_disagreeing
    return Finding(_standing(pairing, pairing.measured) + doubt, next_step)


def _case_names(outcomes: Iterable[Outcome]) -> str:
    return listed(dict.fromkeys(outcome.case.name for outcome in outcomes))


def _critical(assessment: Assessment) -> Finding:
    name, base = (side.name for side in assessment.pairing.sides)
    doubtful = set(map(id, assessment.doubtful_losses))
    if lost := [outcome for outcome in assessment.critical_losses if id(outcome) not in doubtful]:
        return Finding(f"{name} failed critical work that {base} always got right: {_case_names(lost)}.")
    if doubtful:
        return Finding("No critical case is known for certain to be lost.")
    if any(outcome.case.critical for outcome in assessment.pairing.candidate.rated):
        return Finding(f"{name} failed no critical case that {base} always got right.")
    return Finding("No critical case was scored.")


def _critical_reviewed(assessment: Assessment) -> Finding:
    cases = _case_names(assessment.doubtful_losses)
    detail = f"{assessment.pairing.candidate.name} may have failed critical work, which nobody has reviewed: {cases}."
    return Finding(detail, "Review those answers: bakeoff review.")


def _repair(assessment: Assessment) -> Finding:
    limit, repair = assessment.comparison.max_repair_minutes, assessment.repair_minutes
    if limit is None or repair is None:
        return Finding("No limit is set." if limit is None else "Nothing has been reviewed.")
    return Finding(f"Repairs took {repair:.3g} minutes per reviewed result; your limit is {limit:g}.")


def _data_path_acceptable(assessment: Assessment) -> Finding:
    candidate = assessment.pairing.candidate
    barred = [trust.lane.name for trust in candidate.lanes if not trust.lane.data_path_acceptable]
    return Finding(
        f"The data path of {listed(barred) or candidate.name} is {'not ' * (not barred)}marked as unacceptable."
    )


def _good_enough(assessment: Assessment) -> Finding:
    pairing = assessment.pairing
    next_step, problem = more_cases(pairing.measured), None
    if pairing.unchecked:
        next_step = f"Add a check or a judge, or have people look. {ask_for_reviews(pairing)}"
        problem = "nobody knows how good some of its answers are"
    elif pairing.worse_only_by_disagreeing:
        next_step = f"Only people can say whether the answers that differ are wrong. {ask_for_reviews(pairing)}"
    elif pairing.lacks_own_sample or (pairing.deciding_sample and len(pairing.sample) < pairing.units):
        next_step = ask_for_reviews(pairing)
    return Finding(_standing(pairing, pairing.measured), next_step, problem)


def _moved_rows(assessment: Assessment) -> Finding:
    moved = assessment.pairing.on_moved_rows
    return Finding(_standing(moved, moved.measured, " on the rows that it moves"), "Add more cases like those rows.")


def _cheaper(assessment: Assessment) -> Finding:
    pairing = assessment.pairing
    (ours, theirs), name = pairing.accounts, pairing.candidate.name
    if not ours.accepted:
        return Finding(f"No result of {name} was accepted.")
    if pairing.cheaper is None and (lacking := [one for one in (ours, theirs) if missing_costs(one.spending)]):
        missing = dict.fromkeys(part for one in lacking for part in missing_costs(one.spending))
        whose = "both lanes" if len(lacking) > 1 else lacking[0].side.name
        return Finding(f"Whether {name} is cheaper is not known.", f"Enter for {whose}: {listed(missing)}.")
    unit = cost_unit(pairing.unchecked, any(outcome.proxy for outcome in pairing.candidate.scored))
    amounts = " against ".join(per_accepted(cost_record(one.spending, one.accepted)) for one in (ours, theirs))
    if failures := pairing.failures_usd:
        unit = "result, with what failures cost you"
        amounts = " against ".join(
            f"{'at least ' * (not one.spending.exact)}{usd(one.spending.total / one.results + extra)}"
            for one, extra in zip((ours, theirs), failures, strict=True)
        )
    if pairing.cheaper is None:
        detail = f"{name} looks cheaper ({amounts}) only because fewer of its results have been reviewed."
        return Finding(detail, "Review as many answers in both lanes.")
    detail = f"{name} is {'' if pairing.cheaper else 'not '}cheaper per {unit}: {amounts}."
    if pairing.saves_only_by_fewer_failures and pairing.deciding.verdict != "better":
        return Finding(f"{name} spends more, and is not shown to fail less.", "More cases could show that it does.")
    if (extra := pairing.break_even_failure_usd) is None:
        return Finding(detail, problem="it is not cheaper")
    problem = f"it is better, but for {usd(extra)} more per extra accepted result"
    if failures:
        next_step = f"It would be cheaper if a result that is not accepted cost you more than {usd(extra)}."
        return Finding(detail, next_step, problem)
    return Finding(
        f"{detail} Each extra accepted result costs {usd(extra)}.",
        f"If a result that is not accepted costs you more than {usd(extra)}, set failure_cost_usd in the config.",
        problem,
    )


def _identity(assessment: Assessment) -> Finding:
    lanes = assessment.pairing.new_lanes
    if any(trust.identity == "mismatch" for trust in lanes):
        return Finding("Another model answered.")
    if unknown := [trust.lane.name for trust in lanes if not trust.confirmed]:
        detail = f"Nothing confirms which model answered for {listed(unknown)}."
        return Finding(detail, "If you know which model answered, set vouched: true on the lane.")
    if all(trust.identity == "match" for trust in lanes):
        return Finding("Every answer came from the model that was asked for.")
    return Finding("You vouch for which model answered; bakeoff could not confirm it.")


def _judge_calibrated(assessment: Assessment) -> Finding:
    return Finding(
        "A judge's opinion cannot earn the work until people have tested it.", ask_for_reviews(assessment.pairing)
    )


def _calibrated(assessment: Assessment) -> Finding:
    pairing = assessment.pairing
    if (found := pairing.calibrated) is None:
        return Finding("No random sample of the answers has been reviewed in both lanes.", ask_for_reviews(pairing))
    return Finding(
        f"By a reviewed sample of {sample_size(found)}, {pairing.candidate.name} is {gap_range(found.interval)}: "
        f"{VERDICTS[found.verdict]}.",
        ask_for_reviews(pairing) if found.verdict == "undecided" else None,
    )


def _sample_within_margin(assessment: Assessment) -> Finding:
    pairing = assessment.pairing
    gap = pairing.calibrated.difference if pairing.calibrated else 0
    place = f"about {points(gap)} behind" if round(gap, 3) < 0 else "not behind"
    detail = f"By the reviewed sample, {pairing.candidate.name} is {place}; your margin is {points(pairing.margin)}."
    return Finding(detail, _calibrated(assessment).next_step)


def _first_try(assessment: Assessment) -> Finding:
    return Finding(_standing(assessment.pairing, assessment.pairing.measured_first_tries, " on first tries"))


def _units(assessment: Assessment, count: int) -> str:
    return counted(count, "group" if assessment.pairing.measured.groups else "case")


def _enough_cases(assessment: Assessment) -> Finding:
    units = assessment.pairing.units
    detail = f"Both lanes answered {_units(assessment, units)}; a default needs {CASES_FOR_DEFAULT}."
    return Finding(detail, f"Add {_units(assessment, CASES_FOR_DEFAULT - units)}.")


def _all_kinds(assessment: Assessment) -> Finding:
    if not assessment.lacking_kinds:
        return Finding("All five kinds are there.")
    detail = f"No case is of the kind {listed(assessment.lacking_kinds, joiner='or')}."
    return Finding(detail, "Add cases of the missing kinds, and set kind on them.")


def _reviewed_blind(assessment: Assessment) -> Finding:
    covered = _units(assessment, assessment.reviewed_blind)
    next_step = "Labels made elsewhere count as blind only with yes in a column named blind."
    detail = f"Blind review covers {covered} in both lanes; a default needs {CASES_FOR_DEFAULT}."
    return Finding(detail, next_step if assessment.pairing.calibrated else ask_for_reviews(assessment.pairing))


def _provider_errors(assessment: Assessment) -> Finding:
    failed, calls = assessment.provider_errors
    return Finding(f"The provider failed {failed:,} of {counted(calls, 'attempt')}, earlier runs included.")


def _stated(assessment: Assessment, texts: dict[str, str | None], lack: str, key: str) -> Finding:
    """`texts` are by lane."""
    lacking = [name for name, text in texts.items() if not text]
    detail = lack if lacking else "; ".join(dict.fromkeys(filter(None, texts.values())))
    named = f"{'s' * (len(lacking) > 1)} {listed(lacking)}" if lacking and assessment.pairing.candidate.made_of else ""
    return Finding(detail, f"Set {key} on the lane{named}.")


def _data_path(assessment: Assessment) -> Finding:
    texts = {trust.lane.name: trust.lane.data_path for trust in assessment.pairing.candidate.lanes}
    return _stated(assessment, texts, "Where its data goes is not stated.", "data_path")


def _rollback(assessment: Assessment) -> Finding:
    texts = {trust.lane.name: trust.lane.rollback for trust in assessment.pairing.candidate.lanes}
    return _stated(assessment, texts, "When to switch back is not stated.", "rollback")


_GATES = {
    "ranked": GateWords("Real answers from the right models", "a lane is not ranked", _ranked),
    "few_errors": GateWords("Errors do not change the verdict", "too many errors", _errors),
    "some_accepted": GateWords("One of the lanes can do the job", "both lanes fail", _some_accepted),
    "not_worse": GateWords("Not clearly worse", "it is worse", _not_worse),
    "critical_cases": GateWords("No critical case lost", "it failed a critical case", _critical),
    "repair_minutes": GateWords("Repair time within your limit", "repairs take too long", _repair),
    "data_path_acceptable": GateWords("Data path not ruled out", "its data path is ruled out", _data_path_acceptable),
    "recall_not_below": GateWords(
        "No recall shown to be too low", "a label's recall is too low", limit_findings.recall
    ),
    "good_enough": GateWords("Better or good enough", "not shown to be good enough", _good_enough),
    "cheaper": GateWords("Cheaper", "not shown to be cheaper", _cheaper),
    "identity": GateWords("The model is confirmed", "the model is unconfirmed", _identity),
    "moved_rows": GateWords(
        "Good enough on the rows that it moves", "not shown to be good enough on the rows that it moves", _moved_rows
    ),
    "slices": GateWords("No slice shown to be worse", "it is worse in a slice", limit_findings.slices),
    "recall": GateWords("Every recall reaches min_recall", "a label's recall falls short", limit_findings.recall),
    "latency": GateWords("Fast enough", "not shown to be fast enough", limit_findings.latency),
    "judge_calibrated": GateWords("People have tested the judge", "only a judge has spoken", _judge_calibrated),
    "sample_within_margin": GateWords("The sample is within the margin", "behind in the sample", _sample_within_margin),
    "critical_reviewed": GateWords("Critical failures reviewed", "a critical case needs review", _critical_reviewed),
    "first_try": GateWords("Better or good enough on first tries", "not good enough on first tries", _first_try),
    "enough_cases": GateWords(f"At least {CASES_FOR_DEFAULT} cases", "too few cases", _enough_cases),
    "all_kinds": GateWords("Every kind of case", "some kinds of case are lacking", _all_kinds),
    "reviewed_blind": GateWords("Reviewed blind", "too little blind review", _reviewed_blind),
    "calibrated": GateWords("Good enough to reviewers", "not yet confirmed by reviewers", _calibrated),
    "provider_errors": GateWords(
        f"Under {percent(PROVIDER_ERROR_LIMIT)} provider errors", "too many provider errors", _provider_errors
    ),
    "data_path": GateWords("A stated data path", "no data path is stated", _data_path),
    "rollback": GateWords("A stated rollback condition", "no rollback condition is stated", _rollback),
}
