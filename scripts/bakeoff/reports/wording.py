"""A summary's figures in plain words, the same in every report. Templates know this module as `wording`."""

from bakeoff.scoring.summary import Cost, CostComparison, Difference, Rate, RateVerdict
from bakeoff.words import counted, listed, percent, points, seconds, signed, usd

__all__ = ["counted", "listed", "percent", "points", "seconds", "signed", "usd"]  # passed on to the templates

VERDICTS: dict[RateVerdict, str] = {
    "better": "better",
    "within_margin": "good enough",
    "worse": "worse",
    "undecided": "too close to call",
}


def rate_range(rate: Rate) -> str:
    return f"{rate.interval[0]:.0%} to {rate.interval[1]:.0%}" if rate.interval else "n/a"


def per_accepted(cost: Cost) -> str:
    if cost.per_accepted is None:
        return "unknown" if cost.basis == "unknown" else "none accepted"
    return f"{'at least ' if cost.basis == 'lower_bound' else ''}{usd(cost.per_accepted.total)}"


def _gap(share: float) -> str:
    return "level" if signed(share) == "0" else f"{points(share)} {'ahead' if share > 0 else 'behind'}"


def plain_difference(found: Difference, candidate: str, baseline: str, margin: float) -> str:
    if found.interval is None:
        return f"{candidate} and {baseline} have no scored case in common."
    low, high = found.interval
    allowed = f"the {points(margin)} that you allow"
    conclusion = {
        "better": "Even at worst it is ahead, so it is better.",
        "within_margin": f"Even at worst it is behind by less than {allowed}, so it is good enough.",
        "worse": f"Even at best it is behind, and it may be behind by more than {allowed}, so it is worse.",
        "undecided": f"It may be as good, or behind by more than {allowed}, so it is too close to call.",
    }
    return (
        f"On {counted(found.cases, 'case')}, {percent(found.candidate_rate)} of the results of {candidate} were "
        f"accepted, against {percent(found.baseline_rate)} for {baseline}. Some of that is the luck of which cases "
        f"were picked. Over all work like this, {candidate} is probably between {_gap(low)} and {_gap(high)} "
        f"(a point is one result in a hundred). {conclusion[found.verdict]}"
    )


def more_cases(found: Difference) -> str | None:
    if found.verdict != "undecided" or found.interval is None:
        return None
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
