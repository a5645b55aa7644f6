"""Writing a packet: a folder for each item, and a sheet for the marks."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from bakeoff.config.model import Comparison
from bakeoff.errors import UserError
from bakeoff.review.blind import Blinder, BlindItem
from bakeoff.review.items import Item
from bakeoff.review.sheet import PREFILLED, SHEET, blank_sheet, checks_word, read_sheet
from bakeoff.store.files import naming, write_atomic
from bakeoff.store.gitignore import keep_out_of_git

CHECKS = "checks.txt"
_FILE_TIME = 946_728_000  # the same for all files, and late enough for a zip archive


def export_packet(
    comparison: Comparison, items: Sequence[Item], folder: Path, seed: int = 0, *, with_checks: bool = True
) -> None:
    """Over an earlier packet with no marks, it adds the new items and removes those that are no longer wanted."""
    with naming(folder, "write"):
        for name in _earlier_items(folder / SHEET) - {item.id for item in items}:
            shutil.rmtree(folder / name, ignore_errors=True)
        keep_out_of_git(folder, ["/item-*/", f"/{SHEET}"])
        blind = Blinder(comparison, items)
        write_atomic(folder / SHEET, blank_sheet(items, seed, with_checks=with_checks))
        for item in items:
            (folder / item.id / CHECKS).unlink(missing_ok=True)
            for name, content in _files(blind(item), checks_word(item) if with_checks else None):
                write_atomic(folder / item.id / name, content)
            for path in (folder / item.id, *(folder / item.id).rglob("*")):
                os.utime(path, (_FILE_TIME, _FILE_TIME))


def _earlier_items(sheet: Path) -> set[str]:
    if not sheet.exists():
        return set()
    next_step = "Nothing was changed. Export to another folder"
    try:
        rows = read_sheet(sheet)
    except UserError as error:
        raise UserError(f"{error}\nIt may hold marks, which an export would overwrite. {next_step}.") from error
    if any(text.strip() for row in rows for name, text in row.values.items() if name not in PREFILLED):
        raise UserError(f"{sheet}: it has marks, which an export would overwrite. {next_step}, or use --import on it.")
    return {row.values["item"] for row in rows if re.fullmatch(r"item-[0-9a-f]+", row.values["item"])}


def _files(item: BlindItem, verdict: str | None) -> Iterator[tuple[str, str | bytes]]:
    yield "assignment.md", item.assignment
    yield "answer.txt", item.answer
    if verdict:
        yield CHECKS, f"{item.case}: {verdict}\n\n{item.checks}\n"
    if item.rubric:
        yield "rubric.md", item.rubric
    if item.deleted:
        yield "deleted.txt", "".join(f"{name}\n" for name in item.deleted)
    if item.touched_tests:
        yield "touched-tests.txt", "".join(f"{name}\n" for name in item.touched_tests)
    for section, documents in (("sources", item.sources), ("files", item.files)):
        for document in documents:
            yield f"{section}/{document.name}", document.content()
