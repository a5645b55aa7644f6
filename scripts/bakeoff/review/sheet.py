"""marks.csv: blank as it is handed out, and filled in as it comes back. Labels made elsewhere are read alike."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from bakeoff.config.model import Case, Comparison
from bakeoff.config.tables import Row, read_table
from bakeoff.errors import UserError
from bakeoff.review.items import Answers, Item, item_id
from bakeoff.review.labels import LABEL_COLUMNS, LabelledAnswers
from bakeoff.review.marking import BadMark, MarkForm, compared, form_of, mark_of, own_mark
from bakeoff.store.marks import MarkedAnswers, answer_key, same_person, save_marks, stored_attempts
from bakeoff.store.records import Attempt, Mark
from bakeoff.words import counted, listed, one_line

SHEET = "marks.csv"
PREFILLED = ("item", "case", "checks", "seed")
TO_FILL = ("accepted", "repair_minutes", "note", "review_minutes", "failure_type", "reviewer", "preferred")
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


class _Marked(NamedTuple):
    """A row that has been read."""

    row: Row
    name: str  # of the item or the cell. Two of them can hold the same answer
    attempt: Attempt
    case: Case | None  # null if the answer no longer stands
    mark: Mark


def checks_word(item: Item) -> str:
    return "failed" if not item.passed else "passed" if item.case.checks or item.case.expect_files else "unchecked"


def blank_sheet(cases: dict[str, list[Item]], seed: int, *, with_checks: bool) -> str:
    """The seed travels with the marks, since it says which of them are a random sample."""
    to_fill = TO_FILL if any(len(items) > 1 for items in cases.values()) else TO_FILL[:-1]
    header = ["item", *to_fill, "case", *["checks"] * with_checks, *["seed"] * bool(seed)]
    rows = (
        {"item": item.id, "case": case, "checks": checks_word(item), "seed": str(seed)}
        for case, items in cases.items()
        for item in items
    )
    return "".join(f"{','.join(line)}\n" for line in (header, *([row.get(n, "") for n in header] for row in rows)))


def read_sheet(path: Path) -> list[Row]:
    return read_table(path, TO_FILL[:1], optional=(*PREFILLED, *TO_FILL[1:], *LABEL_COLUMNS))


def import_sheet(
    comparison: Comparison, path: Path, reviewer: str, *, named: bool = True, random_sample: bool = False
) -> Imported:
    """Saves every new mark or, if any row is bad, none.

    Unless `reviewer` was `named`, it is only a login name, and a sheet with no name may be anyone's.
    """
    path = path / SHEET if path.is_dir() else path
    rows, answers = read_sheet(path), Answers(comparison)
    columns = dict.fromkeys(name for row in rows for name in row.values)
    filled = [row for row in rows if _is_filled(row)]
    names = list({name.casefold(): name for row in filled if (name := _cell(row, "reviewer"))}.values())
    # People write their name once, beside their first mark. It is still there in a copy that someone else has changed.
    whose = names[0] if len(names) == 1 and not named else reviewer

    def reviewer_of(row: Row) -> str:
        return (len(names) > 1 and _cell(row, "reviewer")) or whose

    if "item" in columns or not rows:
        if random_sample:
            raise UserError(f"{path}: a packet's marks say how they were drawn. Leave out --random-sample.")
        read, notices = _packet_marks(answers, filled, reviewer_of, path)
    elif "id" in columns and "lane" in columns:
        read, notices = _labels(answers, filled, reviewer_of, path, random_sample=random_sample)
    else:
        raise UserError(
            f'{path}: nothing says which answers these are. It needs the column "item" of a packet, or the columns '
            f'"id" and "lane". It has {listed((one_line(name, 40) for name in columns), 20)}.'
        )
    marks = _with_preferences(_one_for_each_answer(read), read, path)

    stored = MarkedAnswers(answers.store)
    earlier = [(one.mark, own_mark(stored.on(one.case, one.attempt), one.mark.reviewer)) for one in marks]
    new = [mark for mark, old in earlier if old is None or _says_more(mark, old)]
    replaced = [mark.reviewer for mark, old in earlier if old and _contradicts(mark, old)]
    if replaced and not named and not names:
        raise UserError(
            f"{path}: it names no reviewer, and would replace {counted(len(replaced), 'mark')} of {reviewer}. Nothing "
            f"was imported. Say whose sheet it is with --reviewer NAME, or with --reviewer {shlex.quote(reviewer)} to "
            "correct those marks."
        )
    if named and (others := [one_line(name, 40) for name in replaced if not same_person(name, reviewer)]):
        raise UserError(
            f"{path}: it would replace {counted(len(others), 'mark')} of {listed(dict.fromkeys(others))}. Nothing was "
            f"imported. Empty the column reviewer to file all of it under {reviewer}, or leave out --reviewer."
        )
    if new:
        save_marks(answers.store, new)
    if len(names) == 1 and not same_person(names[0], whose):
        notices.append(f"Filed under {whose}, though the sheet names {one_line(names[0], 40)}.")
    verdicts = {(one.mark.answer, one.mark.reviewer.casefold(), one.mark.accepted) for one in read}
    counts = {
        "Already stored": len(marks) - len(new),
        "Replacing a mark of the same reviewer (name another with --reviewer)": len(replaced),
        "Counted as rejected, since another row rejects the very same answer": len(verdicts) - len(marks),
        'Read as accepted, from an "x"': sum(_word(row, "accepted") == "x" for row in filled),
        "Not reviewed, having nothing under accepted": len(rows) - len(filled),
    }
    notices += [f"{notice}: {counted(count, 'row')}." for notice, count in counts.items() if count]
    known = (*TO_FILL, *(PREFILLED if "item" in columns else LABEL_COLUMNS))
    if unread := [f'"{one_line(name, 40)}"' for name in columns if name not in known]:
        notices.append(f"Columns that were not read: {listed(unread)}.")
    return Imported(len(new), tuple(notices))


def _is_filled(row: Row) -> bool:
    has_any = any(_cell(row, name) for name in ("accepted", "repair_minutes", "review_minutes"))
    return has_any or _word(row, "preferred") in _YES


def _contradicts(mark: Mark, old: Mark) -> bool:
    same_pair = None not in (mark.preferred, old.preferred) and mark.beside == old.beside
    return form_of(old) != form_of(mark) or (same_pair and mark.preferred != old.preferred)


def _says_more(mark: Mark, old: Mark) -> bool:
    """A label that is imported again can say anew how it was made. It leaves a review's own record alone."""
    made_otherwise = (mark.seed, mark.blind, mark.random_sample) != (old.seed, old.blind, old.random_sample)
    prefers_otherwise = (mark.preferred, mark.tied, mark.beside) != (old.preferred, old.tied, old.beside)
    return (
        form_of(old) != form_of(mark)
        or (mark.preferred is not None and prefers_otherwise)
        or (old.seed is None and made_otherwise)
    )


def _packet_marks(
    answers: Answers, rows: Sequence[Row], reviewer_of: Callable[[Row], str], path: Path
) -> tuple[list[_Marked], list[str]]:
    found: dict[str, tuple[Attempt, Case | None]] = {}
    for item in answers.items.values():
        # A packet may also name an answer by its attempt.
        for name in (item.id, *(item_id(attempt.id) for _, attempt in item.authors)):
            found[name] = item.attempt, item.case
    missing = {_word(row, "item") for row in rows} - found.keys()
    for attempt in stored_attempts(answers.store) if missing else ():
        by_content = item_id(answer_key(attempt))
        for name in missing & {by_content, item_id(attempt.id)}:
            found[name] = found.get(by_content, (attempt, None))

    def marked(row: Row, entry: MarkForm) -> _Marked:
        if (name := _word(row, "item")) not in found:
            raise BadMark("item", "This project has no such item. Use the name of the item's folder in the packet.")
        if not re.fullmatch(r"-?[0-9]{1,100}", seed := _cell(row, "seed").removesuffix(".0") or "0"):
            raise BadMark("seed", "The seed was changed. Leave it as it was exported.")
        return _Marked(row, name, *found[name], mark_of(entry, *found[name], reviewer_of(row), int(seed)))

    read = _read(rows, marked, path)
    former = sum(one.case is None for one in read)
    gone = f'Kept but not counted, since the answer no longer stands in "{answers.comparison.name}"'
    return read, [f"{gone}: {counted(former, 'row')}."] * bool(former)


def _labels(
    answers: Answers, rows: Sequence[Row], reviewer_of: Callable[[Row], str], path: Path, *, random_sample: bool
) -> tuple[list[_Marked], list[str]]:
    labelled = LabelledAnswers(answers)

    def marked(row: Row, entry: MarkForm) -> _Marked | None:
        if (blind := _word(row, "blind")) and blind not in _YES | _NO:
            raise BadMark("blind", "Write yes or no under blind, or nothing.")
        if (found := labelled.answer_of(row)) is None:
            return None
        name, item = found
        mark = mark_of(entry, item.attempt, item.case, reviewer_of(row), None)
        mark = replace(mark, blind=blind in _YES, random_sample=random_sample)
        return _Marked(row, name, item.attempt, item.case, mark)

    read = _read(rows, marked, path)
    if rows and not read:
        nothing = f"{path}: no row names an answer, so nothing was imported. Labels come after `bakeoff run`."
        raise UserError("\n".join([nothing, *labelled.notices()]))
    picked = "They correct only these answers. If their cases were drawn at random, import them with --random-sample."
    return read, [*labelled.notices(), *([] if random_sample else [picked])]


def _cell(row: Row, column: str) -> str:
    return row.values.get(column, "").strip()


def _word(row: Row, column: str) -> str:
    return _cell(row, column).casefold().rstrip("./\ufe0f")


def _read(rows: Sequence[Row], marked: Callable[[Row, MarkForm], _Marked | None], path: Path) -> list[_Marked]:
    ticked = {name for name in ("accepted", "preferred") if any(_word(row, name) in _TICKS for row in rows)}
    read: dict[tuple[str, str], _Marked] = {}
    problems = []
    for row in rows:
        try:
            if one := marked(row, _entry(row, ticked)):
                first = read.setdefault((one.name, one.mark.reviewer.casefold()), one)
                if form_of(first.mark) != form_of(one.mark) or _is_preferred(first) != _is_preferred(one):
                    raise BadMark("item", f"Line {first.row.line} marks the same item differently. Keep one of them.")
        except BadMark as error:
            problems.append((row, str(error)))
    _refuse(problems, path)
    return list(read.values())


def _refuse(problems: Sequence[tuple[Row, str]], path: Path) -> None:
    lines = [
        f"{path}: line {row.line} ({one_line(_cell(row, 'item') or _cell(row, 'id'), 40) or 'no item'}): {problem}"
        for row, problem in problems[:_MOST_PROBLEMS]
    ]
    if lines:
        ending = f"Nothing was imported. Mend {counted(len(problems), 'row')} and import the file again."
        raise UserError("\n".join([*lines, ending]))


def _entry(row: Row, ticked: Iterable[str]) -> MarkForm:
    for column in ticked:
        if _word(row, column) == "x":
            raise BadMark(column, f'Beside ticks, "x" could mean yes or no. Write yes or no under {column}.')
    word = _word(row, "accepted")
    if word not in _YES and word not in _NO:
        has = "is preferred but has" if _word(row, "preferred") in _YES else "has minutes but"
        found = f'"{one_line(_cell(row, "accepted"), 40)}" is no verdict' if word else f"It {has} no verdict"
        raise BadMark("accepted", f"{found}. Write yes or no under accepted.")
    if _word(row, "preferred") not in {*_YES, *_NO, "", "-", "tie", "same"}:
        raise BadMark(
            "preferred", "Under preferred, write yes for the better answer of a case, and else no or nothing."
        )
    typed = {name: _cell(row, name) for name in ("repair_minutes", "review_minutes", "failure_type", "note")}
    return MarkForm(accepted=word in _YES, **typed)


def _is_preferred(one: _Marked) -> bool:
    return _word(one.row, "preferred") in _YES


def _one_for_each_answer(read: Iterable[_Marked]) -> list[_Marked]:
    """Where rows disagree about the same answer in two lanes, it is rejected, as by a tie between reviewers."""
    kept: dict[tuple[str | None, str], _Marked] = {}
    for one in read:
        key = one.mark.answer, one.mark.reviewer.casefold()
        kept[key] = min(kept.get(key, one), one, key=lambda one: bool(one.mark.accepted))
    return list(kept.values())


def _with_preferences(marks: Iterable[_Marked], read: Sequence[_Marked], path: Path) -> list[_Marked]:
    """A reviewer who left the whole column empty was not asked. For the others, a case with no yes is a tie."""
    asked = {one.mark.reviewer.casefold() for one in read if _word(one.row, "preferred")}
    preferred = {(one.mark.answer, one.mark.reviewer.casefold()) for one in read if _is_preferred(one)}
    cases: dict[tuple[str, str], list[_Marked]] = defaultdict(list)
    for one in marks:
        cases[one.attempt.case, one.mark.reviewer.casefold()].append(one)
    found, problems = [], []
    for (_, reviewer), own in cases.items():
        if reviewer not in asked or len(own) == 1:
            found += own
            continue
        best = [(one.mark.answer, reviewer) in preferred for one in own]
        if all(best):
            problems.append((own[-1].row, "Every answer of its case is preferred. In a tie, write yes for neither."))
        if not any(_word(one.row, "preferred") for one in own) and not all(one.mark.accepted for one in own):
            best = [bool(one.mark.accepted) for one in own]  # as in the page, it goes without saying
        with_best = compared([one.mark for one in own], [one.attempt for one in own], best)
        found += [one._replace(mark=mark) for one, mark in zip(own, with_best, strict=True)]
    _refuse(problems, path)
    return found
