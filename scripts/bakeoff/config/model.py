"""The records that a config and its cases are parsed into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from bakeoff.config.case_texts import Templates
from bakeoff.config.check import CheckSpec
from bakeoff.config.conversation import Message, Tool, transcript
from bakeoff.config.digests import digest, slug
from bakeoff.config.inputs import InputFile
from bakeoff.config.lane import Lane
from bakeoff.config.logged import Logged
from bakeoff.config.options import Json, keyed_values
from bakeoff.config.recheck import Recheck
from bakeoff.config.templates import Filler
from bakeoff.config.wording import Wording, filled_wording

CASE_KINDS = ("ordinary", "hard", "ugly", "changed-constraint", "correct-stop")


@dataclass(frozen=True)
class Fixture:
    """Work whose verdict is known, to prove a case's checks with."""

    path: Path
    expect: Literal["pass", "fail"]
    mentions: tuple[str, ...] = ()
    row: str | None = None  # in a table, the id of the row that it answers; by default the first
    commit: str | None = None  # the repository's `fix`, which stands in place of `path`


@dataclass(frozen=True)
class Repository:
    """The commit that a code case starts from, and how to set it up."""

    source: str  # a URL or an absolute path
    commit: str  # in full
    setup: tuple[str, ...] = ()
    hidden_tests: Path | None = None
    fix: str | None = None  # the commit that did the work, in full
    test_paths: tuple[str, ...] = ()
    resolved: tuple[tuple[str, str], ...] = ()  # the commits that git looked up, each after the key of its note

    @property
    def name(self) -> str:
        """The last part of its source, which holds no user's name or token."""
        return self.source.partition("?")[0].rstrip("/").rpartition("/")[2].rpartition(":")[2]


class Loop(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How an attempt goes on after the first reply: what answers its tool calls, and what the user says next."""

    tool_results: dict[str, str] = {}  # by the tool's name
    mcp: tuple[str, ...] = ()  # the server's command, with `python` and {case} still in it
    mcp_network: bool = False
    mcp_pass_env: tuple[str, ...] = ()
    server_files: dict[str, str] = {}  # the digest of each file of the case folder that the server may read
    server_row: dict[str, str] = {}
    turns: tuple[str, ...] = ()
    user: str | None = None  # instructions for the lane that plays the user
    user_lane: str | None = None  # its id
    max_turns: int = 40  # the lane's model calls in one attempt


class CaseRequest(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a case asks of every lane beside its messages, in OpenAI's chat form."""

    tools: tuple[Tool, ...] = ()
    tool_choice: Json = None
    response_format: dict[str, Json] | None = None
    settings: dict[str, Json] = {}  # temperature and the like; a lane's own win
    loop: Loop | None = None  # without one, an attempt ends at the first reply


@dataclass(frozen=True, kw_only=True)
class Case:
    """One piece of work with its checks: a case folder, or a row of its table."""

    name: str
    folder: Path
    messages: Sequence[Message]
    request: CaseRequest = field(default_factory=CaseRequest)
    inputs: tuple[InputFile, ...] = ()
    row_id: str | None = None
    row_place: str = ""  # by which the user finds the row: its id, or else its line
    row: Mapping[str, str] = field(default_factory=dict)
    typed_columns: frozenset[str] = frozenset()  # those whose cell is a number or a truth value in the file
    templates: Templates = field(default_factory=Templates)
    group_column: str | None = None  # rows that share its value belong together, also across case folders
    repeats_unit: str | None = None  # the sampling unit that asks the same as its own would
    from_traffic: bool = False  # it was drawn at random from production's own requests
    top_up: bool = False  # it was added to fill a rare slice, and so counts in slices alone
    logged: Logged | None = None  # what production answered
    task_type: str = "general"
    kind: str = "ordinary"
    critical: bool = False
    expect_files: tuple[str, ...] = ()
    verified: str | None = None
    feedback: Literal["full", "none", "hide_tests"] = "full"  # the last is the default where tests are hidden
    checks: tuple[CheckSpec, ...] = ()
    unchecked: bool = False  # meant to have no check: any answer passes, and a judge or a person tells them apart
    fixtures: tuple[Fixture, ...] = ()
    rubric: str | None = None
    repository: Repository | None = None
    session_validator: tuple[str, ...] = ()
    scripts: tuple[InputFile, ...] = ()  # the files that its command checks can read
    reply_columns: tuple[str, ...] = ()  # those that come from a logged reply, casefolded
    check_placeholders: tuple[str, ...] = ()  # in its checks and rubric, as written
    answer_schema: Json = None  # of a judge's verdict: an API that can hold its answer to a schema is asked to

    @property
    def group(self) -> str:
        """The name that the rows of one table share."""
        return self.name if self.row_id is None else self.name.removesuffix(f"/{self.row_id}")

    @cached_property
    def sampling_unit(self) -> str:
        """What counts as one draw in intervals and samples: what it repeats, its `group_column` group, or itself."""
        value = self.row.get(self.group_column, "").strip() if self.group_column else ""
        return self.repeats_unit or (f"/{self.group_column}/{value}" if value else self.name)

    def value_of(self, column: str) -> str:
        """Its value in a column that results are sliced or routed by. Empty where it has none."""
        name = column.strip().casefold()
        return self.row.get(name, "").strip() or {"kind": self.kind, "task_type": self.task_type}.get(name, "")

    @property
    def filler(self) -> Filler | None:
        """What fills in a lane's own texts. Only a Jinja case has one."""
        return self.templates.filler(self.row, self.typed_columns, self.name) if self.templates.jinja else None

    def messages_for(self, lane: Lane) -> list[Message]:
        """Its messages as the lane words them."""
        return Wording.of(lane, self.filler).applied_to(self.messages)

    @property
    def prompt(self) -> str:
        """The messages as one text."""
        messages = tuple(self.messages)
        return messages[0].content if len(messages) == 1 else transcript(messages)

    @property
    def prompt_digest(self) -> str:
        return self._digests[0]

    @property
    def form_digest(self) -> str:
        """Of what is sent and is in no key: the parts of messages, their extras, and the place of a later system one.

        Empty for a case that has none of these. An attempt records it, and answers only the same form.
        """
        return self._digests[1]

    @cached_property
    def _digests(self) -> tuple[str, str]:
        messages, request = tuple(self.messages), msgspec.to_builtins(self.request)
        form = [[tool["name"], tool.pop("extras")] for tool in request.get("tools", ()) if "extras" in tool]
        form += [
            [n, msgspec.to_builtins(one.parts), one.extras]
            for n, one in enumerate(messages)
            if one.parts or one.extras or (n and one.role == "system" != messages[n - 1].role)
        ]
        keyed = [*(message.for_key() for message in messages), *([request] if request else [])]
        return digest(keyed), digest(form) if form else ""

    @cached_property
    def inputs_digest(self) -> str:
        files = {file.name: file.digest for file in self.inputs}
        return digest([files, self.repository.commit, self.repository.setup] if self.repository else [files])

    @cached_property
    def checks_digest(self) -> str:
        """All that can change a verdict on a given answer."""
        checks = [keyed_values(check) for check in self.checks]
        read = [[[file.name, file.digest] for file in self.scripts], dict(self.row)] if self.runs_code else None
        repository = self.repository
        tests = [repository.fix, repository.test_paths, self._reference_files] if repository else []
        return digest([checks, self.expect_files, read, *(tests if any(tests) else [])])

    @property
    def _reference_files(self) -> list[list[str | None]]:
        """The files of the good fixtures that a check takes its tests from."""
        good = [one for one in self.fixtures if one.expect == "pass" and not one.commit] if self.runs_suite else []
        return [[one.row, f.name, f.digest] for one in good for f in self.scripts if f.path.is_relative_to(one.path)]

    @cached_property
    def hidden_tests_digest(self) -> str | None:
        """Of the tests that its checks run and an agent does not see. None if it has none."""
        repository = self.repository
        if not (repository and (repository.fix or repository.hidden_tests or self.runs_suite)):
            return None
        folder = repository.hidden_tests
        files = [[file.name, file.digest] for file in self.scripts if folder and file.path.is_relative_to(folder)]
        return digest([repository.fix, repository.test_paths, files, self._reference_files])

    @property
    def is_proved_by_checks(self) -> bool:
        """Whether its checks can say that an answer is right. If not, that is left to the judge and to people."""
        return not self.unchecked and any(check.proves for check in self.checks)

    @property
    def runs_suite(self) -> bool:
        return any(check.runs_suite for check in self.checks)

    @property
    def runs_code(self) -> bool:
        return any(check.runs_code for check in self.checks)

    @property
    def slow_to_check(self) -> bool:
        """Whether a verdict takes a process or a call, so that it is never made only to look ahead."""
        return any(check.runs_code or check.is_opinion for check in self.checks)

    @cached_property
    def slug(self) -> str:
        return "/".join(slug(part) for part in ([self.name] if self.row_id is None else [self.group, self.row_id]))


@dataclass(frozen=True)
class RecordedAnswer:
    """An answer that was made elsewhere, with what is known of its time and cost."""

    answer: str
    duration_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Cell:
    """One case, put to one lane, once."""

    case: Case
    lane: Lane
    repeat: int
    round: str | None = None
    recorded: RecordedAnswer | None = None

    @property
    def logged(self) -> Logged | None:
        """Production's own reply, where that stands as the lane's answer."""
        return self.case.logged if self.lane.logged else None

    @property
    def prompt_digest(self) -> str:
        """The case's, with what its row puts into the lane's own texts."""
        filled = filled_wording(self.lane, self.case.filler)
        return digest([self.case.prompt_digest, filled]) if filled else self.case.prompt_digest

    @cached_property
    def key(self) -> str:
        """The digest of the assignment, under which its evidence is stored."""
        case = self.case
        parts = [case.name, self.prompt_digest, case.inputs_digest, self.lane.id, self.round, self.repeat]
        return digest([*parts, vars(self.recorded)] if self.recorded else parts)

    @cached_property
    def path(self) -> str:
        """Its folder, below results/<name>/cells."""
        return f"{self.case.slug}/{slug(self.lane.name)}/{self.repeat}"


@dataclass(frozen=True)
class Judge:
    """The lane that gives its opinion of the other lanes' answers."""

    lane: Lane
    head_to_head: bool = False


@dataclass(frozen=True)
class Cascade:
    """A policy that asks its lanes in turn, until an answer passes the checks that production can run."""

    name: str
    lanes: tuple[str, ...]
    held_out: bool = False  # it was chosen on some of the cases, so only the others judge it

    def lanes_for(self, case: Case) -> tuple[str, ...]:
        return self.lanes


@dataclass(frozen=True)
class Route:
    """A policy that picks one lane by a column of the row."""

    name: str
    column: str
    to: Mapping[str, str]  # the lane for each value
    otherwise: str
    held_out: bool = False

    @property
    def lanes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.to.values(), self.otherwise]))

    def lanes_for(self, case: Case) -> tuple[str, ...]:
        return (self._by_letters.get(case.value_of(self.column).casefold(), self.otherwise),)

    @cached_property
    def _by_letters(self) -> dict[str, str]:
        return {value.strip().casefold(): lane for value, lane in self.to.items()}


Policy = Cascade | Route


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A config with its cases and lanes, parsed."""

    name: str
    project: Path
    source: str  # the config's file name, for messages
    cases: tuple[Case, ...]
    lanes: tuple[Lane, ...]
    baseline: str
    repeats: int = 1
    attempts: int = 2  # at most
    always_retries: bool = False  # else a retry is bought only where production would have made it
    concurrency: int = 1
    budget_usd: float | None = 10
    budget_is_set: bool = False  # by the user, who then counts on it to hold for every lane
    hourly_rate_usd: float | None = None
    margin: float = 0.10
    round: str | None = None
    judge: Judge | None = None
    user: Lane | None = None  # plays the user, in the cases that have one
    job: str | None = None  # the work in a few words, for the decision's sentence
    note: str | None = None  # shown at the top of every report
    mode: Literal["bakeoff", "race", "olympiad"] = "bakeoff"
    max_repair_minutes: float | None = None  # mean per reviewed result
    whole_lanes: bool = False  # decide between the lanes as they are, whatever differs between them
    failure_cost_usd: float | None = None  # of one result that is not accepted
    max_p95_latency_s: float | None = None
    slices: tuple[str, ...] = ()  # columns, as written
    policies: tuple[Policy, ...] = ()
    volume_per_month: float | None = None  # results
    production_cached_share: float | None = None  # of the input tokens
    early_stopping: bool = False
    sandbox: Literal["required", "auto", "off"] = "required"  # `auto` is another name for `required`
    limits: Mapping[str, float] = field(default_factory=dict)  # on agents, setups and MCP servers, where they are set
    report_text: bool = True  # false leaves prompts and answers out of report.html
    recheck: Recheck | None = None  # where its cases are a sample of a log from after a switch
    batch_above: int | None = None
    batch_size: int | None = None
    recorded: Mapping[tuple[str, str, int], RecordedAnswer] = field(default_factory=dict)  # by case, lane, repeat

    @cached_property
    def folder(self) -> Path:
        return self.project / "results" / slug(self.name)

    @cached_property
    def evidence_folder(self) -> Path:
        return self.project / "results" / "evidence"

    @cached_property
    def work_order(self) -> tuple[Case, ...]:
        """The cases in a seeded random order, so that a run which is cut short has answered a fair sample."""
        return tuple(sorted(self.cases, key=lambda case: digest(["work", case.name])))

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        """Case by case as the config lists them, with the lanes taking turns."""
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

    @cached_property
    def cells_in_work_order(self) -> tuple[Cell, ...]:
        return tuple(cell for case in self.work_order for cell in self.cells_by_case[case.name])

    @property
    def all_lanes(self) -> list[Lane]:
        """The lanes that are compared, the judge's and the simulated user's."""
        return [*self.lanes, *([self.judge.lane] if self.judge else []), *([self.user] if self.user else [])]

    def lane(self, name: str) -> Lane:
        return next(lane for lane in self.lanes if lane.name == name)
