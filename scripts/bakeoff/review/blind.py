"""All that a reviewer sees of an item. The page and the packet both take it from here, and from nowhere else."""

import base64
import mimetypes
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bakeoff.checks.masking.mask import Mask
from bakeoff.checks.masking.names import authors_names
from bakeoff.checks.output import Output
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.conversation import Attachment, Message, Tool, ToolCall, transcript
from bakeoff.config.model import Case
from bakeoff.config.task_text import is_conversation, is_exchange, task_text, user_instructions
from bakeoff.config.turns import indented_json
from bakeoff.review.items import Item
from bakeoff.scoring.code_work import touched_tests
from bakeoff.store.files import naming
from bakeoff.store.records import Reply
from bakeoff.store.store import Store

DIFF = "changes.diff"


def as_text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


@dataclass(frozen=True)
class Document:
    """A source of the task or a file of the answer, read when it is asked for."""

    name: str
    origin: Path | str | bytes  # a file, or the content itself
    mask: Mask | None = None

    def content(self) -> bytes:
        if isinstance(self.origin, Path):
            with naming(self.origin, "read"):
                content = self.origin.read_bytes()
        else:
            content = self.origin.encode() if isinstance(self.origin, str) else self.origin
        return self.mask(text).encode() if self.mask and (text := as_text(content)) else content


@dataclass(frozen=True)
class BlindItem:
    """An answer with its task, and nothing that tells its lane."""

    id: str
    case: str
    assignment: str
    history: tuple[Message, ...] | None  # the assignment, where it is a conversation
    user_instructions: str | None
    tools: tuple[Tool, ...]
    rubric: str | None
    sources: tuple[Document, ...]
    answer: str
    added: tuple[Message, ...]  # the answer, where it has tool calls or several turns
    files: tuple[Document, ...]
    deleted: tuple[str, ...]
    touched_tests: tuple[str, ...]
    passed: bool
    checks: str


class Blinder:
    """Makes the blind view of an item."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __call__(self, item: Item) -> BlindItem:
        case, reply, sources = item.case, item.attempt.reply, _sources(item.case)
        given = (f"{source.name}\n{as_text(source.content()) or ''}" for source in sources)
        mask = Mask(authors_names(item.authors), "\n".join([task_text(case), *case.expect_files, *given]))
        work = Output.from_attempt(item.attempt, case, self._store)
        # An API lane's answer is shown as the expected file too, or having files would mark out the agents.
        files: list[tuple[str, Path | str]] = [(work.answer_file, work.answer_as_file())] if work.answer_file else []
        files += [(name, file.path) for name, file in work.files.items()]
        if case.repository and reply.diff:
            files.append((DIFF, self._store.path_of(reply.diff)))
        names = _distinct(mask(name) for name, _ in files)
        documents = [Document(name, origin, mask) for name, (_, origin) in zip(names, files, strict=True)]
        added = _added(reply, mask)
        return BlindItem(
            id=item.id,
            case=case.name,
            assignment=assignment_of(case),
            history=tuple(case.messages) if is_conversation(case) and not case.repository else None,
            user_instructions=user_instructions(case),
            tools=case.request.tools,
            rubric=case.rubric,
            sources=sources,
            answer=transcript(added) if added else mask(without_thinking(reply.answer)),
            added=added,
            files=tuple(sorted(documents, key=lambda file: (file.name not in case.expect_files, file.name))),
            deleted=tuple(map(mask, work.deleted)),
            touched_tests=tuple(map(mask, touched_tests(item.attempt, item.verdict, case))),
            passed=item.passed,
            checks=mask(_checks(item)),
        )


def assignment_of(case: Case) -> str:
    if case.repository:
        return f"{case.prompt}\n\n(In the repository {case.repository.name}, at commit {case.repository.commit}.)"
    return task_text(case)


def _sources(case: Case) -> tuple[Document, ...]:
    attached = [one for message in case.messages for one in message.attachments if one.base64]
    found: list[tuple[str, Path | bytes]] = [(file.name, file.path) for file in case.inputs]
    found += [(_file_name(one), base64.b64decode(one.base64)) for one in attached]
    names = _distinct(name for name, _ in found)
    return tuple(Document(name, origin) for name, (_, origin) in zip(names, found, strict=True))


def _file_name(attachment: Attachment) -> str:
    """A name from a log may be any text, and a packet writes a file of that name."""
    stem = re.sub(r"[^\w-]+", "-", PurePosixPath(attachment.name).stem)[:100] or "attachment"
    return stem + (mimetypes.guess_extension(attachment.media_type) or "")


def _added(reply: Reply, mask: Mask) -> tuple[Message, ...]:
    """Made anew, so that a provider's own data stays behind. Its spacing of the arguments would tell it too."""
    if not is_exchange(reply.messages):
        return ()
    return tuple(
        Message(
            message.role,
            mask(without_thinking(message.content) if message.role == "assistant" else message.content),
            tool_calls=tuple(
                ToolCall(call.id, mask(call.name), mask(indented_json(call.arguments) or call.arguments))
                for call in message.tool_calls
            ),
            tool_call_id=message.tool_call_id,
            is_error=message.is_error,
        )
        for message in reply.messages
    )


def _checks(item: Item) -> str:
    if item.verdict is None:
        # The failure's own message is in the words of a harness or provider.
        failure = item.attempt.reply.failure
        return f"The answer was not checked: {failure.detail.replace('_', ' ') if failure else 'no result'}."
    lines = [f"{result.name}: {result.outcome}\n{result.output}".strip() for result in item.verdict.results]
    proves = [f"A pass proves: {item.case.verified}"] if item.passed and item.case.verified else []
    return "\n\n".join([*lines, *proves]) or "This case has no checks."


def _distinct(names: Iterable[str]) -> list[str]:
    """Two names can be the same once they are masked."""
    taken: dict[str, str] = {}
    for name in names:
        path, copy = PurePosixPath(name), 1
        while name.casefold() in taken:
            copy += 1
            name = str(path.with_stem(f"{path.stem}-{copy}"))
        taken[name.casefold()] = name
    return list(taken.values())
