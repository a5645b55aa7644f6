"""Whether the budget will last, and has room to finish one more cell.

A run that the money cuts short must have answered a start of the order of work. If cells began until the money was
gone, the cheap ones would end and the dear ones (long conversations, retries, verdicts) would be cut off. So a cell
begins beside others only if it and they can all be paid for, and near the end of the money they go one at a time.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.engine.budget import Budget
from bakeoff.store.pricing import GUESS_FACTOR


@dataclass
class _Tally:
    """One lane's cells in this run. The judge's are the cells that it is asked about."""

    lane: Lane
    left: int = 0  # with those under way
    under_way: Counter[int] = field(default_factory=Counter)  # by the most calls that each can make, retries aside
    paid: int = 0
    longest_paid: int = 0  # in such calls
    paid_usd: float = 0
    dearest_usd: float = 0

    @property
    def mean_usd(self) -> float:
        return self.paid_usd / (self.paid or 1)


class Outlook:
    """The pool's lock guards it."""

    def __init__(self, budget: Budget, lanes: Iterable[Lane], judge: str | None) -> None:
        self._budget, self.judge = budget, judge
        self._tallies = {lane.name: _Tally(lane) for lane in lanes}
        for tally in self._tallies.values():
            if usd := budget.guess(tally.lane, 0):  # from an earlier batch or round
                tally.paid, tally.longest_paid, tally.paid_usd, tally.dearest_usd = 1, 1, usd, usd
        self.is_short = False  # at the mean costs so far, the money will not last

    def expect(self, lane: str) -> None:
        self._tallies[lane].left += 1

    def begin(self, lane: str, calls: int) -> None:
        self._tallies[lane].under_way[calls] += 1

    def end(self, lane: str, calls: int, usd: float | None) -> None:
        """`usd` is None where no call told its cost."""
        tally, budget = self._tallies[lane], self._budget
        tally.left -= 1
        tally.under_way -= Counter([calls])
        if usd is not None:
            tally.paid += 1
            tally.longest_paid = max(tally.longest_paid, calls)
            tally.paid_usd += usd
            tally.dearest_usd = max(tally.dearest_usd, usd)
        # Until a lane's first bill comes, it is taken to cost what this one does, which must not run ahead meanwhile.
        billed = (one for one in self._tallies.values() if one.paid or budget.holds(one.lane))
        to_come = sum(one.left * (one if one.paid else tally).mean_usd for one in billed)
        self.is_short = budget.limit_usd is not None and budget.spent_usd + to_come > budget.limit_usd

    def has_room(self, lane: str, calls: int) -> bool:
        budget, tally = self._budget, self._tallies[lane]
        if budget.limit_usd is None or budget.spent_usd >= budget.limit_usd:
            return True
        if not tally.paid and tally.under_way and budget.ceiling(tally.lane) is None:
            return False
        claimed = sum(n * self._claim(one, size) for one in self._tallies.values() for size, n in one.under_way.items())
        return not claimed or budget.spent_usd + claimed + self._claim(tally, calls) <= budget.limit_usd

    def _claim(self, tally: _Tally, calls: int) -> float:
        """The most that a cell and its verdict should cost. Each turn costs more, so a shorter cell is a poor guide."""
        unknown = self._budget.first_call_usd(tally.lane) if calls > tally.longest_paid else 0
        usd = max(unknown, GUESS_FACTOR * tally.dearest_usd, calls * self._budget.guess(tally.lane, 0))
        if self.judge and tally.lane.name != self.judge:
            usd += GUESS_FACTOR * self._tallies[self.judge].dearest_usd
        return usd


def most_calls(case: Case) -> int:
    """Of one attempt."""
    if (loop := case.request.loop) is None:
        return 1
    return loop.max_turns if loop.user or loop.mcp or case.request.tools else len(loop.turns) + 1
