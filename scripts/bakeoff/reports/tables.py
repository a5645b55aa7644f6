"""The tables that reports show, made from the summary's figures."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from bakeoff.decision.summary import Summary, Verdict
from bakeoff.scoring.breakdowns import ToolAccuracy
from bakeoff.scoring.figures import Cost, Figures, Tally
from bakeoff.scoring.lane_summary import LaneSummary
from bakeoff.scoring.outcomes import LEFT
from bakeoff.words import counted, dollars, listed, one_line, percent, seconds, usd

T = TypeVar("T")

MOST_ROWS = 100
_NEEDED = {
    "no_decision": "any decision",
    "keep_out": "not being ruled out",
    "specialist": "taking the job",
    "default": "being the default",
}


class Entry(NamedTuple):
    """A table's cell: a figure, and what it is made of."""

    text: str
    detail: str = ""
    tone: str = ""  # good, warn or bad

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


class Table(NamedTuple):
    """Each row begins with its name."""

    name: str  # for links
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    words: Sequence[str] = ()  # the columns that hold words, and not figures
    note: str = ""


def plain_table(
    name: str, title: str, header: Sequence[str], rows: Iterable[Sequence[str]], words: Sequence[str] = ()
) -> Table:
    return Table(name, title, header, [[Entry(text) for text in row] for row in rows], words)


def title_of(summary: Summary, name: str) -> str:
    return summary.lanes[name].title if name in summary.lanes else name


def is_tested(summary: Summary) -> bool:
    """Whether a check, the judge or a person has said how good any answer is."""
    return any(lane.rate is not None or not lane.unchecked for lane in summary.lanes.values())


def accepted_word(found: Figures) -> str:
    return "agree" if found.agreement == "all" else "accepted"


def rate_text(found: Figures) -> str:
    """Such as "80% accepted"."""
    if found.rate is None and found.unchecked:
        return counted(found.unchecked, "unchecked answer")
    return (
        f"about {percent(found.rate)} accepted by reviewers"
        if found.estimated
        else f"{percent(found.rate)} {accepted_word(found)}"
    )


def rate_entry(found: Tally) -> Entry:
    """With the count that it was made from: cases, where errors left some of them with fewer repeats."""
    checked, unchecked = found.scored - found.unchecked, f"{found.unchecked:,} unchecked" * bool(found.unchecked)
    if isinstance(found, Figures) and found.estimated:
        return Entry(percent(found.rate), "by reviewers")
    if found.rate is None:
        return Entry(unchecked or "n/a", f"{checked:,} failed" * bool(checked))
    if not (found.unchecked or math.isclose(found.rate * checked, found.accepted)):
        return Entry(percent(found.rate), f"{round(found.rate * found.cases, 1):,g} of {found.cases:,} cases")
    return Entry(percent(found.rate), ", ".join(filter(None, [f"{found.accepted:,} of {checked:,}", unchecked])))


def cost_text(cost: Cost, amount: float | None) -> str:
    if amount is None:
        return "unknown" if cost.basis == "unknown" else "n/a"
    return f"{'at least ' * (cost.basis == 'lower_bound')}{usd(amount)}"


def per_accepted(cost: Cost) -> str:
    return cost_text(cost, cost.per_accepted.total if cost.per_accepted else None)


def _standing(summary: Summary, name: str) -> Entry:
    """What holds back the lane of the headline is said there."""
    found, lane = summary.recommendation, summary.lanes.get(name)
    if lane and not lane.ranked:
        return Entry("not ranked", tone="bad")
    if name == summary.baseline or found is None:
        return Entry("baseline" * (name == summary.baseline and len(summary.lanes) > 1))
    gate = summary.verdicts[name].obstacle
    if gate is None:
        return Entry("recommended", tone="good") if name == found.choice else Entry("good enough")
    why = (
        "" if name == found.nearest else gate.problem.removeprefix(title_of(summary, name)).strip().removeprefix("is ")
    )
    if lane and lane.left:
        return Entry("left", next(one.message for one in lane.failures if one.detail == LEFT))
    return Entry("ruled out", why, "bad") if gate.final else Entry("open", why, "warn")


def _name(summary: Summary, name: str) -> Entry:
    if lane := summary.lanes.get(name):
        return Entry(lane.title, lane.model * (lane.title not in (lane.model, lane.model.rpartition("/")[2])))
    return Entry(name, ", ".join(f"{percent(share)} by {lane}" for lane, share in summary.policies[name].share.items()))


def lane_table(summary: Summary) -> Table:
    """Lanes and policies, with their bills. A column that would say nothing is left out."""
    sides, tested = summary.contenders, is_tested(summary)
    is_rated = tested and all(one.rate is not None or not one.scored for one in sides.values())
    title = "Agree" if {one.agreement for one in sides.values() if one.scored} == {"all"} else "Accepted"
    columns: dict[str, list[Entry]] = {"Lane": [_name(summary, name) for name in sides]}
    columns[title if tested else "Answers"] = [rate_entry(one) for one in sides.values()]
    if any(one.errors for one in sides.values()):
        columns["Missing"] = [Entry(f"{one.errors:,}", tone="warn" * bool(one.errors)) for one in sides.values()]
    if is_rated:
        columns["Cost per accepted"] = [Entry(per_accepted(one.cost)) for one in sides.values()]
    else:
        columns["Cost per answer"] = [Entry(cost_text(one.cost, one.cost.per_result)) for one in sides.values()]
    if summary.volume_per_month:
        columns["A month"] = [Entry(dollars(one.monthly_usd)) for one in sides.values()]
    if any(one.p95_latency_s is not None for one in sides.values()):
        columns["Time (p95)"] = [Entry(seconds(one.p95_latency_s)) for one in sides.values()]
    standings = [_standing(summary, name) for name in sides]
    if any(one.text for one in standings) and not summary.recheck:
        columns["Standing"] = standings
    return Table("lanes", "Lanes", list(columns), list(zip(*columns.values(), strict=True)), ["Standing"])


def gate_table(name: str, verdict: Verdict) -> Table:
    rows = [
        [
            Entry(gate.label),
            Entry("✓ met", tone="good") if gate.met else Entry("✗ missing", tone="warn"),
            Entry(_NEEDED[gate.guards]),
            Entry(gate.detail, gate.next_step or ""),
        ]
        for gate in verdict.gates
    ]
    header = ["Gate", "Status", "Needed for", "What was found"]
    return Table("", f"Gates of {name}", header, rows, header)


def _by_lane(
    summary: Summary,
    name: str,
    title: str,
    first: str,
    of: Callable[[LaneSummary], Mapping[str, T]],
    entry: Callable[[T], Entry],
) -> Iterator[Table]:
    each = [of(lane) for lane in summary.lanes.values()]
    if keys := list(dict.fromkeys(key for own in each for key in own)):
        rows = [
            [Entry(key), *(entry(own[key]) if key in own else Entry("n/a") for own in each)] for key in keys[:MOST_ROWS]
        ]
        rest = f"{len(keys) - MOST_ROWS:,} more are in summary.json." * (len(keys) > MOST_ROWS)
        yield Table(name, title, [first, *(lane.title for lane in summary.lanes.values())], rows, note=rest)


def _tool_entry(found: ToolAccuracy) -> Entry:
    arguments = listed((one_line(name, 40) for name in found.arguments), 3, "or")
    counts = {
        f"with another {arguments}": found.wrong_arguments,
        f"against the schema{f' at {arguments}' * (bool(arguments) and not found.wrong_arguments)}": found.invalid,
        "missing": found.missing,
        "not expected": found.unexpected,
    }
    faults = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    return Entry(f"{found.right:,} of {found.checked:,}", faults) if found.checked else Entry(faults)


def _code(lane: LaneSummary) -> dict[str, str]:
    if (code := lane.code) is None:
        return {}
    found = (
        {f"Tests {name.replace('_', ' ')}": f"{getattr(code.tests, name):,}" for name in code.tests.__struct_fields__}
        if code.tests
        else {}
    )
    found |= {"Results that break a test": f"{code.breaking:,} of {code.results:,}"} if code.tests else {}
    return found | {
        "Lines changed, median": "n/a" if code.median_lines is None else f"{round(code.median_lines):,}",
        "Results that change tests or their settings": f"{code.touching:,} of {code.results:,}",
    }


def _repeats(lane: LaneSummary) -> dict[str, Entry]:
    if len(lane.repeats) < 2:
        return {}
    last = lane.repeats[-1]
    shares = {f"at least once (pass@{last.k})": last.pass_at_k, f"every time (pass^{last.k})": last.pass_hat_k}
    return {
        f"Accepted {when}": Entry(percent(share), f"{round(share * last.cases, 1):,g} of {counted(last.cases, 'case')}")
        for when, share in shares.items()
    }


def _retries(lane: LaneSummary) -> dict[str, str]:
    if (found := lane.retries) is None:
        return {}
    return {
        "Accepted at the first try": percent(found.first_try_rate),
        "Retries that count": f"{found.counted:,}",
        "Retries that production could not make": f"{found.uncounted:,}",
        "Accepted, if those counted too": percent(found.after_retry_rate),
    }


def _judged(lane: LaneSummary) -> dict[str, str]:
    if (found := lane.judge) is None or not found.judged:
        return {}
    rows = {name.replace("_", " "): f"{score:.1f}" for name, score in found.mean_scores.items()}
    rows["all criteria, as a share of their scales"] = percent(found.mean_share)
    if found.flip_rate is not None:
        rows["won, tied, lost against the baseline"] = f"{found.wins:,}, {found.ties:,}, {found.losses:,}"
    return rows


def judge_table(summary: Summary) -> Iterator[Table]:
    return _by_lane(summary, "judge", "The judge's mean scores", "Criterion", _judged, Entry)


def breakdowns(summary: Summary) -> list[Table]:
    """Each is left out where it has nothing to say."""

    def of_fields(lane: LaneSummary) -> dict[str, str]:
        return {name: f"{one.right:,} of {one.checked:,}" for name, one in lane.fields.items()}

    return [
        *_by_lane(
            summary, "tools", "Calls that were as expected, by tool", "Tool", lambda lane: lane.tools, _tool_entry
        ),
        *_by_lane(summary, "code", "Changes to the repository", "Figure", _code, Entry),
        *_by_lane(summary, "fields", "Fields that were right", "Field", of_fields, Entry),
        *_by_lane(
            summary,
            "scores",
            "The checks' mean scores, from 0 to 1",
            "Check",
            lambda lane: lane.scores,
            lambda score: Entry(f"{score:.2f}"),
        ),
        *_by_lane(summary, "repeats", "When a case is run several times", "Figure", _repeats, lambda entry: entry),
        *_by_lane(summary, "retries", "Retries", "Figure", _retries, Entry),
        *judge_table(summary),
    ]
