"""The `bakeoff` command. Each subcommand imports what it needs when it is called, so that --help is quick."""

import gc
import sys
from typing import Annotated

import typer

from bakeoff import __version__
from bakeoff.cli.adapt import adapt
from bakeoff.cli.catalog import catalog
from bakeoff.cli.compare import compare
from bakeoff.cli.docs import docs
from bakeoff.cli.export import export
from bakeoff.cli.gate import gate
from bakeoff.cli.import_source import import_source
from bakeoff.cli.init import init
from bakeoff.cli.lint import lint
from bakeoff.cli.olympiad import olympiad
from bakeoff.cli.plan import plan
from bakeoff.cli.prove import prove
from bakeoff.cli.race import race
from bakeoff.cli.recheck import recheck
from bakeoff.cli.record import record
from bakeoff.cli.report import report
from bakeoff.cli.review import review
from bakeoff.cli.run import run
from bakeoff.cli.scoreboard import scoreboard
from bakeoff.cli.serve import serve
from bakeoff.errors import UserError, plain_machine_errors

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and so keys
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(init)
app.command("import")(import_source)
app.command()(lint)
app.command()(prove)
app.command()(plan)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
app.command()(report)
app.command()(review)
app.command()(adapt)
app.command()(serve)
app.command()(gate)
app.command()(export)
app.command()(recheck)
app.command()(race)
app.command()(olympiad)
app.command("olympiade", hidden=True)(olympiad)
app.command()(record)
app.command()(catalog)
app.command()(scoreboard)
app.command()(compare)
app.command()(docs)
app.command("manual", hidden=True)(docs)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bakeoff {__version__}")
        raise typer.Exit


@app.callback()
def _bakeoff(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find out whether a cheaper or newer language model can take over a real job."""


def main() -> None:
    gc.set_threshold(50_000)  # records stay until the end, and the collector would walk through them again and again
    try:
        with plain_machine_errors():
            app(prog_name="bakeoff")
    except UserError as error:
        from bakeoff.terminal import say

        say(f"Error: {error}")
        sys.exit(2)
    finally:
        gc.freeze()  # the system frees it all at once
