"""bakeoff import"""

from pathlib import Path
from typing import Annotated

import typer


def import_manifest(
    manifest: Annotated[Path, typer.Argument(help="A Ringer manifest, such as swarm.json.")],
    into: Annotated[Path, typer.Option(metavar="DIR", help="The project to add it to, or to start.")] = Path(),
    model: Annotated[str | None, typer.Option(metavar="ID", help="The model of the tasks that name none.")] = None,
) -> None:
    """Turn a Ringer manifest into a config and cases. Runs nothing and replaces no file."""
    from bakeoff.config.loading import DEFAULT_CONFIG
    from bakeoff.importers import project
    from bakeoff.scoring.wording import counted
    from bakeoff.terminal import show

    done = project.import_manifest(manifest, into, model)
    lines = [
        f"Imported {counted(done.tasks, 'task')} as {counted(done.cases, 'case')} in {into / done.folder} "
        f"and {counted(done.lanes, 'lane')} in {into / done.config}."
    ]
    if done.notes:
        lines += ["", "Not carried over as it was:", *(f"- {note}" for note in done.notes)]
    chosen = "" if done.config == DEFAULT_CONFIG else f" --configfile {done.config}"
    first = "" if done.runnable else "fill in each REPLACE-ME, then "
    where = "" if into == Path() else f", in {into}"
    show([*lines, "", f"Next{where}: {first}`bakeoff lint{chosen}` and `bakeoff plan{chosen}`."])
