"""Placeholders and cells that would reach the model in another form than was meant."""

import re
from collections.abc import Iterator, Sequence

from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.config.templates import PLACEHOLDER, column_named, first_placeholder, texts_in
from bakeoff.config.wording import Wording
from bakeoff.errors import UserError
from bakeoff.store.results import Fault

_EXPRESSION = re.compile(r"\{\{([^\n]{1,200}?)\}\}")
_STATEMENT = re.compile(r"\{%[-+]?\s*(?:if|for|set|raw|macro|filter)\b[^\n]{0,200}?%\}")
_CHAT = re.compile(r"""\s*\[\s*\{(?=.*["']role["']\s*:\s*["'](?:system|developer|user|assistant)["'])""", re.DOTALL)
_USE_JINJA = "Add `template: jinja` to case.yaml to have it filled in."


def template_faults(rows: Sequence[Case], lanes: Sequence[Lane]) -> Iterator[Fault]:
    """Of one case folder."""
    first = rows[0]
    yield from _lane_faults(rows, [lane for lane in lanes if lane.makes_calls])
    if not first.templates.jinja:
        if left := _left_in(first.templates.task_type, first):
            yield "warning", f"{left} in task_type is left as it stands. {_USE_JINJA}"
        texts = (*first.templates.sent, *first.templates.unsent)
        if first.row and (left := next(filter(None, (_jinja_in(text, first) for text in texts)), None)):
            yield "warning", f"{left} is taken as it stands, since it is more than a column's name. {_USE_JINJA}"
    if first.row:
        yield from _cell_faults(rows)


def _jinja_in(text: str, case: Case) -> str | None:
    """Double braces that compute something from a column. Others, as round JSON, may be meant as they stand."""
    for match in _EXPRESSION.finditer(text):
        words = re.findall(r"[^\W\d]\w*", re.sub(r""""[^"]*"|'[^']*'""", "", match[1]))
        is_filled = any(name.strip().casefold() in case.row for name in PLACEHOLDER.findall(f"{match[0]}}}"))
        if not is_filled and any(column_named(word, case.row) for word in words):
            return match[0]
    return statement[0] if (statement := _STATEMENT.search(text)) else None


def _left_in(text: str, case: Case) -> str | None:
    return first_placeholder(text) or _jinja_in(text, case)


def _lane_faults(rows: Sequence[Case], lanes: Sequence[Lane]) -> Iterator[Fault]:
    first = rows[0]
    for lane in lanes:
        whose = f"the variant {lane.variant}" if lane.variant else f"the lane {lane.name}"
        if lane.messages and first.request.loop:
            yield "error", f"it takes several turns, so the `messages` of {whose} cannot take the place of its own."
        elif first.templates.jinja:
            try:
                for row in rows:
                    Wording.of(lane, row.filler)
            except UserError as error:
                yield "error", f"with {whose}: {error}"
        elif lane.messages:
            yield "error", f"the `messages` of {whose} take the place of this case's, so it needs `template: jinja`."
        else:
            for key, text in (("wording", lane.wording), ("system prompt", lane.system)):
                if left := next(filter(None, (_left_in(one, first) for one in texts_in(text))), None):
                    yield "warning", f"{left} in the {key} of {whose} is sent as it stands. {_USE_JINJA}"


def _cell_faults(rows: Sequence[Case]) -> Iterator[Fault]:
    first, templates = rows[0], rows[0].templates
    pasted = {name.strip().casefold() for text in templates.prompts for name in PLACEHOLDER.findall(text)}
    for column in sorted(pasted.intersection(first.row)):
        if any(_CHAT.match(row.row[column]) for row in rows):
            yield (
                "warning",
                f'the column "{column}" holds chat messages, which are put into the prompt as JSON text. To send '
                f'them as a conversation, write `messages: "{{{{ {column} }}}}"` in case.yaml instead.',
            )
    for column in sorted(templates.columns(first.row, (*templates.sent, *templates.unsent))):
        if row := next((row for row in rows if re.fullmatch(r"\s*file://[^\n]+\s*", row.row[column])), None):
            yield (
                "warning",
                f'the column "{column}" holds {row.row[column].strip()[:80]}, which is used as text: no file is read. '
                "Put the file in inputs/, and name it in a column `inputs`.",
            )
    if repeats := len(rows) - len({tuple(row.row.values()) for row in rows}):  # only rows with no id can
        yield (
            "warning",
            f"{repeats:,} of its rows only repeat others, and count as further cases. Delete them. To ask a "
            "question again, use `repeats`.",
        )
