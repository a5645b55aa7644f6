"""Saving a race as a project of its own, with the evidence that it has bought."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from bakeoff.checks.judge.filed import filed_dir
from bakeoff.checks.judge.questions import Refused, pairwise_question, scoring_question
from bakeoff.checks.judge.selection import admit, opponent
from bakeoff.config.lane import Spec
from bakeoff.config.loading import DEFAULT_CONFIG
from bakeoff.config.model import Comparison
from bakeoff.config.yaml_text import yaml_text
from bakeoff.engine.session import Session
from bakeoff.engine.staleness import find_stale
from bakeoff.errors import UserError
from bakeoff.store.files import naming, write_atomic
from bakeoff.store.gitignore import protect_new_project, protect_results
from bakeoff.store.store import Store


def refuse_a_used_folder(target: Path) -> None:
    for part in (DEFAULT_CONFIG, Path("cases")):
        if (target / part).exists():
            raise UserError(f"--save: {target / part} exists already, so nothing was run. Name a new folder.")
    if target.is_file():
        raise UserError(f"--save: {target} is a file. Name a new folder.")


def save_project(document: Spec, comparison: Comparison, target: Path) -> None:
    project = comparison.project
    with naming(target, "write"):
        protect_new_project(target)
        protect_results(target)
    for folder in {case.folder for case in comparison.cases}:
        _copy(folder, target / "cases" / folder.name)
    moved: Spec = {
        section: {name: _moved(spec, project, target) for name, spec in document[section].items()}
        for section in ("lanes", "variants")
        if section in document
    }
    if "judge" in document:
        moved["judge"] = _moved(document["judge"], project, target)
    store = Store(comparison.evidence_folder)
    for path in set(_evidence(comparison)):
        _copy(path, target / "results" / "evidence" / path.relative_to(store.folder))
    write_atomic(target / DEFAULT_CONFIG, yaml_text(document | {"cases": ["cases"]} | moved))


def _copy(source: Path, target: Path) -> None:
    if not source.exists() or source.resolve() == target.resolve():
        return
    with naming(target, "write"):
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            for path in list(source.iterdir()):
                _copy(path, target / path.name)
        elif not target.exists():
            shutil.copy(source, target)


def _moved(spec: Spec, project: Path, target: Path) -> Spec:
    """A lane's own files are copied. Weights, and what lies outside the project, stay where they are."""

    def kept(word: str) -> str:
        path = project / word.replace("{project}", str(project))
        if word.startswith(("/", "~")):
            return word
        if ".." in path.relative_to(project).parts or word.lower().endswith(".gguf"):
            return str(path.resolve())
        _copy(path, target / path.relative_to(project))
        return word

    def is_a_file(word: str) -> bool:
        return len(word) < 255 and (project / word.removeprefix("{project}/")).is_file()

    moved = {key: kept(spec[key]) for key in ("system_file", "adapted", "answers") if key in spec}
    lists: Spec = {
        key: [kept(w) if is_a_file(w) else w for w in spec[key]] for key in ("command", "args") if key in spec
    }
    lists |= {"skills": list(map(kept, spec["skills"]))} if "skills" in spec else {}
    lists |= {"readable": [str(project / Path(w).expanduser()) for w in spec["readable"]]} if "readable" in spec else {}
    weights = spec.get("harness") == "local" and spec["model"].lower().endswith(".gguf")
    return spec | moved | lists | ({"model": kept(spec["model"])} if weights else {})


def _evidence(comparison: Comparison) -> Iterator[Path]:
    """Only this race's: the store also holds the project's other comparisons."""
    session = Session(comparison)
    store, runs = session.store, find_stale(session).runs
    for cells in comparison.cells_by_case.values():
        case_runs = [(cell, runs[cell.path]) for cell in cells]
        for cell, run in case_runs:
            yield store.record_dir("cells", cell.key).folder
            for reply in (attempt.reply for attempt in (*run.attempts, *run.errors)):
                yield from map(store.path_of, filter(None, chain((reply.files or {}).values(), [reply.diff])))
            with suppress(Refused):
                entry = admit(cell, case_runs, comparison, store)
                yield filed_dir(entry.attempt, cell.case.rubric, comparison, store).folder
                if judge := comparison.judge:
                    keys = [scoring_question(entry, judge.lane).key]
                    if other := opponent(cell, case_runs, comparison, store):
                        keys += [pairwise_question(*pair, judge.lane).key for pair in ((entry, other), (other, entry))]
                    yield from (store.record_dir("judge", key).folder for key in keys)
