"""bakeoff scoreboard"""

from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli.options import AsJson

Projects = Annotated[
    list[Path] | None,
    typer.Option("--project", metavar="DIR", help="A project to read in place of this one. May be repeated."),
]
TaskType = Annotated[str | None, typer.Option(metavar="T", help="Only the cases of this task type.")]


def scoreboard(
    folders: Annotated[list[Path] | None, typer.Argument(metavar="[DIR]...", help="The same as --project.")] = None,
    projects: Projects = None,
    task_type: TaskType = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only answers from then on: 2026-12-01, '1 Dec 2026', 30d.")
    ] = None,
    explore: Annotated[bool, typer.Option("--explore", help="List untested models worth a small trial.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show how each exact model has done, over all history. Calls no model."""
    from bakeoff.history import lines
    from bakeoff.history.dates import parse_since
    from bakeoff.history.rows import read_scoreboard
    from bakeoff.terminal import print_json, say, show

    chosen = [*(folders or ()), *(projects or ())] or [Path.cwd()]
    board = read_scoreboard(chosen, task_type, None if since is None else parse_since(since))
    for message in board.unread:
        say(f"warning: {message}")
    if explore:
        from bakeoff.catalog.listing import current_catalog
        from bakeoff.history.explore import trial_lines, trials

        catalog = current_catalog()
        found = trials(board, catalog, task_type, chosen)
        print_json(found) if as_json else show(trial_lines(found, catalog))
    elif as_json:
        print_json(board.rows)
    else:
        show(lines.scoreboard_lines(board) if board.rows else lines.why_empty(board, task_type, since))
