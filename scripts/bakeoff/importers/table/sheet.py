"""The table that is imported, and the changes that it needs before it can serve as cases."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.config.tables import read_tables
from bakeoff.errors import UserError
from bakeoff.words import listed

Values = dict[str, str]

_LONGEST_NAME = 60


@dataclass
class Sheet:
    """Its files are copied as they are, unless a row has had to change."""

    files: dict[str, Path]  # as `table_files` gives them
    rows: list[Values]
    is_changed: bool = False
    places: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, sources: Sequence[Path], likely: Sequence[str]) -> "Sheet":
        stems = {path.stem: path for path in sources}
        is_glob = len(stems) == len(sources) and len({path.suffix for path in sources}) == 1
        files = {"": sources[0]} if len(sources) == 1 else stems if is_glob else {str(one): one for one in sources}
        where = str(sources[0] if len(sources) == 1 else sources[0].parent)
        rows = read_tables(files, where, (), ["id", "task_type"], likely)
        if not rows:
            raise UserError(f"{where}: the table has no rows.")
        sheet = cls(files, [dict(row.values) for row in rows], not is_glob, places=[row.place for row in rows])
        sheet._demand_header(likely)
        for column in sheet.columns:
            if (plain := " ".join(re.sub("[{}]", " ", column).split())) != column:  # no placeholder could name it
                sheet.rename(column, plain)
        return sheet

    @property
    def where(self) -> str:
        return listed(map(str, self.files.values()), most=2)

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0])

    def cells(self, column: str) -> list[str]:
        """Those that are not blank."""
        return [cell for row in self.rows if (cell := row[column].strip())]

    def put(self, column: str, cell_of: Callable[[Values], str]) -> None:
        for row in self.rows:
            cell = cell_of(row)
            self.is_changed |= cell != row.get(column)
            row[column] = cell

    def free_name(self, wanted: str) -> str:
        while wanted in self.columns:
            wanted += "_"
        return wanted

    def rename(self, column: str, wanted: str) -> str:
        wanted = self.free_name(wanted)
        self.rows = [{wanted if name == column else name: cell for name, cell in row.items()} for row in self.rows]
        self.is_changed = True
        return wanted

    def keep(self, is_kept: Callable[[int], bool]) -> list[str]:
        """Keeps some rows, by their number, and returns the places of the others."""
        kept = list(map(is_kept, range(len(self.rows))))
        dropped = [place for place, keep in zip(self.places, kept, strict=True) if not keep]
        self.places = [place for place, keep in zip(self.places, kept, strict=True) if keep]
        self.rows = [row for row, keep in zip(self.rows, kept, strict=True) if keep]
        self.is_changed |= bool(dropped)
        return dropped

    def as_files(self) -> tuple[str, dict[str, bytes]]:
        """The value of `table`, and the files that it names."""
        if self.is_changed:
            lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in self.rows)
            return "rows.jsonl", {"rows.jsonl": "".join(lines).encode()}
        if only := self.files.get(""):
            return only.name, {only.name: only.read_bytes()}
        suffix = next(iter(self.files.values())).suffix
        return f"data/*{suffix}", {f"data/{path.name}": path.read_bytes() for path in self.files.values()}

    def _demand_header(self, likely: Sequence[str]) -> None:
        def recurs(column: str) -> bool:
            return any(cell.casefold() == column for cell in self.cells(column))

        if any(one in likely and not recurs(one) for one in self.columns if len(one) > 1 and one != "file"):
            return
        for column in self.columns:
            if len(column) > _LONGEST_NAME or recurs(column):
                raise UserError(
                    f'{self.where}: its first row holds "{column[:_LONGEST_NAME]}", which looks like data. '
                    "Add a first row that names the columns, such as question,answer."
                )
