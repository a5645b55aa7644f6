"""Filling a row's values into the placeholders of a case."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass

from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError

PLACEHOLDER = re.compile(r"\{\{([^{}\n]{1,200})\}\}")
_NAME_LIKE = re.compile(r"\w[\w .()/#%?-]*")  # anything else in double braces, such as JSON, may be meant as it stands
WHOLE_ROW = "row"  # in Jinja, unless a column has that name


def first_placeholder(text: str) -> str | None:
    """The first thing in a text that looks like the placeholder of a column."""
    return next((match[0] for match in PLACEHOLDER.finditer(text) if _NAME_LIKE.fullmatch(match[1].strip())), None)


def texts_in(value: Json) -> Iterator[str]:
    """Every text inside a list or a mapping."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def column_named(name: str, columns: Collection[str]) -> str | None:
    """A Jinja variable can hold no space or hyphen, so an underscore stands for either."""
    name = name.strip().casefold()
    return name if name in columns else next((one for one in columns if re.sub("[ -]", "_", one) == name), None)


@dataclass(frozen=True)
class Templates:
    """A case folder's texts as they were written, and how they are filled in."""

    jinja: bool = False
    id_column: str | None = None
    prompts: tuple[str, ...] = ()  # those that become the text of a message
    sent: tuple[str, ...] = ()  # all that shape the assignment, the prompts included
    unsent: tuple[str, ...] = ()  # those of the checks and the rubric
    task_type: str = ""

    @classmethod
    def of(cls, spec: Mapping[str, Json], prompt: str | None, rubric: str | None) -> "Templates":
        messages, id_column = spec.get("messages"), spec.get("id_column")
        unsent = ("checks", "fixtures", "task_type", "verified")
        return cls(
            jinja=spec.get("template") == "jinja",
            id_column=id_column and id_column.strip().casefold(),
            prompts=tuple(texts_in([prompt, messages if isinstance(messages, list) else None])),
            sent=tuple(texts_in([prompt, [value for key, value in spec.items() if key not in unsent]])),
            unsent=tuple(texts_in([rubric, spec.get("checks")])),
            task_type=spec.get("task_type", ""),
        )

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

    def filler(self, values: Mapping[str, str], typed: Set[str], table: str, row: str = "") -> "Filler":
        """A missing column is the table's fault. In Jinja, a single row's value can be at fault."""
        if self.jinja:
            from bakeoff.config.jinja import JinjaFiller

            return JinjaFiller(values, f"{table}: {row}" if row else table, frozenset(typed))
        return Filler(values, table)


@dataclass(frozen=True)
class Filler:
    """One row's values, by column. It makes one pass, so that a value is never rendered again."""

    values: Mapping[str, str]
    where: str

    def text(self, template: str) -> str:
        return PLACEHOLDER.sub(self._value, template)

    def texts(self, template: Json) -> Json:
        """Fills every text inside a list or a mapping."""
        if isinstance(template, dict):
            return {key: self.texts(item) for key, item in template.items()}
        if isinstance(template, list | tuple):
            return type(template)(map(self.texts, template))
        return self.text(template) if isinstance(template, str) else template

    def data(self, template: Json) -> Json:
        """Like `texts`, but a lone placeholder stands for the JSON in its column: None where that is empty."""
        if not (isinstance(template, str) and self.stands_for_data(template)):
            return self.texts(template)
        text = self.text(template).strip()
        if not text.startswith(("[", "{", '"')) and text != "null":
            return text or None
        try:
            return parse_json(text)
        except ValueError as error:
            raise UserError(f"{self.where}: the value of {template} is not valid JSON: {error}") from None

    def stands_for_data(self, template: str) -> bool:
        return PLACEHOLDER.fullmatch(template.strip()) is not None

    def _value(self, match: re.Match[str]) -> str:
        name = match[1].strip()
        if name.casefold() not in self.values and _NAME_LIKE.fullmatch(name):
            reaches_in = re.split("[.(]", name)[0].casefold() in self.values
            raise UserError(
                f'{self.where}: the case uses {match[0]}, but there is no column "{name}"'
                f"{suggestion(name, self.values)}. The columns are: {', '.join(self.values)}"
                + (". To reach into a column, add `template: jinja` to case.yaml." if reaches_in else "")
            )
        return self.values.get(name.casefold(), match[0])
