"""The files at the top of results/<name>/. Every one is made from the same scores and the same summary."""

import shutil

from bakeoff.decision.choice import Choice
from bakeoff.scoring.lanes import Scores
from bakeoff.store.files import encode, write_atomic
from bakeoff.store.results import Results

OUTPUTS = (
    "report.html",
    "score-sheet.csv",
    "cells.jsonl",
    "DECISION.md",
    "JUDGE.md",
    "junit.xml",
    "summary.md",
    "summary.json",
)
NO_TEXT_REPORT = "report-no-text.html"  # once it has been asked for, it is kept up to date


def write_outputs(results: Results) -> Choice:
    # A run with nothing to do needs none of these.
    from bakeoff.decision.summary import summarize
    from bakeoff.reports import markdown, races
    from bakeoff.reports.cell_rows import cells_jsonl
    from bakeoff.reports.document import document
    from bakeoff.reports.html.page import report_html
    from bakeoff.reports.judge import judge_markdown
    from bakeoff.reports.junit import junit_xml
    from bakeoff.reports.score_sheet import score_sheet

    folder, scores = results.comparison.folder, Scores(results)
    choice = Choice(scores)
    summary, race = summarize(choice), races.race_report(scores)
    said = document(summary, race)
    write_atomic(folder / "report.html", report_html(choice, summary, said))
    write_atomic(folder / "score-sheet.csv", score_sheet(choice, summary))
    write_atomic(folder / "cells.jsonl", cells_jsonl(scores))
    write_atomic(folder / "DECISION.md", markdown.decision_markdown(said))
    write_atomic(folder / "JUDGE.md", judge_markdown(scores, summary, race))
    write_atomic(folder / "junit.xml", junit_xml(scores))
    write_atomic(folder / "summary.md", markdown.summary_markdown(said))
    if race:
        shutil.rmtree(folder / "answers", ignore_errors=True)
        for outcome in scores.outcomes:
            write_atomic(folder / races.answer_file(outcome.result.cell), races.answer_markdown(outcome))
        write_atomic(folder / "RACE.md", markdown.race_markdown(said))
        write_atomic(folder / "race.json", encode(race))
    if (folder / NO_TEXT_REPORT).exists():
        veiled = Choice(Scores(results, with_text=False))
        bare = summarize(veiled)
        write_atomic(
            folder / NO_TEXT_REPORT, report_html(veiled, bare, document(bare, races.race_report(veiled.scores)))
        )
    write_atomic(folder / "summary.json", encode(summary))
    return choice
