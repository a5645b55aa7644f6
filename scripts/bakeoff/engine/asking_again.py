"""Asking a logged baseline again, only as far as that could change the decision.

A logged reply agrees with itself every time, which no model does. Before a cheaper candidate is held back for
disagreeing, the logged model answers a growing sample of the cases once more. That ends when the candidate is within
the margin, or when the model has proved too steady for the rest to bring it there.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import NamedTuple

from bakeoff.checks.verdict import all_checks
from bakeoff.config.lane import Lane
from bakeoff.config.model import Cell, Comparison
from bakeoff.engine.logged import shows_agreement
from bakeoff.engine.session import Session
from bakeoff.engine.spending import STREAK
from bakeoff.engine.state import Call, CellState, Try
from bakeoff.grouping import grouped
from bakeoff.harnesses.base import harness_for
from bakeoff.scoring.paired import Paired
from bakeoff.scoring.statistics import GOOD_ENOUGH, wilson, z_among
from bakeoff.store.production import Production, logged_cost, production_cost

_FIRST_WAVE = 20
_MOST_UNSTEADY = 0.5  # a model that differs from itself more often than this makes agreement no measure
_REFUSED = ("not_found", "bad_request")  # as for a model that has been retired


class _Pair(NamedTuple):
    """The baseline's cell and state for one case, and the candidate's answer to it."""

    cell: Cell
    baseline: CellState
    candidate: Try

    @property
    def gap(self) -> int:
        return (self.candidate.failure is None) - (self.baseline.tries[0].failure is None)

    @property
    def is_open(self) -> bool:
        """Whether the baseline could still fall here."""
        return (
            self.baseline.tries[0].failure is None and shows_agreement(self.cell.case) and not _was_asked(self.baseline)
        )

    @property
    def only_disagrees(self) -> bool:
        results = self.candidate.verdict.results if self.candidate.verdict else ()
        failed = [
            one for one, found in zip(all_checks(self.cell.case), results, strict=False) if found.outcome == "fail"
        ]
        return (
            self.gap < 0 and all(check.agreement for check in failed) and not all(check.is_opinion for check in failed)
        )


def can_ask_again(comparison: Comparison) -> bool:
    lane = comparison.lane(comparison.baseline)
    return lane.logged and bool(lane.base_url) and not harness_for(lane, comparison).problems(())


def ask_again(session: Session, lane: Lane | None = None) -> bool:
    """For this candidate, on the cases that it has so far, or else for those that have finished. True if it bought."""
    bought = False
    while session.caller and (wave := next_wave(session, lane)):
        with ThreadPoolExecutor(session.caller.run_limits.concurrency) as threads:
            try:
                answered = list(threads.map(session.ask_again, wave))
            except KeyboardInterrupt:
                threads.shutdown(wait=False, cancel_futures=True)
                session.stop_buying()
                raise
        bought = bought or any(answered)
        if 2 * sum(answered) < len(wave):
            break
    return bought


def next_wave(session: Session, lane: Lane | None = None) -> list[Cell]:
    """The baseline's cells to ask next. It only reads."""
    comparison = session.comparison
    if not can_ask_again(comparison):
        return []
    cells = defaultdict[str, list[Cell]](list)
    for cell in comparison.cells_in_work_order:
        if cell.case.logged and not cell.case.top_up:
            cells[cell.lane.name].append(cell)
    own = cells.pop(comparison.baseline, [])
    baseline = list(map(session.state, own))
    if sum(map(_was_asked, baseline)) >= STREAK and not any(state.asked_again for state in baseline):
        return []
    standings = []
    for name in [lane.name] if lane else cells:
        states = list(map(session.state, cells[name]))
        pairs = [
            _Pair(cell, theirs, ours.tries[ours.delivered])
            for cell, theirs, ours in zip(own, baseline, states, strict=True)
            if theirs.tries and theirs.tries[0].is_scored and ours.tries and ours.tries[ours.delivered].is_scored
        ]
        is_finished = not any(isinstance(state.need, Call) and not state.last_error for state in states)
        if (
            pairs
            and (lane or is_finished)
            and (share := _share_of_the_bill(pairs, comparison.lane(name), comparison)) < 1
        ):
            standings.append((share, pairs))
    for _, pairs in sorted(standings, key=lambda standing: standing[0]):
        if _is_within_margin(pairs, [pair.gap for pair in pairs], len(own), comparison):
            break  # so no dearer one would be chosen
        if _could_come_within_margin(pairs, baseline, len(own), comparison):
            asked = sum(state.asked_again for state in baseline)
            return [pair.cell for pair in pairs if pair.is_open][: max(_FIRST_WAVE, asked // 2)]
    return []


def _was_asked(state: CellState) -> bool:
    return any(not one.is_error or (one.reply.failure and one.reply.failure.detail in _REFUSED) for one in state.bought)


def _share_of_the_bill(pairs: Sequence[_Pair], lane: Lane, comparison: Comparison) -> float:
    """The least that the candidate could cost, over the most that production does. 0 where a price is not known."""
    ours, theirs = [], []
    for cell, _, candidate in pairs:
        assert cell.logged
        production = Production.of(cell.case, comparison)
        ours += [
            production_cost(request, lane, production) for request in candidate.attempt.reply.requests if request.served
        ]
        theirs.append(logged_cost(cell.logged, cell.lane.price))
    total = math.fsum(cost.most for cost in theirs if cost)
    return math.fsum(cost.least for cost in ours if cost) / total if total and all(theirs) else 0


def _could_come_within_margin(
    pairs: Sequence[_Pair], baseline: Sequence[CellState], cells: int, comparison: Comparison
) -> bool:
    """If the baseline is as unsteady as it may yet prove, and on the cases that suit the candidate best."""
    differs = [state.tries[0].failure is not None for state in baseline if state.asked_again]
    unsteady = min(_MOST_UNSTEADY, wilson(sum(differs), len(differs))[1] if differs else 1)
    if not any(pair.only_disagrees for pair in pairs):
        return False
    ties_first = sorted(
        (n for n, pair in enumerate(pairs) if pair.is_open and (pair.only_disagrees or pair.gap == 0)),
        key=lambda n: pairs[n].gap,
    )
    falling = set(ties_first[: int(unsteady * sum(pair.is_open for pair in pairs))])
    gaps = [pair.gap + (n in falling) for n, pair in enumerate(pairs)]
    return bool(falling) and _is_within_margin(pairs, gaps, cells, comparison)


def _is_within_margin(pairs: Sequence[_Pair], gaps: Sequence[int], cells: int, comparison: Comparison) -> bool:
    """On all of the cells, if the rest go as these have."""
    by_case = grouped(zip(pairs, gaps, strict=True), lambda found: found[0].cell.case.name).values()
    table = Paired.of((own[0][0].cell.case, (fmean(gap for _, gap in own), 0)) for own in by_case)
    return table.times(cells / len(pairs)).verdict(comparison.margin, z_among(len(comparison.lanes) - 1)) in GOOD_ENOUGH
