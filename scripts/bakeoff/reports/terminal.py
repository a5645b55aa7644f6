"""The document at the close of a run. Everything is printed as Text, so that nothing in it is read as markup."""

import re
import textwrap

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from bakeoff.reports.document import Document
from bakeoff.reports.tables import Entry, Table
from bakeoff.words import counted, listed, one_line, printable

TITLE_CHARACTERS = 10
ENTRY_CHARACTERS = 60
MOST_TABLES = 3
MOST_WORDS = 140  # of the warnings, only so many are shown as leave the whole within this
_STYLES = {"good": "green", "warn": "yellow", "bad": "red", "switch": "green", "keep": "", "unknown": "yellow"}


def _entry(entry: Entry, style: str = "") -> Text:
    lines = [Text(one_line(entry.text, ENTRY_CHARACTERS), _STYLES.get(entry.tone, style))]
    detail = re.sub(r"(?<=\d) of (?=\d)", "/", one_line(entry.detail, ENTRY_CHARACTERS)).replace(", ", ",\n")
    return Text("\n").join([*lines, Text(detail, "dim")] if detail else lines)


def _table(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for n, title in enumerate(table.header):
        is_words = not n or title in table.words
        heading = Text(textwrap.fill(title, TITLE_CHARACTERS))
        grid.add_column(heading, justify="left" if is_words else "right", no_wrap=not is_words, overflow="fold")
    for name, *entries in table.rows:
        grid.add_row(_entry(name, "bold"), *map(_entry, entries))
    return grid


def _say(console: Console, text: str, style: str = "", label: str = "", label_style: str = "bold") -> None:
    """With a hanging indent. A table would pad every line with spaces, which a CI log keeps."""
    indent = len(label) + bool(label)
    for number, line in enumerate(Text(one_line(text), style).wrap(console, max(20, console.width - indent))):
        line.rstrip()
        console.print(Text.assemble(Text(("" if number else label).ljust(indent), label_style), line))


def print_document(document: Document, console: Console) -> None:
    """The answer comes last, where the eye is when a run ends."""
    _say(console, document.subtitle, label=f"{one_line(document.title)}:")
    if document.note:
        _say(console, document.note, "dim")
    for table in document.tables[:MOST_TABLES]:
        console.print(Text(one_line(table.title), "bold") if len(document.tables) > 1 else "")
        console.print(_table(table))
    console.print()
    for remark in document.remarks:
        _say(console, remark)
    for note in document.errors:
        _say(console, str(note), label="Error:", label_style="bold red")
    shown = _warnings_that_fit(document)
    for text in shown:
        _say(console, text, label="Warning:", label_style="yellow")
    if rest := len(document.warnings) - len(shown):
        _say(console, f"The report has {counted(rest, 'more warning' if shown else 'warning')}.", "dim")
    if not document.headline:
        if document.tables[0].name == "medals":
            _say(console, document.reason, "dim")
        return
    if document.remarks or document.errors or document.warnings:
        console.print()
    _say(console, f"{document.headline}.", f"bold {_STYLES[document.answer or 'keep']}")
    _say(console, document.reason)
    if document.paste:
        _say(console, "To keep this policy, paste it into the config:")
        console.print(Text(printable(document.paste), "cyan"), soft_wrap=True)  # a wrapped line cannot be pasted
    if document.next_step:
        _say(console, document.next_step, label="Next:")
    if document.checklist:
        needs = listed((item[0].lower() + item[1:] for item in document.checklist), 4)
        _say(console, f"To be the default, it still needs: {needs}.", "dim")


def _warnings_that_fit(document: Document) -> list[str]:
    tables = [entry for table in document.tables[:1] for row in (table.header, *table.rows[:2]) for entry in row]
    parts = (document.subtitle, document.note, document.headline, document.reason, document.next_step, document.paste)
    texts = (*filter(None, parts), *document.checklist, *document.remarks, *document.errors, *tables)
    room, shown = MOST_WORDS - 20 - sum(len(str(text).split()) for text in texts), []
    for text in (str(note._replace(quote=None)) for note in document.warnings):
        if (room := room - len(text.split()) - 1) < 0:
            break
        shown.append(text)
    return shown
