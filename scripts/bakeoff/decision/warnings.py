"""What a reader should know beside the decision. Whatever could change the decision is a gate instead."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from bakeoff.config.lane import Lane
from bakeoff.config.model import Comparison
from bakeoff.config.model_names import likeness
from bakeoff.scoring.code_work import touched_tests
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.provenance import MACHINE, age_gap
from bakeoff.store.corrections import CORRECTIONS, made_with
from bakeoff.store.records import Record
from bakeoff.words import counted, listed

WarningKind = Literal[
    "receipt",  # such as a dropped effort or a broken pin
    "mixed_hosts",
    "unconfined",
    "unproved_checks",
    "touched_tests",
    "age_gap",
    "several_machines",
    "recurring_failure",
    "lint",
]

MOST_OF_A_KIND = 5
RECURRENCES = 3
RECURRING_SHARE = 0.1  # of all failures: among thousands, any message recurs by chance
QUOTE_CHARACTERS = 300


class ComparisonWarning(Record, frozen=True, kw_only=True):
    """Something to know about how the figures came about."""

    kind: WarningKind
    lanes: tuple[str, ...]
    message: str
    next_step: str | None = None
    quote: str | None = None  # a check's output, apart from the message since it can hold an answer


Warnings = Iterator[ComparisonWarning]


def _warn(kind: WarningKind, lanes: Sequence[str], message: str, next_step: str | None = None) -> ComparisonWarning:
    return ComparisonWarning(kind=kind, lanes=tuple(lanes), message=message, next_step=next_step)


def _receipts(scores: Scores) -> Warnings:
    for name, provenance in scores.provenances.items():
        receipts = provenance.receipts
        for text, count in Counter(text for one in receipts for text in one.warnings).most_common(MOST_OF_A_KIND):
            yield _warn("receipt", [name], f"{name}, {counted(count, 'attempt')}: {scores.veil.text(text)}")
        for change in sorted(correction.change for correction, made_after in provenance.ways if not made_after):
            message = f"{name} has answers that were made before {change}."
            yield _warn("receipt", [name], message, "They are kept. Change round to make them again.")
        hosts = Counter(scores.veil("host", host) for one in receipts for host in one.hosts)
        if len(hosts) > 1 and not provenance.lane.runs_model:
            each = listed(f"{host} ({count:,})" for host, count in hosts.items())
            message = f"{name} was served by several hosts, which can differ in quality: {each}."
            yield _warn("mixed_hosts", [name], message, "Pin one with host: on the lane.")
        if loose := sum(one.confinement in ("unavailable", "full_access", "off") for one in receipts):
            message = f"{name} ran unconfined in {counted(loose, 'attempt')}, so it could read the checks."
            yield _warn("unconfined", [name], message)
    found = (result for one in scores.outcomes if one.case.runs_code for _, result in one.check_results)
    if any(result.confinement in ("unavailable", "off") for result in found):
        yield _warn("unconfined", [], "Checks ran the answers' code unconfined.")
    ways = {tuple(made_with(receipt.facts)) for one in scores.outcomes for receipt in one.result.judge.receipts}
    for correction in CORRECTIONS:
        if len({correction.name in names for names in ways}) > 1:
            message = f"The judge gave some verdicts before {correction.change}, and some after."
            yield _warn("receipt", [], message, "Give the judge new `conditions`, to have all judged again.")


def _checks(scores: Scores) -> Warnings:
    checked = {case.group for case in scores.comparison.cases if case.checks}
    if unproved := [one.case for one in scores.preflight.proofs if one.status == "unproved" and one.case in checked]:
        message = f"Nothing shows that the checks of {listed(unproved)} tell good work from bad."
        yield _warn("unproved_checks", [], message, "Add a good and a bad answer under fixtures.")
    for name, lane in scores.lanes.items():
        passes = (one for one in lane.scored if one.passed and one.case.repository)
        if touched := [files for one in passes if (files := touched_tests(one.attempt, one.verdict, one.case))]:
            yield ComparisonWarning(
                kind="touched_tests",
                lanes=(name,),
                message=f"{name} changed tests or their settings in {counted(len(touched), 'result')} that passed. "
                "They were put back before the checks ran.",
                quote=listed(sorted({file for files in touched for file in files})) if scores.veil.with_text else None,
            )


def _conditions(scores: Scores) -> Warnings:
    provenances, baseline = scores.provenances, scores.comparison.baseline
    for name in scores.varies:
        if gap := age_gap(provenances[name], provenances[baseline]):
            message = (
                f"Answers of {baseline} from {gap[1]:%Y-%m-%d} are compared with answers of {name} from "
                f"{gap[0]:%Y-%m-%d}. They still count, but a model can change behind its name."
            )
            yield _warn("age_gap", [name, baseline], message, "Change round to buy fresh answers in every lane.")
    machines = sorted({scores.veil("machine", machine) for one in provenances.values() for machine in one.machines})
    if len(machines) > 1 and not any(MACHINE in varies for varies in scores.varies.values()):
        is_cluster = len({system for one in provenances.values() for system in one.systems}) == 1
        where = f"{len(machines):,} {'nodes of one cluster' if is_cluster else 'machines'} ({listed(machines)})"
        message = f"The answers were made on {where}. They still count, but their times may differ by machine."
        yield _warn("several_machines", list(provenances), message)


def _recurring(scores: Scores) -> Warnings:
    failed, alike = [one for one in scores.outcomes if one.scored and not one.passed], defaultdict(list)
    for one in failed:
        if not any(check.label_key for check in one.case.checks):  # a few labels leave few ways to be wrong
            alike["\n".join(found.output for _, found in one.check_results if found.outcome == "fail").strip()].append(
                one
            )
    for text, own in sorted(alike.items(), key=lambda item: -len(item[1]))[:MOST_OF_A_KIND]:
        # One lane that makes one mistake again and again is only being consistent.
        lanes = tuple(dict.fromkeys(one.lane for one in own))
        is_shared = len(lanes) > 1 or (len(scores.lanes) == 1 and len({one.case.name for one in own}) > 1)
        if text and is_shared and len(own) >= max(RECURRENCES, RECURRING_SHARE * len(failed)):
            cases = listed(dict.fromkeys(scores.veil.case(one.case) for one in own), 3)
            yield ComparisonWarning(
                kind="recurring_failure",
                lanes=lanes,
                message=f"{len(own):,} results failed with the same message, in {cases}.",
                next_step="Look at the assignment and the check before blaming a model.",
                quote=text[:QUOTE_CHARACTERS] if scores.veil.with_text else None,
            )


def _lint(scores: Scores) -> Warnings:
    findings = scores.preflight.findings
    shown = findings[:MOST_OF_A_KIND] if scores.veil.with_text else ()
    yield from (_warn("lint", [], f"{finding.where}: {finding.message}") for finding in shown)
    if rest := findings[len(shown) :]:
        yield _warn("lint", [], f"Lint has {counted(len(rest), 'finding')} that this leaves out.", "Run bakeoff lint.")


def find_warnings(scores: Scores) -> tuple[ComparisonWarning, ...]:
    return tuple(one for find in (_receipts, _checks, _conditions, _recurring, _lint) for one in find(scores))


def conflicts_of(judge: Lane, comparison: Comparison) -> list[str]:
    """A judge that has a stake in the result."""
    itself = [
        lane.name
        for lane in comparison.lanes
        if likeness(judge.model, lane.model) != "other" or likeness(lane.model, judge.model) != "other"
    ]
    lab = judge.lab and judge.lab.casefold()
    kin = [
        lane.name for lane in comparison.lanes if lane.name not in itself and lane.lab and lane.lab.casefold() == lab
    ]
    next_step = "Models tend to favour their own kind; a judge from another lab is safer."
    found = [f"The judge, {judge.model}, is also a contestant: {listed(itself)}. {next_step}"] if itself else []
    if kin:
        found.append(f"The judge, {judge.model}, is from the same lab as {listed(kin)}. {next_step}")
    return found
