"""bakeoff catalog"""

from typing import Annotated

import typer

from bakeoff.cli.options import AsJson

OPENROUTER_MODELS = "https://openrouter.ai/api/v1/models"


def catalog(
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORD]...", help="List only what has these.")] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Fetch a new copy, and show what changed.")] = False,
    url: Annotated[str, typer.Option(envvar="BAKEOFF_CATALOG_URL", help="Where to fetch it.")] = OPENROUTER_MODELS,
    as_json: AsJson = False,
) -> None:
    """List exact OpenRouter IDs, labs and prices, from a dated local copy."""
    from msgspec.structs import replace

    from bakeoff.catalog import lines
    from bakeoff.catalog.listing import current_catalog
    from bakeoff.catalog.names import search
    from bakeoff.terminal import print_json, show

    if refresh:
        from bakeoff.catalog.refresh import refresh as fetch

    whole = fetch(url) if refresh else current_catalog()
    models = search(whole, words or [])
    if as_json:
        print_json(replace(whole, models=tuple(models)))
        return
    changes = whole.changes if refresh else None
    if words or not changes:
        show(lines.model_lines(models) if models else [f'No model has "{" ".join(words or [])}" in its ID or name.'])
    show([*(lines.change_lines(changes) if changes else ()), lines.origin_line(whole)])
