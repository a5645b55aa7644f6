"""Where lanes, checks, the judge and people agree, and where they do not."""

from collections import defaultdict
from itertools import combinations
from typing import Literal

from bakeoff.scoring.statistics import kappa
from bakeoff.scoring.summary import Agreement, Disagreement
from bakeoff.scoring.tallies import Cells, accepted, case_counts, grouped, is_scored, passed

Between = Literal["checks_and_human", "judge_and_human", "reviewers"]


def agreements(cells: Cells) -> tuple[Agreement, ...]:
    pairs: dict[tuple[Between, str, str], list[tuple[bool | None, bool | None]]] = defaultdict(list)
    for result in filter(is_scored, cells):
        if (human := result.human_accepted) is not None:
            pairs["checks_and_human", "checks", "people"].append((passed(result), human))
            if result.judge.status == "judged" and result.judge.acceptable is not None:
                pairs["judge_and_human", "judge", "people"].append((result.judge.acceptable, human))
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


def disagreements(cells: Cells) -> tuple[Disagreement, ...]:
    by_case: dict[str, dict[str, tuple[int, int]]] = {result.run.case: {} for result in cells}
    for lane, scored in grouped(filter(is_scored, cells), lambda result: result.run.lane).items():
        for case, counts in case_counts(scored, accepted).items():
            by_case[case][lane] = counts
    return tuple(
        Disagreement(case=case, accepted=lanes)
        for case, lanes in by_case.items()
        if len({met / total for met, total in lanes.values()}) > 1
    )
