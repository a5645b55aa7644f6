"""bakeoff docs"""

from typing import Annotated

import typer

from bakeoff.cli.serve import NoOpen, Port, serve_until_interrupted
from bakeoff.errors import UserError


def docs(
    topic: Annotated[str | None, typer.Argument(help="A page, such as tutorial or roles/race-referee.en.")] = None,
    in_browser: Annotated[bool, typer.Option("--open", help="Read the manual in the browser.")] = False,
    port: Port = 0,
    no_open: NoOpen = False,
) -> None:
    """List the pages of the manual, print one as Markdown, or open them in the browser."""
    from bakeoff.config.text import suggestion
    from bakeoff.manual import DOCS, pages, title_of
    from bakeoff.terminal import columns, show

    known = pages()
    name = "readme" if topic is None else topic.lower().removeprefix("docs/").removesuffix(".md")
    if (page := known.get(name) or known.get(f"roles/{name}")) is None:
        raise UserError(f'The manual has no page "{topic}"{suggestion(name, known)}. `bakeoff docs` lists them.')
    if in_browser or no_open or port:
        from bakeoff.web.manual import manual_site

        serve_until_interrupted("Manual", manual_site(page), port, browser=not no_open)
    elif topic is not None:
        print(page.read_text(encoding="utf-8"), end="")
    else:
        show(columns([[name, title_of(path.read_text(encoding="utf-8"))] for name, path in known.items()]))
        print("\n`bakeoff docs TOPIC` prints a page, and `bakeoff docs --open` shows them in the browser.")
        print(f"The files are in {DOCS}")
