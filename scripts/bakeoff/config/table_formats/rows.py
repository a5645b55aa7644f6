"""From lines of cells to named rows: finding the header, and what is wrong with it."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bakeoff import limits
from bakeoff.errors import UserError

HEAD = 50  # lines with content among which the header is looked for
_PREAMBLE = 5  # lines as wide as the header that may stand above it
_WORDS_OF_A_NAME = 4
Line = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Row:
    """One row of a table, with its cells by column."""

    line: int
    values: Mapping[str, str]
    unit: str = "line"  # what `line` counts: a file that has no line for each row has its rows counted
    typed: frozenset[str] = frozenset()  # the columns whose cell is a number or a truth value in the file
    file: str = ""  # where the table has several

    @property
    def place(self) -> str:
        return f"{self.unit} {self.line}" + (f" of {self.file}" if self.file else "")


@dataclass(frozen=True)
class Header:
    """A line that may name the columns."""

    line: int
    cells: list[str]
    complete: bool  # it has every required column
    rank: tuple[int, ...]  # higher is likelier
    may_be_a_row: bool = False  # one word speaks for it, and the line above looks the same


def has_content(cells: Iterable[str]) -> bool:
    return any(cell and not cell.isspace() for cell in cells)


def _extent(cells: list[str]) -> int:
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _follows_a_gap(head: Sequence[Line], n: int) -> bool:
    return n > 0 and head[n][0] > head[n - 1][0] + 1 + "".join(head[n - 1][1]).count("\n")


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name)


class Columns:
    """The columns that the caller knows of."""

    def __init__(
        self, where: str, required: Sequence[str], optional: Sequence[str], likely: Sequence[str], keep_case: bool
    ) -> None:
        self.where = where
        self._keep_case = keep_case
        self.required = list(dict.fromkeys(name.strip().casefold() for name in required))
        self._telling = {*self.required, *(name.strip().casefold() for name in likely)}
        self._known = [*self.required, *(name.strip().casefold() for name in optional)]

    def is_asked_for(self, name: str) -> bool:
        return re.sub("[ -]", "_", plain := name.strip().casefold()) in self._telling or plain in self._telling

    def names(self, cells: Iterable[str]) -> list[str]:
        names = [cell.strip().casefold() for cell in cells]
        unseen = {_letters(name): name for name in self._known if name not in names}
        return [name if name in self._known else unseen.get(_letters(name), name) for name in names]

    def header(self, head: Sequence[Line]) -> Header:
        """The first line that names most known columns; failing that, the first as wide as most lines are."""
        lines = [self.names(cells) for _, cells in head]
        widths = [_extent(cells) for _, cells in head]
        named = [self._named(lines, n, _follows_a_gap(head, n)) for n in range(len(lines))]
        if any(named):
            # A title may be one column's name, and a cell further down may hold a table of its own.
            ranks = [(named[n], widths[n] > 1, -head[n][0], widths[n]) for n in range(len(head))]
            chosen = ranks.index(max(ranks))
            guesses = self._telling - set(self._known)
            is_guess = named[chosen] == len(guesses.intersection(lines[chosen])) == 1 < len(guesses)
            is_inside = chosen > 0 and widths[chosen - 1] == widths[chosen] > 1 and not _follows_a_gap(head, chosen)
            is_complete = set(self.required) <= set(lines[chosen])
            return Header(*head[chosen], is_complete, ranks[chosen], may_be_a_row=is_guess and is_inside)
        usual, count = max(Counter(widths).items(), key=lambda item: (item[1], item[0]))
        chosen = next(n for n, width in enumerate(widths) if width >= usual)
        return Header(*head[chosen], not self.required, (0, count if usual > 1 else 0, widths[chosen]))

    def _named(self, lines: Sequence[list[str]], n: int, stands_apart: bool) -> int:
        """How many known columns a line names. It is 0 for what is more like a row with a label such as "question"."""
        names = lines[n]
        if not (found := self._telling.intersection(names)) or self._telling - set(self._known) <= found:
            return len(found)
        # The whole header may come again.
        above = [line for line in lines[:n] if line != names and _extent(line) >= _extent(names)]
        below = [line for line in lines[n:] if line != names]
        if not above:
            return len(found)
        rows_above = [] if stands_apart else above[1:]  # if the first is the header
        doubts = int(len(rows_above) >= _PREAMBLE)
        for at, name in enumerate(names):
            before, after = ({line[at] for line in part if at < len(line)} - {""} for part in (rows_above, below))
            recurs = name in before | after or not before.isdisjoint(after)
            doubts += recurs or name.isdigit() or len(name.split()) > _WORDS_OF_A_NAME
        return len(found) if len(found) > doubts else 0

    def demand(self, names: Collection[str], place: str) -> None:
        """Refuse names that repeat, or lack a required one."""
        for name, count in Counter(names).items():
            if name and count > 1:
                raise UserError(f"{self.where}: {place}: {count} columns are named {_quoted(name)}. Rename one.")
        for name in self.required:
            if name not in names:
                others = [other for other in names if other and other not in self.required]
                close = difflib.get_close_matches(name, others, n=1)
                hint = f" (did you mean {_quoted(close[0])}?)" if close else ""
                found = ", ".join([_quoted(other) for other in names if other][:20]) or "none"
                raise UserError(
                    f"{self.where}: {place}: there is no column {_quoted(name)}{hint}. "
                    f"The columns are: {found}. Add it, or rename one."
                )

    def limit(self, rows: int, cells: int) -> None:
        if rows > limits.TABLE_ROWS or cells > limits.TABLE_CELLS:
            raise UserError(
                f"{self.where}: a table may have at most {limits.TABLE_ROWS:,} rows and {limits.TABLE_CELLS:,} cells. "
                "Split it."
            )

    def empty(self) -> UserError:
        return UserError(f"{self.where}: this table is empty. It needs a line of column names, then its rows.")

    def rows(self, header: Header, lines: Iterable[Line], surplus_cure: str | None) -> list[Row]:
        """The lines below the header. Cells past its end are ignored, or refused where a cure is given."""
        if header.may_be_a_row:
            raise UserError(
                f"{self.where}: line {header.line} could be the header, or a row. Make the header the first line, "
                'and name one of its columns "question" or "input".'
            )
        names = self.names(header.cells)
        self.demand(names, f"line {header.line}")
        names = [cell.strip() for cell in header.cells] if self._keep_case else names
        rows: list[Row] = []
        for line, cells in lines:
            if line <= header.line or not has_content(cells) or (len(names) > 1 and cells == header.cells):
                continue
            if surplus_cure and has_content(cells[len(names) :]):
                raise UserError(
                    f"{self.where}: line {line}: this row has {_extent(cells)} cells, but the header "
                    f"(line {header.line}) has {len(names)}. {surplus_cure}"
                )
            padded = cells + [""] * (len(names) - len(cells))
            values = {name: cell for name, cell in zip(names, padded, strict=False) if name}
            if has_content(values.values()):
                rows.append(Row(line, values))
                self.limit(len(rows), len(rows) * len(names))
        return rows


def _quoted(name: str) -> str:
    return '"' + "".join(letter if letter.isprintable() else " " for letter in name[:60]) + '"'
