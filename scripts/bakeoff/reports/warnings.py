"""What a reader must know before trusting the figures."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from bakeoff.config.lane import lane_class
from bakeoff.reports.code_warnings import code_warnings
from bakeoff.reports.proxy_warnings import proxy_warnings
from bakeoff.reports.wording import VERDICTS
from bakeoff.scoring.attribution import MACHINE, Provenance, age_gap, on_other_systems, served_alike
from bakeoff.scoring.cost_comparison import UNEVEN_REVIEW
from bakeoff.scoring.decision import Assessment
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.scoring.statistics import ALPHA, holm
from bakeoff.scoring.summary import ComparisonWarning, LaneSummary, Versus, WarningKind
from bakeoff.scoring.tallies import is_scored, stopped_early
from bakeoff.store.corrections import CORRECTIONS, made_with
from bakeoff.store.results import CellResult, Results
from bakeoff.words import counted, listed

Warnings = Iterator[ComparisonWarning]
Level = Literal["alert", "warning", "note"]

LEVELS = ("alert", "warning", "note")
MOST_OF_A_KIND = 5
RECURRENCES = 3
RECURRING_SHARE = 0.1  # of all failures: among thousands, any message recurs by chance
QUOTE_CHARACTERS = 300


def _warn(
    kind: WarningKind, level: Level, lanes: Sequence[str], message: str, next_step: str | None = None
) -> ComparisonWarning:
    return ComparisonWarning(kind=kind, level=level, lanes=tuple(lanes), message=message, next_step=next_step)


def _identity(lanes: Mapping[str, LaneSummary], provenances: Mapping[str, Provenance]) -> Warnings:
    for name, provenance in provenances.items():
        if count := lanes[name].identities.get("mismatch"):
            receipts = [r for result in provenance.cells for r in result.receipt.attempts if r.identity == "mismatch"]
            others = sorted({model for r in receipts for model in (*r.reported_models, r.inner_model) if model})
            actual = listed(model for model in others if model != provenance.lane.model) or "another model"
            message = f"{name} asked for {provenance.lane.model} but {actual} answered ({counted(count, 'result')})."
            next_step = "Mend the route, or list the name under accept_models if it is the same model."
            yield _warn("identity_mismatch", "alert", [name], f"{message} The lane is not ranked.", next_step)
        if provenance.lane.unranked:
            yield _warn("unranked", "alert", [name], f"{name} is not ranked: {provenance.lane.unranked.rstrip('.')}.")
    if names := [
        name for name, lane in lanes.items() if provenances[name].lane.simulated or "simulated" in lane.evidence
    ]:
        message = f"The answers of {listed(names)} are simulated. They say nothing of a real model and are not ranked."
        yield _warn("simulated", "alert", names, message)
    unverified = [name for name, lane in lanes.items() if "unverified" in lane.identities]
    if names := [name for name in unverified if not lanes[name].vouched]:
        message = f"Nothing confirms which model answered for {listed(names)}."
        yield _warn("identity_unverified", "warning", names, message, "If you know, set vouched: true on the lane.")
    if names := [name for name in unverified if lanes[name].vouched]:
        message = f"You vouch for which model answered for {listed(names)}; bakeoff could not confirm it."
        yield _warn("identity_unverified", "note", names, message)


def _errors(name: str, provenance: Provenance) -> Warnings:
    stopped = sum(map(stopped_early, provenance.cells))
    layers = Counter(r.run.failure.layer for r in provenance.cells if r.run.failure and not is_scored(r))
    layers -= Counter(r.run.failure.layer for r in provenance.cells if r.run.failure and stopped_early(r))
    if layers:
        message = (
            f"{layers.total():,} of the {counted(len(provenance.cells), 'result')} of {name} ended in an error "
            f"({listed(layers)}). Errors are not the model's failures, so its rates leave them out."
        )
        next_step = "Mend the cause and run again: only the errors are redone."
        if any(r.run.failure and r.run.failure.detail == "identity_mismatch" for r in provenance.cells):
            next_step = "What another model answered is kept: mend the route, then change round to ask again."
        yield _warn("errors", "warning", [name], message, next_step)
    if held := [result.run.hold for result in provenance.cells if is_scored(result) and result.run.hold]:
        message = (
            f"{name} is owed {counted(len(held), 'retry', 'retries')}, held up by an error ({held[0].layer}: "
            f"{held[0].detail}). Until then the failed first try stands, so its eventual rate may be too low."
        )
        yield _warn("held_retries", "warning", [name], message, held[0].next_step or "Run again.")
    if stopped:
        message = (
            f"{name} was clearly worse, so it was stopped with {counted(stopped, 'result')} to go. "
            "A run that stops when it looks bad overstates the gap: take the ranges as rough."
        )
        yield _warn("early_stop", "warning", [name], message, "To finish the lane, set early_stopping: false.")


def _route(name: str, provenance: Provenance, lane: LaneSummary) -> Warnings:
    if len(lane.hosts) > 1 and not lane_class(lane.harness).runs_model:
        hosts = listed(f"{host} ({count:,})" for host, count in lane.hosts.items())
        message = f"{name} was served by several hosts, which can differ in quality: {hosts}."
        yield _warn("mixed_hosts", "warning", [name], message, "Pin one with host: on the lane.")
    receipts = [receipt for result in provenance.cells for receipt in result.receipt.attempts]
    for text, count in Counter(text for receipt in receipts for text in receipt.warnings).most_common(MOST_OF_A_KIND):
        yield _warn("receipt", "warning", [name], f"{name}, {counted(count, 'attempt')}: {text}")
    for change in sorted(correction.change for correction, made_after in provenance.ways if not made_after):
        message = f"{name} has answers that were made before {change}."
        yield _warn("receipt", "warning", [name], message, "They are kept. Change round to make them again.")
    if loose := Counter(r.confinement for r in receipts if r.confinement in ("unavailable", "full_access")):
        why = "no sandbox was available" if "unavailable" in loose else "it has full_access"
        message = f"{name} ran unconfined in {counted(loose.total(), 'attempt')} ({why}), so it could read the checks."
        yield _warn("unconfined", "warning", [name], message)


def _checks(results: Results) -> Warnings:
    proofs = results.preflight.proofs
    if broken := [proof.case for proof in proofs if proof.status == "broken"]:
        message = f"The checks of {listed(broken)} give a wrong verdict on a known answer."
        yield _warn("unproved_checks", "alert", [], message, "Run bakeoff prove to see which.")
    unchecked = {case.group for case in results.comparison.cases if case.unchecked and not case.checks}
    if names := [proof.case for proof in proofs if proof.case in unchecked]:
        yield _warn(
            "unproved_checks",
            "note",
            [],
            f"There is no check on {listed(names)}, so only a judge or a person can say how good an answer is.",
        )
    if unproved := [proof.case for proof in proofs if proof.status == "unproved" and proof.case not in unchecked]:
        message = f"Nothing shows that the checks of {listed(unproved)} tell good work from bad."
        yield _warn("unproved_checks", "warning", [], message, "Add a good and a bad answer under fixtures.")
    findings = results.preflight.findings
    for finding in findings[:MOST_OF_A_KIND]:
        level: Level = "alert" if finding.level == "error" else "warning"
        yield _warn("lint", level, [], f"{finding.where}: {finding.message}")
    if rest := findings[MOST_OF_A_KIND:]:
        yield _warn("lint", "note", [], f"Lint has {counted(len(rest), 'more finding')}.", "Run bakeoff lint.")
    checks = (check for r in results.cells for verdict in r.check.verdicts if verdict for check in verdict.results)
    if any(check.confinement == "unavailable" for check in checks):
        yield _warn("unconfined", "note", [], "Check commands ran unconfined, since no sandbox was available.")


def _strict_checks(provenances: Mapping[str, Provenance]) -> Warnings:
    counts = {name: sum(map(_fails_on_dress, provenance.cells)) for name, provenance in provenances.items()}
    if counts := {name: count for name, count in counts.items() if count}:
        lanes = listed((f"{count:,} of {name}" for name, count in counts.items()), len(counts))
        message = (
            f"{counted(sum(counts.values()), 'result')} failed a check on letter case, spacing, markup or punctuation "
            f"alone: {lanes}."
        )
        next_step = "If those do not matter, add loose: true to the check. No answer is bought again."
        yield _warn("strict_checks", "warning", list(counts), message, next_step)


def _fails_on_dress(result: CellResult) -> bool:
    """On either try: a first one that failed so has cost a retry."""
    return any(check.passes_if_loose for verdict in result.check.verdicts if verdict for check in verdict.results)


def _complaint(result: CellResult) -> str:
    verdict = result.check.verdicts[-1] if result.check.verdicts else None
    outputs = [check.output for check in verdict.results if check.outcome == "fail"] if verdict else []
    return "\n".join(outputs).strip() or (result.run.failure.message if result.run.failure else "")


def _recurring(results: Results) -> Warnings:
    failed = [result for result in results.cells if result.run.status == "fail"]
    alike = defaultdict(list)
    for result in failed:
        if not any(check.label_key for check in result.cell.case.checks):  # a few labels leave few ways to be wrong
            alike[_complaint(result)].append(result)
    for text, cells in sorted(alike.items(), key=lambda item: -len(item[1]))[:MOST_OF_A_KIND]:
        # One lane that makes one mistake in every repeat is only being consistent.
        several = len({(result.run.case, result.run.lane) for result in cells}) > 1
        if text and several and len(cells) >= max(RECURRENCES, RECURRING_SHARE * len(failed)):
            cases = listed(dict.fromkeys(result.run.case for result in cells), 3)
            yield ComparisonWarning(
                kind="recurring_failure",
                level="note",
                lanes=tuple(dict.fromkeys(result.run.lane for result in cells)),
                message=f"{len(cells):,} results failed with the same message, in {cases}.",
                next_step="Look at the assignment and the check before blaming a model.",
                quote=text if len(text) <= QUOTE_CHARACTERS else f"{text[:QUOTE_CHARACTERS]}…",
            )


def _fairness(
    candidate: Provenance, baseline: Provenance, lanes: Mapping[str, LaneSummary], versus: Versus
) -> Warnings:
    name, base = names = candidate.lane.name, baseline.lane.name
    if gap := age_gap(candidate, baseline):
        message = (
            f"Answers of {base} from {gap[1]:%Y-%m-%d} are compared with answers of {name} from {gap[0]:%Y-%m-%d}. "
            "They still count, but a model can change behind its name."
        )
        yield _warn("age_gap", "warning", names, message, "Change round to buy fresh answers in every lane.")
    if on_other_systems(candidate, baseline) and MACHINE not in versus.varies:
        message = (
            f"{name} ran from {listed(sorted(candidate.systems))} and {base} from {listed(sorted(baseline.systems))}. "
            "The answers still count, but a difference in time is confounded with the machine."
        )
        yield _warn("several_machines", "warning", names, message)
    ours, theirs = lanes[name].production, lanes[base].production
    if (
        ours.scored
        and theirs.scored
        and abs(ours.reviewed / ours.scored - theirs.reviewed / theirs.scored) > UNEVEN_REVIEW
    ):
        message = (
            f"People reviewed {ours.reviewed:,} of {ours.scored:,} results of {name} but {theirs.reviewed:,} of "
            f"{theirs.scored:,} of {base}. The lane with more review bears more of its cost and its rejections."
        )
        yield _warn("uneven_review", "warning", names, message, "Finish with bakeoff review.")


def _machines(provenances: Mapping[str, Provenance]) -> Warnings:
    systems = {system for provenance in provenances.values() for system in provenance.systems}
    machines = sorted({machine for provenance in provenances.values() for machine in provenance.machines})
    names = [name for name, provenance in provenances.items() if len(provenance.machines) > 1 or len(systems) == 1]
    if len(machines) > 1 and names:
        where = f"{len(machines):,} {'nodes of one cluster' if len(systems) == 1 else 'machines'} ({listed(machines)})"
        message = f"The answers were made on {where}. They still count, but their times may differ by machine."
        yield _warn("several_machines", "warning", names, message)


def _luck(assessments: Mapping[str, Assessment]) -> Warnings:
    if len(assessments) < 2:
        return
    adjusted = holm([assessment.p_value for assessment in assessments.values()])
    doubtful = {
        name: VERDICTS[assessment.pairing.deciding.verdict]
        for (name, assessment), p_value in zip(assessments.items(), adjusted, strict=True)
        if assessment.pairing.deciding.verdict != "undecided" and p_value > ALPHA
    }
    if doubtful:
        verdicts = listed((f'{name} ("{verdict}")' for name, verdict in doubtful.items()), len(doubtful))
        message = (
            f"With {len(assessments)} candidates, one can stand out by luck. "
            f"A correction for that leaves no clear verdict on {verdicts}."
        )
        yield _warn("several_candidates", "warning", list(doubtful), message, "Confirm it on new cases.")


def _corrected_judge(results: Results) -> Warnings:
    receipts = (receipt for result in results.cells if result.judge for receipt in result.judge.receipts)
    ways = {tuple(made_with(receipt.facts)) for receipt in receipts}
    for correction in CORRECTIONS:
        if len({correction.name in names for names in ways}) > 1:
            message = f"The judge gave some verdicts before {correction.change}, and some after."
            yield _warn("receipt", "alert", [], message, "Give the judge new `conditions`, to have all judged again.")


def find_warnings(
    scored: ScoredLanes, lanes: Mapping[str, LaneSummary], versus: Mapping[str, Versus]
) -> tuple[ComparisonWarning, ...]:
    results, provenances, baseline = scored.results, scored.provenances, scored.comparison.baseline
    found = list(proxy_warnings(scored))
    for one, other, models in served_alike(provenances.values()):
        message = f"No comparison at all: {one} and {other} ask for different models, and {listed(models)} served both."
        found.append(_warn("no_comparison", "alert", [one, other], message, "See which model each route loads."))
    found += _identity(lanes, provenances)
    for name, assessment in versus.items():
        if assessment.comparison == "confounded" and baseline not in scored.trust[name].served_like:
            message = f"{name} against {baseline} is confounded. {assessment.explanation}"
            next_step = next(gate.next_step for gate in assessment.gates if gate.name == "attributable")
            found.append(_warn("confounded", "alert", [name, baseline], message, next_step))
        found += _fairness(provenances[name], provenances[baseline], lanes, assessment)
    for name, provenance in provenances.items():
        found += [*_errors(name, provenance), *_route(name, provenance, lanes[name])]
    found += [*_strict_checks(provenances), *_corrected_judge(results), *code_warnings(results)]
    found += [*_checks(results), *_machines(provenances), *_luck(scored.assessments), *_recurring(results)]
    return tuple(sorted(found, key=lambda warning: LEVELS.index(warning.level)))
