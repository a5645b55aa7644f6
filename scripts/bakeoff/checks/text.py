"""What the checks of text share: which text they read, and how they compare it."""

import json
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import regex

from bakeoff.checks import patterns
from bakeoff.checks.base import Check, NothingToRead, shown
from bakeoff.checks.output import Output, sole_expected_file
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.chat_form import chat_message
from bakeoff.config.check import CheckSource, inside_workspace
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.config.text import text_of
from bakeoff.errors import UserError
from bakeoff.store.results import Fault

_TYPOGRAPHY = str.maketrans("‘’‚‛ʼ“”„‟‐‑‒–−", "'" * 5 + '"' * 4 + "-" * 5)  # an em dash is no hyphen
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_SPACE = regex.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


@dataclass(frozen=True, kw_only=True)
class TextCheck(Check):
    """A check of the answer, or of one file."""

    read: str | None = None  # "answer" or a file; by default the one expected file, else the answer
    extract: str | None = option(None, template=True)
    ignore_case: bool = False
    raw: bool = False  # it reads the reply as it came, with thinking and tool calls, and passes over nothing

    @classmethod
    def parse(cls, options: dict[str, Any], source: CheckSource) -> Self:
        if not isinstance(options.get("expected", ""), str | tuple):
            raise UserError(
                f"{source.where}: expected must be text. Put it in quotes, or write one check for each value."
            )
        if "read" in options:
            options = options | {"read": inside_workspace(options["read"], f"{source.where}: read")}
        return super().parse(options, source)

    def lint(self, case: Case) -> Iterator[Fault]:
        if self.extract is not None:
            patterns.compiled(self.extract, self.ignore_case)
        yield from ()

    def file_read(self, case: Case) -> str | None:
        return None if self.read == "answer" else self.read or sole_expected_file(case)

    def subject(self, output: Output, case: Case) -> str:
        """What the model knows the text as, to start a sentence."""
        name = self.file_read(case)
        return "The answer" if name is None or name == output.answer_file else f"The file {name}"

    def text(self, output: Output, case: Case, *, untouched: bool = False) -> str:
        """The text, with Unix line ends and no space around it, cut down by `extract`.

        An `untouched` answer keeps its thinking and its fence.
        """
        if not self.raw:
            text = self._whole_text(output, case, untouched).replace("\r\n", "\n").strip()
        else:
            text = _tool_calls_as_json(output) or self._whole_text(output, case, untouched=True)
        if self.extract is None:
            return text
        match = patterns.last_match(self.extract, text, self.ignore_case)
        if match is None:
            raise NothingToRead(
                f"{self.subject(output, case)} does not give its result in the form that was asked for.",
                f"Nothing matches extract {shown(self.extract)} in {shown(text)}.",
            )
        return next((group for group in match.groups() if group is not None), match[0]).strip()

    def _whole_text(self, output: Output, case: Case, untouched: bool) -> str:
        name = self.file_read(case)
        if name is None or name == output.answer_file:
            if untouched:
                return output.answer
            return without_thinking(output.answer) if name is None else output.answer_as_file()
        if name in output.files:
            path = output.files[name].path
        elif name in output.deleted or not (unchanged := [file.path for file in case.inputs if file.name == name]):
            raise NothingToRead(f"The file {name} is missing.")
        else:
            path = unchanged[0]
        try:
            return text_of(path)
        except UnicodeDecodeError:
            raise NothingToRead(f"The file {name} is not UTF-8 text.") from None


def _tool_calls_as_json(output: Output) -> str | None:
    """The last reply's calls in OpenAI's chat form, or the whole message if it has text too."""
    if not (output.messages and output.messages[-1].tool_calls):
        return None
    reply = chat_message(output.messages[-1])
    return json.dumps(reply if reply["content"] else reply["tool_calls"], ensure_ascii=False, separators=(",", ":"))


def comparable(text: str, ignore_case: bool, *, exact: bool = False) -> str:
    """The text without differences that a reader passes over.

    Those are line ends, kinds of space and accents stored apart. Unless it is to be `exact`, they are also typographic
    quotes and hyphens, and invisible characters.
    """
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return text.casefold() if ignore_case else text
    if not exact:
        text = _INVISIBLE.sub("", text).translate(_TYPOGRAPHY)
    return unicodedata.normalize("NFC", _SPACE.sub(" ", text.casefold() if ignore_case else text))


def is_about_typography(expected: str) -> bool:
    """Whether a check looks for nothing but such signs, as one that forbids curly quotes does."""
    has_words = any(character.isalnum() for character in expected)
    return not has_words and comparable(expected, False) != comparable(expected, False, exact=True)
