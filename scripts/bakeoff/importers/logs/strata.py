"""The tools and labels of a log, each with the requests that stand for it if the random sample has too few."""

import heapq
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from bakeoff.config.options import Json
from bakeoff.importers.logs.replies import could_be_a_label, text_and_data
from bakeoff.importers.logs.request import LoggedRequest

Lot = tuple[int, int]  # the negative of a request's lot, and its number

OF_EACH = 10
_TOOL, _LABEL = "tool", "reply"
# Beyond so many values, a column holds no labels.
_MOST_VALUES, _MOST_VALUES_OF_A_FIELD = {_TOOL: 1000, _LABEL: 100}, 20
_MOST_FIELDS = 3
_MOST_COLUMNS = 1000


def keep_lowest(lots: list[Lot], lot: Lot, size: int) -> Lot | None:
    """Adds a lot to a heap of at most so many. Returns the one that it has no room for, which may be the new one."""
    if len(lots) < size:
        heapq.heappush(lots, lot)
        return None
    return heapq.heappushpop(lots, lot)


def field_values(data: Json) -> dict[str, str]:
    """The short values of a JSON reply, by the column that each would have."""
    fields = data.items() if isinstance(data, dict) else ()
    texts = (
        (key, one if isinstance(one, str) else json.dumps(one)) for key, one in fields if isinstance(one, str | int)
    )
    return {re.sub(r"\W+", "_", f"reply_{key}".casefold()): text for key, text in texts if could_be_a_label(text)}


class Strata:
    """Of the requests to one model. Labels are counted by the first words of the system prompt."""

    def __init__(self) -> None:
        self._lots: dict[tuple[str, str], dict[str, list[Lot]] | None] = {}  # by opening and column, then by value
        self._counts: Counter[tuple[str, str]] = Counter()
        self._texts: Counter[str] = Counter()  # replies that are neither calls nor JSON, by opening

    def add(self, request: LoggedRequest, job: str, lot: Lot) -> tuple[int, list[Lot]]:
        """How many times it has taken the lot, and the lots that it has let go."""
        text, data = text_and_data(request)
        opening = job.rpartition(" (")[0]
        if opening not in self._texts and len(self._lots) >= _MOST_COLUMNS:
            opening = ""
        if calls := request.reply.tool_calls:
            values = [("", _TOOL, name) for name in {call.name for call in calls}]
        elif data is not None:
            values = [(opening, column, value) for column, value in field_values(data).items()]
        else:
            values = [(opening, _LABEL, text.casefold())] if could_be_a_label(text) else []
        if values or opening in self._texts or len(self._texts) < _MOST_COLUMNS:
            self._texts[opening] += not calls and data is None
        taken, let_go = 0, list[Lot]()
        for *place, value in values:
            key, column = (place[0], place[1]), place[1]
            is_full = len(self._lots) >= 2 * _MOST_COLUMNS and column not in _MOST_VALUES and key not in self._lots
            if is_full or (by_value := self._lots.setdefault(key, defaultdict(list))) is None:
                continue
            taken += 1
            self._counts[key] += 1
            let_go += filter(None, [keep_lowest(by_value[value], lot, OF_EACH)])
            if len(by_value) > _MOST_VALUES.get(column, _MOST_VALUES_OF_A_FIELD):
                let_go += (one for lots in by_value.values() for one in lots)
                self._lots[key] = None
        return taken, let_go

    def _kept(self) -> Iterator[tuple[str, dict[str, list[Lot]]]]:
        """Titles and totals are short too, but they do not recur. A chat's "Yes." is one among long replies."""
        fields = Counter[str]()
        for (opening, column), by_value in self._lots.items():
            count = self._counts[opening, column]
            if not by_value:
                continue
            if column in _MOST_VALUES:
                if column == _TOOL or (count >= 0.9 * self._texts[opening] and 2 * len(by_value) <= count):
                    yield column, by_value
            elif 1 < len(by_value) <= count / 5 and fields[opening] < _MOST_FIELDS:
                fields[opening] += 1
                yield column, by_value

    @property
    def fields(self) -> list[str]:
        """The columns of the fields of JSON replies that hold labels."""
        return sorted({column for column, _ in self._kept()} - _MOST_VALUES.keys())

    @property
    def lots(self) -> set[Lot]:
        return {lot for _, by_value in self._kept() for lots in by_value.values() for lot in lots}
