"""Time bakeoff, promptfoo and Inspect side by side against one loopback provider."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from bakeoff.errors import UserError
from bakeoff.installation import cache_folder
from benchmark.bench import Bench
from benchmark.nine_models import measure_search
from benchmark.tables import conditions, figures_table, search_table, targets_table
from benchmark.targets import targets
from benchmark.tools import TOOLS, OtherBakeoff, Tool
from benchmark.workloads import FULL_SIZE, WORKLOADS, Sizes, take_figures

SEARCH, _DATA = "search", "BAKEOFF_REFERENCE_DATA"
# With a process namespace of its own, nothing outlives the benchmark, and /proc is cheap to sample.
_ISOLATION = ["--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmark", description=__doc__)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS), help="default: all")
    parser.add_argument("--workloads", nargs="+", choices=[*WORKLOADS, SEARCH], help="default: all")
    parser.add_argument("--against", type=Path, metavar="DIR", help="also time the bakeoff in this other checkout")
    parser.add_argument("--orders", type=int, default=100, help="how many orders the search is tried in (default: 100)")
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is of (default: 3)")
    parser.add_argument("--cells", type=int, default=FULL_SIZE, help="scales the workloads (default: 1000)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new folder, and leave it there")
    parser.add_argument("--isolated-in", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    options.workloads = options.workloads or [*WORKLOADS, *[SEARCH] * bool(os.environ.get(_DATA))]
    if SEARCH in options.workloads and not os.environ.get(_DATA):
        parser.error(f"the search needs {_DATA} to name a folder that holds nine-models/results.jsonl")
    if min(options.runs, options.orders) < 1:
        parser.error("--runs and --orders must be at least 1")
    if options.against and not (options.against / "scripts" / "bakeoff").is_dir():
        parser.error(f"--against: {options.against} is no checkout of bakeoff")
    if options.cells < 2 or options.cells % 2:
        parser.error("--cells must be a positive even number, since two models answer each case")
    if options.keep and options.keep.exists() and not options.isolated_in:
        parser.error(f"--keep: {options.keep} exists already. Name a new folder")
    if not any(name == SEARCH or WORKLOADS[name].is_for(tool) for name in options.workloads for tool in options.tools):
        parser.error("these workloads are for bakeoff alone: add it to --tools")
    return options


def install_and_isolate(tools: Sequence[Tool], keep: Path | None, arguments: Sequence[str]) -> int:
    """Installing needs the network, so the measuring is left to a second process that has none."""
    if not shutil.which("bwrap"):
        raise UserError("The benchmark needs Linux and bubblewrap, to cut the tools off. Install bubblewrap.")
    for tool in tools:
        print(f"Installing {tool.name} in {tool.prefix}", file=sys.stderr)
        tool.install()
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory(prefix="bakeoff-benchmark-") as work:
        again = [sys.executable, "-m", "benchmark", *arguments, "--isolated-in", str(Path(work).resolve())]
        return subprocess.run(["bwrap", *_ISOLATION, *again]).returncode


def measure_and_print(tools: Sequence[Tool], options: argparse.Namespace) -> int:
    if len(Path("/proc/net/route").read_text().splitlines()) > 1:
        raise UserError("There is a route out of this network namespace. Leave out --isolated-in.")
    sizes, load = Sizes(options.cells), os.getloadavg()[0]
    figures = take_figures(Bench(options.isolated_in), tools, options.workloads, sizes, options.runs)
    print(conditions(tools, options.runs, load), figures_table(figures, sizes), sep="\n\n")
    print(f"\n{targets_table(targets(figures, sizes), sizes)}")
    return 0


def main(arguments: Sequence[str]) -> int:
    options = parse(arguments)
    tools = [TOOLS[name].in_cache(cache_folder() / "benchmark") for name in dict.fromkeys(options.tools)]
    if options.against:
        tools.append(replace(OtherBakeoff.in_cache(cache_folder() / "benchmark"), checkout=options.against.resolve()))
    try:
        if options.isolated_in:
            return measure_and_print(tools, options)
        code = install_and_isolate(tools, options.keep, arguments) if WORKLOADS.keys() & options.workloads else 0
        if SEARCH in options.workloads and not code:
            with tempfile.TemporaryDirectory(prefix="bakeoff-benchmark-") as work:
                figures = measure_search(Path(os.environ[_DATA], "nine-models"), Path(work), options.orders)
            print(f"\n{search_table(figures)}")
        return code
    except UserError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
