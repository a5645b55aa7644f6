"""The records that a config and its cases are parsed into."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from bakeoff.comparison.digests import digest, slug

AGENT_CLIS = ("codex", "opencode", "claude-code", "gemini-cli", "qwen-code", "kimi")
CASE_KINDS = ("ordinary", "hard", "ugly", "changed-constraint", "correct-stop")

VARIABLE = re.compile(r"\$\{(\w+)\}")  # in a header's value
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|AUTH|COOKIE", re.IGNORECASE)

Json = Any


@dataclass(frozen=True)
class InputFile:
    name: str  # relative, with forward slashes
    path: Path
    digest: str


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Price:
    """USD per million tokens. Cached tokens cost the input price unless they have their own."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True)
class Costs:
    """What the user knows that a lane cost, over the whole comparison."""

    invoice_usd: float | None = None  # replaces the sum of the provider's charges
    plan_share_usd: float | None = None
    tools_usd: float | None = None
    machine_usd_per_hour: float | None = None


@dataclass(frozen=True, kw_only=True)
class Lane:
    """One way to do the work, with its provider's presets and its variant filled in."""

    name: str
    model: str
    harness: str = "api"
    lab: str | None = None
    provider: str | None = None
    plan: str | None = None
    effort: str | None = None
    simulated: bool = False
    conditions: Mapping[str, str] = field(default_factory=dict)
    accept_models: tuple[str, ...] = ()
    timeout_s: float = 900
    concurrency: int | None = None

    # The route
    base_url: str | None = None
    wire: Literal["openai", "anthropic"] = "openai"
    api_key_env: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)  # values may name a variable: ${NAME}
    host: str | None = None  # pins a gateway's serving host
    quantization: str | None = None
    echoes_model: bool = False  # the server only repeats the name that it was sent
    attachments: bool = True
    unranked: str | None = None  # why the lane runs without being ranked

    # The request
    system: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    response_format: Mapping[str, Json] | None = None
    extra_body: Mapping[str, Json] = field(default_factory=dict)
    stream: bool = True
    resends: int = 3

    # The variant
    variant: str | None = None
    wording: str | None = None  # {prompt} stands for the case's prompt
    skills: tuple[InputFile, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    # harness: local
    weights: Path | None = None  # set when the model is a GGUF file on disk
    revision: str | None = None
    file: str | None = None  # a GGUF file inside a hub repository
    context: int | None = None
    threads: int | None = None
    gpus: int = 0

    # harness: recorded
    answers: Path | None = None

    # harness: command, and the agent CLIs
    command: tuple[str, ...] = ()  # as written; for a CLI, the program to use in place of the usual one
    command_files: Mapping[str, InputFile] = field(default_factory=dict)  # words of `command` that are project files
    args: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    readable: tuple[Path, ...] = ()  # more paths that the sandbox shows
    harness_version: str | None = None
    sign_in: bool = False
    relay: bool = True
    full_access: bool = False

    # For the decision
    price: Price | None = None
    costs: Costs = Costs()
    data_path: str | None = None
    data_path_acceptable: bool = True
    rollback: str | None = None
    vouched: bool = False

    @property
    def is_agent(self) -> bool:
        """Whether it works in a folder, on files."""
        return self.harness == "command" or self.harness in AGENT_CLIS

    @cached_property
    def settings(self) -> dict[str, Json]:
        """All of the lane that can change an answer. Evidence is keyed by it: a new entry must be absent by default."""

        def by_content(words: tuple[str, ...]) -> list[str]:
            return [f"file:{self.command_files[w].digest}" if w in self.command_files else w for w in words]

        settings = {
            "model": self.model,
            "harness": self.harness,
            "harness_version": self.harness_version,
            "command": by_content(self.command),
            "args": by_content(self.args),
            "full_access": self.full_access or None,
            "provider": self.provider,
            "base_url": self.base_url,
            "wire": self.wire if self.wire != "openai" else None,
            "sign_in": self.sign_in or None,
            "headers": {
                name: VARIABLE.sub("${}", value) if SECRET_NAME.search(name) else value
                for name, value in self.headers.items()
            },
            "host": self.host,
            "quantization": self.quantization,
            "revision": self.revision,
            "file": self.file,
            "context": self.context,
            "effort": self.effort,
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "response_format": self.response_format,
            "extra_body": dict(self.extra_body),
            "system": self.system,
            "wording": self.wording,
            "skills": {skill.name: skill.digest for skill in self.skills},
            "env": dict(self.env),
            "conditions": dict(self.conditions),
            "simulated": self.simulated or None,
        }
        return {name: value for name, value in settings.items() if value not in (None, [], {})}

    @cached_property
    def id(self) -> str:
        """Stays the same when the lane is renamed or repriced."""
        return digest(self.settings)


@dataclass(frozen=True, kw_only=True)
class Check:
    """One check of a case, with its row's values filled in. Each kind reads the fields that its schema allows."""

    kind: str
    name: str | None = None
    guard: bool = False  # guards existing behaviour, so it passes before any work is done
    read: str | None = None  # "answer" or a file; by default the one expected file, else the answer
    expected: str | None = None  # for the kind json, JSON text
    extract: str | None = None
    pattern: str | None = None
    ignore_case: bool = False
    absent: bool = False
    tolerance: float = 0
    schema: Json = None
    bare: bool = False
    unordered: bool = False
    ignore: tuple[str, ...] = ()
    run: tuple[str, ...] = ()  # as written, with `python` and {case} still in it
    timeout_s: float = 60
    network: bool = False


@dataclass(frozen=True)
class Fixture:
    path: Path
    expect: Literal["pass", "fail"]
    mentions: tuple[str, ...] = ()
    row: str | None = None  # in a table, the id of the row that it answers; by default the first


@dataclass(frozen=True)
class Repository:
    source: str  # a URL or an absolute path
    commit: str  # in full
    setup: tuple[str, ...] = ()
    hidden_tests: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    folder: Path
    messages: tuple[Message, ...]
    inputs: tuple[InputFile, ...] = ()
    row_id: str | None = None
    row: Mapping[str, str] = field(default_factory=dict)
    task_type: str = "general"
    kind: str = "ordinary"
    critical: bool = False
    expect_files: tuple[str, ...] = ()
    verified: str | None = None
    feedback: Literal["full", "none"] = "full"
    checks: tuple[Check, ...] = ()
    unchecked: bool = False  # meant to have no check: any answer passes, and a judge or a person tells them apart
    fixtures: tuple[Fixture, ...] = ()
    rubric: str | None = None
    repository: Repository | None = None
    session_validator: tuple[str, ...] = ()
    scripts: tuple[InputFile, ...] = ()  # the files that its command checks can read
    answer_schema: Json = None  # of a judge's verdict: an API that can hold its answer to a schema is asked to

    @property
    def group(self) -> str:
        """The name that the rows of one table share."""
        return self.name if self.row_id is None else self.name.removesuffix(f"/{self.row_id}")

    @property
    def prompt(self) -> str:
        """The messages as one text."""
        if len(self.messages) == 1:
            return self.messages[0].content
        return "\n\n".join(f"[{message.role}]\n{message.content}" for message in self.messages)

    @cached_property
    def prompt_digest(self) -> str:
        return digest([[message.role, message.content] for message in self.messages])

    @cached_property
    def inputs_digest(self) -> str:
        files = {file.name: file.digest for file in self.inputs}
        return digest([files, self.repository.commit, self.repository.setup] if self.repository else [files])

    @cached_property
    def checks_digest(self) -> str:
        """All that can change a verdict on a given answer."""
        usual = vars(Check(kind=""))
        checks = [{name: value for name, value in vars(c).items() if value != usual[name]} for c in self.checks]
        read = [[[file.name, file.digest] for file in self.scripts], dict(self.row)] if self.runs_commands else None
        return digest([checks, self.expect_files, read])

    @property
    def runs_commands(self) -> bool:
        return any(check.run for check in self.checks)

    @cached_property
    def slug(self) -> str:
        return "/".join(slug(part) for part in ([self.name] if self.row_id is None else [self.group, self.row_id]))


@dataclass(frozen=True)
class RecordedAnswer:
    answer: str
    duration_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Cell:
    case: Case
    lane: Lane
    repeat: int
    round: str | None = None
    recorded: RecordedAnswer | None = None

    @cached_property
    def key(self) -> str:
        """The digest of the assignment, under which its evidence is stored."""
        case = self.case
        parts = [case.name, case.prompt_digest, case.inputs_digest, self.lane.id, self.round, self.repeat]
        return digest([*parts, vars(self.recorded)] if self.recorded else parts)

    @cached_property
    def path(self) -> str:
        """Its folder, below results/<name>/cells."""
        return f"{self.case.slug}/{slug(self.lane.name)}/{self.repeat}"


@dataclass(frozen=True)
class Judge:
    lane: Lane
    head_to_head: bool = False


@dataclass(frozen=True, kw_only=True)
class Comparison:
    name: str
    project: Path
    source: str  # the config's file name, for messages
    cases: tuple[Case, ...]
    lanes: tuple[Lane, ...]
    baseline: str
    repeats: int = 1
    attempts: int = 2
    concurrency: int = 1
    budget_usd: float | None = None
    hourly_rate_usd: float | None = None
    margin: float = 0.10
    round: str | None = None
    judge: Judge | None = None
    job: str | None = None  # the work in a few words, for the decision's sentence
    note: str | None = None  # shown at the top of every report
    mode: Literal["bakeoff", "race", "olympiad"] = "bakeoff"
    max_repair_minutes: float | None = None  # mean per reviewed result
    early_stopping: bool = False
    sandbox: Literal["auto", "required"] = "auto"
    report_text: bool = True  # false leaves prompts and answers out of report.html
    batch_above: int = 200
    batch_size: int | None = None
    recorded: Mapping[tuple[str, str, int], RecordedAnswer] = field(default_factory=dict)  # by case, lane, repeat

    @property
    def folder(self) -> Path:
        return self.project / "results" / slug(self.name)

    @property
    def evidence_folder(self) -> Path:
        return self.project / "results" / "evidence"

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        """In the order of work: case by case, with the lanes taking turns."""
        return tuple(
            Cell(case, lane, repeat, self.round, self.recorded.get((case.name, lane.name, repeat)))
            for case in self.cases
            for repeat in range(1, self.repeats + 1)
            for lane in self.lanes
        )

    @cached_property
    def cells_by_case(self) -> dict[str, tuple[Cell, ...]]:
        size = self.repeats * len(self.lanes)
        return {case.name: self.cells[n * size : (n + 1) * size] for n, case in enumerate(self.cases)}

    @property
    def all_lanes(self) -> list[Lane]:
        """With the judge's."""
        return [*self.lanes, *([self.judge.lane] if self.judge else [])]

    def lane(self, name: str) -> Lane:
        return next(lane for lane in self.lanes if lane.name == name)
