"""What a lane's results cost, and what a month of them would."""

from dataclasses import replace
from datetime import date

import pytest
from pytest import approx

from bakeoff.config.lane import Costs, Price
from bakeoff.config.model import Cascade
from bakeoff.store import price_lists
from bakeoff.store.pricing import priced
from bakeoff.store.records import Usage
from bakeoff.words import usd
from support.scripted import Script, decided, scripted, versus

LOCAL = {"harness": "local", "provider": None}
PLAN = {"harness": "codex", "plan": "Pro", "sign_in": True}


def lane(script, **config):
    return decided(scripted({"only": script}, **config)).lanes["only"]


def at_price(price, outcomes="p" * 40, cached=0, **settings):
    """A lane whose every request has 10,000 tokens in and none out."""
    usage = Usage(input_tokens=10_000, output_tokens=0, cache_read_tokens=cached)
    own = {"provider": None, "base_url": "http://ours/v1", "price": price}
    return Script(outcomes, usd=None, lane=own | settings, request={"usage": usage})


def bills(base, new, **config):
    summary = decided(scripted({"base": base, "new": new}, volume_per_month=100_000, **config))
    return [one.monthly_usd for one in summary.lanes.values()], summary.versus_baseline["new"].cheaper


def test_failed_tries_and_retries_are_paid_for_by_the_accepted_results():
    found = lane("prf")
    assert (found.provider_charge, found.cost_per_accepted) == approx((0.05, 0.025))
    assert (found.cost.basis, found.charge_sources) == ("exact", ("bill",))


def test_the_cost_is_split_into_provider_tools_and_repairs():
    script = Script("pp", lane={"costs": Costs(tools_usd=1)}, marks=[{"review_minutes": 1, "repair_minutes": 2}])
    split = lane(script, hourly_rate_usd=60).cost.per_accepted
    assert (split.provider, split.tools, split.human, split.total) == approx((0.01, 0.5, 2, 2.51))


def test_a_lane_with_cheaper_tokens_and_more_repair_loses():
    base = Script("p" * 40, usd=0.10, marks=[{}])
    new = Script("p" * 40, usd=0.01, marks=[{"repair_minutes": 3}])
    found = versus(base, new, hourly_rate_usd=90)
    assert (found.cheaper, found.decision, found.break_even_hourly_usd) == (False, "challenger", approx(1.80))
    assert [versus(base, new, hourly_rate_usd=rate).cheaper for rate in (1.79, 1.81, None)] == [True, False, None]


def test_a_lane_that_saves_both_money_and_minutes_is_cheaper_at_any_rate():
    found = versus(Script("pp", marks=[{"repair_minutes": 3}]), Script("pp", usd=0.001, marks=[{"repair_minutes": 1}]))
    assert (found.cheaper, found.break_even_hourly_usd) == (True, None)


def test_a_lane_is_not_cheaper_because_nobody_has_reviewed_it_yet():
    assert (
        versus(Script("pp", marks=[{"repair_minutes": 5}]), Script("pp", usd=0.02), hourly_rate_usd=90).cheaper is False
    )


def test_an_unknown_charge_is_never_zero():
    found = lane(Script("pp", usd=None))
    assert (found.provider_charge, found.cost_per_accepted, found.cost.per_accepted) == (None, None, None)
    assert found.cost.basis == "unknown"
    assert "set price" in found.cost.missing[0]


def test_one_unknown_charge_makes_a_lower_bound():
    known, unknown = scripted({"only": "pp"}), scripted({"only": Script("pp", usd=None)})
    found = decided(replace(known, cells=(known.cells[0], unknown.cells[1]))).lanes["only"]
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
    assert (found.plan_estimate_usd, found.cost.spent.total, found.provider_charge) == (approx(0.02), 0, None)


def test_a_flat_plan_is_not_multiplied_by_the_volume():
    on_plan = Script("p" * 40, lane=PLAN | {"costs": Costs(plan_share_usd=20)})
    assert bills(on_plan, Script("p" * 40, usd=0.001)) == (approx([20, 100]), False)


def test_a_policy_pays_for_the_whole_plan_of_a_lane_that_it_seldom_asks():
    lanes = {
        "base": Script("p" * 40, lane=PLAN | {"costs": Costs(plan_share_usd=20)}),
        "new": Script("p" * 36 + "w" * 4),
    }
    summary = decided(scripted(lanes, volume_per_month=100, policies=(Cascade("both", ("new", "base")),)))
    assert summary.policies["both"].monthly_usd == approx(21) and not summary.policies["both"].versus_baseline.cheaper


def test_a_stated_cached_share_moves_the_bills():
    base, new = at_price(Price(3, 15, cache_read=0.3)), at_price(Price(1, 5))
    assert bills(base, new) == (approx([3000, 1000]), True)
    assert bills(base, new, production_cached_share=0.9) == (approx([570, 1000]), False)
    assert bills(base, at_price(Price(1, 5, cache_read=0.1)), production_cached_share=0.9) == (approx([570, 190]), True)


def test_a_repeat_that_finds_its_prompt_in_the_cache_makes_no_lane_cheaper():
    price = Price(2, 0, cache_read=0)
    cold, warm = (scripted({"only": at_price(price, "pppp", cached)}, repeats=2) for cached in (0, 10_000))
    cells = tuple((cold if cell.run.repeat == 1 else warm).cells[n] for n, cell in enumerate(cold.cells))
    found = decided(replace(cold, cells=cells)).lanes["only"]
    assert (found.cost_per_accepted, found.provider_charge) == approx((0.02, 0.04))


def test_a_providers_bill_is_moved_by_the_cache_as_its_price_is():
    usage = Usage(input_tokens=10_000, output_tokens=0, cache_read_tokens=10_000)
    billed = Script("pp", usd=0.002, request={"usage": usage}, lane={"price": Price(1, 0, cache_read=0.1)})
    assert lane(billed, production_cached_share=0).cost_per_accepted == approx(0.02)


def test_a_run_at_a_cheap_hour_is_priced_for_the_whole_month(monkeypatch):
    monkeypatch.setattr(price_lists, "_today", lambda: date(2026, 11, 2))  # 22 of the 30 days have 7 dear hours
    found = lane(at_price(None, "pp", provider="deepseek", base_url=None, model="deepseek-flash"))
    assert (found.provider_charge, found.cost_per_accepted) == approx((0.003, 0.0015 * (1 + 7 / 24 * 22 / 30)))


def test_writes_to_a_cache_for_an_hour_have_their_own_rate():
    usage = Usage(input_tokens=10**6, output_tokens=0, cache_write_tokens=10**6, cache_write_1h_tokens=500_000)
    assert priced(usage, Price(3, 15, cache_write=3.75)) == approx((3.75 + 6) / 2)
    assert priced(usage, Price(3, 15, cache_write=3.75, cache_write_1h=5)) == approx((3.75 + 5) / 2)


def test_a_second_reviewer_does_not_double_the_cost():
    marks = [{"reviewer": "one", "repair_minutes": 2}, {"reviewer": "two", "repair_minutes": 4}]
    assert lane(Script("p", marks=marks)).cost.repair_minutes == 3


@pytest.mark.parametrize(
    ("amount", "text"),
    [(None, "unknown"), (0, "$0.00"), (1234.5, "$1,234.50"), (0.05, "$0.05"), (4.321e-6, "$0.00000432")],
)
def test_a_small_amount_is_never_shown_as_nothing(amount, text):
    assert usd(amount) == text
