"""Reading the JUnit XML that a test runner writes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from bakeoff import limits
from bakeoff.harnesses.agents.changes import inside

Outcome = Literal["failed", "skipped", "passed"]

NO_REASON = "it fails as a whole"
_WORST_FIRST: tuple[Outcome, ...] = ("failed", "skipped", "passed")
_NO_NAMES = ("", "pytest", "test")  # what pytest and node call every suite or class
_DOCUMENT = re.compile(rb"(?<=</testsuites>)\s*(?=<\?xml )")  # Cargo prints one for each test program
_LACK = re.compile(
    r"ModuleNotFoundError: .*|fixture '\w+' not found|Cannot find (?:module|package) [^\"\n]*"
    r"|Failed to (?:load url|resolve import) .*|cannot load such file .*|no required module provides package .*"
)
_WHOLE_FILE = re.compile(r"^collection failure$|Test suite failed to run", re.MULTILINE)
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]sx?")  # node and Vitest give a file that does not load as one test


@dataclass(frozen=True)
class Report:
    """What a runner says of the tests."""

    tests: dict[str, Outcome]  # by their full names
    unloaded: dict[str, str]  # the files that did not load and the tests that lack a package, each with its error
    optional: tuple[str, ...] = ()  # the files that skip themselves


class NoReport(Exception):
    """There is no report to read. The text is the rest of a sentence about the runner."""


def read_junit(path: Path, scratch: Path) -> Report:
    """From a file or a folder of files in `scratch`.

    Tests that share a name are numbered, the worst first, so that a pass cannot stand in for a failure.
    """
    files = [file for one in (path, *sorted(path.rglob("*.xml"))) if (file := inside(one, scratch))]
    if not files:
        raise NoReport("wrote no JUnit file at {junit}")
    if sum(file.stat().st_size for file in files) > limits.JUNIT_BYTES:
        raise NoReport(f"wrote more than {limits.JUNIT_BYTES // limits.MIB} MiB of JUnit XML")
    found: dict[str, list[Outcome]] = defaultdict(list)
    unloaded: dict[str, str] = {}
    optional = []

    def relative(text: str) -> str:
        return text.replace(f"{scratch}/work/", "").replace(str(scratch), "")

    try:
        for document in (part for file in files for part in _DOCUMENT.split(file.read_bytes())):
            for name, outcome, element in _tests(ElementTree.fromstring(document), ()):
                found[relative(name)].append(outcome)
                if outcome == "failed" and (error := _load_error(element)):
                    own = element.get("name", "")
                    unloaded[relative(own if _SCRIPT.fullmatch(own) else name)] = relative(error)
                elif outcome == "skipped" and element.find("skipped[@message='collection skipped']") is not None:
                    optional.append(name)
    except (ElementTree.ParseError, RecursionError, LookupError, ValueError) as error:
        raise NoReport(f"wrote a JUnit file that cannot be read ({error})") from None
    tests = {
        name if n == 1 else f"{name} ({n})": outcome
        for name, outcomes in found.items()
        for n, outcome in enumerate(sorted(outcomes, key=_WORST_FIRST.index), 1)
    }
    return Report(tests, unloaded, tuple(optional))


def _load_error(test: ElementTree.Element) -> str | None:
    """Why a failed test did not even start, if it did not."""
    marks = [mark for mark in test if mark.tag in ("failure", "error")]
    text = "\n".join(f"{mark.get('message', '')}\n{mark.text or ''}" for mark in marks)
    if _WHOLE_FILE.search(f"{test.get('classname')}\n{text}") or _SCRIPT.fullmatch(test.get("name", "")):
        return error_in(text) or NO_REASON
    # Only the error that ended it: a traceback also quotes the test's own source.
    endings = (
        line.lstrip("E ") for mark in marks for line in (mark.get("message", ""), *re.findall(r"(?m)^E .*", text))
    )
    lacks = (line for line in (*endings, text.strip().removeprefix("Error: ")) if _LACK.match(line))
    return next((line.partition("\n")[0] for line in lacks), None)


def error_in(text: str) -> str | None:
    found = _LACK.search(text) or re.search(r"\b[A-Z]\w+Error: .*", text)
    return found[0] if found else None


def _tests(element: ElementTree.Element, suites: tuple[str, ...]) -> Iterator[tuple[str, Outcome, ElementTree.Element]]:
    if element.tag != "testcase":
        within = (*suites, element.get("name", "")) if element.tag == "testsuite" else suites
        for child in element:
            yield from _tests(child, within)
        return
    above = dict.fromkeys(name for name in (*suites, element.get("classname", "")) if name not in _NO_NAMES)
    marks = {child.tag for child in element}
    # node marks a `todo` test as skipped, and as failed too.
    is_skipped = "skipped" in marks or element.get("status") in ("notrun", "skipped", "disabled")
    outcome: Outcome = "skipped" if is_skipped else "failed" if marks & {"failure", "error"} else "passed"
    yield "::".join([*above, element.get("name", "")]), outcome, element
