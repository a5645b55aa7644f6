"""Filling a row's values into the placeholders of a case."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from bakeoff import limits
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError

PLACEHOLDER = re.compile(r"\{\{([^{}\n]{1,200})\}\}")
_NAME_LIKE = re.compile(r"\w[\w .()/#%?-]*")  # anything else in double braces, such as JSON, may be meant as it stands
WHOLE_ROW = "row"  # in Jinja, unless a column has that name


def placeholders_in(text: str) -> list[str]:
    """All in a text that looks like the placeholder of a column."""
    return [match[0] for match in PLACEHOLDER.finditer(text) if _NAME_LIKE.fullmatch(match[1].strip())]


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


@dataclass
class Allowance:
    """How much more text a table may fill out to while it is loaded. All of that is held in memory."""

    left: int

    def spend(self, characters: int, where: str) -> None:
        self.left -= characters
        if self.left < 0:
            raise UserError(
                f"{where}: filled in, the table's texts pass the limit of {limits.FILLED_BYTES // limits.MIB:,} MiB. "
                "Use fewer rows, or put what they share into inputs/."
            )


@dataclass(frozen=True)
class Filler:
    """One row's values, by column. It makes one pass, so that a value is never rendered again."""

    values: Mapping[str, str]
    where: str
    allowance: Allowance | None = field(default=None, kw_only=True)

    def text(self, template: str) -> str:
        text = self._rendered(template)
        if self.allowance and text is not template:
            self.allowance.spend(len(text), self.where)
        return text

    def _rendered(self, template: str) -> str:
        if lone := PLACEHOLDER.fullmatch(template):
            return self._value(lone)
        size = len(template)

        def value(match: re.Match[str]) -> str:
            nonlocal size
            if (size := size + len(found := self._value(match)) - len(match[0])) > limits.PROMPT_BYTES:
                raise UserError(
                    f"{self.where}: with {match[0]} filled in, a text is longer than the limit of "
                    f"{limits.PROMPT_BYTES // limits.MIB} MiB. Shorten the cell, or use it less often."
                )
            return found

        return PLACEHOLDER.sub(value, template)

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
