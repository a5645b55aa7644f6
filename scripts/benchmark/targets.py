"""bakeoff's speed targets, and whether the figures meet them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from benchmark.tools import IN_FLIGHT, Bakeoff, Inspect, Promptfoo
from benchmark.workloads import DELAY_S, LIMITED_DELAY_S, RATE_LIMIT, WIDE_IN_FLIGHT, Figures, Sizes

Finding = tuple[str, bool]  # what was measured, and whether it meets the target


@dataclass(frozen=True)
class Target:
    """A speed target, and whether the figures meet it."""

    work: str
    wanted: str
    measured: str = ""
    met: bool | None = None  # null when a run that it needs was left out


class _NotMeasured(Exception):
    """A target needs a figure that this run did not take."""


@dataclass(frozen=True)
class _Findings:
    """Holds the figures against each kind of target."""

    figures: Figures

    def wall(self, row: str, tool: str = Bakeoff.name) -> float:
        if (row, tool) not in self.figures:
            raise _NotMeasured
        return median(sample.reading.wall_s for sample in self.figures[row, tool])

    def against(self, row: str, other_s: float, other: str, most: float) -> Finding:
        ratio = self.wall(row) / other_s
        return f"{ratio:.2f} × {other} ({self.wall(row):.2f} s against {other_s:.2f} s)", ratio <= most

    def against_peers(self, row: str, most: float) -> Finding:
        """It takes both peers to know the faster one."""
        seconds, peer = min((self.wall(row, peer), peer) for peer in (Promptfoo.name, Inspect.name))
        return self.against(row, seconds, peer, most)

    def edited(self) -> Finding:
        ratio = self.wall("edited") / self.wall("first")
        calls = max(sample.counts.calls for sample in self.figures["edited", Bakeoff.name])
        return f"{calls:,} calls, {ratio:.2f} × the first run", calls == 0 and ratio < 0.5

    def limited(self, cells: int) -> Finding:
        measured, in_time = self.against("limited", RATE_LIMIT.least_s(cells, LIMITED_DELAY_S), "the limit", 1.1)
        requests = median(sample.counts.requests for sample in self.figures["limited", Bakeoff.name])
        return f"{measured}, {requests:,.0f} requests", in_time and requests <= 1.5 * cells

    def linear(self) -> Finding:
        ratio = self.wall("large") / self.wall("instant")
        peak = median(sample.reading.peak_mib for sample in self.figures["large", Bakeoff.name])
        return f"{ratio:.1f} × the time, {peak:.0f} MiB", ratio <= 11 and peak < 500

    def latency(self) -> Finding:
        samples = self.figures.get(("first", Bakeoff.name), [])
        pairs = [(s.recorded_s, s.counts.held_s) for s in samples if s.recorded_s is not None and s.counts.held_s]
        if not pairs:
            raise _NotMeasured
        recorded, truth = (median(column) for column in zip(*pairs, strict=True))
        excess = recorded / truth - 1
        return f"{excess:+.1%} ({recorded:.3f} s against {truth:.3f} s)", abs(excess) <= 0.1

    def under(self, row: str, seconds: float) -> Finding:
        return f"{self.wall(row):.2f} s", self.wall(row) < seconds


def _target(work: str, wanted: str, find: Callable[[], Finding]) -> Target:
    try:
        return Target(work, wanted, *find())
    except _NotMeasured:
        return Target(work, wanted)


def targets(figures: Figures, sizes: Sizes) -> list[Target]:
    found, title = _Findings(figures), sizes.titles
    limit = math.ceil(sizes.cells / IN_FLIGHT) * DELAY_S
    wide_limit = math.ceil(sizes.wide / WIDE_IN_FLIGHT) * DELAY_S
    return [
        _target(title["first"], "At most 0.6 × the faster peer", lambda: found.against_peers("first", 0.6)),
        _target(title["first"], "Aim: 1.1 × the limit", lambda: found.against("first", limit, "the limit", 1.1)),
        _target(title["unchanged"], "At most 0.6 × the faster peer", lambda: found.against_peers("unchanged", 0.6)),
        _target(title["small"], "No slower than the faster peer", lambda: found.against_peers("small", 1)),
        _target(
            title["limited"], "At most 1.1 × the limit, and 1.5 requests a cell", lambda: found.limited(sizes.limited)
        ),
        _target(title["wide"], "At most 0.6 × the faster peer", lambda: found.against_peers("wide", 0.6)),
        _target(title["wide"], "Aim: 2 × the limit", lambda: found.against("wide", wide_limit, "the limit", 2)),
        _target(title["edited"], "No calls, under half the first run", found.edited),
        _target(f"{sizes.large:,} cells against {sizes.cells:,}", "At most 11 × the time, under 500 MiB", found.linear),
        _target("Latency recorded at full load", "Median within 10% of the truth", found.latency),
        _target(title["help"], "Under 0.3 s", lambda: found.under("help", 0.3)),
        _target(title["plan"], "Under 3 s", lambda: found.under("plan", 3)),
        _target(title["scoreboard"], "Under 3 s", lambda: found.under("scoreboard", 3)),
    ]
