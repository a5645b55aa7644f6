"""Made-up comparisons whose checks or judge are biased. A user follows bakeoff's advice to the end.

`python tests/support/simulation.py RUNS` prints the tables of docs/decision.md.
"""

import copy
import random
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from bakeoff.decision.choice import Choice
from bakeoff.decision.recommendation import recommend
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Contender
from bakeoff.store.records import Mark
from support.scripted import KEYED, Script, scripted

FIRST_CASES, MOST_CASES = 100, 1000
BASELINE_RATE = 0.85
# What gives the verdict and, for the baseline and then the candidate, its chance to accept a good and a bad answer.
PROXIES = {
    "Checks that agree with people": ("checks", (1, 0), (1, 0)),
    "Checks that pass everything": ("checks", (1, 1), (1, 1)),
    "Checks that pass 90% of the candidate's bad answers": ("checks", (1, 0.1), (1, 0.9)),
    "Checks that fail 70% of the candidate's good answers": ("checks", (0.9, 0), (0.3, 0)),
    "A judge that is wrong on 15% of answers": ("judge", (0.85, 0.15), (0.85, 0.15)),
    "A judge that favours the candidate": ("judge", (0.8, 0.1), (1, 0.7)),
}
MARKS = {one: (Mark(attempt="", reviewer="one", at="", accepted=one),) for one in (True, False)}


class World:
    """Two lanes, of which `new` is cheaper, whose outcomes can be set at will."""

    def __init__(self, cases, group_size=1):
        def case(n):
            return KEYED | {"kind": "ordinary", "group_column": "talk", "row": {"talk": str(n // group_size)}}

        lanes = {"base": "p" * cases, "new": Script("p" * cases, usd=0.0001)}
        self.scores = Scores(scripted(lanes, case=case if group_size > 1 else lambda n: KEYED))
        self.number = {case.name: n for n, case in enumerate(self.scores.comparison.cases)}
        self.outcome = cache(self._outcome)
        self._comparison = cache(lambda n: replace(self.scores.comparison, cases=self.scores.comparison.cases[:n]))

    def _outcome(self, lane, n, proxy, passed, human, is_same=False):
        found = replace(
            self.scores.lanes[lane].every[n], proxy=proxy, passed=passed, human=human, marks=MARKS.get(human, ())
        )
        found.__dict__["digest"] = "same" if is_same else lane
        return found

    def choice(self, outcomes):
        scores = copy.copy(self.scores)
        scores.comparison = self._comparison(len(outcomes["base"]))
        scores.lanes = {name: Contender(name, own, (scores.trust[name],)) for name, own in outcomes.items()}
        scores.baseline, scores.slicings = scores.lanes["base"], {}
        return Choice(scores)


world = cache(World)


def follow_advice(proxy, behind, draw):
    """The last answer, and how many cases and reviews it took. The user gives up past MOST_CASES."""
    made, (kind, *chances) = world(MOST_CASES), PROXIES[proxy]
    truth, cases, reviewed = {"base": [], "new": []}, FIRST_CASES, set()
    while True:
        for _ in range(cases - len(truth["base"])):
            shared = draw()
            for own, rate, (if_good, if_bad) in zip(
                truth.values(), (BASELINE_RATE, BASELINE_RATE - behind), chances, strict=True
            ):
                good = (shared if draw() < 0.7 else draw()) < rate
                own.append((draw() < (if_good if good else if_bad), good))
        choice = made.choice(
            {
                lane: [
                    made.outcome(lane, n, kind, passed, good if n in reviewed else None)
                    for n, (passed, good) in enumerate(own)
                ]
                for lane, own in truth.items()
            }
        )
        advice = recommend(choice)
        if advice.more_reviews:
            reviewed |= {made.number[row.case.name] for row in choice.assessments["new"].review.rows}
        elif advice.more_cases and cases < MOST_CASES:
            cases = min(MOST_CASES, cases + advice.more_cases)
        else:
            return advice.answer, cases, len(reviewed)


def switches(proxy, behind, runs):
    """The share of runs that end in a switch, and the median of the cases reviewed."""
    draw = random.Random(f"{proxy} {behind}").random
    ends = [follow_advice(proxy, behind, draw) for _ in range(runs)]
    return sum(answer == "switch" for answer, *_ in ends) / runs, sorted(end[2] for end in ends)[runs // 2]


def one_review(groups, differing, bunched, runs, size=12, behind=0.1):
    """Unchecked answers in groups, and the first review that bakeoff asks for.

    The candidate's losses lie in a share `bunched` of the groups. It gives the shares of runs whose interval holds the
    true difference, and that end in a switch.
    """
    made, draw, counts = world(groups * size, size), random.Random(f"{groups} {differing} {bunched}").random, Counter()
    for _ in range(runs):
        hit = [draw() < bunched for _ in range(groups)]
        lost = [hit[n // size] and draw() < behind / bunched for n in range(groups * size)]
        same = [not one and draw() > (differing - behind) / (1 - behind) for one in lost]

        def with_marks(reviewed, lost=lost, same=same):
            return made.choice(
                {
                    lane: [
                        made.outcome(
                            lane, n, None, True, (lane == "base" or not one) if n in reviewed else None, same[n]
                        )
                        for n, one in enumerate(lost)
                    ]
                    for lane in ("base", "new")
                }
            )

        rows = with_marks(set()).assessments["new"].review.rows
        found = with_marks({made.number[row.case.name] for row in rows}).assessments["new"]
        low, high = found.table.interval()
        counts.update(covered=low <= -behind <= high, switch=found.obstacle is None)
    return counts["covered"] / runs, counts["switch"] / runs


if __name__ == "__main__":
    runs = int(sys.argv[1])
    for name in PROXIES:
        found = [switches(name, behind, runs) for behind in (0, 0.1, 0.2)]
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share, _ in found)} | {found[0][1]} |", flush=True)
    for groups in 10, 20, 30:
        found = [one_review(groups, differing, bunched, runs) for differing in (0.2, 0.55) for bunched in (1, 0.25)]
        print(f"| {groups} | {min(one for one, _ in found):.1%} | {max(one for _, one in found):.1%} |", flush=True)
