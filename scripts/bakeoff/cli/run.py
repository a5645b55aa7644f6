"""bakeoff run"""

import sys
from typing import Annotated

import typer


def run(
    context: typer.Context,
    watch: Annotated[bool, typer.Option("--open", help="Follow the run on the dashboard, in the browser.")] = False,
) -> None:
    """Run the comparison. Any Snakemake option or target may follow.

    \b
    Exit codes:
      0    all cells passed
      1    some failed, errored or were blocked
      2    a configuration, setup or pipeline error
      130  interrupted
    """
    from bakeoff.cli.launch import launch
    from bakeoff.cli.serve import watched

    words = list(context.args)
    if "--" in sys.argv:  # the parser drops it, but Snakemake needs it between --config and a target
        words.insert(len(words) - len(sys.argv) + sys.argv.index("--") + 1, "--")
    raise typer.Exit(watched(lambda: launch(words)) if watch else launch(words))
