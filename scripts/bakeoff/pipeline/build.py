"""One build of a comparison's results: what is out of date, and the actions that bring it up to date."""

import hashlib
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from bakeoff.comparison.config import load_comparison
from bakeoff.comparison.digests import digest, file_digest
from bakeoff.comparison.model import Cell, Comparison, Lane
from bakeoff.evidence.files import encode, write_whole
from bakeoff.evidence.marks import standing_marks
from bakeoff.evidence.results import Finding, Preflight
from bakeoff.evidence.store import Store
from bakeoff.preflight import gate
from bakeoff.preflight.lint import lint_machine
from bakeoff.reports.outputs import OUTPUTS, write_outputs
from bakeoff.reports.race_page import race_files
from bakeoff.scoreboard.recording import record_history
from bakeoff.steps.cell_files import STEPS
from bakeoff.steps.collecting import collect
from bakeoff.steps.pool import settle_cells
from bakeoff.steps.session import Session
from bakeoff.steps.survey import survey
from bakeoff.workers.agents.versions import freeze
from bakeoff.workers.buyer import Buyer
from bakeoff.workers.spending import STREAK, Allowance


def open_comparison(project: Path, files: Sequence[Path] = (), overrides: Sequence[str] = ()) -> Comparison:
    return with_frozen_versions(load_comparison(project, files, overrides))


def with_frozen_versions(comparison: Comparison) -> Comparison:
    return freeze(comparison, Store(comparison.evidence_folder))


class Build:
    """Making one changes no file."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.session = Session(comparison)
        self.survey = survey(self.session)
        self._stamp_file = comparison.folder / ".built"

    def allow_calls(self, allowance: Allowance | None = None) -> None:
        buyer = Buyer(self.comparison, self.session.store, allowance or Allowance.whole(self.comparison))
        # Mismatched answers are not bought again, so a lane that they stopped stays stopped until it is mended.
        for lane in self.comparison.lanes:
            for attempt in self.survey.attempts_of(lane)[-STREAK:]:
                buyer.streaks.note(attempt, lane)
        self.session.buyer = buyer

    def close(self) -> None:
        if self.session.buyer:
            self.session.buyer.close()

    @cached_property
    def lanes_to_call(self) -> list[Lane]:
        lanes = {cell.lane.name: cell.lane for cell, _ in self.survey.calls}
        judge = self.comparison.judge
        return [*lanes.values(), *([judge.lane] if judge and (lanes or self.survey.judge_pending) else [])]

    @cached_property
    def machine_findings(self) -> list[Finding]:
        """A key or a program is needed only while there is something left to do with it."""
        pending = self.lanes_to_call or any(run.pending for run in self.survey.runs.values())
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
            return bool(self.survey.stale) or self.preflight_is_stale or self._stamp_file.read_text() != self._stamp()
        except (OSError, UnicodeDecodeError):
            return True

    def preflight(self, *, gating: bool = True) -> Preflight:
        preflight = gate.run_preflight(self.comparison, self._preflight_digest)
        if gating:
            gate.refuse_on(gate.obstacles(preflight, self.machine_findings))
        gate.write_preflight(self.comparison, preflight)
        return preflight

    def settle(self, cells: Sequence[Cell]) -> None:
        settle_cells(self.session, cells, self.survey)

    def write_outputs(self) -> None:
        self._remove_former_cells()
        results = collect(self.comparison, gate.stored_preflight(self.comparison) or Preflight())
        write_outputs(results)
        record_history(results)
        write_whole(self._stamp_file, self._stamp())

    def _stamp(self) -> str:
        """Ties the outputs, as they are on disk, to all that they were made from."""
        cells = hashlib.sha256()
        for cell in self.comparison.cells:
            for kind in STEPS:
                cells.update(self.session.files.content(cell, kind) or b"")
        cells.update(encode(standing_marks(self.session.store)))
        outputs = [file_digest(self.comparison.folder / name) for name in (*OUTPUTS, *race_files(self.comparison))]
        return digest([self._preflight_digest, cells.hexdigest(), outputs])

    def _remove_former_cells(self) -> None:
        """The folders of cases and lanes that the config no longer has would pass for current results."""
        current = {cell.path for cell in self.comparison.cells}
        parents = {path[:n] for path in current for n, letter in enumerate(path) if letter == "/"}
        root = self.comparison.folder / "cells"
        for parent in ["", *parents]:
            for folder in (root / parent).iterdir():
                path = f"{parent}/{folder.name}".lstrip("/")
                if path not in current and path not in parents and folder.is_dir():
                    shutil.rmtree(folder, ignore_errors=True)
