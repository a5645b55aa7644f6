"""bakeoff export"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison

if TYPE_CHECKING:
    from bakeoff.rollout.plan import Rollout

CandidateName = Annotated[
    str | None, typer.Option("--lane", metavar="NAME", help="A lane or a policy, in place of the recommended one.")
]


class Gateway(StrEnum):
    """What a recommendation can be written for."""

    litellm = "litellm"
    openrouter = "openrouter"


To = Annotated[Gateway, typer.Option(case_sensitive=False, help="The gateway to write it for.")]


def export(
    to: To = Gateway.litellm,
    share: Annotated[
        str | None, typer.Option(metavar="PERCENT", help="Of the traffic. Default: 10. With 0, it all goes back.")
    ] = None,
    lane: CandidateName = None,
    files: ConfigFiles = None,
    overrides: Overrides = None,
) -> None:
    """Print the config that gives the recommended model live work. Calls no model."""
    from bakeoff.pipeline.in_process import rebuild_outputs, todays_choice
    from bakeoff.rollout.export import going_back, parse_share, rollout_of
    from bakeoff.rollout.rollback import condition, fill_rollback
    from bakeoff.terminal import say

    percent = None if share is None else parse_share(share)
    comparison = chosen_comparison(files, overrides)
    plan, sentence = going_back(comparison) if percent == 0 else rollout_of(todays_choice(comparison), lane, percent)
    print_rollout(plan, to, sentence)
    if plan.new:
        say(condition(plan))
        if lines := fill_rollback(plan, files or ()):
            say("\n".join(lines))
            rebuild_outputs(chosen_comparison(files, overrides))


def print_rollout(plan: "Rollout", to: Gateway, sentence: str) -> None:
    """Only the config goes to standard output."""
    from bakeoff.rollout.export import to_litellm, to_openrouter
    from bakeoff.store.files import write_atomic
    from bakeoff.store.key_shapes import without_keys
    from bakeoff.terminal import say, show

    exported = (to_litellm if to is Gateway.litellm else to_openrouter)(plan)
    for name, text in exported.files.items():
        write_atomic(plan.comparison.folder / name, without_keys(text).encode())
    show([without_keys(exported.text).rstrip()])
    say("\n".join([sentence, *exported.lines]))
