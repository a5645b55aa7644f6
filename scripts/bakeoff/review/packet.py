"""Writing a packet: a folder for each answer, each conversation and set of tools once, and a sheet for the marks."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from bakeoff.config.digests import digest
from bakeoff.errors import UserError
from bakeoff.review.blind import Blinder, BlindItem
from bakeoff.review.items import Item
from bakeoff.review.scope import Scope
from bakeoff.review.sheet import PREFILLED, SHEET, blank_sheet, checks_word, read_sheet
from bakeoff.store.files import naming, write_atomic
from bakeoff.store.gitignore import keep_out_of_git
from bakeoff.store.store import Store

CONTEXTS = "contexts"
_FILE_TIME = 946_728_000  # the same for all files, and late enough for a zip archive


def export_packet(store: Store, scope: Scope, folder: Path, *, with_checks: bool) -> int:
    """Returns how many answers it holds. It replaces an earlier packet that has no marks."""
    by_name: dict[str, dict[str, Item]] = {}
    for screen in scope.screens:
        by_name.setdefault(screen.case.name, {}).update({item.id: item for item in screen.items})
    cases = {f"case-{n:03}": [own[name] for name in sorted(own)] for n, own in enumerate(by_name.values(), 1)}
    blind = Blinder(store)
    with naming(folder, "write"):
        earlier = _earlier_items(folder / SHEET)
        for name in earlier:
            shutil.rmtree(folder / name, ignore_errors=True)
        for path in folder.glob(f"{CONTEXTS}/*") if earlier else ():
            if re.fullmatch(r"case-\d+\.md|tools-[0-9a-f]{8}\.json", path.name):
                path.unlink()
        keep_out_of_git(folder, ["/item-*/", f"/{CONTEXTS}/case-*.md", f"/{CONTEXTS}/tools-*.json", f"/{SHEET}"])
        write_atomic(folder / SHEET, blank_sheet(cases, scope.seed, with_checks=with_checks))
        for case, items in cases.items():
            for item in items:
                for name, content in _files(blind(item), case, items, checks_word(item) if with_checks else None):
                    write_atomic(folder / name, content)
        for top in (folder / item.id for items in cases.values() for item in items):
            for path in (top, *top.rglob("*")):
                os.utime(path, (_FILE_TIME, _FILE_TIME))
    return sum(map(len, cases.values()))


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


def _files(item: BlindItem, case: str, items: Sequence[Item], verdict: str | None) -> Iterator[tuple[str, str | bytes]]:
    assignment = item.assignment
    if item.history is not None:
        yield f"{CONTEXTS}/{case}.md", item.assignment
        assignment = f"It answers the last turn of the conversation in ../{CONTEXTS}/{case}.md\n"
    if item.tools:
        tools = f"{CONTEXTS}/tools-{digest(msgspec.to_builtins(item.tools))[:8]}.json"
        yield tools, msgspec.json.format(msgspec.json.encode(item.tools), indent=2)
        assignment = f"{assignment.rstrip()}\n\nThe tools on offer are in ../{tools}\n"
    others = "".join(f"Compare it with ../{other.id}/answer.txt\n" for other in items if other.id != item.id)
    own: dict[str, str | bytes | None] = {
        "assignment.md": assignment,
        "answer.txt": item.answer,
        "case.txt": f"{case}\n{others}",
        "checks.txt": verdict and f"{item.case}: {verdict}\n\n{item.checks}\n",
        "rubric.md": item.rubric or None,
        "deleted.txt": "".join(f"{name}\n" for name in item.deleted) or None,
        "touched-tests.txt": "".join(f"{name}\n" for name in item.touched_tests) or None,
    }
    yield from ((f"{item.id}/{name}", content) for name, content in own.items() if content is not None)
    for section, documents in (("sources", item.sources), ("files", item.files)):
        for document in documents:
            yield f"{item.id}/{section}/{document.name}", document.content()
