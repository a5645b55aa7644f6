"""A result that is missing must not hide what would hold a switch, or tilt a bill."""

from dataclasses import replace

import pytest
from msgspec.structs import replace as amend
from pytest import approx

from bakeoff.checks.label import Label
from bakeoff.config.lane import Costs
from bakeoff.store.records import Failure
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
    assert headline(order[-1]) == "Not known yet: the money ran out before new was settled"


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


def two_long_cases(base, new, usd, **lane):
    """They cost 50 times as much as the other 98, at which the baseline's answers cost a cent."""
    short, long = (
        scripted(
            {
                "base": Script(base.ljust(100, "p"), usd=0.01 * size),
                "new": Script(new.ljust(100, "p"), usd=usd and usd * size, lane=lane),
            },
            case=lambda n: KEYED,
            volume_per_month=100_000,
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
    found = decided(two_long_cases("pp", "ee", None, plan="Pro", costs=Costs(plan_share_usd=20)))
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
