"""Markdown as HTML. Tags in the text are escaped, so what a model wrote stays text."""

import re
from functools import cache
from pathlib import PurePosixPath

import msgspec
from markdown_it import MarkdownIt

from bakeoff.config.turns import indented_json

LONGEST_RENDERED = 200_000  # characters
_MARKDOWN_FILES = (".md", ".markdown")
# Code, a diff and YAML also have stars, lists and lines that begin with one #.
_STRUCTURE = {"h2", "h3", "h4", "table"}
_BOLD = re.compile(r"(?<![\w)\]*])\*\*[^\s*][^*\n]*\*\*(?![\w(*])")


class ShownText(msgspec.Struct, frozen=True):
    """A text with every character of it, and its form as Markdown where it may be that."""

    text: str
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
    """Nothing tells Markdown from code for certain, so the page shows `html` only when it is asked to."""
    if (indented := indented_json(text)) is not None:
        return ShownText(indented)
    if file and PurePosixPath(file).suffix.lower() not in _MARKDOWN_FILES:
        return ShownText(text)
    if len(text) > LONGEST_RENDERED:
        return ShownText(text)
    parser = markdown_parser(breaks=True)
    tokens = parser.parse(text)
    is_markdown = file or _BOLD.search(text) or any(one.tag in _STRUCTURE or one.type == "fence" for one in tokens)
    return ShownText(text, parser.renderer.render(tokens, parser.options, {}) if is_markdown else None)
