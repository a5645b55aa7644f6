"""Names for a report with no text. Those that the user wrote into the config or a case.yaml stay."""

from collections import Counter
from collections.abc import Iterator

from bakeoff.config.loading import read_document
from bakeoff.config.model import CASE_KINDS, Case, Comparison, Route
from bakeoff.config.options import Json

_NAMING = ("labels", "min_recall", "task_type", "kind", "name")  # the keys of a case.yaml whose values are names


class Veil:
    """Whatever is named by a table, a log or an answer goes through it. With text, it changes nothing."""

    def __init__(self, comparison: Comparison, *, with_text: bool) -> None:
        self.with_text = with_text
        self._numbers: dict[tuple[str, str], int] = {}
        self._counts = Counter[str]()
        self._written = set() if with_text else {name.casefold() for name in _written_names(comparison)}
        for case in () if with_text else comparison.cases:
            self.case(case)  # so that they are numbered in their own order

    def __call__(self, noun: str, name: str) -> str:
        """The name, or one such as "label 3"."""
        key = noun, name.casefold()
        if self.with_text or not name or key[1] in self._written:
            return name
        if key not in self._numbers:
            self._counts[noun] += 1
            self._numbers[key] = self._counts[noun]
        return f"{noun} {self._numbers[key]}"

    def case(self, case: Case) -> str:
        """A case folder was named by the user, and a row by its table."""
        return case.name if self.with_text or case.row_id is None else f"{case.group}/{self('row', case.name)}"

    def text(self, text: str) -> str:
        """Of a message that could quote a prompt or an answer."""
        return text if self.with_text else "(left out)"


def _written_names(comparison: Comparison) -> Iterator[str]:
    yield from (*CASE_KINDS, "general", "task_type", "kind", *comparison.slices)
    for policy in comparison.policies:
        yield from (policy.column, *policy.to) if isinstance(policy, Route) else ()
    for folder in {case.folder for case in comparison.cases}:
        if (file := folder / "case.yaml").is_file():
            yield from _names_in(read_document(file, comparison.project), is_name=False)


def _names_in(value: Json, *, is_name: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from [str(key)] * is_name
            yield from () if key in ("messages", "expected") else _names_in(item, is_name=key in _NAMING)
    elif isinstance(value, list):
        yield from (name for item in value for name in _names_in(item, is_name=is_name))
    elif is_name:
        yield str(value)
