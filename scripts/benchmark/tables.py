"""The benchmark's output, as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median, median_high

from bakeoff.words import percent
from benchmark.bench import Sample
from benchmark.nine_models import SearchFigures
from benchmark.targets import Target
from benchmark.tools import IN_FLIGHT, MODELS, Tool
from benchmark.workloads import DELAY_S, FULL_SIZE, Figures, Sizes

_RESULTS = {True: "met", False: "**missed**", None: "not measured"}


def conditions(tools: Sequence[Tool], runs: int, load: float) -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1024**3
    lines = [
        *(f"{tool.name} {tool.version()}" for tool in tools),
        f"{len(os.sched_getaffinity(0))} cores of {named[1] if named else platform.machine()}, {memory:.0f} GiB, "
        f"Linux {platform.release()}, Python {platform.python_version()}; load average at the start {load:.1f}",
        f"{DELAY_S} s per call, {IN_FLIGHT} in flight, {len(MODELS)} models; runs per median: {runs}",
    ]
    return "\n".join(f"- {line}" for line in lines)


def figures_table(figures: Figures, sizes: Sizes) -> str:
    rows = [
        (title, tool, *_columns(samples))
        for wanted, title in sizes.titles.items()
        for (row, tool), samples in figures.items()
        if row == wanted
    ]
    return _table(("Work", "Tool", "Wall s", "Range s", "CPU s", "Peak MiB", "Requests", "Most in flight"), rows)


def _columns(samples: Sequence[Sample]) -> tuple[str, ...]:
    walls = [sample.reading.wall_s for sample in samples]
    return (
        f"{median(walls):.2f}",
        f"{min(walls):.2f}–{max(walls):.2f}",
        f"{median(sample.reading.cpu_s for sample in samples):.2f}",
        f"{median(sample.reading.peak_mib for sample in samples):.0f}",
        f"{median_high(sample.counts.requests for sample in samples):,}",
        str(max(sample.counts.most_in_flight for sample in samples)),
    )


def targets_table(targets: Sequence[Target], sizes: Sizes) -> str:
    rows = ((target.work, target.wanted, target.measured, _RESULTS[target.met]) for target in targets)
    caution = "" if sizes.cells == FULL_SIZE else f"The targets are set for --cells {FULL_SIZE}, not for this size.\n\n"
    return caution + _table(("Work", "Target", "Measured", "Result"), rows)


def search_table(found: SearchFigures) -> str:
    work, false = f"The search, in {len(found.orders)} orders", found.false_switches
    rows = [
        (work, f"{found.choice}, as the whole matrix, in 95%", percent(found.same), _RESULTS[found.same >= 0.95]),
        (work, "At most 25% of the candidates' cost", percent(found.share), _RESULTS[found.share <= 0.25]),
        (work, "No switch that the whole matrix would refuse", str(false), _RESULTS[not false]),
    ]
    return _table(("Work", "Target", "Measured", "Result"), rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
