"""Many cells through one pool of threads: in order, but a lane at its limit holds up no other."""

import heapq
import itertools
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from bakeoff.config.model import Cell
from bakeoff.engine.local_models import turn_of
from bakeoff.engine.session import Session
from bakeoff.engine.staleness import Staleness, known_calls

Task = Callable[[], None]


class Pool:
    def __init__(self, lane_limits: Mapping[str, int]) -> None:
        self._limits = lane_limits
        self._queues: dict[str, list[tuple[int, int, Task]]] = defaultdict(list)
        self._active: Counter[str] = Counter()
        self._ties = itertools.count()
        self._changed = threading.Condition()
        self._error: BaseException | None = None

    def add(self, lane: str, order: int, task: Task) -> None:
        """Tasks may add more."""
        with self._changed:
            heapq.heappush(self._queues[lane], (order, next(self._ties), task))
            self._changed.notify()

    def drain(self, threads: int) -> None:
        """After an error, the tasks that have begun are finished and no other begins."""
        workers = [threading.Thread(target=self._work, daemon=True) for _ in range(threads)]
        for harness in workers:
            harness.start()
        for harness in workers:
            harness.join()
        if self._error:
            raise self._error

    def _next(self) -> tuple[str, Task] | None:
        with self._changed:
            while not self._error:
                heads = [
                    (queue[0][:2], lane)
                    for lane, queue in self._queues.items()
                    if queue and (lane not in self._limits or self._active[lane] < self._limits[lane])
                ]
                if heads:
                    lane = min(heads)[1]
                    self._active[lane] += 1
                    return lane, heapq.heappop(self._queues[lane])[2]
                if not self._active.total():
                    break
                self._changed.wait()
            self._changed.notify_all()
            return None

    def _work(self) -> None:
        while taken := self._next():
            try:
                taken[1]()
            except BaseException as error:
                self._error = self._error or error
            with self._changed:
                self._active[taken[0]] -= 1
                self._changed.notify()


def run_cells(session: Session, cells: Sequence[Cell], staleness: Staleness) -> None:
    """Redo what is stale. `cells` holds whole cases, since a case is judged once all its cells have run."""
    run_limits = session.caller.run_limits if session.caller else None
    stale = staleness.stale
    pool = Pool(run_limits.lanes if run_limits else {})
    turns = {lane.name: len(cells) * turn_of(lane.name, session.comparison) for lane in session.comparison.all_lanes}
    order = {cell.path: n for n, cell in enumerate(cells)}
    to_run = [cell for cell in cells if stale.get(cell.path, set()) - {"judge"}]
    unfinished = Counter(cell.case.name for cell in to_run)
    counting = threading.Lock()

    def judge_case(name: str) -> None:
        for cell in session.comparison.cells_by_case[name]:
            if "judge" not in stale.get(cell.path, ()):
                continue
            if judge := session.comparison.judge:
                pool.add(judge.lane.name, turns[judge.lane.name] + order[cell.path], partial(session.judge, cell))
            else:
                session.judge(cell)

    def run(cell: Cell) -> None:
        session.run_check_and_receipt(cell)
        with counting:
            unfinished[cell.case.name] -= 1
            last = not unfinished[cell.case.name]
        if last:
            judge_case(cell.case.name)

    for name in dict.fromkeys(cell.case.name for cell in cells):
        if name not in unfinished:
            judge_case(name)
    calls = known_calls(session, staleness, lambda cell: cell.path in order) if run_limits else []
    calling = {cell.path for cell, _ in calls}
    for cell in to_run:
        if cell.path in calling or cell.case.slow_to_check:
            pool.add(cell.lane.name, turns[cell.lane.name] + order[cell.path], partial(run, cell))
        else:
            run(cell)  # it waits for nothing, and threads would only fight over the interpreter
    # The threads beyond the calls in flight run checks and write files, so that no slot waits for those.
    # One call at a time is the stopwatch, though: strictly in order, with nothing running beside it.
    in_flight = run_limits.concurrency if run_limits else 0
    stopwatch = in_flight == 1 and (calling or session.comparison.judge)
    pool.drain(1 if stopwatch else in_flight + min(os.cpu_count() or 1, 8))
