"""Many cells through one pool of threads, in which a lane that is slow, waits or is at its limit holds up no other."""

import heapq
import itertools
import os
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from bakeoff.config.model import Cell
from bakeoff.engine.budget import Budget
from bakeoff.engine.local_models import turn_of
from bakeoff.engine.outlook import Outlook, most_calls
from bakeoff.engine.session import Session
from bakeoff.engine.slots import worker
from bakeoff.engine.staleness import Staleness, known_calls
from bakeoff.sandbox.processes import CORES
from bakeoff.signals import wait_unless_interrupted

Task = Callable[[], None]

_WORTH_A_SECOND_PROCESS = 200  # cells
_WORTH_ONE_CORE = 32  # calls in flight


class Pool:
    """Runs each lane's tasks in order, and gives a free thread to the lane that has the fewest.

    A thread that waits for a provider does not count, so another starts in its place: up to `most_waiting` for a lane.
    `rank` comes before all that: a lane gets a thread only if none with a lower rank can use it. Next comes the
    judge, so that it keeps pace. Where the money will not last, all lanes keep to the one order.
    """

    def __init__(
        self,
        lane_limits: Mapping[str, int],
        rank: Mapping[str, int],
        *,
        most_waiting: int,
        outlook: Outlook,
    ) -> None:
        self.on_demand: Callable[[str, int], None] = lambda lane, change: None  # +1 while a lane wants more threads
        self._limits, self._rank, self._most_waiting, self._outlook = lane_limits, rank, most_waiting, outlook
        self._queues: dict[str, list[tuple[int, int, int, Task]]] = defaultdict(list)
        self._running: Counter[str] = Counter()
        self._waiting: Counter[str] = Counter()
        self._wanting: set[str] = set()
        self._threads = 0
        self._drained = threading.Event()
        self._most_running = 0
        self._ties = itertools.count()
        self._changed = threading.Condition()
        self._error: BaseException | None = None

    def add(self, lane: str, order: int, task: Task, calls: int = 1) -> None:
        """`calls` is the most that the task makes. Tasks may add more."""
        with self._changed:
            heapq.heappush(self._queues[lane], (order, next(self._ties), calls, task))
            self._note_demand(lane)
            self._changed.notify()

    def drain(self, threads: int, on_interrupt: Callable[[], None]) -> None:
        """Runs every task. After an error or Ctrl-C, those that have begun are finished and no other begins."""
        try:
            with self._changed:
                self._most_running = threads
                self._start_threads()
            wait_unless_interrupted(self._drained)
        except KeyboardInterrupt as interrupt:
            with self._changed:
                self._error = interrupt
                self._changed.notify_all()
            on_interrupt()
            self._drained.wait()
        if self._error:
            raise self._error

    def _start_threads(self) -> None:
        while self._threads < self._most_running + self._waiting.total():
            threading.Thread(target=self._work, daemon=True).start()
            self._threads += 1

    def _note_demand(self, lane: str) -> None:
        wants = bool(self._queues[lane]) and not (self._waiting[lane] or self._rank[lane] or self._error)
        if wants != (lane in self._wanting):
            self._wanting ^= {lane}
            self.on_demand(lane, 1 if wants else -1)

    def _can_start(self, lane: str) -> bool:
        below_limit = lane not in self._limits or self._running[lane] < self._limits[lane]
        return below_limit and self._waiting[lane] < self._most_waiting

    def _next_lane(self) -> str | None:
        outlook, in_order = self._outlook, self._outlook.is_short
        heads = sorted(
            (
                self._rank[lane],
                lane != outlook.judge,
                0 if in_order else self._running[lane],
                queue[0][:2],
                lane,
            )
            for lane, queue in self._queues.items()
            if queue and self._can_start(lane)
        )
        lanes = (head[-1] for head in heads[: 1 if in_order else None])
        return next((lane for lane in lanes if outlook.has_room(lane, self._queues[lane][0][2])), None)

    def _next(self) -> tuple[str, int, Task] | None:
        with self._changed:
            while not self._error:
                if self._running.total() < self._most_running and (lane := self._next_lane()):
                    self._running[lane] += 1
                    _, _, calls, task = heapq.heappop(self._queues[lane])
                    self._outlook.begin(lane, calls)
                    if self._running.total() < self._most_running:
                        self._changed.notify()  # the task that ended may have left room for several
                    self._note_demand(lane)
                    return lane, calls, task
                if not self._running.total() and not self._waiting.total():
                    break
                self._changed.wait()
            for lane in self._queues:
                self._note_demand(lane)
            if not self._running.total() and not self._waiting.total():
                self._drained.set()
            self._changed.notify_all()
            return None

    def _work(self) -> None:
        while taken := self._next():
            lane, calls, task = taken
            worker.waiting, worker.paid_usd = partial(self._wait, lane), None
            try:
                task()
            except BaseException as error:
                self._error = self._error or error
            with self._changed:
                self._running[lane] -= 1
                self._outlook.end(lane, calls, worker.paid_usd)

    @contextmanager
    def _wait(self, lane: str) -> Iterator[None]:
        self._count_waiting(lane, 1)
        try:
            yield
        finally:
            self._count_waiting(lane, -1)

    def _count_waiting(self, lane: str, change: int) -> None:
        with self._changed:
            self._waiting[lane] += change
            self._running[lane] -= change
            self._note_demand(lane)
            if not self._error:
                self._start_threads()
            self._changed.notify()


def run_cells(session: Session, cells: Sequence[Cell], staleness: Staleness) -> None:
    """Redo what is stale. A case is judged once all its cells among these have run."""
    is_large = sum(cell.path in staleness.stale for cell in cells) >= _WORTH_A_SECOND_PROCESS
    with (
        session.store.scribe.apart() if is_large else nullcontext(),
        _on_one_core() if is_large and _is_many_plain_calls(session, cells) else nullcontext(),
    ):
        _run_cells(session, cells, staleness)


def _is_many_plain_calls(session: Session, cells: Sequence[Cell]) -> bool:
    """Nothing in it starts a program or runs a model, which would want every core."""
    return (
        session.caller is not None
        and session.caller.run_limits.concurrency >= _WORTH_ONE_CORE
        and not any(lane.has_workspace or lane.runs_model for lane in session.comparison.all_lanes)
        and not any(cell.case.request.loop or any(check.runs_code for check in cell.case.checks) for cell in cells)
    )


@contextmanager
def _on_one_core() -> Iterator[None]:
    """For this thread and those that it starts. They take turns at Python, and a turn is slow to pass between cores."""
    if sys.platform != "linux":
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[os.getpid() % len(cores)]})  # so that several runs spread out
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _run_cells(session: Session, cells: Sequence[Cell], staleness: Staleness) -> None:
    run_limits = session.caller.run_limits if session.caller else None
    stale = staleness.stale
    comparison, in_flight = session.comparison, run_limits.concurrency if run_limits else 0
    budget = session.caller.budget if session.caller else Budget(None)
    judge = comparison.judge.lane.name if comparison.judge else None
    outlook = Outlook(budget, comparison.all_lanes, judge)
    pool = Pool(
        run_limits.lanes if run_limits else {},
        {lane.name: turn_of(lane.name, comparison) for lane in comparison.all_lanes},
        # An outage shows in that a second case fails too.
        most_waiting=max(in_flight // 2, comparison.repeats + 1),
        outlook=outlook,
    )
    if session.caller:
        pool.on_demand = session.caller.expect
    order = {cell.path: n for n, cell in enumerate(cells)}
    to_run = [cell for cell in cells if stale.get(cell.path, set()) - {"judge"}]
    unfinished = Counter(cell.case.name for cell in to_run)
    counting = threading.Lock()

    def judge_case(name: str) -> None:
        for cell in session.comparison.cells_by_case[name]:
            if "judge" not in stale.get(cell.path, ()):
                continue
            if judge:
                pool.add(judge, order[cell.path], partial(session.judge, cell))
            else:
                session.judge(cell)

    def run(cell: Cell) -> None:
        session.run_steps(cell, stale[cell.path], staleness.states.pop(cell.path, None))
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
    for cell in cells:
        if judge and "judge" in stale.get(cell.path, ()):
            outlook.expect(judge)
    for cell in to_run:
        if cell.path in calling or cell.case.slow_to_check:
            outlook.expect(cell.lane.name)
            pool.add(cell.lane.name, order[cell.path], partial(run, cell), most_calls(cell.case))
        else:
            run(cell)  # it waits for nothing, and threads would only fight over the interpreter
    # The threads beyond the calls in flight run checks and write files, so that no slot waits for those.
    # One call at a time is the stopwatch, though: strictly in order, with nothing running beside it.
    stopwatch = in_flight == 1 and (calling or session.comparison.judge)
    pool.drain(1 if stopwatch else in_flight + min(CORES, 8), session.stop_buying)
