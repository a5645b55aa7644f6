"""The workflow's three jobs (preflight, batch, report) in the caller's process, which keeps its folder and signals."""

from bakeoff.config.model import Comparison
from bakeoff.pipeline.build import Build
from bakeoff.pipeline.live import Heartbeat
from bakeoff.pipeline.lock import run_lock


def run_in_process(comparison: Comparison) -> None:
    """Buys what is missing, and brings every output up to date."""
    _build(comparison, calls=True)


def rebuild_outputs(comparison: Comparison) -> None:
    """Makes every output from stored evidence. It needs no key and no CLI: what is missing is shown as blocked."""
    _build(comparison, calls=False)


def _build(comparison: Comparison, *, calls: bool) -> None:
    with run_lock(comparison):
        build = Build(comparison)
        with Heartbeat(build):
            build.preflight(gating=calls)
            if calls:
                build.allow_calls()
            try:
                build.run_cells(comparison.cells_in_work_order)
            finally:
                build.close()
            build.write_outputs()
