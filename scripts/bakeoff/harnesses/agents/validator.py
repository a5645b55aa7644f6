"""A case's session validator, which says what model another product used when the agent drove it."""

from pathlib import Path

from bakeoff.config.model import Comparison
from bakeoff.harnesses.api.completion import label
from bakeoff.harnesses.base import Job
from bakeoff.sandbox.case_commands import run_case_command

_SECONDS = 60


def inner_model(
    job: Job, comparison: Comparison, scratch: Path, answer: str, transcript: str
) -> tuple[str | None, str | None]:
    """The model that it printed last, or else a warning. It runs with the agent's working folder and home."""
    case = job.cell.case
    if not case.session_validator:
        return None, None
    done = run_case_command(
        case.session_validator,
        case,
        comparison,
        scratch=scratch,
        answer=answer,
        transcript=transcript,
        timeout_s=_SECONDS,
    )
    job.log.write(f"[session validator] {done.how}\n{done.stdout}{done.stderr}")
    if done.ok and (model := label(done.stdout.strip().rpartition("\n")[2].strip())):
        return model, None
    how = "printed no model" if done.ok else f"{done.how}: {done.output_tail[-300:]}"
    return None, f"The inner product's model is unverified: the session validator {how}"
