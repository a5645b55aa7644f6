"""The config and cases of a race, which are kept in results/<name>/setup/ so that any command can be given them."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import yaml

from bakeoff.config.digests import slug
from bakeoff.config.lane import Spec
from bakeoff.config.text import shown
from bakeoff.config.validation import validated
from bakeoff.config.yaml_text import yaml_text
from bakeoff.errors import UserError
from bakeoff.store.files import write_atomic

CaseFiles = Mapping[str, str]  # the text of each file in a case folder

_INHERITED = ("timeout_s", "budget_usd", "hourly_rate_usd", "round", "routes", "sandbox", "limits", "report_text")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """All that is needed to write the config of a race or an olympiad."""

    name: str
    mode: Literal["race", "olympiad"]
    lanes: Mapping[str, Spec]
    settings: Spec  # further top-level keys; a null leaves the project's own
    parallel: bool = False
    new_cases: Mapping[str, CaseFiles] = field(default_factory=dict)
    case_folders: tuple[Path, ...] = ()  # read where they lie


def config_file(name: str) -> Path:
    """Relative to the project."""
    return Path("results") / slug(name) / "setup" / "config.yaml"


def former_judge(name: str, project: Path) -> Spec:
    """The keys by which this race was judged when it last ran, if it was."""
    with suppress(OSError, TypeError, yaml.YAMLError):
        document = yaml.safe_load((project / config_file(name)).read_bytes())
        return {key: document[key] for key in ("judge", "head_to_head") if key in document}
    return {}


def write_setup(setup: Setup, project: Path, config: Mapping[str, Any]) -> Spec:
    """Returns the config that it wrote."""
    path = project / config_file(setup.name)
    _refuse_a_taken_name(setup.name, path, config)
    cases = path.with_name("cases")
    document = _document(setup, config, [*setup.case_folders, *(cases / name for name in setup.new_cases)], project)
    validated(document, "config", "the options")
    shutil.rmtree(cases, ignore_errors=True)
    write_atomic(path, yaml_text(document))
    for name, files in setup.new_cases.items():
        for file, text in files.items():
            write_atomic(cases / name / file, text)
    return document


def _refuse_a_taken_name(name: str, path: Path, config: Mapping[str, Any]) -> None:
    folder = path.parents[1]
    if folder.name == "evidence":
        raise UserError('--name: "evidence" collides with the folder of the evidence. Choose another.')
    is_the_projects = config.get("name") == name and config.get("mode", "bakeoff") == "bakeoff"
    if is_the_projects or ((folder / "summary.json").exists() and not path.exists()):
        raise UserError(f"results/{folder.name} belongs to a comparison that is no race. Give another --name.")


def _document(setup: Setup, config: Mapping[str, Any], cases: list[Path], project: Path) -> Spec:
    # One call for each lane, or a quick lane's repeats would take the places of the others.
    lanes = {name: lane | ({"concurrency": 1} if setup.parallel else {}) for name, lane in setup.lanes.items()}
    calling = sum(lane.get("harness") != "recorded" for lane in lanes.values())
    together = calling * len(setup.settings.get("variants") or [None])
    return {
        "name": setup.name,
        "mode": setup.mode,
        "cases": [shown(folder, project) for folder in sorted(cases, key=lambda folder: folder.name)],
        "lanes": lanes,
        "attempts": 1,
        "concurrency": max(1, together) if setup.parallel else 1,
        **({"baseline": config["baseline"]} if config.get("baseline") in lanes else {}),
        **{key: config[key] for key in _INHERITED if key in config},
        **{key: value for key, value in setup.settings.items() if value is not None},
    }
