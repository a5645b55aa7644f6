"""Case folders: finding them, and parsing each into one case, or into one for each row of its table."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bakeoff import limits
from bakeoff.config.case_request import RequestTemplate
from bakeoff.config.case_texts import Templates
from bakeoff.config.check import CheckSource, CheckSpec, inside_workspace
from bakeoff.config.digests import file_digest
from bakeoff.config.inputs import InputFile, files_under, input_files
from bakeoff.config.lane import Lane
from bakeoff.config.loop import LoopTemplate
from bakeoff.config.model import Case, Fixture
from bakeoff.config.plugins import CHECKS
from bakeoff.config.repository import RepositoryTemplate
from bakeoff.config.rows import cases_of_table, filled_case
from bakeoff.config.tables import table_files
from bakeoff.config.text import read_text, shown, suggestion
from bakeoff.config.validation import validated
from bakeoff.config.yaml_text import parse_yaml
from bakeoff.errors import UserError

_PASSED_ON = ("task_type", "kind", "critical", "verified", "feedback", "unchecked")


def load_cases(
    entries: Sequence[str], project: Path, where: str, judge: Lane | None = None, user: Lane | None = None
) -> tuple[Case, ...]:
    folders: dict[str, Path] = {}
    for entry in entries:
        root = (project / Path(entry).expanduser()).resolve()
        if not root.is_dir():
            beside = [path.name for path in root.parent.glob("*")]
            raise UserError(f'{where}: cases: there is no folder "{entry}"{suggestion(root.name, beside)}')
        found = list(_case_folders(root, project, 0))
        if not found:
            raise UserError(
                f'{where}: cases: "{entry}" holds no case. A case is a folder with prompt.md and case.yaml.'
            )
        for folder in found:
            if folders.setdefault(folder.name, folder) != folder:
                both = f"{shown(folders[folder.name], project)} and {shown(folder, project)}"
                raise UserError(f'{where}: cases: the names of {both} collide. Rename one "{folder.name}".')
    return tuple(case for folder in folders.values() for case in load_folder(folder, project, judge, user))


def _case_folders(folder: Path, project: Path, depth: int) -> Iterator[Path]:
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    names = {path.name for path in entries}
    for name in names:
        proper = name.lower().replace(".yml", ".yaml").removesuffix(".txt")
        if proper in ("case.yaml", "prompt.md", "rubric.md") and proper not in names:
            raise UserError(f"{shown(folder / name, project)}: rename it to {proper}")
    if names & {"case.yaml", "prompt.md"}:
        yield folder
    elif depth < 8:
        for path in filter(Path.is_dir, entries):
            yield from _case_folders(path, project, depth + 1)


def load_folder(folder: Path, project: Path, judge: Lane | None = None, user: Lane | None = None) -> list[Case]:
    place = shown(folder, project)
    where = f"{place}/case.yaml"

    def text_of(name: str, limit: int) -> str | None:
        return read_text(folder / name, f"{place}/{name}", limit) if (folder / name).exists() else None

    spec = validated(parse_yaml(text_of("case.yaml", limits.YAML_BYTES) or "", where), "case", where)
    checks = tuple(
        _check(check, CheckSource(folder, f"{where}: checks.{n}", judge))
        for n, check in enumerate(spec.get("checks", ()), 1)
    )
    loop = LoopTemplate.read(spec, checks, user, folder, where)
    prompt = text_of("prompt.md", limits.PROMPT_BYTES)
    request = RequestTemplate.read(spec, prompt, folder, where, loop)
    repository = None
    if "repository" in spec:
        repository = RepositoryTemplate(spec["repository"], folder, project, where, hides_tests="feedback" not in spec)
    fixtures = tuple(_fixture(fixture, folder, where) for fixture in spec.get("fixtures", ()))
    rubric = text_of("rubric.md", limits.PROMPT_BYTES)
    case = Case(
        name=folder.name,
        folder=folder,
        messages=(),
        inputs=tuple(input_files(folder / "inputs", f"{place}/inputs")),
        expect_files=tuple(inside_workspace(name, f"{where}: expect_files") for name in spec.get("expect_files", ())),
        checks=checks,
        fixtures=fixtures,
        rubric=rubric,
        templates=Templates.of(spec, prompt, rubric),
        group_column=spec["group_column"].strip().casefold() if "group_column" in spec else None,
        reply_columns=tuple(column.strip().casefold() for column in spec.get("reply_columns", ())),
        from_traffic=spec.get("from_traffic", _is_imported_log(spec)),
        check_placeholders=tuple(re.findall(r"\{[{%][^{}]*[%}]\}", f"{spec.get('checks')} {checks} {rubric}")),
        session_validator=tuple(spec.get("session_validator", ())),
        scripts=_scripts(folder, checks, fixtures, repository, spec.get("table"), place),
        **{key: spec[key] for key in _PASSED_ON if key in spec},
    )
    if "table" in spec:
        return cases_of_table(case, request, spec["table"], project, repository)
    for key in {"group_column", "id_column"} & spec.keys():
        raise UserError(f"{where}: {key} names a column, so it needs a table")
    return [filled_case(case, request, repository, case.filler, place)]


def _is_imported_log(spec: dict[str, Any]) -> bool:
    """An import that did not yet write `from_traffic` is known by its columns."""
    return "tool" in spec.get("reply_columns", ()) and spec.get("group_column") == "conversation"


def _check(spec: dict[str, Any], source: CheckSource) -> CheckSpec:
    kind: type[CheckSpec] = CHECKS[spec["kind"]]
    return kind.parse(spec, source)


def _fixture(spec: dict[str, Any], folder: Path, where: str) -> Fixture:
    if not (folder / spec["path"]).exists():
        raise UserError(
            f'{where}: fixtures: there is nothing at "{spec["path"]}". A fixture is a patch, or a folder that holds '
            "answer.txt and any files."
        )
    return Fixture(folder / spec["path"], spec["expect"], tuple(spec.get("mentions", ())), spec.get("row"))


def _scripts(
    folder: Path,
    checks: Sequence[CheckSpec],
    fixtures: Sequence[Fixture],
    repository: RepositoryTemplate | None,
    table: str | None,
    place: str,
) -> tuple[InputFile, ...]:
    """A command may read anything in its case folder, and any file that it names."""
    if not any(check.runs_code for check in checks):
        return ()
    words = [word for check in checks for word in check.command]
    unread = {folder / name for name in ("prompt.md", "rubric.md", "case.yaml", ".gitignore")}
    unread |= {*table_files(folder, table).values()} if table else set()
    own = [path for path in files_under(folder, place) if path not in unread and path.is_file()]
    paths = [Path(word.replace("{case}", str(folder))) for word in words if "/" in word and len(word) < 200]
    named = [path for path in paths if path.is_absolute() and path.is_file()]
    hidden = repository.hidden_files() if repository else []
    for fixture in fixtures if any(check.runs_suite for check in checks) else ():
        hidden += [fixture.path] if fixture.path.is_file() else files_under(fixture.path, place)
    names = {path: path.name for path in named + hidden} | {path: path.relative_to(folder).as_posix() for path in own}
    return tuple(InputFile(name, path, file_digest(path)) for path, name in names.items())
