"""A whole build in this process, without Snakemake."""

from bakeoff.comparison.model import Comparison
from bakeoff.pipeline.build import Build
from bakeoff.pipeline.live import Beacon
from bakeoff.pipeline.lock import run_lock


def build_directly(comparison: Comparison, *, calls: bool) -> None:
    """Without `calls` it needs no key and no CLI: what is missing is shown as blocked."""
    with run_lock(comparison):
        build = Build(comparison)
        build.preflight(gating=calls)
        if calls:
            build.allow_calls()
        with Beacon(comparison, build.survey):
            try:
                build.settle(comparison.cells)
            finally:
                build.close()
            build.write_outputs()
