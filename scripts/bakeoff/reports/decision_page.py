"""DECISION.md, for a reader with no statistics."""

from collections.abc import Iterator

from bakeoff.config.lane import lane_class
from bakeoff.reports import passages, wording
from bakeoff.reports.plain_text import markdown, markdown_list, markdown_table
from bakeoff.reports.wording import VERDICTS, per_accepted
from bakeoff.scoring.summary import Difference, LaneSummary, Summary, Tally, Versus
from bakeoff.store.results import Results
from bakeoff.words import counted, percent, points, signed, usd

Blocks = Iterator[str]

MOST_ROWS = 20
NEEDED = {
    "no_decision": "any decision",
    "keep_out": "staying in",
    "specialist": "taking the job",
    "default": "being the default",
}
SOURCES = {
    "bill": "billed",
    "price": "your price",
    "genai-prices": "list price",
    "invoice": "your invoice",
    "plan_share": "plan share",
}


def _answers(summary: Summary) -> Blocks:
    for versus in summary.versus_baseline.values():
        yield f"**{markdown(versus.headline)}.** (`{versus.decision}`)"
        yield markdown_list(passages.reasons(versus))


def _cautions(summary: Summary, with_text: bool) -> Blocks:
    errors = [f"{line} {next_step or ''}" for line, next_step in passages.error_lines(summary)]
    warnings = [w for w in summary.warnings if w.level != "alert" and w.kind != "errors"]
    if lines := [*errors, *(passages.warning_line(warning, with_text) for warning in warnings)]:
        yield "## Before you rely on this"
        yield markdown_list(lines)


def _results(summary: Summary) -> Blocks:
    yield "## Results"
    yield markdown(f"{passages.size(summary)}; {summary.comparison}. {summary.explanation}")
    yield markdown_table(passages.LANE_HEADER, passages.lane_rows(summary))
    retried = summary.attempts > 1 and any(lane_class(lane.harness).makes_calls for lane in summary.lanes.values())
    retry = " A failed first try gets one retry." if retried else ""
    yield (
        "A lane is one way to do the job: a model and how it is run. A result is accepted when a reviewer accepted "
        f"it or, if nobody reviewed it, when it passed its checks.{retry} An error is a fault that is not the "
        f"model's, such as an outage, and counts neither way. {passages.concurrency_note(summary) or ''}"
    ).strip()
    yield markdown_list(passages.failure_lines(summary))


def _provider_charge(lane: LaneSummary) -> str:
    cost = lane.cost
    sources = ", ".join(SOURCES[source] for source in cost.sources if source in SOURCES)
    if cost.provider_charge is None and not cost.spent.provider:
        return "none" if lane_class(lane.harness).runs_model else "unknown"
    return f"{'at least ' * (cost.provider_charge is None)}{usd(cost.spent.provider)} ({sources})"


def _people(summary: Summary, lane: LaneSummary) -> str:
    if not (spent := round((lane.cost.review_minutes or 0) + (lane.cost.repair_minutes or 0), 1)):
        return f"{lane.reviewed:,} reviewed"
    price = "not priced" if summary.hourly_rate_usd is None else usd(lane.cost.spent.human)
    return f"{price} ({spent:g} min, {lane.reviewed:,} reviewed)"


def _costs(summary: Summary) -> Blocks:
    yield "## Cost"
    if any(lane.cost.basis != "unknown" for lane in summary.lanes.values()):
        yield "Everything spent on a lane, failed tries included, divided by the results that were accepted."
        yield markdown_table(
            ("Lane", "Provider", "Tools and machines", "Review and repair", "Accepted", "Cost per accepted"),
            (
                (
                    name,
                    _provider_charge(lane),
                    "none entered" if lane.cost.tools_usd is None else usd(lane.cost.tools_usd),
                    _people(summary, lane),
                    f"{lane.accepted:,}",
                    per_accepted(lane.cost),
                )
                for name, lane in summary.lanes.items()
            ),
        )
    yield markdown_list(cost_notes(summary))


def cost_notes(summary: Summary) -> list[str]:
    notes = []
    for name, lane in summary.lanes.items():
        notes += [f"Missing for {name}: {part}." for part in lane.cost.missing]
        if 0 < lane.reviewed < lane.scored:
            notes.append(f"The cost of {name} holds the minutes for only {lane.reviewed:,} of {lane.scored:,} results.")
        if (estimate := lane.cost.plan_estimate_usd) is not None:
            notes.append(
                f"{name} runs on a plan. At list prices its calls would cost {usd(estimate)}; no total has that."
            )
    for name, versus in summary.versus_baseline.items():
        if (ratio := versus.cost.ratio) is not None:
            span = versus.cost.interval
            reach = f"on other cases, roughly {span[0]:.3g} to {span[1]:.3g}" if span else "on these cases only"
            notes.append(f"{name} costs {ratio:.3g} times as much as {summary.baseline} per accepted result ({reach}).")
        notes += filter(None, [wording.break_even(versus.cost, name, summary.baseline)])
    return notes


def _difference_row(found: Difference) -> tuple[str, ...]:
    span = f"{signed(found.interval[0])} to {signed(found.interval[1])}" if found.interval else "n/a"
    return percent(found.candidate_rate), percent(found.baseline_rate), span, VERDICTS[found.verdict]


def _candidate(summary: Summary, name: str, versus: Versus) -> Blocks:
    base = summary.baseline
    yield f"## {markdown(name)} against {markdown(base)}"
    if versus.decision == "no_decision":
        yield "These figures are for information only: they do not support a decision."
    yield markdown(wording.plain_difference(versus.deciding, name, base, summary.margin))
    if versus.deciding.more_cases and (settle := wording.more_cases(versus.deciding)):
        if summary.smallest_margin >= summary.margin:
            settle += (
                f" With {counted(summary.cases, 'case')}, even two lanes that always agree could only be shown to be "
                f"within {points(summary.smallest_margin)} of each other."
            )
        yield markdown(settle)
    header = name, base, "Likely gap, in points", "Verdict"
    views = {"First try": versus.first_try, "Checks alone, without review": versus.checks_only}
    if others := {label: found for label, found in views.items() if found != versus.eventual}:
        rows = {"In the end": versus.eventual} | others
        yield markdown_table(("Accepted", *header), ((label, *_difference_row(found)) for label, found in rows.items()))
    if len(versus.by_task_type) > 1:
        yield "Each task type, decided on its own cases:"
        yield markdown_table(
            ("Task type", "Cases", *header, "Decision", "Missing"),
            (
                (
                    task_type,
                    f"{ruling.eventual.cases:,}",
                    *_difference_row(ruling.eventual),
                    ruling.decision,
                    "; ".join(gate.label.lower() for gate in ruling.missing_gates),
                )
                for task_type, ruling in versus.by_task_type.items()
            ),
        )
    yield markdown_table(
        ("Condition", "Needed for", "Status", "What was found"),
        ((gate.label, NEEDED[gate.guards], "met" if gate.met else "MISSING", gate.detail) for gate in versus.gates),
    )


def _share(tally: Tally) -> str:
    errors = f", {counted(tally.errors, 'error')}" if tally.errors else ""
    return f"{tally.accepted:,} of {tally.scored:,}{errors}"


def _more(count: int) -> str:
    return f"{count - MOST_ROWS:,} more are in report.html and summary.json." if count > MOST_ROWS else ""


def _breakdowns(summary: Summary) -> Blocks:
    lanes, first = summary.lanes, next(iter(summary.lanes.values()))
    if len(first.by_kind) > 1:
        yield "Accepted results by kind of case:"
        rows = ((kind, *(_share(lane.by_kind[kind]) for lane in lanes.values())) for kind in first.by_kind)
        yield markdown_table(("Kind", *lanes), rows)
    if fields := list(dict.fromkeys(name for lane in lanes.values() for name in lane.fields)):
        yield "Fields that were right in the final answer:"
        yield markdown_table(
            ("Field", *lanes),
            (
                (
                    name,
                    *(f"{f.right:,} of {f.checked:,}" if (f := n.fields.get(name)) else "n/a" for n in lanes.values()),
                )
                for name in fields[:MOST_ROWS]
            ),
        )
        yield _more(len(fields))
    if summary.repeats > 1 and (steady := {name: lane.repeats[-1] for name, lane in lanes.items() if lane.repeats}):
        yield "When the same case is run several times:"
        yield markdown_table(
            ("Lane", "Runs (k)", "Accepted at least once (pass@k)", "Accepted every time (pass^k)"),
            ((name, str(rate.k), percent(rate.pass_at_k), percent(rate.pass_hat_k)) for name, rate in steady.items()),
        )
    if found := summary.disagreements:
        yield f"The lanes disagree on {counted(len(found), 'case')}. Accepted results in each:"
        yield markdown_table(
            ("Case", *lanes),
            (
                (row.case, *("{} of {}".format(*row.accepted[n]) if n in row.accepted else "error" for n in lanes))
                for row in found[:MOST_ROWS]
            ),
        )
        yield _more(len(found))
    if summary.agreements:
        yield "Kappa measures agreement beyond luck: 1 is perfect, and 0 is no better than guessing."
        yield markdown_list(map(passages.agreement_line, summary.agreements))
    if summary.judge:
        yield f"{markdown(passages.judge_line(summary.judge))} It has no say in the decision; see JUDGE.md."


def _conclusion(summary: Summary) -> Blocks:
    yield "## What this shows, and no more"
    for versus in summary.versus_baseline.values():
        yield markdown(versus.sentence)
    changes = dict.fromkeys(change for versus in summary.versus_baseline.values() for change in versus.voided_by)
    yield "This is void after a change in:"
    yield markdown_list(changes)


def decision_markdown(results: Results, summary: Summary) -> str:
    nothing_to_decide = passages.why_no_decisions(summary)
    blocks = [
        f"# Decision: {markdown(summary.name)}",
        markdown(summary.note or ""),
        *(f"> **Alert:** {markdown(passages.warning_line(w))}" for w in summary.warnings if w.level == "alert"),
        *([nothing_to_decide] if nothing_to_decide else _answers(summary)),
        *_results(summary),
        *_cautions(summary, results.comparison.report_text),
        *_costs(summary),
    ]
    if not nothing_to_decide:
        blocks += [block for item in summary.versus_baseline.items() for block in _candidate(summary, *item)]
    if details := list(_breakdowns(summary)):
        blocks += ["## Details", *details]
    if not nothing_to_decide:
        blocks += _conclusion(summary)
    return "\n\n".join(filter(None, blocks)) + "\n"
