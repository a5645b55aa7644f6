"""From a table to a config and one case folder."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bakeoff.config.digests import digest
from bakeoff.config.options import Json
from bakeoff.config.rows import NO, YES
from bakeoff.config.tables import READERS
from bakeoff.config.yaml_text import yaml_text
from bakeoff.errors import UserError
from bakeoff.importers.base import Imported, Importer, ImportOptions
from bakeoff.importers.models import lane_to_fill_in, named_judge, named_lanes
from bakeoff.importers.table.answers import Proposal, propose, slot
from bakeoff.importers.table.prompt import picture_inputs, request_of
from bakeoff.importers.table.roles import LIKELY, Roles, find_roles, plain, slice_columns
from bakeoff.importers.table.sheet import Sheet
from bakeoff.importers.writing import TO_FILL_IN, Destination
from bakeoff.preflight.lint_templates import TOTALS, is_missed
from bakeoff.store.key_shapes import without_keys
from bakeoff.terminal import columns
from bakeoff.words import counted, listed

_CONCURRENCY = 4
_PLENTY = 2000  # rows, of which a sample decides as well


def import_table(options: ImportOptions) -> Imported:
    lanes = named_lanes(options) or {"current": lane_to_fill_in(), "candidate": lane_to_fill_in()}
    judge = named_judge(options)
    stem = options.sources[0].stem if len(options.sources) == 1 else options.sources[0].resolve().parent.name
    to = Destination.free(options.into, options.name_or(stem))
    sheet = Sheet.read(options.sources, [*LIKELY, *options.input, *filter(None, [options.expected])])
    roles = _with_free_names(sheet, find_roles(sheet, options.input, options.expected))
    blank = _drop_blank_rows(sheet, roles)
    proposal, total = propose(sheet, roles), len(sheet.rows)  # from all rows, so that a sample lacks no label
    if options.sample:
        drawn = set(sorted(range(total), key=lambda n: digest(["sample", sheet.rows[n]]))[: options.sample])
        sheet.keep(drawn.__contains__)
    slices = slice_columns(sheet, roles)
    unused = [one for one in sheet.columns if one not in (*roles.sent, roles.expected, roles.tests, *slices, "id")]
    keys, prompt = request_of(sheet, roles, proposal.request)
    files = picture_inputs(sheet, roles)
    table, tables = sheet.as_files()
    spec = {"table": table, **keys} | ({"checks": list(proposal.checks)} if proposal.checks else {"unchecked": True})
    texts = {"case.yaml": yaml_text(spec)} | ({"prompt.md": prompt} if prompt else {})
    for column in sheet.columns if "template" in keys else ():  # a variable of Jinja holds no space
        texts = {name: text.replace(slot(column), slot(plain(column))) for name, text in texts.items()}
    files |= tables | {name: text.encode() for name, text in texts.items()}

    settings: dict[str, Json] = to.settings | {"lanes": lanes}
    settings |= {"judge": judge or lane_to_fill_in()} if judge or proposal.needs_judge else {}
    config = yaml_text(settings | ({"slices": slices} if slices else {}) | {"concurrency": _CONCURRENCY})
    to.write(config, {Path(name): content for name, content in files.items()})

    rows = counted(total, "row") if len(sheet.rows) == total else f"{len(sheet.rows):,} of {total:,} rows, at random,"
    hint = ["A few hundred rows usually decide: `--sample 300` draws them."] * (len(sheet.rows) > _PLENTY)
    choices = columns([["", *line] for line in _choices(roles, proposal, slices, unused, list(lanes))])
    steps = [f"put your own instructions into {to.folder / 'prompt.md'}"] * bool(prompt)
    steps += [f"fill in each {TO_FILL_IN} in {to.config}"] * (TO_FILL_IN in config)
    return Imported(
        destination=to,
        summary=list(map(without_keys, [f"Imported {rows} into {to.folder / table}.", *choices, *hint])),
        notes=[f"{counted(len(blank), 'row')} left out for lack of an input or an answer: {listed(blank)}."]
        if blank
        else [],
        first=" and ".join(steps),
        next_commands=("plan", "run"),
    )


def _with_free_names(sheet: Sheet, roles: Roles) -> Roles:
    """Renames each column that has a name with a meaning in a case's table, and does not mean that."""

    def is_foreign(column: str) -> bool:
        cells = sheet.cells(column)
        if column == "id":
            return len(set(cells)) < len(sheet.rows)
        is_answer = column == roles.expected
        return (
            column == "inputs" or is_answer or (column == "critical" and not {c.lower() for c in cells} <= {*YES, *NO})
        )

    own = [one for one in ("id", "inputs", "kind", "critical", "task_type") if one in sheet.columns and is_foreign(one)]
    new: dict[str, str] = {column: sheet.rename(column, f"source_{column}") for column in own}
    return replace(
        roles,
        inputs=tuple(new.get(one, one) for one in roles.inputs),
        picture_files=tuple(new.get(one, one) for one in roles.picture_files),
        expected=roles.expected and new.get(roles.expected, roles.expected),
    )


def _drop_blank_rows(sheet: Sheet, roles: Roles) -> list[str]:
    rows, asked = sheet.rows, (*roles.inputs, *roles.picture_files)
    sent = (*asked, *roles.options[:2], *filter(None, [roles.system]))
    needed = [one for one in sent if is_missed(one, len(rows) - len(sheet.cells(one)), len(rows))]
    needed += filter(None, [roles.expected, roles.tests])
    if any(TOTALS.fullmatch(cell.strip()) for cell in list(rows[-1].values())[:1]):
        rows[-1] |= dict.fromkeys(asked, "")
    blank = sheet.keep(
        lambda n: all(rows[n][one].strip() for one in needed) and any(rows[n][one].strip() for one in asked)
    )
    if not sheet.rows:
        raise UserError(f"{sheet.where}: no row has a value in {listed(needed or asked)}, so nothing was written.")
    return blank


def _choices(
    roles: Roles, proposal: Proposal, slices: list[str], unused: list[str], lanes: list[str]
) -> Iterator[tuple[str, str]]:
    yield "Sent", listed(roles.sent, most=12)
    if roles.expected:
        yield "Right answer", roles.expected
    yield "Check", proposal.words
    if slices:
        yield "Slices", listed(slices)
    if unused:
        yield "Not sent", listed(unused, most=12)
    yield "Lanes", listed([f"{lanes[0]} (the baseline)", *lanes[1:]], most=12)


IMPORTER = Importer(
    what="a table of inputs and right answers",
    recognises=lambda path: path.is_file() and path.suffix.lower() in READERS and path.stat().st_size > 0,
    run=import_table,
    options=("name", "models", "input", "expected", "judge", "base_url", "sample"),
    takes_several=True,
)
