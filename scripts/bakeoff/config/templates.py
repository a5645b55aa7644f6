"""Filling a row's values into the placeholders of a case."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError

PLACEHOLDER = re.compile(r"\{\{([^{}\n]{1,200})\}\}")
_NAME_LIKE = re.compile(r"\w[\w .()/#%?-]*")  # anything else in double braces, such as JSON, may be meant as it stands


def first_placeholder(text: str) -> str | None:
    """The first thing in a text that looks like the placeholder of a column."""
    return next((match[0] for match in PLACEHOLDER.finditer(text) if _NAME_LIKE.fullmatch(match[1].strip())), None)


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
        if not (isinstance(template, str) and PLACEHOLDER.fullmatch(template.strip())):
            return self.texts(template)
        text = self.text(template).strip()
        if not text.startswith(("[", "{", '"')) and text != "null":
            return text or None
        try:
            return parse_json(text)
        except ValueError as error:
            raise UserError(f"{self.where}: the value of {template} is not valid JSON: {error}") from None

    def _value(self, match: re.Match[str]) -> str:
        name = match[1].strip()
        if name.casefold() not in self.values and _NAME_LIKE.fullmatch(name):
            raise UserError(
                f'{self.where}: the case uses {match[0]}, but there is no column "{name}"'
                f"{suggestion(name, self.values)}. The columns are: {', '.join(self.values)}"
            )
        return self.values.get(name.casefold(), match[0])
