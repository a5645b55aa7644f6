"""bakeoff review"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison
from bakeoff.cli.serve import NoOpen, Port, interruptible
from bakeoff.errors import UserError
from bakeoff.signals import wait_unless_interrupted
from bakeoff.terminal import say

if TYPE_CHECKING:
    from bakeoff.config.model import Comparison
    from bakeoff.review.scope import Scope, Selection


class StaleReport(UserError):
    """The marks are stored, and the outputs could not be made again."""


def review(
    lane: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The candidate to review. Default: the one that the decision waits for."),
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="N random cases whose answers differ. Default: as many as needed."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every answer, also those that no decision needs.")] = False,
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a packet to review without the page.")
    ] = None,
    show_checks: Annotated[
        bool,
        typer.Option("--show-checks/--hide-checks", help="Put the checks' verdicts into the packet. They sway marks."),
    ] = False,
    sheet: Annotated[
        Path | None,
        typer.Option("--import", metavar="FILE", help="Read a packet's marks, or labels with id, lane and accepted."),
    ] = None,
    random_sample: Annotated[
        bool, typer.Option("--random-sample", help="The imported labels are on cases that were drawn at random.")
    ] = False,
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose marks these are. Default: your login name.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Draws another sample, in another order.")] = None,
    unreviewed: Annotated[bool, typer.Option("--unreviewed", help="Only answers that nobody has marked.")] = False,
    port: Port = 0,
    no_open: NoOpen = False,
    files: ConfigFiles = None,
    overrides: Overrides = None,
) -> None:
    """Compare answers side by side, without knowing which lane wrote them."""
    import getpass
    import shlex

    from bakeoff.review.items import Answers
    from bakeoff.review.packet import export_packet
    from bakeoff.review.scope import Selection, scope_of
    from bakeoff.review.sheet import SHEET, import_sheet
    from bakeoff.words import counted, one_line

    selection = Selection(lane, sample, seed, unreviewed, everything)
    if sheet and (export or selection != Selection()):
        raise UserError("--import reads a whole sheet. Leave out --export and the options that choose cases.")
    if sample and everything:
        raise UserError("--all takes every case. Leave out either it or --sample.")
    if random_sample and not sheet:
        raise UserError("--random-sample is for labels that you --import. To draw a sample, use --sample N.")
    if show_checks and not export:
        raise UserError("--show-checks is for a packet that you --export.")
    comparison = chosen_comparison(files, overrides)
    chosen = [f"--configfile={file}" for file in files or ()] + [f"--config={pair}" for pair in overrides or ()]
    if export:
        scope = scope_of(answers := Answers(comparison), selection)
        written = export_packet(answers.store, scope, export, with_checks=show_checks)
        print(_opening(scope))
        print(f"Wrote {counted(written, 'answer')} to {export}, each in a folder with its assignment.")
        better = ", and yes under preferred for the better answer of a case" * (written > scope.cases)
        print(f"In {SHEET}, write yes or no under accepted{better}. Go from the top, and skip no case.")
        print(f"Then: {shlex.join(['bakeoff', 'review', '--import', str(export / SHEET), *chosen])}")
        return
    try:
        name = one_line(reviewer or "") or getpass.getuser()
    except (KeyError, OSError):
        raise UserError("This account has no login name. Say whose marks these are with --reviewer.") from None

    def rebuild() -> "Comparison":
        from bakeoff.pipeline.in_process import rebuild_outputs

        try:
            # Read again, since the config may have been edited during a long review.
            rebuild_outputs(current := chosen_comparison(files, overrides))
        except UserError as error:
            command = shlex.join(["bakeoff", "report", *chosen])
            raise StaleReport(
                f"The marks are stored, but the report does not show them yet. {error}\nThen use: {command}"
            ) from error
        return current

    try:
        if sheet:
            imported = import_sheet(
                comparison, sheet, name, named=bool(one_line(reviewer or "")), random_sample=random_sample
            )
            lines = [f"Imported {counted(imported.saved, 'mark')}.", *map(one_line, imported.notices)]
            print("\n".join(lines), flush=True)
            # Also with nothing new: an earlier import may have been killed before it could update the report.
            _print_results(rebuild())
        else:
            _review_in_browser(comparison, selection, name, rebuild, port, browser=not no_open)
    except StaleReport as error:
        say(str(error))


def _review_in_browser(
    comparison: "Comparison",
    selection: "Selection",
    reviewer: str,
    rebuild: Callable[[], "Comparison"],
    port: int,
    *,
    browser: bool,
) -> None:
    from bakeoff.config.text import shown
    from bakeoff.review.items import Answers
    from bakeoff.review.session import ReviewSession
    from bakeoff.web.review import ReviewSite
    from bakeoff.web.server import Server
    from bakeoff.words import counted

    site = ReviewSite(session := ReviewSession(Answers(comparison), selection, reviewer))
    server = Server(port)
    server.announce("Blind review", browser=browser)
    print(_opening(session.scope), flush=True)
    with server.serving(site.app), site.closing():
        with interruptible():
            print("Each mark is saved at once. Finish in the page, or with Ctrl-C here.", flush=True)
            wait_unless_interrupted(site.finished)
        session.close()
        left, cases = session.cases_left(), session.scope.cases
        print(f"{reviewer} has marked {cases - left:,} of {counted(cases, 'case')}.", flush=True)
        # Not only after new marks: an earlier session may have been killed before it could update the report.
        if left == cases and not session.saved:
            return
        comparison = rebuild()
    if left:
        print(f"Updated {shown(comparison.folder / 'report.html', comparison.project)}. It shows who wrote what.")
    else:
        print(session.outcome()[0].verdict, end="")
        _print_results(comparison)


def _opening(scope: "Scope") -> str:
    from bakeoff.words import listed, one_line

    baseline, *others = scope.sides
    subject = f"{listed(others)} beside {baseline}" if others else baseline
    return f"{one_line(scope.outlook)}\nIt shows the answers of {one_line(subject)}."


def _print_results(comparison: "Comparison") -> None:
    from bakeoff.pipeline.console import print_closing

    print()
    print_closing(comparison)
