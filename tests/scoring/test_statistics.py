import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from bakeoff.scoring import statistics as stats
from bakeoff.scoring.paired import Paired, Unit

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


@pytest.mark.parametrize(("margin", "cases"), [(0.2, 16), (0.1, 35), (0.05, 73)])
def test_cases_needed_when_the_lanes_never_disagree(margin, cases):
    assert [stats.verdict(0, 0, size, margin) for size in (cases - 1, cases)] == ["undecided", "within_margin"]
    assert stats.smallest_margin(cases) < margin < stats.smallest_margin(cases - 1)


@pytest.mark.parametrize(
    ("b", "c", "p"), [(6, 16, 0.052479), (5, 0, 0.0625), (6, 0, 0.03125), (0, 0, 1), (209, 152, 0.003151)]
)
def test_exact_mcnemar(b, c, p):
    assert stats.mcnemar(b, c) == approx(p, abs=5e-7)


def test_mcnemar_survives_large_counts():
    assert stats.mcnemar(360, 76) == approx(2.89e-45, rel=2e-3, abs=0)
    assert stats.mcnemar(50_000, 50_000) == 1


def test_pass_at_k_and_pass_hat_k():
    assert (stats.pass_at_k(3, 10, 2), stats.pass_hat_k(3, 10, 2)) == near((0.5333, 0.0667))


def test_kappa():
    assert stats.kappa([(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15) == approx(0.40)
    assert stats.kappa([(1, 1)] * 9) is None


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.7062), (4, 2.7764), (9, 2.2622), (49, 2.0096), (1000, 1.9623)])
def test_student_quantiles(freedom, t):
    assert stats.student_t(freedom) == near(t)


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

    verdicts = [Paired.of_units(Unit(1, (mean(), mean())) for _ in range(cases)).verdict(0.1) for _ in range(1000)]
    assert verdicts.count("better") <= 50


@seeded
@given(tables(), st.sampled_from([0.05, 0.1, 0.2]))
def test_the_verdict_is_what_the_interval_and_the_estimate_say(table, margin):
    (won, lost, cases), (low, high) = table, stats.tango(*table)
    is_worse = high < 0 and round((won - lost) / cases + margin, 9) <= 0
    expected = "better" if low > 0 else "within_margin" if low > -margin else "worse" if is_worse else "undecided"
    assert stats.verdict(*table, margin) == expected


@seeded
@given(tables())
def test_the_cases_asked_for_at_least_double_and_are_enough_if_they_are_called_so(table):
    found = Paired(*table, cases=table[2])
    more, is_likely = found.more_cases(0.1, stats.Z)
    assert more >= found.cases
    assert not is_likely or found.times(1 + more / found.cases).verdict(0.1) != "undecided"


@pytest.mark.parametrize("alike", [0, 0.5, 1])
def test_the_interval_holds_for_groups_of_unequal_size(alike):
    draw, covered = random.Random(alike), 0

    def row(shared):
        return tuple(
            (own if draw.random() < alike else draw.random()) < rate
            for own, rate in zip(shared, (0.7, 0.8), strict=True)
        )

    for _ in range(400):
        groups = [(draw.random(), draw.random()) for _ in range(30)]
        units = [Unit.of([row(shared) for _ in range(draw.choice((2, 5, 30)))]) for shared in groups]
        low, high = Paired.of_units(units).interval()
        covered += low <= -0.1 <= high
    assert covered / 400 >= 0.93
