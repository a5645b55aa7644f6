"""The condition for going back, and writing it into the lanes of the user's config."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from bakeoff.config.lane import Lane
from bakeoff.config.loading import DEFAULT_CONFIG
from bakeoff.config.yaml_text import parse_yaml
from bakeoff.errors import UserError
from bakeoff.rollout.plan import Rollout
from bakeoff.store.files import write_atomic
from bakeoff.words import points


def condition(plan: Rollout) -> str:
    return (
        f"Go back to {plan.old.model} when `bakeoff recheck` on the live log exits 1: the new answers are more than "
        f"{points(plan.comparison.margin)} behind, fail too often or cost more. `bakeoff export --share 0` undoes it."
    )


def fill_rollback(plan: Rollout, config_files: Sequence[Path]) -> list[str]:
    """A line on each lane that had no `rollback`. One that the user wrote stays."""
    project, lines = plan.comparison.project, []
    files = [*reversed(config_files), DEFAULT_CONFIG]
    for name in dict.fromkeys(_written_name(lane) for lane in plan.new if not lane.rollback):
        file = next((file for file in files if _add_to(project / file, name, condition(plan))), None)
        lines.append(
            f"That is now the `rollback` of {name} in {file}." if file else f"Put that into the `rollback` of {name}."
        )
    return lines


def _written_name(lane: Lane) -> str:
    return lane.name.removesuffix(f"+{lane.variant}") if lane.variant else lane.name


def _add_to(path: Path, lane: str, rollback: str) -> bool:
    """Adds one key to the text, so that comments and layout stay, and only if nothing else then reads differently."""
    try:
        text = path.read_bytes().decode()
        mark, body = text[:1] * text.startswith("\ufeff"), text.removeprefix("\ufeff")
        spec = _child(_child(yaml.compose(body, yaml.SafeLoader), "lanes"), lane)
        entry, at = f"rollback: {json.dumps(rollback, ensure_ascii=False)}", spec.value[-1][0].start_mark
        ending = "\r\n" if "\r\n" in body else "\n"
        gap = ", " if spec.flow_style else ending + " " * at.column
        edited = body[: at.index] + entry + gap + body[at.index :]
        wanted = parse_yaml(body, str(path))
        wanted["lanes"] = wanted["lanes"] | {lane: wanted["lanes"][lane] | {"rollback": rollback}}
        if parse_yaml(edited, str(path)) != wanted:
            return False
        mode = path.stat().st_mode
        write_atomic(path.resolve(), (mark + edited).encode(), durable=True)
        path.chmod(mode)
    except (OSError, UnicodeDecodeError, LookupError, UserError, yaml.YAMLError):
        return False
    return True


def _child(node: Any, key: str) -> Any:
    return {name.value: value for name, value in node.value if isinstance(value, yaml.MappingNode)}[key]
