"""Tables and lines that DECISION.md, the Markdown summary and the terminal have in common. All are plain text."""

from bakeoff.reports.plain_text import one_line
from bakeoff.reports.wording import per_accepted
from bakeoff.scoring.summary import Agreement, ComparisonWarning, JudgeTally, LaneSummary, Summary, Versus
from bakeoff.words import counted, listed, percent, seconds, usd

MESSAGE_CHARACTERS = 400
LANE_HEADER = ("Lane", "Model", "Accepted", "First try", "Errors", "Reviewed", "Median time", "Cost per accepted")
NO_CANDIDATE = "There is only one lane, so there is nothing to decide. Add a second lane to compare it with."
NO_DECISION_MODES = {
    "race": "A race shows the answers side by side. To decide on a switch, run your own cases with checks.",
    "olympiad": "An olympiad counts medals and draws no overall conclusion.",
}


def why_no_decisions(summary: Summary) -> str | None:
    return NO_DECISION_MODES.get(summary.mode) or (None if summary.versus_baseline else NO_CANDIDATE)


def reasons(versus: Versus) -> list[str]:
    """Why a candidate got its decision, and what could still change it."""
    lines = [*versus.reasons, *dict.fromkeys(gate.next_step for gate in versus.missing_gates if gate.next_step)]
    for outcome, decisions in ("earned the work", ("specialist", "default")), ("should be kept out", ("keep_out",)):
        types = [name for name, ruling in versus.by_task_type.items() if ruling.decision in decisions]
        if types and versus.decision not in (*decisions, "no_decision"):
            lines.append(f"Taking each task type alone, it {outcome} for: {listed(types)}.")
    return lines


def size(summary: Summary) -> str:
    parts = counted(summary.cases, "case"), counted(len(summary.lanes), "lane"), counted(summary.repeats, "repeat")
    return " × ".join(parts)


def lane_labels(summary: Summary, name: str) -> list[str]:
    labels = {
        "baseline": name == summary.baseline and len(summary.lanes) > 1,
        "NOT RANKED": not summary.lanes[name].ranked,
    }
    return [label for label, applies in labels.items() if applies]


def median_time(lane: LaneSummary) -> str:
    return seconds(lane.timing.latency_s.median if lane.timing.latency_s else None)


def lane_rows(summary: Summary) -> list[tuple[str, ...]]:
    return [
        (
            f"{name} ({', '.join(labels)})" if (labels := lane_labels(summary, name)) else name,
            lane.model,
            f"{percent(lane.eventual.rate)} ({lane.accepted:,} of {lane.scored:,})",
            f"{percent(lane.first_try.rate)} ({lane.first_try_accepted:,} of {lane.scored:,})",
            f"{lane.errors:,}",
            f"{lane.reviewed:,}",
            median_time(lane),
            per_accepted(lane.cost),
        )
        for name, lane in summary.lanes.items()
    ]


def concurrency_note(summary: Summary) -> str | None:
    limits = sorted({limit for lane in summary.lanes.values() for limit in lane.timing.concurrency})
    if not limits:
        return None
    calls = "one call at a time" if limits == [1] else f"up to {' or '.join(map(str, limits))} calls at once"
    return f"Times were taken with {calls}."


def warning_line(warning: ComparisonWarning, with_quote: bool = True) -> str:
    quote = f'It reads: "{one_line(warning.quote)}"' if warning.quote and with_quote else None
    return " ".join(filter(None, [warning.message, quote, warning.next_step]))


def error_lines(summary: Summary) -> list[tuple[str, str | None]]:
    """Each kind of error, and its next step."""
    return [
        (
            f"{name}: {counted(failure.count, f'{failure.layer} error')} ({failure.detail}): "
            f"{one_line(failure.message, MESSAGE_CHARACTERS).rstrip('.')}.",
            failure.next_step and f"Next: {failure.next_step}",
        )
        for name, lane in summary.lanes.items()
        for failure in lane.failures
        if failure.layer != "model" and failure.detail != "stopped_early"
    ]


def failure_lines(summary: Summary) -> list[str]:
    """For each lane whose own failures were not all wrong answers."""
    lines = []
    for name, lane in summary.lanes.items():
        counts = {failure.detail: failure.count for failure in lane.failures if failure.layer == "model"}
        if counts.keys() - {"wrong"}:
            parts = (f"{count:,} {detail.replace('_', ' ')}" for detail, count in counts.items())
            lines.append(f"Failures of {name}: {', '.join(parts)}.")
    return lines


def judge_line(judge: JudgeTally) -> str:
    flips = "" if judge.flip_rate is None else f" {percent(judge.flip_rate)} of its head-to-head verdicts flipped."
    return (
        f"The judge scored {counted(judge.judged, 'answer')}, refused {judge.refused:,} and made "
        f"{counted(judge.errors, 'error')}; its own cost is {usd(judge.charge_usd)}.{flips}"
    )


def agreement_line(agreement: Agreement) -> str:
    who = {
        "checks_and_human": "The checks and the reviewers",
        "judge_and_human": "The judge and the reviewers",
        "reviewers": " and ".join(agreement.raters),
    }[agreement.between]
    kappa = "no kappa, since every verdict was the same" if agreement.kappa is None else f"kappa {agreement.kappa:.2f}"
    return f"{who} agreed on {agreement.agreed:,} of {counted(agreement.answers, 'answer')} ({kappa})."
