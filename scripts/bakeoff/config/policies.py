"""Policies, which share the work among lanes, and the columns that results are sliced by."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bakeoff.config.lane import Lane
from bakeoff.config.model import CASE_KINDS, Cascade, Case, Comparison, Policy, Route
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError

_SCRIPT_BYTES = 1 << 20  # a larger file in a case folder is data, not a check's code
_MOST_VALUES, _LONGEST_VALUE = 30, 40  # of a column in the prompt that is taken for a category


def parse_slices(written: Sequence[str], cases: Sequence[Case], source: str) -> tuple[str, ...]:
    for column in written:
        _require_column(column, cases, f"{source}: slices")
    return tuple({column.casefold(): column for column in written}.values())


def parse_policies(
    written: Mapping[str, Any], lanes: Sequence[Lane], cases: Sequence[Case], source: str
) -> tuple[Policy, ...]:
    names, policies = [lane.name for lane in lanes], []
    for name, spec in written.items():
        where = f"{source}: policies.{name}"
        if name in names:
            raise UserError(f"{where}: a lane has this name too. Rename one.")
        policy: Policy
        if (keys := spec.keys() - {"held_out"}) == {"cascade"}:
            policy = _cascade(name, spec["cascade"], cases, where)
        elif keys == {"route", "to", "otherwise"}:
            policy = _route(name, spec, cases, where)
        else:
            raise UserError(
                f"{where}: write {{cascade: [LANE, LANE]}}, or {{route: COLUMN, to: {{VALUE: LANE}}, otherwise: LANE}}"
            )
        for lane in policy.lanes:
            if lane not in names:
                raise UserError(f'{where}: there is no lane "{lane}"{suggestion(lane, names)}')
        policies.append(replace(policy, held_out=spec.get("held_out", False)))
    return tuple(policies)


def as_written(policy: Policy) -> dict[str, Any]:
    """What `parse_policies` reads it from."""
    held_out = {"held_out": True} if policy.held_out else {}
    if isinstance(policy, Cascade):
        return {"cascade": list(policy.lanes), **held_out}
    return {"route": policy.column, "to": dict(policy.to), "otherwise": policy.otherwise, **held_out}


def route_columns(comparison: Comparison) -> list[str]:
    """Those to look for a route by: the config's own, the task type, and the categories that a prompt is told."""
    cases = comparison.cases
    tables = {case.folder: case for case in cases}.values()
    told = [column for case in tables for column in sorted(case.templates.columns(case.row, case.templates.prompts))]
    routed = [policy.column for policy in comparison.policies if isinstance(policy, Route)]
    named = [column.strip().casefold() for column in (*comparison.slices, *routed)]

    def is_fit(column: str) -> bool:
        values = {case.value_of(column) for case in cases}
        if column == "kind" and values <= set(CASE_KINDS):
            return False  # how hard a case is, which its author knows and production does not
        is_category = len(values) <= _MOST_VALUES and max(map(len, values)) <= _LONGEST_VALUE
        return len(values) > 1 and (column in named or is_category) and not route_refusal(column, cases)

    return list(filter(is_fit, dict.fromkeys([*named, "task_type", *told])))


def can_cascade(cases: Sequence[Case]) -> bool:
    """Whether production has a check with which to tell that the next lane is needed."""
    return any(check.runs_in_production for case in cases for check in case.checks)


def route_refusal(column: str, cases: Sequence[Case]) -> str | None:
    """Why a column is not known before the call, or None if it may steer a route."""
    word = re.escape(column.strip())
    named = re.compile(rf"(?<!\w){word}(?!\w)", re.IGNORECASE)
    quoted = re.compile(rf"""["'.]{word}(?!\w)""", re.IGNORECASE)  # row["tier"], or jq's .tier
    for case in {case.folder: case for case in cases}.values():
        if column.strip().casefold() in case.reply_columns:
            return f"it comes from a logged reply in {case.group}"
        filled_in = case.templates.columns(case.row, case.templates.unsent)
        if column.strip().casefold() in filled_in or any(map(named.search, case.check_placeholders)):
            return f"a check of {case.group} reads it"
        if any(quoted.search(word) for check in case.checks for word in check.command[1:]):
            return f"a check of {case.group} reads it"
        for file in case.scripts:
            is_code = file.path.suffix not in (".csv", ".json", ".jsonl", ".md", ".txt", ".yaml")
            if is_code and not file.name.startswith(("inputs/", "fixtures/")):
                with file.path.open(errors="replace") as text:
                    if quoted.search(text.read(_SCRIPT_BYTES)):
                        return f"{file.name}, a check of {case.group}, names it"
    return None


def _cascade(name: str, lanes: Sequence[str], cases: Sequence[Case], where: str) -> Cascade:
    if len(lanes) < 2 or len(set(lanes)) < len(lanes):
        raise UserError(f"{where}: a cascade names two or more different lanes, in the order in which they are asked")
    if not can_cascade(cases):
        raise UserError(
            f"{where}: a cascade needs a check that production can run, to know when to ask the next lane. "
            "Here only the answer key could tell it. Add a check of the answer's form, such as a JSON Schema, "
            "or set in_production: true on a check that needs no answer key."
        )
    return Cascade(name, tuple(lanes))


def _route(name: str, spec: Mapping[str, Any], cases: Sequence[Case], where: str) -> Route:
    column = spec["route"]
    _require_column(column, cases, where)
    if refusal := route_refusal(column, cases):
        raise UserError(f'{where}: a route needs a column that is known before the call. "{column}" is not: {refusal}.')
    values = {case.value_of(column) for case in cases}
    known = {value.casefold() for value in values}
    if len({value.strip().casefold() for value in spec["to"]}) < len(spec["to"]):
        raise UserError(f"{where}: to: two values differ only in letter case, which a route ignores. Keep one.")
    for value in spec["to"]:
        if value.strip().casefold() not in known:
            raise UserError(f'{where}: no row has the {column} "{value}"{suggestion(value, values)}')
    return Route(name, column, spec["to"], spec["otherwise"])


def _require_column(column: str, cases: Sequence[Case], where: str) -> None:
    tables = {case.folder: case for case in cases}.values()
    columns = dict.fromkeys([*(name for case in tables for name in case.row), "kind", "task_type"])
    if column.strip().casefold() not in columns:
        raise UserError(
            f'{where}: no table has a column "{column}"{suggestion(column, columns)}. '
            f"The columns are: {', '.join(columns)}"
        )
