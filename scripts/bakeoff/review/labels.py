"""Labels that were made elsewhere: finding the answer that a row's `id` and `lane` name."""

from collections import Counter
from collections.abc import Sequence

from bakeoff.config.tables import Row
from bakeoff.config.text import suggestion
from bakeoff.review.items import Answers, Item
from bakeoff.review.marking import BadMark
from bakeoff.words import counted, listed, one_line

LABEL_COLUMNS = ("id", "lane", "repeat", "blind")


class LabelledAnswers:
    """The delivered answers, by the names that labels give them. Rows for other cases and lanes are passed over."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self._comparison = comparison = answers.comparison
        self._uses = Counter(case.row_id for case in comparison.cases)
        self._cases = {name: case.name for case in comparison.cases for name in (case.row_id, case.name) if name}
        names = [lane.name for lane in comparison.lanes]
        self._lanes = {name.casefold(): name for name in names} | {name: name for name in names}
        self._unknown: dict[str, list[str]] = {"lane": [], "id": []}
        self._unanswered = 0

    def answer_of(self, row: Row) -> tuple[str, Item] | None:
        """The cell that the row names, and its answer. Null for a row that is passed over."""
        row_id, typed, repeat = (row.values.get(column, "").strip() for column in LABEL_COLUMNS[:3])
        if not (row_id and typed):
            raise BadMark("id", "A label needs both an id and a lane.")
        if (lane := self._lanes.get(typed, self._lanes.get(typed.casefold()))) is None:
            self._unknown["lane"].append(typed)
            return None
        if (case := self._cases.get(row_id)) is None:
            self._unknown["id"].append(row_id)
            return None
        if self._uses[row_id] > 1:
            raise BadMark("id", f"Several tables have this id. Write it in full, as {case}.")
        cell = case, lane, self._repeat(repeat)
        item = self._answers.of(*cell)
        self._unanswered += item is None
        return (repr(cell), item) if item else None

    def notices(self) -> list[str]:
        """What was passed over, and why."""
        known: dict[str, Sequence[str]] = {"lane": list(self._lanes.values()), "id": list(self._cases)}
        lines = [
            f'Passed over, since "{self._comparison.name}" has no such {column}: {counted(len(names), "row")}, with '
            f"{listed(one_line(name, 40) for name in dict.fromkeys(names))}{suggestion(names[0], known[column])}."
            for column, names in self._unknown.items()
            if names
        ]
        unanswered = f"Passed over, since the lane has no answer there: {counted(self._unanswered, 'row')}."
        return [*lines, unanswered] if self._unanswered else lines

    def _repeat(self, typed: str) -> int:
        most = self._comparison.repeats
        if not typed and most == 1:
            return 1
        number = typed.removesuffix(".0")
        if number not in map(str, range(1, most + 1)):
            raise BadMark("repeat", f"Say which answer is meant: under repeat, write a number from 1 to {most}.")
        return int(number)
