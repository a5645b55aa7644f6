"""bakeoff from Python: `bakeoff.run`, `bakeoff.plan` and `bakeoff.results`."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from bakeoff.config.model import Comparison
from bakeoff.pipeline.build import Build, open_comparison
from bakeoff.pipeline.in_process import rebuild_outputs, run_in_process
from bakeoff.preflight.lint import lint

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Results:
    """The results of a comparison, as plain data."""

    folder: Path  # holds report.html and the other outputs
    cells: list[dict[str, Any]]  # the rows of cells.jsonl
    summary: dict[str, Any]  # summary.json

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each cell."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas() needs pandas. Install bakeoff with its `pandas` extra.") from error
        return pandas.DataFrame(self.cells)

    def __repr__(self) -> str:
        return f"<bakeoff.Results: {len(self.cells):,} cells in {self.folder}>"


def run(
    project: PathLike = ".", configfile: PathLike | None = None, config: Mapping[str, Any] | None = None
) -> Results:
    """Runs a comparison, buying only what its evidence lacks. A cell that fails is a result, and raises nothing.

    `configfile` is relative to the project, and `config` is laid over it. A fault in either raises a UserError.
    """
    comparison = _open(project, configfile, config)
    run_in_process(comparison)
    return _read(comparison)


def plan(
    project: PathLike = ".", configfile: PathLike | None = None, config: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """What `run` would reuse and buy, as `bakeoff plan --json` prints it. It calls no model."""
    build = Build(_open(project, configfile, config))
    found: dict[str, Any] = json.loads(msgspec.json.encode(build.plan(lint(build.comparison))))
    return found


def results(
    project: PathLike = ".", configfile: PathLike | None = None, config: Mapping[str, Any] | None = None
) -> Results:
    """The results that the stored evidence gives for today's config and cases. It calls no model and needs no key."""
    comparison = _open(project, configfile, config)
    rebuild_outputs(comparison)
    return _read(comparison)


def _open(project: PathLike, configfile: PathLike | None, config: Mapping[str, Any] | None) -> Comparison:
    files = [] if configfile is None else [Path(configfile)]
    return open_comparison(Path(project).expanduser().resolve(), files, settings=config)


def _read(comparison: Comparison) -> Results:
    folder = comparison.folder
    cells = [json.loads(line) for line in (folder / "cells.jsonl").read_bytes().splitlines()]
    return Results(folder, cells, json.loads((folder / "summary.json").read_bytes()))
