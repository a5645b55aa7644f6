"""Where the summary's figures go in each picture. Positions are percentages, so it fits any width."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import get_args

from bakeoff.decision.summary import Summary
from bakeoff.reports.tables import is_tested, per_accepted, rate_text, title_of
from bakeoff.scoring.lane_summary import LaneSummary
from bakeoff.scoring.outcomes import LEFT
from bakeoff.scoring.statistics import Interval, RateVerdict
from bakeoff.store.records import Layer
from bakeoff.words import percent, seconds, signed, usd

VERDICTS: dict[RateVerdict, str] = {
    "better": "better",
    "within_margin": "good enough",
    "worse": "worse",
    "undecided": "not settled",
}
COST_PARTS = {"provider": "provider", "tools": "tools", "human": "repairs"}
LAYERS = ("model", *(layer for layer in get_args(Layer) if layer != "model"))


@dataclass(frozen=True)
class Scale:
    """An axis of a plot."""

    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]  # position and label

    @classmethod
    def over(
        cls, low: float, high: float, label: Callable[[float], str], least_step: float = 0, most_steps: int = 5
    ) -> "Scale":
        """Covers the range in a few round steps."""
        span = high - low or 1
        power = 10 ** math.floor(math.log10(span / most_steps))
        step = max(
            least_step, next(size * power for size in (1, 2, 5, 10) if span <= 1.0002 * most_steps * size * power)
        )
        first, last = math.floor(low / step + 1e-9), math.ceil((low + span) / step - 1e-9)
        ticks = ((round(100 * (n - first) / (last - first), 2), label(n * step)) for n in range(first, last + 1))
        return cls(first * step, last * step, tuple(ticks))

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


@dataclass(frozen=True)
class Range:
    """A dot on a line."""

    series: str
    at: float
    start: float
    end: float

    @classmethod
    def on(cls, scale: Scale, series: str, value: float, interval: Interval) -> "Range":
        return cls(series, scale.at(value), scale.at(interval[0]), scale.at(interval[1]))


@dataclass(frozen=True)
class Segment:
    """One part of a stacked bar."""

    series: str
    start: float
    width: float


@dataclass(frozen=True)
class Row:
    """`figure` and `detail` say in words all that the marks show."""

    lane: str
    figure: str
    detail: str = ""
    ranges: tuple[Range, ...] = ()
    segments: tuple[Segment, ...] = ()


@dataclass(frozen=True)
class Plot:
    """Rows of ranges or bars on one axis."""

    scale: Scale
    rows: list[Row]


@dataclass(frozen=True)
class Point:
    """One mark of a scatter plot."""

    number: int  # of its row in the table of lanes
    lane: str
    kind: str  # chosen, baseline, unranked or nothing
    text: str
    x: float
    y: float  # from the top
    top: float
    bottom: float


@dataclass(frozen=True)
class Scatter:
    """A plot with two axes."""

    across: Scale
    up: Scale
    points: list[Point]


@dataclass(frozen=True)
class Pictures:
    """One with nothing to show is null."""

    quality_against_cost: Scatter | None
    rates: Plot | None
    differences: Plot | None
    costs: Plot | None
    latency: Plot | None
    failures: Plot | None


SHARES = Scale.over(0, 1, percent)


def _stacked(scale: Scale, amounts: Mapping[str, float]) -> tuple[Segment, ...]:
    segments, start = [], 0.0
    for series, amount in amounts.items():
        if amount:
            segments.append(Segment(series, scale.at(start), scale.at(amount)))
            start += amount
    return tuple(segments)


def _dollars(amount: float) -> str:
    return usd(amount) if amount else "$0"


def pictures_of(summary: Summary) -> Pictures:
    if not is_tested(summary):
        return Pictures(None, None, None, None, _latency(summary), _failures(summary))
    rated = _quality_against_cost(summary), _rates(summary), _differences(summary), _costs(summary)
    return Pictures(*rated, _latency(summary), _failures(summary))


def _rates(summary: Summary) -> Plot:
    rows = []
    for name, found in summary.contenders.items():
        marks = (
            (Range.on(SHARES, "eventual", found.rate, found.interval),)
            if found.rate is not None and found.interval
            else ()
        )
        rows.append(Row(title_of(summary, name), rate_text(found) if found.scored else "nothing scored", ranges=marks))
    return Plot(SHARES, rows)


def _differences(summary: Summary) -> Plot | None:
    verdicts = summary.verdicts if summary.recommendation else {}
    if not (ends := [end for one in verdicts.values() for end in one.deciding.interval or ()]):
        return None
    reach = 1.2 * summary.margin
    scale, rows = Scale.over(min(-reach, *ends), max(reach / 2, *ends), signed), []
    for name, verdict in verdicts.items():
        found, title = verdict.deciding, title_of(summary, name)
        if found.difference is None or found.interval is None:
            rows.append(Row(title, "not checked" if found.cases else "no case in common"))
            continue
        word = "no decision" if verdict.decision == "no_decision" else VERDICTS[found.verdict]
        figure = f"{signed(found.difference)} ({' to '.join(map(signed, found.interval))}): {word}"
        rows.append(Row(title, figure, ranges=(Range.on(scale, "eventual", found.difference, found.interval),)))
    return Plot(scale, rows)


def _costs(summary: Summary) -> Plot | None:
    by_lane = {title_of(summary, name): found.cost for name, found in summary.contenders.items()}
    totals = [cost.per_accepted.total for cost in by_lane.values() if cost.per_accepted]
    if not totals:
        return None
    scale, rows = Scale.over(0, max(totals), _dollars), []
    for name, cost in by_lane.items():
        split = cost.per_accepted
        parts = {part: getattr(split, part) for part in COST_PARTS} if split else {}
        detail = " + ".join(f"{usd(amount)} {COST_PARTS[part]}" for part, amount in parts.items() if amount)
        rows.append(Row(name, per_accepted(cost), detail, segments=_stacked(scale, parts)))
    return Plot(scale, rows)


def _kind(summary: Summary, name: str) -> str:
    if name in summary.lanes and not summary.lanes[name].ranked:
        return "unranked"
    is_chosen = summary.recommendation is not None and summary.recommendation.choice == name
    return "baseline" if name == summary.baseline else "chosen" if is_chosen else ""


def _quality_against_cost(summary: Summary) -> Scatter | None:
    known = [
        (number, name, found.cost, found.cost.per_accepted.total, found.rate, found.interval)
        for number, (name, found) in enumerate(summary.contenders.items(), 1)
        if found.cost.per_accepted and found.rate is not None and found.interval
    ]
    if not known:
        return None
    across = Scale.over(0, 1.05 * max(total for *_, total, _, _ in known), _dollars, most_steps=3)
    up = Scale.over(min(0.95, *(low for *_, (low, _) in known)), 1, percent)
    points = [
        Point(
            number,
            title_of(summary, name),
            _kind(summary, name),
            f"{percent(rate)} at {per_accepted(cost)}",
            across.at(total),
            *(round(100 - up.at(share), 2) for share in (rate, high, low)),
        )
        for number, name, cost, total, rate, (low, high) in known
    ]
    return Scatter(across, up, points)


def _latency(summary: Summary) -> Plot | None:
    slow = [spread.p90 for lane in summary.lanes.values() if (spread := lane.timing.latency_s)]
    if not slow:
        return None
    scale, rows = Scale.over(0, max(slow), lambda duration: f"{duration:g} s"), []
    for lane in summary.lanes.values():
        if not (spread := lane.timing.latency_s):
            rows.append(Row(lane.title, "not timed"))
            continue
        detail = f"fastest {seconds(spread.minimum)}, 9 in 10 within {seconds(spread.p90)}, "
        detail += f"slowest {seconds(spread.maximum)}"
        if first_token := lane.timing.first_token_s:
            detail += f"; first token after {seconds(first_token.median)}"
        mark = Range.on(scale, "eventual", spread.median, (spread.minimum, spread.p90))
        rows.append(Row(lane.title, f"median {seconds(spread.median)}", detail, (mark,)))
    return Plot(scale, rows)


def _by_layer(lane: LaneSummary) -> dict[str, int]:
    return {
        layer: sum(one.count for one in lane.failures if one.layer == layer and one.detail != LEFT) for layer in LAYERS
    }


def _failures(summary: Summary) -> Plot | None:
    counts = {name: _by_layer(lane) for name, lane in summary.lanes.items()}
    if not (most := max(sum(layers.values()) for layers in counts.values())):
        return None
    scale, rows = Scale.over(0, most, lambda count: f"{count:,.0f}", least_step=1), []
    for name, lane in summary.lanes.items():
        detail = "; ".join(
            f"{layer}: {', '.join(f'{f.count:,} {f.detail}' for f in lane.failures if f.layer == layer)}"
            for layer, count in counts[name].items()
            if count
        )
        figure = f"{sum(counts[name].values()):,} of {lane.cells:,}"
        rows.append(Row(lane.title, figure, detail.replace("_", " "), segments=_stacked(scale, counts[name])))
    return Plot(scale, rows)
