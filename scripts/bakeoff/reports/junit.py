"""junit.xml: a test suite for each lane and a test for each cell."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bakeoff.scoring.summary import Summary
from bakeoff.scoring.tallies import Cells, grouped, is_scored, stopped_early
from bakeoff.store.results import CellResult, Results
from bakeoff.words import one_line, printable

MESSAGE_CHARACTERS = 200
DETAIL_CHARACTERS = 2_000


def _outcome(result: CellResult) -> str | None:
    if is_scored(result):
        return None if result.accepted else "failure"
    return "skipped" if stopped_early(result) else "error"


def _totals(name: str, cells: Cells) -> dict[str, str]:
    outcomes = Counter(map(_outcome, cells))
    return {
        "name": one_line(name),
        "tests": str(len(cells)),
        "failures": str(outcomes["failure"]),
        "errors": str(outcomes["error"]),
        "skipped": str(outcomes["skipped"]),
        "time": f"{sum(result.run.duration_s or 0 for result in cells):.3f}",
    }


def _problem(result: CellResult, with_text: bool) -> tuple[str, str, str]:
    """Its type, its message and the details."""
    failure = result.run.failure
    if failure is None:
        notes = "\n".join(mark.note for mark in result.final_marks if mark.note)
        return "review", "Rejected in review", notes if with_text else ""
    kind = f"{failure.layer}.{failure.detail}"
    if failure.layer in ("model", "checker") and not with_text:
        return kind, failure.detail, ""
    verdict = result.check.verdicts[-1] if result.check.verdicts and with_text else None
    outputs = [f"{c.name}: {c.output}" for c in verdict.results if c.outcome != "pass"] if verdict else []
    return kind, failure.message, "\n".join(filter(None, [*(outputs or [failure.message]), failure.next_step]))


def junit_xml(results: Results, summary: Summary) -> str:
    comparison = results.comparison
    root = Element("testsuites", _totals(comparison.name, results.cells))
    for lane, cells in grouped(results.cells, lambda result: result.run.lane).items():
        suite = SubElement(root, "testsuite", _totals(lane, cells))
        properties = SubElement(suite, "properties")
        for name in "model", "harness":
            SubElement(properties, "property", name=name, value=one_line(getattr(comparison.lane(lane), name)))
        classname = one_line(f"{comparison.name}.{lane}")
        for result in cells:
            run = result.run
            name = one_line(run.case if comparison.repeats == 1 else f"{run.case} [repeat {run.repeat}]")
            test = SubElement(suite, "testcase", classname=classname, name=name, time=f"{run.duration_s or 0:.3f}")
            if outcome := _outcome(result):
                kind, message, details = _problem(result, comparison.report_text)
                problem = SubElement(test, outcome, message=one_line(message, MESSAGE_CHARACTERS))
                if outcome != "skipped":
                    problem.set("type", one_line(kind))
                    problem.text = printable(details[:DETAIL_CHARACTERS])
            elif not run.first_try:
                note = "Passed on the retry." if run.status == "pass" else "Failed its checks; accepted in review."
                SubElement(test, "system-out").text = note
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
