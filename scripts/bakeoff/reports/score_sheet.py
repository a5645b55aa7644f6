"""score-sheet.csv: a row for each lane and kind of case. An empty cell is unknown, never zero."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from math import fsum

from bakeoff.config.model import CASE_KINDS
from bakeoff.decision.choice import Choice
from bakeoff.decision.summary import Summary
from bakeoff.scoring.bills import charged
from bakeoff.scoring.breakdowns import failure_counts, retries, timing
from bakeoff.scoring.cost import tokens
from bakeoff.scoring.figures import figures
from bakeoff.scoring.lane_summary import LaneSummary, charge_sources
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.statistics import Rate, mean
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


def _failures(outcomes: Sequence[Outcome], scores: Scores) -> str:
    counts = (one for one in failure_counts(outcomes, scores.veil) if one.detail != "review")
    rejected = (one for one in outcomes if one.human is False)
    marked = Counter(_distinct(mark.failure_type for mark in one.marks) or "rejected" * one.passed for one in rejected)
    found = [f"{one.layer}: {one.detail} ({one.count})" for one in counts]
    return " | ".join([*found, *(f"review: {name} ({count})" for name, count in marked.most_common() if name)])


def _row(kind: str, lane: LaneSummary, whole: Contender, choice: Choice) -> dict[str, Value]:
    """Where reviewers decide, their sample gives one rate for all kinds."""
    scores, estimate = choice.scores, Rate(rate=lane.rate, interval=lane.interval) if lane.estimated else None
    side, counted = (one.where(lambda case: case.kind == kind) for one in (whole, choice.counted[whole.name]))
    outcomes, found, times = side.outcomes, figures(counted, scores.comparison, estimate), timing(side.outcomes)
    cost, paid, again = found.cost, charged(outcomes), retries(counted.scored)
    input_tokens, output_tokens = tokens([one.result for one in outcomes])
    per_accepted = cost.per_accepted.total if cost.per_accepted else None
    reading = [time for one in outcomes if (time := mean(mark.review_minutes for mark in one.marks)) is not None]
    return {
        "case_type": kind,
        "exact_model_id": lane.model,
        "lab": lane.lab,
        "harness": lane.harness,
        "provider_or_plan": lane.provider_or_plan,
        "harness_version": _distinct(lane.harness_versions),
        "first_try_acceptance": _rounded(again.first_try_rate if again else found.rate, 4),
        "acceptance_after_retry": _rounded(again.after_retry_rate if again else found.rate, 4),
        "human_repair_minutes": _rounded(cost.repair_minutes, 2),
        "total_duration": _rounded(times.total_s, 3),
        "reported_tokens": None if input_tokens is None or output_tokens is None else input_tokens + output_tokens,
        "provider_charge": _rounded(paid.provider, 10) if paid.provider_known else None,
        "tool_and_infrastructure_cost": _rounded(side.spending.tools, 10),
        "failure_type": _failures(outcomes, scores),
        "lane": side.name,
        "effort": lane.effort,
        "date": times.last_at and times.last_at[:10],
        "bakeoff_commit": _distinct(call.bakeoff_commit for one in outcomes for call in one.calls),
        "cost_per_accepted": _rounded(found.cost_per_accepted, 10),
        "cost_per_accepted_at_least": _rounded(per_accepted, 10) if cost.basis == "lower_bound" else None,
        "charge_source": _distinct(charge_sources(side.lanes[0].lane, outcomes)),
        "cases": found.cases,
        "cells": found.cells,
        "scored": found.scored,
        "errors": found.errors,
        "accepted": found.accepted if found.scored > found.unchecked or not found.scored else None,
        "reviewed": found.reviewed,
        "human_review_minutes": round(fsum(reading), 2) if reading else None,
        "identity": lane.identity,
        "ranked": "yes" if lane.ranked else "no",
        "acceptance": _rounded(found.rate, 4),
        "unchecked": found.unchecked,
    }


def score_sheet(choice: Choice, summary: Summary) -> str:
    used = dict.fromkeys(case.kind for case in choice.comparison.cases if not case.top_up)
    kinds = [kind for kind in dict.fromkeys((*CASE_KINDS, *used)) if kind in used]
    rows = [
        _row(kind, summary.lanes[name], side, choice) for name, side in choice.scores.lanes.items() for kind in kinds
    ]
    sheet = io.StringIO()
    csv.writer(sheet).writerow(rows[0])
    # All text is quoted, since a spreadsheet may also split at a semicolon.
    csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row.values()) for row in rows)
    # Without the mark Excel misreads UTF-8; with it, a plain CSV reader misreads the first column's name.
    return sheet.getvalue() if sheet.getvalue().isascii() else f"\ufeff{sheet.getvalue()}"
