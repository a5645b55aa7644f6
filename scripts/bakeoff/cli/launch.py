"""Running the bundled workflow in this process, and reading the exit code from its records."""

import os
import signal
from collections.abc import Sequence
from types import FrameType

from bakeoff.installation import BUNDLE
from bakeoff.terminal import say

PROFILES = BUNDLE / "workflow" / "profiles"
# Blocked by the user's own choice, which is no fault in the setup.
_BY_CHOICE = ("budget", "no_answer", "not_run", "stopped_early")


def launch(arguments: Sequence[str]) -> int:
    """`arguments` are Snakemake's."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupted_before_the_start)
    from snakemake.cli import main as snakemake

    from bakeoff.pipeline.console import print_closing, read_summary
    from bakeoff.pipeline.workflow import Pipeline

    try:
        snakemake(
            ["--workflow-profile", str(PROFILES / "default"), "--snakefile", str(BUNDLE / "Snakefile"), *arguments]
        )
    except SystemExit as end:
        if end.code:
            return 2
    pipeline = Pipeline.current
    if pipeline is None or not pipeline.results_are_current():
        return 0
    if not pipeline.reported:
        print_closing(pipeline.comparison)
    lanes = read_summary(pipeline.comparison).lanes.values()
    if any(f.layer == "setup" and f.detail not in _BY_CHOICE for lane in lanes for f in lane.failures):
        return 2
    return 0 if all(lane.passes == lane.cells for lane in lanes) else 1


def _interrupted_before_the_start(number: int, frame: FrameType | None) -> None:
    say("Interrupted.")
    os._exit(130)
