import math
import random

import pytest
from bakeoff.scoring.differences import Paired
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from bakeoff.scoring import statistics as stats

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def near(expected):
    return approx(expected, abs=5e-5)


@st.composite
def tables(draw):
    """Wins, losses and cases, with the fractions that repeats give."""
    cases, repeats = draw(st.integers(1, 2000)), draw(st.integers(1, 5))
    won = draw(st.integers(0, cases * repeats))
    return won / repeats, draw(st.integers(0, cases * repeats - won)) / repeats, cases


@pytest.mark.parametrize(
    ("passes", "cases", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (17, 20, (0.6396, 0.9476)), (20, 20, (0.8389, 1))],
)
def test_wilson_intervals(passes, cases, interval):
    assert stats.wilson(passes, cases) == near(interval)


@pytest.mark.parametrize(
    ("table", "interval"),
    [
        ((1, 7, 21), (-0.5172, -0.0260)),
        ((6, 16, 161), (-0.1240, -0.0054)),
        ((0, 0, 20), (-0.1611, 0.1611)),
        ((5, 0, 5), (0.1310, 1)),
        ((4 / 3, 1 / 3, 5), (-0.3678, 0.6492)),
        ((360, 76, 1319), (0.1866, 0.2442)),
        ((209, 152, 1319), (0.0151, 0.0715)),
    ],
)
def test_tango_intervals(table, interval):
    assert stats.tango(*table) == near(interval)


@seeded
@given(tables())
def test_tango_holds_its_estimate_and_mirrors_when_the_lanes_swap(table):
    won, lost, cases = table
    low, high = stats.tango(won, lost, cases)
    assert -1 - 1e-9 <= low <= (won - lost) / cases <= high <= 1 + 1e-9
    assert stats.tango(lost, won, cases) == approx((-high, -low), abs=1e-6)


@seeded
@given(tables(), st.sampled_from([0, -0.05, -0.1, -0.2]))
def test_the_p_value_is_small_just_when_the_interval_excludes_the_difference(table, difference):
    low, high = stats.tango(*table)
    assert (stats.tango_p(*table, difference) < 0.05) == (not low <= difference <= high)


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        ((0.01, 0.2), "better"),
        ((0, 0.2), "within_margin"),
        ((-0.09, -0.01), "within_margin"),
        ((-0.1, -0.01), "worse"),
        ((-0.1, 0), "undecided"),
    ],
)
def test_the_verdict_takes_the_first_rule_that_holds(interval, expected):
    assert stats.verdict(interval, 0.1) == expected


@pytest.mark.parametrize(("margin", "cases"), [(0.2, 16), (0.1, 35), (0.05, 73)])
def test_cases_needed_when_the_lanes_never_disagree(margin, cases):
    assert stats.cases_to_settle(0, 0, 5, margin) == cases
    assert stats.smallest_margin(cases) < margin < stats.smallest_margin(cases - 1)


def test_no_number_of_cases_shows_equal_lanes_to_be_within_no_margin():
    assert stats.cases_to_settle(2, 2, 10, 0) is None


@pytest.mark.parametrize(
    ("b", "c", "p"), [(6, 16, 0.052479), (5, 0, 0.0625), (6, 0, 0.03125), (0, 0, 1), (209, 152, 0.003151)]
)
def test_exact_mcnemar(b, c, p):
    assert stats.mcnemar(b, c) == approx(p, abs=5e-7)


def test_mcnemar_and_the_e_value_survive_large_counts():
    assert stats.mcnemar(360, 76) == approx(2.89e-45, rel=2e-3, abs=0)
    assert stats.mcnemar(50_000, 50_000) == 1
    assert stats.e_value(50_000, 50_000) < 1
    assert stats.e_value(50_000, 0) == math.inf


def test_holm():
    assert stats.holm([0.01, 0.04, 0.03, 0.005]) == approx([0.03, 0.06, 0.06, 0.02])


def test_pass_at_k_and_pass_hat_k():
    assert (stats.pass_at_k(3, 10, 2), stats.pass_hat_k(3, 10, 2)) == near((0.5333, 0.0667))


def test_kappa():
    assert stats.kappa([(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15) == approx(0.40)
    assert stats.kappa([(1, 1)] * 9) is None


def test_e_values():
    assert [stats.e_value(8, 0), stats.e_value(7, 0), stats.e_value(16, 6)] == approx([28.44, 16, 2.444], rel=2e-4)
    first_stops = [next(b for b in range(c, 99) if stats.e_value(b, c) >= 20) for c in range(6)]
    assert first_stops == [8, 11, 14, 16, 18, 20]


@pytest.mark.parametrize(("disagreements", "chance"), [(20, 0.015), (100, 0.028), (200, 0.031)])
def test_the_exact_chance_of_a_false_stop(disagreements, chance):
    running = {0: 1.0}
    for seen in range(1, disagreements + 1):
        reached = {b: (running.get(b, 0) + running.get(b - 1, 0)) / 2 for b in range(seen + 1)}
        running = {b: p for b, p in reached.items() if stats.e_value(b, seen - b) < 20}
    assert 1 - sum(running.values()) == approx(chance, abs=5e-4)


def test_only_a_candidate_that_is_worse_beyond_the_margin_is_stopped():
    assert stats.clearly_worse(0, 8, 10, 0.1)
    assert not stats.clearly_worse(0, 7, 10, 0.1)
    assert not stats.clearly_worse(8, 0, 10, 0.1)
    assert not stats.clearly_worse(0, 8, 10, 0.1, candidates=2)
    assert not stats.clearly_worse(0, 8, 400, 0.1)
    assert not stats.clearly_worse(0, 8, 10, 0.1, sizes=(0, 8 / 4))


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.7062), (4, 2.7764), (9, 2.2622), (49, 2.0096), (1000, 1.9623)])
def test_student_quantiles(freedom, t):
    assert stats.student_t(freedom) == near(t)


def test_the_ratio_of_cost_per_accepted_result():
    rows = list(zip((3, 4, 2, 5, 6), (3, 2, 3, 3, 1), (1, 1, 1, 2, 1), (2, 2, 3, 0, 1), strict=True))
    ratio, interval = stats.cost_ratio(rows)
    assert (ratio, *interval) == near((2.2222, 0.6444, 7.6629))
    assert stats.cost_ratio([(1, 1, 1, 0), (1, 1, 1, 0)]) is None


def test_spread_reports_a_percentile_that_occurred():
    found = stats.spread(range(20, 0, -1))
    assert (found.minimum, found.median, found.p90, found.maximum) == (1, 10.5, 18, 20)
    assert stats.spread([]) is None


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("cases", [5, 20, 100])
@pytest.mark.parametrize("rate", [0.5, 0.9])
def test_equal_lanes_are_called_better_at_most_one_time_in_twenty(rate, cases, repeats):
    dice = random.Random(f"{rate} {cases} {repeats}")

    def mean():
        chance = dice.betavariate(rate, 1 - rate)
        return sum(dice.random() < chance for _ in range(repeats)) / repeats

    verdicts = [Paired([(mean(), mean()) for _ in range(cases)]).verdict(0.1) for _ in range(1000)]
    assert verdicts.count("better") <= 50
