"""The `command` harness: any program that takes a prompt on stdin and prints its answer."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from bakeoff.config.digests import digest
from bakeoff.config.inputs import InputFile, input_file, input_files
from bakeoff.config.lane import Lane, Spec
from bakeoff.config.model import Case, Comparison
from bakeoff.config.options import Json, derived, option
from bakeoff.errors import UserError
from bakeoff.harnesses.agents.changes import inside
from bakeoff.harnesses.agents.harness import AgentHarness
from bakeoff.harnesses.agents.lane import AgentLane
from bakeoff.harnesses.agents.launch import AgentReport, Launch, LaunchContext, Spent, events
from bakeoff.harnesses.api.completion import amount, label
from bakeoff.harnesses.readable_code import code_in
from bakeoff.sandbox.processes import Finished
from bakeoff.sandbox.programs import find_program, installation_of, located, script_of
from bakeoff.store.records import FrozenVersion, Usage, now
from bakeoff.store.store import RecordDir, Store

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


@dataclass(frozen=True, kw_only=True)
class CommandLane(AgentLane):
    """A lane that runs the user's own program."""

    watch: tuple[InputFile, ...] = option((), items={"type": "string", "minLength": 1})
    watched: tuple[Path, ...] = derived(())  # the files and folders that `watch` names
    command_files: Mapping[str, InputFile] = derived({})  # the words of its command that are files of the project
    code: tuple[InputFile, ...] = derived(())  # the user's own, in what is `readable`
    code_state: str | None = derived(None)  # its digest
    readable_code: str | None = derived(None, keyed=True)  # the same, unless it is that of the lane's first run

    @classmethod
    def parse_options(cls, spec: Spec, project: Path, where: str) -> Spec:
        if not spec.get("command"):
            raise UserError(f'{where}: "command" is missing. Write it as a list: [my-agent, --model, "{{model}}"]')
        words = [word for word in [*spec["command"], *spec.get("args", ())] if len(word) < 255 and word[:1] != "~"]
        # An interpreter's path is no part of the assignment, but a script's content is.
        scripts = {
            word: input_file(path, path.name, f"{where}: command")
            for word in words
            if (path := project / word.replace("{project}", str(project))).is_file() and not _is_binary(path)
        }
        watched = tuple(Path(os.path.normpath(project / Path(name).expanduser())) for name in spec.get("watch", ()))
        files = tuple(file for path in watched for file in _watched_files(path, project, f"{where}: watch"))
        shared = super().parse_options(spec, project, where)
        return shared | {
            "readable": shared["readable"] + watched,
            "command_files": scripts,
            "watch": files,
            "watched": watched,
        }

    @property
    def own_files(self) -> tuple[InputFile, ...]:
        return (*self.skills, *self.command_files.values(), *self.watch, *self.code)

    def key_forms(self) -> dict[str, Json]:
        def by_content(words: tuple[str, ...]) -> list[str]:
            return [f"file:{self.command_files[w].digest}" if w in self.command_files else w for w in words]

        watch = digest({file.name: file.digest for file in self.watch}) if self.watch else None
        return super().key_forms() | {
            "command": by_content(self.command),
            "args": by_content(self.args),
            "watch": watch,
        }


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(1024)


def _watched_files(path: Path, project: Path, where: str) -> list[InputFile]:
    if project.is_relative_to(path) or path.is_relative_to(project / "results"):
        raise UserError(f"{where}: {path} holds results, which change with every run. Name your application's folders.")
    name = os.path.relpath(path, project)
    return input_files(path, where, f"{name}/") if path.is_dir() else [input_file(path, name, where)]


def _code_notes(lane: CommandLane, store: Store) -> RecordDir:
    return store.record_dir("versions", replace(lane, readable_code=None).id)


def _noted_code(lane: CommandLane, store: Store) -> list[str]:
    """The states that its readable code was run in, oldest first."""
    return [note.version for note in _code_notes(lane, store).read("code", FrozenVersion)] if lane.readable else []


class CommandHarness(AgentHarness[CommandLane]):
    """Runs the user's program, which may report its own model, tokens and cost."""

    lane_class = CommandLane

    def __init__(self, lane: CommandLane, comparison: Comparison) -> None:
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

    def pinned_lane(self, store: Store) -> Lane:
        lane = self.lane
        files = code_in((path for path in lane.readable if path not in lane.watched), self.comparison)
        noted = _noted_code(lane, store)
        if not all(path.exists() for path in lane.readable):  # nothing can run, and the latest results are shown
            state = noted[-1] if noted else None
        else:
            state = digest(sorted([file.name, file.digest] for file in files))[:12] if files or noted else None
        edited = state if noted and state != noted[0] else None
        return replace(lane, code=files, code_state=state, readable_code=edited)

    def note_conditions(self, store: Store) -> None:
        if (state := self.lane.code_state) and _noted_code(self.lane, store)[-1:] != [state]:
            _code_notes(self.lane, store).append("code", FrozenVersion(harness="command", version=state, at=now()))

    def start(self) -> None:
        super().start()
        self.note_conditions(Store(self.comparison.evidence_folder))

    def problems(self, cases: Sequence[Case]) -> list[str]:
        problems = []
        script = script_of(self._command)
        if not find_program(self.program):
            next_step = (
                "Make it executable with chmod +x" if Path(self.program).is_file() else "Install it, or give its path"
            )
            problems.append(f"the program {self.lane.command[0]} is missing or cannot be run. {next_step}.")
        elif script and _SCRIPT.fullmatch(script) and not (script.startswith("/") and Path(script).exists()):
            in_the_folder = script.startswith(("inputs/", "skills/")) or any(
                c.repository for c in self.comparison.cases
            )
            if not in_the_folder:
                problems.append(f"there is no file {script}. A command's paths are relative to the project folder.")
        return problems + super().problems(cases)

    def launch(self, setting: LaunchContext) -> Launch:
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
            sdk = "ANTHROPIC" if lane.wire == "anthropic" else "OPENAI"
            env |= {f"{sdk}_BASE_URL": root, **dict.fromkeys(("BAKEOFF_API_KEY", f"{sdk}_API_KEY"), setting.key)}
        if lane.api_key_env and setting.key:
            env[lane.api_key_env] = setting.key
        values |= {"prompt": setting.prompt}
        words = [_PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word) for word in self._command[1:]]
        return Launch(words, env, files={"prompt.md": setting.prompt})

    def read(self, done: Finished, home: Path) -> AgentReport:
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
        return AgentReport(
            answer=done.stdout,
            error=report.error
            or (str(closing.get("result") or closing.get("error") or "is_error") if flagged else None),
            status=report.status,
            spent=[spent] if spent.usage or spent.model or spent.billed_usd is not None else [],
            working=bool(done.stdout.strip()),
            notes=notes,
        )
