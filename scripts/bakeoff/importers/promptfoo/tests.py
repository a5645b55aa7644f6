"""promptfoo's tests, each with its defaults laid under it and its variables filled in."""

import base64
import itertools
import math
import mimetypes
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bakeoff import limits
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.config.templates import texts_in
from bakeoff.config.text import read_text
from bakeoff.errors import UserError
from bakeoff.importers.names import Names
from bakeoff.importers.promptfoo import nunjucks
from bakeoff.importers.promptfoo.csv_tests import tests_in_table
from bakeoff.importers.promptfoo.source import FILE, YAML, NoCounterpart, Source, as_list, is_code, is_file

_KEYS = ("description", "name", "vars", "assert", "options", "metadata", "threshold")
_LOST_KEYS = ("provider", "providers", "prompts", "providerOutput", "assertScoringFunction")
_OTHER_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_ROUNDS = 5  # of variables that name other variables, as in promptfoo


@dataclass
class Test:
    """One test, with one value for each variable."""

    id: str
    variables: dict[str, Json]
    assertions: list[Json]
    options: dict[str, Json]
    metadata: dict[str, Json]
    description: str | None = None
    threshold: Json = None
    lost: list[str] = field(default_factory=list)  # why it cannot run as it did
    shared: list[Json] = field(default_factory=list)  # those of its assertions that defaultTest gives

    def is_its_own(self, assertion: dict[str, Json]) -> bool:
        """Whether another test may look for something else."""
        return assertion not in self.shared or nunjucks.is_template(str(assertion.get("value")))

    @property
    def place(self) -> str:
        return f"test {self.id}"


def default_test(source: Source) -> dict[str, Json]:
    written = source.config.get("defaultTest")
    return _with_vars(source.data(source.file(written)) if isinstance(written, str) else written, source.folder, source)


def read_tests(source: Source, default: dict[str, Json], variables: Collection[str]) -> list[Test]:
    """`variables` are those that the prompts use."""
    written = list(_tests(source.config.get("tests"), source, variables))
    for entry in as_list(source.config.get("scenarios")):
        for scenario in _documents(entry, source):
            scenario = source.mapping(scenario, "a scenario")
            tests = list(_tests(scenario.get("tests"), source, variables)) or [{}]
            for shared in _tests(scenario.get("config"), source, variables):
                _limit(len(written) + len(tests), source)
                written += (_laid_over(shared, test) for test in tests)
    if not written and source.config.get("tests"):
        return []
    names, found = Names("test"), list[Test]()
    for number, own in enumerate(written or [{}], 1):
        without_asserts: dict[str, Json] = {"assert": []} if own.get("options", {}).get("disableDefaultAsserts") else {}
        test = _laid_over(default | without_asserts, own)
        description = test.get("description") and str(test["description"])
        for values in _combinations(test, len(found), source):
            name = names.take(str(own.get("description") or own.get("name") or number))
            parts = (test["assert"], test["options"], test["metadata"], description, test.get("threshold"))
            found.append(one := Test(name, {}, *parts, shared=default["assert"]))
            one.lost += (f"`{key}` has no counterpart" for key in _LOST_KEYS if key in test)
            if own.keys() - {*_KEYS, *_LOST_KEYS} and not (own.get("vars") or own.get("assert")):
                one.lost.append("its values are not under `vars`")
            for key in () if one.lost else sorted(test.keys() - {*_KEYS, *_LOST_KEYS}):
                source.notes.add(one.place, f"`{key}` is no key of a test, and is passed over.")
            try:
                one.variables = _resolved({name: _value(value, source) for name, value in values.items()})
            except NoCounterpart as why:
                one.lost.append(str(why))
    _lose_stored_outputs(found, variables)
    return found


def _lose_stored_outputs(tests: Sequence[Test], variables: Collection[str]) -> None:
    """`storeOutputAs` hands a test's answer to later tests, as a variable. Here each test stands alone."""
    first = {str(name): n for n, one in reversed(list(enumerate(tests))) if (name := one.options.get("storeOutputAs"))}
    for name, stored_at in first.items():
        mention = re.compile(rf"(?:\{{[{{%][^}}]*|vars\W+(?:get\W+)?)\b{re.escape(name)}\b")
        for n, test in enumerate(tests):
            is_mentioned = any(map(mention.search, texts_in([test.variables, test.assertions, test.options])))
            if is_mentioned or (n > stored_at and (name in variables or name in test.variables)):
                test.lost.append(f"it needs `{name}`, another test's answer (`storeOutputAs`)")


def _limit(count: int, source: Source) -> None:
    if count > limits.TABLE_ROWS:
        raise source.error(f"it makes more than the limit of {limits.TABLE_ROWS:,} tests")


def _documents(entry: Json, source: Source) -> list[Json]:
    if not isinstance(entry, str):
        return [entry]
    return [one for path in source.files(entry) for one in as_list(source.data(path))]


def _tests(written: Json, source: Source, variables: Collection[str]) -> Iterator[dict[str, Json]]:
    for entry in as_list(written):
        entry = entry["path"] if isinstance(entry, dict) and "path" in entry else entry
        if not isinstance(entry, str):
            yield _with_vars(entry, source.folder, source)
        elif is_code(entry) or "#" in entry or ("://" in entry and not entry.startswith(FILE)):
            source.notes.add(entry, "these tests are left out. Save them as a CSV, YAML or JSONL file of their own.")
        else:
            for path in source.files(entry):
                if not (tests := list(_in_file(path, source, variables))):
                    source.notes.add(path.name, "it holds no test.")
                yield from (_with_vars(one, path.parent, source) for one in tests)


def _in_file(path: Path, source: Source, variables: Collection[str]) -> Iterator[Json]:
    if path.suffix.lower() in (*YAML, ".json"):
        yield from as_list(source.data(path))
    elif path.suffix.lower() == ".jsonl":
        for number, line in enumerate(read_text(path, str(path), limits.TABLE_BYTES).split("\n"), 1):
            try:
                yield from [parse_json(line)] if line.strip() else []
            except ValueError as error:
                raise UserError(f"{path}: line {number}: this is not valid JSON ({error}). Mend it.") from None
    else:
        yield from tests_in_table(path, variables)


def _with_vars(written: Json, folder: Path, source: Source) -> dict[str, Json]:
    """A test with all its parts, and with the variables of the files that `vars` names."""
    test = source.mapping(written, "a test")
    if isinstance(test.get("vars"), str | list):
        paths = [path for name in as_list(test["vars"]) for path in source.files(str(name), folder)]
        test["vars"] = {k: v for path in paths for k, v in source.mapping(source.data(path), str(path)).items()}
    assertions = [one for entry in as_list(test.get("assert")) for one in _documents(entry, source)]
    parts = {key: source.mapping(test.get(key), f"a test's {key}") for key in ("vars", "options", "metadata")}
    return test | parts | {"assert": assertions}


def _laid_over(under: dict[str, Json], over: dict[str, Json]) -> dict[str, Json]:
    merged = {key: under.get(key, {}) | over.get(key, {}) for key in ("vars", "options", "metadata")}
    return under | over | merged | {"assert": [*under.get("assert", ()), *over.get("assert", ())]}


def _combinations(test: dict[str, Json], so_far: int, source: Source) -> Iterator[dict[str, Json]]:
    """A list of texts, or a pattern of files, makes a test of each."""

    def choices(value: Json) -> list[Json]:
        if test["options"].get("disableVarExpansion"):
            return [value]
        if is_file(value) and "*" in value:
            return [f"{FILE}{path.absolute()}" for path in source.files(value)]
        return value if isinstance(value, list) and value and isinstance(value[0], str) else [value]

    all_choices = [choices(value) for value in test["vars"].values()]
    _limit(so_far + math.prod(map(len, all_choices)), source)
    return (dict(zip(test["vars"], values, strict=True)) for values in itertools.product(*all_choices))


def _value(value: Json, source: Source) -> Json:
    if not isinstance(value, str):
        return value
    if not is_file(value):
        if value.startswith("package:"):
            raise NoCounterpart(f"{value} is a program, and an import runs no code")
        return source.with_env(value).removesuffix("\n")
    path = source.file(value)
    media_type = mimetypes.guess_type(path.name)[0] or ""
    if is_code(value) or re.match("audio/|video/|application/pdf", media_type):
        raise NoCounterpart(f"a variable comes from {value}, which is neither text nor an image")
    if media_type.startswith("image/") and path.is_file() and path.stat().st_size <= limits.PROMPT_BYTES:
        return f"data:{media_type};base64,{base64.b64encode(path.read_bytes()).decode()}"
    return nunjucks.dump(source.data(path)) if path.suffix.lower() in YAML else source.text(path).strip()


def _resolved(variables: dict[str, Json]) -> dict[str, Json]:
    """In promptfoo a variable may be a template itself. One that names an unknown variable stays as it is."""

    def other(match: re.Match[str]) -> str:
        return nunjucks.as_text(variables[match[1]]) if match[1] in variables else match[0]

    templates = [name for name, value in variables.items() if isinstance(value, str) and nunjucks.is_template(value)]
    for name in templates * _ROUNDS:
        variables[name] = _OTHER_VARIABLE.sub(other, variables[name], count=1)
        if len(variables[name]) > limits.PROMPT_BYTES:
            raise NoCounterpart(f"the variable {name} grows without end")
    for name in templates:
        if nunjucks.names_in(variables[name]) <= variables.keys():
            with suppress(NoCounterpart):
                variables[name] = nunjucks.render(variables[name], variables)
    return variables
