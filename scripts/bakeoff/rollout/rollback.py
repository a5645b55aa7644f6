"""The condition for going back, and writing it into the lanes of the user's config."""

from collections.abc import Sequence
from pathlib import Path

from bakeoff.config.lane import Lane
from bakeoff.config.loading import DEFAULT_CONFIG
from bakeoff.rollout.plan import Rollout
from bakeoff.store.config_edits import add_key
from bakeoff.words import points


def condition(plan: Rollout) -> str:
    return (
        f"Go back to {plan.old.model} when `bakeoff recheck` on the live log exits 1: the new answers are more than "
        f"{points(plan.comparison.margin)} behind, fail too often or cost more. `bakeoff export --share 0` undoes it."
    )


def fill_rollback(plan: Rollout, config_files: Sequence[Path]) -> list[str]:
    """A line on each lane that had no `rollback`. One that the user wrote stays."""
    project, lines = plan.comparison.project, []
    files, text = [*reversed(config_files), DEFAULT_CONFIG], condition(plan)
    for name in dict.fromkeys(lane.written_name for lane in plan.new if not lane.rollback):
        file = next((file for file in files if add_key(project / file, ["lanes", name], "rollback", text)), None)
        lines.append(
            f"That is now the `rollback` of {name} in {file}." if file else f"Put that into the `rollback` of {name}."
        )
    return lines


def _written_name(lane: Lane) -> str:
    return lane.name.removesuffix(f"+{lane.variant}") if lane.variant else lane.name
