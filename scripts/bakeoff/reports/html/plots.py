"""Where the summary's figures go in each plot. Positions are percentages, so a plot fits any width."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import get_args

from bakeoff.reports.choice_passages import contenders, figures_of, results_of
from bakeoff.reports.lane_table import checks_decide, rate_in_words
from bakeoff.reports.wording import VERDICTS, per_accepted
from bakeoff.scoring.summary import Difference, Interval, LaneSummary, Summary
from bakeoff.store.records import Layer
from bakeoff.words import percent, seconds, signed, usd

COST_PARTS = {"provider": "provider", "tools": "tools", "human": "human time"}
LAYERS = ("model", *(layer for layer in get_args(Layer) if layer != "model"))


@dataclass(frozen=True)
class Scale:
    """An axis of a plot."""

    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]  # position and label

    @classmethod
    def over(cls, low: float, high: float, label: Callable[[float], str], least_step: float = 0) -> "Scale":
        """Covers the range in a few round steps."""
        span = high - low or 1
        power = 10 ** math.floor(math.log10(span / 5))
        step = max(least_step, next(size * power for size in (1, 2, 5, 10) if span <= 5.001 * size * power))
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

    lane: str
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


def tries(summary: Summary) -> dict[str, str]:
    """The series of the plots of rates. First tries are left out where they would only repeat the other."""
    retried = any(lane.production.first_try_accepted != lane.production.accepted for lane in summary.lanes.values())
    return {"first": "first try", "eventual": "as delivered"} if retried and checks_decide(summary) else {}


def rates(summary: Summary) -> Plot:
    rows, both = [], bool(tries(summary))
    for name in contenders(summary):
        first = summary.lanes[name].first_try if both and name in summary.lanes else None
        deciding = figures_of(summary, name)
        ranges = tuple(
            Range.on(SHARES, series, found.rate, found.interval)
            for series, found in (("first", first), ("eventual", deciding))
            if found and found.rate is not None and found.interval
        )
        figure = (f"{percent(first.rate)} first try, " if first else "") + rate_in_words(deciding)
        rows.append(Row(name, figure if ranges else "nothing scored", ranges=ranges))
    return Plot(SHARES, rows)


def differences(summary: Summary) -> Plot | None:
    results = results_of(summary)
    pairs: dict[str, dict[str, Difference]] = {
        name: ({"first": versus.first_try} if tries(summary) else {}) | {"eventual": versus.deciding}
        for name, versus in results.items()
    }
    ends = [end for pair in pairs.values() for found in pair.values() for end in found.interval or ()]
    if not ends:
        return None
    reach = 1.2 * summary.margin
    scale = Scale.over(min(-reach, *ends), max(reach / 2, *ends), signed)
    rows = []
    for name, pair in pairs.items():
        ranges = tuple(
            Range.on(scale, series, found.difference, found.interval)
            for series, found in pair.items()
            if found.difference is not None and found.interval
        )
        found = pair["eventual"]
        figure = "not checked" if found.cases else "no case in common"
        if found.difference is not None and found.interval:
            undecidable = results[name].decision == "no_decision"
            verdict = "no decision" if undecidable else VERDICTS[found.verdict]
            figure = f"{signed(found.difference)} ({' to '.join(map(signed, found.interval))}): {verdict}"
        rows.append(Row(name, figure, ranges=ranges))
    return Plot(scale, rows)


def costs(summary: Summary) -> Plot | None:
    by_lane = {name: figures_of(summary, name).cost for name in contenders(summary)}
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


def acceptance_against_cost(summary: Summary) -> Scatter | None:
    known = [
        (name, found.cost, found.cost.per_accepted.total, found.rate, found.interval)
        for name in contenders(summary)
        if (found := figures_of(summary, name)).cost.per_accepted and found.rate is not None and found.interval
    ]
    if not known:
        return None
    across = Scale.over(0, 1.05 * max(total for _, _, total, _, _ in known), _dollars)
    up = Scale.over(min(0.95, *(low for *_, (low, _) in known)), 1, percent)
    points = [
        Point(
            name,
            f"{percent(rate)} at {per_accepted(cost)}",
            across.at(total),
            *(round(100 - up.at(share), 2) for share in (rate, high, low)),
        )
        for name, cost, total, rate, (low, high) in known
    ]
    return Scatter(across, up, points)


def latency(summary: Summary) -> Plot | None:
    slow = [spread.p90 for lane in summary.lanes.values() if (spread := lane.timing.latency_s)]
    if not slow:
        return None
    scale, rows = Scale.over(0, max(slow), lambda duration: f"{duration:g} s"), []
    for name, lane in summary.lanes.items():
        if not (spread := lane.timing.latency_s):
            rows.append(Row(name, "not timed"))
            continue
        detail = f"fastest {seconds(spread.minimum)}, 9 in 10 within {seconds(spread.p90)}, "
        detail += f"slowest {seconds(spread.maximum)}"
        if first_token := lane.timing.first_token_s:
            detail += f"; first token after {seconds(first_token.median)}"
        mark = Range.on(scale, "eventual", spread.median, (spread.minimum, spread.p90))
        rows.append(Row(name, f"median {seconds(spread.median)}", detail, (mark,)))
    return Plot(scale, rows)


def _by_layer(lane: LaneSummary) -> dict[str, int]:
    return {layer: sum(found.count for found in lane.failures if found.layer == layer) for layer in LAYERS}


def failures(summary: Summary) -> Plot | None:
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
        rows.append(Row(name, figure, detail.replace("_", " "), segments=_stacked(scale, counts[name])))
    return Plot(scale, rows)
