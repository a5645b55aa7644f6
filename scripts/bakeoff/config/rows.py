"""Turning a case with a table into one case for each row."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff import limits
from bakeoff.config.case_request import RequestTemplate
from bakeoff.config.case_texts import Templates
from bakeoff.config.inputs import InputFile, input_file
from bakeoff.config.logged import parse_logged
from bakeoff.config.model import CASE_KINDS, Case
from bakeoff.config.pictures import picture_files
from bakeoff.config.repository import RepositoryTemplate
from bakeoff.config.row_names import names_by_column, names_by_content
from bakeoff.config.tables import Row, read_tables, table_files
from bakeoff.config.templates import PLACEHOLDER, Allowance, Filler
from bakeoff.config.text import shown, suggestion
from bakeoff.errors import UserError

YES, NO = ("true", "yes", "y", "x", "1"), ("false", "no", "n", "0")


def cases_of_table(
    template: Case, request: RequestTemplate, table: str, project: Path, repository: RepositoryTemplate | None
) -> list[Case]:
    where, templates = shown(template.folder / table, project), template.templates
    rows = _rows(table_files(template.folder, table), templates, where)
    if repository:
        rows = _with_a_prompt(rows, where)
    _refuse_shell_placeholders(template, shown(template.folder, project))
    columns = dict.fromkeys((column for row in rows for column in row.values), "")
    if template.group_column and template.group_column not in columns:
        hint = suggestion(template.group_column, columns)
        raise UserError(f'{where}: there is no column "{template.group_column}", which group_column names{hint}')
    known = {file.name: file for file in template.inputs}
    # A column that only shares its name with one of bakeoff's is the user's data.
    sent = templates.columns(columns, templates.sent)
    names_files = "inputs" not in sent or bool(template.inputs)
    names_kinds = any(_kind_in(row.values) in CASE_KINDS for row in rows)
    own_inputs = [
        _row_inputs(row.values.get("inputs", ""), template, known, f"{where}: {row.place}") if names_files else ()
        for row in rows
    ]
    named = {file.name for files in own_inputs for file in files}
    shared = tuple(file for file in template.inputs if file.name not in named)
    if (id_column := templates.id_column or "id") in columns:
        names = names_by_column(rows, id_column, where)
    else:
        names = names_by_content(rows, sent | ({"inputs"} & columns.keys()) or columns)
    cases, pasted, allowance = [], templates.pasted(columns), Allowance(limits.FILLED_BYTES)
    for row, row_id, inputs in zip(rows, names, own_inputs, strict=True):
        place, values = f"{where}: {row.place}", {**columns, **row.values}
        pictures = {column: files for column in pasted if (files := picture_files(values[column], column))}
        values |= dict.fromkeys(pictures, "")
        cases.append(
            filled_case(
                template,
                request,
                repository,
                templates.filler(values, row.typed, place, allowance),
                place,
                name=f"{template.name}/{row_id}",
                row_id=row_id,
                row_place=f"row {row_id}" if id_column in columns else row.place,
                row=values,
                typed_columns=row.typed,
                inputs=(*shared, *inputs, *(file for files in pictures.values() for file in files)),
                **_overrides(values, place, names_kinds),
                **(_of_traffic(values, place) if template.from_traffic else {}),
            )
        )
    return cases


def filled_case(
    template: Case,
    request: RequestTemplate,
    repository: RepositoryTemplate | None,
    filler: Filler | None,
    place: str,
    **own: Any,
) -> Case:
    """The case with its placeholders filled in, if there is a filler. `own` is the fields that its row sets."""
    fields = request.fields(filler, place)
    if filler:
        fields["checks"] = tuple(check.filled(filler) for check in template.checks)
        fields["rubric"] = template.rubric and filler.text(template.rubric)
        fields["task_type"] = filler.text(template.task_type).strip() or Case.task_type
    case = replace(template, **fields | own)
    return repository.given_to(case, filler) if repository else case


def _rows(files: Mapping[str, Path], templates: Templates, where: str) -> list[Row]:
    required = [templates.id_column] if templates.id_column else []
    likely = ["id", *templates.names((*templates.sent, *templates.unsent))]
    if rows := read_tables(files, where, required, optional=["id", "task_type"], likely=likely):
        return rows
    raise UserError(f"{where}: the table has no rows")


def _with_a_prompt(rows: list[Row], where: str) -> list[Row]:
    """An import leaves the column `prompt` empty where a commit's message does not say what to do."""
    if not any("prompt" in row.values for row in rows):
        return rows
    if written := [row for row in rows if row.values.get("prompt", "").strip()]:
        return written
    raise UserError(f"{where}: no row has a prompt yet. Write in that column what the agent is to do.")


def _refuse_shell_placeholders(template: Case, place: str) -> None:
    for check in template.checks:
        for flag, word in zip(check.command, check.command[1:], strict=False):
            is_filled = PLACEHOLDER.search(word) or template.templates.names([word])
            if re.fullmatch(r"-[a-z]*[ce]", flag) and check.command[0] != "grep" and is_filled:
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
    if values.get("critical", "").strip():
        overrides["critical"] = _is_yes(values, "critical", place)
    return overrides


def _of_traffic(values: Mapping[str, str], place: str) -> dict[str, Any]:
    return {"top_up": _is_yes(values, "top_up", place), "logged": parse_logged(values.get("logged", ""), place)}


def _is_yes(values: Mapping[str, str], column: str, place: str) -> bool:
    if (word := values.get(column, "").strip().lower()) not in ("", *YES, *NO):
        raise UserError(f'{place}: {column} must be yes or no, not "{word}"')
    return word in YES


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
