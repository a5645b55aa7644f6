"""What a race or an olympiad writes beside the usual outputs: race.json, RACE.md and answers/."""

import shutil
from collections.abc import Iterator

from bakeoff.config.model import Cell, Comparison
from bakeoff.reports.answer_files import answer_markdown
from bakeoff.reports.plain_text import markdown, markdown_list, markdown_table
from bakeoff.reports.wording import unranked_labels
from bakeoff.scoring.medals import CAVEAT, Discipline, MedalTable, medal_table
from bakeoff.scoring.race_tally import CaseTally, LaneRuns, race_tally
from bakeoff.scoring.summary import Spread, Summary
from bakeoff.store.files import encode, write_atomic
from bakeoff.store.records import FORMAT, Record
from bakeoff.store.results import Results
from bakeoff.words import counted, listed, percent

Table = tuple[list[str], list[list[str]]]  # the header and the rows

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
    return medal_table(results, unranked_labels(results))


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
    if report.medals:
        yield from ("## Medals", medal_caveat(report.medals), markdown_table(*medal_counts(report.medals)))
        for discipline in report.medals.disciplines:
            yield from (f"### {markdown(discipline.name)}", markdown_table(*_placings(discipline)))
    yield from ("## Tally", _MECHANICAL)
    for tally in report.tallies:
        yield f"### {markdown(tally.case)}"
        yield markdown_table(*lane_spreads(tally))
        overlaps = [f"Word overlap of {listed(pair.lanes)}: {percent(pair.word_overlap)}." for pair in tally.pairs]
        yield markdown_list([*agreement_lines(tally), *overlaps, *filter(None, map(_conditions, tally.lanes))])


def medal_counts(table: MedalTable) -> Table:
    rows = [[count.lane, str(count.gold), str(count.silver), str(count.bronze)] for count in table.counts]
    return ["Lane", "Gold", "Silver", "Bronze"], rows


def medal_caveat(table: MedalTable) -> str:
    rates = ({placing.check_pass_rate for placing in one.placings if placing.place} for one in table.disciplines)
    if blank := sum(found == {0} for found in rates):
        where = f"{blank} of {counted(len(table.disciplines), 'discipline')}"
        return f"{CAVEAT} In {where} no lane passed a check, so those medals rest on points or latency alone."
    return CAVEAT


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
