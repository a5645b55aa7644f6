"""Proposing checks from the traffic: a case folder for each kind of reply."""

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from bakeoff.config.conversation import Tool
from bakeoff.config.options import Json
from bakeoff.grouping import grouped
from bakeoff.importers.logs.examples import Example
from bakeoff.importers.logs.replies import could_be_a_label
from bakeoff.importers.shapes import field_names, schema_of, text_fields
from bakeoff.words import listed

T = TypeVar("T")

_NO_CALL = {"kind": "tool_calls", "name": "no call", "expected": [], "agreement": True}
_REPLIES_FOR_A_SCHEMA = 20
_ONE_WORD = r"\A[^\s*`\"]+\Z"


@dataclass(frozen=True, kw_only=True)
class Folder:
    """A case folder that is proposed, for the requests that were answered in one way."""

    kind: str  # what it is named after
    examples: Sequence[Example]
    compares: str = ""  # what its checks do, in words
    checks: Sequence[dict[str, Any]] = ()
    has_free_text: bool = False  # which only a judge or a person can check
    schema: Json = None  # for schema.json
    response_format: Json = None  # in place of one that the log lost
    notes: Sequence[str] = ()


def propose(examples: Sequence[Example], rebuilt_jobs: Iterable[str], has_judge: bool) -> list[Folder]:
    """`rebuilt_jobs` are those whose requests are given tools that the log lacks."""
    with_tools = set(rebuilt_jobs)
    calling = [example for example in examples if example.calls]
    folders = list(_tool_calls(calling))
    answering = (example for example in examples if not example.calls)
    for offered, alike in _grouped(answering, lambda one: bool(one.tools) or one.job in with_tools).items():
        for folder in _answers(alike):
            words = "; ".join(filter(None, ["no tool call", folder.compares]))
            folders.append(replace(folder, checks=[_NO_CALL, *folder.checks], compares=words) if offered else folder)
    return [_with_a_reader(folder, has_judge) if folder.has_free_text else folder for folder in folders]


def _with_a_reader(folder: Folder, has_judge: bool) -> Folder:
    reference = "{{ calls }}" if folder.examples[0].calls else "{{ reply }}"
    judge = {"kind": "judge", "reference": reference, "agreement": True}
    words = [folder.compares, "the judge reads the text" if has_judge else "the text waits for your review"]
    return replace(folder, checks=[*folder.checks, *[judge] * has_judge], compares="; ".join(filter(None, words)))


def rebuilt_tools(examples: Sequence[Example]) -> dict[str, tuple[Tool, ...]]:
    """By job, where replies call tools that the log does not define: tools that fit the calls."""
    rebuilt = {}
    for job, alike in _grouped((one for one in examples if not one.tools), lambda one: one.job).items():
        if any(example.calls for example in alike):
            calls = _grouped((call for one in alike for call in one.calls_without_tools), lambda call: call.name)
            rebuilt[job] = tuple(
                Tool(name, parameters=schema_of([call.arguments for call in calls[name]])) for name in sorted(calls)
            )
    return rebuilt


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Any, list[T]]:
    """The largest group first."""
    return dict(sorted(grouped(items, key).items(), key=lambda group: -len(group[1])))


def _tool_calls(examples: Sequence[Example]) -> Iterator[Folder]:
    """Even the same model words a query or a mail anew each time, and that text may be all that the call is about."""

    def arguments(some: Iterable[Example]) -> list[Json]:
        return [{call.name: call.arguments} for example in some for call in example.calls]

    prose, _ = text_fields(arguments(examples))
    same = {"kind": "tool_calls", "expected": "{{ calls }}", "agreement": True}
    kinds = _grouped(examples, lambda one: not field_names(arguments([one])).isdisjoint(prose))
    if plain := kinds.get(False):
        yield Folder(kind="tool-calls", examples=plain, compares="the same tool calls", checks=[same])
    if wordy := kinds.get(True):
        compares = f"the same tool calls, but for {listed(prose, most=3)}"
        checks = [same | {"ignore": prose}]
        yield Folder(kind="tool-calls-with-text", examples=wordy, compares=compares, checks=checks, has_free_text=True)


def _answers(examples: Sequence[Example]) -> Iterator[Folder]:
    yield from map(_json, _grouped((one for one in examples if one.data is not None), _json_form).values())
    jobs = _grouped((one for one in examples if one.data is None), lambda one: one.job).values()
    kinds = _grouped(jobs, _gives_labels)
    if labelled := [example for job in kinds.get(True, ()) for example in job if could_be_a_label(example.text)]:
        yield _labels(labelled)
    strays = [example for job in kinds.get(True, ()) for example in job if not could_be_a_label(example.text)]
    if texts := [example for job in kinds.get(False, ()) for example in job] + strays:
        yield Folder(kind="text", examples=texts, has_free_text=True)


def _labels(examples: Sequence[Example]) -> Folder:
    """Production acts on the labels that it knows, as they are spelt. Any other text is a failure, however apt."""
    spellings = sorted({example.text for example in examples})
    checks = [{"kind": "label", "expected": "{{ reply }}", "loose": False, "agreement": True}]
    if 2 * len(spellings) <= len(examples):
        pattern = rf"\A(?:{'|'.join(map(re.escape, spellings))})\Z"
        checks.append({"kind": "regex", "name": "a known label", "pattern": pattern, "in_production": True})
    elif all(re.match(_ONE_WORD, spelling) for spelling in spellings):
        checks.append({"kind": "regex", "name": "one word", "pattern": _ONE_WORD, "in_production": True})
    return Folder(kind="labels", examples=examples, compares="the same label", checks=checks)


def _gives_labels(examples: Sequence[Example]) -> bool:
    """Titles are short too, but they do not recur. A chat's "Yes." is one short reply among long ones."""
    short = Counter(example.text.casefold() for example in examples if could_be_a_label(example.text))
    recur = 2 * len(short) <= short.total() or all(text.isascii() and " " not in text for text in short)
    return short.total() >= 0.9 * len(examples) and recur


def _asked_schema(example: Example) -> Json:
    return (example.request.response_format or {}).get("json_schema", {}).get("schema")


def _json_form(example: Example) -> Hashable:
    if schema := _asked_schema(example):
        return json.dumps(schema)
    lost = example.request.schema_lost and isinstance(example.data, dict)
    return example.job, isinstance(example.data, dict), frozenset(example.data) if lost else None


def _json(examples: Sequence[Example]) -> Folder:
    """A schema alone would pass any wrong value, so the fields that are not free text must agree too."""
    values = [example.data for example in examples]
    asked = _asked_schema(examples[0])
    schema = asked or schema_of(values)
    prose, has_others = text_fields(values)
    bare = {"kind": "json", "name": "bare JSON", "bare": True, "in_production": True}
    # Production's parser counts on what every logged reply has, if there are enough of those to tell.
    is_relied_on = bool(asked) or len(examples) >= _REPLIES_FOR_A_SCHEMA
    form = {"kind": "json", "name": "schema", "schema": "schema.json", "in_production": is_relied_on}
    forms = [
        *[bare] * all(example.is_bare for example in examples),
        form | ({} if is_relied_on else {"agreement": True}),
    ]
    same = {"kind": "json", "name": "values", "expected": "{{ reply }}", "agreement": True}
    lost = not asked and examples[0].request.schema_lost and schema["type"] == "object"
    note = (
        "the log says that JSON was asked for, but not its schema. Every lane is sent one that fits the logged "
        "replies. Put yours in its place, in case.yaml and schema.json."
    )
    return Folder(
        kind="json",
        examples=examples,
        compares="the reply's schema" + ", and the same values" * has_others,
        checks=[*forms, *[same | ({"ignore": prose} if prose else {})] * has_others],
        has_free_text=bool(prose),
        schema=schema,
        response_format={"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}} if lost else None,
        notes=[note] if lost else [],
    )
