"""What a race or an olympiad adds: race.json, its tables, and each answer as a file."""

from collections.abc import Sequence

import yaml

from bakeoff.config.model import Cell, Comparison
from bakeoff.decision.summary import Summary
from bakeoff.reports.tables import Entry, Table, plain_table
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.medals import MedalTable, Placing, medal_table
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.races import CaseTally, LaneRuns, race_tally
from bakeoff.scoring.statistics import Spread
from bakeoff.store.records import FORMAT, Record
from bakeoff.store.store import read_record
from bakeoff.words import counted, listed, percent, seconds, usd

MOST_TALLIES = 20
_MECHANICAL = (
    "Answers can agree and be wrong. A range is the least, the median and the most. Overlap is the share of two "
    "answers' distinct words that both have."
)


class RaceReport(Record, frozen=True, kw_only=True):
    """race.json"""

    schema_version: int = FORMAT
    tallies: tuple[CaseTally, ...]
    medals: MedalTable | None  # of an olympiad


def race_report(scores: Scores) -> RaceReport | None:
    mode = scores.comparison.mode
    medals = medal_table(scores) if mode == "olympiad" else None
    return None if mode == "bakeoff" else RaceReport(tallies=race_tally(scores), medals=medals)


def read_race(comparison: Comparison) -> RaceReport | None:
    return None if comparison.mode == "bakeoff" else read_record(comparison.folder / "race.json", RaceReport)


def answer_file(cell: Cell) -> str:
    return f"answers/{cell.path}.md"


def race_files(comparison: Comparison) -> list[str]:
    return [] if comparison.mode == "bakeoff" else ["race.json", "RACE.md", *map(answer_file, comparison.cells)]


def race_tables(report: RaceReport, summary: Summary) -> tuple[list[Table], list[Table]]:
    """Those that lead, and the details."""
    tallies = report.tallies[:MOST_TALLIES]
    details = [spreads(tally) for tally in tallies]
    if report.medals is None:
        return [standings(tally, summary) for tally in tallies], details
    counts = ([one.lane, str(one.gold), str(one.silver), str(one.bronze)] for one in report.medals.counts)
    rows = [
        [
            Entry(discipline.name),
            *(_placing(one) for name in summary.lanes for one in discipline.placings if one.lane == name),
        ]
        for discipline in report.medals.disciplines
    ]
    disciplines = Table("disciplines", "Disciplines", ["Discipline", *summary.lanes], rows, list(summary.lanes))
    return [plain_table("medals", "Medals", ["Lane", "Gold", "Silver", "Bronze"], counts)], [disciplines, *details]


def _placing(one: Placing) -> Entry:
    parts = [
        one.check_pass_rate is not None and f"{percent(one.check_pass_rate)} of checks",
        one.judge_points is not None and f"{_number(one.judge_points)} judge points",
        one.latency_s is not None and seconds(one.latency_s),
        one.errors and counted(one.errors, "error"),
    ]
    detail = " · ".join(str(part) for part in parts if part)
    return Entry(one.medal or one.note or f"place {one.place}", detail, one.medal or "")


def standings(tally: CaseTally, summary: Summary) -> Table:
    """The lanes in the judge's order, with the figures that it goes by."""
    lanes = sorted(tally.lanes, key=lambda runs: runs.place or len(tally.lanes) + 1)
    columns: dict[str, Sequence[object]] = {
        "Lane": [runs.lane + " (not ranked)" * (not summary.lanes[runs.lane].ranked) for runs in lanes],
        "Place": [runs.place for runs in lanes],
        "Passed checks": [_of(runs.passed, runs.scored) for runs in lanes],
        "Judge's points": [
            runs.mean_points is not None and f"{_number(runs.mean_points)} of {runs.most_points}" for runs in lanes
        ],
        "Judge accepts": [_of(runs.judge_accepted, runs.points.count if runs.points else 0) for runs in lanes],
        "Answer": [runs.answer for runs in lanes],
        "Errors": [runs.errors for runs in lanes],
        "Time": [runs.seconds and seconds(runs.seconds.median) for runs in lanes],
        "Cost": [runs.scored and usd(runs.cost_per_answer) for runs in lanes],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    rows = ([str(cell or "–") for cell in row] for row in zip(*shown.values(), strict=True))
    return plain_table("standings", tally.case, list(shown), rows, ["Answer"])


def _of(count: int | None, total: int) -> str | None:
    if count is None or not total:
        return None
    return f"{count} of {total}" if total > 1 else "yes" if count else "no"


def _number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def _range(spread: Spread | None) -> str:
    if spread is None:
        return "n/a"
    figures = [_number(figure) for figure in (spread.minimum, spread.median, spread.maximum)]
    return " / ".join(figures) if len(set(figures)) > 1 else figures[0]


def spreads(tally: CaseTally) -> Table:
    rows = [
        [
            lane.lane,
            *map(str, (lane.answered, lane.distinct_answers)),
            percent(lane.word_overlap),
            *map(_range, (lane.seconds, lane.characters, lane.points)),
            str(lane.errors),
        ]
        for lane in tally.lanes
    ]
    header = ["Lane", "Answers", "Distinct", "Overlap", "Seconds", "Characters", "Points", "Errors"]
    overlaps = [
        f"Word overlap of {listed(pair.lanes)}: {percent(pair.word_overlap)}." for pair in tally.pairs[:MOST_TALLIES]
    ]
    notes = [*agreement_lines(tally), *overlaps, *filter(None, map(_conditions, tally.lanes)), _MECHANICAL]
    return plain_table("tally", f"Tally of {tally.case}", header, rows)._replace(note=" ".join(notes))


def agreement_lines(tally: CaseTally) -> list[str]:
    lines = []
    for same in tally.agreeing[:MOST_TALLIES]:
        who = (f"{lane} (run {', '.join(map(str, repeats))})" for lane, repeats in same.repeats.items())
        lines.append(f"The same answer came from {listed(who, len(same.repeats))}.")
    return lines or (["No two answers are the same."] if sum(lane.answered for lane in tally.lanes) > 1 else [])


def _conditions(lane: LaneRuns) -> str | None:
    if not (lane.first_at and lane.last_at):
        return None
    when = " to ".join(dict.fromkeys(f"{at[:10]} {at[11:16]}" for at in (lane.first_at, lane.last_at)))
    if not lane.concurrency:
        return f"{lane.lane} was filed on {when} UTC; any time is as it was given."
    return f"{lane.lane} was timed on {when} UTC, at a concurrency of {listed(map(str, lane.concurrency))}."


def answer_markdown(outcome: Outcome) -> str:
    """Its front matter gives the six axes. A cell with no answer gets a file too, so that it is not overlooked."""
    cell, run, failure = outcome.result.cell, outcome.result.run, outcome.failure
    call = outcome.attempt if run.attempts else None
    front = {
        "schema_version": FORMAT,
        "lane_id": cell.lane.id,
        "lane": cell.lane.name,
        "case": cell.case.name,
        "time": call and call.started_at,
        "prompt": cell.prompt_digest,
        "system": call and call.system.name,
        "model": cell.lane.model,
        "run": cell.repeat,
        "variant": cell.lane.variant,
        "evidence_kind": run.evidence,
        "ok": outcome.scored and outcome.attempt.reply.failure is None,
        "status": outcome.status,
        "failure": failure and f"{failure.layer}: {failure.detail}",
        "identity": outcome.result.receipt.identity,
        "harness": cell.lane.harness,
        "round": cell.round,
        "duration_s": outcome.duration_s,
        "concurrency": call.concurrency if call and call.evidence != "manual" else None,
        "provider_charge": run.charge.usd,
    }
    header = yaml.dump(front, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n{outcome.answer or ''}"
