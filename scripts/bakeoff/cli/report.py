"""bakeoff report"""

from typing import Annotated

import typer

from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison

NoText = Annotated[bool, typer.Option("--no-text", help="Also write report-no-text.html, for sharing.")]


def report(files: ConfigFiles = None, overrides: Overrides = None, no_text: NoText = False) -> None:
    """Rebuild every output from stored evidence, with no call, key or CLI."""
    from bakeoff.config.text import shown
    from bakeoff.pipeline.console import print_closing
    from bakeoff.pipeline.in_process import rebuild_outputs
    from bakeoff.reports.outputs import NO_TEXT_REPORT
    from bakeoff.store.files import write_atomic
    from bakeoff.terminal import show

    comparison = chosen_comparison(files, overrides)
    bare = comparison.folder / NO_TEXT_REPORT
    if no_text:
        write_atomic(bare, "")
    rebuild_outputs(comparison)
    print_closing(comparison)
    if no_text:
        show([f"To share, with no text: {shown(bare, comparison.project)}"])
