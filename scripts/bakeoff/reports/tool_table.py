"""Accuracy by tool, in words."""

from bakeoff.scoring.summary import Summary, ToolAccuracy
from bakeoff.words import listed, one_line

_MOST_NAMED = 3


def tool_title(summary: Summary) -> str:
    agreeing = any(lane.production.agreement != "none" for lane in summary.lanes.values())
    return f"Accuracy by tool: the calls that {'agreed with the reference' if agreeing else 'were as expected'}"


def tool_rows(summary: Summary) -> list[list[str]]:
    """For each tool its name, and a text for each lane."""
    lanes = summary.lanes.values()
    tools = dict.fromkeys(tool for lane in lanes for tool in lane.tools)
    return [[tool, *(_cell(lane.tools.get(tool)) for lane in lanes)] for tool in tools]


def tool_lines(summary: Summary) -> list[str]:
    """For each lane, the tools at which it differed most."""
    lines = []
    for name, lane in summary.lanes.items():
        worst = sorted(lane.tools.items(), key=lambda pair: -_misses(pair[1]))
        if parts := [f"{tool} ({_faults(found)})" for tool, found in worst if _misses(found)]:
            lines.append(f"Calls of {name} that differed: {listed(parts, _MOST_NAMED + 1)}.")
    return lines


def _misses(found: ToolAccuracy) -> int:
    return found.checked - found.right + found.unexpected


def _cell(found: ToolAccuracy | None) -> str:
    if found is None:
        return "no call"
    return "; ".join(filter(None, [f"{found.right:,} of {found.checked:,}" * bool(found.checked), _faults(found)]))


def _faults(found: ToolAccuracy) -> str:
    arguments = listed((one_line(name, 40) for name in found.arguments), _MOST_NAMED, "or")
    counts = {
        f"with another {arguments}": found.wrong_arguments,
        f"against the schema{f' at {arguments}' * (bool(arguments) and not found.wrong_arguments)}": found.invalid,
        "missing": found.missing,
        "not expected": found.unexpected,
    }
    return ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
