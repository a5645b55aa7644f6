"""bakeoff review"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison
from bakeoff.cli.serve import NoOpen, Port, interruptible
from bakeoff.errors import UserError
from bakeoff.terminal import say

if TYPE_CHECKING:
    from bakeoff.config.model import Comparison
    from bakeoff.review.items import Selection


class StaleReport(UserError):
    """The marks are stored, and the outputs could not be made again."""


def review(
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a packet to review without the page.")
    ] = None,
    hide_checks: Annotated[
        bool, typer.Option("--hide-checks", help="Leave the checks' verdicts out of the packet, as a sample needs.")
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
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only N random cases or groups, with every lane's answers.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Draws another sample, and gives the cases another order.")] = 0,
    unreviewed: Annotated[bool, typer.Option("--unreviewed", help="Only answers that nobody has marked.")] = False,
    port: Port = 0,
    no_open: NoOpen = False,
    files: ConfigFiles = None,
    overrides: Overrides = None,
) -> None:
    """Accept or reject the answers without knowing which lane wrote them."""
    import getpass
    import shlex

    from bakeoff.review.items import Selection, items_to_review
    from bakeoff.review.packet import export_packet
    from bakeoff.review.sheet import SHEET, import_sheet
    from bakeoff.words import counted, one_line

    selection = Selection(sample, seed, unreviewed)
    if sheet and (export or selection != Selection()):
        raise UserError("--import reads a whole sheet. Leave out --export, --sample, --seed and --unreviewed.")
    if random_sample and not sheet:
        raise UserError("--random-sample is for labels that you --import. To draw a sample, use --sample N.")
    if hide_checks and sheet:
        raise UserError("--hide-checks is for a packet that you --export.")
    comparison = chosen_comparison(files, overrides)
    chosen = [f"--configfile={file}" for file in files or ()] + [f"--config={pair}" for pair in overrides or ()]
    if export:
        items = items_to_review(comparison, selection)
        export_packet(comparison, items, export, seed, with_checks=not hide_checks)
        print(f"Wrote {counted(len(items), 'answer')} to {export}, each in a folder with its assignment.")
        print(f"In {SHEET}, write yes or no under accepted. Go from the top: an unbroken start is a random sample.")
        if sample and not hide_checks:
            print("The packet shows the checks' verdicts, and reviewers lean towards them. --hide-checks avoids that.")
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
            if imported.saved:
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
    from bakeoff.review.items import Selection, items_to_review
    from bakeoff.review.session import ReviewSession
    from bakeoff.web.review import ReviewSite
    from bakeoff.web.server import Server
    from bakeoff.words import counted

    # One case is enough to know that there is something to show. Reading all of them can take seconds.
    items_to_review(comparison, selection if selection.unreviewed else Selection(sample=1))
    server = Server(port)
    server.announce("Blind review", browser=browser)
    site = ReviewSite(
        session := ReviewSession(comparison, items_to_review(comparison, selection), reviewer, selection.seed)
    )
    with server.serving(site.app), site.closing():
        with interruptible():
            print("Each mark is saved at once. Finish in the page, or with Ctrl-C here.", flush=True)
            site.finished.wait()
        session.close()
        marked = len(session.entries())
        print(f"{reviewer} has marked {marked:,} of {counted(len(session.items), 'answer')}.", flush=True)
        # Not only after new marks: an earlier session may have been killed before it could update the report.
        if not session.saved + marked:
            return
        comparison = rebuild()
    if marked < len(session.items):
        print(f"Updated {shown(comparison.folder / 'report.html', comparison.project)}. It shows who wrote what.")
    else:
        _print_results(comparison)


def _print_results(comparison: "Comparison") -> None:
    from bakeoff.pipeline.console import print_closing

    print()
    print_closing(comparison)
