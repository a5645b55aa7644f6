"""Counts and rates over some cells of one lane. Repeats are averaged within their case first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import TypeVar

from bakeoff.scoring.criteria import means_by_name
from bakeoff.scoring.statistics import pass_at_k, pass_hat_k, spread
from bakeoff.scoring.summary import FailureCount, FieldAccuracy, JudgeTally, Rate, RepeatRate, Tally, Timing
from bakeoff.scoring.units import Values, rate_of, unit_means
from bakeoff.store.records import Failure, Mark, Verdict
from bakeoff.store.results import CellResult, RunRecord

T = TypeVar("T")
Cells = Sequence[CellResult]
Test = Callable[[CellResult], bool]

HIGHEST_K = 20


def is_scored(result: CellResult) -> bool:
    return result.run.status != "error"


def passed(result: CellResult) -> bool:
    return result.run.status == "pass"


def accepted(result: CellResult) -> bool:
    return result.accepted


def accepted_at_once(result: CellResult) -> bool:
    """Like `accepted`, for the first try."""
    human = majority(marks_on(result, 0))
    return is_scored(result) and (result.run.first_try if human is None else human)


def marks_on(result: CellResult, attempt: int) -> tuple[Mark, ...]:
    return result.marks.get(result.run.attempts[attempt].id, ()) if result.marks else ()


def majority(marks: Sequence[Mark]) -> bool | None:
    """The reviewers' verdict: null with no mark, and a tie rejects."""
    return 2 * sum(bool(mark.accepted) for mark in marks) > len(marks) if marks else None


def passed_as_delivered(run: RunRecord) -> bool:
    """Whether the answer that production would have delivered passed its checks."""
    return run.status == "pass" if run.delivered else run.first_try


def delivered_verdict(result: CellResult) -> Verdict | None:
    """Null where there was no answer to check."""
    return result.check.verdicts[result.run.delivered] if result.check.verdicts else None


def stopped_early(result: CellResult) -> bool:
    return result.run.failure is not None and result.run.failure.detail == "stopped_early"


def grouped(cells: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for result in cells:
        groups[key(result)].append(result)
    return dict(groups)


def _rate(scored: Cells, test: Test) -> Rate:
    return rate_of(unit_means((result.cell.case, test(result)) for result in scored).values())


def tally(cells: Cells) -> Tally:
    scored = list(filter(is_scored, cells))
    return Tally(
        cells=len(cells),
        scored=len(scored),
        errors=len(cells) - len(scored),
        cases=len({result.run.case for result in scored}),
        first_try_passes=sum(result.run.first_try for result in scored),
        passes=sum(map(passed, scored)),
        first_try_accepted=sum(map(accepted_at_once, scored)),
        accepted=sum(map(accepted, scored)),
        reviewed=sum(bool(result.final_marks) for result in scored),
        first_try=_rate(scored, accepted_at_once),
        eventual=_rate(scored, accepted),
        checks_only=_rate(scored, passed),
    )


def repeat_rates(verdicts: Values) -> tuple[RepeatRate, ...]:
    by_case = grouped(verdicts, lambda pair: pair[0].name).values()
    counts = [(sum(bool(value) for _, value in own), len(own)) for own in by_case]
    rates = []
    for k in range(1, min(HIGHEST_K, max((total for _, total in counts), default=0)) + 1):
        enough = [(met, total) for met, total in counts if total >= k]
        rates.append(
            RepeatRate(
                k=k,
                cases=len(enough),
                pass_at_k=fmean(pass_at_k(met, total, k) for met, total in enough),
                pass_hat_k=fmean(pass_hat_k(met, total, k) for met, total in enough),
            )
        )
    return tuple(rates)


def _fields(verdict: Verdict | None) -> dict[str, bool]:
    return {name: right for check in verdict.results for name, right in check.fields.items()} if verdict else {}


def expected_fields(cells: Cells) -> dict[str, dict[str, bool]]:
    """By case, every field that a check named, each marked wrong: the verdict on an answer that could not be read."""
    expected: dict[str, dict[str, bool]] = defaultdict(dict)
    for result in cells:
        for verdict in result.check.verdicts:
            expected[result.run.case].update(dict.fromkeys(_fields(verdict), False))
    return dict(expected)


def field_accuracy(cells: Cells, expected: Mapping[str, dict[str, bool]]) -> dict[str, FieldAccuracy]:
    first: dict[str, list[bool]] = defaultdict(list)
    last: dict[str, list[bool]] = defaultdict(list)
    for result in filter(is_scored, cells):
        verdicts = result.check.verdicts or (None,)
        for found, verdict in (first, verdicts[0]), (last, verdicts[-1]):
            for name, right in (_fields(verdict) or expected.get(result.run.case, {})).items():
                found[name].append(right)
    return {
        name: FieldAccuracy(
            checked=len(last[name]),
            right=sum(last[name]),
            first_try_checked=len(first[name]),
            first_try_right=sum(first[name]),
        )
        for name in first | last
    }


def mean_scores(cells: Cells) -> dict[str, float]:
    """By check. A delivered answer that could not be checked, such as one that was cut off, has no score."""
    scores = defaultdict(list)
    for result in filter(is_scored, cells):
        verdict = delivered_verdict(result)
        for check in verdict.results if verdict else ():
            if check.score is not None:
                scores[check.name].append(check.score)
    return {name: fmean(values) for name, values in scores.items()}


def failure_counts(cells: Cells) -> tuple[FailureCount, ...]:
    groups: dict[tuple[str, str], Counter[Failure]] = defaultdict(Counter)
    for result in cells:
        if failure := result.run.failure:
            groups[failure.layer, failure.detail][failure] += 1
    counts = []
    for failures in groups.values():
        usual = failures.most_common(1)[0][0]
        counts.append(
            FailureCount(
                layer=usual.layer,
                detail=usual.detail,
                count=failures.total(),
                message="" if usual.layer == "model" else usual.message,
                next_step=usual.next_step,
            )
        )
    return tuple(sorted(counts, key=lambda failure: -failure.count))


def timing(cells: Cells) -> Timing:
    scored = list(filter(is_scored, cells))
    attempts = [attempt for result in scored for attempt in result.run.attempts]
    durations = [result.run.duration_s for result in cells if result.run.duration_s is not None]
    times = [attempt.started_at for result in cells for attempt in result.run.attempts]
    return Timing(
        total_s=sum(durations) if durations else None,
        latency_s=spread(result.run.duration_s for result in scored if result.run.duration_s is not None),
        first_token_s=spread(a.reply.first_token_s for a in attempts if a.reply.first_token_s is not None),
        concurrency=tuple(sorted({a.concurrency for a in attempts if a.evidence != "manual"})),
        first_at=min(times, default=None),
        last_at=max(times, default=None),
    )


def judge_tally(cells: Cells) -> JudgeTally | None:
    records = [result.judge for result in cells if result.judge.status != "not_requested"]
    if not records:
        return None
    statuses = Counter(record.status for record in records)
    scores = [score for record in records if record.status == "judged" for score in record.scores]
    shares = [(s.score - s.minimum) / (s.maximum - s.minimum) for s in scores if s.maximum > s.minimum]
    pairwise = [record.head_to_head for record in records if record.head_to_head]
    winners = Counter(pair.winner for pair in pairwise)
    flips = sum(pair.flipped for pair in pairwise)
    charges = [record.charge for record in records if record.charge.sources]
    known = sum(charge.known_usd for charge in charges)
    return JudgeTally(
        judged=statuses["judged"],
        refused=statuses["refused"],
        errors=statuses["judge_error"],
        mean_scores=means_by_name(cells),
        mean_share=fmean(shares) if shares else None,
        wins=winners["candidate"],
        losses=winners["baseline"],
        ties=winners["tie"],
        flips=flips,
        flip_rate=flips / len(pairwise) if pairwise else None,
        charge_usd=known if charges and all(charge.usd is not None for charge in charges) else None,
        known_charge_usd=known,
    )
