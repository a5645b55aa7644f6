"""A summary's figures in plain words, the same in every report. Templates know this module as `wording`."""

from typing import NamedTuple

from bakeoff.scoring.ranking import Trust, unranked_lanes
from bakeoff.scoring.statistics import verdict
from bakeoff.scoring.summary import (
    CalibratedDifference,
    CalibratedRate,
    Cost,
    CostComparison,
    Deciding,
    Difference,
    Interval,
    Production,
    Rate,
    RateVerdict,
)
from bakeoff.store.results import Results
from bakeoff.words import counted, listed, percent, points, seconds, signed, usd

__all__ = ["counted", "listed", "percent", "points", "seconds", "signed", "usd"]  # passed on to the templates

VERDICTS: dict[RateVerdict, str] = {
    "better": "better",
    "within_margin": "good enough",
    "worse": "worse",
    "undecided": "too close to call",
}


class Finding(NamedTuple):
    """What was found at a gate, and what could change that if the gate is missing."""

    detail: str
    next_step: str | None = None
    problem: str | None = None  # where the gate's usual words for what is wrong would mislead


def rate_range(rate: Rate | Production | CalibratedRate) -> str:
    return f"{rate.interval[0]:.0%} to {rate.interval[1]:.0%}" if rate.interval else "n/a"


def per_accepted(cost: Cost) -> str:
    if cost.per_accepted is None:
        return "unknown" if cost.basis == "unknown" else "none accepted"
    return f"{'at least ' if cost.basis == 'lower_bound' else ''}{usd(cost.per_accepted.total)}"


def monthly_dollars(amount: float | None) -> str:
    """An estimate is not given to the cent, unless it is small."""
    if amount is not None and amount < 0:
        return f"-{monthly_dollars(-amount)}"
    return usd(amount) if amount is None or amount < 100 else f"${amount:,.0f}"


def _gap(share: float) -> str:
    return "level" if signed(share) == "0" else f"{points(share)} {'ahead' if share > 0 else 'behind'}"


def gap_range(interval: Interval) -> str:
    near, far = sorted(interval, key=abs)
    if near * far > 0 and signed(near) != "0":
        return f"between {points(near).split()[0]} and {_gap(far)}"
    return f"between {_gap(interval[0])} and {_gap(interval[1])}"


def cases_in_groups(cases: int, groups: int | None) -> str:
    return counted(cases, "case") + (f" in {counted(groups, 'group')}" if groups else "")


def sample_size(found: CalibratedDifference | CalibratedRate) -> str:
    return cases_in_groups(found.reviewed_cases, found.reviewed_groups)


def accepted_word(found: Deciding | Production) -> str:
    """What the share is a share of, as in "80% accepted"."""
    if found.agreement != "none":
        return "in agreement" if found.agreement == "all" else "accepted or in agreement"
    return {"checks": "accepted", "judge": "accepted by the judge", "reviewers": "accepted by reviewers"}[found.basis]


def unchecked_results(count: int) -> str:
    return f"Nothing has checked {counted(count, 'result')} of the two lanes together"


def cost_unit(unchecked: int, some_checked: bool) -> str:
    """What a cost is divided by, where so many results are unchecked."""
    return "accepted result" if not unchecked else "answer that failed no check" if some_checked else "answer"


def unranked_reasons(trust: Trust) -> tuple[str, ...]:
    reasons = {
        f"another model answered {counted(trust.mismatches, 'time')}": trust.mismatches,
        f"the same model served {listed(trust.served_like)}": trust.served_like,
        "its answers are simulated": trust.simulated,
        trust.lane.unranked or "": trust.lane.unranked,
    }
    return tuple(reason for reason, applies in reasons.items() if applies)


def unranked_labels(results: Results) -> dict[str, str]:
    """By lane that gets no place: why, in words that fit a table's cell."""
    return {name: _unranked_label(trust) for name, trust in unranked_lanes(results).items()}


def _unranked_label(trust: Trust) -> str:
    if trust.simulated or trust.mismatches:
        return "simulated" if trust.simulated else "another model answered"
    return "the same model as another lane" if trust.served_like else "not on the sanctioned route"


def plain_difference(found: Deciding, candidate: str, baseline: str, margin: float) -> str:
    if found.unchecked:
        return f"{unchecked_results(found.unchecked)}, so there are no rates to compare."
    if found.interval is None:
        return f"{candidate} and {baseline} have no scored case in common."
    allowed = f"the {points(margin)} that you allow"
    conclusion = {
        "better": "Even at worst it is ahead, so it is better.",
        "within_margin": f"Even at worst it is behind by less than {allowed}, so it is good enough.",
        "worse": f"Even at best it is behind, and it may be behind by more than {allowed}, so it is worse.",
        "undecided": f"It may be as good, or behind by more than {allowed}, so it is too close to call.",
    }
    drawn = conclusion[found.verdict] if verdict(found.interval, margin) == found.verdict else ""
    cases, ours, theirs = cases_in_groups(found.cases, found.groups), found.candidate_rate, found.baseline_rate
    rates = f"{percent(ours)} of the results of {candidate} were {accepted_word(found)}"
    luck = "Some of that is the luck of which cases were picked."
    if found.estimated:
        rates = f"reviewers would accept about {percent(ours)} of the results of {candidate}"
        luck = "Both rates and the gap between them are each estimated from the sample, so they need not add up."
    return (
        f"On {cases}, {rates}, against {percent(theirs)} for {baseline}. {luck} "
        f"Over all work like this, {candidate} is probably "
        f"{gap_range(found.interval)} (a point is one result in a hundred). {drawn}"
    ).strip()


def more_cases(found: Difference) -> str:
    if found.more_cases is None:
        return "No number of cases like these would give a clear verdict; a wider margin would."
    price = "" if found.more_cases_usd is None else f", for about {usd(found.more_cases_usd)} in provider charges"
    more = counted(found.more_cases, "more case")
    return f"About {more} would give a clear verdict if the results stay like these{price}."


def break_even(costs: CostComparison, candidate: str, baseline: str) -> str | None:
    if costs.break_even_hourly_usd is None:
        return None
    below = costs.cheaper_below_break_even
    return (
        f"{below} is the cheaper lane while an hour of review and repair costs less than "
        f"{usd(costs.break_even_hourly_usd)}; above that, {baseline if below == candidate else candidate} is."
    )
