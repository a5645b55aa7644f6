"""From tests to case folders. Tests that are checked in the same way become the rows of one table."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bakeoff.config.jinja import JinjaFiller
from bakeoff.config.options import Json
from bakeoff.config.table_formats.records import cell_of, is_typed
from bakeoff.config.templates import texts_in
from bakeoff.config.yaml_text import yaml_text
from bakeoff.errors import UserError
from bakeoff.grouping import grouped
from bakeoff.importers.names import Names
from bakeoff.importers.promptfoo.assertions import COLUMN, ImportedCheck
from bakeoff.importers.promptfoo.judged import PREFERENCE, VALUE
from bakeoff.importers.promptfoo.nunjucks import is_template
from bakeoff.importers.promptfoo.prompts import Prompt
from bakeoff.importers.promptfoo.tests import Test

_TABLE = "tests.jsonl"
_OWN_COLUMN = re.compile(r"id|test|kind|task_type|critical|inputs|(?:check|prompt)_\d+")
_NOT_EMPTY = {"kind": "regex", "pattern": r"\S", "raw": True, "name": "not empty"}  # or doing nothing would pass


@dataclass(frozen=True)
class ImportedTest:
    """A test with what each prompt sends for it, its checks, and its row so far."""

    test: Test
    sent: list[Json]
    checks: list[ImportedCheck]
    row: dict[str, Json]

    def renders(self, template: Json, wanted: Json) -> bool:
        """Whether bakeoff's Jinja makes the same of a template as promptfoo did."""
        cells = {column.casefold(): cell_of(value) for column, value in self.row.items()}
        typed = frozenset(column.casefold() for column, value in self.row.items() if is_typed(value))
        try:
            return bool(JinjaFiller(cells, "", typed).texts(template) == wanted)
        except UserError:
            return False


def rows_of(tests: Sequence[Test]) -> tuple[list[dict[str, Json]], dict[str, str]]:
    """Each test's variables and metadata as cells, and the column of each variable."""
    taken: set[str] = set()

    def columns(names: Iterable[str]) -> dict[str, str]:
        found = {}
        for name in dict.fromkeys(names):
            column = name.strip() or "_"
            while column.casefold() in taken or _OWN_COLUMN.fullmatch(re.sub("[ -]", "_", column.casefold())):
                column = f"var_{column}"
            taken.add(column.casefold())
            found[name] = column
        return found

    variables = columns(name for test in tests for name in test.variables)
    metadata = columns(name for test in tests for name in test.metadata)
    rows = [
        {"id": test.id}
        | {column: test.variables.get(name, "") for name, column in variables.items()}
        | {column: test.metadata.get(name, "") for name, column in metadata.items()}
        for test in tests
    ]
    return rows, variables


def prompt_templates(prompts: Sequence[Prompt], tests: Sequence[ImportedTest]) -> list[Json]:
    """Each prompt as it was written, where Jinja makes the same of it. Otherwise a column holds it, filled in."""
    templates = []
    for n, prompt in enumerate(prompts):
        options = tests[0].test.options
        template = prompt.template(str(options.get("prefix", "")), str(options.get("suffix", "")))
        if not all(one.renders(template, one.sent[n]) for one in tests):
            is_chat = any(isinstance(one.sent[n], list) for one in tests)
            for one in tests:
                one.row[f"prompt_{n + 1}"] = _messages(one.sent[n]) if is_chat else one.sent[n]
            template = Column(f"{{{{ prompt_{n + 1} }}}}") if is_chat else f"{{{{ prompt_{n + 1} }}}}"
        templates.append(template)
    return templates


class Column(str):
    """The placeholder of a column that holds chat messages."""


def _messages(sent: Json) -> list[Json]:
    return sent if isinstance(sent, list) else [{"role": "user", "content": sent}]


def as_messages(template: Json) -> Json:
    return str(template) if isinstance(template, Column) else _messages(template)


def listing_of(variables: Collection[str], columns: Mapping[str, str], tests: Sequence[ImportedTest]) -> str:
    """The prompt of a case whose variants each have their own. It favours none before a judge or a reviewer."""

    def line(name: str, column: str) -> str:
        variable = column if column.isidentifier() else f"row[{json.dumps(column.casefold())}]"
        is_data = any(isinstance(one.row[column], list | dict) for one in tests)
        return f"{name}: {{{{ {variable}{' | tojson' * is_data} }}}}\n"

    return "".join(line(name, column) for name, column in columns.items() if name in variables) or "{{ id }}\n"


def case_files(name: str, tests: Sequence[ImportedTest], prompt: Json, shared: Mapping[str, Json]) -> dict[Path, bytes]:
    """Of all case folders. `prompt` and the keys in `shared` are the same for each."""
    has_variables = any(map(is_template, texts_in(prompt)))  # the rows of a table must not all ask the same
    alike = grouped(tests, lambda one: (json.dumps([check.spec for check in one.checks]), has_variables or one.test.id))
    names, files = Names("tests"), dict[Path, bytes]()
    for members in alike.values():
        kinds = "-".join(dict.fromkeys(map(_word, members[0].checks))) or "unchecked"
        folder = names.take(name if len(alike) == 1 else kinds)
        files |= {folder / path: content for path, content in _files(members, prompt, shared).items()}
    return files


def _word(check: ImportedCheck) -> str:
    return f"{'not-' * check.spec.get('absent', False)}{check.spec.get('name', check.spec['kind'])}"


def _files(members: Sequence[ImportedTest], prompt: Json, shared: Mapping[str, Json]) -> dict[Path, bytes]:
    first = members[0]
    checks = [_check(n, members) for n in range(len(first.checks))]
    rubrics = [check["rubric"] for check in checks if check["kind"] == PREFERENCE]
    checks = [check for check in checks if check["kind"] != PREFERENCE]
    if checks and not all(any(check.needs_an_answer for check in one.checks) for one in members):
        checks.append(_NOT_EMPTY)
    is_text = isinstance(prompt, str) and not isinstance(prompt, Column)
    spec = {"table": _TABLE, "template": "jinja", "verbatim": ["all"]} | (
        {} if is_text else {"messages": as_messages(prompt)}
    )
    spec |= dict(shared) | ({"checks": checks} if checks else {"unchecked": True})
    files = {path: content for one in members for check in one.checks for path, content in check.files.items()}
    if files:
        for one in members:
            test = one.test
            one.row["test"] = {"vars": test.variables, "metadata": test.metadata, "description": test.description}
    texts = {
        "case.yaml": yaml_text(spec),
        _TABLE: "".join(json.dumps(one.row, ensure_ascii=False) + "\n" for one in members),
        **({"prompt.md": prompt} if is_text else {}),
        **({"rubric.md": rubrics[0]} if rubrics else {}),
    }
    return {Path(name): text.encode() for name, text in texts.items()} | files


def _check(n: int, members: Sequence[ImportedTest]) -> dict[str, Json]:
    """The check with its value: as it was written, or the one that all rows share, or else a column's."""
    first, column = members[0].checks[n], f"check_{n + 1}"
    if first.value is None:
        return first.spec
    values = [one.checks[n].value for one in members]
    is_same = not first.files and all(value == first.value for value in values)
    if first.template and all(one.renders(first.template, value) for one, value in zip(members, values, strict=True)):
        filling = first.template
    elif is_same and members[0].renders(first.value, first.value):
        filling = first.value
    else:
        filling = f"{{{{ {column} }}}}"
        for one, value in zip(members, values, strict=True):
            one.row[column] = value

    def filled(part: Json) -> Json:
        if isinstance(part, list):
            return [filled(item) for item in part]
        if part == VALUE or not isinstance(part, str):
            return filling if part == VALUE else part
        return part.replace(COLUMN, column).replace(VALUE, str(filling))

    spec = {key: part if key == "schema" else filled(part) for key, part in first.spec.items()}
    # It only has to be said where a row's cell, or a value in a list, could be taken for a list.
    if not any(str(one).lstrip().startswith("[") for one in values):
        spec.pop("any_of", None)
    elif isinstance(filling, list):
        spec["any_of"] = False
    return spec
