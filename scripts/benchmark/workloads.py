"""What is timed, and in which order."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from benchmark.bench import Bench, Sample, Trial
from benchmark.large_store import add_rounds
from benchmark.provider import JUDGE, RateLimit
from benchmark.tools import Bakeoff, OtherBakeoff, Tool

FULL_SIZE = 1000
DELAY_S = 0.2
RATE_LIMIT, LIMITED_DELAY_S, _LIMITED_IN_FLIGHT = RateLimit(per_second=5, burst=20), 0.5, 32
_ROUNDS = 100
WIDE_IN_FLIGHT = 128

Samples = Iterator[tuple[str, Sample]]  # each with the name of its row
Figures = dict[tuple[str, str], list[Sample]]  # by row and tool


@dataclass(frozen=True)
class Sizes:
    """The number of cells in each workload."""

    cells: int

    @property
    def small(self) -> int:
        return min(30, self.cells)

    @property
    def limited(self) -> int:
        return max(2, self.cells // 10 * 2)

    @property
    def wide(self) -> int:
        return 4 * self.cells

    @property
    def large(self) -> int:
        return 10 * self.cells

    @property
    def stored(self) -> int:
        return _ROUNDS * self.cells

    @property
    def titles(self) -> dict[str, str]:
        """By row, in the order of the table."""
        return {
            "first": f"{self.cells:,} cells, first run",
            "unchanged": "The same again, unchanged",
            "small": f"{self.small} cells, first run",
            "limited": f"{self.limited:,} cells under a rate limit",
            "wide": f"{self.wide:,} cells, {WIDE_IN_FLIGHT} in flight",
            "judged": f"{self.limited:,} cells with a judge",
            "judged_steps": "The same with a job for each step",
            "edited": f"Check edited, {self.cells:,} cells",
            "instant": f"{self.cells:,} cells, no latency",
            "large": f"{self.large:,} cells, no latency",
            "report": f"`bakeoff report`, {self.large:,} cells",
            "help": "`bakeoff --help`",
            "plan": f"`bakeoff plan`, {self.stored:,} attempts stored",
            "scoreboard": f"`bakeoff scoreboard`, {self.stored:,} attempts stored",
        }


def _main(bench: Bench, tool: Tool, sizes: Sizes, runs: int) -> Samples:
    with bench.trial(tool, sizes.cells, DELAY_S) as trial:
        first = trial.first_run()
        if isinstance(tool, Bakeoff):
            first = replace(first, recorded_s=median(row["duration_s"] for row in tool.rows(trial.job)))
        yield "first", first
        yield "unchanged", trial.run("unchanged")
        if isinstance(tool, Bakeoff):
            yield "edited", _edit_check(trial, tool)


def _edit_check(trial: Trial, tool: Bakeoff) -> Sample:
    def checks_digests() -> set[str]:
        files = tool.results(trial.job).glob("cells/**/check.json")
        return {verdict["checks_digest"] for file in files for verdict in json.loads(file.read_bytes())["verdicts"]}

    before = checks_digests()
    tool.write_check(trial.job, extract=r"code-\d+")
    sample = trial.run("edited")
    after = checks_digests()
    trial.require(bool(after) and after.isdisjoint(before), "did not apply the edited check to every cell")
    return sample


def _small(bench: Bench, tool: Tool, sizes: Sizes, runs: int) -> Samples:
    with bench.trial(tool, sizes.small, DELAY_S) as trial:
        yield "small", trial.first_run()


def _limited(bench: Bench, tool: Tool, sizes: Sizes, runs: int) -> Samples:
    with bench.trial(tool, sizes.limited, LIMITED_DELAY_S, _LIMITED_IN_FLIGHT, RATE_LIMIT) as trial:
        yield "limited", trial.first_run()


def _wide(bench: Bench, tool: Tool, sizes: Sizes, runs: int) -> Samples:
    with bench.trial(tool, sizes.wide, DELAY_S, WIDE_IN_FLIGHT) as trial:
        yield "wide", trial.first_run()


def _judged(bench: Bench, tool: Tool, sizes: Sizes, runs: int) -> Samples:
    assert isinstance(tool, Bakeoff)
    for row, settings in (("judged", {}), ("judged_steps", {"batch_above": sizes.limited})):
        with bench.trial(tool, sizes.limited, DELAY_S) as trial:
            tool.write_config(trial.job, judge={"model": JUDGE, **tool.route(trial.job)}, **settings)
            sample = trial.first_run()
            judged = sum(bool(cell["judge_scores"]) for cell in tool.rows(trial.job))
            trial.require(judged == sizes.limited, f"had only {judged} of {sizes.limited} cells judged")
            yield row, sample


def _scale(bench: Bench, tool: Tool, sizes: Sizes, runs: int) -> Samples:
    assert isinstance(tool, Bakeoff)
    for row, cells in (("instant", sizes.cells), ("large", sizes.large)):
        with bench.trial(tool, cells, 0) as trial:
            yield row, trial.first_run()
            if row == "large":
                yield "report", trial.time("report", tool.command("report"))


def _help(bench: Bench, tool: Tool, sizes: Sizes, runs: int) -> Samples:
    assert isinstance(tool, Bakeoff)
    with bench.trial(tool, sizes.small, 0) as trial:
        for _ in range(runs):
            yield "help", trial.time("help", tool.command("--help"))


def _store(bench: Bench, tool: Tool, sizes: Sizes, runs: int) -> Samples:
    assert isinstance(tool, Bakeoff)
    with bench.trial(tool, sizes.cells, 0) as trial:
        trial.first_run()
        add_rounds(trial.job.project, _ROUNDS - 1)
        plan, board = (
            json.loads(tool.output_of(trial.job, *tool.command(name, "--json"))) for name in ("plan", "scoreboard")
        )
        seen = sum(row["attempts"] for row in board)
        trial.require(seen == sizes.stored, f"shows {seen} of {sizes.stored} attempts on its scoreboard")
        trial.require(plan["reused"] == sizes.cells, f"plans to reuse {plan['reused']} of {sizes.cells} cells")
        for _ in range(runs):
            for name in ("plan", "scoreboard"):
                yield name, trial.time(name, tool.command(name))


@dataclass(frozen=True)
class Workload:
    """A group of the benchmark's rows that are measured together."""

    samples: Callable[[Bench, Tool, Sizes, int], Samples]
    with_peers: bool = False
    read_only: bool = False  # so one project serves all its runs, and `samples` makes them all

    def is_for(self, tool: str) -> bool:
        return self.with_peers or tool == Bakeoff.name or (tool == OtherBakeoff.name and not self.read_only)


WORKLOADS = {
    "main": Workload(_main, with_peers=True),
    "small": Workload(_small, with_peers=True),
    "limited": Workload(_limited, with_peers=True),
    "wide": Workload(_wide, with_peers=True),
    "judged": Workload(_judged),
    "scale": Workload(_scale),
    "help": Workload(_help, read_only=True),
    "store": Workload(_store, read_only=True),
}


def take_figures(bench: Bench, tools: Sequence[Tool], names: Sequence[str], sizes: Sizes, runs: int) -> Figures:
    """The tools take turns, and another goes first in each run, so that a busy minute does not fall on one alone."""
    figures: Figures = defaultdict(list)
    for workload in (workload for name, workload in WORKLOADS.items() if name in names):
        taking_part = [tool for tool in tools if workload.is_for(tool.name)]
        for run in range(1 if workload.read_only else runs):
            for turn in range(len(taking_part)):
                tool = taking_part[(run + turn) % len(taking_part)]
                for row, sample in workload.samples(bench, tool, sizes, runs):
                    figures[row, tool.name].append(sample)
                    print(f"{tool.name}: {sizes.titles[row]}: {sample.reading.wall_s:.2f} s", file=sys.stderr)
    return dict(figures)
