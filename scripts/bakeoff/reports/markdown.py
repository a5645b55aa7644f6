"""The document as Markdown. Text from users and models stays inert in it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bakeoff.reports.document import Document
from bakeoff.reports.tables import Table
from bakeoff.words import counted, listed, one_line, printable

MOST_WORDS = 480
MOST_NOTES = 3  # of errors, and of warnings; report.html has all

# An underscore inside a word starts no emphasis, and a dollar before a digit ends no formula.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#]|(?<![^\W_])_|_(?![^\W_])|\$(?!\d)|:(?=//)|(?<=www)\.")
_BLOCK_START = re.compile(r"^(\d*)([-+.)])(?=[- ]|$)")


def markdown(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", one_line(text)))


def markdown_list(items: Iterable[object], start: str = "- ") -> str:
    return "\n".join(f"{start}{markdown(str(item))}" for item in items)


def markdown_table(table: Table) -> str:
    lines = [f"| {' | '.join(markdown(str(entry)) for entry in row)} |" for row in (table.header, *table.rows)]
    lines.insert(1, f"|{'---|' * len(table.header)}")
    return "\n".join(lines)


def page(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _answer(document: Document) -> Iterator[str]:
    yield markdown(document.note or "")
    yield f"**{markdown(document.headline)}.**" if document.headline else ""
    yield markdown(document.reason)
    yield f"**Next:** {markdown(document.next_step)}" if document.next_step else ""
    if document.paste:
        yield "bakeoff found this policy. To keep it, paste this into the config:"
        yield f"```yaml\n{printable(document.paste)}\n```"  # its lines cannot begin with a fence
    for table in document.tables:
        yield f"### {markdown(table.title)}" if len(document.tables) > 1 else ""
        yield markdown_table(table)
    yield markdown_list([*document.remarks, *document.errors[:MOST_NOTES]])


def _within_limit(blocks: list[str], document: Document) -> str:
    """With as many warnings as there is room for. The rows of further lanes take none of that room."""
    rows = sum(len(str(entry).split()) for table in document.tables for row in table.rows[2:] for entry in row)
    room, shown = MOST_WORDS + rows - len(re.findall(r"[^\s|-]\S*", " ".join(blocks))), []
    for note in document.warnings[:MOST_NOTES]:
        if (room := room - len(str(note).split())) < 0:
            break
        shown.append(note)
    rest = len(document.errors[MOST_NOTES:]) + len(document.warnings) - len(shown)
    more = [f"report.html has {counted(rest, 'more warning or error', 'more warnings and errors')}."] * bool(rest)
    return page([*blocks, *(["## Warnings", markdown_list([*shown, *more])] if shown or more else [])])


def summary_markdown(document: Document) -> str:
    """summary.md: for a CI job's page, or a comment on a pull request."""
    title = f"## bakeoff: {markdown(document.title)} ({document.subtitle})"
    unquoted = replace(document, warnings=[note._replace(quote=None) for note in document.warnings])
    return _within_limit([title, *_answer(document)], unquoted)


def decision_markdown(document: Document) -> str:
    """DECISION.md: for a reader with no statistics."""
    failures = [
        f"{one.count:,} × {one.check}: {one.finding} For example {listed(one.examples[:2])}."
        for one in document.failures
    ]
    sections = {
        "Before it becomes the default": markdown_list(document.checklist, "- [ ] "),
        "How it fails": markdown_list(failures),
        "What this rests on": markdown_list(document.small_print),
    }
    blocks = [block for title, text in sections.items() if text for block in (f"## {title}", text)]
    return _within_limit([f"# {markdown(document.title)}: {document.subtitle}", *_answer(document), *blocks], document)


def race_markdown(document: Document) -> str:
    """RACE.md"""
    tables = (
        block
        for one in document.details
        for block in (f"## {markdown(one.title)}", markdown_table(one), markdown(one.note))
    )
    return page([f"# {markdown(document.title)}: {document.subtitle}", *_answer(document), *tables])
