"""summary.json. Rates are shares from 0 to 1, money is USD, and null means unknown or undefined, never zero."""

from collections.abc import Iterator
from typing import Literal

from msgspec.structs import asdict, replace

from bakeoff.config.model import Case
from bakeoff.decision.assessment import Assessment, Decision
from bakeoff.decision.choice import Candidate, Choice
from bakeoff.decision.fairness import fairness_of
from bakeoff.decision.gates import Gate
from bakeoff.decision.recheck import RecheckFigures, Rechecking
from bakeoff.decision.recommendation import Recommendation, config_line, recommend, rule_of
from bakeoff.decision.variants import VariantEffect, variant_effects
from bakeoff.decision.warnings import ComparisonWarning, find_warnings
from bakeoff.scoring.bills import ComparisonCost, comparison_cost, monthly_saving, monthly_usd, price_notes
from bakeoff.scoring.breakdowns import Agreement, JudgeTally, agreements, expected_fields, judge_tally
from bakeoff.scoring.figures import AgreementChecks, Basis, Figures, Tally, tally
from bakeoff.scoring.labels import Confusion, confusions
from bakeoff.scoring.lane_summary import CalibratedRate, LaneSummary, summarize_lane
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.paired import Difference
from bakeoff.scoring.policies import shares
from bakeoff.scoring.provenance import Axis, ComparisonKind, axes
from bakeoff.scoring.statistics import Interval, RateVerdict
from bakeoff.store.records import FORMAT, Record
from bakeoff.words import counted, listed, usd


class Deciding(Difference, frozen=True, kw_only=True):
    """The difference that a decision rests on. Its interval holds for so many candidates together."""

    among: int
    basis: Basis
    agreement: AgreementChecks
    unchecked: int  # results of either lane that nothing has checked
    estimated: bool  # its figures are carried over from a reviewed sample to all cases


class CalibratedDifference(Record, frozen=True, kw_only=True):
    """The difference that reviewers would find on all cases, from a random sample of those that differ."""

    difference: float
    interval: Interval | None
    verdict: RateVerdict
    reviewed_cases: int
    differing_cases: int


class Preference(Record, frozen=True, kw_only=True):
    """Which answer was found better, side by side."""

    wins: int
    losses: int
    ties: int
    interval: Interval | None  # of wins less losses, as a share of all cases
    basis: Literal["judge", "reviewers"]


class Verdict(Record, frozen=True, kw_only=True):
    """The decision on a lane or a policy."""

    decision: Decision
    deciding: Deciding
    calibrated: CalibratedDifference | None
    preference: Preference | None
    gates: tuple[Gate, ...]
    obstacle: Gate | None  # the one that most keeps it from the work
    rests_on: tuple[str, ...]  # what is assumed of production
    cheaper: bool | None
    monthly_saving_usd: float | None  # if it took the work
    break_even_hourly_usd: float | None  # the hourly rate at which both cost the same
    break_even_failure_usd: float | None  # if better and dearer: the extra spend per extra accepted result


class Versus(Verdict, frozen=True, kw_only=True):
    """The decision on a lane, with what varies between it and the baseline."""

    comparison: ComparisonKind
    varies: tuple[str, ...]
    explanation: str  # what a difference can be put down to
    axes: tuple[Axis, ...]  # those that differ between the two lanes


class PolicySummary(Figures, frozen=True, kw_only=True):
    """What a cascade or a route would have delivered, on all cases."""

    rule: str  # in words
    config: str  # as it is written under `policies`
    found: bool  # by bakeoff, and not in the config
    held_out: bool  # `versus_baseline` leaves out the cases that it was chosen on
    share: dict[str, float]  # of the results, by the lane that gave them
    monthly_usd: float | None
    p95_latency_s: float | None
    calibrated: CalibratedRate | None
    confusion: dict[str, Confusion]
    versus_baseline: Verdict


class SliceGap(Record, frozen=True, kw_only=True):
    """One candidate in one slice. The interval holds for all its slices and scores together."""

    deciding: Difference


class Slice(Record, frozen=True, kw_only=True):
    """The cases that have one value in a column, with the rows that were added to fill it."""

    cases: int
    lanes: dict[str, Tally]
    versus_baseline: dict[str, SliceGap]
    policies: dict[str, SliceGap]


class Summary(Record, frozen=True, kw_only=True):
    """The figures and decisions of one comparison."""

    schema_version: int = FORMAT
    name: str
    job: str
    note: str | None
    mode: Literal["bakeoff", "race", "olympiad"]
    round: str | None
    cases: int
    repeats: int
    margin: float
    hourly_rate_usd: float | None
    volume_per_month: float | None
    baseline: str
    recommendation: Recommendation | None  # null where there is nothing to decide
    comparison: ComparisonKind
    varies: tuple[str, ...]  # the names of the lane settings that differ, and `machine` where that counts
    explanation: str
    lanes: dict[str, LaneSummary]
    versus_baseline: dict[str, Versus]
    policies: dict[str, PolicySummary]
    by_slice: dict[str, dict[str, Slice]]  # by column, then value
    variants: tuple[VariantEffect, ...]
    agreements: tuple[Agreement, ...]
    judge: JudgeTally | None  # over all lanes
    warnings: tuple[ComparisonWarning, ...]
    comparison_cost: ComparisonCost
    price_notes: tuple[str, ...]  # on the baseline and the candidate that the recommendation names
    recheck: RecheckFigures | None = None  # where `bakeoff recheck` made it

    @property
    def contenders(self) -> dict[str, LaneSummary | PolicySummary]:
        return {**self.lanes, **self.policies}

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """Of every candidate, lane or policy."""
        return {**self.versus_baseline, **{name: one.versus_baseline for name, one in self.policies.items()}}


def summarize(choice: Choice) -> Summary:
    scores, comparison = choice.scores, choice.comparison
    fields, fairness = expected_fields(scores.outcomes), fairness_of(scores, scores.varies)
    versus = {name: _versus(choice, name) for name in scores.varies}
    apart = fairness.kind == "confounded" and any(one.comparison != "confounded" for one in versus.values())
    recheck = Rechecking(choice) if comparison.recheck else None
    return Summary(
        name=comparison.name,
        job=comparison.job or comparison.name,
        note=comparison.note,
        mode=comparison.mode,
        round=comparison.round,
        cases=sum(not case.top_up for case in comparison.cases),
        repeats=comparison.repeats,
        margin=comparison.margin,
        hourly_rate_usd=comparison.hourly_rate_usd,
        volume_per_month=comparison.volume_per_month,
        baseline=comparison.baseline,
        recommendation=recheck.recommendation if recheck else recommend(choice),
        recheck=recheck.figures if recheck else None,
        comparison=fairness.kind,
        varies=tuple(dict.fromkeys(name for own in scores.varies.values() for name in own)),
        explanation=fairness.explanation + " Each candidate is still compared with the baseline on its own." * apart,
        lanes={
            name: summarize_lane(name, scores, choice.figures[name], _calibrated(choice, name), fields)
            for name in scores.lanes
        },
        versus_baseline=versus,
        policies={one.name: _policy(choice, one) for one in choice.shown if one.policy},
        by_slice=_slices(choice),
        variants=variant_effects(scores),
        agreements=agreements(scores.outcomes, scores.veil),
        judge=judge_tally(scores.outcomes, scores.veil),
        warnings=find_warnings(scores),
        comparison_cost=comparison_cost(scores.outcomes),
        price_notes=tuple(price_notes(scores, [scores.baseline, *([choice.named.side] if choice.named else [])])),
    )


def _calibrated(choice: Choice, name: str) -> CalibratedRate | None:
    if name not in choice.samples:
        return None
    sample, side = choice.samples[name]
    found = sample.rate(side)
    if found.rate is None or found.interval is None:
        return None
    return CalibratedRate(rate=found.rate, interval=found.interval, reviewed_cases=len(sample.drawn))


def _deciding(found: Assessment) -> Deciding:
    record = replace(found.table.record(found.margin, found.z), verdict=found.verdict)
    if found.is_good_at_worst:
        record = replace(record, candidate_rate=None, baseline_rate=None)
    elif found.unchecked and found.verdict != "worse":
        record = replace(record, difference=None, interval=None, candidate_rate=None, baseline_rate=None)
    return Deciding(
        **asdict(record),
        among=found.among,
        basis=found.basis,
        agreement=found.agreement,
        unchecked=found.unchecked,
        estimated=found.by_sample and not found.evidence.sample.is_complete,
    )


def _verdict(choice: Choice, name: str) -> Verdict:
    found, evidence = choice.assessments[name], choice.candidates[name].evidence
    sample, saving = found.evidence.sample, monthly_saving(evidence.pairing, choice.comparison)
    calibrated = preference = None
    if sample.speaks:
        calibrated = CalibratedDifference(
            difference=sample.paired.estimate,
            interval=sample.paired.interval(found.z),
            verdict=found.verdict_of(sample.paired),
            reviewed_cases=len(sample.drawn),
            differing_cases=len(sample.differing),
        )
    for measure in (one for one in evidence.measures if one.kind == "preference"):
        table = measure.paired
        preference = Preference(
            wins=table.wins,
            losses=table.losses,
            ties=table.units - table.wins - table.losses,
            interval=table.interval(evidence.measures_z),
            basis="reviewers" if measure.name == "reviewers" else "judge",
        )
    return Verdict(
        decision=found.decision,
        deciding=_deciding(found),
        calibrated=calibrated,
        preference=preference,
        gates=found.gates,
        obstacle=found.obstacle,
        rests_on=tuple(_assumptions(found)),
        cheaper=found.cheaper,
        monthly_saving_usd=saving and saving.usd,
        break_even_hourly_usd=found.costs.break_even_hourly_usd,
        break_even_failure_usd=found.costs.break_even_failure_usd if found.verdict == "better" else None,
    )


def _assumptions(found: Assessment) -> Iterator[str]:
    evidence, price = found.evidence, found.scores.comparison.failure_cost_usd
    if adapted := [one.lane.name for one in found.pairing.candidate.lanes if one.lane.adapted]:
        yield f"The figures of {listed(adapted)} leave out the third of the cases that its prompt was fitted to."
    if overruled := evidence.overruled:
        strict = sum(bool(one.accepted) for one in overruled)
        passes = counted(len(overruled) - strict, "pass", "passes")
        yield f"Against the checks or the judge, reviewers accepted {counted(strict, 'failure')} and rejected {passes}."
    if retried := [one for one in evidence.outcomes if one.retried]:
        names = dict.fromkeys(
            f'"{check.label}"' for one in retried for check in one.case.checks if check.runs_in_production
        )
        yield f"Production asks once more after a cut-off, or when {listed(names, joiner='or') or 'a check'} fails."
    if price is not None:
        yield f"Each result that is not accepted costs you {usd(price)}."


def _versus(choice: Choice, name: str) -> Versus:
    scores = choice.scores
    fairness, varies = fairness_of(scores, [name]), scores.varies[name]
    return Versus(
        **asdict(_verdict(choice, name)),
        comparison=fairness.kind,
        varies=varies,
        explanation=fairness.explanation,
        axes=axes(scores.provenances[name], scores.provenances[choice.comparison.baseline], varies),
    )


def _policy(choice: Choice, candidate: Candidate) -> PolicySummary:
    name, side, veil = candidate.name, candidate.side, choice.scores.veil
    assert candidate.policy is not None
    return PolicySummary(
        **asdict(choice.figures[name]),
        rule=rule_of(candidate, veil),
        config=veil.text(config_line(candidate.policy)),
        found=candidate.found,
        held_out=choice.assessments[name].evidence is candidate.held_out,
        share=shares(side),
        monthly_usd=monthly_usd(side, choice.comparison),
        p95_latency_s=side.p95_latency_s,
        calibrated=_calibrated(choice, name),
        confusion=confusions(side, veil),
        versus_baseline=_verdict(choice, name),
    )


def _tallies(scores: Scores, cases: list[Case]) -> dict[str, Tally]:
    return {
        name: tally([one for case in cases for one in lane.by_case[case.name]]) for name, lane in scores.lanes.items()
    }


def _slices(choice: Choice) -> dict[str, dict[str, Slice]]:
    scores = choice.scores
    gaps = {
        (candidate.name, one.name, one.value): SliceGap(
            deciding=one.paired.record(choice.comparison.margin, candidate.evidence.measures_z)
        )
        for candidate in choice.shown
        for one in candidate.evidence.measures
    }
    return {
        column: {
            value: Slice(
                cases=len(cases),
                lanes=_tallies(scores, cases),
                versus_baseline={name: gaps[name, column, value] for name in scores.varies},
                policies={one.name: gaps[one.name, column, value] for one in choice.shown if one.policy},
            )
            for value, cases in parts.items()
        }
        for column, parts in scores.slicings.items()
    }
