"""bakeoff adapt"""

import math
from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli.options import ConfigFiles
from bakeoff.errors import UserError


def adapt(
    lane: Annotated[str, typer.Argument(metavar="LANE", help="The lane whose prompt to adapt.")],
    budget: Annotated[
        float | None, typer.Option(metavar="USD", help="For the search and the run together. Default: budget_usd.")
    ] = None,
    files: ConfigFiles = None,
) -> None:
    """Fit the prompt to a lane, add it as the lane LANE-adapted, and run.

    \b
    Exit codes:
      0    the adapted lane is in the config, and has run
      1    no prompt did better
      2    an error, or the budget ran out before any did
    """
    from bakeoff.adapting import adapt as adapting
    from bakeoff.pipeline.console import print_closing

    if budget is not None and not 0 < budget < math.inf:
        raise UserError("--budget takes an amount in USD above 0, such as 2.50.")
    comparison = adapting.adapt(adapting.Project(Path.cwd(), files or ()), lane, budget)
    if comparison is None:
        raise typer.Exit(1)
    print_closing(comparison)
