"""Made-up comparisons whose checks or judge are biased, decided by the real rules.

`python tests/support/simulation.py RUNS` prints the table of docs/decision.md.
"""

import random
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from bakeoff.scoring.decision import decide
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.store.records import Mark
from support.scripted import Script, scripted

CASES = 300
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


def simulate(proxy, behind, sample, runs, cases=CASES):
    """The share of runs with each decision, and under `covered` those whose interval holds the true difference.

    The candidate is cheaper, and meets every gate that is not about acceptance.
    """
    ready = {"data_path": "EU", "rollback": "on complaints"}
    results = scripted({"base": "p" * cases, "new": Script("p" * cases, usd=0.0001, lane=ready)})
    sides, (kind, *chances) = list(ScoredLanes(results).contenders.values()), PROXIES[proxy]
    marks = {
        one: (Mark(attempt="", reviewer="one", at="", accepted=one, seed=None, random_sample=True),)
        for one in (True, False)
    }
    forms = [
        {
            (n, passed, human): replace(outcome, proxy=kind, passed=passed, human=human, marks=marks.get(human, ()))
            for n, outcome in enumerate(side.outcomes)
            for passed in (True, False)
            for human in ((True, False) if n < sample else (None,))
        }
        for side in sides
    ]
    draw, counts = random.Random(f"{proxy} {behind} {sample}").random, Counter()
    for _ in range(runs):
        difficulty, drawn = [draw() for _ in range(cases)], []
        for side, own, rate, (if_good, if_bad) in zip(
            sides, forms, (BASELINE_RATE, BASELINE_RATE - behind), chances, strict=True
        ):
            good = [(shared if draw() < 0.7 else draw()) < rate for shared in difficulty]
            outcomes = [
                own[n, draw() < (if_good if ok else if_bad), ok if n < sample else None] for n, ok in enumerate(good)
            ]
            drawn.append(replace(side, outcomes=outcomes))
        assessment = decide(drawn[1], drawn[0], results.comparison)
        low, high = assessment.pairing.calibrated.interval
        counts.update({assessment.decision: 1, "covered": low <= -behind <= high})
    return {name: counts[name] / runs for name in ("covered", "default", "specialist", "keep_out")}


if __name__ == "__main__":
    for name in PROXIES:
        found = [simulate(name, behind, size, int(sys.argv[1])) for behind in (0.1, 0.2) for size in (20, 60)]
        columns = [min(one["covered"] for one in found), max(one["default"] for one in found)]
        columns += [max(one["specialist"] for one in pair) for pair in (found[:2], found[2:])]
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in columns)} |", flush=True)
