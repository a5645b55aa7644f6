"""One build of a comparison's results: what is out of date, and the actions that bring it up to date."""

import hashlib
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bakeoff.config.digests import digest, file_digest
from bakeoff.config.lane import Lane
from bakeoff.config.loading import load_comparison
from bakeoff.config.model import Cell, Comparison
from bakeoff.engine.asking_again import ask_again, next_wave
from bakeoff.engine.caller import ModelCaller
from bakeoff.engine.cell_files import STEPS
from bakeoff.engine.collecting import collect
from bakeoff.engine.local_models import UnfinishedCells
from bakeoff.engine.pool import run_cells
from bakeoff.engine.rounds import Rounds
from bakeoff.engine.search import searches
from bakeoff.engine.session import Session
from bakeoff.engine.spending import STREAK, Limits
from bakeoff.engine.staleness import find_stale
from bakeoff.harnesses.base import harness_for
from bakeoff.history.recording import record_history
from bakeoff.preflight import gate
from bakeoff.preflight.lint import lint_machine
from bakeoff.preflight.plan import Plan, make_plan
from bakeoff.reports.outputs import OUTPUTS, write_outputs
from bakeoff.reports.races import race_files
from bakeoff.sandbox.functions import close_interpreters
from bakeoff.store.files import encode, write_atomic
from bakeoff.store.marks import MarkedAnswers
from bakeoff.store.results import Finding, Preflight
from bakeoff.store.store import Store


def open_comparison(
    project: Path, files: Sequence[Path] = (), overrides: Sequence[str] = (), settings: Mapping[str, Any] | None = None
) -> Comparison:
    return with_frozen_versions(load_comparison(project, files, overrides, settings))


def with_frozen_versions(comparison: Comparison) -> Comparison:
    store, judge = Store(comparison.evidence_folder), comparison.judge

    def pinned(lane: Lane) -> Lane:
        return harness_for(lane, comparison).pinned_lane(store)

    lanes = tuple(map(pinned, comparison.lanes))
    return replace(comparison, lanes=lanes, judge=judge and replace(judge, lane=pinned(judge.lane)))


class Build:
    """Making one changes no file."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.session = Session(comparison)
        self._rounds = Rounds(self.session) if searches(comparison) else None
        self.staleness = find_stale(self.session)
        # As when the logged model's key has been set since the last run.
        for cell in [*next_wave(self.session), *(self._rounds.to_ask_again() if self._rounds else ())]:
            self.staleness.stale.setdefault(cell.path, set()).add("run")
        self._stamp_file = comparison.folder / ".built"

    def allow_calls(self, run_limits: Limits | None = None) -> None:
        caller = ModelCaller(self.comparison, self.session.store, run_limits or Limits.whole(self.comparison))
        # Mismatched answers are not bought again, so a lane that they stopped stays stopped until it is mended.
        for lane in self.comparison.lanes:
            for attempt in self.staleness.attempts_of(lane)[-STREAK:]:
                caller.breaker.note(attempt, lane)
        caller.unfinished = UnfinishedCells(self.staleness.to_run(self.comparison.cells))
        self.session.caller = caller

    def plan(self, findings: Sequence[Finding]) -> Plan:
        """What a run would buy. `findings` are lint's, which may just have found a key in a request."""
        self.allow_calls()  # none is made, but the caller knows which lanes are stopped
        sound = all(finding.level != "error" for finding in findings)
        return make_plan(self.session, self.staleness, show_requests=sound)

    def close(self) -> None:
        close_interpreters()
        if self.session.caller:
            self.session.caller.close()

    @cached_property
    def lanes_to_call(self) -> list[Lane]:
        lanes = {cell.lane.name: cell.lane for cell, _ in self.staleness.calls}
        judge = self.comparison.judge
        return [
            *lanes.values(),
            *([self.comparison.user] if self.comparison.user and lanes else []),
            *([judge.lane] if judge and (lanes or self.staleness.judge_pending or self.staleness.unchecked) else []),
        ]

    @cached_property
    def machine_findings(self) -> list[Finding]:
        """A key or a program is needed only while there is something left to do with it."""
        pending = self.lanes_to_call or any(run.pending for run in self.staleness.runs.values())
        return lint_machine(self.comparison, self.lanes_to_call) if pending else []

    @cached_property
    def _preflight_digest(self) -> str:
        return gate.preflight_digest(self.comparison)

    @cached_property
    def preflight_is_stale(self) -> bool:
        stored = gate.stored_preflight(self.comparison)
        return (
            not stored or stored.digest != self._preflight_digest or bool(gate.obstacles(stored, self.machine_findings))
        )

    @cached_property
    def outputs_are_stale(self) -> bool:
        try:
            return (
                bool(self.staleness.stale) or self.preflight_is_stale or self._stamp_file.read_text() != self._stamp()
            )
        except (OSError, UnicodeDecodeError):
            return True

    def preflight(self, *, gating: bool = True) -> Preflight:
        preflight = gate.run_preflight(self.comparison, self._preflight_digest)
        if gating:
            gate.refuse_on(gate.obstacles(preflight, self.machine_findings))
        self._stamp_file.unlink(missing_ok=True)  # the config may have other cells than at the last report
        gate.write_preflight(self.comparison, preflight)
        return preflight

    def run_cells(self, cells: Sequence[Cell]) -> None:
        """A search is one batch, so it has all of the cells."""
        if self._rounds:
            self._rounds.run(self.staleness)
        else:
            run_cells(self.session, cells, self.staleness)
        ask_again(self.session)

    def write_outputs(self) -> None:
        for lane in self.comparison.lanes:
            harness_for(lane, self.comparison).note_conditions(self.session.store)
        if not self._stamp_file.exists():
            self._remove_former_cells()
        results = collect(self.comparison, gate.stored_preflight(self.comparison) or Preflight(), self.session.files)
        if Session(self.comparison).settle_doubts(results.cells):
            self.session.files.forget()
            results = collect(self.comparison, results.preflight)
        if any(result.waits_for_money for result in results.cells):
            results = replace(results, finishing_usd=self._finishing_usd())
        record_history(write_outputs(results))
        write_atomic(self._stamp_file, self._stamp())

    def _finishing_usd(self) -> float | None:
        """The figure that `bakeoff plan` gives from now on."""
        now = Build(self.comparison)
        return make_plan(now.session, now.staleness, show_requests=False).estimated_usd

    def _stamp(self) -> str:
        """Ties the outputs, as they are on disk, to all that they were made from."""
        cells = hashlib.sha256()
        for cell in self.comparison.cells:
            for kind in STEPS:
                cells.update(self.session.files.digest(cell, kind))
        cells.update(encode(MarkedAnswers(self.session.store).all))
        outputs = [file_digest(self.comparison.folder / name) for name in (*OUTPUTS, *race_files(self.comparison))]
        return digest([self._preflight_digest, cells.hexdigest(), outputs])

    def _remove_former_cells(self) -> None:
        """The folders of cases and lanes that the config no longer has would pass for current results."""
        current = {cell.path for cell in self.comparison.cells}
        parents = {path[:n] for path in current for n, letter in enumerate(path) if letter == "/"}
        root = self.comparison.folder / "cells"
        for parent in ["", *parents]:
            for name in os.listdir(f"{root}/{parent}"):  # noqa: PTH208  (Paths are slow)
                if (path := f"{parent}/{name}".lstrip("/")) not in current and path not in parents:
                    shutil.rmtree(root / path, ignore_errors=True)
