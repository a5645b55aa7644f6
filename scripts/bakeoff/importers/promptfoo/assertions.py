"""From promptfoo's assertions to checks: a built-in one where it means the same, and else a runner's."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from bakeoff.checks import patterns
from bakeoff.checks.base import BadCheck
from bakeoff.config.options import Json
from bakeoff.config.yaml_text import as_json, parse_yaml
from bakeoff.errors import UserError
from bakeoff.importers.promptfoo import judged, nunjucks, schemas, scripts
from bakeoff.importers.promptfoo.csv_tests import comma_separated
from bakeoff.importers.promptfoo.judged import VALUE
from bakeoff.importers.promptfoo.scripts import JAVASCRIPT_RUNNER, PYTHON_RUNNER
from bakeoff.importers.promptfoo.source import NoCounterpart, Source, as_list, is_code, is_file
from bakeoff.importers.promptfoo.tests import Test

COLUMN = "<column>"  # in a check, stands for the name of the column that holds its value

_CONTAINS = re.compile(r"(i?)contains(?:-(any|all))?")
_ALLOWANCES = {"latency": ("max_s", 1000), "cost": ("max_usd", 1)}  # the option, and promptfoo's units in one of its


@dataclass(frozen=True)
class ImportedCheck:
    """One check of one test. Tests whose checks have the same `spec` share a case folder."""

    spec: dict[str, Json]
    value: Json = None  # the test's own part of it
    template: str | None = None  # the value as it was written
    files: dict[Path, bytes] = field(default_factory=dict)
    needs_an_answer: bool = False  # it is known to fail an empty one
    grader: Json = None


def checks_of(test: Test, source: Source, *, parsed: bool) -> list[ImportedCheck]:
    """`parsed` says that promptfoo hands a script the answer as an object, as it does under a JSON Schema.

    Raises NoCounterpart, since a test must not pass on fewer assertions than it had.
    """
    translator = _Translator(test, source, parsed)
    assertions = test.assertions
    if test.threshold is not None and assertions:
        assertions = [{"type": "assert-set", "threshold": test.threshold, "assert": assertions}]
    return [check for assertion in assertions for check in translator.checks(assertion)]


@dataclass(frozen=True)
class _Translator:
    """Translates the assertions of one test."""

    test: Test
    source: Source
    parsed: bool

    def checks(self, written: Json) -> list[ImportedCheck]:
        assertion = self._assertion(written)
        kind = assertion["type"]
        if assertion.get("weight") == 0:
            self.source.notes.add(self.test.place, f"`{kind}` has the weight 0, so it cannot fail, and is left out.")
            return []
        if kind == "assert-set" and "threshold" not in assertion:
            return [check for one in as_list(assertion.get("assert")) for check in self.checks(one)]
        try:
            if kind in _ALLOWANCES:
                return [_allowance(assertion)]
            if kind == "assert-set" or self._transforms(assertion) or self._needs_javascript(assertion):
                return [self._in_javascript(assertion)]
            return list(self._translated(assertion))
        except NoCounterpart as why:
            raise NoCounterpart(f"its `{'threshold' if kind == 'assert-set' else kind}` is lost: {why}") from None

    def _needs_javascript(self, assertion: dict[str, Json]) -> bool:
        """Under a JSON Schema promptfoo looks at the answer as JavaScript writes it again, with no spaces."""
        base = assertion["type"].removeprefix("not-")
        if base == "javascript" or not self.parsed:
            return bool(base == "javascript")
        if _CONTAINS.fullmatch(base):
            return any(re.search(r'[][{}":,\\]', nunjucks.as_text(one)) for one in as_list(self._value(assertion)))
        return base in ("starts-with", "regex") or (base == "equals" and isinstance(self._value(assertion), str))

    def _assertion(self, written: Json) -> dict[str, Json]:
        assertion = self.source.mapping(written, f"{self.test.place}: an assertion")
        if not isinstance(assertion.get("type"), str):
            raise self.source.error(f"{self.test.place}: an assertion needs a type, such as `type: contains`")
        if not all(isinstance(assertion.get(key, 0), int | float) for key in ("threshold", "weight")):
            raise self.source.error(f"{self.test.place}: a threshold or a weight must be a number, such as 0.5")
        return assertion

    def _transforms(self, assertion: dict[str, Json]) -> list[str]:
        options = self.test.options
        return list(
            map(str, filter(None, [options.get("transform", options.get("postprocess")), assertion.get("transform")]))
        )

    def _value(self, assertion: dict[str, Json]) -> Json:
        """As promptfoo compares it: read from its file, or else rendered."""

        def one(value: Json) -> Json:
            if is_file(value):
                return found.strip() if isinstance(found := self.source.loaded(value), str) else found
            if isinstance(value, str) and value.startswith("package:"):
                raise NoCounterpart("its value comes from a package")
            return (
                nunjucks.render(self.source.with_env(value), self.test.variables) if isinstance(value, str) else value
            )

        value = assertion.get("value")
        return [one(item) for item in value] if isinstance(value, list) else one(value)

    def _translated(self, assertion: dict[str, Json]) -> Iterator[ImportedCheck]:
        kind, written = assertion["type"], assertion.get("value")
        base = kind.removeprefix("not-")
        template = written if isinstance(written, str) else None
        absent = {"absent": True} if base != kind else {}

        def check(spec: dict[str, Json], value: Json = None, template: str | None = None) -> ImportedCheck:
            named: dict[str, Json] = {"name": str(assertion["metric"])} if "metric" in assertion else {}
            if spec["kind"] != "tool_calls":
                named |= {"raw": True}
            # What one test alone looks for is its right answer. What all look for is a matter of form.
            if spec["kind"] in ("contains", "regex") and not absent and self.test.is_its_own(assertion):
                named |= {"answer_key": True}
            return ImportedCheck(spec | named, value, template, needs_an_answer="absent" not in spec)

        def regex(pattern: str, **options: Json) -> ImportedCheck:
            found = check({"kind": "regex", "pattern": VALUE, **options, **absent}, pattern)
            return replace(found, needs_an_answer=False) if patterns.compiled(pattern).search("") else found

        if base == "python":
            yield self._in_python(assertion)
        elif base in judged.KINDS:
            yield self._judged(assertion)
        elif kind == "is-valid-openai-tools-call":
            yield check({"kind": "tool_calls"})
        elif kind == "is-json":
            yield check({"kind": "json", "bare": True} | self._schema(assertion))
        elif base in ("is-json", "contains-json"):
            yield self._in_python(assertion)
        elif base == "equals" and isinstance(value := self._value(assertion), dict | list):
            yield (
                self._in_python(assertion)
                if absent
                else check({"kind": "json", "expected": VALUE, "bare": True}, value)
            )
        elif base == "equals" and (text := self._text(assertion)) != text.strip():
            yield regex(rf"^{_literal(text)}\Z")
        elif base == "equals":
            yield check(
                {"kind": "equals", "expected": VALUE, "any_of": False, **absent}, self._text(assertion), template
            )
        elif base == "starts-with":
            yield regex(f"^{_literal(self._text(assertion))}")
        elif base == "regex":
            yield regex(_python_pattern(self._text(assertion)))
        elif family := _CONTAINS.fullmatch(base):
            options = {"ignore_case": True} if family[1] else {}
            values = self._texts(assertion) if family[2] else [self._text(assertion)]
            spec = {"kind": "contains", "expected": VALUE, "any_of": family[2] == "any", **options, **absent}
            if family[2] == "all" and absent:
                yield regex("(?s)^" + "".join(f"(?=.*{_literal(value)})" for value in values), **options)
            elif any(value != value.strip() for value in values):  # `contains` passes over space round its value
                groups = [values] if family[2] == "any" else [[value] for value in values]
                yield from (regex("|".join(map(_literal, group)), **options) for group in groups)
            elif family[2] == "any":
                yield check(spec, values)
            else:
                yield from (check(spec, value, None if family[2] else template) for value in values)
        else:
            raise NoCounterpart("bakeoff has no such check")

    def _text(self, assertion: dict[str, Json]) -> str:
        value = self._value(assertion)
        if isinstance(value, dict | list) or not (text := nunjucks.as_text(value)).strip():
            raise NoCounterpart("its value is empty, or is no text")
        return text

    def _texts(self, assertion: dict[str, Json]) -> list[str]:
        value = self._value(assertion)
        texts = comma_separated(value) if isinstance(value, str) else list(map(nunjucks.as_text, as_list(value)))
        if not texts or not all(texts):
            raise NoCounterpart("one of its values is empty")
        return texts

    def _schema(self, assertion: dict[str, Json]) -> dict[str, Json]:
        schema = self._value(assertion)
        try:
            schema = as_json(parse_yaml(schema, "its schema")) if isinstance(schema, str) else schema
            if isinstance(schema, dict):
                return {"schema": schemas.with_same_meaning(schema)}
        except (BadCheck, UserError) as fault:
            raise NoCounterpart(str(fault).rstrip(".")) from None
        if schema:
            raise NoCounterpart("its value is no JSON Schema")
        return {}

    def _judged(self, assertion: dict[str, Json]) -> ImportedCheck:
        kind, options = assertion["type"], self.test.options
        value, written = self._value(assertion), assertion.get("value")
        spec, text = judged.translated(
            assertion, options, value if isinstance(value, dict | list) else self._text(assertion)
        )
        if change := judged.CHANGED.get(kind.removeprefix("not-").partition(":")[0]):
            self.source.notes.add(self.test.place, f"`{kind}` is changed: {change}.")
        grader = judged.grader_in(assertion.get("provider", options.get("provider")), kind)
        is_check = spec["kind"] == "judge"
        return ImportedCheck(spec, text, written if isinstance(written, str) else None, {}, is_check, grader)

    def _in_python(self, assertion: dict[str, Json]) -> ImportedCheck:
        files = scripts.runner(PYTHON_RUNNER)
        cell = self._for_runner(assertion, files) | ({"parsed": True} if self.parsed else {})
        spec = {
            "kind": "python",
            "call": f"{PYTHON_RUNNER}:{COLUMN}",
            "name": assertion.get("metric", assertion["type"]),
        }
        return ImportedCheck(spec, cell, files=files, needs_an_answer=assertion["type"] == "contains-json")

    def _in_javascript(self, assertion: dict[str, Json]) -> ImportedCheck:
        files = scripts.runner(JAVASCRIPT_RUNNER)
        cell = self._for_javascript(assertion, files) | ({"parsed": True} if self.parsed else {})
        run = ["node", f"{{case}}/{JAVASCRIPT_RUNNER}", COLUMN]
        return ImportedCheck(
            {"kind": "command", "run": run, "name": assertion.get("metric", assertion["type"])}, cell, files=files
        )

    def _for_javascript(self, assertion: dict[str, Json], files: dict[Path, bytes]) -> dict[str, Json]:
        base = assertion["type"].removeprefix("not-")
        if base == "assert-set":
            members = [self._for_javascript(self._assertion(one), files) for one in as_list(assertion.get("assert"))]
            return {key: assertion[key] for key in ("type", "threshold", "weight") if key in assertion} | {
                "assert": members
            }
        is_known = base in ("javascript", "equals", "starts-with", "regex") or _CONTAINS.fullmatch(base)
        if not (is_known or (base == "is-json" and not assertion.get("value"))):
            raise NoCounterpart(f"`{base}` cannot run after a transform, or be weighed against a threshold")
        transforms = [self._code(one, "javascript", files) for one in self._transforms(assertion)]
        return self._for_runner(assertion, files) | ({"transforms": transforms} if transforms else {})

    def _for_runner(self, assertion: dict[str, Json], files: dict[Path, bytes]) -> dict[str, Json]:
        """The assertion as its runner reads it from a cell. What it needs beside that is added to `files`."""
        base, written = assertion["type"].removeprefix("not-"), assertion.get("value")
        cell = {key: assertion[key] for key in ("type", "threshold", "weight", "config") if key in assertion}
        if base in ("python", "javascript"):
            return cell | self._code(str(written) if is_file(written) else self._text(assertion), base, files)
        if base in ("is-json", "contains-json"):
            return cell | self._schema(assertion)
        if base == "equals" and isinstance(value := self._value(assertion), dict | list):
            return cell | {"value": value}
        return cell | {"value": self._texts(assertion) if base.endswith(("-any", "-all")) else self._text(assertion)}

    def _code(self, written: str, language: str, files: dict[Path, bytes]) -> dict[str, str]:
        if not is_file(written):
            scripts.refuse_missing_context(written)
            return {"code": written}
        if not is_code(written) or (".py" in Path(written).suffix) != (language == "python"):
            raise NoCounterpart(f"{written} is not {language} code")
        place, copies = scripts.copied(written, self.source)
        files |= copies
        return place


def _allowance(assertion: dict[str, Json]) -> ImportedCheck:
    option, units = _ALLOWANCES[kind := assertion["type"]]
    if assertion.get("threshold", -1) < 0:
        raise NoCounterpart("it has no threshold")
    named = {"name": str(assertion["metric"])} if "metric" in assertion else {}
    return ImportedCheck({"kind": kind, option: assertion["threshold"] / units} | named)


def _literal(text: str) -> str:
    return re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", text)


def _python_pattern(pattern: str) -> str:
    """In JavaScript \\d, \\w and \\b know only ASCII, but \\s knows every space, and $ is the very end."""
    spellings = {"$": r"\Z", "[^]": r"[\s\S]", r"\k": r"\g", r"\s": r"(?u:\s)", r"\S": r"(?u:\S)"}
    pieces = re.findall(r"\[\^\]|\[(?:\\.|[^]\\])*\]|\\.|.", pattern, re.DOTALL)
    is_ascii = re.search(r"\\[dwbDWB]", pattern) is not None
    respelt = (spellings.get(piece, piece) if is_ascii or piece.lower() != r"\s" else piece for piece in pieces)
    pattern = "(?a)" * is_ascii + "".join(respelt)
    try:
        patterns.compiled(pattern)
    except BadCheck:
        raise NoCounterpart(f"{json.dumps(pattern, ensure_ascii=False)} is not a valid pattern") from None
    return pattern
