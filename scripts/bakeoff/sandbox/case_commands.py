"""Running a command that a case names, a check or a session validator: confined, and with no keys."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from bakeoff.config.chat_form import chat_messages
from bakeoff.config.conversation import Message
from bakeoff.config.model import Case, Comparison
from bakeoff.limits import MIB
from bakeoff.sandbox import processes
from bakeoff.sandbox.confinement import Sandbox, refuse_unconfined
from bakeoff.sandbox.programs import clean_environment, find_program, installation_of


def case_command(words: Sequence[str], case: Case) -> list[str]:
    """With `python` and {case} filled in."""
    filled = [word.replace("{case}", str(case.folder.absolute())) for word in words]
    return [sys.executable if filled[0] == "python" else filled[0], *filled[1:]]


def run_case_command(
    words: Sequence[str],
    case: Case,
    comparison: Comparison,
    *,
    scratch: Path,
    answer: str,
    timeout_s: float,
    network: bool = False,
    merge: bool = False,
    transcript: str | None = None,
    messages: Sequence[Message] = (),
    pass_env: Sequence[str] = (),
) -> processes.Finished:
    """It runs in the folder `work` of `scratch`."""
    refuse_unconfined(comparison)
    command, folder = case_command(words, case), case.folder.absolute()
    given = scratch / "given"
    given.mkdir()
    (given / "answer.txt").write_bytes(answer.encode(errors="replace"))
    (given / "row.json").write_text(json.dumps(dict(case.row)))
    (given / "messages.json").write_text(json.dumps(chat_messages(messages)))
    program = find_program(command[0])
    sandbox = Sandbox(
        comparison.project,
        needed=[
            *(installation_of(Path(program)) if program else ()),
            *(Path(word) for word in command[1:] if word.startswith("/")),
            *(path for path in folder.glob("*") if path.is_symlink()),
        ],
        readable=[folder],
        hidden=[comparison.evidence_folder.parent, comparison.project / ".env"],
    )
    variables = {
        **clean_environment(scratch, network=network),
        **{name: os.environ[name] for name in pass_env if name in os.environ},
        "BAKEOFF_MESSAGES": str(given / "messages.json"),
        "BAKEOFF_ANSWER": str(given / "answer.txt"),
        "BAKEOFF_CASE": str(folder),
        "BAKEOFF_ROW": str(given / "row.json"),
        "PYTHONUNBUFFERED": "1",  # so that what it printed comes in order, and survives a kill
    }
    if transcript is not None:
        (given / "transcript.txt").write_bytes(transcript.encode())
        variables["BAKEOFF_TRANSCRIPT"] = str(given / "transcript.txt")
    return processes.run(
        command,
        cwd=scratch / "work",
        env=variables,
        timeout_s=timeout_s,
        wrapper=sandbox.wrapper(writable_in(scratch), network=network),
        merge=merge,
        limit=MIB,
    )


def writable_in(scratch: Path) -> list[Path]:
    """Not `scratch` itself, where a confined program could put a link in the place of a folder that bakeoff uses."""
    folders = [scratch / name for name in ("work", "home", "tmp", "given")]
    return [folder for folder in folders if folder.is_dir()]
