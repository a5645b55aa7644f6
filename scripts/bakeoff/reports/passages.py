"""Tables and lines that DECISION.md, the Markdown summary and the terminal have in common. All are plain text."""

from typing import NamedTuple

from bakeoff.reports.choice_passages import results_of
from bakeoff.reports.gates import in_favour
from bakeoff.reports.lane_table import lane_columns
from bakeoff.reports.tool_table import tool_lines
from bakeoff.reports.wording import accepted_word
from bakeoff.scoring.decision import EARNED
from bakeoff.scoring.summary import Agreement, ComparisonWarning, Decision, DecisionResult, JudgeTally, Summary, Versus
from bakeoff.words import counted, listed, one_line, percent, usd

MESSAGE_CHARACTERS = 400
NO_CANDIDATE = "There is only one lane, so there is nothing to decide. Add a second lane to compare it with."
NO_DECISION_MODES = {
    "race": "A race shows the answers side by side. To decide on a switch, run your own cases with checks.",
    "olympiad": "An olympiad counts medals and draws no overall conclusion.",
}


ACTIONS: dict[Decision, str] = {
    "no_decision": "Keep {baseline} for now. This run says nothing for or against {candidate}.",
    "keep_out": "Keep {baseline} for this job.",
    "challenger": "Keep {baseline} for now. {candidate} is not ruled out, but it has not earned the work.",
    "specialist": "You can send work like these cases to {candidate}. Keep {baseline} as the default for the rest.",
    "default": "Switch this job to {candidate}.",
}
AGAINST: dict[Decision, str] = {"no_decision": "Why there is no decision", "specialist": "Why it is not the default"}
EFFECTS = {"helped": "helped", "hurt": "did harm", "none": "made no difference", "unclear": "made no clear difference"}


class Explanation(NamedTuple):
    """Why a candidate got its decision. Each part is some sentences."""

    in_favour: list[str]
    against: list[str]
    rests_on: list[str]
    next_steps: list[str]


def why_no_decisions(summary: Summary) -> str | None:
    return NO_DECISION_MODES.get(summary.mode) or (None if summary.versus_baseline else NO_CANDIDATE)


def what_to_do(summary: Summary, name: str) -> str:
    """About one candidate. It never goes against the recommendation."""
    result = results_of(summary)[name]
    choice = summary.recommendation.choice if summary.recommendation else name
    if choice not in (name, summary.baseline):
        return f"Use {choice} instead."
    decision = "challenger" if choice != name and result.decision in EARNED else result.decision
    steps = {gate.name: gate.next_step for gate in result.missing_gates}
    return steps.get("some_accepted") or ACTIONS[decision].format(candidate=name, baseline=summary.baseline)


def headlines(summary: Summary) -> dict[str, str]:
    """Of every candidate, lane or policy. The recommended one comes first."""
    found = {name: one.headline for name, one in (summary.versus_baseline | summary.policies).items()}
    choice = summary.recommendation.choice if summary.recommendation else None
    return dict(sorted(found.items(), key=lambda item: item[0] != choice))


def explanation(versus: DecisionResult) -> Explanation:
    missing = versus.missing_gates
    favour, against = [gate.detail for gate in in_favour(versus.gates)], [gate.detail for gate in missing]
    parts = versus.by_task_type if isinstance(versus, Versus) else {}
    for lines, outcome, decisions in (
        (favour, "earned the work", ("specialist", "default")),
        (against, "should be kept out", ("keep_out",)),
    ):
        types = [name for name, assessment in parts.items() if assessment.decision in decisions]
        if types and versus.decision not in (*decisions, "no_decision"):
            lines.append(f"Taking each task type alone, it {outcome} for: {listed(types)}.")
    steps = dict.fromkeys(gate.next_step for gate in missing if gate.next_step and gate.name != "some_accepted")
    return Explanation(favour, against, list(versus.rests_on), list(steps))


def sections(versus: DecisionResult) -> dict[str, list[str]]:
    """The parts of its explanation that have something to say, by heading."""
    headings = "In its favour", AGAINST.get(versus.decision, "Against it"), "What this rests on", "What would change it"
    return {heading: lines for heading, lines in zip(headings, explanation(versus), strict=True) if lines}


def size(summary: Summary) -> str:
    parts = counted(summary.cases, "case"), counted(len(summary.lanes), "lane"), counted(summary.repeats, "repeat")
    return " × ".join(parts)


def lane_labels(summary: Summary, name: str) -> list[str]:
    labels = {
        "baseline": name == summary.baseline and len(summary.lanes) > 1,
        "policy": name in summary.policies,
        "NOT RANKED": name in summary.lanes and not summary.lanes[name].ranked,
    }
    return [label for label, applies in labels.items() if applies]


def lane_title(summary: Summary, name: str) -> str:
    return f"{name} ({', '.join(labels)})" if (labels := lane_labels(summary, name)) else name


def lane_rows(summary: Summary) -> tuple[list[str], list[list[str]]]:
    """The header and the rows."""
    columns = lane_columns(summary)
    rows = [
        [lane_title(summary, name), lane.model, *(str(column[name]) for column in columns.values())]
        for name, lane in summary.lanes.items()
    ]
    return ["Lane", "Model", *columns], rows


def variant_lines(summary: Summary) -> list[str]:
    """Which variants helped."""
    lines = []
    for found in summary.variants:
        if found.measure is None or found.value is None or found.against_value is None:
            lines.append(f"Nothing tells {found.lane} from {found.against}: that takes a check, a judge or a review.")
            continue
        figures = f"the judge gives it {found.value:.3g} points, against {found.against_value:.3g}"
        if found.measure == "accepted":
            word = accepted_word(summary.lanes[found.lane].production)
            figures = f"{percent(found.value)} {word}, against {percent(found.against_value)}"
        lines.append(f"{found.lane} {EFFECTS[found.effect]}: {figures} for {found.against}.")
    if summary.cases == 1 and any(found.measure for found in summary.variants):
        lines.append(f"That is on one prompt{' and one answer each, so it may be luck' * (summary.repeats == 1)}.")
    return lines


def concurrency_note(summary: Summary) -> str | None:
    limits = sorted({limit for lane in summary.lanes.values() for limit in lane.timing.concurrency})
    if not limits:
        return None
    calls = "one call at a time" if limits == [1] else f"up to {' or '.join(map(str, limits))} calls at once"
    return f"Times were taken with {calls}."


def warning_line(warning: ComparisonWarning, with_quote: bool = True) -> str:
    lead = "They answered" if warning.kind == "contradicted" else "It reads"
    quote = f'{lead}: "{one_line(warning.quote)}".' if warning.quote and with_quote else None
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
    """For each lane whose own failures were not all wrong answers, and for each whose tool calls differed."""
    lines = []
    for name, lane in summary.lanes.items():
        counts = {failure.detail: failure.count for failure in lane.failures if failure.layer == "model"}
        if counts.keys() - {"wrong"}:
            parts = (f"{count:,} {detail.replace('_', ' ')}" for detail, count in counts.items())
            lines.append(f"Failures of {name}: {', '.join(parts)}.")
    return lines + tool_lines(summary)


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
