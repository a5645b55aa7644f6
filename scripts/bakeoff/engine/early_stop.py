"""Ending the spending on a candidate that is clearly worse."""

import threading
from collections import defaultdict

from bakeoff.config.lane import Lane
from bakeoff.config.model import Comparison
from bakeoff.scoring.statistics import clearly_worse
from bakeoff.store.records import Failure
from bakeoff.store.results import RunRecord


class EarlyStop:
    """Cases count in the config's order, never in the order that they finish: quick failures would come first."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._passes: dict[tuple[str, str], dict[int, bool | None]] = defaultdict(dict)  # by case and lane
        self._counted: dict[str, int] = defaultdict(int)
        self._signs: dict[str, dict[int, int]] = defaultdict(lambda: {-1: 0, 0: 0, 1: 0})
        self._sizes: dict[str, list[float]] = defaultdict(lambda: [0, 0])  # won, then lost
        self._stopped: dict[str, Failure] = {}
        self._lock = threading.Lock()

    def note(self, run: RunRecord) -> None:
        if self._comparison.early_stopping and run.evidence != "blocked":
            with self._lock:
                self._passes[run.case, run.lane][run.repeat] = None if run.status == "error" else run.status == "pass"

    def blocked_reason(self, lane: Lane) -> Failure | None:
        if not self._comparison.early_stopping or lane.name == self._comparison.baseline:
            return None
        with self._lock:
            while lane.name not in self._stopped and self._count_next_case(lane.name):
                pass
            return self._stopped.get(lane.name)

    def _count_next_case(self, lane: str) -> bool:
        comparison = self._comparison
        if self._counted[lane] == len(comparison.cases):
            return False
        case = comparison.cases[self._counted[lane]].name
        sides = [self._passes[case, name].values() for name in (lane, comparison.baseline)]
        if any(len(side) < comparison.repeats for side in sides):
            return False
        self._counted[lane] += 1
        own, baseline = ([passed for passed in side if passed is not None] for side in sides)
        if own and baseline:
            lead = sum(own) * len(baseline) - sum(baseline) * len(own)
            signs = self._signs[lane]
            signs[(lead > 0) - (lead < 0)] += 1
            self._sizes[lane][lead < 0] += abs(lead) / (len(own) * len(baseline))
            cases, candidates = sum(signs.values()), len(comparison.lanes) - 1
            if clearly_worse(signs[1], signs[-1], cases, comparison.margin, candidates, self._sizes[lane]):
                message = f"Stopped early: it lost {signs[-1]} cases to the baseline and won {signs[1]}."
                next_step = "Set early_stopping: false to run the rest."
                self._stopped[lane] = Failure(
                    layer="setup", detail="stopped_early", message=message, next_step=next_step
                )
        return True
