"""Holding as few local models in memory as the work allows."""

import threading
from collections import defaultdict
from collections.abc import Iterable

from bakeoff.config.model import Cell, Comparison


def turn_of(lane: str, comparison: Comparison) -> int:
    """Work is done turn by turn. Lanes share the first, but each local model after the first waits for its own."""
    local = [one.name for one in comparison.all_lanes if one.runs_model]
    local.sort(key=lambda name: name != comparison.baseline)  # every candidate is set against it
    return local.index(lane) if lane in local else 0


class UnfinishedCells:
    """The cells that may still call a local model, by lane."""

    def __init__(self, cells: Iterable[Cell] = ()) -> None:
        self._paths: dict[str, set[str]] = defaultdict(set)
        self._lock = threading.Lock()
        for cell in cells:
            if cell.lane.runs_model:
                self._paths[cell.lane.name].add(cell.path)

    def was_last(self, cell: Cell) -> bool:
        """Takes a finished cell off the list, and says whether that leaves its lane with none."""
        with self._lock:
            paths = self._paths.get(cell.lane.name, set())
            last = paths == {cell.path}
            paths.discard(cell.path)
            return last
