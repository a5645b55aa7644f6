"""The kind `choice`."""

from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_uppercase

from bakeoff.checks.any_of import values_in
from bakeoff.checks.base import BadCheck, Context, NothingToRead, shown
from bakeoff.checks.letters import UNDECIDED, Letters, letters_in, letters_of
from bakeoff.checks.loose import loosely_equal
from bakeoff.checks.output import Output
from bakeoff.checks.text import TextCheck
from bakeoff.config.model import Case
from bakeoff.config.options import Json, option
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault


@dataclass(frozen=True, kw_only=True)
class Choice(TextCheck):
    """Passes when the text picks the expected letter of a multiple choice, or all the expected letters."""

    expected: Json = option(template=True)
    choices: tuple[str, ...] = option((), template=True)  # the texts of A, B and so on, or one cell that lists them

    revision = 2

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        wanted, text = self._wanted(), self.text(output, context.case)
        subject, told = self.subject(output, context.case), f"Expected {_spelt(wanted)}, found"
        found = letters_in(text) if letters_of(text) else self._quoted_by(text) or letters_in(text)
        if not found or found == UNDECIDED:
            fault = "leaves the choice open" if found else "names no choice by its letter"
            raise NothingToRead(f"{subject} {fault}.", f"{told} {shown(text)}.")
        return self.result(found == wanted, f"{told} {_spelt(found)}.", f"{subject} is not the right choice.")

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        self._wanted()

    @property
    def expected_answer(self) -> str | None:
        return str(self.expected)

    def _wanted(self) -> Letters:
        if not (wanted := letters_of(self.expected)):
            raise BadCheck(
                f"`expected` is {shown(self.expected)}, which is no letter. For a position counted from 0, write "
                "\"{{ 'ABCD'[answer] }}\" with `template: jinja`."
            )
        return wanted

    def _quoted_by(self, text: str) -> Letters:
        """The choice whose text is the whole answer."""
        choices = (values_in(self.choices[0]) if len(self.choices) == 1 else None) or self.choices
        alike = {letter: one for letter, one in zip(ascii_uppercase, choices, strict=False) if loosely_equal(one, text)}
        same = [letter for letter, one in alike.items() if one.strip() == text] or list(alike)
        return frozenset(same if len(same) == 1 else ())


def _spelt(letters: Letters) -> str:
    return ", ".join(sorted(letters))
