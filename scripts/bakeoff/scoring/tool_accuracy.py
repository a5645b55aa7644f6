"""Accuracy by tool: what became of each call that a `tool_calls` check expected."""

from collections import Counter

from bakeoff.scoring.summary import ToolAccuracy
from bakeoff.scoring.tallies import Cells, delivered_verdict, grouped, is_scored
from bakeoff.store.records import CallResult
from bakeoff.store.results import CellResult


def tool_accuracy(cells: Cells) -> dict[str, ToolAccuracy]:
    """Of the delivered answers. The tool with the most calls comes first."""
    calls = (call for result in filter(is_scored, cells) for call in _calls(result))
    by_tool = sorted(grouped(calls, lambda call: call.tool).items(), key=lambda pair: (-len(pair[1]), pair[0]))
    return {tool: _accuracy(own) for tool, own in by_tool}


def _calls(result: CellResult) -> list[CallResult]:
    """Where the lane gave no whole answer, every expected call is missing."""
    if verdict := delivered_verdict(result):
        return [call for check in verdict.results for call in check.calls]
    expected = (tool for check in result.cell.case.checks for tool in check.expected_tools or ())
    return [CallResult(tool=tool, outcome="missing") for tool in expected]


def _accuracy(calls: list[CallResult]) -> ToolAccuracy:
    outcomes = Counter(call.outcome for call in calls)
    return ToolAccuracy(
        checked=len(calls) - outcomes["unexpected"],
        right=outcomes["right"],
        wrong_arguments=outcomes["wrong_arguments"],
        invalid=outcomes["invalid"],
        missing=outcomes["missing"],
        unexpected=outcomes["unexpected"],
        arguments=dict(Counter(name for call in calls for name in call.arguments).most_common()),
    )
