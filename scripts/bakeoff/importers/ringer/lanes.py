"""From a task's engine, model and arguments to a lane."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bakeoff.config.lane import Lane, lane_class
from bakeoff.config.plugins import HARNESSES
from bakeoff.config.providers import PROVIDERS
from bakeoff.importers.base import Notes
from bakeoff.importers.names import Names
from bakeoff.importers.ringer.manifest import Task
from bakeoff.importers.writing import TO_FILL_IN, holds_key

_HARNESSES = {name: name for name in HARNESSES.built_in if lane_class(name).third_party} | {
    "claude": "claude-code", "gemini": "gemini-cli", "qwen": "qwen-code", "kimi-code": "kimi"
}  # fmt: skip
_OPTIONS = {"-m": "model", "--model": "model", "--variant": "effort", "--effort": "effort"}
_CODEX_SETTINGS = {"model": "model", "model_reasoning_effort": "effort"}


@dataclass
class ImportedLane:
    """The lane that comes of the tasks with one engine, model and arguments."""

    name: str
    spec: dict[str, Any]
    lacks: str | None  # what the user must supply before it can run
    tasks: list[Task] = field(default_factory=list)


def import_lanes(tasks: Sequence[Task], default_model: str | None, notes: Notes) -> list[ImportedLane]:
    lanes: dict[str, ImportedLane] = {}
    names = Names("lane")
    for task in tasks:
        spec, lacks = _lane_of(task, default_model, notes)
        if (identity := repr(spec)) not in lanes:
            model = spec["model"].rpartition("/")[2] if spec["model"] != TO_FILL_IN else ""
            name = names.take(f"{task.engine or 'codex'} {model} {spec.get('effort', '')}")
            lanes[identity] = ImportedLane(name, spec, lacks)
        lanes[identity].tasks.append(task)
    for lane in lanes.values():
        limits = {task.timeout_s or float(Lane.timeout_s) for task in lane.tasks}
        if any(task.timeout_s for task in lane.tasks):
            lane.spec["timeout_s"] = int(longest) if (longest := max(limits)).is_integer() else longest
        if len(limits) > 1:
            notes.add(f"lane {lane.name}", f"timeout_s differs between its tasks. All get {max(limits):g} s.")
        if lane.spec["harness"] in ("codex", "claude-code") and not lane.lacks:
            key = PROVIDERS[HARNESSES[lane.spec["harness"]].home_provider].api_key_env
            notes.add(f"lane {lane.name}", f"it reads {key}. To use your plan instead, add `sign_in: true`.")
    return list(lanes.values())


def _lane_of(task: Task, default_model: str | None, notes: Notes) -> tuple[dict[str, Any], str | None]:
    place = f"task {task.key}"
    if not task.engine:
        notes.add(place, "no engine is named, so codex was assumed.")
    harness = _HARNESSES.get(re.sub(r"[ _]", "-", task.engine.strip().lower() or "codex"), "command")
    lifted, args = _lifted(task.engine_args, harness) if harness != "command" else ({}, list(task.engine_args))
    if holds_key(" ".join(args)):
        notes.add(place, "engine_args holds what looks like a key, and was left out. Name keys in `api_key_env`.")
        args = []
    model = lifted.get("model") or task.model.strip() or default_model
    if task.model.strip() not in ("", model):
        notes.add(place, f"engine_args names the model {model}, which was taken in place of {task.model}.")
    spec: dict[str, Any] = {"model": model or TO_FILL_IN, "harness": harness}
    lacks = [] if model else ["an exact model (or import again with --model)"]
    prefix, _, rest = (model or "").partition("/")
    if harness == "command":
        spec["command"] = [TO_FILL_IN, "{model}"]
        lacks.append(f'the command that starts the engine "{task.engine}"')
    elif rest and (prefix == "openrouter" or (harness == "opencode" and prefix in (*PROVIDERS, "google"))):
        spec |= {"model": rest, "provider": prefix}
    elif not HARNESSES[harness].home_provider:
        spec["provider"] = TO_FILL_IN
        lacks.append("a provider, or a base_url with api_key_env")
    optional = {"effort": lifted.get("effort"), "args": args, "full_access": task.full_access}
    return spec | {name: value for name, value in optional.items() if value}, " and ".join(lacks) or None


def _lifted(words: Sequence[str], harness: str) -> tuple[dict[str, str], list[str]]:
    """The model and the effort are fields of a lane, which its receipts are held against. The rest stays as it is."""
    lifted, rest, at = {}, [], 0
    while at < len(words):
        option, equals, value = words[at].partition("=")
        taken = words[at : at + (1 if equals else 2)]
        value, name = value if equals else "".join(taken[1:]), _OPTIONS.get(option)
        if harness == "codex" and option in ("-c", "--config"):
            setting, _, value = value.partition("=")
            name = _CODEX_SETTINGS.get(setting.strip())
        if name and (value := value.strip().strip("\"'")):
            lifted[name] = value
            at += len(taken)
        else:
            rest.append(words[at])
            at += 1
    return lifted, rest
