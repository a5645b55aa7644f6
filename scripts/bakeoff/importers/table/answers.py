"""Proposing a check from a table's right answers, and the words that ask a model for such an answer."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_uppercase

from bakeoff.checks.any_of import values_in
from bakeoff.checks.letters import letters_of
from bakeoff.checks.numerals import number_of
from bakeoff.checks.text import comparable
from bakeoff.checks.tool_arguments import calls_from
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.errors import UserError
from bakeoff.importers.shapes import schema_of, text_fields
from bakeoff.importers.table.roles import Roles, plain
from bakeoff.importers.table.sheet import Sheet, Values
from bakeoff.words import counted, listed

_MOST_LABELS, _MOST_NUMBERED_LABELS = 200, 10
_LABEL_COLUMNS = ("label", "gold_label", "category", "class", "intent", "queue", "sentiment", "priority", "team")
_LISTS_OF_RIGHT_ANSWERS = ("answers", "accepted", "aliases", "ideal", "possible_answers", "references")
_NO_PLAIN_NUMBER = re.compile(r"n/?a|nan|-?inf(?:inity)?|null|[-–?]|#[\w/]+[!?]?|\([\d.]+\)|[\d.,]+-", re.IGNORECASE)
_WORKED_SOLUTION = re.compile(r".*\n#### *(\S+)\s*", re.DOTALL)  # as in GSM8K


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """The checks for a table, and what goes with them."""

    words: str  # what the checks do
    checks: Sequence[dict[str, Json]] = ()
    request: str = ""  # the end of the prompt
    needs_judge: bool = False


def propose(sheet: Sheet, roles: Roles) -> Proposal:
    """It may rewrite the answers into the form that the check reads."""
    if roles.tests:
        return _code(sheet, roles, roles.tests)
    if (column := roles.expected) is None:
        return Proposal(words="none, since the table has no right answers. A judge or a reviewer decides")
    kinds: list[Callable[[Sheet, Roles, str], Proposal | None]] = [
        _calls,
        _choice,
        _list,
        _json,
        _label,
        _number,
        _short,
    ]
    judged = Proposal(
        words="judge, since the answers are free text. It is shown the table's answer",
        checks=[{"kind": "judge", "reference": slot(column)}],
        needs_judge=True,
    )
    return next(filter(None, (kind(sheet, roles, column) for kind in kinds)), judged)


def slot(column: str) -> str:
    return f"{{{{ {column} }}}}"


def data_in(cell: str) -> Json:
    """The list or object that a cell spells, or else None."""
    with suppress(ValueError):
        return parse_json(cell) if cell.lstrip().startswith(("[", "{")) else None
    return values_in(cell.strip()) or None


def _code(sheet: Sheet, roles: Roles, tests: str) -> Proposal:
    check, request = {"kind": "code", "after": slot(tests)}, "Answer with the whole code, in Python."
    if all(isinstance(data_in(cell), list) for cell in sheet.cells(tests)):
        sheet.put("first_test", lambda row: str(data_in(row[tests])[0]))
        sheet.put(tests, lambda row: "\n".join(map(str, data_in(row[tests]))))
        request = f"The code must pass tests such as this one:\n{slot('first_test')}\n\n{request}"
    elif "entry_point" in sheet.columns:  # as in HumanEval: the input starts the function, and the tests want a call
        check |= {"before": slot(roles.inputs[0]), "after": f"{slot(tests)}\ncheck({slot('entry_point')})"}
    return Proposal(words=f"code, which runs the answer and then the column {tests}", checks=[check], request=request)


def _calls(sheet: Sheet, roles: Roles, column: str) -> Proposal | None:
    try:
        if not (roles.tools and [calls_from(data_in(cell)) for cell in sheet.cells(column)]):
            return None
    except ValueError:
        raise UserError(
            f'{sheet.where}: the table offers tools, but the column "{column}" does not hold their calls. '
            'Write each answer as [{"name": "...", "arguments": {...}}], or give --expected none.'
        ) from None
    return Proposal(words="tool_calls, the same calls", checks=[{"kind": "tool_calls", "expected": slot(column)}])


def _choice(sheet: Sheet, roles: Roles, column: str) -> Proposal | None:
    check: dict[str, Json] = {"kind": "choice", "expected": slot(column)}
    if roles.options:
        _put_letters(sheet, roles.options, column)
        check["choices"] = list(map(slot, roles.options))
    elif not all(re.fullmatch(r"\(?[A-J]\)?", cell) for cell in sheet.cells(column)):
        return None
    has_several = any(len(letters_of(cell)) > 1 for cell in sheet.cells(column))
    request = "Answer with the letters of all right choices." if has_several else "Answer with the letter alone."
    return Proposal(words="choice, the right letter however it is worded", checks=[check], request=request)


def _put_letters(sheet: Sheet, options: Sequence[str], column: str) -> None:
    """An answer may be a letter, the text of a choice, or its position."""

    def choices(row: Values) -> list[str]:
        found = [row[one] for one in options] if len(options) > 1 else data_in(row[options[0]])
        texts = found.get("text") if isinstance(found, dict) else found
        if not isinstance(texts, list) or len(texts) > len(ascii_uppercase):
            raise UserError(
                f'{sheet.where}: the column "{options[0]}" must list the choices, as in ["Oslo", "Bergen"].'
            )
        return [str(text).strip() for text in texts]

    def names(row: Values) -> list[str]:
        found = data_in(row[options[0]])
        return list(map(str, found.get("label", ()))) if isinstance(found, dict) and len(options) == 1 else []

    def positions(first: int) -> Callable[[Values], list[str]]:
        return lambda row: [str(first + n) for n in range(len(choices(row)))]

    def answer(row: Values) -> str:
        cell = row[column].strip()
        return cell if cell in choices(row) else re.sub(r"(?<=\d)\.0$", "", cell)  # as pandas writes a whole number

    def read_by(keys: Callable[[Values], list[str]]) -> tuple[str, ...]:
        """Each row's letter. Empty unless every answer is among its row's keys."""
        fits = all(answer(row) in keys(row) for row in sheet.rows)
        return tuple(ascii_uppercase[keys(row).index(answer(row))] for row in sheet.rows) if fits else ()

    def letters(row: Values) -> list[str]:
        own = ascii_uppercase[: len(choices(row))]
        return list(own.lower() if answer(row).islower() else own)

    as_text, from_0, from_1 = map(read_by, (choices, positions(0), positions(1)))
    as_letters = read_by(letters) if as_text else ()
    readings = {named} if (named := read_by(names)) else {as_text, as_letters, from_0, from_1} - {()}
    are_letters = all(set() < letters_of(cell) <= set(ascii_uppercase[:10]) for cell in sheet.cells(column))
    if len(readings) == 1:
        right = iter(readings.pop())
        sheet.put(column, lambda _: next(right))
    elif readings or not are_letters:
        both = f"may hold the choices' texts or their {'letters' if as_letters else 'positions'}"
        fault = both if as_text else "may count from 0 or from 1"
        fault = fault if readings else "holds neither letters, positions nor the choices"
        raise UserError(
            f'{sheet.where}: the column "{column}" {fault}. '
            "Write the letter of the right choice in brackets, such as (B) for the second."
        )
    if len(options) == 1 and not all(cell.startswith('["') for cell in sheet.cells(options[0])):
        sheet.put(options[0], lambda row: json.dumps(choices(row), ensure_ascii=False))


def _list(sheet: Sheet, roles: Roles, column: str) -> Proposal | None:
    """Several right answers to each question."""

    def texts(cell: str) -> Json:
        found = data_in(cell)
        return found.get("text") if isinstance(found, dict) and "answer_start" in found else found  # as in SQuAD

    lists = list(map(texts, sheet.cells(column)))
    is_flat = all(isinstance(one, list) and one and all(isinstance(text, str) for text in one) for one in lists)
    if (
        not is_flat
        or plain(column) not in _LISTS_OF_RIGHT_ANSWERS
        or not _are_short([min(one, key=len) for one in lists])
    ):
        return None
    if not all(cell.startswith("[") for cell in sheet.cells(column)):
        sheet.put(column, lambda row: json.dumps(texts(row[column]), ensure_ascii=False))
    return Proposal(
        words="equals, any one of the listed answers, apart from letter case and formatting",
        checks=[{"kind": "equals", "expected": slot(column), "any_of": True, "loose": True}],
        request="Answer in as few words as you can.",
    )


def _json(sheet: Sheet, roles: Roles, column: str) -> Proposal | None:
    values = list(map(data_in, sheet.cells(column)))
    if any(value is None for value in values):
        return None
    if any(cell.startswith("['") for cell in sheet.cells(column)):
        sheet.put(column, lambda row: json.dumps(data_in(row[column]), ensure_ascii=False))
    prose, has_others = text_fields(values)
    same = {"kind": "json", "expected": slot(column)} | ({"ignore": prose} if prose else {})
    judge = {"kind": "judge", "reference": slot(column)}
    free = f", but a judge reads the free text in {listed(filter(None, prose)) or 'them'}" if prose else ""
    return Proposal(
        words=f"json, the same values{free}",
        checks=[same if has_others else {"kind": "json"}, *[judge] * bool(prose)],
        request=f"Answer with JSON alone, by this schema:\n{json.dumps(schema_of(values), ensure_ascii=False)}",
        needs_judge=bool(prose),
    )


def _label(sheet: Sheet, roles: Roles, column: str) -> Proposal | None:
    cells, spellings = sheet.cells(column), dict[str, str]()
    for cell, _ in sorted(Counter(cells).items(), key=lambda pair: (-pair[1], pair[0])):
        spellings.setdefault(" ".join(comparable(cell, ignore_case=True).split()), cell)
    is_named = plain(column) in _LABEL_COLUMNS
    recur = is_named or 3 * len(spellings) <= len(cells)
    if all(number_of(cell) is not None for cell in spellings):
        recur = recur and all(map(str.isdigit, spellings)) and (is_named or len(spellings) <= _MOST_NUMBERED_LABELS)
    if not (recur and 1 < len(spellings) <= _MOST_LABELS and _are_short(list(spellings), words=8)):
        return None
    labels = sorted(spellings.values(), key=lambda label: (len(label) if label.isdigit() else 0, label.casefold()))
    return Proposal(
        words=f"label, one of {counted(len(labels), 'label')}: {listed(labels, joiner='or')}",
        checks=[{"kind": "label", "expected": slot(column), "labels": labels}],
        request=f"Give its {column.replace('_', ' ')}. Answer with one of these and nothing else: {', '.join(labels)}",
    )


def _number(sheet: Sheet, roles: Roles, column: str) -> Proposal | None:
    def last(cell: str) -> str:
        return found[1] if (found := _WORKED_SOLUTION.fullmatch(cell)) else cell

    cells = list(map(last, sheet.cells(column)))
    numbers = [cell for cell in cells if number_of(cell) is not None]
    has_decimal_comma = any(re.fullmatch(r"[^,]*,(?:\d\d?|\d{4,})\D*", cell) for cell in numbers)
    for cell, place in zip(cells, sheet.places, strict=True) if 2 * len(numbers) > len(cells) else ():
        if _NO_PLAIN_NUMBER.fullmatch(cell) or (has_decimal_comma and re.fullmatch(r"\D*[1-9]\d?\d?\.\d{3}\D*", cell)):
            raise UserError(
                f'{sheet.where}: {place}: the answers are numbers, but it is not clear which "{cell}" is. '
                "Write it like -1234.5, or leave the cell empty."
            )
    if any(number_of(cell) is None or re.match(r"0\d", cell) for cell in cells):  # 007 is a code
        return None
    sheet.put(column, lambda row: last(row[column]))
    return Proposal(
        words="number, the same value exactly",
        checks=[{"kind": "number", "expected": slot(column)}],
        request="End your answer with the number.",
    )


def _short(sheet: Sheet, roles: Roles, column: str) -> Proposal | None:
    if not _are_short(cells := sheet.cells(column)):
        return None
    check = {"kind": "equals", "expected": slot(column), "loose": True}
    return Proposal(
        words="equals, the same short text, apart from letter case and formatting",
        checks=[check | ({"any_of": False} if any(map(values_in, cells)) else {})],
        request="Answer in as few words as you can.",
    )


def _are_short(texts: Sequence[str], words: int = 5) -> bool:
    """Nearly all. Bytes stand in for words in a script without spaces."""
    short = (len(text.split()) <= words and len(text.encode()) <= 10 * words and "\n" not in text for text in texts)
    return sum(short) >= 0.9 * len(texts)
