"""The recommendation, policies, slices and labels as the lines and tables that every report shares."""

from typing import NamedTuple

from bakeoff.reports import lane_table
from bakeoff.reports.lane_table import Figure
from bakeoff.reports.wording import VERDICTS, monthly_dollars, per_accepted, rate_range
from bakeoff.scoring.summary import (
    CalibratedRate,
    Confusion,
    Deciding,
    DecisionResult,
    LaneSummary,
    PolicySummary,
    Production,
    Rate,
    Slice,
    Summary,
)
from bakeoff.words import listed, percent, seconds, usd


class Table(NamedTuple):
    """A header, and rows that each begin with their name."""

    header: list[str]
    rows: list[list[Figure]]

    def plain(self, most: int | None = None) -> tuple[list[str], list[list[str]]]:
        return self.header, [list(map(str, row)) for row in self.rows[:most]]


def comparison_cost_line(summary: Summary) -> str | None:
    if (cost := summary.comparison_cost) is None or summary.recommendation is None:
        return None
    if not cost.total_usd:
        return "No provider charged for this comparison." if cost.exact else "What this comparison cost is not known."
    parts = {"the judge": cost.judge_usd, "the simulated user": cost.user_usd}
    named = listed(f"{usd(amount)} for {who}" for who, amount in parts.items() if amount)
    total = f"{'at least ' * (not cost.exact)}{usd(cost.total_usd)}"
    return f"This comparison cost {total} in provider charges{f', including {named}' * bool(named)}."


def recommendation_lines(summary: Summary) -> list[str]:
    """What follows its headline and its reason."""
    notes = summary.recommendation.notes if summary.recommendation else ()
    return [*notes, *filter(None, [comparison_cost_line(summary)])]


def paste_line(summary: Summary) -> str:
    is_chosen = summary.recommendation is not None and summary.recommendation.choice != summary.baseline
    return f"bakeoff found this policy. To {'keep' if is_chosen else 'go on testing'} it, paste this into the config:"


def contenders(summary: Summary) -> dict[str, LaneSummary | PolicySummary]:
    return {**summary.lanes, **summary.policies}


def results_of(summary: Summary) -> dict[str, DecisionResult]:
    """Of every candidate, lane or policy."""
    return {**summary.versus_baseline, **{name: one.versus_baseline for name, one in summary.policies.items()}}


def figures_of(summary: Summary, name: str) -> Production | CalibratedRate:
    """Of a lane or a policy, by the verdicts that the decision rests on."""
    if (policy := summary.policies.get(name)) is None:
        return lane_table.deciding_figures(summary, name)
    return policy.calibrated if policy.calibrated and lane_table.reviewers_decide(summary) else policy


def share_line(policy: PolicySummary) -> str:
    return ", ".join(f"{percent(share)} by {lane}" for lane, share in policy.share.items())


def policy_line(policy: PolicySummary) -> str:
    answers = f" The results are given {share_line(policy)}." if policy.share else ""
    held_out = " It is judged only on the two thirds of the cases that had no part in choosing it."
    return f"{policy.rule}{answers}{held_out * policy.held_out}"


def options_table(summary: Summary) -> Table | None:
    """Lanes beside policies, with their bills. Null where it would only repeat the table of lanes."""
    if not (summary.policies or summary.volume_per_month):
        return None
    decisions = {name: result.decision.replace("_", " ") for name, result in results_of(summary).items()}
    timed = any(gate.name == "latency" for result in results_of(summary).values() for gate in result.gates)
    header = ["Lane or policy" if summary.policies else "Lane", lane_table.accepted_title(summary), "Cost per accepted"]
    header += ["95% within"] * timed + ["A month"] * bool(summary.volume_per_month) + ["Decision"]
    rows = []
    for name, one in contenders(summary).items():
        found = figures_of(summary, name)
        row = [Figure(name, share_line(one) if isinstance(one, PolicySummary) else "")]
        row += [Figure(percent(found.rate)), Figure(per_accepted(found.cost))]
        row += [Figure(seconds(one.p95_latency_s))] * timed
        row += [Figure(monthly_dollars(one.monthly_usd))] * bool(summary.volume_per_month)
        rows.append([*row, Figure(decisions.get(name, "baseline"))])
    return Table(header, rows)


def slice_figures(found: Deciding) -> tuple[str, str]:
    """A candidate's rate in a slice, and its verdict."""
    if found.candidate_rate is None:
        return "no rate", "not all checked" if found.unchecked else "no case in common"
    return percent(found.candidate_rate), VERDICTS[found.verdict]


def slice_results(found: Slice) -> dict[str, DecisionResult]:
    return found.versus_baseline | found.policies


def slice_table(summary: Summary, column: str) -> Table:
    """The slices in which some candidate is worse come first."""
    rows = []
    for value, found in summary.by_slice[column].items():
        row = [
            Figure(value),
            Figure(f"{found.cases:,}"),
            Figure(percent(found.lanes[summary.baseline].production.rate)),
        ]
        deciding = [result.deciding for result in slice_results(found).values()]
        row += [Figure(*slice_figures(one)) for one in deciding]
        rows.append((not any(one.verdict == "worse" for one in deciding), row))
    ordered = [row for _, row in sorted(rows, key=lambda pair: pair[0])]
    return Table([column, "Cases", summary.baseline, *results_of(summary)], ordered)


def confusions(summary: Summary) -> dict[str, dict[str, Confusion]]:
    """By check, then by lane or policy."""
    found: dict[str, dict[str, Confusion]] = {}
    for name, one in contenders(summary).items():
        for check, confusion in one.confusion.items():
            found.setdefault(check, {})[name] = confusion
    return found


def label_rate(rate: Rate, right: int, count: int) -> Figure:
    return Figure(percent(rate.rate), f"{right:,} of {count:,}, {rate_range(rate)}" if count else "")


def label_table(by_name: dict[str, Confusion]) -> Table:
    labels = dict.fromkeys(label for confusion in by_name.values() for label in confusion.labels)
    rows = [
        [
            Figure(label),
            Figure(name),
            label_rate(rates.recall, rates.right, rates.expected),
            label_rate(rates.precision, rates.right, rates.given),
        ]
        for label in labels
        for name, confusion in by_name.items()
        if (rates := confusion.labels.get(label))
    ]
    return Table(["Label", "Lane", "Recall", "Precision"], rows)


def lowest_recalls(summary: Summary) -> list[str]:
    """For each `label` check, what a rate of acceptance hides."""
    lines = []
    for by_name in confusions(summary).values():
        parts = []
        for name, confusion in by_name.items():
            tested = [(label, rates) for label, rates in confusion.labels.items() if rates.expected]
            label, rates = min(tested, key=lambda pair: pair[1].recall.rate or 0)
            if rates.right < rates.expected:
                parts.append(f"{name} finds {rates.right:,} of {rates.expected:,} {label}")
        lines += [f"The lowest recall: {'; '.join(parts)}."] if parts else []
    return lines
