"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bakeoff.config.model import Comparison

ConfigFiles = Annotated[
    list[Path] | None,
    typer.Option("--configfile", metavar="FILE", help="The config to use in place of config/config.yaml."),
]
Overrides = Annotated[
    list[str] | None, typer.Option("--config", "-C", metavar="KEY=VALUE", help="Set a top-level key of the config.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def chosen_comparison(files: list[Path] | None, overrides: list[str] | None) -> "Comparison":
    """The comparison of the project in the current folder."""
    from bakeoff.pipeline.build import open_comparison

    return open_comparison(Path.cwd(), files or (), overrides or ())
