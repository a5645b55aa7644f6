"""A case folder's texts as they were written: which of them are sent, and which columns they ask for."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass

from bakeoff.config.options import Json
from bakeoff.config.templates import PLACEHOLDER, WHOLE_ROW, Allowance, Filler, column_named, texts_in

EVERYTHING = "all"  # in `verbatim`


@dataclass(frozen=True)
class Templates:
    """A case folder's texts as they were written, and how they are filled in."""

    jinja: bool = False
    id_column: str | None = None
    prompts: tuple[str, ...] = ()  # those that become the text of a message
    sent: tuple[str, ...] = ()  # all that shape the assignment, the prompts included
    unsent: tuple[str, ...] = ()  # those of the checks and the rubric
    verbatim: frozenset[str] = frozenset()  # placeholders, columns and tools that are meant as they stand

    @classmethod
    def of(cls, spec: Mapping[str, Json], prompt: str | None, rubric: str | None) -> "Templates":
        id_column = spec.get("id_column")
        unsent = ("checks", "fixtures", "task_type", "verified", "verbatim")
        return cls(
            jinja=spec.get("template") == "jinja",
            id_column=id_column and id_column.strip().casefold(),
            prompts=tuple(texts_in([prompt, list(_worded(spec.get("messages")))])),
            sent=tuple(texts_in([prompt, [value for key, value in spec.items() if key not in unsent]])),
            unsent=tuple(texts_in([rubric, spec.get("checks")])),
            verbatim=frozenset(map(_folded, spec.get("verbatim", ()))),
        )

    def is_verbatim(self, written: str) -> bool:
        return not self.verbatim.isdisjoint((EVERYTHING, _folded(written)))

    def names(self, texts: Iterable[str]) -> set[str]:
        """What the placeholders of these texts ask for, casefolded."""
        if self.jinja:
            from bakeoff.config.jinja import names_in

            return {name.casefold() for text in texts for name in names_in(text)}
        return {name.strip().casefold() for text in texts for name in PLACEHOLDER.findall(text)}

    def columns(self, columns: Collection[str], texts: Iterable[str]) -> set[str]:
        """Those of a table's columns that these texts use."""
        names = self.names(texts)
        if self.jinja and WHOLE_ROW in names and WHOLE_ROW not in columns:
            return set(columns)
        return {column for name in names if (column := column_named(name, columns))}

    def pasted(self, columns: Collection[str]) -> list[str]:
        """The columns that go into the text of a message and into nothing else that is sent, in the table's order."""
        elsewhere = (text for text in self.sent if text not in self.prompts)
        found = self.columns(columns, self.prompts) - self.columns(columns, elsewhere)
        return [column for column in columns if column in found and not self.is_verbatim(column)]

    def filler(
        self, values: Mapping[str, str], typed: Set[str], where: str, allowance: Allowance | None = None
    ) -> Filler:
        if self.jinja:
            from bakeoff.config.jinja import JinjaFiller

            return JinjaFiller(values, where, frozenset(typed), allowance=allowance)
        return Filler(values, where, allowance=allowance)


def way_out(written: str, cure: str) -> str:
    """The end of a refusal of something that may be meant."""
    return f"{cure}. If it is meant, add `verbatim: [{json.dumps(written, ensure_ascii=False)}]` to case.yaml."


def _folded(written: str) -> str:
    return "".join(written.split()).casefold()


def _worded(messages: Json) -> Iterator[Json]:
    """The text of each message, without the addresses of its pictures."""
    for message in messages if isinstance(messages, list) else ():
        content = message.get("content")
        yield [part.get("text") for part in content if isinstance(part, dict)] if isinstance(content, list) else content
