"""The scoreboard: a row for each exact model, harness, provider, effort and task type."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import combinations
from math import fsum
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from bakeoff.grouping import grouped
from bakeoff.history.contrast import Contrast, contrast, median_duration, round_name
from bakeoff.history.past import PastCell, first_used, rates, read_past
from bakeoff.scoring.statistics import Interval, known_median
from bakeoff.store.history import PastLane
from bakeoff.store.records import FORMAT, Record

Tier = Literal["proven", "probation", "untested"]

TIERS: tuple[Tier, ...] = ("proven", "probation", "untested")
PROVEN_TASKS = 3
PROVEN_RATE = 2 / 3
EARLY_SIGNAL = (
    "proven is an early signal: at least 3 distinct cases, and two thirds accepted at the first try. "
    "Rows may rest on different cases, so run a comparison before you switch."
)


class RoundRates(Record, frozen=True, kw_only=True):
    """A scoreboard row's rates in one round."""

    round: str | None
    first_used: str
    tasks: int
    first_try_rate: float
    rate: float


class ScoreboardRow(Record, frozen=True, kw_only=True):
    """Rates are shares from 0 to 1, and null means unknown. The figures are those of the reports."""

    schema_version: int = FORMAT
    model: str
    weights: str | None  # for a local model, the file and revision that its lane names
    lab: str | None
    harness: str
    provider: str  # or plan
    effort: str | None
    task_type: str
    tier: Tier
    tasks: int = 0  # distinct cases
    cells: int = 0  # that count
    attempts: int = 0  # of those cells, with retries
    accepted: int = 0
    errors: int = 0  # cells that ended in an error, which is not held against the model
    unverified: int = 0  # cells that count although no receipt names the model
    rate: float | None = None  # the share accepted
    interval: Interval | None = None
    first_try_rate: float | None = None
    first_try_interval: Interval | None = None
    median_tokens: float | None = None  # input and output
    median_duration_s: float | None = None
    median_tokens_per_s: float | None = None  # output only
    cost_per_accepted: float | None = None  # USD; null unless every part of it is known
    cost_per_accepted_at_least: float | None = None  # where only some parts are
    last_used: str | None = None
    rounds: tuple[RoundRates, ...] = ()  # oldest first
    drift: Contrast | None = None  # from the round before the last to the last


@dataclass(frozen=True)
class Scoreboard:
    """The rates of every model on every task type, over all history."""

    rows: list[ScoreboardRow]  # by task type, the best first
    task_types: tuple[str, ...]  # all that history has, whatever was asked for
    left_out: dict[str, int]  # cells by reason: mismatched, simulated, unranked, unchecked, tuning
    unread: tuple[str, ...]  # a message for each damaged file
    cells: list[PastCell]  # that count


def read_scoreboard(projects: Sequence[Path], task_type: str | None = None, since: date | None = None) -> Scoreboard:
    """With a task type, what was used only on other types is listed as untested. A plain date is in UTC."""
    past = read_past(projects)
    task_types = tuple(sorted({cell.outcome.task_type for cell in past.cells}))
    if task_type is not None and task_type not in task_types:
        task_type = next((name for name in task_types if name.casefold() == task_type.casefold()), task_type)
    start = "" if since is None else _as_stored(since)
    recent = [cell for cell in past.cells if cell.shown_in and cell.outcome.at >= start]
    chosen = [cell for cell in recent if task_type in (None, cell.outcome.task_type)]
    groups = grouped(
        (cell for cell in chosen if cell.outcome.left_out in (None, "error", "unchecked")),
        lambda cell: (cell.lane.identity, cell.outcome.task_type),
    )
    groups = {key: cells for key, cells in groups.items() if any(one.outcome.left_out != "unchecked" for one in cells)}
    rows = [_row(cells) for cells in groups.values()]
    if task_type in task_types:
        others = {cell.lane.identity: cell.lane for cell in recent if cell.outcome.left_out is None}
        rows += [_untested(lane, task_type) for name, lane in others.items() if (name, task_type) not in groups]
    reasons = Counter(cell.outcome.left_out for cell in chosen)
    return Scoreboard(
        rows=sorted(rows, key=_place),
        task_types=task_types,
        left_out={reason: count for reason, count in reasons.items() if reason and reason != "error"},
        unread=past.unread,
        cells=[cell for cell in chosen if cell.outcome.left_out is None],
    )


def _as_stored(since: date) -> str:
    return since.astimezone(UTC).isoformat(timespec="milliseconds") if isinstance(since, datetime) else str(since)


def _place(row: ScoreboardRow) -> tuple[object, ...]:
    merit = TIERS.index(row.tier), -(row.rate or 0), -row.tasks
    return row.task_type, merit, row.model, row.weights or "", row.harness, row.provider, row.effort or ""


def _untested(lane: PastLane, task_type: str) -> ScoreboardRow:
    return ScoreboardRow(
        model=lane.model,
        weights=lane.weights,
        lab=lane.lab,
        harness=lane.harness,
        provider=lane.provider,
        effort=lane.effort,
        task_type=task_type,
        tier="untested",
    )


def _row(all_cells: Sequence[PastCell]) -> ScoreboardRow:
    last = max(all_cells, key=lambda cell: cell.outcome.at)
    cells = [cell for cell in all_cells if cell.outcome.left_out is None]
    row = replace(
        _untested(last.lane, last.outcome.task_type),
        errors=sum(cell.outcome.left_out == "error" for cell in all_cells),
        last_used=last.outcome.at,
    )
    if not cells:
        return row
    outcomes = [cell.outcome for cell in cells]
    first_try, in_all, tasks = rates(cells)
    accepted, spent = sum(one.accepted for one in outcomes), fsum(cell.outcome.cost_usd for cell in all_cells)
    exact = all(cell.outcome.cost_exact for cell in all_cells)
    share = in_all.rate or 0 if any(one.correction for one in outcomes) else accepted / len(cells)
    per_accepted = spent / (share * (len(all_cells) - row.errors)) if share else None
    rounds = sorted(grouped(cells, lambda cell: cell.round).values(), key=first_used)
    return replace(
        row,
        tier="proven" if tasks >= PROVEN_TASKS and (first_try.rate or 0) >= PROVEN_RATE - 1e-9 else "probation",
        tasks=tasks,
        cells=len(cells),
        attempts=sum(one.attempts for one in outcomes),
        accepted=accepted,
        unverified=sum(not one.verified for one in outcomes),
        first_try_rate=first_try.rate,
        first_try_interval=first_try.interval,
        rate=in_all.rate,
        interval=in_all.interval,
        median_tokens=known_median(
            one.input_tokens + one.output_tokens
            for one in outcomes
            if one.input_tokens is not None and one.output_tokens is not None
        ),
        median_duration_s=median_duration(cells),
        median_tokens_per_s=known_median(
            one.output_tokens / one.duration_s for one in outcomes if one.output_tokens and one.duration_s
        ),
        cost_per_accepted=per_accepted if exact else None,
        cost_per_accepted_at_least=per_accepted if spent and not exact else None,
        rounds=tuple(map(_round_rates, rounds)),
        drift=_drift(cells) if len(rounds) > 1 else None,
    )


def _round_rates(cells: Sequence[PastCell]) -> RoundRates:
    first_try, in_all, tasks = rates(cells)
    return RoundRates(
        round=cells[0].round,
        first_used=first_used(cells),
        tasks=tasks,
        first_try_rate=first_try.rate or 0,
        rate=in_all.rate or 0,
    )


def _drift(cells: Sequence[PastCell]) -> Contrast | None:
    """Within each comparison, where one has rounds. Of those, a drop is shown first, and else the latest."""
    names = dict.fromkeys(
        name for cell in sorted(cells, key=lambda cell: cell.outcome.at)[::-1] for name in cell.shown_in
    )
    found = list(filter(None, (_last_change([cell for cell in cells if name in cell.shown_in]) for name in names)))
    drops = (one for one in found if one.production and one.production.direction == "worse")
    return next(drops, found[0]) if found else _last_change(cells)


def _last_change(cells: Sequence[PastCell]) -> Contrast | None:
    """Between the last two rounds that have a case in common."""
    rounds = sorted(grouped(cells, lambda cell: cell.round).values(), key=first_used, reverse=True)
    return next(filter(None, (_change(earlier, later) for later, earlier in combinations(rounds, 2))), None)


def _change(earlier: Sequence[PastCell], later: Sequence[PastCell]) -> Contrast | None:
    """A row can hold several lanes, such as variants. Those that ran in both rounds are compared, if any did."""
    if both := {cell.lane.id for cell in earlier} & {cell.lane.id for cell in later}:
        earlier, later = ([cell for cell in side if cell.lane.id in both] for side in (earlier, later))
    return contrast(earlier, later, "time", (round_name(earlier[0]), round_name(later[0])))
