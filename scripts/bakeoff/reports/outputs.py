"""The files at the top of results/<name>/, and who writes each. Writers are imported when used."""

from pkgutil import resolve_name

from bakeoff.store.files import encode, write_atomic
from bakeoff.store.results import Results

# Each takes the results and the summary, and returns text.
WRITERS = {
    "report.html": "bakeoff.reports.html.page:report_html",
    "score-sheet.csv": "bakeoff.reports.score_sheet:score_sheet",
    "cells.jsonl": "bakeoff.reports.cell_rows:cells_jsonl",
    "DECISION.md": "bakeoff.reports.decision_page:decision_markdown",
    "JUDGE.md": "bakeoff.reports.judge_page:judge_markdown",
    "junit.xml": "bakeoff.reports.junit:junit_xml",
    "summary.md": "bakeoff.reports.markdown_summary:summary_markdown",
}
OUTPUTS = (*WRITERS, "summary.json")


def write_outputs(results: Results) -> None:
    from bakeoff.reports.race_page import write_race_files
    from bakeoff.reports.summarize import summarize

    folder, summary = results.comparison.folder, summarize(results)
    for name, target in WRITERS.items():
        write_atomic(folder / name, resolve_name(target)(results, summary))
    write_race_files(results, summary)
    write_atomic(folder / "summary.json", encode(summary))
