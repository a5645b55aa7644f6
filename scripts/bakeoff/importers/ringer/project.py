"""From a Ringer manifest to a config and case folders."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bakeoff.config.yaml_text import yaml_text
from bakeoff.errors import UserError
from bakeoff.importers.base import Imported, Importer, Notes
from bakeoff.importers.ringer.cases import ImportedCase, import_cases, in_its_own_folder
from bakeoff.importers.ringer.lanes import ImportedLane, import_lanes
from bakeoff.importers.ringer.manifest import Manifest, is_manifest, read_manifest
from bakeoff.importers.writing import TO_FILL_IN, Destination, holds_key, notes_comment
from bakeoff.words import counted

_MOST_ATTEMPTS = 2
_MOST_IN_FLIGHT = 256


def import_manifest(path: Path, project: Path, default_model: str | None = None, name: str | None = None) -> Imported:
    notes = Notes()
    manifest = read_manifest(path, notes)
    for number, task in enumerate(manifest.tasks, 1):
        if holds_key(f"{task.spec}\n{task.check}"):
            raise UserError(f"{path}: tasks.{number}: its spec or check holds what looks like a key. Take it out.")
    tasks = [in_its_own_folder(task, manifest) for task in manifest.tasks]
    cases, lanes = import_cases(tasks, notes), import_lanes(tasks, default_model, notes)
    complete = [lane for lane in lanes if not lane.lacks]
    for lane in (lane for lane in lanes if lane.lacks):
        notes.add(f"lane {lane.name}", f"it needs {lane.lacks}.{' Until then it is a comment.' * bool(complete)}")
    to = Destination.free(project, name or manifest.run_name)
    settings = to.settings | _settings(manifest, cases, complete or lanes, notes)
    files: dict[Path, bytes] = {}
    for case in cases:
        own = {"prompt.md": case.prompt.encode(), "case.yaml": yaml_text(case.spec).encode(), **case.files}
        files |= {Path(case.name, file): content for file, content in own.items()}
    to.write(notes_comment(notes.lines()) + _config_text(settings, lanes), files)
    summary = (
        f"Imported {counted(len(tasks), 'task')} as {counted(len(cases), 'case')} in {project / to.folder} "
        f"and {counted(len(complete or lanes), 'lane')} in {project / to.config}."
    )
    first = "" if complete else f"fill in each {TO_FILL_IN}"
    return Imported(destination=to, summary=[summary], notes=notes.lines(), first=first)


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


def _config_text(settings: dict[str, Any], lanes: Sequence[ImportedLane]) -> str:
    text = f"{yaml_text(settings)}lanes:\n"
    any_complete = any(not lane.lacks for lane in lanes)
    for lane in lanes:
        margin = "  # " if lane.lacks and any_complete else "  "
        text += "".join(f"{margin}{line}" for line in yaml_text({lane.name: lane.spec}).splitlines(keepends=True))
    return text


IMPORTER = Importer(
    what="a Ringer manifest",
    recognises=is_manifest,
    run=lambda options: import_manifest(options.sources[0], options.into, options.model, options.name),
    options=("model", "name"),
)
