"""What is checked: an answer and the files that came with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from bakeoff import limits
from bakeoff.checks.fences import fences
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.conversation import Message
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.config.text import read_text
from bakeoff.errors import UserError
from bakeoff.store.records import Attempt
from bakeoff.store.store import Store

FIXTURE_ANSWER = "answer.txt"
_PROSE = ("", ".md", ".markdown", ".txt", ".rst")
_LITTER = {".DS_Store", "__pycache__", ".gitkeep", "Thumbs.db"}


@dataclass(frozen=True)
class OutputFile:
    """A file that a lane made or changed."""

    path: Path
    executable: bool

    @classmethod
    def at(cls, path: Path) -> "OutputFile":
        return cls(path, bool(path.stat().st_mode & 0o100))


@dataclass(frozen=True)
class Output:
    """What a lane produced. `Output()` is what there is when none has run."""

    answer: str = ""
    files: Mapping[str, OutputFile] = field(default_factory=dict)  # made or changed, by their name in the folder
    deleted: tuple[str, ...] = ()
    answer_file: str | None = None  # the expected file that the answer stands for
    messages: tuple[Message, ...] = ()  # what the attempt added to the conversation, if that is more than the answer
    attempt: Attempt | None = None  # None for a fixture

    @classmethod
    def from_attempt(cls, attempt: Attempt, case: Case, store: Store) -> "Output":
        reply = attempt.reply
        files = {name: OutputFile(store.path_of(file), file.executable) for name, file in (reply.files or {}).items()}
        answer_file = sole_expected_file(case) if reply.files is None else None
        return cls(reply.answer, files, reply.deleted, answer_file, reply.messages, attempt)

    @classmethod
    def from_fixture(cls, folder: Path, case: Case) -> "Output":
        if not folder.is_dir():
            raise UserError(f"{folder}: there is no such folder. A fixture is a folder that holds {FIXTURE_ANSWER}.")
        files = {
            path.relative_to(folder).as_posix(): OutputFile.at(path)
            for path in sorted(folder.rglob("*"))
            if path.is_file() and _LITTER.isdisjoint(path.relative_to(folder).parts)
        }
        answer = ""
        if file := files.pop(FIXTURE_ANSWER, None):
            answer = read_text(file.path, str(file.path), limits.PROMPT_BYTES)
            if files and FIXTURE_ANSWER in case.expect_files:
                files[FIXTURE_ANSWER] = file
        return cls(answer, files, answer_file=None if files else sole_expected_file(case))

    @property
    def changed(self) -> tuple[str, ...]:
        """The names of the files that it makes, changes or deletes."""
        return *self.files, *self.deleted, *([self.answer_file] if self.answer_file else [])

    def conversation(self, case: Case, lane: Lane | None = None) -> tuple[Message, ...]:
        """The case's messages, or those that the lane put in their place, and all that followed."""
        asked = case.messages_for(lane) if lane and lane.messages else case.messages
        return (*asked, *(self.messages or (Message("assistant", self.answer),)))

    def answer_as_file(self) -> str:
        """The answer without a thinking block or the fence around it. Only a prose file keeps words around a fence."""
        text = without_thinking(self.answer)
        found = fences(text)
        if len(found) != 1:
            return text
        around = text[: found[0].start] + text[found[0].end :]
        is_prose = PurePosixPath(self.answer_file or "").suffix.lower() in _PROSE
        in_the_file = around.strip() if is_prose else any(mark in around for mark in ('"""', "/*"))
        return text if in_the_file else found[0].content


def sole_expected_file(case: Case) -> str | None:
    return case.expect_files[0] if len(case.expect_files) == 1 else None
