"""The `command` harness: any program that takes a prompt on stdin and prints its answer."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from bakeoff.comparison.model import Case, Comparison, Lane
from bakeoff.evidence.records import Usage
from bakeoff.workers.agents.launch import Account, Launch, Setting, Spent, events
from bakeoff.workers.agents.worker import AgentWorker
from bakeoff.workers.api.completion import amount, label
from bakeoff.workers.changes import inside
from bakeoff.workers.processes import Finished
from bakeoff.workers.programs import find_program, installation_of, located, script_of

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_REPORT = "report.json"
_SCRIPT = re.compile(r"[\w./~ -]+\.(py|sh|js|mjs|rb|pl|R)")


class Report(msgspec.Struct, frozen=True):
    """What a command may write to the file that BAKEOFF_REPORT names."""

    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float | None = None
    error: str | None = None
    status: int | None = None


class CommandWorker(AgentWorker):
    def __init__(self, lane: Lane, comparison: Comparison) -> None:
        super().__init__(lane, comparison)
        files, project = lane.command_files, comparison.project.absolute()
        words = [
            str(files[word].path.absolute()) if word in files else word.replace("{project}", str(project))
            for word in (*lane.command, *lane.args)
        ]
        # A file in the project that happens to be called `python` or `sh` is not the program.
        first = lane.command[0] if "/" not in lane.command[0] and find_program(lane.command[0]) else words[0]
        self._command = [located(first, project), *(os.path.expanduser(w) if w[:2] == "~/" else w for w in words[1:])]  # noqa: PTH111

    @property
    def program(self) -> str:
        return self._command[0]

    def own_files(self) -> list[Path]:
        """The files among its words, and the programs and scripts that a shell's line runs."""
        named = [word for word in self._command[1:] if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113
        run = [script_of(self._command)]
        if self._command[1:2] == ["-c"] and self.program.endswith("sh"):
            for part in re.split(r"[;&|\n]", "".join(self._command[2:3])):
                with suppress(ValueError, IndexError):
                    run.append(script_of(shlex.split(part.strip().removeprefix("exec "))))
        scripts = [Path(word) for word in run if word and word.startswith("/")]
        cases = {case.folder for case in self.comparison.cases}
        arguments = [path for path in map(Path, named) if cases.isdisjoint(path.resolve().parents)]
        return [*arguments, *(path for script in scripts for path in installation_of(script))]

    def problems(self, cases: Sequence[Case]) -> list[str]:
        problems = []
        script = script_of(self._command)
        if not find_program(self.program):
            cure = (
                "Make it executable with chmod +x" if Path(self.program).is_file() else "Install it, or give its path"
            )
            problems.append(f"the program {self.lane.command[0]} is missing or cannot be run. {cure}.")
        elif script and _SCRIPT.fullmatch(script) and not (script.startswith("/") and Path(script).exists()):
            in_the_folder = script.startswith(("inputs/", "skills/")) or any(
                c.repository for c in self.comparison.cases
            )
            if not in_the_folder:
                problems.append(f"there is no file {script}. A command's paths are relative to the project folder.")
        return problems + super().problems(cases)

    def launch(self, setting: Setting) -> Launch:
        lane = self.lane
        values = {
            "model": lane.model,
            "effort": lane.effort or "",
            "base_url": setting.url or "",
            "prompt_file": str(setting.home / "prompt.md"),
            "report": str(setting.home / _REPORT),
        }
        env = {f"BAKEOFF_{name.upper()}": value for name, value in values.items() if value}
        if setting.url and setting.key:
            root = setting.url.removesuffix("/v1") if lane.wire == "anthropic" else setting.url
            keys = ("BAKEOFF_API_KEY", f"{lane.wire.upper()}_API_KEY")
            env |= {f"{lane.wire.upper()}_BASE_URL": root, **dict.fromkeys(keys, setting.key)}
        if lane.api_key_env and setting.key:
            env[lane.api_key_env] = setting.key
        values |= {"prompt": setting.prompt}
        words = [_PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word) for word in self._command[1:]]
        return Launch(words, env, files={"prompt.md": setting.prompt})

    def read(self, done: Finished, home: Path) -> Account:
        report, notes = Report(), []
        if file := inside(home / _REPORT, home):
            try:
                report = msgspec.json.decode(file.read_bytes(), type=Report)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                notes.append(f"The command's report cannot be read: {error}")
        usage = None
        if amount(report.input_tokens) is not None and amount(report.output_tokens) is not None:
            counts = {name: max(0, getattr(report, name, 0)) for name in Usage.__struct_fields__}
            usage = Usage(**counts)
        spent = Spent(usage, label(report.model), "the command's report", amount(report.cost_usd))
        # Several CLIs close with such a line, and exit 0 all the same.
        closing = next(events(done.stdout.strip().rpartition("\n")[2]), {})
        flagged = closing.get("type") == "result" and closing.get("is_error") is True
        return Account(
            answer=done.stdout,
            error=report.error
            or (str(closing.get("result") or closing.get("error") or "is_error") if flagged else None),
            status=report.status,
            spent=[spent] if spent.usage or spent.model or spent.billed_usd is not None else [],
            working=bool(done.stdout.strip()),
            notes=notes,
        )
