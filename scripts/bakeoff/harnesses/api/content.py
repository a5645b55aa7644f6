"""The conversation for a lane with no working folder: the inputs go into the prompt, or with it as attachments."""

import base64
import re
from collections.abc import Sequence

from msgspec.structs import replace

from bakeoff.config.chat_form import PDF
from bakeoff.config.conversation import Attachment, Message
from bakeoff.config.inputs import InputFile
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.config.providers import preset_of
from bakeoff.config.text import text_if_any, text_of
from bakeoff.harnesses.api.history import answered
from bakeoff.harnesses.base import Retry
from bakeoff.store.records import Reply

_MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".pdf": PDF,
}


def media_type(file: InputFile) -> str | None:
    return _MEDIA_TYPES.get(file.path.suffix.lower())


def _quoted(file: InputFile, tag: str) -> str:
    return f'<{tag} name="{file.name}">\n{text_of(file.path).rstrip()}\n</{tag}>'


def messages_for(case: Case, lane: Lane, retry: Retry | None = None, history: Sequence[Message] = ()) -> list[Message]:
    messages = case.messages_for(lane)
    texts = [_quoted(file, "file") for file in case.inputs if not media_type(file)]
    texts += [_quoted(file, "skill") for file in lane.skills]
    attachments = tuple(
        Attachment(file.name, kind, base64.b64encode(file.path.read_bytes()).decode())
        for file in case.inputs
        if (kind := media_type(file))
    )
    last = max(n for n, message in enumerate(messages) if message.role == "user")
    text = "\n\n".join([messages[last].content, *texts])
    messages[last] = replace(messages[last], content=text, attachments=messages[last].attachments + attachments)
    if retry:
        messages += [*answered(_first_try(retry.earlier, case)), Message("user", retry.feedback)]
    return [*messages, *history]


def _first_try(reply: Reply, case: Case) -> Sequence[Message]:
    """Where no tool is in play, a single reply goes back as its text alone."""
    added = reply.messages
    if len(added) > 1 or (added and (added[0].tool_calls or case.request.tools)):
        return added
    return [Message("assistant", reply.answer)]


def why_not_sendable(case: Case, lane: Lane) -> str | None:
    if case.repository:
        return f"the case {case.name} is work on a repository, which takes an agent's harness"
    preset = preset_of(lane)
    for file in (*case.inputs, *lane.skills):
        if kind := media_type(file):
            takes_it = preset is None or (
                preset.takes_pdf if kind == PDF else not re.match(preset.text_only, lane.model)
            )
            if not takes_it or not lane.attachments or lane.runs_model or file in lane.skills:
                return f"it cannot take the attachment {file.name} of the case {case.name}. Give it as text instead"
            continue
        if text_if_any(file.path) is None:
            return (
                f"it cannot take {file.name} of the case {case.name}, which is not UTF-8 text, an image or a PDF. "
                "Save it as one of those, or use an agent's harness"
            )
    return None
