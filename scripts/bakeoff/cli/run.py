"""bakeoff run"""

import typer


def run(context: typer.Context) -> None:
    """Run the comparison. Any Snakemake option or target may follow.

    \b
    Exit codes:
      0    all cells passed
      1    some failed, errored or were blocked
      2    a configuration, setup or pipeline error
      130  interrupted
    """
    from bakeoff.cli.launch import launch

    raise typer.Exit(launch(context.args))
