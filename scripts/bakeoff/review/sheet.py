"""marks.csv: blank as it is handed out, and filled in as it comes back. Labels made elsewhere are read alike."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bakeoff.config.model import Comparison
from bakeoff.config.tables import Row, read_table
from bakeoff.errors import UserError
from bakeoff.review.items import Item, Selection, former_answers, standing_items
from bakeoff.review.labels import LABEL_COLUMNS, LabelledAnswers
from bakeoff.review.marking import BadMark, MarkForm, answer_to_judge, mark_of, own_mark
from bakeoff.store.marks import current_marks, save_marks
from bakeoff.store.records import Mark
from bakeoff.store.store import Store
from bakeoff.words import counted, listed, one_line

SHEET = "marks.csv"
PREFILLED = ("item", "checks", "seed")
TO_FILL = ("accepted", "repair_minutes", "note", "review_minutes", "failure_type", "reviewer")
_TICKS = ("✓", "✔", "✅", "☑")
# Spreadsheets save TRUE and FALSE in their own language.
_YES = {"yes", "y", "true", "1", "1.0", "1,0", "x", "accept", "accepted", "ok", "pass", *_TICKS}
_YES |= {"ja", "wahr", "oui", "vrai", "sí", "si", "verdadero"}
_NO = {"no", "n", "false", "0", "0.0", "0,0", "reject", "rejected", "fail", "✗", "✘", "❌"}
_NO |= {"nein", "falsch", "non", "faux", "falso"}
_MOST_PROBLEMS = 20


@dataclass(frozen=True)
class Imported:
    """The outcome of importing a sheet of marks."""

    saved: int
    notices: tuple[str, ...]


def checks_word(item: Item) -> str:
    return "failed" if not item.passed else "passed" if item.case.checks or item.case.expect_files else "unchecked"


def blank_sheet(items: Sequence[Item], seed: int, *, with_checks: bool) -> str:
    """The seed travels with the marks, since it says which of them are a random sample."""
    header = ["item", *TO_FILL, *["checks"] * with_checks, *["seed"] * bool(seed)]
    rows = ({"item": item.id, "checks": checks_word(item), "seed": str(seed)} for item in items)
    return "".join(f"{','.join(line)}\n" for line in (header, *([row.get(n, "") for n in header] for row in rows)))


def read_sheet(path: Path) -> list[Row]:
    return read_table(path, TO_FILL[:1], optional=(*PREFILLED, *TO_FILL[1:], *LABEL_COLUMNS))


def import_sheet(
    comparison: Comparison, path: Path, reviewer: str, *, named: bool = True, random_sample: bool = False
) -> Imported:
    """Saves every new mark or, if any row is bad, none. `reviewer` stands in where a row names nobody.

    Unless it was `named`, it is only a login name, and a sheet with no name may be anyone's.
    """
    path = path / SHEET if path.is_dir() else path
    rows, store = read_sheet(path), Store(comparison.evidence_folder)
    columns = dict.fromkeys(name for row in rows for name in row.values)
    filled = [row for row in rows if any(_cell(row, n) for n in ("accepted", "repair_minutes", "review_minutes"))]
    if "item" in columns or not rows:
        if random_sample:
            raise UserError(f"{path}: a packet's marks say how they were drawn. Leave out --random-sample.")
        marks, passed_over = _packet_marks(comparison, filled, reviewer, path)
    elif "id" in columns and "lane" in columns:
        marks, passed_over = _labels(comparison, filled, reviewer, path, random_sample=random_sample)
    else:
        raise UserError(
            f'{path}: nothing says which answers these are. It needs the column "item" of a packet, or the columns '
            f'"id" and "lane". It has {listed((one_line(name, 40) for name in columns), 20)}.'
        )

    current = current_marks(store)
    earlier = [(mark, own_mark(current.get(mark.attempt, ()), mark.reviewer)) for mark in marks]
    new = [mark for mark, old in earlier if old is None or _says_more(mark, old)]
    replaced = sum(old is not None and answer_to_judge(old) != answer_to_judge(mark) for mark, old in earlier)
    if replaced and not named and not any(_cell(row, "reviewer") for row in filled):
        raise UserError(
            f"{path}: it names no reviewer, and would replace {counted(replaced, 'mark')} of {reviewer}. Nothing was "
            f"imported. Say whose sheet it is with --reviewer NAME, or with --reviewer {shlex.quote(reviewer)} to "
            "correct those marks."
        )
    if new:
        save_marks(store, new)
    counts = {
        "Already stored": len(marks) - len(new),
        "Replacing a mark of the same reviewer (name another with --reviewer)": replaced,
        'Read as accepted, from an "x"': sum(_word(row, "accepted") == "x" for row in filled),
        "Not reviewed, having nothing under accepted": len(rows) - len(filled),
    }
    notices = [*passed_over, *(f"{notice}: {counted(count, 'row')}." for notice, count in counts.items() if count)]
    known = (*TO_FILL, *(PREFILLED if "item" in columns else LABEL_COLUMNS))
    if unread := [f'"{one_line(name, 40)}"' for name in columns if name not in known]:
        notices.append(f"Columns that were not read: {listed(unread)}.")
    return Imported(len(new), tuple(notices))


def _says_more(mark: Mark, old: Mark) -> bool:
    """A label that is imported again can say anew how it was made. It leaves a review's own record alone."""
    made_otherwise = (mark.seed, mark.blind, mark.random_sample) != (old.seed, old.blind, old.random_sample)
    return answer_to_judge(old) != answer_to_judge(mark) or (old.seed is None and made_otherwise)


def _packet_marks(
    comparison: Comparison, rows: Sequence[Row], reviewer: str, path: Path
) -> tuple[list[Mark], list[str]]:
    current = {item.id: item.attempt.id for item in standing_items(comparison, Selection())}
    former = former_answers(Store(comparison.evidence_folder), {_word(row, "item") for row in rows} - current.keys())
    attempts = current | former

    def mark(row: Row, entry: MarkForm, name: str) -> Mark:
        if (attempt := attempts.get(_word(row, "item"))) is None:
            raise BadMark("item", "This project has no such item. Use the name of the item's folder in the packet.")
        if not re.fullmatch(r"-?[0-9]{1,100}", seed := _cell(row, "seed").removesuffix(".0") or "0"):
            raise BadMark("seed", "The seed was changed. Leave it as it was exported.")
        return mark_of(entry, attempt, name, int(seed))

    gone = f'Kept but not counted, since the answer no longer stands in "{comparison.name}"'
    return _marks(rows, mark, reviewer, path), [f"{gone}: {counted(len(former), 'row')}."] * bool(former)


def _labels(
    comparison: Comparison, rows: Sequence[Row], reviewer: str, path: Path, *, random_sample: bool
) -> tuple[list[Mark], list[str]]:
    answers = LabelledAnswers(comparison)

    def mark(row: Row, entry: MarkForm, name: str) -> Mark | None:
        if (blind := _word(row, "blind")) and blind not in _YES | _NO:
            raise BadMark("blind", "Write yes or no under blind, or nothing.")
        if (attempt := answers.attempt_of(row)) is None:
            return None
        return replace(mark_of(entry, attempt, name, None), blind=blind in _YES, random_sample=random_sample)

    marks = _marks(rows, mark, reviewer, path)
    if rows and not marks:
        nothing = f"{path}: no row names an answer, so nothing was imported. Labels come after `bakeoff run`."
        raise UserError("\n".join([nothing, *answers.notices()]))
    picked = "They correct only these answers. If their cases were drawn at random, import them with --random-sample."
    return marks, [*answers.notices(), *([] if random_sample else [picked])]


def _cell(row: Row, column: str) -> str:
    return row.values.get(column, "").strip()


def _word(row: Row, column: str) -> str:
    return _cell(row, column).casefold().rstrip("./\ufe0f")


def _marks(
    rows: Sequence[Row], mark_for: Callable[[Row, MarkForm, str], Mark | None], reviewer: str, path: Path
) -> list[Mark]:
    ticked = any(_word(row, "accepted") in _TICKS for row in rows)
    # People write their name once, beside their first mark.
    named = {name for row in rows if (name := _cell(row, "reviewer"))}
    reviewer = named.pop() if len(named) == 1 else reviewer
    marks: dict[tuple[str, str], tuple[int, Mark]] = {}
    problems = []
    for row in rows:
        try:
            if mark := mark_for(row, _entry(row, ticked=ticked), _cell(row, "reviewer") or reviewer):
                line, first = marks.setdefault((mark.attempt, mark.reviewer), (row.line, mark))
                if answer_to_judge(first) != answer_to_judge(mark):
                    raise BadMark("item", f"Line {line} marks the same item differently. Keep one of them.")
        except BadMark as error:
            name = _cell(row, "item" if "item" in row.values else "id")
            problems.append(f"{path}: line {row.line} ({one_line(name, 40) or 'no item'}): {error}")
    if problems:
        ending = f"Nothing was imported. Mend {counted(len(problems), 'row')} and import the file again."
        raise UserError("\n".join([*problems[:_MOST_PROBLEMS], ending]))
    return [mark for _, mark in marks.values()]


def _entry(row: Row, *, ticked: bool) -> MarkForm:
    word = _word(row, "accepted")
    if word == "x" and ticked:
        raise BadMark("accepted", 'Beside ticks, "x" could mean yes or no. Write yes or no under accepted.')
    if word not in _YES and word not in _NO:
        found = f'"{one_line(_cell(row, "accepted"), 40)}" is no verdict' if word else "It has minutes but no verdict"
        raise BadMark("accepted", f"{found}. Write yes or no under accepted.")
    typed = {name: _cell(row, name) for name in ("repair_minutes", "review_minutes", "failure_type", "note")}
    return MarkForm(accepted=word in _YES, **typed)
