"""bakeoff recheck"""

from pathlib import Path
from typing import Annotated

import typer

from bakeoff import limits
from bakeoff.cli.export import CandidateName, Gateway, To, print_rollout
from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison

_EXIT_CODES = {"switch": 0, "keep": 1, "unknown": 2}


def recheck(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Files or folders, as for `bakeoff import`.")],
    sample: Annotated[int, typer.Option(min=1, max=limits.TABLE_ROWS, metavar="N", help="Requests to draw.")] = 300,
    lane: CandidateName = None,
    to: To = Gateway.litellm,
    files: ConfigFiles = None,
    overrides: Overrides = None,
) -> None:
    """Find out from a live log whether the switch still holds. Asks the old model.

    \b
    Exit codes:
      0  it still holds
      1  go back; the config for that is printed
      2  it cannot tell yet, or there is an error
    """
    import traceback
    from contextlib import suppress

    from bakeoff.config.loading import read_config
    from bakeoff.config.validation import validated
    from bakeoff.errors import UserError
    from bakeoff.pipeline.console import print_closing
    from bakeoff.pipeline.in_process import todays_choice
    from bakeoff.rollout import recheck as rechecking
    from bakeoff.rollout.export import going_back
    from bakeoff.terminal import say, show
    from bakeoff.words import usd

    try:
        comparison = chosen_comparison(files, overrides)
        written, source = read_config(comparison.project, files or (), overrides or ())
        done = rechecking.recheck(todays_choice(comparison), validated(written, "config", source), logs, lane, sample)
    except (UserError, OSError):
        raise
    except (Exception, KeyboardInterrupt) as error:  # either would end in 1, which a script takes for "go back"
        is_interrupt = isinstance(error, KeyboardInterrupt)
        say("Interrupted." if is_interrupt else traceback.format_exc())
        raise typer.Exit(130 if is_interrupt else 2) from None
    if done.comparison:
        say(f"This recheck spent {usd(done.spent_usd)}.\n")
        print_closing(done.comparison)
    else:
        show(filter(None, [f"{done.ruling.headline}.", done.ruling.reason, done.ruling.next_step]))
    if done.ruling.answer == "keep":
        with suppress(UserError):  # no gateway can call the old lane, and the exit code must still say to go back
            plan, sentence = going_back(comparison)
            show([""])
            print_rollout(plan, to, sentence)
    raise typer.Exit(_EXIT_CODES[done.ruling.answer])
