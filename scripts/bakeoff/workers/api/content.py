"""The conversation for a lane with no working folder: the inputs go into the prompt, or with it as attachments."""

import base64
from dataclasses import dataclass

from bakeoff.comparison.model import Case, InputFile, Lane
from bakeoff.comparison.providers import PROVIDERS
from bakeoff.workers.base import Retry
from bakeoff.workers.prompts import worded_messages

PDF = "application/pdf"
_MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".pdf": PDF,
}


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    base64: str


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    attachments: tuple[Attachment, ...] = ()


def media_type(file: InputFile) -> str | None:
    return _MEDIA_TYPES.get(file.path.suffix.lower())


def _quoted(file: InputFile, tag: str) -> str:
    return f'<{tag} name="{file.name}">\n{file.path.read_text(encoding="utf-8-sig").rstrip()}\n</{tag}>'


def turns_for(case: Case, lane: Lane, retry: Retry | None = None) -> list[Turn]:
    turns = [Turn(message.role, message.content) for message in worded_messages(case, lane)]
    texts = [_quoted(file, "file") for file in case.inputs if not media_type(file)]
    texts += [_quoted(file, "skill") for file in lane.skills]
    attachments = tuple(
        Attachment(file.name, kind, base64.b64encode(file.path.read_bytes()).decode())
        for file in case.inputs
        if (kind := media_type(file))
    )
    last = max(n for n, turn in enumerate(turns) if turn.role == "user")
    turns[last] = Turn("user", "\n\n".join([turns[last].text, *texts]), attachments)
    if retry:
        # Some APIs refuse an empty turn.
        earlier = retry.earlier.answer if retry.earlier.answer.strip() else "(no answer)"
        turns += [Turn("assistant", earlier), Turn("user", retry.feedback)]
    return turns


def why_not_sendable(case: Case, lane: Lane) -> str | None:
    if case.repository:
        return f"the case {case.name} is work on a repository, which takes an agent's harness"
    preset = PROVIDERS.get(lane.provider or "")
    for file in (*case.inputs, *lane.skills):
        if kind := media_type(file):
            takes_it = preset is None or (preset.takes_pdf if kind == PDF else preset.takes_images)
            if not takes_it or not lane.attachments or lane.harness == "local" or file in lane.skills:
                return f"it cannot take the attachment {file.name} of the case {case.name}. Give it as text instead"
            continue
        try:
            is_text = "\0" not in file.path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            is_text = False
        if not is_text:
            return (
                f"it cannot take {file.name} of the case {case.name}, which is not UTF-8 text, an image or a PDF. "
                "Save it as one of those, or use an agent's harness"
            )
    return None
