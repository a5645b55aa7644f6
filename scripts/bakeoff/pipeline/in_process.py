"""The workflow's three jobs (preflight, batch, report) in the caller's process, which keeps its folder and signals."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from bakeoff.config.model import Comparison
from bakeoff.decision.choice import Choice
from bakeoff.engine.collecting import collect
from bakeoff.pipeline.build import Build
from bakeoff.pipeline.console import RunProgress
from bakeoff.pipeline.live import Heartbeat
from bakeoff.pipeline.lock import run_lock
from bakeoff.preflight.gate import stored_preflight
from bakeoff.scoring.lanes import Scores
from bakeoff.store.results import Preflight


def run_in_process(comparison: Comparison) -> None:
    """Buys what is missing, and brings every output up to date."""
    _build(comparison, calls=True)


def rebuild_outputs(comparison: Comparison) -> None:
    """Makes every output from stored evidence. It needs no key and no CLI: what is missing is shown as blocked."""
    _build(comparison, calls=False)


def todays_choice(comparison: Comparison) -> Choice:
    """The decision that the stored evidence gives. It makes the outputs again only if they are out of date."""
    if Build(comparison).outputs_are_stale:
        rebuild_outputs(comparison)
    return choice_of(comparison)


def choice_of(comparison: Comparison) -> Choice:
    """By the files of its cells, as they are."""
    return Choice(Scores(collect(comparison, stored_preflight(comparison) or Preflight())))


@contextmanager
def building(comparison: Comparison, *, calls: bool) -> Iterator[Build]:
    """Holds the comparison's lock, and has passed the preflight."""
    with run_lock(comparison):
        build = Build(comparison)
        with Heartbeat(build):
            if calls or build.preflight_is_stale:
                build.preflight(gating=calls)
            if calls:
                build.allow_calls()
            yield build


def run_with_progress(build: Build) -> None:
    """Runs every cell, and says how far it is."""
    cells = build.comparison.cells_in_work_order
    progress = RunProgress(build.staleness.to_run(cells), build.session)
    progress.start()
    with closing(build):
        try:
            build.run_cells(cells)
        finally:
            progress.stop()


def _build(comparison: Comparison, *, calls: bool) -> None:
    with building(comparison, calls=calls) as build:
        with closing(build):
            build.run_cells(comparison.cells_in_work_order)
        build.write_outputs()
