"""Reading a Ringer manifest."""

import json
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from bakeoff import limits
from bakeoff.config.json_text import parse_json
from bakeoff.config.text import read_text, suggestion
from bakeoff.errors import UserError
from bakeoff.importers.base import Notes, start_of

R = TypeVar("R")
_Count = Annotated[int, msgspec.Meta(ge=1)]


class Task(msgspec.Struct, frozen=True, kw_only=True):
    """One task of a manifest, under the manifest's own field names."""

    key: str
    spec: str
    check: str = ""
    expect_files: tuple[str, ...] = ()
    engine: str = ""
    model: str = ""
    engine_args: tuple[str, ...] = ()
    task_type: str = ""
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=604_800)] | None = None
    max_attempts: _Count | None = None
    verified: str = ""
    full_access: bool = False


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """A Ringer manifest: a list of tasks, and where and how many at once they ran."""

    run_name: str
    workdir: str = ""
    max_parallel: _Count | None = None
    worktrees: bool = False
    tasks: tuple[Task, ...]


def is_manifest(path: Path) -> bool:
    """Also one that is not valid JSON, so that its reader says where the mistake is."""
    return bool(re.match(r'\s*\{.*"\s*tasks\s*"\s*:', start_of(path, limits.YAML_BYTES), re.DOTALL | re.IGNORECASE))


def read_manifest(path: Path, notes: Notes) -> Manifest:
    try:
        document = parse_json(read_text(path, str(path), limits.YAML_BYTES))
    except json.JSONDecodeError as error:
        raise UserError(f"{path}: line {error.lineno}: not valid JSON: {error.msg}.") from error
    except ValueError as error:
        raise UserError(f"{path}: not valid JSON: {error}.") from error
    fields = {"run_name": path.stem} | _known_fields(document, Manifest, str(path), "the manifest", notes)
    if not isinstance(tasks := fields.pop("tasks", None), list) or not tasks:
        raise UserError(f'{path}: "tasks" must be a list of at least one task, each with a key, a spec and a check.')
    parsed = [_task(task, number, f"{path}: tasks.{number}", notes) for number, task in enumerate(tasks, 1)]
    return msgspec.structs.replace(_converted(fields | {"tasks": []}, Manifest, str(path)), tasks=tuple(parsed))


def _known_fields(document: Any, kind: type[Task | Manifest], where: str, place: str, notes: Notes) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise UserError(f"{where}: must be a JSON object, with fields such as {', '.join(kind.__struct_fields__[:3])}.")
    fields: dict[str, Any] = {}
    for written, value in document.items():
        name = re.sub(r"[ -]", "_", written.strip().lower())
        if name in fields:
            raise UserError(f'{where}: "{name}" is given twice, in two spellings. Remove one.')
        if name not in kind.__struct_fields__:
            notes.add(place, f'the field "{written}" is unknown{suggestion(name, kind.__struct_fields__)}.')
        elif value not in (None, ""):
            fields[name] = value
    return fields


def _task(document: Any, number: int, where: str, notes: Notes) -> Task:
    place = f"task {document.get('key', number) if isinstance(document, dict) else number}"
    fields = _known_fields(document, Task, where, place, notes)
    fields["key"] = str(fields.get("key", f"task-{number}"))
    if isinstance(fields.get("expect_files"), str):
        fields["expect_files"] = [fields["expect_files"]]
    if isinstance(fields.get("engine_args"), str):
        try:
            fields["engine_args"] = shlex.split(fields["engine_args"])
        except ValueError as error:
            raise UserError(f"{where}: engine_args has an open quote. Write it as a list.") from error
    task = _converted(fields, Task, where)
    if not task.spec.strip():
        raise UserError(f"{where}: spec is empty. Write what the model is to do.")
    if "\0" in "".join([task.check, task.model, *task.expect_files, *task.engine_args]):
        raise UserError(f"{where}: it holds \\u0000, which no command or file name can. Remove it.")
    return task


def _converted(fields: dict[str, Any], kind: type[R], where: str) -> R:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{where}: {str(error).replace('`$.', '`')}.") from error
