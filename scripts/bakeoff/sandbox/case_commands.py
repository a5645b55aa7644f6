"""Running a command that a case names, a check or a session validator: confined, and with no keys."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bakeoff.config.chat_form import chat_messages
from bakeoff.config.conversation import Message
from bakeoff.config.model import Case, Comparison
from bakeoff.limits import AGENT_LIMITS, CHECK_LIMITS, MIB
from bakeoff.sandbox import processes
from bakeoff.sandbox.access import Access, View
from bakeoff.sandbox.case_copies import copy_of
from bakeoff.sandbox.confinement import confined, confinement
from bakeoff.sandbox.programs import clean_environment, find_program, installation_of
from bakeoff.sandbox.repository import fetched


def case_command(words: Sequence[str], folder: Path) -> list[str]:
    """With `python` and {case} filled in."""
    filled = [word.replace("{case}", str(folder.absolute())) for word in words]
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
    limits: Mapping[str, float] | None = None,
    adapt: Callable[[dict[str, str]], dict[str, str]] = dict,
) -> processes.Finished:
    """It runs in the folder `work` of `scratch`. `adapt` may change its environment. `limits` are a check's own."""
    given = scratch / "given"
    given.mkdir()
    texts = {"ANSWER": ("answer.txt", answer), "MESSAGES": ("messages.json", json.dumps(chat_messages(messages)))}
    texts |= {} if transcript is None else {"TRANSCRIPT": ("transcript.txt", transcript)}
    for name, text in texts.values():
        (given / name).write_bytes(text.encode(errors="replace"))
    command, env, wrapper = _confined(words, case, comparison, scratch, network, pass_env, limits or {})
    env |= {f"BAKEOFF_{variable}": str(given / name) for variable, (name, _) in texts.items()}
    return processes.run(
        command, cwd=scratch / "work", env=adapt(env), timeout_s=timeout_s, wrapper=wrapper, merge=merge, limit=MIB
    )


def start_case_service(
    words: Sequence[str],
    case: Case,
    comparison: Comparison,
    *,
    scratch: Path,
    network: bool,
    pass_env: Sequence[str],
    limits: Mapping[str, float] | None = None,
) -> processes.Service:
    """Starts a program that lives on, confined in the same way. Raises ServiceError or a UserError.

    Without the `limits` of a check, it has those of an agent.
    """
    limits = AGENT_LIMITS | dict(comparison.limits) if limits is None else limits
    (scratch / "given").mkdir()
    command, env, wrapper = _confined(words, case, comparison, scratch, network, pass_env, limits)
    return processes.Service(command, cwd=scratch / "work", env=env, wrapper=wrapper)


def _confined(
    words: Sequence[str],
    case: Case,
    comparison: Comparison,
    scratch: Path,
    network: bool,
    pass_env: Sequence[str],
    limits: Mapping[str, float],
) -> tuple[list[str], dict[str, str], processes.Wrapper]:
    """The command, its environment, and what confines it."""
    kind = confinement(comparison)
    folder, row = case.folder.absolute(), scratch / "given" / "row.json"
    row.write_text(json.dumps(dict(case.row)))
    command = case_command(words, folder)
    program = find_program(command[0])
    view = View(
        comparison.project,
        needed=[
            *(installation_of(Path(program)) if program else ()),
            *(Path(word) for word in command[1:] if word.startswith("/")),
            *(path for path in folder.glob("*") if path.is_symlink()),
        ],
        readable=[folder],
        hidden=[
            *(comparison.evidence_folder.parent, comparison.project / ".env"),
            *(fetched(case.repository).other_copies if case.repository else ()),
        ],
    )
    needs_copy = kind == "landlock" and folder.is_dir() and not folder.is_relative_to(scratch)
    if needs_copy and (copy := copy_of(case, comparison, view.private)):
        folder, view.rules[copy.parent] = copy, True
    variables = {
        **clean_environment(scratch, network=network),
        **{name: os.environ[name] for name in pass_env if name in os.environ},
        "BAKEOFF_CASE": str(folder),
        "BAKEOFF_ROW": str(row),
        "PYTHONUNBUFFERED": "1",  # so that what it printed comes in order, and survives a kill
    }
    access = Access(view, writable_in(scratch), network, limits={**CHECK_LIMITS, **limits})
    return case_command(words, folder), variables, confined(access, kind)


def writable_in(scratch: Path) -> list[Path]:
    """Not `scratch` itself, where a confined program could put a link in the place of a folder that bakeoff uses."""
    folders = [scratch / name for name in ("work", "home", "tmp", "given")]
    return [folder for folder in folders if folder.is_dir()]
