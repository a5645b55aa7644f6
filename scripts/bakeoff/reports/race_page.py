"""What a race or an olympiad writes beside the usual outputs: race.json, RACE.md and answers/."""

import shutil
from collections.abc import Iterator, Sequence

from bakeoff.config.model import Cell, Comparison
from bakeoff.reports.answer_files import answer_markdown
from bakeoff.reports.passages import variant_lines
from bakeoff.reports.plain_text import markdown, markdown_list, markdown_table
from bakeoff.reports.wording import unranked_labels
from bakeoff.scoring.medals import Discipline, MedalTable, Unplaced, medal_table
from bakeoff.scoring.race_tally import ANSWER_CHARACTERS, CaseTally, LaneRuns, race_tally
from bakeoff.scoring.summary import Spread, Summary
from bakeoff.store.files import encode, write_atomic
from bakeoff.store.records import FORMAT, Record
from bakeoff.store.results import Results
from bakeoff.store.store import read_record
from bakeoff.words import listed, one_line, percent, seconds, usd

Table = tuple[list[str], list[list[str]]]  # the header and the rows

MEDAL_RULES = (
    "Medals go by check pass rate, then judge points, then latency, and ties share. Each takes a passed check or the "
    "judge's acceptance. The table counts them and draws no overall conclusion."
)
_MECHANICAL = (
    "All but the judge's points is counted, not judged: answers can agree and be wrong. A range is the least, "
    "the median and the most. Word overlap is the share of two answers' distinct words that both have."
)


class RaceReport(Record, frozen=True, kw_only=True):
    """race.json"""

    schema_version: int = FORMAT
    tallies: tuple[CaseTally, ...]
    medals: MedalTable | None  # of an olympiad


def _answer_file(cell: Cell) -> str:
    return f"answers/{cell.path}.md"


def race_files(comparison: Comparison) -> list[str]:
    return [] if comparison.mode == "bakeoff" else ["race.json", "RACE.md", *map(_answer_file, comparison.cells)]


def olympiad_medals(results: Results) -> MedalTable:
    notes: dict[Unplaced, str] = {"no_answer": "no answer", "cut_off": "cut off", "no_merit": "nothing passed"}
    return medal_table(results, unranked_labels(results), notes)


def read_race(comparison: Comparison) -> RaceReport:
    return read_record(comparison.folder / "race.json", RaceReport)


def write_race_files(results: Results, summary: Summary) -> None:
    comparison, folder = results.comparison, results.comparison.folder
    if comparison.mode == "bakeoff":
        return
    medals = olympiad_medals(results) if comparison.mode == "olympiad" else None
    report = RaceReport(tallies=race_tally(results), medals=medals)
    shutil.rmtree(folder / "answers", ignore_errors=True)
    for result in results.cells:
        write_atomic(folder / _answer_file(result.cell), answer_markdown(result))
    write_atomic(folder / "RACE.md", "\n\n".join(filter(None, _blocks(report, summary))) + "\n")
    write_atomic(folder / "race.json", encode(report))


def _blocks(report: RaceReport, summary: Summary) -> Iterator[str]:
    yield f"# {markdown(summary.name)}"
    yield markdown(summary.note or "")
    yield markdown(f"{summary.comparison}: {summary.explanation}")
    yield from (f"> **Alert:** {markdown(warning.message)}" for warning in summary.warnings if warning.level == "alert")
    for tally in () if report.medals else report.tallies:
        yield f"## {markdown(tally.case)}" if len(report.tallies) > 1 else ""
        yield markdown_table(*standings(tally, summary, ANSWER_CHARACTERS))
    yield markdown_list(variant_lines(summary))
    if report.medals:
        yield from ("## Medals", MEDAL_RULES, markdown_table(*medal_counts(report.medals)))
        for discipline in report.medals.disciplines:
            yield from (f"### {markdown(discipline.name)}", markdown_table(*_placings(discipline)))
    yield from ("## Tally", _MECHANICAL)
    for tally in report.tallies:
        yield f"### {markdown(tally.case)}"
        yield markdown_table(*lane_spreads(tally))
        overlaps = [f"Word overlap of {listed(pair.lanes)}: {percent(pair.word_overlap)}." for pair in tally.pairs]
        yield markdown_list([*agreement_lines(tally), *overlaps, *filter(None, map(_conditions, tally.lanes))])


def standings(tally: CaseTally, summary: Summary, answer_characters: int = 60) -> Table:
    """The lanes in the judge's order, with an answer, the time and the cost of each."""
    lanes = sorted(tally.lanes, key=lambda runs: runs.place or len(tally.lanes) + 1)
    columns: dict[str, Sequence[object]] = {
        "Place": [runs.place and str(runs.place) for runs in lanes],
        "Lane": [runs.lane + " (NOT RANKED)" * (not summary.lanes[runs.lane].ranked) for runs in lanes],
        "Passed checks": [_of_answers(runs.passed, runs) for runs in lanes],
        "Judge's points": [runs.points and f"{_number(runs.points.median)} of {runs.most_points}" for runs in lanes],
        "Judge accepts": [_of_answers(runs.judge_accepted, runs) for runs in lanes],
        "Answer": [runs.answer and one_line(runs.answer, answer_characters) for runs in lanes],
        "Errors": [str(runs.errors) if runs.errors else None for runs in lanes],
        "Time": [runs.seconds and seconds(runs.seconds.median) for runs in lanes],
        "Cost": [usd(runs.cost_per_answer) if runs.answered else None for runs in lanes],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    return list(shown), [[str(cell or "–") for cell in row] for row in zip(*shown.values(), strict=True)]


def _of_answers(count: int | None, runs: LaneRuns) -> str | None:
    if count is None or not runs.answered:
        return None
    return f"{count} of {runs.answered}" if runs.answered > 1 else "yes" if count else "no"


def medal_counts(table: MedalTable) -> Table:
    rows = [[count.lane, str(count.gold), str(count.silver), str(count.bronze)] for count in table.counts]
    return ["Lane", "Gold", "Silver", "Bronze"], rows


def _placings(discipline: Discipline) -> Table:
    rows = [
        [
            placing.medal or placing.note or "none",
            placing.lane,
            percent(placing.check_pass_rate),
            "n/a" if placing.judge_points is None else _number(placing.judge_points),
            "n/a" if placing.latency_s is None else f"{placing.latency_s:.2f} s",
            str(placing.errors),
        ]
        for placing in discipline.placings
    ]
    return ["Medal", "Lane", "Checks passed", "Judge points", "Latency", "Errors"], rows


def _number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def _range(spread: Spread | None) -> str:
    if spread is None:
        return "n/a"
    figures = [_number(figure) for figure in (spread.minimum, spread.median, spread.maximum)]
    return " / ".join(figures) if len(set(figures)) > 1 else figures[0]


def lane_spreads(tally: CaseTally) -> Table:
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
    return ["Lane", "Answers", "Distinct", "Overlap", "Seconds", "Characters", "Points", "Errors"], rows


def agreement_lines(tally: CaseTally) -> list[str]:
    lines = []
    for same in tally.agreeing:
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
