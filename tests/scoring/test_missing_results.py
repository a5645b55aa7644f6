"""A result that is missing must not hide what would hold a switch, or tilt a bill."""

from dataclasses import replace

import pytest
from msgspec.structs import replace as amend
from pytest import approx

from bakeoff.checks.label import Label
from bakeoff.config.lane import Costs
from bakeoff.config.model import Cascade, Route
from bakeoff.store.records import Failure, Usage
from support.scripted import KEYED, Script, decided, scripted

ALL = "p" * 100


def cheap(outcomes, **changes):
    return Script(outcomes, **{"usd": 0.001} | changes)


def assert_waits(results, words, next_step="Run again later."):
    found = decided(results).recommendation
    assert (found.answer, found.next_step) == ("unknown", next_step)
    assert words in found.reason


def first_is_critical(n):
    return KEYED | {"critical": n == 0}


@pytest.mark.parametrize(("base", "new"), ["pe", "ew", "ee"])
def test_a_critical_case_that_may_have_been_lost_holds_the_switch(base, new):
    assert_waits(scripted({"base": base + ALL, "new": cheap(new + ALL)}, case=first_is_critical), "case0")


@pytest.mark.parametrize(("base", "new"), ["ep", "we"])
def test_a_critical_case_that_cannot_have_been_lost_does_not(base, new):
    results = scripted({"base": base + ALL, "new": cheap(new + ALL)}, case=first_is_critical)
    assert decided(results).recommendation.answer == "switch"


def test_a_fair_sample_does_not_speak_for_a_critical_case_that_the_money_did_not_reach():
    order = [int(case.name[4:]) for case in scripted({"base": ALL}).comparison.work_order]
    letters = "".join("b" if n in order[60:] else "p" for n in range(100))

    def headline(critical):
        results = scripted({"base": letters, "new": cheap(letters)}, case=lambda n: KEYED | {"critical": n == critical})
        return decided(results).recommendation.headline

    assert headline(order[0]).startswith("Switch")
    assert headline(order[-1]) == "Not known yet: a result that matters is missing"


def labelled(letters):
    """The first ten of 200 cases are fraud, of which nine must be found."""

    def case(n):
        keys = {"expected": "fraud" if n < 10 else "ok", "labels": ("fraud", "ok"), "min_recall": {"fraud": 0.9}}
        return {"checks": (Label(kind="label", **keys),)}

    def read(result):
        label = result.cell.case.checks[0].expected
        verdicts = tuple(
            one and amend(one, results=(amend(*one.results, label=label),)) for one in result.check.verdicts
        )
        return replace(result, check=amend(result.check, verdicts=verdicts))

    results = scripted({"base": "p" * 200, "new": cheap(letters.ljust(200, "p"))}, case=case)
    return replace(results, cells=tuple(map(read, results.cells)))


def test_a_recall_must_reach_its_floor_with_each_missing_answer_wrong():
    assert decided(labelled("e")).recommendation.answer == "switch"
    assert_waits(labelled("ee"), 'the recall of "fraud"')


def test_a_slice_does_not_get_by_on_its_one_answer():
    def results(letters):
        lanes = {"base": "p" * 400, "new": cheap(letters.ljust(400, "p"))}
        return scripted(lanes, case=lambda n: KEYED | {"task_type": "long" if n < 10 else "short"})

    assert decided(results("e")).recommendation.answer == "switch"
    assert_waits(results("e" * 9), "where task_type is long")


def test_calls_that_ended_in_an_error_may_be_the_slow_ones():
    def results(errors):
        lanes = {"base": "p" * 400, "new": cheap(("e" * errors).ljust(400, "p"))}
        return scripted(lanes, case=lambda n: KEYED, max_p95_latency_s=3)

    assert decided(results(20)).recommendation.answer == "switch"
    assert_waits(results(21), "max_p95_latency_s")


def test_nobody_is_asked_to_run_a_lane_again_that_could_not_earn_the_work():
    results = scripted({"base": "p" + ALL, "new": Script("e" + ALL, usd=0.02)}, case=first_is_critical)
    assert decided(results).recommendation.headline == "Keep base: new is not cheaper"


def two_long_cases(base, new, usd, lane=None, baseline=None, **config):
    """They are 50 times the size of the other 98, at which the baseline's answers cost a cent."""

    def script(letters, usd, size, lane):
        usage = Usage(input_tokens=100 * size, output_tokens=20 * size)
        sized = {"request": {"usage": usage}, "reply": {"duration_s": size}}
        return Script(letters.ljust(100, "p"), usd=usd and usd * size, lane=lane or {}, **sized)

    config = {"case": lambda n: KEYED, "volume_per_month": 100_000} | config
    short, long = (
        scripted(
            {"base": script(base, None if baseline else 0.01, size, baseline), "new": script(new, usd, size, lane)},
            **config,
        )
        for size in (1, 50)
    )
    return replace(short, cells=long.cells[:4] + short.cells[4:])


@pytest.mark.parametrize(("base", "new"), [("pp", "pp"), ("pp", "ee"), ("ee", "pp"), ("ep", "pe"), ("pp", "ppee")])
@pytest.mark.parametrize(("usd", "answer", "bill"), [(0.012, "keep", 2376), (0.008, "switch", 1584)])
def test_the_bills_are_the_same_whichever_cases_a_lane_lacks(base, new, usd, answer, bill):
    found = decided(two_long_cases(base, new, usd))
    assert found.recommendation.answer == answer
    assert [lane.monthly_usd for lane in found.lanes.values()] == approx([1980, bill])
    assert found.lanes["new"].cost_per_accepted == approx(bill / 100_000)


def test_a_flat_plan_does_not_grow_with_the_cases_that_it_lacks():
    found = decided(two_long_cases("pp", "ee", None, {"plan": "Pro", "costs": Costs(plan_share_usd=20)}))
    assert found.lanes["new"].monthly_usd == approx(20)


def test_an_answer_whose_check_broke_is_not_paid_for_twice():
    def unchecked(result):
        broken = Failure(layer="checker", detail="crash", message="It broke.")
        return replace(result, run=amend(result.run, status="error", failure=broken))

    results = two_long_cases("pp", "pp", 0.008)
    cells = [unchecked(one) if n in (0, 2) else one for n, one in enumerate(results.cells)]
    assert decided(replace(results, cells=tuple(cells))).lanes["base"].monthly_usd == approx(1980)


def test_the_errors_that_no_call_was_made_for_are_counted_on_the_same_cases_as_the_others():
    results = scripted({"base": ALL, "new": cheap("eb".ljust(95, "p") + "b" * 5)}, case=lambda n: {"top_up": n >= 95})
    lane = decided(results).lanes["new"]
    assert (lane.errors, lane.unasked) == (2, 1)


@pytest.mark.parametrize(
    "baseline",
    [
        {"harness": "local", "costs": Costs(machine_usd_per_hour=36)},
        {"costs": Costs(invoice_usd=1.98)},
        {"plan": "Pro", "costs": Costs(plan_share_usd=1980)},
    ],
)
def test_a_case_has_a_size_however_the_baseline_is_paid_for(baseline):
    found = decided(two_long_cases("pp", "ee", 0.012, baseline=baseline))
    assert [lane.monthly_usd for lane in found.lanes.values()] == approx([1980, 2376])


@pytest.mark.parametrize("policy", [Cascade("both", ("new", "base")), Route("both", "side", {"r": "new"}, "base")])
def test_a_policys_missing_case_is_priced_by_the_lane_that_would_have_answered(policy):
    def bill(base):
        keys = {"policies": (policy,), "case": lambda n: {"row": {"side": "l" if n < 20 else "r"}}}
        return decided(two_long_cases(base, "w" * 20, 0.001, **keys)).contenders["both"].monthly_usd

    assert bill("ee") == approx(bill("pp"))


def test_a_retry_that_is_held_up_is_neither_free_nor_quick():
    bills = [
        decided(two_long_cases("pp", new, 0.008, case=lambda n: {})).lanes["new"].monthly_usd for new in ("rr", "hh")
    ]
    assert bills == approx([2384, 2384])
    lanes = {"base": "p" * 600, "new": cheap(("h" * 36).ljust(600, "p"))}
    assert_waits(scripted(lanes, max_p95_latency_s=3), "max_p95_latency_s")


def test_where_failures_have_a_price_the_missing_results_must_not_outweigh_the_saving():
    def results(errors):
        lanes = {"base": "p" * 200, "new": cheap(("e" * errors).ljust(200, "p"))}
        return scripted(lanes, case=lambda n: KEYED, failure_cost_usd=1)

    assert decided(results(1)).recommendation.answer == "switch"
    assert_waits(results(2), "whether new is cheaper")


def test_a_route_is_not_held_by_errors_on_the_rows_that_it_leaves_to_the_baseline():
    def case(n):
        return KEYED | {"critical": n == 0, "task_type": "hard" if n < 20 else "easy"}

    lanes = {"base": ("e" * 6).ljust(200, "p"), "new": cheap(("w" * 20).ljust(200, "p"))}
    route = Route("split", "task_type", {"easy": "new"}, "base")
    assert decided(scripted(lanes, case=case, policies=(route,))).recommendation.choice == "split"


def test_the_next_step_is_that_of_the_result_that_matters():
    results = scripted({"base": "ppp" + ALL, "new": cheap("eee" + ALL)}, case=first_is_critical)
    base, new, *rest = results.cells
    refused = Failure(layer="setup", detail="bad_request", message="HTTP 400", next_step="Mend the case.")
    new = replace(new, run=amend(new.run, failure=refused))
    assert_waits(replace(results, cells=(base, new, *rest)), "case0", "Mend the case.")
