"""Where lanes, checks, the judge and people agree, and where they do not."""

from collections import defaultdict
from collections.abc import Collection
from itertools import combinations
from typing import Literal

from bakeoff.scoring.differences import Paired
from bakeoff.scoring.outcomes import Contender, is_left_to_opinion, values
from bakeoff.scoring.pairing import GOOD_ENOUGH, Pairing
from bakeoff.scoring.statistics import kappa
from bakeoff.scoring.summary import Agreement, Difference, Disagreement
from bakeoff.scoring.tallies import Cells, is_scored, majority, marks_on, passed, passed_as_delivered
from bakeoff.scoring.units import rate_of, unit_means
from bakeoff.store.results import CellResult

Between = Literal["checks_and_human", "judge_and_human", "reviewers"]


def agreements(cells: Cells) -> tuple[Agreement, ...]:
    pairs: dict[tuple[Between, str, str], list[tuple[bool | None, bool | None]]] = defaultdict(list)
    for result in filter(is_scored, cells):
        # Older reviews were of the last attempt, and newer ones are of the delivered one.
        last, delivered = result.human_accepted, majority(marks_on(result, result.run.delivered))
        if not is_left_to_opinion(result.cell.case) and (last, delivered) != (None, None):
            pair = (passed(result), last) if delivered is None else (passed_as_delivered(result.run), delivered)
            pairs["checks_and_human", "checks", "people"].append(pair)
        on_judged = majority(result.marks.get(result.judge.attempt or "", ()))
        if on_judged is not None and result.judge.status == "judged" and result.judge.acceptable is not None:
            pairs["judge_and_human", "judge", "people"].append((result.judge.acceptable, on_judged))
        for marks in result.marks.values():
            for one, other in combinations(sorted(marks, key=lambda mark: mark.reviewer), 2):
                pairs["reviewers", one.reviewer, other.reviewer].append((one.accepted, other.accepted))
    return tuple(
        Agreement(
            between=between,
            raters=(one, other),
            answers=len(verdicts),
            agreed=sum(first == second for first, second in verdicts),
            kappa=kappa(verdicts),
        )
        for (between, one, other), verdicts in sorted(pairs.items())
    )


def disagreements(lanes: Collection[Contender]) -> tuple[Disagreement, ...]:
    """The cases on which the lanes' delivered answers fare differently."""
    by_case: dict[str, dict[str, tuple[int, int]]] = {one.case.name: {} for lane in lanes for one in lane.outcomes}
    for lane in lanes:
        for outcome in lane.rated:
            met, total = by_case[outcome.case.name].get(lane.name, (0, 0))
            by_case[outcome.case.name][lane.name] = met + outcome.accepted, total + 1
    return tuple(
        Disagreement(case=case, accepted=counts)
        for case, counts in by_case.items()
        if len({met / total for met, total in counts.values()}) > 1
    )


def _checks_on_judged(result: CellResult) -> bool:
    return result.run.first_try if result.judge.attempt == result.run.attempts[0].id else passed(result)


def judge_against_checks(pairing: Pairing) -> tuple[Difference, Difference] | None:
    """The judge's figures and the checks', on the same answers, where the two clearly disagree.

    They do when one finds the candidate worse and the other good enough, or when the judge's interval for a lane's
    rate leaves out the checks' rate, and the two are further apart than the margin.
    """
    judged = [
        [one for one in side.scored if one.proxy == "checks" and one.result.judge.acceptable is not None]
        for side in pairing.sides
    ]
    by_judge = unit_means(*(values(side, lambda one: bool(one.result.judge.acceptable)) for side in judged)).values()
    by_checks = unit_means(*(values(side, lambda one: _checks_on_judged(one.result)) for side in judged)).values()
    if not by_judge:
        return None

    def rates_differ(lane: int) -> bool:
        theirs, ours = rate_of(by_judge, lane), rate_of(by_checks, lane).rate or 0
        low, high = theirs.interval or (0, 1)
        return not low <= ours <= high and abs((theirs.rate or 0) - ours) > pairing.margin

    judge, checks = (Paired.of_units(units).difference(pairing.margin) for units in (by_judge, by_checks))
    verdicts = {judge.verdict, checks.verdict}
    opposed = "worse" in verdicts and not verdicts.isdisjoint(GOOD_ENOUGH)
    return (judge, checks) if opposed or rates_differ(0) or rates_differ(1) else None
