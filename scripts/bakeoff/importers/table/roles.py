"""Which columns of a table are sent, which holds the right answer, and which are worth slicing by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bakeoff.config.pictures import pictures_in
from bakeoff.config.tables import FILE
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.importers.table.sheet import Sheet
from bakeoff.words import listed, one_line

NO_ANSWERS = "none"  # for --expected

_INPUTS = (
    *("question", "input", "inputs", "prompt", "instruction", "query", "problem", "messages", "text", "sentence"),
    *("ticket", "message", "body", "content", "description", "review", "comment", "utterance", "tweet", "dialogue"),
    *("context", "passage", "document", "article", "premise", "hypothesis", "sentence1", "sentence2", "user_input"),
    *("input_text", "frage", "eingabe", "问题", "質問"),
)
_HEADLINES, _BODIES = ("subject", "title"), ("body", "message", "content", "description", "text")
_PICTURES = ("image", "images", "picture", "photo", "img")
# In this order: `answer` is the answer in a table that also has a `category`.
_ANSWERS = (
    ("expected", "expected_output", "expected_answer", "ground_truth", "gold", "gold_label", "correct_answer", "ideal"),
    ("answer", "answers", "answerkey", "answer_key", "target", "reference", "label", "antwort", "答案", "正解"),
    (
        "output",
        "response",
        "completion",
        "solution",
        "canonical_solution",
        "code",
        "summary",
        "translation",
        "accepted",
    ),
    ("category", "class", "intent", "queue", "sentiment", "topic", "priority", "department", "team", "kategorie"),
)
_SYSTEM, _TOOLS, _CHOICES = ("system", "system_prompt"), ("tools", "functions", "function"), ("choices", "options")
_TESTS = ("test", "tests", "test_list", "test_code")
_OPTION = re.compile(r"(?:(?:option|choice|op|answer)_?)?([a-j])")
_ID = re.compile(r"(?:.*_)?(?:id|idx|index|no|nr|uuid)|#|unnamed:_0")
_MOST_SLICES, _MOST_VALUES, _LONGEST_VALUE = 3, 30, 40

LIKELY = (*_INPUTS, *_HEADLINES, *_PICTURES, *(name for names in _ANSWERS for name in names), "id")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The part that each column plays."""

    inputs: tuple[str, ...]
    expected: str | None
    options: tuple[str, ...] = ()  # of a multiple choice: a column for each, or one that lists them
    picture_files: tuple[str, ...] = ()  # those whose cells name pictures beside the table
    system: str | None = None
    tools: str | None = None
    tests: str | None = None  # in Python, for code that is asked for

    @property
    def sent(self) -> list[str]:
        return [*filter(None, [self.system, *self.inputs, *self.picture_files, *self.options, self.tools])]


def plain(column: str) -> str:
    return re.sub(r"[\s-]+", "_", column)


def find_roles(sheet: Sheet, inputs: Sequence[str], expected: str | None) -> Roles:
    """`inputs` and `expected` are what the command line names. Raises a UserError that asks for what is unclear."""
    given = [_column(name, sheet, "--input") for name in inputs]
    has_none = expected == NO_ANSWERS and expected not in sheet.columns
    answer = None if expected is None or has_none else _column(expected, sheet, "--expected")
    if answer in given:
        raise UserError(f'--input and --expected both name "{answer}", so the model would be sent the answer.')
    free = [column for column in sheet.columns if sheet.cells(column) and column not in (answer, *given)]

    def named(names: Sequence[str]) -> list[str]:
        return [column for column in free if plain(column) in names]

    options = _option_columns(free) or named(_CHOICES)[:1]
    tools = next((one for one in named(_TOOLS) if sheet.cells(one)[0].startswith("[")), None)
    tests = next((one for one in named(_TESTS) if all("assert" in cell for cell in sheet.cells(one))), None)
    system = next(iter(named(_SYSTEM)), None)
    files = [one for one in given or free if all(picture_at(cell, sheet) for cell in sheet.cells(one))]
    free = [one for one in free if one not in (*options, *files, tools, tests, system) and not _is_own(one, sheet)]
    chosen = [one for one in given if one not in files] if given else _inputs(free, sheet, has_files=bool(files))
    if expected is None and not tests:
        answer = _answer([column for column in free if column not in chosen], sheet)
    return Roles(
        inputs=tuple(chosen),
        expected=answer,
        options=tuple(options),
        picture_files=tuple(files),
        system=system,
        tools=tools,
        tests=None if answer else tests,
    )


def picture_at(cell: str, sheet: Sheet) -> Path | None:
    """The picture or PDF that a cell names, if it lies in the table's folder or below."""
    name = cell.strip().removeprefix("file://").replace("\\", "/")
    if not re.fullmatch(r"[^\n\0;|]{1,200}\.(?:png|jpe?g|gif|webp|pdf)", name, re.IGNORECASE):
        return None
    folder = next(iter(sheet.files.values())).parent.resolve()
    return path if (path := (folder / name).resolve()).is_relative_to(folder) and path.is_file() else None


def slice_columns(sheet: Sheet, roles: Roles) -> list[str]:
    """Those with a few short values that recur. The task type is a slice anyway."""

    def is_fit(column: str) -> bool:
        cells = sheet.cells(column)
        values = {cell.casefold() for cell in cells}
        is_category = 1 < len(values) <= min(_MOST_VALUES, len(cells) / 3) and max(map(len, values)) <= _LONGEST_VALUE
        return is_category or (column == FILE and len(sheet.files) > 1)

    taken = (*roles.sent, roles.expected, roles.tests, "task_type", "critical")
    others = (one for one in sheet.columns if one not in taken and not _ID.fullmatch(plain(one)))
    return sorted(filter(is_fit, others), key=lambda column: column != FILE)[:_MOST_SLICES]


def _column(name: str, sheet: Sheet, flag: str) -> str:
    wanted = plain(name.strip().casefold())
    if (found := next((column for column in sheet.columns if plain(column) == wanted), None)) is None:
        raise _asking(sheet, f'{flag}: there is no column "{name}"{suggestion(name, sheet.columns)}.')
    return found


def _is_own(column: str, sheet: Sheet) -> bool:
    """Whether it names the row, or says what bakeoff is to make of it."""
    is_file = column == FILE and len(sheet.files) > 1
    return is_file or column in ("task_type", "kind", "critical") or bool(_ID.fullmatch(plain(column)))


def _option_columns(columns: Sequence[str]) -> list[str]:
    by_letter = {found[1]: column for column in columns if (found := _OPTION.fullmatch(plain(column)))}
    is_unbroken = len(by_letter) > 1 and "abcdefghij".startswith("".join(sorted(by_letter)))
    return [by_letter[letter] for letter in sorted(by_letter)] if is_unbroken else []


def _inputs(free: Sequence[str], sheet: Sheet, *, has_files: bool) -> list[str]:
    names = _INPUTS + _HEADLINES * any(plain(column) in _BODIES for column in free)
    pictures = [column for column in free if pictures_in(sheet.cells(column)[0])]
    if not (found := [column for column in free if plain(column) in names and column not in pictures]):
        others = (one for one in free if one not in pictures and not any(plain(one) in tier for tier in _ANSWERS))
        found = [column for column in others if _holds_sentences(sheet.cells(column))]
        if len(found) > 1 or not (found or pictures or has_files):
            question = "Which column is sent to the model? Name it with --input COLUMN, once for each."
            raise _asking(sheet, f"{sheet.where}: {question}")
    return found + pictures


def _holds_sentences(cells: Sequence[str]) -> bool:
    is_long = median(len(cell.split()) if cell.isascii() else len(cell.encode()) / 6 for cell in cells) >= 3
    return is_long and 2 * len(set(cells)) > len(cells)


def _answer(free: Sequence[str], sheet: Sheet) -> str | None:
    tiers = ([column for column in free if plain(column) in tier] for tier in _ANSWERS)
    found = next(filter(None, tiers), list(free))
    if len(found) > 1:
        raise _asking(
            sheet,
            f"{sheet.where}: Which column holds the right answer: {listed(found, joiner='or')}? Name it with "
            f"--expected COLUMN, or give --expected {NO_ANSWERS}.",
        )
    return found[0] if found else None


def _asking(sheet: Sheet, question: str) -> UserError:
    columns = sheet.columns[:30]
    width = min(30, max(map(len, columns)))
    lines = (f"  {one_line(one, 30):{width}}  {one_line(next(iter(sheet.cells(one)), ''), 70)}" for one in columns)
    return UserError("\n".join([f"{question} The columns, each with its first value:", *lines]))
