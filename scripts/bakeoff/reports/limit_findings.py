"""What was found at the gates that only some comparisons have: slices, recall and latency."""

from bakeoff.config.policies import route_refusal
from bakeoff.reports.wording import Finding, cases_in_groups, rate_range
from bakeoff.scoring.decision import Assessment
from bakeoff.scoring.labels import RecallFloor
from bakeoff.words import counted, listed, percent, points, seconds


def slice_standing(column: str, value: str, assessment: Assessment) -> str:
    found = assessment.pairing.measured
    rates = f"{percent(found.candidate_rate)} against {percent(found.baseline_rate)}"
    return f"{column} is {value} ({rates}, on {cases_in_groups(found.cases, found.groups)})"


def slices(assessment: Assessment) -> Finding:
    name, base = (side.name for side in assessment.pairing.sides)
    if broken := assessment.broken_slices:
        places = listed((slice_standing(*key, part) for key, part in broken.items()), 3)
        columns, cases = {column for column, _ in broken}, assessment.comparison.cases
        can_route = not assessment.pairing.candidate.made_of and not all(route_refusal(one, cases) for one in columns)
        next_step = f"Add a route to the config's policies that leaves those rows to {base}."
        return Finding(f"{name} is worse where {places}.", next_step if can_route else None)
    count = sum(map(len, assessment.slices.values()))
    worse = f"worse and {points(assessment.pairing.margin)} or more behind"
    return Finding(f"{name} is not shown to be {worse} in any of {counted(count, 'slice')}, allowing for their number.")


def _recall(floor: RecallFloor) -> str:
    rates = floor.rates
    if not rates.expected:
        return f'No scored case has the label "{floor.label}", whose recall must be {percent(floor.floor)}.'
    return (
        f'The recall of "{floor.label}" is {percent(rates.recall.rate)} ({rates.right:,} of {rates.expected:,}, '
        f"probably {rate_range(rates.recall)}); min_recall is {percent(floor.floor)}."
    )


def recall(assessment: Assessment) -> Finding:
    floors = assessment.recall_floors
    sure, missed = [one for one in floors if one.is_surely_missed], [one for one in floors if not one.is_met]
    labels = listed((f'"{floor.label}"' for floor in missed), joiner="or")
    next_step = None if sure else f"More cases with the label {labels} could settle it."
    return Finding(" ".join(map(_recall, (sure or missed or floors)[:5])), next_step)


def latency(assessment: Assessment) -> Finding:
    candidate, limit = assessment.pairing.candidate, seconds(assessment.comparison.max_p95_latency_s)
    if (found := candidate.p95_latency_s) is None:
        detail = f"Not every result of {candidate.name} was timed, and your limit is {limit}."
        return Finding(detail, "Give each recorded answer its duration_s.")
    return Finding(f"19 in 20 results of {candidate.name} took at most {seconds(found)}; your limit is {limit}.")
