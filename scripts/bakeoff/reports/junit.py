"""junit.xml: a test suite for each lane and a test for each cell."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import LEFT, Outcome
from bakeoff.store.records import Failure
from bakeoff.words import one_line, printable

MESSAGE_CHARACTERS = 200
DETAIL_CHARACTERS = 2_000


def _tag(outcome: Outcome) -> str | None:
    return "skipped" if outcome.unrun == LEFT else {"fail": "failure", "error": "error"}.get(outcome.status)


def _totals(name: str, outcomes: Sequence[Outcome]) -> dict[str, str]:
    tags = Counter(map(_tag, outcomes))
    return {
        "name": one_line(name),
        "tests": str(len(outcomes)),
        "failures": str(tags["failure"]),
        "errors": str(tags["error"]),
        "skipped": str(tags["skipped"]),
        "time": f"{sum(one.duration_s or 0 for one in outcomes):.3f}",
    }


def _details(outcome: Outcome, failure: Failure) -> str:
    found = [f"{one.name}: {one.output}" for _, one in outcome.check_results if one.outcome != "pass"]
    notes = [mark.note for mark in outcome.marks]
    return "\n".join(filter(None, [*(found or [failure.message]), *notes, failure.next_step]))


def _remark(outcome: Outcome) -> str | None:
    if outcome.unchecked:
        return "Nothing has checked whether it is right."
    return (
        "Failed its checks; accepted in review."
        if not outcome.passed
        else "Passed on the retry."
        if outcome.retried
        else None
    )


def junit_xml(scores: Scores) -> str:
    comparison, with_text = scores.comparison, scores.veil.with_text
    root = Element(
        "testsuites", _totals(comparison.name, [one for lane in scores.lanes.values() for one in lane.outcomes])
    )
    for lane, side in scores.lanes.items():
        suite = SubElement(root, "testsuite", _totals(lane, side.outcomes))
        properties = SubElement(suite, "properties")
        for name in "model", "harness":
            SubElement(properties, "property", name=name, value=one_line(getattr(comparison.lane(lane), name)))
        classname = one_line(f"{comparison.name}.{lane}")
        for outcome in side.outcomes:
            repeat = f" [repeat {outcome.result.cell.repeat}]" * (comparison.repeats > 1)
            name = one_line(scores.veil.case(outcome.case) + repeat)
            test = SubElement(suite, "testcase", classname=classname, name=name, time=f"{outcome.duration_s or 0:.3f}")
            if (tag := _tag(outcome)) and (failure := outcome.failure):
                problem = SubElement(
                    test, tag, message=one_line(failure.message if with_text else failure.detail, MESSAGE_CHARACTERS)
                )
                if tag != "skipped":
                    problem.set(
                        "type",
                        "review" if failure.detail == "review" else one_line(f"{failure.layer}.{failure.detail}"),
                    )
                    problem.text = printable(_details(outcome, failure)[:DETAIL_CHARACTERS]) if with_text else ""
            elif remark := _remark(outcome):
                SubElement(test, "system-out").text = remark
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
