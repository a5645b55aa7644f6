"""What each row of a table is called. Its name is part of the key of its evidence."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from bakeoff.config.digests import digest
from bakeoff.config.tables import Row
from bakeoff.errors import UserError

_LETTERS = 12


def names_by_column(rows: Sequence[Row], column: str, where: str) -> list[str]:
    firsts: dict[str, Row] = {}
    for row in rows:
        if not (name := row.values[column].strip()):
            raise UserError(f"{where}: {row.place}: the row has no {column}")
        name = f"{row.file}-{name}" if row.file else name  # each file may count from 1
        if (first := firsts.setdefault(name, row)) is not row:
            raise UserError(
                f'{where}: {row.place}: duplicate {column} "{name}", as on {first.place}. Give each row its own.'
            )
    return list(firsts)


def names_by_content(rows: Sequence[Row], sent: Collection[str]) -> list[str]:
    """By the cells that are sent, so that correcting an expected answer, or adding a column, buys nothing again.

    Rows that send the same are numbered in an order that sorting the table does not change.
    """
    alike = defaultdict(list)
    for n, row in enumerate(rows):
        cells = {column: cell for column, cell in row.values.items() if cell and column in sent}
        alike[digest(sorted(cells.items()))[:_LETTERS]].append(n)
    names = {}
    for name, members in alike.items():
        for place, n in enumerate(sorted(members, key=lambda n: sorted(rows[n].values.items())), 1):
            names[n] = name if place == 1 else f"{name}-{place}"
    return [names[n] for n in range(len(rows))]
