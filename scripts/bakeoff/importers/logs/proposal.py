"""Proposing checks from the traffic: a case folder for each kind of reply."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from bakeoff.config.conversation import Tool
from bakeoff.config.options import Json
from bakeoff.importers.logs.examples import Example
from bakeoff.importers.logs.shapes import schema_of, text_fields
from bakeoff.words import listed

T = TypeVar("T")

_LABEL_WORDS, _LABEL_LENGTH = 4, 40
_NO_CALL = {"kind": "tool_calls", "name": "no call", "expected": [], "agreement": True}
_JUDGE = {"kind": "judge", "reference": "{{ reply }}", "agreement": True}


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
    folders = [_tool_calls(calling)] if calling else []
    answering = (example for example in examples if not example.calls)
    for offered, alike in _grouped(answering, lambda one: bool(one.tools) or one.job in with_tools).items():
        for folder in _answers(alike):
            checks, words = list(folder.checks), [folder.compares]
            if offered:
                checks.insert(0, _NO_CALL)
                words.insert(0, "no tool call")
            if folder.has_free_text:
                checks += [_JUDGE] * has_judge
                words.append("the judge reads the text" if has_judge else "the text waits for your review")
            folders.append(replace(folder, checks=checks, compares="; ".join(filter(None, words))))
    return folders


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
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _tool_calls(examples: Sequence[Example]) -> Folder:
    prose, _ = text_fields([{call.name: call.arguments} for example in examples for call in example.calls])
    # They stay in the comparison: a query or a mail's text may be all that the call is about.
    note = (
        f"{listed(prose)} {'holds' if len(prose) == 1 else 'hold'} free text, which even the same model will word "
        f"anew. If the wording does not matter, add `ignore: {json.dumps(prose, ensure_ascii=False)}` to the check."
    )
    return Folder(
        kind="tool-calls",
        examples=examples,
        compares="the same tool calls",
        checks=[{"kind": "tool_calls", "expected": "{{ calls }}", "agreement": True}],
        notes=[note] if prose else [],
    )


def _answers(examples: Sequence[Example]) -> Iterator[Folder]:
    yield from map(_json, _grouped((one for one in examples if one.data is not None), _json_form).values())
    jobs = _grouped((one for one in examples if one.data is None), lambda one: one.job).values()
    kinds = _grouped(jobs, _gives_labels)
    if labelled := [example for job in kinds.get(True, ()) for example in job if _is_short(example.text)]:
        check = {"kind": "label", "expected": "{{ reply }}", "agreement": True}
        yield Folder(kind="labels", examples=labelled, compares="the same label", checks=[check])
    strays = [example for job in kinds.get(True, ()) for example in job if not _is_short(example.text)]
    if texts := [example for job in kinds.get(False, ()) for example in job] + strays:
        yield Folder(kind="text", examples=texts, has_free_text=True)


def _is_short(text: str) -> bool:
    return 0 < len(text.split()) <= _LABEL_WORDS and len(text) <= _LABEL_LENGTH and not set(text) & set("\n?!。？！")


def _gives_labels(examples: Sequence[Example]) -> bool:
    """Titles are short too, but they do not recur. A chat's "Yes." is one short reply among long ones."""
    short = Counter(example.text.casefold() for example in examples if _is_short(example.text))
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
    form: dict[str, Any] = {"kind": "json", "name": "schema", "schema": "schema.json"}
    form |= {"bare": True} if all(example.is_bare for example in examples) else {}
    form |= {} if asked else {"agreement": True}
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
        checks=[form, *[same | ({"ignore": prose} if prose else {})] * has_others],
        has_free_text=bool(prose),
        schema=schema,
        response_format={"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}} if lost else None,
        notes=[note] if lost else [],
    )
