"""marks.csv: blank as it is handed out, and filled in as it comes back."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bakeoff.config.model import Comparison
from bakeoff.config.tables import Row, read_table
from bakeoff.errors import UserError
from bakeoff.reports.plain_text import one_line
from bakeoff.review.items import Item, Selection, former_answers, standing_items
from bakeoff.review.marking import BadEntry, Entry, entry_of, mark_of, own_mark
from bakeoff.store.marks import current_marks, save_marks
from bakeoff.store.records import Mark
from bakeoff.store.store import Store
from bakeoff.words import counted, listed

SHEET = "marks.csv"
COLUMNS = ("item", "accepted", "repair_minutes", "note", "review_minutes", "failure_type", "reviewer", "checks")
_TICKS = ("✓", "✔", "✅", "☑")
# Spreadsheets save TRUE and FALSE in their own language.
_YES = {"yes", "y", "true", "1", "1.0", "1,0", "x", "accept", "accepted", "ok", "pass", *_TICKS}
_YES |= {"ja", "wahr", "oui", "vrai", "sí", "si", "verdadero"}
_NO = {"no", "n", "false", "0", "0.0", "0,0", "reject", "rejected", "fail", "✗", "✘", "❌"}
_NO |= {"nein", "falsch", "non", "faux", "falso"}
_MOST_PROBLEMS = 20


@dataclass(frozen=True)
class Imported:
    saved: int
    notices: tuple[str, ...]


def blank_sheet(items: Sequence[Item]) -> str:
    rows = (f"{item.id}{',' * (len(COLUMNS) - 1)}{'passed' if item.passed else 'failed'}" for item in items)
    return "".join(f"{line}\n" for line in (",".join(COLUMNS), *rows))


def read_sheet(path: Path) -> list[Row]:
    return read_table(path, COLUMNS[:2], optional=COLUMNS[2:])


def import_sheet(comparison: Comparison, path: Path, reviewer: str, *, named: bool = True) -> Imported:
    """Saves every new mark or, if any row is bad, none. `reviewer` stands in where a row names nobody.

    Unless it was `named`, it is only a login name, and a sheet with no name may be anyone's.
    """
    path = path / SHEET if path.is_dir() else path
    rows, store = read_sheet(path), Store(comparison.evidence_folder)
    filled = [row for row in rows if any(_cell(row, n) for n in ("accepted", "repair_minutes", "review_minutes"))]
    current = {item.id: (item.attempt.id, item.passed) for item in standing_items(comparison, Selection())}
    former = former_answers(store, {_word(row, "item") for row in filled} - current.keys())
    marks = _marks(filled, current | former, reviewer, path)

    standing = current_marks(store)
    earlier = [(mark, own_mark(standing.get(mark.attempt, ()), mark.reviewer)) for mark in marks]
    new = [(mark, old) for mark, old in earlier if old is None or entry_of(old) != entry_of(mark)]
    replaced = sum(bool(old) for _, old in new)
    if replaced and not named and not any(_cell(row, "reviewer") for row in filled):
        raise UserError(
            f"{path}: it names no reviewer, and would replace {counted(replaced, 'mark')} of {reviewer}. Nothing was "
            f"imported. Say whose sheet it is with --reviewer NAME, or with --reviewer {shlex.quote(reviewer)} to "
            "correct those marks."
        )
    if new:
        save_marks(store, (mark for mark, _ in new))
    counts = {
        "Already stored": len(marks) - len(new),
        "Replacing a mark of the same reviewer (name another with --reviewer)": replaced,
        f'Kept but not counted, since the answer no longer stands in "{comparison.name}"': len(former),
        'Read as accepted, from an "x"': sum(_word(row, "accepted") == "x" for row in filled),
        "Not reviewed, having nothing under accepted": len(rows) - len(filled),
    }
    notices = [f"{notice}: {counted(count, 'row')}." for notice, count in counts.items() if count]
    if unread := [f'"{one_line(name, 40)}"' for name in (rows[0].values if rows else ()) if name not in COLUMNS]:
        notices.append(f"Columns that were not read: {listed(unread)}.")
    return Imported(len(new), tuple(notices))


def _cell(row: Row, column: str) -> str:
    return row.values.get(column, "").strip()


def _word(row: Row, column: str) -> str:
    return _cell(row, column).casefold().rstrip("./\ufe0f")


def _marks(rows: Sequence[Row], answers: Mapping[str, tuple[str, bool]], reviewer: str, path: Path) -> list[Mark]:
    ticked = any(_word(row, "accepted") in _TICKS for row in rows)
    # People write their name once, beside their first mark.
    named = {name for row in rows if (name := _cell(row, "reviewer"))}
    reviewer = named.pop() if len(named) == 1 else reviewer
    marks: dict[tuple[str, str], tuple[int, Mark]] = {}
    problems = []
    for row in rows:
        try:
            mark = _mark(row, answers, _cell(row, "reviewer") or reviewer, ticked=ticked)
            line, first = marks.setdefault((mark.attempt, mark.reviewer), (row.line, mark))
            if entry_of(first) != entry_of(mark):
                raise BadEntry("item", f"Line {line} marks the same item differently. Keep one of them.")
        except BadEntry as error:
            problems.append(f"{path}: line {row.line} ({one_line(_cell(row, 'item'), 40) or 'no item'}): {error}")
    if problems:
        ending = f"Nothing was imported. Mend {counted(len(problems), 'row')} and import the file again."
        raise UserError("\n".join([*problems[:_MOST_PROBLEMS], ending]))
    return [mark for _, mark in marks.values()]


def _mark(row: Row, answers: Mapping[str, tuple[str, bool]], reviewer: str, *, ticked: bool) -> Mark:
    if (answer := answers.get(_word(row, "item"))) is None:
        raise BadEntry("item", "This project has no such item. Use the name of the item's folder in the packet.")
    word = _word(row, "accepted")
    if word == "x" and ticked:
        raise BadEntry("accepted", 'Beside ticks, "x" could mean yes or no. Write yes or no under accepted.')
    if word not in _YES and word not in _NO:
        found = f'"{one_line(_cell(row, "accepted"), 40)}" is no verdict' if word else "It has minutes but no verdict"
        raise BadEntry("accepted", f"{found}. Write yes or no under accepted.")
    typed = {name: _cell(row, name) for name in ("repair_minutes", "review_minutes", "failure_type", "note")}
    return mark_of(Entry(accepted=word in _YES, **typed), answer[0], reviewer, passed=answer[1])
