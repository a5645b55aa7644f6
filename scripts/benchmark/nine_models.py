"""What `early_stopping` buys and finds on the real outcomes of nine models, against buying the whole matrix.

The outcomes are run once as recorded lanes. The search's own rule then picks from those results, in many orders.
"""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import yaml

import bakeoff
from bakeoff.config.model import Cell
from bakeoff.decision.choice import Choice
from bakeoff.engine.collecting import collect
from bakeoff.engine.presenting import check_record, receipt_record, run_record
from bakeoff.engine.search import Search
from bakeoff.engine.state import Call, CellState
from bakeoff.errors import UserError
from bakeoff.pipeline.build import open_comparison
from bakeoff.scoring.lanes import Scores
from bakeoff.store.attempts import FIRST_TRY
from bakeoff.store.records import Failure
from bakeoff.store.results import CellResult, Preflight, Results

BASELINE = "claude-opus-4.6"
PRICES = {  # USD per million tokens, in and out, as AgentOpt gives them for March 2026
    BASELINE: (5, 25),
    "qwen3-next-80b-a3b": (0.15, 1.20),
    "kimi-k2.5": (0.60, 3),
    "claude-haiku-4.5": (1, 5),
    "gpt-oss-120b": (0.15, 0.60),
    "qwen3-32b": (0.15, 0.60),
    "claude-3-haiku": (0.25, 1.25),
    "gpt-oss-20b": (0.07, 0.30),
    "ministral-3-8b": (0.15, 0.15),
}


@dataclass(frozen=True)
class Found:
    """Where the search ended in one order."""

    choice: str
    share: float  # of what all the candidates' answers cost


@dataclass(frozen=True)
class SearchFigures:
    """The whole matrix's decision, and the search's in each order."""

    choice: str
    earned: Sequence[str]
    orders: Sequence[Found]

    @property
    def same(self) -> float:
        return fmean(one.choice == self.choice for one in self.orders)

    @property
    def share(self) -> float:
        return fmean(one.share for one in self.orders)

    @property
    def false_switches(self) -> int:
        """To a lane that does not earn the work in the whole matrix."""
        return sum(one.choice not in (*self.earned, BASELINE) for one in self.orders)


def measure_search(data: Path, project: Path, orders: int) -> SearchFigures:
    """`data` is the folder with results.jsonl, and `project` a new one to work in."""
    _write_project(data / "results.jsonl", project)
    bakeoff.run(project)
    whole = collect(open_comparison(project), Preflight())
    earned = [one.name for one in Choice(Scores(whole)).earned]
    return SearchFigures([*earned, BASELINE][0], earned, [_search(whole, seed) for seed in range(orders)])


def _write_project(outcomes: Path, project: Path) -> None:
    if not outcomes.is_file():
        raise UserError(f"{outcomes}: there is no such file. docs/speed.md says what it holds.")
    rows = [json.loads(line) for line in outcomes.read_bytes().splitlines()]
    answers = [
        {"id": row["id"], "model": row["model"], "answer": "right" if row["passed"] else "wrong"}
        | {name: row[name] for name in ("input_tokens", "output_tokens")}
        for row in rows
    ]
    recorded = {"harness": "recorded", "answers": "answers.jsonl", "vouched": True}
    lanes = {name: {"model": name, "price": {"input": i, "output": o}} | recorded for name, (i, o) in PRICES.items()}
    config = {"name": "nine", "cases": ["cases"], "lanes": lanes, "baseline": BASELINE}
    case = {"table": "rows.csv", "checks": [{"kind": "equals", "expected": "right"}]}
    files = {
        "config/config.yaml": yaml.safe_dump(config),
        "cases/tasks/case.yaml": yaml.safe_dump(case),
        "cases/tasks/prompt.md": "Task {{ id }}",
        "cases/tasks/rows.csv": "\n".join(["id", *dict.fromkeys(row["id"] for row in rows)]),
        "answers.jsonl": "\n".join(map(json.dumps, answers)),
    }
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)


def _unbought(real: CellResult, hold: Failure | None = None) -> CellResult:
    cell, state = real.cell, CellState(need=Call(FIRST_TRY))
    run = run_record(cell, state, hold)
    return replace(real, run=run, check=check_record(cell, state, run, None), receipt=receipt_record(cell, run))


def _search(whole: Results, seed: int) -> Found:
    comparison = replace(whole.comparison)
    vars(comparison)["work_order"] = tuple(random.Random(seed).sample(comparison.cases, len(comparison.cases)))
    real = {one.cell.path: one for one in whole.cells}
    known = {path: _unbought(one) for path, one in real.items()}
    bought: list[Cell] = []
    while step := (search := Search(Results(comparison, tuple(known.values()), Preflight()))).step:
        bought += step.answers
        known |= {cell.path: real[cell.path] for cell in step.answers}
    cells = [_unbought(one, search.left[one.run.lane]) if one.run.pending else one for one in known.values()]
    earned = Choice(Scores(Results(comparison, tuple(cells), Preflight()))).earned

    def usd(cells: Sequence[Cell]) -> float:
        return sum(real[cell.path].run.paid_usd for cell in cells if cell.lane.name != BASELINE)

    return Found(earned[0].name if earned else BASELINE, usd(bought) / usd(comparison.cells))
