"""score-sheet.csv: a row for each lane and kind of case. An empty cell is unknown, never zero."""

import csv
import io
from collections import Counter
from collections.abc import Iterable

from bakeoff.reports.cost_records import lane_cost
from bakeoff.scoring.cost import Ledger, tokens
from bakeoff.scoring.summary import LaneSummary, Summary
from bakeoff.scoring.tallies import Cells, failure_counts, grouped, majority, marks_on, passed, timing
from bakeoff.store.results import Results
from bakeoff.words import one_line

Value = str | float | None


def _cell(value: Value) -> Value:
    if not isinstance(value, str):
        return value
    text = one_line(value)
    # A spreadsheet would run it as a formula; the apostrophe makes it text.
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def _distinct(values: Iterable[str | None]) -> str:
    return " | ".join(sorted(set(filter(None, values))))


def _failures(cells: Cells) -> str:
    found = [f"{failure.layer}: {failure.detail} ({failure.count})" for failure in failure_counts(cells)]
    reviews = ((marks_on(result, result.run.delivered) or result.final_marks, result) for result in cells)
    marked = Counter(
        _distinct(mark.failure_type for mark in marks) or "rejected" * passed(result)
        for marks, result in reviews
        if majority(marks) is False
    )
    return " | ".join([*found, *(f"review: {name} ({count})" for name, count in marked.most_common() if name)])


def _row(kind: str, cells: Cells, ledger: Ledger, lane: LaneSummary) -> dict[str, Value]:
    tally, cost, times = lane.by_kind[kind], lane_cost(ledger, cells), timing(cells)
    input_tokens, output_tokens = tokens(cells)
    delivered = lane.production.by_kind[kind]
    per_accepted = cost.per_accepted.total if cost.per_accepted else None
    return {
        "case_type": kind,
        "exact_model_id": lane.model,
        "lab": lane.lab,
        "harness": lane.harness,
        "provider_or_plan": lane.provider_or_plan,
        "harness_version": _distinct(lane.harness_versions),
        "first_try_acceptance": _rounded(tally.first_try.rate, 4),
        "acceptance_after_retry": _rounded(tally.eventual.rate, 4),
        "human_repair_minutes": _rounded(cost.repair_minutes, 2),
        "total_duration": _rounded(times.total_s, 3),
        "reported_tokens": None if input_tokens is None or output_tokens is None else input_tokens + output_tokens,
        "provider_charge": _rounded(cost.provider_charge, 10),
        "tool_and_infrastructure_cost": _rounded(cost.tools_usd, 10),
        "failure_type": _failures(cells),
        "lane": ledger.lane.name,
        "effort": lane.effort,
        "date": times.last_at and times.last_at[:10],
        "bakeoff_commit": _distinct(attempt.bakeoff_commit for result in cells for attempt in result.run.attempts),
        "cost_per_accepted": _rounded(per_accepted, 10) if cost.basis == "exact" else None,
        "cost_per_accepted_at_least": _rounded(per_accepted, 10) if cost.basis == "lower_bound" else None,
        "charge_source": _distinct(cost.sources),
        "cases": tally.cases,
        "cells": tally.cells,
        "scored": tally.scored,
        "errors": tally.errors,
        "accepted": tally.accepted,
        "reviewed": tally.reviewed,
        "human_review_minutes": _rounded(cost.review_minutes, 2),
        "identity": lane.identity,
        "ranked": "yes" if lane.ranked else "no",
        "production_accepted": delivered.accepted if delivered.scored > delivered.unchecked else None,
        "unchecked": delivered.unchecked,
    }


def score_sheet(results: Results, summary: Summary) -> str:
    comparison, rows = results.comparison, []
    for name, cells in grouped(results.cells, lambda result: result.run.lane).items():
        lane, ledger = summary.lanes[name], Ledger(comparison.lane(name), cells, comparison.hourly_rate_usd)
        by_kind = grouped(cells, lambda result: result.cell.case.kind)
        rows += [_row(kind, by_kind[kind], ledger, lane) for kind in lane.by_kind]
    sheet = io.StringIO()
    csv.writer(sheet).writerow(rows[0])
    # All text is quoted, since a spreadsheet may also split at a semicolon.
    csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row.values()) for row in rows)
    # Without the mark Excel misreads UTF-8; with it, a plain CSV reader misreads the first column's name.
    return sheet.getvalue() if sheet.getvalue().isascii() else f"\ufeff{sheet.getvalue()}"
