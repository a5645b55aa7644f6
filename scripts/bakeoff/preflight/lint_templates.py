"""Placeholders and cells that would reach the model in another form than was meant. `verbatim` says that one is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from bakeoff.config.case_texts import way_out
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Comparison
from bakeoff.config.options import template_values
from bakeoff.config.pictures import has_picture_of
from bakeoff.config.rewrites import SLOT, Rewrite, fitting
from bakeoff.config.templates import PLACEHOLDER, column_named, placeholders_in, texts_in
from bakeoff.config.tool_schemas import with_standard_types
from bakeoff.config.wording import Wording
from bakeoff.errors import UserError
from bakeoff.store.results import Fault

TOTALS = re.compile(r"(?:grand )?totals?:?|sum", re.IGNORECASE)  # how a last line of totals starts
_EXPRESSION = re.compile(r"\{\{([^\n]{1,200}?)\}\}")
_FILTERED = re.compile(r"\s*[\w.]+\s*(?:\|\s*[a-z]|\[)")
_STATEMENT = re.compile(r"\{%[-+]?\s*(?:if|for|set|raw|macro|filter)\b[^\n]{0,200}?%\}")
_SINGLE = re.compile(r"(?<![A-Za-z{}])\$?\{([^{}\n]{1,200})\}(?!\})")  # not LaTeX's \boxed{answer}
_OWN_SLOTS = ("{case}", "{junit}")
_CONDITION = re.compile(r"\{%.*?%\}|\{\{[^{}]*(?:\b(?:if|or)\b|\|\s*d(?:efault)?\b)[^{}]*\}\}", re.DOTALL)
_QUESTIONS = ("question", "prompt", "query", "instruction", "problem")
_USUALLY = 0.9  # a column that is filled in more of its rows than this is missed where it is blank
_USE_JINJA = "Add `template: jinja` to case.yaml to have it filled in"
_USE_INPUTS = "Put the file in inputs/, and name it in a column `inputs`"

_CHAT = re.compile(r"""[\s[]*\[\s*\{(?=.*["']role["']\s*:\s*["'](?:system|developer|user|assistant)["'])""", re.DOTALL)
_FILE = re.compile(r"\s*file://[^\n]+\s*\Z")
_PICTURE_NAME = re.compile(r"\s*[^\n]{1,2000}\.(?:png|jpe?g|gif|webp)\s*\Z", re.IGNORECASE)
_ENCODED = re.compile(r"(?:;base64,|iVBORw0K|/9j/)[A-Za-z0-9+/]{1000}")


def template_faults(rows: Sequence[Case], comparison: Comparison) -> Iterator[Fault]:
    """Of one case folder."""
    first = rows[0]
    faults = [*_lane_faults(rows, [lane for lane in comparison.lanes if lane.makes_calls])]
    if first is comparison.cases[0]:
        faults += _unused_rewrites(comparison)
    if first.row:
        faults += _table_faults(first)
        faults += () if first.from_traffic else (*_cell_faults(rows), *_blank_faults(rows))
    elif comparison.mode == "bakeoff" and not (first.templates.jinja or first.repository):
        looked_for = [dict(template_values(check)) for check in first.checks if check.proves]
        texts = texts_in([first.templates.prompts, looked_for])
        if left := _unmeant((one for text in texts for one in placeholders_in(text)), first):
            faults.append(f"{left} is not filled in, since the case has no table. {way_out(left, 'Add `table`')}")
    faults += () if first.from_traffic else _tool_faults(rows)
    yield from (("error", fault) for fault in faults)
    if repeats := len(rows) - len({tuple(row.row.values()) for row in rows}):  # only rows with no id can
        yield "warning", f"{repeats:,} of its rows only repeat others. They are bought, but prove no more. Delete them."


def _unmeant(found: Iterable[str], case: Case) -> str | None:
    return next((one for one in found if not case.templates.is_verbatim(one)), None)


def _table_faults(case: Case) -> Iterator[str]:
    texts = (*case.templates.sent, *case.templates.unsent)
    if not case.templates.jinja and (left := _unmeant((one for text in texts for one in _jinja_in(text, case)), case)):
        yield f"{left} is not filled in, since it is more than a column's name. {way_out(left, _USE_JINJA)}"
    if left := _unmeant((one for text in texts for one in _single_braces_in(text, case)), case):
        yield f"{left} is not filled in. {way_out(left, _double(left))}"


def _double(single: str) -> str:
    return f"Write {{{{ {single.strip('${} ')} }}}}"


def _single_braces_in(text: str, case: Case) -> Iterator[str]:
    found = (match for match in _SINGLE.finditer(text) if match[0] not in _OWN_SLOTS)
    return (match[0] for match in found if column_named(match[1], case.row) and not match[1].isdigit())


def _jinja_in(text: str, case: Case) -> Iterator[str]:
    """Double braces that compute something from a column. Others, as round JSON, may be meant as they stand."""
    for match in _EXPRESSION.finditer(text):
        words = re.findall(r"[^\W\d]\w*", re.sub(r""""[^"]*"|'[^']*'""", "", match[1]))
        is_filled = any(name.strip().casefold() in case.row for name in PLACEHOLDER.findall(f"{match[0]}}}"))
        if not is_filled and (_FILTERED.match(match[1]) or any(column_named(word, case.row) for word in words)):
            yield match[0]
    yield from _STATEMENT.findall(text)


def _lane_faults(rows: Sequence[Case], lanes: Sequence[Lane]) -> Iterator[str]:
    first = rows[0]
    for lane in lanes:
        whose = f"the variant {lane.variant}" if lane.variant else f"the lane {lane.name}"
        if lane.messages and first.request.loop:
            yield f"it takes several turns, so the `messages` of {whose} cannot take the place of its own."
        elif first.templates.jinja:
            try:
                for row in rows:
                    Wording.of(lane, row.filler)
            except UserError as error:
                yield f"with {whose}: {error}"
        elif lane.messages:
            yield f"the `messages` of {whose} take the place of this case's, so it needs `template: jinja`."
        for added in filter(None, (left_unfilled(one, first) for one in lane.adapted)):
            yield f"{added} in the adapted prompt of {whose} is not filled in. {way_out(added, 'Remove it')}"
        for key, text in (
            ("wording", (lane.wording or "").replace("{prompt}", "")),
            ("system prompt", lane.system or ""),
        ):
            unfilled = () if first.templates.jinja else (*placeholders_in(text), *_jinja_in(text, first))
            if left := _unmeant(unfilled, first):
                yield f"{left} in the {key} of {whose} is not filled in. {way_out(left, _USE_JINJA)}"
            elif left := _unmeant(_single_braces_in(text, first), first):
                cure = f"{_double(left)}, with `template: jinja` in case.yaml"
                yield f"{left} in the {key} of {whose} is not filled in. {way_out(left, cure)}"


def left_unfilled(rewrite: Rewrite, case: Case) -> str | None:
    """What a rewrite adds that looks like a template, and would be sent as it stands."""
    found = (*_jinja_in(rewrite.after, case), *_single_braces_in(rewrite.after, case))
    return _unmeant((one for one in found if one not in rewrite.before and not SLOT.fullmatch(one)), case)


def _unused_rewrites(comparison: Comparison) -> Iterator[str]:
    """The lane would pass for adapted, and be sent the plain prompt."""
    for lane in (lane for lane in comparison.lanes if lane.adapted):
        plain = replace(lane, adapted=())
        with suppress(UserError):  # another fault names it
            if not any(fitting(lane.adapted, case.messages_for(plain)) for case in comparison.cases):
                yield f"the prompt has changed since {lane.name} was adapted. Remove that lane, and adapt again."


def _cell_faults(rows: Sequence[Case]) -> Iterator[str]:
    first, templates = rows[0], rows[0].templates
    whole = {name.strip().casefold() for text in templates.prompts for name in PLACEHOLDER.findall(text)}
    for column in templates.pasted(first.row):
        cells = [row.row[column] for row in rows if row.row[column].strip()]
        if column in whole and any(map(_CHAT.match, cells)):
            cure = f'To send them as a conversation, write `messages: "{{{{ {column} }}}}"` in case.yaml'
            yield f'the column "{column}" holds chat messages, which would be sent as text. {way_out(column, cure)}'
        elif cells and all(map(_PICTURE_NAME.match, cells)) and not any(map(_FILE.match, cells)) and not first.inputs:
            yield f'the column "{column}" names pictures, but only the names are sent. {way_out(column, _USE_INPUTS)}'
        elif any(map(_ENCODED.search, cells)):
            cure = "Put a PNG, JPEG, GIF, WebP or PDF into a column of its own to have it attached"
            yield f'the column "{column}" holds a file in base64, which would be sent as text. {way_out(column, cure)}'
    for column in sorted(templates.columns(first.row, (*templates.sent, *templates.unsent))):
        named = next((row.row[column].strip() for row in rows if _FILE.match(row.row[column])), None)
        if named and not templates.is_verbatim(column):
            yield f'the column "{column}" holds {named[:80]}, but no file is read. {way_out(column, _USE_INPUTS)}'


def _tool_faults(rows: Sequence[Case]) -> Iterator[str]:
    tools = ((row, tool) for row in rows for tool in row.request.tools if not row.templates.is_verbatim(tool.name))
    for row, tool in tools:
        if with_standard_types(tool.parameters) != tool.parameters:
            cure = 'Write JSON Schema\'s, such as "object" and "number", as `bakeoff import` does for a table'
            place = f" in {row.row_place}" if row.row_place else ""
            yield (
                f'the tool {tool.name}{place} has types such as "dict" or "float", which providers refuse or ignore. '
                f"{way_out(tool.name, cure)}"
            )
            return


def is_missed(column: str, blank: int, rows: int) -> bool:
    """Whether a row needs this column of its prompt. One that is often blank, such as a hint, is optional."""
    return column in _QUESTIONS or blank < (1 - _USUALLY) * rows


def _blank_faults(rows: Sequence[Case]) -> Iterator[str]:
    """Rows that lack their question."""
    templates = rows[0].templates
    pasted = templates.pasted(rows[0].row)
    guarded = re.findall(r"\w+", " ".join(_CONDITION.findall("\n".join(templates.prompts))).casefold())
    others = templates.columns(rows[0].row, templates.sent).difference(pasted)
    for column in pasted:
        blank = [row for row in rows if not row.row[column].strip() and not has_picture_of(column, row.inputs)]
        is_needed = column not in guarded and is_missed(column, len(blank), len(rows))
        bare = [row for row in blank if not (row.inputs or any(row.row[one].strip() for one in (*pasted, *others)))]
        if faulty := blank if is_needed and blank else bare:
            more = f" and {len(faulty) - 1:,} more" if len(faulty) > 1 else ""
            cure = "Fill it in, or delete the row"
            yield f'the column "{column}" is blank in {faulty[0].row_place}{more}. {way_out(column, cure)}'
            return
