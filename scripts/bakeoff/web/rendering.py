"""Markdown and JSON as HTML. Tags in the text are escaped, so what a model wrote stays text."""

from functools import cache
from html import escape
from pathlib import PurePosixPath

import msgspec
from markdown_it import MarkdownIt

from bakeoff.reports.html.turns import indented_json

LONGEST_RENDERED = 200_000  # characters
_MARKDOWN_FILES = (".md", ".markdown")
# A plain answer or a bare program has none of these, and would only lose its stars, underscores and comments.
_STRUCTURE = {"h2", "h3", "h4", "table", "ul", "ol"}


class ShownText(msgspec.Struct, frozen=True):
    """A text, and its rendered form where it has one."""

    raw: str
    html: str | None = None


@cache
def markdown_parser(*, links: bool = False, breaks: bool = False) -> MarkdownIt:
    """Without `links`, links and pictures stay as they were typed: none hides its address, and none is fetched."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": breaks}).enable(["table", "strikethrough"])
    parser.add_render_rule("table_open", lambda *_: '<div class="scroll" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    # Without their alignment, which is an inline style that the pages' security policy refuses.
    parser.add_render_rule("th_open", lambda *_: "<th>")
    parser.add_render_rule("td_open", lambda *_: "<td>")
    return parser if links else parser.disable(["link", "image", "autolink", "reference"])


def shown_text(text: str, file: str | None = None) -> ShownText:
    """A file is Markdown by its name, and any other text by having a heading, list, table, fence or bold words."""
    if (indented := indented_json(text)) is not None:
        return ShownText(text, None if indented == text.strip() else f"<pre>{escape(indented)}</pre>")
    if file and PurePosixPath(file).suffix.lower() not in _MARKDOWN_FILES:
        return ShownText(text)
    if len(text) > LONGEST_RENDERED:
        return ShownText(text)
    parser = markdown_parser(breaks=True)
    tokens = parser.parse(text)
    is_markdown = file or any(
        token.tag in _STRUCTURE or token.type == "fence" or any(part.markup == "**" for part in token.children or ())
        for token in tokens
    )
    return ShownText(text, parser.renderer.render(tokens, parser.options, {}) if is_markdown else None)
