"""A lane's results from other sides: repeats, retries, fields, tools, time, errors, and what the raters said."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import Literal

from bakeoff.grouping import grouped
from bakeoff.scoring.figures import rate_by
from bakeoff.scoring.measures import check_scores, judge_share
from bakeoff.scoring.outcomes import Outcome, majority
from bakeoff.scoring.statistics import Spread, kappa, mean, pass_at_k, pass_hat_k, spread
from bakeoff.scoring.veil import Veil
from bakeoff.store.records import CallResult, Failure, Layer, Record

Outcomes = Sequence[Outcome]
Between = Literal["checks_and_human", "judge_and_human", "reviewers"]

HIGHEST_K = 20


class RepeatRate(Record, frozen=True, kw_only=True):
    """How often a lane succeeds when a case is run k times."""

    k: int
    cases: int  # with at least k scored repeats
    pass_at_k: float  # at least one of k repeats is accepted
    pass_hat_k: float  # all k are


class Retries(Record, frozen=True, kw_only=True):
    """A lane's retries. Those that production could not have made enter no other figure."""

    counted: int
    uncounted: int
    rescued: int  # of the uncounted ones, those that passed
    first_try_rate: float | None
    after_retry_rate: float | None  # if every retry counted


class FieldAccuracy(Record, frozen=True, kw_only=True):
    """How often one field of a `json` check was right."""

    checked: int
    right: int


class ToolAccuracy(Record, frozen=True, kw_only=True):
    """What became of the calls of one tool that `tool_calls` checks expected. `checked` is the sum of the next four."""

    checked: int
    right: int
    wrong_arguments: int
    invalid: int  # it broke the tool's schema
    missing: int
    unexpected: int
    arguments: dict[str, int]  # how often each one differed; the most frequent first


class FailureCount(Record, frozen=True, kw_only=True):
    """Cells that ended the same way. Every layer but `model` is an error."""

    layer: Layer
    detail: str
    count: int
    message: str  # the most frequent one; for the layer `model` it is empty, since it could quote an answer
    next_step: str | None


class Timing(Record, frozen=True, kw_only=True):
    """How long a lane's results took, and when they were made."""

    total_s: float | None
    latency_s: Spread | None  # up to the delivered answer
    first_token_s: Spread | None
    concurrency: tuple[int, ...]  # the limits on calls in flight that they were taken under
    first_at: str | None
    last_at: str | None


class JudgeTally(Record, frozen=True, kw_only=True):
    """The judge's scores and head-to-head verdicts, and what they cost."""

    judged: int
    refused: int
    errors: int
    mean_scores: dict[str, float]  # by criterion; one with several scales stands once for each
    mean_share: float | None  # of all scores, each moved onto a scale from 0 to 1
    wins: int  # head to head against the baseline
    losses: int
    ties: int
    flips: int
    flip_rate: float | None
    charge_usd: float | None  # part of no lane's cost
    known_charge_usd: float


class Agreement(Record, frozen=True, kw_only=True):
    """How often two raters gave the same verdict on the same answers."""

    between: Between
    raters: tuple[str, str]
    answers: int
    agreed: int
    kappa: float | None  # null when both only ever gave the same one verdict


def repeat_rates(outcomes: Outcomes) -> tuple[RepeatRate, ...]:
    by_case = grouped((one for one in outcomes if one.accepted is not None), lambda one: one.case.name).values()
    counts = Counter((sum(bool(one.accepted) for one in own), len(own)) for own in by_case)
    rates = []
    for k in range(1, min(HIGHEST_K, max((total for _, total in counts), default=0)) + 1):
        enough = {pair: cases for pair, cases in counts.items() if pair[1] >= k}
        at_k, hat_k = (fmean([one(*pair, k) for pair in enough], [*enough.values()]) for one in (pass_at_k, pass_hat_k))
        rates.append(RepeatRate(k=k, cases=sum(enough.values()), pass_at_k=at_k, pass_hat_k=hat_k))
    return tuple(rates)


def retries(outcomes: Outcomes) -> Retries | None:
    counted, others = sum(one.retried for one in outcomes), Counter(one.retry_passed for one in outcomes)
    if not (counted or others[True] or others[False]):
        return None
    return Retries(
        counted=counted,
        uncounted=others[True] + others[False],
        rescued=others[True],
        first_try_rate=rate_by(outcomes, lambda one: one.accepted_at_once).rate,
        after_retry_rate=rate_by(outcomes, lambda one: one.retry_passed or one.accepted).rate,
    )


def _fields(outcome: Outcome) -> dict[str, bool]:
    verdict = outcome.verdict
    return {name: right for check in verdict.results for name, right in check.fields.items()} if verdict else {}


def expected_fields(outcomes: Iterable[Outcome]) -> dict[str, dict[str, bool]]:
    """By case, every field that a check named, each marked wrong: the verdict on an answer that could not be read."""
    expected: dict[str, dict[str, bool]] = defaultdict(dict)
    for one in outcomes:
        if fields := _fields(one):
            expected[one.case.name].update(dict.fromkeys(fields, False))
    return dict(expected)


def field_accuracy(scored: Outcomes, expected: Mapping[str, dict[str, bool]], veil: Veil) -> dict[str, FieldAccuracy]:
    found = defaultdict(list)
    for one in scored if expected else ():
        for name, right in (_fields(one) or expected.get(one.case.name, {})).items():
            found[veil("field", name)].append(right)
    return {name: FieldAccuracy(checked=len(own), right=sum(own)) for name, own in found.items()}


def _calls(outcome: Outcome) -> list[CallResult]:
    """Where the lane gave no whole answer, every expected call is missing."""
    if verdict := outcome.verdict:
        return [call for check in verdict.results for call in check.calls]
    expected = (tool for check in outcome.case.checks for tool in check.expected_tools or ())
    return [CallResult(tool=tool, outcome="missing") for tool in expected]


def tool_accuracy(scored: Outcomes, veil: Veil) -> dict[str, ToolAccuracy]:
    """The tool with the most calls comes first."""
    by_tool, found = grouped((call for one in scored for call in _calls(one)), lambda call: call.tool), {}
    for tool, calls in sorted(by_tool.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        counts = Counter(call.outcome for call in calls)
        found[veil("tool", tool)] = ToolAccuracy(
            checked=len(calls) - counts["unexpected"],
            right=counts["right"],
            wrong_arguments=counts["wrong_arguments"],
            invalid=counts["invalid"],
            missing=counts["missing"],
            unexpected=counts["unexpected"],
            arguments=dict(Counter(veil("argument", name) for call in calls for name in call.arguments).most_common()),
        )
    return found


def mean_scores(scored: Outcomes) -> dict[str, float]:
    """By check. An answer that could not be checked, such as one that was cut off, has no score."""
    pairs = grouped((pair for one in scored for pair in check_scores(one).items()), lambda pair: pair[0])
    return {name: fmean(score for _, score in own) for name, own in pairs.items()}


def failure_counts(outcomes: Outcomes, veil: Veil) -> tuple[FailureCount, ...]:
    """The most frequent first. An error that holds up a retry stands beside the failed first try."""
    groups: dict[tuple[str, str], Counter[Failure]] = defaultdict(Counter)
    for failure in (failure for one in outcomes for failure in (one.failure, one.held_up) if failure):
        groups[failure.layer, failure.detail][failure] += 1
    counts = []
    for failures in sorted(groups.values(), key=Counter.total, reverse=True):
        usual = failures.most_common(1)[0][0]
        counts.append(
            FailureCount(
                layer=usual.layer,
                detail=usual.detail,
                count=failures.total(),
                message="" if usual.layer == "model" else veil.text(usual.message),
                next_step=usual.next_step if veil.with_text else None,
            )
        )
    return tuple(counts)


def timing(outcomes: Outcomes) -> Timing:
    scored = [one for one in outcomes if one.scored]
    calls = [call for one in scored for call in one.calls]
    durations = [run.duration_s for one in outcomes if (run := one.result.run).duration_s is not None]
    times = [attempt.started_at for one in outcomes for attempt in one.result.run.attempts]
    return Timing(
        total_s=sum(filter(None, durations)) if durations else None,
        latency_s=spread(one.duration_s for one in scored),
        first_token_s=spread(call.reply.first_token_s for call in calls),
        concurrency=tuple(sorted({call.concurrency for call in calls if call.evidence != "manual"})),
        first_at=min(times, default=None),
        last_at=max(times, default=None),
    )


def judge_tally(outcomes: Outcomes, veil: Veil) -> JudgeTally | None:
    if not (records := [one.result.judge for one in outcomes if one.result.judge.status != "not_requested"]):
        return None
    statuses, scores = Counter(record.status for record in records), defaultdict(list)
    for score in (score for record in records if record.status == "judged" for score in record.scores):
        scores[veil("criterion", score.criterion), score.minimum, score.maximum].append(score.score)
    scales = Counter(name for name, *_ in scores)
    pairwise = [record.head_to_head for record in records if record.head_to_head]
    winners, flips = Counter(pair.winner for pair in pairwise), sum(pair.flipped for pair in pairwise)
    charges = [record.charge for record in records if record.charge.sources]
    known = sum(charge.known_usd for charge in charges)
    return JudgeTally(
        judged=statuses["judged"],
        refused=statuses["refused"],
        errors=statuses["judge_error"],
        mean_scores={
            name if scales[name] == 1 else f"{name} ({low} to {high})": fmean(own)
            for (name, low, high), own in scores.items()
        },
        mean_share=mean(map(judge_share, outcomes)),
        wins=winners["candidate"],
        losses=winners["baseline"],
        ties=winners["tie"],
        flips=flips,
        flip_rate=flips / len(pairwise) if pairwise else None,
        charge_usd=known if charges and all(charge.usd is not None for charge in charges) else None,
        known_charge_usd=known,
    )


def agreements(outcomes: Iterable[Outcome], veil: Veil) -> tuple[Agreement, ...]:
    """An answer that several lanes gave counts once."""
    pairs: dict[tuple[Between, str, str], list[tuple[bool | None, bool | None]]] = defaultdict(list)
    for one in {(one.case.name, one.digest): one for one in outcomes if one.marks}.values():
        judge = one.result.judge
        if one.case.is_proved_by_checks:
            pairs["checks_and_human", "checks", "people"].append((one.passed, majority(one.marks)))
        if judge.status == "judged" and judge.acceptable is not None:
            pairs["judge_and_human", "judge", "people"].append((judge.acceptable, majority(one.marks)))
        for first, second in combinations(sorted(one.marks, key=lambda mark: mark.reviewer), 2):
            names = veil("reviewer", first.reviewer), veil("reviewer", second.reviewer)
            pairs["reviewers", *names].append((first.accepted, second.accepted))
    return tuple(
        Agreement(
            between=between,
            raters=(first, second),
            answers=len(verdicts),
            agreed=sum(one == other for one, other in verdicts),
            kappa=kappa(verdicts),
        )
        for (between, first, second), verdicts in sorted(pairs.items())
    )
