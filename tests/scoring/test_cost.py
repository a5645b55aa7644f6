from dataclasses import replace

import pytest
from bakeoff.reports.summarize import summarize
from pytest import approx

from bakeoff.config.lane import Costs
from bakeoff.store.records import Mark
from bakeoff.words import usd
from support.scripted import Script, scripted

LOCAL = {"harness": "local", "provider": None}
PLAN = {"harness": "codex", "plan": "Pro", "sign_in": True}


def lane(script, **config):
    return summarize(scripted({"only": script}, **config)).lanes["only"]


def compared(base, new, **config):
    return summarize(scripted({"base": base, "new": new}, **config)).versus_baseline["new"].cost


def test_failed_tries_and_retries_are_paid_for_by_the_accepted_results():
    found = lane("prf")
    assert (found.provider_charge, found.cost_per_accepted) == approx((0.05, 0.025))
    assert (found.cost.basis, found.cost.sources, found.reviewed) == ("exact", ("bill",), 0)


def test_the_cost_is_split_into_provider_tools_and_people():
    script = Script("pp", lane={"costs": Costs(tools_usd=1)}, marks=[{"review_minutes": 1, "repair_minutes": 2}])
    split = lane(script, hourly_rate_usd=60).cost.per_accepted
    assert (split.provider, split.tools, split.human, split.total) == approx((0.01, 0.5, 3, 3.51))


def test_a_lane_with_cheaper_tokens_and_more_repair_loses():
    base = Script("p" * 40, usd=0.10, marks=[{"review_minutes": 1}])
    new = Script("p" * 40, usd=0.01, marks=[{"review_minutes": 1, "repair_minutes": 3}])
    summary = summarize(scripted({"base": base, "new": new}, hourly_rate_usd=90))
    found = summary.versus_baseline["new"]
    assert [each.cost_per_accepted for each in summary.lanes.values()] == approx([1.60, 6.01])
    assert (found.cost.cheaper, found.decision) == (False, "challenger")
    assert (found.cost.break_even_hourly_usd, found.cost.cheaper_below_break_even) == (approx(1.80), "new")
    assert compared(base, new, hourly_rate_usd=1.79).cheaper
    assert not compared(base, new, hourly_rate_usd=1.81).cheaper
    assert compared(base, new).cheaper is None


def test_a_lane_that_saves_both_money_and_minutes_is_cheaper_at_any_rate():
    found = compared(
        Script("pp", marks=[{"repair_minutes": 3}]), Script("pp", usd=0.001, marks=[{"repair_minutes": 1}])
    )
    assert (found.cheaper, found.break_even_hourly_usd) == (True, None)


def test_a_lane_is_not_cheaper_because_nobody_has_reviewed_it_yet():
    found = compared(Script("pp", marks=[{"review_minutes": 5}]), Script("pp", usd=0.02), hourly_rate_usd=90)
    assert (found.cheaper, found.ratio) == (None, None)


def test_an_unknown_charge_is_never_zero():
    found = lane(Script("pp", usd=None))
    assert (found.provider_charge, found.cost_per_accepted, found.cost.per_accepted) == (None, None, None)
    assert found.cost.basis == "unknown"
    assert "set price" in found.cost.missing[0]


def test_one_unknown_charge_makes_a_lower_bound():
    known, unknown = scripted({"only": "pp"}), scripted({"only": Script("pp", usd=None)})
    found = summarize(replace(known, cells=(known.cells[0], unknown.cells[1]))).lanes["only"]
    assert (found.provider_charge, found.cost_per_accepted, found.cost.basis) == (None, None, "lower_bound")
    assert found.cost.per_accepted.total == approx(0.005)


def test_minutes_with_no_hourly_rate_make_a_lower_bound():
    cost = lane(Script("pp", marks=[{"repair_minutes": 2}])).cost
    assert (cost.basis, cost.per_accepted.total, cost.repair_minutes) == ("lower_bound", approx(0.01), 4)
    assert "hourly_rate_usd" in cost.missing[0]


def test_a_call_that_was_turned_away_has_no_cost_to_be_unknown():
    found = lane("pes")
    assert (found.provider_charge, found.cost.basis, found.input_tokens) == (approx(0.01), "exact", 100)
    assert lane("ee").provider_charge is None


def test_nothing_accepted_has_no_cost_per_accepted():
    found = lane("ff")
    assert (found.provider_charge, found.cost_per_accepted) == (approx(0.04), None)


@pytest.mark.parametrize(
    ("settings", "charge", "expected"),
    [
        ({"costs": Costs(invoice_usd=3)}, None, 1.5),
        ({"costs": Costs(invoice_usd=3)}, 0.01, 1.5),
        (LOCAL, None, None),
        (LOCAL | {"costs": Costs(machine_usd_per_hour=3.6)}, None, 0.002),
        (LOCAL | {"costs": Costs(tools_usd=0)}, None, 0),
        (PLAN, 0.01, None),
        (PLAN | {"costs": Costs(plan_share_usd=20)}, 0.01, 10),
    ],
)
def test_what_the_user_enters_completes_the_cost(settings, charge, expected):
    assert lane(Script("pp", usd=charge, lane=settings)).cost_per_accepted == approx(expected)


def test_a_plans_list_price_stands_apart_from_every_total():
    found = lane(Script("pp", lane=PLAN))
    assert (found.cost.plan_estimate_usd, found.cost.spent.total, found.provider_charge) == (approx(0.02), 0, None)


def test_a_second_reviewer_does_not_double_the_cost():
    marks = [{"reviewer": "one", "repair_minutes": 2}, {"reviewer": "two", "repair_minutes": 4}]
    assert lane(Script("p", marks=marks)).cost.repair_minutes == 3


def test_a_mark_on_a_first_try_counts_for_the_first_try_and_its_minutes():
    results = scripted({"only": "r"})
    first = results.cells[0].run.attempts[0].id
    mark = Mark(attempt=first, reviewer="one", at="", accepted=True, review_minutes=2)
    found = summarize(replace(results, cells=(replace(results.cells[0], marks={first: (mark,)}),))).lanes["only"]
    assert (found.first_try_passes, found.first_try_accepted, found.reviewed, found.cost.review_minutes) == (0, 1, 0, 2)


@pytest.mark.parametrize(("cases", "has_interval"), [(49, False), (50, True)])
def test_the_cost_ratio_has_an_interval_only_from_fifty_cases(cases, has_interval):
    found = compared("p" * cases, Script("r" * 10 + "p" * (cases - 10), usd=0.005))
    assert found.ratio == approx((cases + 10) / cases / 2)
    assert (found.interval is not None and found.interval[0] < found.ratio < found.interval[1]) == has_interval


@pytest.mark.parametrize(
    ("amount", "text"),
    [(None, "unknown"), (0, "$0.00"), (1234.5, "$1,234.50"), (0.05, "$0.05"), (4.321e-6, "$0.00000432")],
)
def test_a_small_amount_is_never_shown_as_nothing(amount, text):
    assert usd(amount) == text
