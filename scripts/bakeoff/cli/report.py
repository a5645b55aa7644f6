"""bakeoff report"""

from typing import Annotated

import typer

from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison

NoText = Annotated[bool, typer.Option("--no-text", help="Leave prompts and answers out of report.html, for sharing.")]


def report(files: ConfigFiles = None, overrides: Overrides = None, no_text: NoText = False) -> None:
    """Rebuild every output from stored evidence, with no call, key or CLI."""
    from bakeoff.pipeline.console import print_closing
    from bakeoff.pipeline.in_process import rebuild_outputs

    comparison = chosen_comparison(files, [*(overrides or ()), "report_text=false"] if no_text else overrides)
    rebuild_outputs(comparison)
    print_closing(comparison)
