"""A sample of a live log as case folders, each with the checks that the project has for such requests."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import yaml
from msgspec.structs import replace as amend

from bakeoff.config.conversation import Message, Tool, ToolCall
from bakeoff.config.lane import Spec
from bakeoff.config.loading import read_document
from bakeoff.config.model import Case, Comparison
from bakeoff.config.templates import PLACEHOLDER
from bakeoff.config.text import shown
from bakeoff.config.validation import validated
from bakeoff.config.yaml_text import yaml_text
from bakeoff.importers.logs.cases import case_files
from bakeoff.importers.logs.examples import Example, examples_of
from bakeoff.importers.logs.proposal import Folder, propose, rebuilt_tools
from bakeoff.importers.logs.replies import could_be_a_label, job_of, text_and_data
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.importers.logs.traffic import Drawn
from bakeoff.importers.names import Names

_COLUMNS = {"reply", "calls", "tool", "system_prompt", "length"}  # that a check can read in any logged row
_OF_THE_CHECKS = ("checks", "unchecked", "feedback", "template", "verbatim", "task_type")


@dataclass(frozen=True)
class _Own:
    """One of the project's case folders."""

    cases: Sequence[Case]
    project: Path

    @property
    def folder(self) -> Path:
        return self.cases[0].folder

    @cached_property
    def spec(self) -> Spec:
        path = self.folder / "case.yaml"
        found: Spec = validated(read_document(path, self.project), "case", shown(path, self.project))
        return found

    @cached_property
    def checks(self) -> list[Spec]:
        """Those that need nothing but a logged request. Any other reads an answer key that production does not have."""
        case, rubric = self.cases[0], self.cases[0].rubric or ""
        return [
            written
            for written, check in zip(self.spec.get("checks", ()), case.checks, strict=True)
            if _columns_in(json.dumps(written) + rubric * check.is_opinion)
            <= (_COLUMNS if case.from_traffic else set())
            if case.from_traffic or check.runs_in_production or check.is_opinion
        ]

    @property
    def files(self) -> dict[str, bytes]:
        """What its checks may read."""
        schemas = (check["schema"] for check in self.checks if isinstance(check.get("schema"), str))
        paths = {name: self.folder / name for name in schemas}
        paths |= {file.name: file.path for file in self.cases[0].scripts if not file.name.startswith("fixtures/")}
        if (rubric := self.cases[0].rubric) is not None and _columns_in(rubric) <= _COLUMNS:
            paths["rubric.md"] = self.folder / "rubric.md"
        return {name: path.read_bytes() for name, path in paths.items() if name not in ("case.yaml", "prompt.md")}


def _columns_in(text: str) -> set[str]:
    return {name.split("|")[0].strip().casefold() for name in PLACEHOLDER.findall(text) if '"' not in name}


def _traits(request: LoggedRequest) -> list[Hashable]:
    """What the import sorts a request into a folder by. The first says the most."""
    text, data = text_and_data(request)
    job, offered = job_of(request), bool(request.tools)
    if request.reply.tool_calls:
        tools = frozenset(call.name for call in request.reply.tool_calls)
        return [("calls", tools, job), ("calls", tools), *(("calls", frozenset([name])) for name in sorted(tools))]
    if data is not None:
        keys = frozenset(data) if isinstance(data, dict) else None
        return [("json", offered, job, keys), ("json", offered, keys), ("json", offered, job)]
    return [("text", offered, could_be_a_label(text), job), ("text", offered, could_be_a_label(text))]


def _logged_in(case: Case) -> LoggedRequest:
    """The row as the request that it was imported from, as far as its traits go."""
    calls = tuple(ToolCall("", name) for name in case.value_of("tool").split(" + ") if case.row.get("calls"))
    reply = Message("assistant", case.row.get("reply", ""), tool_calls=calls)
    return LoggedRequest(messages=tuple(case.messages), reply=reply, tools=case.request.tools)


class Sample:
    """Requests of a live log. The logged reply is the new model's answer, and `reply` and `calls` are the reference."""

    def __init__(self, drawn: Sequence[Drawn], examples: Sequence[Example], comparison: Comparison) -> None:
        self._drawn, self._comparison = drawn, comparison
        self._as_logged = {example.id: example for example in examples}
        by_folder = defaultdict(list)
        for case in comparison.cases:
            by_folder[case.folder].append(case)
        self._own = {folder: _Own(cases, comparison.project) for folder, cases in by_folder.items()}
        self._folders: dict[Hashable, Counter[Path]] = defaultdict(Counter)
        for case in comparison.cases:
            for trait in _traits(_logged_in(case)) if case.from_traffic else ():
                self._folders[trait][case.folder] += 1

    @property
    def unused_checks(self) -> list[str]:
        """The names of the project's checks that a log cannot be held to."""
        each = (zip(own.spec.get("checks", ()), own.cases[0].checks, strict=True) for own in self._own.values())
        usable = [check for own in self._own.values() for check in own.checks if own.cases[0].from_traffic]
        usable += self._common.checks if self._common else []
        return list(dict.fromkeys(check.label for pairs in each for written, check in pairs if written not in usable))

    @cached_property
    def _common(self) -> _Own | None:
        """Of a project that came from no log: a folder whose usable checks all of its folders have."""
        tables = [own for own in self._own.values() if not own.cases[0].from_traffic]
        is_one = len({(json.dumps(own.checks), tuple(own.files.items())) for own in tables}) == 1
        return tables[0] if is_one and len(tables) == len(self._own) else None

    def files(self, references: Mapping[str, Message] | None) -> dict[Path, bytes]:
        """By row id, `references` are the old model's answers. With none, these are the cases to ask it, unchecked."""
        drawn = [
            one if references is None else replace(one, request=amend(one.request, reply=references[one.id]))
            for one in self._drawn
            if references is None or one.id in references
        ]
        requests = {one.id: one.request for one in drawn}
        examples = [
            replace(one, logged=first.logged, top_up=first.top_up, fields=first.fields)
            for one in examples_of(drawn)
            if (first := self._as_logged[one.id])
        ]
        files: dict[Path, bytes] = {}
        for name, folder, own in self._sorted(examples, requests):
            tools = self._missing_tools(folder.examples, own)
            whole = (requests[example.id] for example in folder.examples)
            written = case_files(folder, whole, tools, self._comparison.name).files
            spec = _with_checks_of(own, yaml.safe_load(written["case.yaml"]))
            if references is None:
                spec = {key: value for key, value in spec.items() if key != "checks"} | {"unchecked": True}
            kept = {file: text for file, text in (own.files if own else {}).items() if file not in _sent(written)}
            written |= kept | {"case.yaml": yaml_text(spec).encode()}
            files |= {Path(name, file): content for file, content in written.items()}
        return files

    def _sorted(
        self, examples: Sequence[Example], requests: Mapping[str, LoggedRequest]
    ) -> Iterator[tuple[str, Folder, _Own | None]]:
        """Each request goes to the project's folder for its like. The others get the checks that an import proposes."""
        homes, names = defaultdict(list), Names("requests")
        for example in examples:
            known = (self._folders[trait] for trait in _traits(requests[example.id]) if trait in self._folders)
            homes[next((counts.most_common(1)[0][0] for counts in known), None)].append(example)
        others = homes.pop(None, [])
        for home, own in homes.items():
            assert home
            lost = any(one.request.schema_lost for one in own)
            form = self._own[home].cases[0].request.response_format if lost else None
            yield names.take(home.name), Folder(kind=home.name, examples=own, response_format=form), self._own[home]
        for folder in propose(others, rebuilt_tools(others), self._comparison.judge is not None):
            yield names.take(f"new-{folder.kind}" if self._folders else folder.kind), folder, self._common

    def _missing_tools(self, examples: Sequence[Example], own: _Own | None) -> dict[str, tuple[Tool, ...]]:
        """By job, for a log that does not define its tools: the project's, or else some that fit the calls."""
        tools = own.cases[0].request.tools if own else ()
        return {one.job: tools for one in examples if not one.tools} if tools else rebuilt_tools(examples)


def _sent(written: Mapping[str, bytes]) -> set[str]:
    return written.keys() & {"rows.jsonl", "tools.json"}


def _with_checks_of(own: _Own | None, spec: Spec) -> Spec:
    if own is None:
        return spec
    if own.cases[0].from_traffic:
        spec = spec | {key: own.spec[key] for key in _OF_THE_CHECKS if key in own.spec} | {"checks": own.checks}
    else:
        has_judge = any(check["kind"] == "judge" for check in own.checks)
        proposed = [check for check in spec.get("checks", ()) if not (has_judge and check["kind"] == "judge")]
        if any(check.get("schema") == "schema.json" for check in own.checks):  # theirs takes that file's place
            proposed = [check for check in proposed if "schema" not in check]
        spec = spec | {"checks": [*own.checks, *proposed]}
    return spec if spec["checks"] else {key: one for key, one in spec.items() if key != "checks"} | {"unchecked": True}
