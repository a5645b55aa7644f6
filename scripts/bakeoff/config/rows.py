"""Turning a case with a table into one case for each row."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.config.case_request import RequestTemplate
from bakeoff.config.inputs import InputFile, input_file
from bakeoff.config.model import CASE_KINDS, Case
from bakeoff.config.repository import RepositoryTemplate
from bakeoff.config.tables import read_table
from bakeoff.config.templates import PLACEHOLDER, Filler
from bakeoff.config.text import shown, suggestion
from bakeoff.errors import UserError

_YES, _NO = ("true", "yes", "y", "x", "1"), ("false", "no", "n", "0")


def cases_of_table(
    template: Case, request: RequestTemplate, table: Path, project: Path, repository: RepositoryTemplate | None
) -> list[Case]:
    where = shown(table, project)
    rows = read_table(table, required=["id"], where=where, optional=["task_type"])
    if not rows:
        raise UserError(f"{where}: the table has no rows")
    _refuse_shell_placeholders(template, shown(template.folder, project))
    columns = dict.fromkeys((column for row in rows for column in row.values), "")
    if template.group_column and template.group_column not in columns:
        hint = suggestion(template.group_column, columns)
        raise UserError(f'{where}: there is no column "{template.group_column}", which group_column names{hint}')
    known = {file.name: file for file in template.inputs}
    # A column that only shares its name with one of bakeoff's is the user's data.
    asked = {name.strip().casefold() for name in PLACEHOLDER.findall(request.text)}
    names_files = "inputs" not in asked or bool(template.inputs)
    names_kinds = any(_kind_in(row.values) in CASE_KINDS for row in rows)
    own_inputs = [
        _row_inputs(row.values.get("inputs", ""), template, known, f"{where}: line {row.line}") if names_files else ()
        for row in rows
    ]
    named = {file.name for files in own_inputs for file in files}
    shared = tuple(file for file in template.inputs if file.name not in named)
    lines: dict[str, int] = {}
    cases = []
    for row, inputs in zip(rows, own_inputs, strict=True):
        place = f"{where}: line {row.line}"
        if not (row_id := row.values.get("id", "").strip()):
            raise UserError(f"{place}: the row has no id")
        if lines.setdefault(row_id, row.line) != row.line:
            raise UserError(f'{place}: duplicate id "{row_id}", as on line {lines[row_id]}. Give each row its own.')
        values = {**columns, **row.values}
        filler = Filler(values, where)
        cases.append(
            replace(
                template,
                name=f"{template.name}/{row_id}",
                row_id=row_id,
                row=values,
                checks=tuple(check.filled(filler) for check in template.checks),
                rubric=template.rubric and filler.text(template.rubric),
                **request.fields(filler, place),
                inputs=shared + inputs,
                **_overrides(values, place, names_kinds),
            )
        )
        if repository:
            cases[-1] = repository.given_to(cases[-1], filler)
    return cases


def _refuse_shell_placeholders(template: Case, place: str) -> None:
    for check in template.checks:
        for flag, word in zip(check.command, check.command[1:], strict=False):
            if re.fullmatch(r"-[a-z]*[ce]", flag) and check.command[0] != "grep" and PLACEHOLDER.search(word):
                raise UserError(
                    f"{place}/case.yaml: a placeholder after {flag} would run the table's text as code. "
                    "Pass it as an argument of its own, or read the row from the file $BAKEOFF_ROW."
                )


def _kind_in(values: Mapping[str, str]) -> str:
    return re.sub(r"[ _]", "-", values.get("kind", "").strip().lower())


def _overrides(values: Mapping[str, str], place: str, names_kinds: bool) -> dict[str, Any]:
    """A row may have its own kind, task type and criticality."""
    overrides: dict[str, Any] = {}
    if (kind := _kind_in(values)) in CASE_KINDS:
        overrides["kind"] = kind
    elif kind and names_kinds and (hint := suggestion(kind, CASE_KINDS)):
        raise UserError(f'{place}: "{kind}" is not a kind of case{hint}')
    if task_type := values.get("task_type", "").strip():
        overrides["task_type"] = task_type
    if critical := values.get("critical", "").strip().lower():
        if critical not in _YES + _NO:
            raise UserError(f'{place}: critical must be yes or no, not "{critical}"')
        overrides["critical"] = critical in _YES
    return overrides


def _row_inputs(cell: str, template: Case, known: dict[str, InputFile], place: str) -> tuple[InputFile, ...]:
    def find(name: str) -> InputFile | None:
        name = name.strip().replace("\\", "/").removeprefix("./")
        short = name.removeprefix("inputs/")
        if short not in known and len(name) < 255 and (template.folder / name).is_file():
            if name.startswith("/") or ".." in name.split("/"):
                raise UserError(f'{place}: the input "{name}" must lie inside the case folder')
            known[short] = input_file(template.folder / name, short, place)
        return known.get(short)

    files = []
    parts = re.findall(r'"([^"]*)"', cell) if cell.startswith("[") else re.split(r"[;|\n]", cell)
    for part in filter(str.strip, parts):
        for name in [part] if find(part) else part.split(","):
            if (file := find(name)) is None:
                raise UserError(f'{place}: there is no input file "{name.strip()}"{suggestion(name, known)}')
            files.append(file)
    return tuple(files)
