"""Reading the JUnit XML that a test runner writes."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from bakeoff import limits
from bakeoff.harnesses.agents.changes import inside

Outcome = Literal["failed", "skipped", "passed"]

_WORST_FIRST: tuple[Outcome, ...] = ("failed", "skipped", "passed")
_NO_NAMES = ("", "pytest", "test")  # what pytest and node call every suite or class


class NoReport(Exception):
    """There is no report to read. The text is the rest of a sentence about the runner."""


def read_junit(path: Path, scratch: Path) -> dict[str, Outcome]:
    """Each test's outcome by its full name, from a file or a folder of files in `scratch`.

    Tests that share a name are numbered, the worst first, so that a pass cannot stand in for a failure.
    """
    files = [file for one in (path, *sorted(path.rglob("*.xml"))) if (file := inside(one, scratch))]
    if not files:
        raise NoReport("wrote no JUnit file at {junit}")
    if sum(file.stat().st_size for file in files) > limits.JUNIT_BYTES:
        raise NoReport(f"wrote more than {limits.JUNIT_BYTES // limits.MIB} MiB of JUnit XML")
    found: dict[str, list[Outcome]] = defaultdict(list)
    try:
        for file in files:
            for name, outcome in _tests(ElementTree.parse(file).getroot(), ()):
                found[name.replace(f"{scratch}/work/", "").replace(str(scratch), "")].append(outcome)
    except (ElementTree.ParseError, RecursionError, LookupError, ValueError) as error:
        raise NoReport(f"wrote a JUnit file that cannot be read ({error})") from None
    return {
        name if n == 1 else f"{name} ({n})": outcome
        for name, outcomes in found.items()
        for n, outcome in enumerate(sorted(outcomes, key=_WORST_FIRST.index), 1)
    }


def _tests(element: ElementTree.Element, suites: tuple[str, ...]) -> Iterator[tuple[str, Outcome]]:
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
    yield "::".join([*above, element.get("name", "")]), outcome
