"""Joining answers that were made elsewhere to the cells of recorded lanes."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, RecordedAnswer
from bakeoff.config.model_names import same_model
from bakeoff.config.tables import Row, read_table
from bakeoff.config.text import shown, suggestion
from bakeoff.errors import UserError
from bakeoff.grouping import grouped
from bakeoff.words import listed

_MEASURES = ("duration_s", "input_tokens", "output_tokens", "cost_usd")


def load_recorded(
    lanes: Sequence[Lane], cases: Sequence[Case], project: Path
) -> dict[tuple[str, str, int], RecordedAnswer]:
    """By case, lane and repeat. Rows for other cases and models are passed over."""
    joined: dict[tuple[str, str, int], RecordedAnswer] = {}
    tables: dict[Path, list[Row]] = {}
    uses = Counter(case.row_id for case in cases)
    names = {case.row_id: case.name for case in cases} | {case.name: case.name for case in cases}
    for lane in lanes:
        if (table := lane.answers_file) is None:
            continue
        where = shown(table, project)
        if table not in tables:
            tables[table] = read_table(table, ["id", "model", "answer"], where, optional=_MEASURES)
        rows = _rows_of(lane, tables[table], where)
        lines: dict[tuple[str, str, int], int] = {}
        for row in rows:
            place, row_id = f"{where}: {row.place}", row.values.get("id", "").strip()
            if row_id not in names:
                continue
            if uses[row_id] > 1:
                raise UserError(
                    f'{place}: several tables have the id "{row_id}". Write it in full, as {names[row_id]}.'
                )
            repeat = _number(row, "repeat", place)
            if repeat is not None and (repeat < 1 or not repeat.is_integer()):
                raise UserError(f"{place}: repeat must be a whole number, counted from 1")
            cell = (names[row_id], lane.name, int(repeat or 1))
            if lines.setdefault(cell, row.line) != row.line:
                raise UserError(
                    f'{place}: a second answer from {lane.model} for "{row_id}", after {row.unit} {lines[cell]}. '
                    "Remove one, or number them in a repeat column."
                )
            joined[cell] = _answer(row, place)
        if not lines:
            raise UserError(f'{where}: no id of the model "{lane.model}" names a case, such as "{cases[0].name}"')
    return joined


def _rows_of(lane: Lane, rows: Sequence[Row], where: str) -> list[Row]:
    """Those whose model would be a match on a receipt. Two names that answer one case are two models, though."""
    by_model = grouped(rows, lambda row: row.values.get("model", "").strip())
    names = [name for name in by_model if any(same_model(own, name) for own in (lane.model, *lane.accept_models))]
    if not names:
        raise UserError(f'{where}: no row has the model "{lane.model}"{suggestion(lane.model, by_model)}')
    ids = [{row.values.get("id", "").strip() for row in by_model[name]} for name in names]
    if sum(map(len, ids)) == len(set().union(*ids)):
        return [row for name in names for row in by_model[name]]
    if lane.model not in names:
        raise UserError(f'{where}: "{lane.model}" fits {listed(names)}. Give the lane the one that is meant.')
    return by_model[lane.model]


def _answer(row: Row, place: str) -> RecordedAnswer:
    if "answer" not in row.values:
        raise UserError(f"{place}: the row has no answer")
    tokens_in, tokens_out = _number(row, "input_tokens", place), _number(row, "output_tokens", place)
    return RecordedAnswer(
        row.values["answer"],
        _number(row, "duration_s", place),
        None if tokens_in is None else int(tokens_in),
        None if tokens_out is None else int(tokens_out),
        _number(row, "cost_usd", place),
    )


def _number(row: Row, column: str, place: str) -> float | None:
    if not (text := row.values.get(column, "").strip()):
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < 1e15:
        raise UserError(f'{place}: {column} must be a plain number such as 1.5, not "{text}"')
    return number
