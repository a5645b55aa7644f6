"""Writing an imported manifest as a config and case folders. No file of the user's is ever replaced."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bakeoff.config.loading import DEFAULT_CONFIG
from bakeoff.errors import UserError
from bakeoff.importers.cases import ImportedCase, import_cases, in_its_own_folder
from bakeoff.importers.lanes import ImportedLane, import_lanes
from bakeoff.importers.manifest import Manifest, Notes, read_manifest
from bakeoff.importers.names import plain_name
from bakeoff.preflight.lint_keys import without_keys
from bakeoff.reports.plain_text import one_line
from bakeoff.scoring.wording import counted

_MOST_ATTEMPTS = 2
_MOST_IN_FLIGHT = 256


@dataclass(frozen=True)
class Imported:
    config: Path  # this and `folder` are relative to the project
    folder: Path
    tasks: int
    cases: int
    lanes: int
    notes: list[str]
    runnable: bool  # false while no lane is complete


def import_manifest(path: Path, project: Path, default_model: str | None = None) -> Imported:
    notes = Notes()
    manifest = read_manifest(path, notes)
    for number, task in enumerate(manifest.tasks, 1):
        if without_keys(text := f"{task.spec}\n{task.check}".replace("EXAMPLE", " ")) != text:
            raise UserError(f"{path}: tasks.{number}: its spec or check holds what looks like a key. Take it out.")
    tasks = [in_its_own_folder(task, manifest) for task in manifest.tasks]
    cases, lanes = import_cases(tasks, notes), import_lanes(tasks, default_model, notes)
    complete = [lane for lane in lanes if not lane.lacks]
    for lane in (lane for lane in lanes if lane.lacks):
        notes.add(f"lane {lane.name}", f"it needs {lane.lacks}.{' Until then it is a comment.' * bool(complete)}")
    name = plain_name(manifest.run_name, "imported")
    name += "-imported" * (name == "evidence")
    folder = Path("cases", name)
    config = Path("config", f"{name}.yaml") if os.path.lexists(project / DEFAULT_CONFIG) else DEFAULT_CONFIG
    settings = {"name": name, "cases": [folder.as_posix()], **_settings(manifest, cases, complete or lanes, notes)}
    lines = [one_line(without_keys(line)) for line in notes.lines()]
    files = {config: _config_text(settings, lanes, lines).encode()}
    for case in cases:
        own = {"prompt.md": case.prompt.encode(), "case.yaml": _yaml(case.spec).encode(), **case.files}
        files |= {folder / case.name / file: content for file, content in own.items()}
    _write_new(project, config, folder, files)
    return Imported(config, folder, len(tasks), len(cases), len(complete or lanes), lines, bool(complete))


def _settings(
    manifest: Manifest, cases: Sequence[ImportedCase], lanes: Sequence[ImportedLane], notes: Notes
) -> dict[str, int]:
    """A manifest lists tasks one by one, while a comparison gives every case to every lane."""
    settings = {}
    case_of = {id(task): case.name for case in cases for task in case.tasks}
    runs = Counter((case_of[id(task)], lane.name) for lane in lanes for task in lane.tasks)
    if (repeats := min(runs.values())) > 1:
        settings["repeats"] = min(repeats, 10_000)
    if max(runs.values()) > repeats:
        notes.add("tasks", f"some give a lane the same case more often than others. `repeats` is {repeats} for all.")
    if len(runs) < len(cases) * len(lanes):
        cells = counted(len(cases) * len(lanes) * repeats, "cell")
        notes.add("tasks", f"every lane now runs every case, which makes {cells} where there were {runs.total():,}.")
    asked = {task.max_attempts or _MOST_ATTEMPTS for task in manifest.tasks}
    settings["attempts"] = min(max(asked), _MOST_ATTEMPTS)
    if asked != {settings["attempts"]}:
        notes.add("max_attempts", f"a comparison has one limit, of at most 2. All get {settings['attempts']}.")
    if (parallel := manifest.max_parallel or 1) > 1:
        settings["concurrency"] = min(parallel, _MOST_IN_FLIGHT)
        if parallel > len(lanes):
            notes.add("max_parallel", "an agent's lane runs one case at a time, unless you set its own `concurrency`.")
    if manifest.workdir:
        notes.add(
            "workdir", "each attempt starts in an empty folder. Put the files that a case needs into its inputs/."
        )
    if manifest.worktrees:
        notes.add("worktrees", "add `repository: {source: ..., commit: ...}` to each case.yaml to get a checkout.")
    return settings


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML has more line breaks than \n, and only double quotes keep those.
        style = '"' if set(data) & set("\x85\u2028\u2029") else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)


_Dumper.add_representer(str, _Dumper.represent_str)


def _yaml(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)


def _config_text(settings: dict[str, Any], lanes: Sequence[ImportedLane], notes: Sequence[str]) -> str:
    text = "".join(f"# {line}\n" for line in ["Not carried over as it was:", *(f"- {n}" for n in notes)] if notes)
    text += f"{_yaml(settings)}lanes:\n"
    any_complete = any(not lane.lacks for lane in lanes)
    for lane in lanes:
        margin = "  # " if lane.lacks and any_complete else "  "
        text += "".join(f"{margin}{line}" for line in _yaml({lane.name: lane.spec}).splitlines(keepends=True))
    return text


def _write_new(project: Path, config: Path, folder: Path, files: dict[Path, bytes]) -> None:
    for path in project / folder, project / config:
        if os.path.lexists(path):
            raise UserError(
                f"{path} exists already, so nothing was changed. Move it, or name another folder in --into."
            )
    made = False
    try:
        (project / folder).mkdir(parents=True)
        made = True
        for name, content in reversed(files.items()):  # the config comes last
            (project / name).parent.mkdir(exist_ok=True)
            with (project / name).open("xb") as file:
                file.write(content)
            if content.startswith(b"#!") and name.name != "prompt.md":
                (project / name).chmod(0o755)
    except OSError as error:
        if made:
            shutil.rmtree(project / folder, ignore_errors=True)
        raise UserError(f"{error.filename or project}: cannot write it: {error.strerror}") from error
