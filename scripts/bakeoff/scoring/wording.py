"""Figures in plain words, the same in every report."""

import math
from collections.abc import Iterable

from bakeoff.scoring.summary import Cost, CostComparison, Difference, Rate, RateVerdict

VERDICTS: dict[RateVerdict, str] = {
    "better": "better",
    "within_margin": "good enough",
    "worse": "worse",
    "undecided": "too close to call",
}


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Iterable[str], most: int = 5, joiner: str = "and") -> str:
    items = list(words)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return f"{', '.join(items[:-1])} {joiner} {items[-1]}" if len(items) > 1 else "".join(items)


def _hundredths(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0")


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{_hundredths(share)}%"


def points(share: float) -> str:
    size = _hundredths(abs(share))
    return f"{size} point{'' if size == '1' else 's'}"


def signed(share: float) -> str:
    size = _hundredths(abs(share))
    return size if size == "0" else f"{'+' if share > 0 else '-'}{size}"


def rate_range(rate: Rate) -> str:
    return f"{rate.interval[0]:.0%} to {rate.interval[1]:.0%}" if rate.interval else "n/a"


def usd(amount: float | None) -> str:
    """Cents, or three significant digits below ten cents."""
    if amount is None:
        return "unknown"
    decimals = 2 - math.floor(math.log10(amount)) if 0 < amount < 0.1 else 2
    whole, fraction = f"{amount:,.{decimals}f}".split(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def seconds(duration: float | None) -> str:
    if duration is None:
        return "n/a"
    return f"{duration:.2f} s" if duration < 1 else f"{duration:.1f} s" if duration < 100 else f"{duration:,.0f} s"


def per_accepted(cost: Cost) -> str:
    if cost.per_accepted is None:
        return "unknown" if cost.basis == "unknown" else "none accepted"
    return f"{'at least ' if cost.basis == 'lower_bound' else ''}{usd(cost.per_accepted.total)}"


def _gap(share: float) -> str:
    return "level" if _hundredths(abs(share)) == "0" else f"{points(share)} {'ahead' if share > 0 else 'behind'}"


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
