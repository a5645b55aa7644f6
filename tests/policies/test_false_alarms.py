"""Seeded simulations of how often luck alone gives a recommendation, or an alarm in a slice.

BAKEOFF_SIMULATIONS sets the number of runs. docs/decision.md has the figures of a long one.
"""

import os
import random
from dataclasses import replace

import pytest
from msgspec.structs import replace as amend

from bakeoff.checks.equals import Equals
from bakeoff.checks.regex_match import RegexMatch
from bakeoff.config.model import Cascade, Route
from bakeoff.decision.choice import Choice
from bakeoff.scoring.lanes import Scores
from support.scripted import Script, scripted

RUNS = int(os.environ.get("BAKEOFF_SIMULATIONS", "40"))
KEY = Equals(kind="equals", expected="")
FORM = RegexMatch(kind="regex", pattern=".")


class World:
    """Draws the results of some lanes from ready-made cells: right (p), wrong (w), or caught by production (m)."""

    def __init__(self, prices, cases, row, **config):
        def every(letter):
            lanes = {name: Script(letter * cases, usd) for name, usd in prices.items()}
            return scripted(lanes, case=lambda n: {"row": row(n)}, attempts=1, **config)

        right, wrong = every("p"), every("w")
        own = {case.name: replace(case, checks=(KEY, FORM)) for case in right.comparison.cases}
        self.results = replace(right, comparison=replace(right.comparison, cases=tuple(own.values())))

        def with_form(result, outcome):
            (verdict,) = result.check.verdicts
            verdict = amend(verdict, results=(*verdict.results, amend(verdict.results[0], outcome=outcome)))
            cell = replace(result.cell, case=own[result.run.case])
            return replace(result, cell=cell, check=amend(result.check, verdicts=(verdict,)))

        self.cells = [
            {"p": with_form(good, "pass"), "w": with_form(bad, "pass"), "m": with_form(bad, "fail")}
            for good, bad in zip(right.cells, wrong.cells, strict=True)
        ]

    def draw(self, letter_for):
        cells = tuple(ways[letter_for(ways["p"].cell)] for ways in self.cells)
        return Choice(Scores(replace(self.results, cells=cells)))


def recommendations(chances, seed):
    """How often something is recommended. `chances` gives those of p, w and m for a cheap lane in a language."""
    policies = Cascade("cascade", ("a", "big")), Route("route", "language", {"0": "b", "1": "b"}, "a")
    world = World(
        {"big": 0.01, "a": 0.001, "b": 0.002, "c": 0.003},
        150,
        lambda n: {"language": str(n % 3)},
        slices=("language",),
        policies=policies,
    )
    rng = random.Random(seed)

    def letter_for(cell):
        weights = (0.98, 0.02, 0) if cell.lane.name == "big" else chances(cell.case.row["language"])
        return rng.choices("pwm", weights)[0]

    return sum(bool(world.draw(letter_for).earned) for _ in range(RUNS)) / RUNS


@pytest.mark.parametrize(
    ("setting", "chances"),
    [
        ("lanes at the margin", lambda language: (0.88, 0.12, 0)),
        ("cascades at the margin", lambda language: (0.684, 0.116, 0.2)),  # 0.684 + 0.2 × 0.98 = 0.88
    ],
)
def test_what_is_worse_by_the_margin_is_recommended_at_most_one_time_in_twenty(setting, chances):
    share = recommendations(chances, seed=17)
    print(f"{setting}: {share:.1%} of {RUNS}")
    assert share <= 0.05


def test_what_is_as_good_on_most_of_the_traffic_is_mostly_found():
    share = recommendations(lambda language: (0.3, 0.7, 0) if language == "0" else (0.98, 0.02, 0), seed=18)
    print(f"a good route that only the search can find: {share:.1%} of {RUNS}")
    assert share >= 0.5


def test_twenty_slices_of_equal_lanes_seldom_raise_an_alarm():
    world = World({"big": 0.01, "small": 0.001}, 600, lambda n: {"shop": str(n % 20)}, slices=("shop",))
    rng = random.Random(19)
    assessments = (world.draw(lambda cell: "pw"[rng.random() < 0.25]).assessments["small"] for _ in range(RUNS))
    alarms, uncorrected = zip(
        *(
            (bool(found.evidence.behind), any(one.paired.verdict(0.1) == "worse" for one in found.evidence.measures))
            for found in assessments
        ),
        strict=True,
    )
    print(f"alarms: {sum(alarms) / RUNS:.1%} of {RUNS}, and {sum(uncorrected) / RUNS:.1%} with no correction")
    assert sum(alarms) <= 0.05 * RUNS < 0.2 * RUNS < sum(uncorrected)
