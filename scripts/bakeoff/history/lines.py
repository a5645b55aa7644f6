"""The scoreboard and the contrasts, as text."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bakeoff.config.text import suggestion
from bakeoff.history.contrast import Change, Contrast
from bakeoff.history.rows import EARLY_SIGNAL, Scoreboard, ScoreboardRow
from bakeoff.terminal import columns
from bakeoff.words import counted, listed, percent, seconds, signed, usd

_HEADER = ("Tier", "Tasks", "Attempts", "Accepted", "First try", "Tokens", "Time", "Per accepted", "Last used")
_DIRECTIONS = {"better": "better", "worse": "worse", "unclear": "within chance"}


def cost_text(row: ScoreboardRow) -> str:
    if row.cost_per_accepted_at_least is not None:
        return f"at least {usd(row.cost_per_accepted_at_least)}"
    return usd(row.cost_per_accepted) if row.rate else "n/a"


def drift_text(drift: Contrast) -> str:
    confounded = f", confounded with {listed(one.axis for one in drift.confounded)}" if drift.confounded else ""
    found = "no rates"
    if change := drift.production:
        found = f"{signed(change.difference)} points on {counted(drift.cases, 'case')}"
        found += f", {_DIRECTIONS[change.direction]}"
    return f"drift from round {drift.first} to {drift.second}: {found}{confounded}"


def change_text(drift: Contrast, change: Change) -> str:
    """Such as "from 84% in round may to 76%, on 400 cases", with the interval."""
    return (
        f"from {percent(change.first_rate)} in round {drift.first} to {percent(change.second_rate)}, on "
        f"{counted(drift.cases, 'case')} (likely {signed(change.interval[0])} to {signed(change.interval[1])} points)"
    )


def _figures(row: ScoreboardRow) -> list[str]:
    return [
        row.model,
        row.tier,
        f"{row.tasks:,}",
        f"{row.attempts:,}",
        percent(row.rate),
        percent(row.first_try_rate),
        "n/a" if row.median_tokens is None else f"{row.median_tokens:,.0f}",
        seconds(row.median_duration_s),
        cost_text(row),
        (row.last_used or "n/a")[:10],
    ]


def _details(row: ScoreboardRow) -> str:
    parts = [
        row.weights,
        row.lab and f"by {row.lab}",
        row.harness if row.provider in (row.harness, "unknown") else f"{row.harness} at {row.provider}",
        row.effort and f"effort {row.effort}",
        row.median_tokens_per_s and f"{row.median_tokens_per_s:,.0f} tokens/s",
        row.errors and counted(row.errors, "error"),
        row.unverified and f"identity unverified in {counted(row.unverified, 'cell')}",
    ]
    return ", ".join(str(part) for part in parts if part)


def scoreboard_lines(board: Scoreboard) -> Iterator[str]:
    for task_type, group in groupby(board.rows, key=lambda row: row.task_type):
        rows = list(group)
        header, *lines = columns([[task_type, *_HEADER], *map(_figures, rows)], right=range(2, 9))
        yield from (header, "-" * max(map(len, lines)))
        for row, line in zip(rows, lines, strict=True):
            yield from (line, f"  {_details(row)}", *([f"  {drift_text(row.drift)}"] if row.drift else ()))
        yield ""
    yield "Tasks are distinct cases. Tokens and time are the medians of a cell, with its retry."
    yield EARLY_SIGNAL
    yield from _left_out(board)


def _left_out(board: Scoreboard) -> Iterator[str]:
    if board.left_out:
        yield f"Not counted: {listed(counted(n, f'{why} cell') for why, n in sorted(board.left_out.items()))}."


def why_empty(board: Scoreboard, task_type: str | None, since: str | None) -> Iterator[str]:
    known = board.task_types
    if not known:
        yield "There is no history here yet. `bakeoff run` and `bakeoff report` add a comparison's results to it."
    elif task_type is not None and task_type.casefold() not in map(str.casefold, known):
        yield f'There is no task type "{task_type}"{suggestion(task_type, known)}. History has {listed(known, 20)}.'
    else:
        yield f"No result counts{f' since {since}' if since else ''}."
    yield from _left_out(board)


def _change(title: str, change: Change) -> list[str]:
    interval = f"{signed(change.interval[0])} to {signed(change.interval[1])}"
    rates = map(percent, (change.first_rate, change.second_rate))
    return [title, *rates, signed(change.difference), interval, _DIRECTIONS[change.direction]]


def _rows(found: Contrast) -> list[list[str]]:
    changes = {
        "Accepted": found.production,
        "First try": found.first_try if found.first_try != found.production else None,
    }
    rows = [["", found.first, found.second, *(["Points", "95% interval"] if any(changes.values()) else ["", ""]), ""]]
    rows += [_change(title, change) for title, change in changes.items() if change]
    for title, figures in ("Judge points", found.judge_points), ("Median tokens out", found.median_output_tokens):
        if figures != (None, None):
            rows.append([title, *("n/a" if one is None else f"{round(one, 1):,g}" for one in figures), "", "", ""])
    return [*rows, ["Median time", *map(seconds, found.median_duration_s), "", "", ""]]


def contrast_lines(contrasts: Sequence[Contrast]) -> Iterator[str]:
    for number, found in enumerate(contrasts):
        yield from [""] if number else []
        yield f"{found.lane} ({found.model}), on {counted(found.cases, 'case')} that both have"
        yield from (f"  {line}" for line in columns(_rows(found), right=range(1, 5)))
        if found.same_answers is not None:
            yield f"  The answers are the same in {found.same_answers:,} of {counted(found.cases, 'case')}."
        yield f"  {found.explanation}"
        yield from (f"  warning: {warning}" for warning in found.warnings)
