"""An olympiad's bundle: case folders, and plain `<task>.md` files with `<task>.checks.json` beside them."""

from dataclasses import dataclass
from pathlib import Path

from bakeoff import limits
from bakeoff.checks.base import BadCheck
from bakeoff.checks.patterns import compiled
from bakeoff.config.json_text import parse_json
from bakeoff.config.lane import Spec
from bakeoff.config.options import Json
from bakeoff.config.text import read_text, shown, suggestion
from bakeoff.config.yaml_text import yaml_text
from bakeoff.errors import UserError
from bakeoff.races.setup import CaseFiles

_CHECKS, _RUBRIC = ".checks.json", ".rubric.md"
_CASE_FILES = ("case.yaml", "prompt.md")
_NO_TASKS = ("readme.md", "license.md", "changelog.md")
_KEYS = ("name", "regex", "ignore_case", "absent")
_REMARKS = ("description", "comment", "note", "remarks")
_EXAMPLE = '[{"name": "gives a year", "regex": "[0-9]{4}"}]'


@dataclass(frozen=True)
class Bundle:
    """An olympiad's tasks."""

    folders: tuple[Path, ...]
    tasks: dict[str, CaseFiles]
    unchecked: tuple[str, ...]  # the tasks that have no checks


def read_bundle(folder: Path, project: Path) -> Bundle:
    if not folder.is_dir():
        raise UserError(f'--bundle: there is no folder "{shown(folder, project)}"')
    if any((folder / name).exists() for name in _CASE_FILES):
        return Bundle((folder,), {}, ())
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    folders = tuple(p for p in entries if p.is_dir() and any(next(p.rglob(name), None) for name in _CASE_FILES))
    files = {path.name.lower(): path for path in entries if path.is_file()}
    prompts = {
        name.removesuffix(".md"): path
        for name, path in files.items()
        if name.endswith(".md") and not name.endswith(_RUBRIC) and name not in _NO_TASKS
    }
    for name, path in files.items():
        for suffix in (_CHECKS, _RUBRIC):
            if name.endswith(suffix) and (task := name.removesuffix(suffix)) not in prompts:
                raise UserError(f"{shown(path, project)}: there is no {task}.md beside it{suggestion(task, prompts)}")
    if not prompts and not folders:
        raise UserError(
            f'--bundle: "{shown(folder, project)}" holds no discipline. One is a case folder, '
            f"or a file <task>.md with <task>{_CHECKS} beside it."
        )
    tasks = {
        path.stem: _task(path, files.get(task + _CHECKS), files.get(task + _RUBRIC), project)
        for task, path in prompts.items()
    }
    return Bundle(folders, tasks, tuple(path.stem for task, path in prompts.items() if task + _CHECKS not in files))


def _task(prompt: Path, checks_file: Path | None, rubric: Path | None, project: Path) -> CaseFiles:
    def text_of(path: Path) -> str:
        return read_text(path, shown(path, project), limits.PROMPT_BYTES)

    if not (text := text_of(prompt)).strip():
        raise UserError(f"{shown(prompt, project)}: it is empty. Write what the model is to do.")
    checks = _checks(text_of(checks_file), shown(checks_file, project)) if checks_file else []
    case = {"task_type": prompt.stem} | ({"checks": checks} if checks else {"unchecked": True})
    return {"prompt.md": text, "case.yaml": yaml_text(case)} | ({"rubric.md": text_of(rubric)} if rubric else {})


def _checks(text: str, where: str) -> list[Spec]:
    try:
        written = parse_json(text)
    except ValueError as error:
        next_step = "In a regex, write each backslash twice" if "escape" in str(error) else f"Write it as {_EXAMPLE}"
        raise UserError(f"{where}: not valid JSON: {error}. {next_step}.") from error
    if isinstance(written, dict):
        written = next((value for key, value in written.items() if key.lower() == "checks"), [written])
    if not isinstance(written, list):
        raise UserError(f"{where}: must be a list such as {_EXAMPLE}")
    return [_check(entry, f"{where}: check {n}") for n, entry in enumerate(written, 1)]


def _check(entry: Json, where: str) -> Spec:
    fields = {key.strip().lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    fields = {key: value for key, value in fields.items() if key not in _REMARKS}
    if unknown := next((key for key in fields if key not in _KEYS), None):
        raise UserError(f'{where}: unknown key "{unknown}"{suggestion(unknown, _KEYS)}. It takes {", ".join(_KEYS)}.')
    pattern = fields.pop("regex", None)
    if not pattern or not isinstance(pattern, str):
        raise UserError(f'{where}: "regex" is missing. Write each check as {{"name": "...", "regex": "..."}}')
    if "\b" in pattern:
        raise UserError(f"{where}: in JSON, \\b is a backspace. For a word boundary, write \\\\b.")
    try:
        compiled(pattern)
    except BadCheck as error:
        raise UserError(f"{where}: {error}") from error
    return {"kind": "regex", "pattern": pattern} | fields
