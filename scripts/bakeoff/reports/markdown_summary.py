"""summary.md: short enough for a CI job's page or a comment on a pull request."""

from bakeoff.reports import choice_markdown, choice_passages, passages
from bakeoff.reports.lane_table import retry_note
from bakeoff.reports.plain_text import markdown, markdown_list, markdown_table
from bakeoff.scoring.summary import Summary
from bakeoff.store.results import Results
from bakeoff.words import listed

MOST_CASES = 10


def _lost_cases(results: Results, summary: Summary, name: str) -> list[str]:
    """Where the baseline did better; critical cases first."""
    lost = [
        found.case
        for found in summary.disagreements
        if (ours := found.accepted.get(name))
        and (theirs := found.accepted.get(summary.baseline))
        and ours[0] / ours[1] < theirs[0] / theirs[1]
    ]
    critical = {case.name for case in results.comparison.cases if case.critical}
    return sorted(lost, key=lambda case: case not in critical)


def summary_markdown(results: Results, summary: Summary) -> str:
    alerts = (warning for warning in summary.warnings if warning.level == "alert")
    blocks = [
        f"## bakeoff: {markdown(summary.name)}",
        markdown(summary.note or ""),
        *(f"> **Alert:** {markdown(passages.warning_line(w, with_quote=False))}" for w in alerts),
        *choice_markdown.recommendation(summary),
        markdown(f"{passages.size(summary)}; {summary.comparison}. {summary.explanation}"),
        markdown_table(*passages.lane_rows(summary)),
        markdown(retry_note(summary) or ""),
        markdown_list([*passages.variant_lines(summary), *choice_passages.lowest_recalls(summary)]),
    ]
    if not passages.why_no_decisions(summary):
        for name, headline in passages.headlines(summary).items():
            versus, lost = choice_passages.results_of(summary)[name], _lost_cases(results, summary, name)
            parts = passages.sections(versus) | ({"It did worse on": [f"{listed(lost, MOST_CASES)}."]} if lost else {})
            lines = (f"{heading}: {' '.join(sentences)}" for heading, sentences in parts.items())
            blocks += [f"**{markdown(headline)}** (`{versus.decision}`)", markdown_list(lines)]
    if errors := passages.error_lines(summary):
        blocks += ["**Errors**", markdown_list(f"{line} {next_step or ''}" for line, next_step in errors)]
    if warnings := [passages.warning_line(w, with_quote=False) for w in summary.warnings if w.level != "alert"]:
        blocks += ["**Warnings**", markdown_list(warnings)]
    return "\n\n".join(filter(None, blocks)) + "\n"
