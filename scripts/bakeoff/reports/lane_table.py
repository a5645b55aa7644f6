"""The table of lanes that every report shows: the delivered answers, by the verdicts that the decision rests on."""

import math
from collections.abc import Callable
from typing import NamedTuple

from bakeoff.reports.wording import accepted_word, per_accepted, rate_range
from bakeoff.scoring.summary import CalibratedRate, LaneSummary, Production, Share, Summary
from bakeoff.words import counted, listed, percent, seconds, usd


class Figure(NamedTuple):
    """A table's cell: a figure, and what it is made of."""

    text: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


def is_tested(summary: Summary) -> bool:
    """Whether a check, the judge or a person has said how good any answer is."""
    delivered = [lane.production for lane in summary.lanes.values()]
    return not any(one.unchecked for one in delivered) or any(one.rate is not None for one in delivered)


def reviewers_decide(summary: Summary) -> bool:
    """Whether some decision rests on a sample that is carried over to all cases."""
    return any(one.calibrated and one.deciding.basis == "reviewers" for one in summary.versus_baseline.values())


def checks_decide(summary: Summary) -> bool:
    """Whether the rates of all attempts, which know nothing of the judge or a sample, have the decision's basis."""
    delivered = (lane.production for lane in summary.lanes.values())
    return not reviewers_decide(summary) and all(one.basis != "judge" and not one.unchecked for one in delivered)


def deciding_figures(summary: Summary, name: str) -> Production | CalibratedRate:
    lane = summary.lanes[name]
    return lane.calibrated if lane.calibrated and reviewers_decide(summary) else lane.production


def accepted_title(summary: Summary) -> str:
    """What the lanes' counted results are, such as "Accepted by the judge"."""
    if not is_tested(summary):
        return "Answered"
    words = {accepted_word(lane.production) for lane in summary.lanes.values() if lane.production.rate is not None}
    return (words.pop() if len(words) == 1 else "accepted").capitalize()


def share_text(share: Share | Production) -> str:
    """Such as "3 of 6, 2 unchecked"."""
    checked = share.scored - share.unchecked
    parts = {f"{share.accepted:,} of {checked:,}": checked or not share.unchecked}
    parts[f"{share.unchecked:,} unchecked"] = share.unchecked
    return ", ".join(part for part, applies in parts.items() if applies)


def rate_text(summary: Summary, name: str) -> str:
    return rate_in_words(deciding_figures(summary, name))


def rate_in_words(found: Production | CalibratedRate) -> str:
    """Such as "80% accepted"."""
    if isinstance(found, CalibratedRate):
        return f"about {percent(found.rate)} accepted by reviewers"
    if found.rate is None and found.unchecked:
        return counted(found.unchecked, "unchecked answer")
    return f"{percent(found.rate)} {accepted_word(found)}"


def median_time(lane: LaneSummary) -> str:
    return seconds(lane.timing.latency_s.median if lane.timing.latency_s else None)


def _delivered(lane: LaneSummary) -> Figure:
    return _rate(lane, lane.production.rate, lane.production)


def _rate(lane: LaneSummary, rate: float | None, share: Share | Production) -> Figure:
    """With the count that it was made from: cases, where errors left some of them with fewer repeats."""
    if rate is None or share.unchecked or math.isclose(rate * share.scored, share.accepted):
        return Figure(percent(rate), share_text(share))
    return Figure(percent(rate), f"{round(rate * lane.cases, 1):,g} of {lane.cases:,} cases")


def _calibrated(lane: LaneSummary) -> Figure:
    found = lane.calibrated
    return Figure(percent(found.rate), rate_range(found)) if found else Figure("n/a", "no sample")


def _first_try(lane: LaneSummary) -> Figure:
    found = lane.production
    share = Share(accepted=found.first_try_accepted, scored=found.scored, unchecked=found.unchecked)
    return _rate(lane, found.first_try_rate, share)


def _per_answer(lane: LaneSummary) -> Figure:
    cost = lane.production.cost
    if cost.basis == "unknown" or not lane.scored:
        return Figure("unknown")
    return Figure(f"{'at least ' * (cost.basis != 'exact')}{usd(cost.spent.total / lane.scored)}")


def lane_columns(summary: Summary) -> dict[str, dict[str, Figure]]:
    """By title, then by lane. A column that would say nothing is left out."""
    lanes, tested = summary.lanes.values(), is_tested(summary)
    columns: dict[str, Callable[[LaneSummary], Figure]] = {}
    if reviewers_decide(summary):
        columns = {"Reviewers would accept": _calibrated, "Before calibration": _delivered}
    elif not tested:
        columns = {"Answered": lambda lane: Figure(f"{lane.passes:,} of {lane.scored:,}")}
    else:
        columns = {accepted_title(summary): _delivered}
        if any(lane.calibrated for lane in lanes):
            columns["Reviewers would accept"] = _calibrated
    if any(lane.production.first_try_accepted != lane.production.accepted for lane in lanes):
        columns["First try"] = _first_try
    columns["Errors"] = lambda lane: Figure(f"{lane.errors:,}")
    columns["Reviewed"] = lambda lane: Figure(f"{lane.production.reviewed:,}")
    columns["Median time"] = lambda lane: Figure(median_time(lane))
    table = {title: {name: cell(lane) for name, lane in summary.lanes.items()} for title, cell in columns.items()}
    if not tested:
        return table | {"Cost per answer": {name: _per_answer(lane) for name, lane in summary.lanes.items()}}
    costs = {name: Figure(per_accepted(deciding_figures(summary, name).cost)) for name in summary.lanes}
    return table | {"Cost per accepted": costs}


def how_to_read(summary: Summary) -> str:
    """What the table counts."""
    delivered = [lane.production for lane in summary.lanes.values()]
    otherwise = "it passed its checks"
    if any(one.basis == "judge" for one in delivered):
        otherwise += " or, where no check decides, the judge accepted it"
    counts = f"A result counts when a reviewer accepted it or, if nobody reviewed it, when {otherwise}."
    if not is_tested(summary):
        counts = "Nothing has checked these answers, so nobody knows how good they are."
    elif any(one.unchecked for one in delivered):
        counts += " Results that nothing has checked are left out of the rates."
    if any(lane.calibrated for lane in summary.lanes.values()):
        counts += " What reviewers would accept is estimated from a random sample, with its likely range."
    return f"{counts} An error is a fault that is not the model's, such as an outage, and counts neither way."


def retry_note(summary: Summary) -> str | None:
    """What the retries that do not count would have made of the rates."""
    if not any(lane.production.uncounted_retries for lane in summary.lanes.values()):
        return None
    note = "Retries that production could not have made are left out."
    if not (checks_decide(summary) and any(lane.rescued for lane in summary.lanes.values())):
        return note
    rates = (f"{percent(lane.eventual.rate)} for {name}" for name, lane in summary.lanes.items())
    return f"{note} With them, it would be {listed(rates, len(summary.lanes))}."
