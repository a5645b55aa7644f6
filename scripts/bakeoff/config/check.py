"""A check as the loader knows it: the options and traits that all kinds share. `checks/base.py` adds the verdict."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Self

from bakeoff.config.lane import Lane
from bakeoff.config.options import derived, frozen, option, template_values
from bakeoff.config.templates import Filler
from bakeoff.errors import UserError


@dataclass(frozen=True)
class CheckSource:
    """Where a check was written."""

    folder: Path
    where: str  # for messages
    judge: Lane | None = None  # the config's


@dataclass(frozen=True)
class LabelKey:
    """What a check that sorts answers into classes expects of one case."""

    expected: str
    labels: tuple[str, ...]  # all of them, where they are listed
    min_recall: dict[str, float]


@dataclass(frozen=True)
class Standard:
    """What the judge goes by: a rubric as it was written, and perhaps an answer that is known to be good."""

    rubric: str | None
    reference: str | None = None


@dataclass(frozen=True, kw_only=True)
class CheckSpec:
    """One check of a case. Every field enters the key of its verdicts, unless it says otherwise or has its default."""

    kind: str
    name: str | None = None
    guard: bool = False  # guards existing behaviour, so it passes before any work is done
    in_production: bool | None = option(None, keyed=False)  # as written; ask `runs_in_production`
    agreement: bool = option(False, keyed=False)  # its `expected` is another model's answer, not the truth
    answer_key: bool | None = option(None, keyed=False)  # as written; ask `proves`
    from_row: bool = derived(False)  # a row's value was filled into it

    runs_code: ClassVar[bool] = False  # the user's own, which may read the row and the whole case folder
    runs_suite: ClassVar[bool] = False  # the repository's tests: in what its setup built, held to the good fixture
    is_opinion: ClassVar[bool] = False  # a model gives the verdict
    reads_price: ClassVar[bool] = False  # the lane's, so another price is another verdict

    @classmethod
    def parse(cls, options: dict[str, Any], source: CheckSource) -> Self:
        """Makes the check from what was written, once that has been validated. Raises a UserError."""
        return cls(**frozen(options, cls))

    def filled(self, filler: Filler) -> Self:
        """A copy with a row's values in place of the placeholders."""
        changes = {name: new for name, old in template_values(self) if (new := filler.texts(old)) != old}
        return replace(self, from_row=True, **changes) if changes else self

    @property
    def label(self) -> str:
        """Its name in results."""
        return self.name or self.kind

    @property
    def has_answer_key(self) -> bool:
        """Whether it may know the right answer, which production would not. A program may hide one."""
        return True

    @property
    def proves(self) -> bool:
        """Whether passing it shows that an answer is right. A check of form alone can only show that one is wrong."""
        return not self.guard and self.tells_right_from_wrong if self.answer_key is None else self.answer_key

    @property
    def tells_right_from_wrong(self) -> bool:
        """What `proves` goes by where the case does not say."""
        return self.has_answer_key

    @property
    def says_if_formatting_counts(self) -> bool:
        """Whether the case says what to make of an answer that fails it on formatting alone."""
        return True

    @property
    def runs_in_production(self) -> bool:
        return not (self.answer_key or self.has_answer_key) if self.in_production is None else self.in_production

    @property
    def command(self) -> tuple[str, ...]:
        """The words of the program that it runs, as written."""
        return ()

    @property
    def passed_variables(self) -> tuple[str, ...]:
        """The names of the user's environment variables that it is given."""
        return ()

    @property
    def standard(self) -> Standard | None:
        """What it asks the judge to go by, if it asks."""
        return None

    @property
    def expected_answer(self) -> str | None:
        """What a report shows as the right answer."""
        return None

    @property
    def expected_tools(self) -> tuple[str, ...] | None:
        """The tool of each call that it expects. Set by a kind whose results list `calls`, for accuracy by tool."""
        return None

    @property
    def label_key(self) -> LabelKey | None:
        """Set by a kind whose results name a `label`, and so make a confusion table."""
        return None


def inside_workspace(name: str, where: str) -> str:
    """The name of a file in the working folder, with forward slashes."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise UserError(f'{where}: "{name}" must be a path inside the working folder')
    return str(path)
