"""bakeoff compare"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli.options import AsJson
from bakeoff.cli.scoreboard import Projects, TaskType


class Sides(StrEnum):
    """What `bakeoff compare` sets side by side."""

    rounds = "rounds"
    systems = "systems"


def compare(
    what: Annotated[Sides, typer.Argument(case_sensitive=False, help="What to compare.")],
    names: Annotated[list[str] | None, typer.Argument(metavar="[FIRST SECOND]", help="Default: the last two.")] = None,
    projects: Projects = None,
    lane: Annotated[str | None, typer.Option(help="Only this lane, by its name or its model.")] = None,
    task_type: TaskType = None,
    as_json: AsJson = False,
) -> None:
    """Compare each lane with itself in another round, or on another system. Calls no model."""
    from bakeoff.history.contrast import Across
    from bakeoff.history.lines import contrast_lines
    from bakeoff.history.past import read_past
    from bakeoff.history.sides import compare_sides
    from bakeoff.terminal import print_json, say, show

    past = read_past(projects or [Path.cwd()])
    for message in past.unread:
        say(f"warning: {message}")
    across: Across = "time" if what is Sides.rounds else "system"
    contrasts, unpaired = compare_sides(past.comparable, across, names or [], lane, task_type)
    if as_json:
        print_json(contrasts)
    else:
        show(contrast_lines(contrasts))
    for message in unpaired:
        say(message)
