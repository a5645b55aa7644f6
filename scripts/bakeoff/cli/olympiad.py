"""bakeoff olympiad"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli.race_options import RaceOptions, with_race_options
from bakeoff.errors import UserError

NOTE = "An olympiad measures behaviour on its own tasks, never reason itself."


class Language(StrEnum):
    """The language of the shipped tasks."""

    EN = "en"
    DE = "de"


@with_race_options
def olympiad(
    options: RaceOptions,
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The disciplines. Default: bakeoff's own olympiad of reason.")
    ] = None,
    language: Annotated[
        Language | None, typer.Option(case_sensitive=False, help="Of bakeoff's own olympiad. Default: en.")
    ] = None,
) -> None:
    """Run each discipline of a bundle as its own race, and count the medals. It exits as `run` does."""
    from bakeoff.cli.race_runner import RaceRunner
    from bakeoff.installation import BUNDLE
    from bakeoff.races.bundles import read_bundle
    from bakeoff.terminal import say
    from bakeoff.words import listed

    if bundle and language:
        raise UserError("--language chooses among bakeoff's own bundles. Leave it out, or leave out --bundle.")
    folder = bundle.resolve() if bundle else BUNDLE / "cases" / "olympiad" / (language or Language.EN)
    disciplines = read_bundle(folder, Path.cwd())
    if disciplines.unchecked:
        say(f"Warning: no <task>.checks.json lies beside {listed(disciplines.unchecked)}, so any answer passes there.")
    cases = {"new_cases": disciplines.tasks, "case_folders": disciplines.folders}
    raise typer.Exit(RaceRunner(options).run(f"olympiad-{folder.name.lower()}", "olympiad", {"note": NOTE}, **cases))
