"""The one text that an agent is given."""

from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.harnesses.base import Retry

SKILLS = "skills"
_NAMED = 20


def _listed(folder: str, names: list[str]) -> str:
    more = f", and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(f"{folder}/{name}" for name in names[:_NAMED]) + more


def assignment(case: Case, lane: Lane, retry: Retry | None) -> str:
    messages = case.messages_for(lane)
    is_dialogue = any(message.role == "assistant" for message in messages)
    parts = [f"[{message.role}]\n{message.text}" if is_dialogue else message.content for message in messages]
    if case.inputs:
        parts.append(f"The input files are in the working folder: {_listed('inputs', [f.name for f in case.inputs])}")
    if lane.skills:
        parts.append(f"Read and follow these skills first: {_listed(SKILLS, [file.name for file in lane.skills])}")
    if retry:
        if retry.earlier.files:
            parts.append("You have tried this once, and the files that you left are in the working folder.")
        if retry.earlier.answer.strip():
            parts.append(f"Your earlier answer was:\n\n{retry.earlier.answer}")
        parts.append(retry.feedback)
    return "\n\n".join([*(part.rstrip("\n") for part in parts[:-1]), parts[-1]])
