"""The recommendation, policies, slices, labels and groups of failures, as Markdown."""

from collections.abc import Iterator

from bakeoff.reports import choice_passages
from bakeoff.reports.plain_text import markdown, markdown_list, markdown_table
from bakeoff.scoring.summary import Summary
from bakeoff.words import listed, printable

Blocks = Iterator[str]

MOST_ROWS = 40
MOST_GROUPS = 5


def recommendation(summary: Summary) -> Blocks:
    if (found := summary.recommendation) is None:
        return
    yield f"**Recommendation: {markdown(found.headline)}.**"
    yield markdown(found.reason)
    yield markdown_list(choice_passages.recommendation_lines(summary))
    if found.config:
        yield choice_passages.paste_line(summary)
        yield f"```yaml\n{printable(found.config)}\n```"  # its lines cannot begin with a fence
    if options := choice_passages.options_table(summary):
        yield markdown_table(*options.plain())


def _limited(table: choice_passages.Table) -> Blocks:
    yield markdown_table(*table.plain(MOST_ROWS))
    if rest := table.rows[MOST_ROWS:]:
        yield f"{len(rest):,} more rows are in summary.json."


def breakdowns(summary: Summary) -> Blocks:
    for column in summary.by_slice:
        yield f"By {markdown(column)}. The verdicts allow for the number of slices:"
        yield from _limited(choice_passages.slice_table(summary, column))
    for check, by_name in choice_passages.confusions(summary).items():
        yield (
            f"The check {markdown(check)}. Recall is the share of a label's cases that got it. Precision is the share "
            "that was right where it was given:"
        )
        yield from _limited(choice_passages.label_table(by_name))
    rows = [
        (name, f"{group.count:,}", group.check, group.finding, listed(group.examples))
        for name, lane in summary.lanes.items()
        for group in lane.failure_groups[:MOST_GROUPS]
    ]
    if rows:
        yield "The most frequent failures:"
        yield markdown_table(("Lane", "Results", "Failed by", "Finding", "For example"), rows)
