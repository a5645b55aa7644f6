"""What every report says, built once. The renderers lay it out, and know no statistics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.decision.summary import Summary, Verdict
from bakeoff.reports.pictures import Pictures, pictures_of
from bakeoff.reports.races import RaceReport, race_tables
from bakeoff.reports.tables import Table, accepted_word, breakdowns, gate_table, lane_table, per_accepted, title_of
from bakeoff.scoring.breakdowns import Agreement, FailureCount, JudgeTally
from bakeoff.scoring.failure_groups import FailureGroup
from bakeoff.scoring.outcomes import LEFT
from bakeoff.words import counted, dollars, listed, one_line, percent, points, signed, usd

_MESSAGE_CHARACTERS = 400
_NOTHING_TO_DECIDE = {
    "bakeoff": "There is only one lane, so there is nothing to decide. Add a second lane to compare it with.",
    "race": "A race shows the answers side by side. To decide on a switch, run your own cases with checks.",
    "olympiad": "Medals go by check pass rate, then judge points, then latency, and ties share. Each takes a passed "
    "check or the judge's acceptance. The table counts them and draws no overall conclusion.",
}
_EFFECTS = {"helped": "helped", "hurt": "did harm", "none": "made no difference", "unclear": "made no clear difference"}


class Figure(NamedTuple):
    """One of the large figures."""

    label: str
    text: str
    detail: str


class Note(NamedTuple):
    """Something to know, and what to do about it."""

    text: str
    next_step: str | None = None
    quote: str | None = None

    def __str__(self) -> str:
        return " ".join(
            filter(None, [self.text, self.quote and f'It reads: "{one_line(self.quote)}".', self.next_step])
        )


class Reasons(NamedTuple):
    """The whole decision on one candidate."""

    name: str
    decision: str
    lines: Sequence[str]
    gates: Table


@dataclass(frozen=True, kw_only=True)
class Document:
    """In the order of reading. Whoever stops after the next step has the answer."""

    title: str
    subtitle: str
    note: str | None
    answer: str | None  # switch, keep or unknown; null where there is nothing to decide
    headline: str | None
    reason: str
    next_step: str | None
    paste: str | None  # lines for the config
    checklist: Sequence[str]
    figures: Sequence[Figure]
    tables: Sequence[Table]  # the lanes, or a race's standings
    remarks: Sequence[str]  # on those tables
    errors: Sequence[Note]
    warnings: Sequence[Note]
    named: str | None  # the candidate that the headline is about
    failures: Sequence[FailureGroup]  # its most frequent ones
    small_print: Sequence[str]
    pictures: Pictures
    details: Sequence[Table]
    reasons: Sequence[Reasons]


def document(summary: Summary, race: RaceReport | None = None) -> Document:
    found = summary.recommendation
    named = (found.nearest or found.choice) if found else None
    size = counted(summary.cases, "case"), counted(len(summary.lanes), "lane"), counted(summary.repeats, "repeat")
    leading, details = race_tables(race, summary) if race else ([], [])
    return Document(
        title=summary.name,
        subtitle=" × ".join(size[: 2 + (summary.repeats > 1)])
        + f", {summary.comparison}" * (len(summary.lanes) > 1 and not found),
        note=summary.note,
        answer=found.answer if found else None,
        headline=found.headline if found else None,
        reason=found.reason if found else _NOTHING_TO_DECIDE[summary.mode],
        next_step=found.next_step if found else None,
        paste=found.config if found else None,
        checklist=found.checklist if found else (),
        figures=_figures(summary, named) if named else (),
        tables=leading or [lane_table(summary)],
        remarks=[*(found.notes if found else ()), *_remarks(summary)],
        errors=list(error_notes(summary)),
        warnings=[Note(one.message, one.next_step, one.quote) for one in summary.warnings],
        named=named,
        failures=summary.lanes[named].failure_groups[:3] if named in summary.lanes and named else (),
        small_print=list(_small_print(summary, named)),
        pictures=pictures_of(summary),
        details=[*([lane_table(summary)] if leading else []), *details, *breakdowns(summary)],
        reasons=[
            _reasons(summary, name, verdict)
            for name, verdict in summary.verdicts.items()
            if found and not summary.recheck
        ],
    )


def _figures(summary: Summary, name: str) -> list[Figure]:
    if (found := summary.recheck) is None:
        return [_saving(summary, name), *_quality(summary, name)]
    bill = Figure("A request costs", usd(found.cost_usd), f"the decision promised {usd(found.promised_usd)}")
    if found.difference is None or found.interval is None:
        return [bill, Figure("Quality", "Not known", "nothing has checked the answers")]
    quality = Figure("Quality", _gap(found.difference).capitalize(), f"against {title_of(summary, summary.baseline)}")
    return [bill, quality, _how_sure(found.interval, found.allowed, is_worse=found.interval[1] < -found.allowed)]


def _saving(summary: Summary, name: str) -> Figure:
    ours, theirs = summary.contenders[name], summary.lanes[summary.baseline]
    verdict, saved = summary.verdicts[name], summary.verdicts[name].monthly_saving_usd
    label = (
        "Saving"
        if verdict.obstacle is None
        else "Saving, if it earns the work"
        if not verdict.obstacle.final
        else "It would save"
    )
    if saved is not None and verdict.cheaper is not None:
        bills = f"{dollars(ours.monthly_usd)} in place of {dollars(theirs.monthly_usd)}"
        return Figure(label if saved >= 0 else "Extra cost", f"{dollars(abs(saved))} a month", bills)
    if ours.cost.basis != "exact" or theirs.cost.basis != "exact" or not theirs.cost.per_result:
        return Figure(
            "Saving", "Not known", f"{per_accepted(ours.cost)} against {per_accepted(theirs.cost)} per accepted result"
        )
    share = 1 - (ours.cost.per_result or 0) / theirs.cost.per_result
    detail = f"{usd(ours.cost.per_result)} a result, in place of {usd(theirs.cost.per_result)}"
    return Figure(label if share >= 0 else "Extra cost", percent(abs(share)), detail)


def _gap(share: float) -> str:
    return "level" if signed(share) == "0" else f"{points(share)} {'ahead' if share > 0 else 'behind'}"


def _quality(summary: Summary, name: str) -> list[Figure]:
    """The lanes' own rates are given only where the gap is one less the other."""
    found, ours, theirs = summary.verdicts[name].deciding, summary.contenders[name], summary.lanes[summary.baseline]
    if found.difference is None or found.interval is None:
        why = f"{counted(found.unchecked, 'answer')} unchecked" if found.unchecked else "no case in common"
        return [Figure("Quality", "Not known", why), Figure("How sure", "Not at all", "")]
    detail = "by the reviewers" if found.basis == "reviewers" else f"on the {counted(found.cases, 'case')} that decide"
    if ours.rate is not None and theirs.rate is not None and abs(ours.rate - theirs.rate - found.difference) < 5e-4:
        detail = f"{percent(ours.rate)} {accepted_word(ours)}, against {percent(theirs.rate)}"
    quality = Figure("Quality", _gap(found.difference).capitalize(), detail)
    if found.verdict == "undecided" and found.interval[0] > -summary.margin:
        return [quality, Figure("How sure", "Not yet", "people have to confirm it" if ours.rate else "")]
    return [quality, _how_sure(found.interval, summary.margin, is_worse=found.verdict == "worse")]


def _how_sure(interval: tuple[float, float], margin: float, *, is_worse: bool) -> Figure:
    low, high = interval
    bound = f"at best {_gap(high)}" if is_worse else f"at worst {_gap(low)}"
    size = "95% sure" if is_worse or low > -margin else "Not yet"
    return Figure("How sure", size, f"{bound}; you allow {points(margin)} behind")


def _remarks(summary: Summary) -> Iterator[str]:
    found = summary.recommendation
    said = found.reason if found else ""
    for lane in summary.lanes.values():
        if not lane.ranked and f"{lane.title} is not ranked" not in said:
            yield f"{lane.title} is not ranked: {listed(lane.unranked_reasons)}."
    if not found and len(summary.lanes) > 1:
        yield summary.explanation
    for one in summary.variants:
        if one.measure is None or one.value is None or one.against_value is None:
            yield f"Nothing tells {one.lane} from {one.against}: that takes a check, a judge or a review."
            continue
        figures = f"the judge gives it {one.value:.3g} points, against {one.against_value:.3g}"
        if one.measure == "accepted":
            figures = f"{percent(one.value)} accepted, against {percent(one.against_value)}"
        yield f"{one.lane} {_EFFECTS[one.effect]}: {figures} for {one.against}."
    if summary.cases == 1 and any(one.measure for one in summary.variants):
        yield f"That is on one prompt{' and one answer each, so it may be luck' * (summary.repeats == 1)}."
    retries = {lane.title: lane.retries.rescued for lane in summary.lanes.values() if lane.retries}
    if rescued := listed(f"{count:,} of {name}" for name, count in retries.items() if count):
        yield f"Not counted, since production could not have made them: retries that mended {rescued}."


def error_notes(summary: Summary) -> Iterator[Note]:
    """What kept cells or verdicts from a result. Lanes with the same error share a note."""
    found = summary.recommendation
    errors: dict[tuple[str, str, str, str | None], dict[str, int]] = {}
    for lane in summary.lanes.values():
        for one in _with_stop_and_cause_as_one(lane.failures):
            is_said = one.detail == "budget" and found is not None and "the money ran out" in found.headline
            if one.layer != "model" and one.detail != LEFT and not is_said:
                errors.setdefault((one.layer, one.detail, one.message, one.next_step), {})[lane.title] = one.count
    for (layer, detail, message, next_step), counts in errors.items():
        what = f"{counted(sum(counts.values()), f'{layer} error')} ({detail})"
        text = f"{listed(counts)}: {what}: {one_line(message, _MESSAGE_CHARACTERS).rstrip('.')}."
        yield Note(text, None if found and next_step == found.next_step else next_step)
    if summary.judge and summary.judge.errors:
        yield Note(
            f"The judge gave no usable verdict on {counted(summary.judge.errors, 'answer')}.", "JUDGE.md says why."
        )


def _with_stop_and_cause_as_one(failures: Sequence[FailureCount]) -> Sequence[FailureCount]:
    """The message of a lane that was stopped ends in that of the error which stopped it."""
    for stop, cause in permutations(failures, 2):
        if stop.detail == "lane_stopped" and cause.message and stop.message.endswith(cause.message):
            both = replace(stop, detail=cause.detail, count=stop.count + cause.count)
            return [both if one is stop else one for one in failures if one is not cause]
    return failures


def _more_or_fewer(count: float) -> str:
    """To three digits, since it is an estimate from a sample."""
    return f"{abs(round(float(f'{count:.3g}'))):,} {'fewer' if round(count) < 0 else 'more'}"


def _small_print(summary: Summary, named: str | None) -> Iterator[str]:
    found, cost = summary.recommendation, summary.comparison_cost
    if (
        found
        and found.monthly_saving_interval
        and len(ends := dict.fromkeys(map(dollars, found.monthly_saving_interval))) > 1
    ):
        yield f"At {summary.volume_per_month:,.0f} results a month, the saving is probably {' to '.join(ends)}."
    if found and found.monthly_extra_failures is not None and found.monthly_extra_failures_interval:
        low, high = map(_more_or_fewer, found.monthly_extra_failures_interval)
        change = _more_or_fewer(found.monthly_extra_failures) if round(found.monthly_extra_failures) else "as many"
        yield f"Expect about {change} results a month that are not accepted (between {low} and {high})."
    yield from summary.price_notes
    if named:
        yield from summary.verdicts[named].rests_on
    if named and (versus := summary.versus_baseline.get(named)):
        lane = summary.lanes[named]
        is_named = lane.provider_or_plan not in ("unknown", "local")
        route = f"the {lane.harness} harness" + f" on {lane.provider_or_plan}" * is_named
        yield versus.explanation
        yield (
            f"This holds for {summary.job}, with {lane.model} through {route}. It is void after a change in the "
            "model, its route, the prompt, the checks, the prices or the work that comes in."
        )
    for lane in summary.lanes.values():
        if lane.plan_estimate_usd is not None:
            yield f"{lane.title} runs on a plan. At list prices its calls would cost {usd(lane.plan_estimate_usd)}."
    if cost.total_usd and not summary.recheck:  # which has also paid for its references
        parts = {"the judge": cost.judge_usd, "the simulated user": cost.user_usd}
        others = listed(f"{usd(amount)} for {who}" for who, amount in parts.items() if amount)
        total = f"{'at least ' * (not cost.exact)}{usd(cost.total_usd)}"
        yield f"This comparison cost {total} in provider charges{f', including {others}' * bool(others)}."
    if cost.review_minutes:
        yield f"Its review took {counted(max(1, round(cost.review_minutes)), 'minute')}, which no lane's cost holds."


def _reasons(summary: Summary, name: str, verdict: Verdict) -> Reasons:
    lines = [summary.policies[name].rule] if name in summary.policies else []
    if liking := verdict.preference:
        who = "Reviewers" if liking.basis == "reviewers" else "The judge"
        lines.append(f"{who}, side by side: {liking.wins:,} won, {liking.ties:,} tied, {liking.losses:,} lost.")
    if (rate := verdict.break_even_hourly_usd) is not None:
        lines.append(f"Both cost the same if an hour of repair costs {usd(rate)}.")
    title = title_of(summary, name)
    return Reasons(title, verdict.decision, [*lines, *verdict.rests_on], gate_table(title, verdict))


def judge_line(judge: JudgeTally) -> str:
    flips = "" if judge.flip_rate is None else f" {percent(judge.flip_rate)} of its head-to-head verdicts flipped."
    return (
        f"The judge scored {counted(judge.judged, 'answer')}, refused {judge.refused:,} and made "
        f"{counted(judge.errors, 'error')}; its own cost is {usd(judge.charge_usd)}.{flips}"
    )


def agreement_line(agreement: Agreement) -> str:
    who = {
        "checks_and_human": "The checks and the reviewers",
        "judge_and_human": "The judge and the reviewers",
        "reviewers": " and ".join(agreement.raters),
    }[agreement.between]
    kappa = "no kappa, since every verdict was the same" if agreement.kappa is None else f"kappa {agreement.kappa:.2f}"
    return f"{who} agreed on {agreement.agreed:,} of {counted(agreement.answers, 'answer')} ({kappa})."
