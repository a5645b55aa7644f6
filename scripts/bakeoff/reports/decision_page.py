"""DECISION.md, for a reader with no statistics."""

from collections.abc import Iterator

from bakeoff.config.lane import lane_class
from bakeoff.reports import choice_markdown, choice_passages, lane_table, passages, wording
from bakeoff.reports.plain_text import markdown, markdown_list, markdown_table
from bakeoff.reports.tool_table import tool_rows, tool_title
from bakeoff.reports.wording import VERDICTS
from bakeoff.scoring.summary import DecisionResult, Difference, LaneSummary, PolicySummary, Production, Summary, Versus
from bakeoff.store.results import Results
from bakeoff.words import counted, percent, points, signed, usd

Blocks = Iterator[str]

MOST_ROWS = 20
NEEDED = {
    "no_decision": "any decision",
    "keep_out": "not being ruled out",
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
    yield from choice_markdown.recommendation(summary)
    for name, headline in passages.headlines(summary).items():
        versus = choice_passages.results_of(summary)[name]
        yield f"**{markdown(headline)}.** (`{versus.decision}`)"
        yield f"What to do: {markdown(passages.what_to_do(summary, name))}"
        for heading, lines in passages.sections(versus).items():
            yield f"{heading}:"
            yield markdown_list(lines)


def _cautions(summary: Summary, with_text: bool) -> Blocks:
    errors = [f"{line} {next_step or ''}" for line, next_step in passages.error_lines(summary)]
    warnings = [w for w in summary.warnings if w.level != "alert" and w.kind != "errors"]
    if lines := [*errors, *(passages.warning_line(warning, with_text) for warning in warnings)]:
        yield "## Before you rely on this"
        yield markdown_list(lines)


def _results(summary: Summary) -> Blocks:
    yield "## Results"
    yield markdown(f"{passages.size(summary)}; {summary.comparison}. {summary.explanation}")
    yield markdown_table(*passages.lane_rows(summary))
    notes = lane_table.how_to_read(summary), lane_table.retry_note(summary), passages.concurrency_note(summary)
    yield markdown(" ".join(["A lane is one way to do the job: a model and how it is run.", *filter(None, notes)]))
    yield markdown_list([*passages.variant_lines(summary), *passages.failure_lines(summary)])


def _provider_charge(lane: LaneSummary) -> str:
    cost = lane.production.cost
    sources = ", ".join(SOURCES[source] for source in cost.sources if source in SOURCES)
    if cost.provider_charge is None and not cost.spent.provider:
        return "none" if lane_class(lane.harness).runs_model else "unknown"
    return f"{'at least ' * (cost.provider_charge is None)}{usd(cost.spent.provider)} ({sources})"


def _people(summary: Summary, delivered: Production) -> str:
    cost = delivered.cost
    if not (spent := round((cost.review_minutes or 0) + (cost.repair_minutes or 0), 1)):
        return f"{delivered.reviewed:,} reviewed"
    price = "not priced" if summary.hourly_rate_usd is None else usd(cost.spent.human)
    return f"{price} ({spent:g} min, {delivered.reviewed:,} reviewed)"


def _costs(summary: Summary) -> Blocks:
    yield "## Cost"
    if any(lane.cost.basis != "unknown" for lane in summary.lanes.values()):
        title, each = lane_table.lane_columns(summary).popitem()
        results = "the results that were accepted" if lane_table.is_tested(summary) else "its answers"
        yield f"What production would have spent on a lane, failed tries included, divided by {results}."
        yield markdown_table(
            ("Lane", "Provider", "Tools and machines", "Review and repair", title),
            (
                (
                    name,
                    _provider_charge(lane),
                    "none entered" if (tools := lane.production.cost.tools_usd) is None else usd(tools),
                    _people(summary, lane.production),
                    each[name].text,
                )
                for name, lane in summary.lanes.items()
            ),
        )
    yield markdown_list(cost_notes(summary))


def cost_notes(summary: Summary) -> list[str]:
    notes = []
    for name, lane in summary.lanes.items():
        delivered = lane.production
        notes += [f"Not known for {name}: {part}." for part in delivered.cost.missing]
        if 0 < delivered.reviewed < lane.scored and (delivered.cost.review_minutes or delivered.cost.repair_minutes):
            reviewed = f"{delivered.reviewed:,} of {lane.scored:,}"
            notes.append(f"The cost of {name} holds the minutes for only {reviewed} results.")
        if delivered.uncounted_retries and (rest := round(lane.cost.spent.total - delivered.cost.spent.total, 12)) > 0:
            notes.append(f"This run spent another {usd(rest)} on retries of {name} that production could not make.")
        if (estimate := lane.cost.plan_estimate_usd) is not None:
            notes.append(
                f"{name} runs on a plan. At list prices its calls would cost {usd(estimate)}; no total has that."
            )
    for name, versus in summary.versus_baseline.items():
        costs, unit = versus.deciding.cost, wording.cost_unit(versus.deciding.unchecked, lane_table.is_tested(summary))
        if (ratio := costs.ratio) is not None:
            span = costs.interval
            reach = f"on other cases, roughly {span[0]:.3g} to {span[1]:.3g}" if span else "on these cases only"
            notes.append(f"{name} costs {ratio:.3g} times as much as {summary.baseline} per {unit} ({reach}).")
        notes += filter(None, [wording.break_even(costs, name, summary.baseline)])
    return notes


def other_views(summary: Summary, versus: Versus) -> dict[str, Difference]:
    """The deciding difference, then the others that say something else. Empty where none does."""
    delivered = [lane.production for lane in summary.lanes.values()]
    both_fail = any(gate.name == "some_accepted" for gate in versus.missing_gates)
    if both_fail or any(one.unchecked or one.basis != "checks" for one in delivered):
        return {}
    views = {"What decides": versus.deciding, "First tries": versus.first_try, "With every retry": versus.eventual}
    if versus.deciding.estimated:  # the others would count the marks on the reviewed cases only
        views = {"What decides": versus.deciding}
    has_retries = any(lane.rescued for lane in summary.lanes.values())
    views["With every retry, by the checks alone" if has_retries else "By the checks alone"] = versus.checks_only
    distinct = {_difference_row(found): label for label, found in reversed(views.items())}
    return {label: found for label, found in views.items() if label in distinct.values() and len(distinct) > 1}


def _difference_row(found: Difference) -> tuple[str, ...]:
    span = f"{signed(found.interval[0])} to {signed(found.interval[1])}" if found.interval else "n/a"
    return percent(found.candidate_rate), percent(found.baseline_rate), span, VERDICTS[found.verdict]


def _candidate(summary: Summary, name: str, versus: Versus) -> Blocks:
    base = summary.baseline
    yield f"## {markdown(name)} against {markdown(base)}"
    if versus.decision == "no_decision":
        yield "These figures are for information only: they do not support a decision."
    yield markdown(wording.plain_difference(versus.deciding, name, base, summary.margin))
    if versus.deciding.more_cases and summary.smallest_margin >= summary.margin:
        yield (
            f"With {counted(summary.cases, 'case')}, even two lanes that always agree could only be shown to be "
            f"within {points(summary.smallest_margin)} of each other."
        )
    header = name, base, "Likely gap, in points", "Verdict"
    if views := other_views(summary, versus):
        yield markdown_table(("Counting", *header), ((label, *_difference_row(one)) for label, one in views.items()))
    if len(versus.by_task_type) > 1:
        yield "Each task type, decided on its own cases:"
        yield markdown_table(
            ("Task type", "Cases", *header, "Decision", "What holds it back"),
            (
                (
                    task_type,
                    f"{assessment.deciding.cases:,}",
                    *_difference_row(assessment.deciding),
                    assessment.decision,
                    "; ".join(gate.problem for gate in assessment.missing_gates),
                )
                for task_type, assessment in versus.by_task_type.items()
            ),
        )
    yield _gates(versus)


def _policy(summary: Summary, name: str, policy: PolicySummary) -> Blocks:
    yield f"## {markdown(name)} against {markdown(summary.baseline)}"
    yield markdown(choice_passages.policy_line(policy))
    yield markdown(wording.plain_difference(policy.versus_baseline.deciding, name, summary.baseline, summary.margin))
    yield _gates(policy.versus_baseline)


def _gates(result: DecisionResult) -> str:
    return markdown_table(
        ("Condition", "Needed for", "Met", "What was found"),
        ((gate.label, NEEDED[gate.guards], "yes" if gate.met else "NO", gate.detail) for gate in result.gates),
    )


def _kind(lane: LaneSummary, kind: str) -> str:
    errors = lane.by_kind[kind].errors
    return lane_table.share_text(lane.production.by_kind[kind]) + f", {counted(errors, 'error')}" * bool(errors)


def _more(count: int) -> str:
    return f"{count - MOST_ROWS:,} more are in report.html and summary.json." if count > MOST_ROWS else ""


def _breakdowns(summary: Summary) -> Blocks:
    lanes, first = summary.lanes, next(iter(summary.lanes.values()))
    if len(first.by_kind) > 1 and lane_table.is_tested(summary):
        yield f"{lane_table.accepted_title(summary)}, by kind of case:"
        rows = ((kind, *(_kind(lane, kind) for lane in lanes.values())) for kind in first.by_kind)
        yield markdown_table(("Kind", *lanes), rows)
    if tools := tool_rows(summary):
        yield f"{tool_title(summary)}:"
        yield markdown_table(("Tool", *lanes), tools[:MOST_ROWS])
        yield _more(len(tools))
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
    if scores := list(dict.fromkeys(name for lane in lanes.values() for name in lane.scores)):
        yield "The checks' mean scores, from 0 to 1:"
        means = (
            (name, *(f"{lane.scores[name]:.2f}" if name in lane.scores else "n/a" for lane in lanes.values()))
            for name in scores[:MOST_ROWS]
        )
        yield markdown_table(("Check", *lanes), means)
        yield _more(len(scores))
    steady = {name: lane.production.repeats[-1] for name, lane in lanes.items() if lane.production.repeats}
    if summary.repeats > 1 and steady:
        yield "When the same case is run several times:"
        yield markdown_table(
            ("Lane", "Runs (k)", "Accepted at least once (pass@k)", "Accepted every time (pass^k)"),
            ((name, str(rate.k), percent(rate.pass_at_k), percent(rate.pass_hat_k)) for name, rate in steady.items()),
        )
    if (found := summary.disagreements) and lane_table.is_tested(summary):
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
        yield f"{markdown(passages.judge_line(summary.judge))} It decides only where no check does; see JUDGE.md."


def _conclusion(summary: Summary) -> Blocks:
    yield "## What this shows, and no more"
    for versus in summary.versus_baseline.values():
        yield markdown(versus.sentence)
    changes = dict.fromkeys(change for versus in summary.versus_baseline.values() for change in versus.voided_by)
    yield "This is void after a change in:"
    yield markdown_list(changes)


def decision_markdown(results: Results, summary: Summary) -> str:
    nothing_to_decide, with_text = passages.why_no_decisions(summary), results.comparison.report_text
    alerts = (warning for warning in summary.warnings if warning.level == "alert")
    blocks = [
        f"# Decision: {markdown(summary.name)}",
        markdown(summary.note or ""),
        *(f"> **Alert:** {markdown(passages.warning_line(alert, with_text))}" for alert in alerts),
        *([nothing_to_decide] if nothing_to_decide else _answers(summary)),
        *_results(summary),
        *_cautions(summary, with_text),
        *_costs(summary),
    ]
    if not nothing_to_decide:
        blocks += [block for item in summary.versus_baseline.items() for block in _candidate(summary, *item)]
        blocks += [block for item in summary.policies.items() for block in _policy(summary, *item)]
    if details := [*choice_markdown.breakdowns(summary), *_breakdowns(summary)]:
        blocks += ["## Details", *details]
    if not nothing_to_decide:
        blocks += _conclusion(summary)
    return "\n\n".join(filter(None, blocks)) + "\n"
