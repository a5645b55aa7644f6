"""The close of a run, in the terminal. Everything is printed as Text, so that nothing in it is read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bakeoff.reports import passages, wording
from bakeoff.reports.plain_text import one_line
from bakeoff.scoring.summary import Rate, Summary

LANE_COLUMN = 30  # what the figures leave of 80 columns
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


def _rate(count: int, scored: int, rate: Rate) -> Text:
    return _two_lines(wording.percent(rate.rate), f"{count}/{scored}")


def _lane_table(summary: Summary) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column("Lane", overflow="fold")
    for title in "First try", "Accepted", "Errors", "Median\ntime", "Cost per\naccepted":
        table.add_column(title, justify="right", no_wrap=True)
    for name, lane in summary.lanes.items():
        title = f"{name} ({', '.join(labels)})" if (labels := passages.lane_labels(summary, name)) else name
        model = lane.model if len(lane.model) <= LANE_COLUMN else lane.model.rpartition("/")[2]
        table.add_row(
            _two_lines(title, model if model != name else "", "bold" if lane.ranked else "bold red"),
            _rate(lane.first_try_accepted, lane.scored, lane.first_try),
            _rate(lane.accepted, lane.scored, lane.eventual),
            _text(str(lane.errors), "red" if lane.errors else ""),
            _text(passages.median_time(lane)),
            _two_lines(wording.per_accepted(lane.cost), f"{lane.reviewed} reviewed"),
        )
    return table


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
        if warning.kind != "errors":
            loud = warning.level == "alert"
            label = Text(warning.level.upper() if loud else warning.level, LEVEL_STYLES[warning.level])
            rows.append((label, _text(passages.warning_line(warning), "bold red" if loud else "")))
    return rows


def print_summary(summary: Summary, console: Console) -> None:
    console.print(Text.assemble(_text(summary.name, "bold"), f": {passages.size(summary)}, {summary.comparison}"))
    if summary.note:
        console.print(_text(summary.note, "dim"))
    console.print()
    console.print(_lane_table(summary))
    footnotes = [passages.concurrency_note(summary), passages.judge_line(summary.judge) if summary.judge else None]
    for line in filter(
        None, [*passages.failure_lines(summary), *footnotes, *map(passages.agreement_line, summary.agreements)]
    ):
        console.print(_text(line, "dim"))
    if cautions := _cautions(summary):
        console.print()
        _print_labelled(console, cautions)
    if passages.why_no_decisions(summary):
        return
    for name, versus in summary.versus_baseline.items():
        console.print()
        console.print(_text(f"{versus.headline} ({versus.decision})", DECISION_STYLES[versus.decision]))
        lines = filter(None, [*passages.reasons(versus), wording.break_even(versus.cost, name, summary.baseline)])
        _print_labelled(console, [(Text(" -"), _text(line)) for line in lines])
