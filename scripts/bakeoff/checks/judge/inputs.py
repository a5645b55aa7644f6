"""What the judge is shown of a task and of an answer."""

from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as amend

from bakeoff import limits
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.conversation import transcript
from bakeoff.config.inputs import InputFile
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Cell
from bakeoff.config.task_text import is_exchange, task_text
from bakeoff.config.text import text_if_any
from bakeoff.harnesses.api.content import why_not_sendable
from bakeoff.store.records import Reply
from bakeoff.store.store import Store

_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")


def answer_text(cell: Cell, reply: Reply, store: Store) -> str:
    """Without its thinking; an agent's comes with its files, or with its diff."""
    files = {"changes.diff": reply.diff} if reply.diff and cell.case.repository else reply.files or {}
    names = sorted(files, key=lambda name: (name not in cell.case.expect_files, name))
    return _with_files(_said(reply), {name: store.path_of(files[name]) for name in names})


def _said(reply: Reply) -> str:
    """The answer or, where there were tool calls or several turns, all that followed the task."""
    if is_exchange(reply.messages):
        return transcript(
            amend(message, content=without_thinking(message.content)) if message.role == "assistant" else message
            for message in reply.messages
        )
    return without_thinking(reply.answer).strip()


def shown_task(case: Case, judge: Lane) -> tuple[str, tuple[InputFile, ...]]:
    """The prompt with its text inputs, and the images and PDFs that the judge can take."""
    attached = tuple(
        file
        for file in case.inputs
        if file.path.suffix.lower() in _MEDIA
        and (judge.has_workspace or not why_not_sendable(replace(case, inputs=(file,), repository=None), judge))
    )
    others = {file.name: file.path for file in case.inputs if file not in attached}
    tools = "".join(f"\n- {tool.name}: {tool.description}" for tool in case.request.tools)
    task = task_text(case).strip() + (f"\n\nThe tools on offer:{tools}" if tools else "")
    return _with_files(task, others), attached


def _with_files(text: str, files: dict[str, Path]) -> str:
    parts, room = [text], limits.JUDGED_CHARACTERS - len(text)
    for name, path in files.items():
        content = _content(path, room - len(name) - 100)
        parts.append(f"File {name}:\n{content}")
        room -= len(parts[-1]) + 2
    return "\n\n".join(filter(None, parts))


def _content(path: Path, room: int) -> str:
    try:
        if path.stat().st_size > room:
            return "(not shown: too long)"
        content = text_if_any(path)
    except OSError:
        content = None
    return "(not shown: it cannot be read as text)" if content is None else content.rstrip()
