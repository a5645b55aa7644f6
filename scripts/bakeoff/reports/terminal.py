"""The close of a run, in the terminal. Everything is printed as Text, so that nothing in it is read as markup."""

import textwrap
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bakeoff.reports import choice_passages, passages, wording
from bakeoff.reports.lane_table import lane_columns, retry_note
from bakeoff.reports.race_page import standings
from bakeoff.scoring.race_tally import CaseTally
from bakeoff.scoring.summary import ComparisonWarning, Recommendation, Summary
from bakeoff.words import one_line, printable

LANE_COLUMN = 30  # what the figures leave of 80 columns
TITLE_CHARACTERS = 12
MOST_STANDINGS = 3
LEVEL_STYLES = {"alert": "bold white on red", "warning": "yellow", "note": "dim"}
DECISION_STYLES = {
    "no_decision": "bold magenta",
    "keep_out": "bold red",
    "challenger": "bold yellow",
    "specialist": "bold green",
    "default": "bold green",
}


def _text(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def _two_lines(first: str, second: str, style: str = "") -> Text:
    return Text("\n").join([_text(first, style), _text(second, "dim")]) if second else _text(first, style)


def _lane_table(summary: Summary) -> Table:
    table, columns = _table(), lane_columns(summary)
    reviewed = columns.pop("Reviewed")
    table.add_column("Lane", overflow="fold")
    for title in columns:
        table.add_column(textwrap.fill(title, TITLE_CHARACTERS), justify="right", no_wrap=True)
    for name, lane in summary.lanes.items():
        model = lane.model if len(lane.model) <= LANE_COLUMN else lane.model.rpartition("/")[2]
        *figures, cost = ((title, column[name]) for title, column in columns.items())
        table.add_row(
            _two_lines(
                passages.lane_title(summary, name), model * (model != name), "bold" if lane.ranked else "bold red"
            ),
            *(
                _two_lines(text, detail.replace(" of ", "/"), "red" if title == "Errors" and lane.errors else "")
                for title, (text, detail) in figures
            ),
            _two_lines(cost[1].text, f"{reviewed[name]} reviewed"),
        )
    return table


def _table() -> Table:
    return Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)


def _print_standings(console: Console, tally: CaseTally, summary: Summary) -> None:
    table, (header, rows) = _table(), standings(tally, summary)
    for title in header:
        is_text = title in ("Lane", "Answer")
        heading = textwrap.fill(title, TITLE_CHARACTERS)
        table.add_column(heading, justify="left" if is_text else "right", no_wrap=not is_text, overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    if summary.cases > 1:
        console.print(_text(tally.case, "bold"))
    console.print(table)


def _print_labelled(console: Console, rows: list[tuple[Text, Text]]) -> None:
    """With a hanging indent. A table would pad every line with spaces, which a CI log keeps."""
    indent = max((len(label) for label, _ in rows), default=0) + 1
    for label, text in rows:
        for number, line in enumerate(text.wrap(console, max(20, console.width - indent))):
            line.rstrip()
            margin = label if number == 0 else Text()
            console.print(Text.assemble(margin, " " * (indent - len(margin)), line))


def _cautions(summary: Summary) -> list[tuple[Text, Text]]:
    rows = []
    for line, next_step in passages.error_lines(summary):
        rows.append((Text("error", "bold red"), _two_lines(line, next_step or "")))
    # The gravest come last, where the eye is when a run ends.
    for warning in sorted(summary.warnings, key=lambda warning: -list(LEVEL_STYLES).index(warning.level)):
        if warning.kind not in ("errors", "contradicted"):
            rows.append(_caution(warning))
    return rows


def _caution(warning: ComparisonWarning) -> tuple[Text, Text]:
    loud = warning.level == "alert"
    label = Text(warning.level.upper() if loud else warning.level, LEVEL_STYLES[warning.level])
    return label, _text(passages.warning_line(warning), "bold red" if loud else "")


def _print_decision(console: Console, summary: Summary, name: str) -> None:
    versus, headline = choice_passages.results_of(summary)[name], passages.headlines(summary)[name]
    console.print(_text(f"{headline} ({versus.decision})", DECISION_STYLES[versus.decision]))
    if summary.recommendation and name in summary.recommendation.earned[1:]:
        return  # what could be said of it is said of the recommended one
    found = passages.explanation(versus)
    break_even = wording.break_even(versus.deciding.cost, name, summary.baseline)
    parts = {
        "for": found.in_favour,
        {"no_decision": "why", "specialist": "but"}.get(versus.decision, "against"): found.against,
        "rests on": found.rests_on,
        "next": [*found.next_steps, *filter(None, [break_even])] or [passages.what_to_do(summary, name)],
    }
    rows = [
        (Text(f" {label}" if number == 0 else "", "dim"), _text(line, "dim" if label == "rests on" else ""))
        for label, lines in parts.items()
        for number, line in enumerate(lines)
    ]
    _print_labelled(console, rows)


def _print_recommendation(console: Console, summary: Summary, found: Recommendation) -> None:
    console.print(_text(f"Recommendation: {found.headline}", "bold" if found.nearest else "bold green"))
    _print_labelled(console, [(Text(""), _text(found.reason))])
    _print_labelled(console, [(Text(" -"), _text(line)) for line in choice_passages.recommendation_lines(summary)])
    if found.config:
        _print_labelled(console, [(Text(""), _text(choice_passages.paste_line(summary)))])
        console.print(Text(printable(found.config), "cyan"), soft_wrap=True)  # a line that is wrapped cannot be pasted
    console.print()


def _print_options(console: Console, options: choice_passages.Table) -> None:
    table = _table()
    table.add_column(options.header[0], overflow="fold")
    for title in options.header[1:]:
        table.add_column(textwrap.fill(title, TITLE_CHARACTERS), justify="right", no_wrap=True)
    for row in options.rows:
        table.add_row(*(_text(figure.text) for figure in row))
    console.print()
    console.print(table)


def print_summary(summary: Summary, console: Console, tallies: Sequence[CaseTally] = ()) -> None:
    """A race's `tallies` take the place of the table of lanes."""
    console.print(Text.assemble(_text(summary.name, "bold"), f": {passages.size(summary)}, {summary.comparison}"))
    _print_labelled(console, [_caution(warning) for warning in summary.warnings if warning.kind == "contradicted"])
    if all(summary.explanation not in warning.message for warning in summary.warnings):
        console.print(_text(summary.explanation, "dim"))
    if summary.note:
        console.print(_text(summary.note, "dim"))
    console.print()
    if summary.recommendation:
        _print_recommendation(console, summary, summary.recommendation)
    for tally in tallies[:MOST_STANDINGS]:
        _print_standings(console, tally, summary)
    if not 0 < len(tallies) <= MOST_STANDINGS:
        console.print(_lane_table(summary))
    if options := choice_passages.options_table(summary):
        _print_options(console, options)
    rules = (f"{name}: {choice_passages.policy_line(policy)}" for name, policy in summary.policies.items())
    _print_labelled(console, [(Text(" -"), _text(line, "dim")) for line in rules])
    for line in *passages.variant_lines(summary), *choice_passages.lowest_recalls(summary):
        console.print(_text(line))
    footnotes = [retry_note(summary), passages.concurrency_note(summary)]
    footnotes += [passages.judge_line(summary.judge)] if summary.judge else []
    for line in filter(
        None, [*passages.failure_lines(summary), *footnotes, *map(passages.agreement_line, summary.agreements)]
    ):
        console.print(_text(line, "dim"))
    if cautions := _cautions(summary):
        console.print()
        _print_labelled(console, cautions)
    # The recommended one comes last, where the eye is when a run ends.
    choice = summary.recommendation.choice if summary.recommendation else None
    candidates = sorted(choice_passages.results_of(summary), key=lambda name: name == choice)
    for name in () if passages.why_no_decisions(summary) else candidates:
        console.print()
        _print_decision(console, summary, name)
