"""The conditions of a decision. Each holds its test and its words, and is left out where it has nothing to test."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from bakeoff.config.model import CASE_KINDS
from bakeoff.config.policies import route_refusal
from bakeoff.decision.fairness import fairness_of
from bakeoff.decision.missing import open_points, survives
from bakeoff.decision.reviews import doubtful_losses
from bakeoff.decision.standing import Standing
from bakeoff.scoring.bills import monthly_saving
from bakeoff.scoring.figures import mean_repair_minutes
from bakeoff.scoring.labels import RecallFloor, recall_floors
from bakeoff.scoring.measures import Measure
from bakeoff.scoring.outcomes import LEFT, Outcome
from bakeoff.scoring.pairing import is_good, paired
from bakeoff.scoring.provenance import Trust
from bakeoff.scoring.statistics import GOOD_ENOUGH
from bakeoff.store.records import Failure, Record
from bakeoff.words import counted, dollars, listed, percent, points, seconds, usd

if TYPE_CHECKING:
    from bakeoff.decision.assessment import Assessment

GateLevel = Literal["no_decision", "keep_out", "specialist", "default"]

CASES_FOR_DEFAULT = 20
PROVIDER_ERROR_LIMIT = 0.05
_MEASURES = {
    "slice": ("slices", "No slice behind"),
    "score": ("scores", "No mean score behind"),
    "preference": ("preference", "Not less preferred"),
}


class Gate(Record, frozen=True, kw_only=True):
    """A condition of a decision, and whether the candidate meets it."""

    name: str
    guards: GateLevel  # the first two follow when it is missing; the others are out of reach
    label: str  # what must hold
    met: bool
    detail: str  # what was found, as a sentence
    problem: str = ""  # if it is missing: what is wrong, as the end of a headline
    next_step: str | None = None  # and what could change that
    final: bool = False  # and that more cases or reviews would not


Gates = Iterator[Gate]


def _gate(
    name: str,
    guards: GateLevel,
    label: str,
    met: bool,
    detail: str,
    problem: str = "",
    next_step: str | None = None,
    *,
    final: bool = False,
) -> Gate:
    if met:
        return Gate(name=name, guards=guards, label=label, met=True, detail=detail)
    is_final = final or guards == "keep_out"
    return Gate(
        name=name,
        guards=guards,
        label=label,
        met=False,
        detail=detail,
        problem=problem,
        next_step=next_step,
        final=is_final,
    )


def _new_lanes(standing: Standing) -> list[Trust]:
    """Those that the candidate asks, without the baseline, which a policy may ask too."""
    return [trust for trust in standing.pairing.candidate.lanes if trust.lane.name != standing.pairing.baseline.name]


# Whether there can be a decision at all.


def _ranked(found: "Assessment") -> Gates:
    lanes = {trust.lane.name: trust for side in found.pairing.sides for trust in side.lanes}
    faults = {found.scores.title(name): trust.unranked_reasons for name, trust in lanes.items() if not trust.ranked}
    detail = " ".join(f"{name} is not ranked: {listed(reasons)}." for name, reasons in faults.items())
    next_step = "Run both lanes with the real models that they name."
    if any(trust.mismatches for trust in lanes.values()):
        next_step = "Mend the route and change round, or list the name under accept_models if it is the same model."
    yield _gate(
        "ranked",
        "no_decision",
        "Real answers from the right models",
        not faults,
        detail or "No wrong model, simulated answer or unranked route was found.",
        f"the answers of {listed(faults)} do not count",
        next_step,
    )


def _attributable(found: "Assessment") -> Gates:
    """A policy is as fair a comparison as the least fair of its lanes."""
    each = [fairness_of(found.scores, [trust.lane.name]) for trust in _new_lanes(found)]
    for kind, detail, next_step in sorted(each, key=lambda one: one.kind != "confounded")[:1]:
        problem = "the comparison is confounded"
        yield _gate(
            "attributable", "no_decision", "A fair comparison", kind != "confounded", detail, problem, next_step
        )


def _sound_checks(found: "Assessment") -> Gates:
    if broken := [proof.case for proof in found.scores.preflight.proofs if proof.status == "broken"]:
        detail = f"The checks of {listed(broken)} give a wrong verdict on a known answer."
        next_step = "Run bakeoff prove to see which."
        yield _gate("sound_checks", "no_decision", "Sound checks", False, detail, "a check is broken", next_step)


def _complete(found: "Assessment") -> Gates:
    ours, theirs = found.pairing.sides
    if left := next((one.failure for one in ours.outcomes if one.unrun == LEFT), None):
        problem = f"{found.names[0]} was left unfinished"
        yield _gate("finished", "specialist", "Every case", False, left.message, problem, left.next_step, final=True)
        return
    gaps = _gaps([*ours.outcomes, *theirs.outcomes])
    is_safe, detail = survives(found), "No result is missing."
    if gaps:
        detail = f"The verdict {'does not hang' if is_safe else 'hangs'} on {counted(gaps.total(), 'missing result')}."
    label, problem = "Missing results do not matter", "too many results are missing"
    yield _gate("few_errors", "no_decision", label, is_safe, detail, problem, _to_fill(gaps, found))


def _gaps(outcomes: Sequence[Outcome]) -> Counter[Failure]:
    return Counter(filter(None, (one.missing for one in outcomes)))


def _to_fill(gaps: Counter[Failure], found: Standing) -> str:
    usual = gaps.most_common(1)[0][0].next_step if gaps and found.scores.veil.with_text else None
    return usual or "Mend the cause and run again: only the errors are redone."


def _some_accepted(found: "Assessment") -> Gates:
    if found.both_fail:
        detail = f"Both lanes fail: {' against '.join(map(percent, found.rates))} are accepted."
        next_step = "Suspect the prompt or the check: read a few of the failures in the report."
        problem = "neither lane does this job"
        yield _gate(
            "some_accepted", "no_decision", "One of the lanes can do the job", False, detail, problem, next_step
        )


def _formatting(found: "Assessment") -> Gates:
    if not found.by_formatting:
        return
    dressed = [one for one in found.evidence.outcomes if one.only_formatting]
    yield _gate(
        "formatting",
        "no_decision",
        "Formatting does not decide",
        all(other.merit == found.merit for other in found.by_formatting),
        f"Only letter case, spacing, markup or punctuation is off in {counted(len(dressed), 'answer')}.",
        "it depends on whether formatting counts",
        f"Say so on the checks of {listed(dict.fromkeys(one.case.group for one in dressed), 3)}: loose: true if it "
        "does not, loose: false if it does. No answer is bought again.",
    )


# Whether the candidate earns the work.


def on_cases(standing: Standing) -> str:
    table = standing.table
    return counted(table.cases, "case") + f" that fall into {counted(table.units, 'group')}" * (
        table.units < table.cases
    )


def _by_whom(found: Standing) -> str:
    sample = found.evidence.sample
    if found.by_sample:
        return "By the reviewers" if sample.is_complete else f"By a review of {counted(len(sample.drawn), 'case')}"
    if found.is_good_at_worst:
        return "Even if every answer that differs is wrong" if sample.differing else "With the same answers throughout"
    if found.agreement != "none":
        return "By agreement with the reference"
    judges = {one.proxy == "judge" for one in found.evidence.outcomes}
    return (
        "By the judge"
        if judges == {True}
        else "By your checks and the judge"
        if True in judges
        else "By your checks alone"
    )


def _quality(found: Standing) -> str:
    name, table, verdict = found.names[0], found.table, found.verdict
    if not table.cases:
        return "The two lanes have no answered case in common."
    low, high = table.interval(found.z) or (0, 0)
    among = f", allowing for {found.among} candidates" * (found.among > 1)
    if verdict == "undecided" and found.waits_for_people:
        return _why_people(found)
    standing = {
        "better": f"is better: at least {points(low)} ahead",
        "within_margin": f"is good enough: {f'at worst {points(low)} behind' if low < 0 else 'not behind'}",
        "worse": f"is {'at least ' * bool(found.unchecked)}{points(table.estimate)} behind",
        "undecided": f"could be {points(low)} behind, or {points(high)} {'ahead' if high > 0 else 'behind'}",
    }[verdict]
    return f"{_by_whom(found)}, {name} {standing}, on {on_cases(found)}{among * (verdict != 'worse')}."


def _why_people(found: Standing) -> str:
    evidence, name = found.evidence, found.names[0]
    if evidence.checks_are_in_doubt:
        return "Reviewers have overruled the checks, so their verdicts decide, and there are too few of those."
    if found.unchecked:
        return f"Nothing has checked whether {counted(found.unchecked, 'answer')} of the two lanes are right."
    if found.basis == "judge" and not evidence.has_disagreements:
        return "A judge's opinion cannot earn the work until people have tested it."
    return f"{name} differs from the reference in places, and an answer that differs can still be right."


def _or_ask_again(found: "Assessment") -> str:
    """A logged reply agrees with itself, which its model may not."""
    ours, theirs = found.pairing.sides
    lane, was_asked = theirs.lanes[0].lane, any(one.result.run.asked_again for one in theirs.every)
    could_do = found.basis == "checks" and not found.unchecked and any(one.only_disagrees for one in ours.every)
    if lane.logged and lane.api_key_env and could_do and not was_asked and (found.rates[0] or 0) > 0.5:
        return f". Or set {lane.api_key_env} and run again, to see how often {found.names[1]} differs from itself."
    return ""


def _good_enough(found: "Assessment") -> Gates:
    name, verdict = found.names[0], found.verdict
    problem, next_step = f"{name} is worse", "Try a better prompt, or another model."
    if verdict == "worse" and not found.evidence.sample.speaks and found.review.open:
        next_step = f"If you doubt that, review {counted(found.review.open, 'case')}: {found.review_command}"
    elif verdict == "undecided" and found.more_reviews:
        problem = f"{name} needs a review"
        next_step = f"Review {counted(found.more_reviews, 'case')}: {found.review_command}{_or_ask_again(found)}"
    elif verdict == "undecided" and (more := found.more_cases):
        problem = f"{name} needs more cases" if more.is_likely else f"{name} is close to your margin"
        price = "" if more.usd is None else f", for about {usd(more.usd)}"
        hope = "would probably settle it" if more.is_likely else "may not settle it; a wider margin would"
        next_step = f"Add {counted(more.cases, 'case')}{price}. That{' and a review' * found.is_for_people} {hope}."
    guards: GateLevel = "keep_out" if verdict == "worse" else "specialist"
    yield _gate("good_enough", guards, "Good enough", verdict in GOOD_ENOUGH, _quality(found), problem, next_step)


def _moved_rows(found: "Assessment") -> Gates:
    """The rows that a route leaves alone must not carry it."""
    if found.moved is not None:
        moved = Standing(found.moved, found.among)
        problem = f"{found.names[0]} needs more cases like those that it moves"
        label, next_step = "Good enough on the rows that it moves", "Add as many such cases again."
        yield _gate(
            "moved_rows", "specialist", label, moved.verdict in GOOD_ENOUGH, _quality(moved), problem, next_step
        )


def _slice_name(measure: Measure) -> str:
    return f"{measure.name} is {measure.value}"


def _measure_gap(measure: Measure, baseline: str) -> str:
    table = measure.paired
    ours, theirs = table.rates or (0, 0)
    if measure.kind == "preference":
        who = "reviewers prefer" if measure.name == "reviewers" else "the judge prefers"
        return f"{who} {baseline}, {table.losses:,} to {table.wins:,}"
    if measure.kind == "score":
        return f"{measure.name} is {ours:.2f} against {theirs:.2f}"
    if measure.lost_all:
        return f"where {_slice_name(measure)}, it has none right of {counted(measure.lost_all, 'case')}"
    rates = f"{percent(ours)} against {percent(theirs)} on {counted(table.cases, 'case')}"
    return f"where {_slice_name(measure)}, it gets {rates}"


def _measures(found: "Assessment") -> Gates:
    """Slices, scores and preference: each holds the switch if the candidate is behind by the margin."""
    evidence, (name, baseline) = found.evidence, found.names
    for kind, tested in Counter(one.kind for one in evidence.measures).items():
        gate, label = _MEASURES[kind]
        behind = [one for one in evidence.behind if one.kind == kind]
        sure = [one for one in behind if not doubtful_losses(found, one)]
        doubtful = [one for one in (*evidence.wiped_out, *evidence.looks_behind) if one.kind == kind]
        if not (held := sure or behind or doubtful):
            detail = f"{name} is not shown to be {points(found.margin)} behind in any of {tested:,}."
            yield _gate(gate, "specialist", label, True, detail)
            continue
        gaps = [_measure_gap(one, baseline) for one in held[:3]]
        detail = f"{name} {'is' if behind else 'may be'} behind by more than your margin: {'; '.join(gaps)}."
        where = f"{name} {'is worse' if sure else 'may be worse'} where {_slice_name(held[0])}"
        problem, next_step = where if kind == "slice" else gaps[0], _measure_step(found, held, is_sure=bool(sure))
        yield _gate(gate, "specialist", label, False, detail, problem, next_step, final=bool(sure))


def _measure_step(found: "Assessment", held: Sequence[Measure], *, is_sure: bool) -> str:
    first = held[0]
    if all(one.by_judge for one in held):
        return f"If you doubt the judge, compare the answers yourself: {found.review_command}"
    if is_sure:
        return (first.kind == "slice" and _route_round(found, held)) or "Try a better prompt, or another model."
    if found.review.open and (found.review.picked if first.kind == "slice" else first.kind == "preference"):
        return f"Review {counted(found.review.open, 'case')}: {found.review_command}"
    if first.kind == "slice":
        return f"Add {counted(max(10, len(first.rows)), 'case')} where {_slice_name(first)}."
    return f"Add {counted(first.paired.more_cases(found.margin, found.evidence.measures_z)[0], 'case')}."


def _route_round(found: "Assessment", slices: Sequence[Measure]) -> str | None:
    comparison = found.scores.comparison
    columns = {one.name for one in slices} & {*comparison.slices, "task_type"}
    if found.pairing.candidate.made_of or all(route_refusal(column, comparison.cases) for column in columns):
        return None
    return f"Add a route to the config's policies that leaves those rows to {found.names[1]}."


def _critical(found: "Assessment") -> Gates:
    evidence, (name, baseline) = found.evidence, found.names
    if not any(row.case.critical for row in found.pairing.every_row):
        return
    sure = [row for row, one in evidence.critical_losses if not evidence.is_doubtful(one)]
    lost = listed(
        dict.fromkeys(found.scores.veil.case(row.case) for row in sure or [row for row, _ in evidence.critical_losses])
    )
    failed = "failed" if sure else "may have failed"
    yield _gate(
        "critical_cases",
        "keep_out" if sure else "specialist",
        "No critical case lost",
        not lost,
        f"{name} {failed} critical work that {baseline} always got right: {lost}." if lost else "None was lost.",
        f"{name} {failed} a critical case",
        "Try a better prompt, or another model." if sure else f"Review it: {found.review_command}",
    )


def _recall_words(floor: RecallFloor) -> str:
    rates = floor.rates
    if not rates.expected:
        return f'No scored case has the label "{floor.label}", whose recall must be {percent(floor.floor)}.'
    found = f"{percent(rates.recall.rate)} ({rates.right:,} of {rates.expected:,})"
    return f'The recall of "{floor.label}" is {found}; min_recall is {percent(floor.floor)}.'


def recall(found: Standing) -> Gates:
    if floors := recall_floors(found.pairing.candidate, found.scores.veil):
        sure, missed = [one for one in floors if one.is_surely_missed], [one for one in floors if not one.is_met]
        labels = listed((f'"{floor.label}"' for floor in sure or missed), joiner="or")
        yield _gate(
            "recall",
            "keep_out" if sure else "specialist",
            "Every recall reaches min_recall",
            not missed,
            " ".join(map(_recall_words, (sure or missed or floors)[:3])),
            f"{found.names[0]} misses {labels} too often",
            "Try a better prompt, or another model." if sure else f"Add as many cases with the label {labels} again.",
        )


def latency(found: Standing) -> Gates:
    if (limit := found.scores.comparison.max_p95_latency_s) is None:
        return
    name, time, label = found.names[0], found.pairing.candidate.p95_latency_s, "Fast enough"
    if time is None:
        detail = f"Not every result of {name} was timed, and your limit is {seconds(limit)}."
        next_step = "Give each recorded answer its duration_s."
        yield _gate("latency", "specialist", label, False, detail, f"{name} was not timed", next_step)
    else:
        detail = f"19 in 20 results of {name} took at most {seconds(time)}; your limit is {seconds(limit)}."
        next_step = "Try a faster model or host."
        yield _gate("latency", "specialist", label, time <= limit, detail, f"{name} is too slow", next_step, final=True)


def _nothing_hidden(found: "Assessment") -> Gates:
    """The gates above test the results that there are. This one asks if the missing ones could turn any of them."""
    if unsettled := list(open_points(found)):
        detail = f"Missing results leave open {listed((one.what for one in unsettled), 3)}."
        label, problem = "No other gate hangs on a missing result", "a result that matters is missing"
        gaps = _gaps(unsettled[0].hangs_on)
        next_step = _to_fill(gaps, found) if gaps else _to_judge(unsettled[0].hangs_on, found)
        yield _gate("nothing_hidden", "specialist", label, False, detail, problem, next_step)


def _to_judge(unjudged: Sequence[Outcome], found: "Assessment") -> str:
    records = [one.result.judge for one in unjudged]
    if 2 * sum(one.pending for one in records) > len(records):
        return _to_fill(Counter(one.hold for one in records if one.hold), found)
    return (
        f"JUDGE.md says why it gave no verdict. Or review {counted(found.review.open, 'case')}: {found.review_command}"
    )


def _repair(found: "Assessment") -> Gates:
    limit, repair = found.scores.comparison.max_repair_minutes, mean_repair_minutes(found.pairing.candidate)
    if limit is not None and repair is not None:
        detail = f"Repairs took {repair:.3g} minutes per reviewed result; your limit is {limit:g}."
        problem = f"the answers of {found.names[0]} take too long to repair"
        yield _gate("repair_minutes", "keep_out", "Repair time within your limit", repair <= limit, detail, problem)


def _data_path_acceptable(found: "Assessment") -> Gates:
    if barred := [trust.lane.name for trust in found.pairing.candidate.lanes if not trust.lane.data_path_acceptable]:
        detail, problem = "You set data_path_acceptable: false.", f"the data path of {listed(barred)} is ruled out"
        yield _gate("data_path_acceptable", "keep_out", "Data path not ruled out", False, detail, problem)


def _cheaper(found: "Assessment") -> Gates:
    name, costs, comparison = found.names[0], found.costs, found.scores.comparison
    saving, extra = monthly_saving(found.pairing, comparison), costs.break_even_failure_usd
    ours, theirs = costs.per_result
    detail = f"A result of {name} costs {usd(ours)}, against {usd(theirs)}."
    problem, next_step = f"{name} is not cheaper", "Try a cheaper model."
    is_unknown = found.cheaper is None or (not found.cheaper and costs.less_per_result is None)
    if is_unknown:
        sides = [side for side in found.pairing.sides if side.spending.missing or side.spending.doubts]
        parts = dict.fromkeys(part for side in sides for part in side.spending.missing or side.spending.in_doubt)
        whose = listed(found.scores.title(side.name) for side in sides)
        detail, problem = f"Whether {name} is cheaper is not known.", "a cost is missing"
        next_step = f"Enter for {whose}: {listed(parts)}." if parts else "Set hourly_rate_usd, to price the repairs."
    elif found.verdict == "better" and extra is not None and not found.cheaper:
        problem = f"{name} is better, but for {usd(extra)} more per extra accepted result"
        next_step = f"If a result that is not accepted costs you more than {usd(extra)}, set failure_cost_usd to that."
    elif costs.less_per_result and not found.cheaper:
        detail = f"{detail} Its further failures outweigh that."
    elif saving and saving.usd < 0:
        problem = f"{name} costs {'up to ' * saving.is_least}{dollars(-saving.usd)} a month more"
    # More evidence can still show a dearer lane to be better, or a cheaper one to fail no more often.
    may_turn = found.verdict == "undecided" and bool(
        costs.less_per_result or (costs.less_with_failures if comparison.failure_cost_usd else costs.less_per_accepted)
    )
    is_final = not (is_unknown or may_turn)
    yield _gate("cheaper", "specialist", "Cheaper", bool(found.cheaper), detail, problem, next_step, final=is_final)


def _identity(found: "Assessment") -> Gates:
    lanes = _new_lanes(found)
    unknown = listed(found.scores.title(trust.lane.name) for trust in lanes if not trust.confirmed)
    detail = "You vouch for which model answered; bakeoff could not confirm it."
    if unknown or all(trust.identity == "match" for trust in lanes):
        detail = f"Nothing confirms which model answered for {unknown}." if unknown else "Every receipt matches."
    problem, next_step = "the model is unconfirmed", "If you know which model answered, set vouched: true on the lane."
    yield _gate("identity", "specialist", "The model is confirmed", not unknown, detail, problem, next_step)


# Whether it can be the default. Their labels make a checklist.


def _reviewed(found: "Assessment") -> Gates:
    sample, label = found.evidence.sample, "A blind review that finds it good enough"
    is_blind = all(
        one.unusable or any(mark.blind for mark in one.marks) for row in sample.drawn for one in row.outcomes
    )
    is_good_enough = sample.speaks and found.verdict_of(sample.paired) in GOOD_ENOUGH
    detail = f"The random sample holds {counted(len(sample.drawn), 'case')}, of {len(sample.differing):,} that differ."
    if not is_blind:
        detail += " Labels made elsewhere count as blind only with yes in a column named blind."
    yield _gate("reviewed", "default", label, not sample.differing or (is_good_enough and is_blind), detail)


def _first_try(found: "Assessment") -> Gates:
    if any(one.retried for one in found.evidence.outcomes):
        table = paired(found.pairing.rows, lambda one: is_good(one) and not one.retried)
        detail = f"First tries are accepted {' against '.join(map(percent, table.rates or ()))} of the time."
        yield _gate("first_try", "default", "Good enough first tries", found.verdict_of(table) in GOOD_ENOUGH, detail)


def _coverage(found: "Assessment") -> Gates:
    """A random sample of a log is as varied as the job itself."""
    cases = [row.case for row in found.pairing.rows]
    kinds = set(CASE_KINDS) if all(case.from_traffic for case in cases) else {case.kind for case in cases}
    lacking = listed(kind for kind in CASE_KINDS if kind not in kinds)
    label = f"Cases of the kind {lacking}" if lacking else f"At least {CASES_FOR_DEFAULT} cases, of every kind"
    is_met = not lacking and found.table.units >= CASES_FOR_DEFAULT
    yield _gate("coverage", "default", label, is_met, f"Both lanes answered {on_cases(found)}.")


def _provider_errors(found: "Assessment") -> Gates:
    runs = (one.result.run for outcome in found.pairing.candidate.outcomes for one in outcome.asked)
    failures = [call.reply.failure for run in runs for call in run.attempts + run.errors]
    failed = sum(failure is not None and failure.layer == "provider" for failure in failures)
    detail = f"The provider failed {failed:,} of {counted(len(failures), 'attempt')}, earlier runs included."
    label = f"Under {percent(PROVIDER_ERROR_LIMIT)} provider errors"
    yield _gate("provider_errors", "default", label, failed < PROVIDER_ERROR_LIMIT * len(failures), detail)


def _stated(found: "Assessment") -> Gates:
    lanes = [trust.lane for trust in _new_lanes(found)]
    for key, label, texts in (
        ("data_path", "Where its data goes (data_path)", [lane.data_path for lane in lanes]),
        ("rollback", "When to go back (rollback)", [lane.rollback for lane in lanes]),
    ):
        detail = "; ".join(dict.fromkeys(filter(None, texts))) if all(texts) else "It is not stated on the lane."
        yield _gate(key, "default", label, all(texts), detail)


Test = Callable[["Assessment"], Gates]
TRUST: tuple[Test, ...] = (_ranked, _attributable, _sound_checks, _complete, _some_accepted, _formatting)
MERITS: tuple[Test, ...] = (
    _data_path_acceptable,
    _good_enough,
    _moved_rows,
    _critical,
    _measures,
    recall,
    _repair,
    latency,
    _cheaper,
    _nothing_hidden,
    _identity,
)
READINESS: tuple[Test, ...] = (_reviewed, _first_try, _coverage, _provider_errors, _stated)
