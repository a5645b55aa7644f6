"""The gates, one by one."""

import pytest
from pytest import approx

from support.scripted import KEYED, Script, decided, missing, scripted, versus

READY = {"data_path": "EU only, no retention", "rollback": "two wrong totals in a week"}
REVIEWED = [{"review_minutes": 1}]


def cheap(outcomes="p" * 40, **changes):
    return Script(outcomes, **{"usd": 0.001} | changes)


def as_default(outcomes="p" * 40, *, lane=READY, marks=REVIEWED, reviewed=None, **config):
    base = Script("p" * len(outcomes), marks=marks, reviewed=reviewed)
    return versus(base, cheap(outcomes, lane=lane, marks=marks, reviewed=reviewed), **config)


def advice(base, new, **config):
    return decided(scripted({"base": base, "new": new}, **config)).recommendation


def test_five_cases_that_both_lanes_pass_name_no_winner_and_ask_for_enough_to_settle_it():
    found = advice("ppppp", cheap("ppppp"))
    # With no disagreement the interval reaches z² / (n + z²), and z is 1.96 + 0.84 for four chances in five: 71 cases.
    assert (found.answer, found.more_cases, found.more_cases_usd) == ("unknown", 66, approx(66 * 0.011))
    assert found.next_step == "Add 66 cases, for about $0.73. That would probably settle it."
    assert advice("ppppp", cheap("ppppp", usd=None)).more_cases_usd is None


def test_eleven_lost_and_two_won_of_150_keep_no_lane_out_and_ask_for_at_least_as_many_again():
    lanes = "ww" + "p" * 148, cheap("pp" + "w" * 11 + "p" * 137)
    found = versus(*lanes)
    assert found.deciding.interval[1] < 0 and (found.deciding.verdict, found.decision) == ("undecided", "challenger")
    assert advice(*lanes, case=lambda n: KEYED).more_cases >= 150
    assert versus("ww" + "p" * 148, cheap("pp" + "w" * 17 + "p" * 131)).decision == "keep_out"


def test_repeats_are_averaged_within_their_case():
    assert versus("p" * 40, cheap(), repeats=8).deciding.cases == 5
    found = versus("ppf" + "fff" + "ppp" * 3, "ppp" * 2 + "ppf" + "ppp" * 2, repeats=3).deciding
    assert (found.difference, *found.interval) == approx((0.2, -0.3678, 0.6492), abs=5e-5)
    assert (found.wins, found.losses) == (2, 1)


def test_lanes_are_compared_only_on_cases_that_both_have():
    found = versus("ffpp", "eepp").deciding
    assert (found.cases, found.difference, found.baseline_rate) == (2, 0, 1)


def test_a_cheaper_lane_within_the_margin_gets_the_switch_and_a_checklist():
    found = advice("p" * 40, cheap())
    assert (found.answer, found.headline) == ("switch", "Switch from base to new")
    assert found.reason.startswith("By your checks alone, new is good enough")
    assert (len(found.checklist), found.more_reviews) == (3, 40)
    assert missing(versus("p" * 40, cheap())) == ["reviewed", "data_path", "rollback"]


def test_a_lane_that_meets_every_gate_is_the_default():
    found = as_default()
    assert found.decision == "default" and all(gate.met for gate in found.gates)
    assert as_default(case=lambda n: {"kind": "ordinary", "from_traffic": True}).decision == "default"


@pytest.mark.parametrize(
    ("changes", "gates"),
    [
        ({"outcomes": "p" * 30 + "r" * 10}, ["first_try"]),
        ({"outcomes": "p" * 19, "margin": 0.2}, ["coverage"]),
        ({"case": lambda n: {"kind": "ordinary"}}, ["coverage"]),
        ({"marks": [{"blind": False}]}, ["reviewed"]),
        ({"reviewed": 19}, ["reviewed"]),
        ({"outcomes": "p" * 57 + "eee", "margin": 0.2}, ["provider_errors"]),
        ({"lane": {"rollback": "ever wrong"}}, ["data_path"]),
        ({"lane": {"data_path": "EU"}}, ["rollback"]),
    ],
)
def test_each_gate_of_the_default_holds_a_lane_back(changes, gates):
    found = as_default(**changes)
    assert (found.decision, missing(found)) == ("specialist", gates)


@pytest.mark.parametrize(
    ("candidate", "gate", "answer"),
    [
        (cheap(usd=0.02), "cheaper", "keep"),
        (cheap(usd=0.01), "cheaper", "keep"),
        (cheap(usd=None), "cheaper", "unknown"),
        (cheap(request={"reported_model": None}), "identity", "unknown"),
        (cheap("p" * 38 + "ff"), "good_enough", "unknown"),
    ],
)
def test_each_gate_of_the_specialist_holds_a_lane_back(candidate, gate, answer):
    found = versus("p" * 40, candidate)
    assert (found.decision, missing(found), advice("p" * 40, candidate).answer) == ("challenger", [gate], answer)


def test_nobody_is_asked_for_more_cases_of_a_lane_that_costs_more():
    found = advice("p" * 10, cheap("p" * 10, usd=0.03), volume_per_month=10_000)
    assert (found.headline, found.more_cases) == ("Keep base: new costs $200 a month more", None)


def test_a_lane_that_the_user_vouches_for_earns_the_work():
    assert versus("p" * 40, cheap(request={"reported_model": None}, lane={"vouched": True})).decision == "specialist"


@pytest.mark.parametrize(
    ("candidate", "config", "gate"),
    [
        (cheap("p" * 20 + "f" * 20), {}, "good_enough"),
        (cheap("pf" + "p" * 38), {"repeats": 2, "case": lambda n: {"critical": n == 0}}, "critical_cases"),
        (cheap(marks=[{"repair_minutes": 6}]), {"max_repair_minutes": 5}, "repair_minutes"),
        (cheap(lane={"data_path_acceptable": False}), {}, "data_path_acceptable"),
    ],
)
def test_what_keeps_a_lane_out(candidate, config, gate):
    found = versus("p" * 40, candidate, **config)
    assert (found.decision, missing(found)) == ("keep_out", [gate])


def test_a_critical_case_that_the_baseline_also_fails_keeps_no_lane_out():
    found = versus("pf" + "p" * 38, cheap("ff" + "p" * 38), repeats=2, case=lambda n: {"critical": n == 0})
    assert found.decision == "challenger"


@pytest.mark.parametrize(
    ("changes", "gate"),
    [
        ({"lane": {"simulated": True}}, "ranked"),
        ({"lane": {"unranked": "a subscription through another harness"}}, "ranked"),
        ({"request": {"reported_model": "other"}}, "ranked"),
        ({"lane": {"temperature": 0}}, "attributable"),
    ],
)
@pytest.mark.parametrize("faulty", ["base", "new"])
def test_untrustworthy_evidence_in_either_lane_gives_no_decision_even_on_a_worse_lane(changes, gate, faulty):
    lanes = {"base": "p" * 40, "new": "f" * 40}
    found = versus(*(lanes | {faulty: Script(lanes[faulty], **changes)}).values())
    assert (found.decision, missing(found)) == ("no_decision", [gate])


def test_an_unranked_lane_is_neither_called_better_nor_the_nearest():
    lanes = {"base": "pw" * 10, "fake": cheap("p" * 20, lane={"simulated": True}), "new": cheap("pw" * 10)}
    assert decided(scripted(lanes)).recommendation.nearest == "new"


@pytest.mark.parametrize(
    ("base", "new", "decision"),
    [
        ("p" * 100, "p" * 99 + "e", "specialist"),
        ("p" * 100, "p" * 80 + "e" * 20, "no_decision"),
        ("p" * 80 + "e" * 20, "p" * 80 + "e" * 20, "no_decision"),  # the baseline might have got those right
        ("p" * 80 + "e" * 20, "p" * 100, "specialist"),
        ("p" * 80 + "h" * 20, "p" * 80 + "w" * 20, "no_decision"),  # and so might its retries
        ("p" * 100, "e" * 100, "no_decision"),
    ],
)
def test_missing_results_void_a_decision_only_if_they_could_change_the_verdict(base, new, decision):
    assert versus(base, cheap(new)).decision == decision


def cut_short(places):
    """282 cases, of which the budget paid for those at these places of the order of work."""
    comparison = scripted({"only": "p" * 282}).comparison
    paid = {comparison.work_order[place].name for place in places}
    letters = "".join("p" if case.name in paid else "b" for case in comparison.cases)
    return advice(letters, cheap(letters), concurrency=4)


def test_when_the_money_runs_out_the_headline_says_so_and_only_a_random_part_gives_a_switch():
    fair, few, picked = cut_short([*range(132), 133, 135]), cut_short(range(20)), cut_short(range(0, 268, 2))
    assert [found.answer for found in (fair, few, picked)] == ["switch", "unknown", "unknown"]
    assert all("the money ran out" in found.headline for found in (fair, few, picked))


def test_a_lane_that_was_left_is_no_error_and_is_never_recommended():
    summary = decided(scripted({"base": "p" * 100, "new": cheap("p" * 60 + "s" * 40)}))
    lane = summary.lanes["new"]
    assert (lane.errors, lane.left, summary.versus_baseline["new"].decision) == (0, 40, "challenger")
    assert versus("p" * 400, cheap("f" * 20 + "s" * 380)).decision == "keep_out"


def test_among_several_candidates_the_corrected_decision_is_the_only_one():
    lanes = {"big": "p" * 40, "level": cheap(), "bad": cheap("pw" * 20), "worse": cheap("w" * 40)}
    summary = decided(scripted(lanes))
    found = summary.versus_baseline["level"]
    assert (found.decision, found.deciding.among, summary.recommendation.nearest) == ("challenger", 3, "level")
    assert versus("p" * 40, cheap()).decision == "specialist"


def test_two_lanes_that_fail_every_case_get_no_decision():
    found = versus("f" * 40, cheap("f" * 40))
    assert (found.decision, found.deciding.verdict, missing(found)) == ("no_decision", "undecided", ["some_accepted"])


@pytest.mark.parametrize(("price", "decision"), [(None, "challenger"), (0.039, "challenger"), (0.041, "specialist")])
def test_a_better_and_dearer_lane_earns_the_work_once_a_failure_costs_more_than_its_extra_results(price, decision):
    found = versus("p" * 20 + "w" * 20, Script("p" * 40, usd=0.03), failure_cost_usd=price)
    assert (found.break_even_failure_usd, found.decision) == (approx(0.04), decision)
    if decision == "challenger":
        assert found.obstacle.problem == "new is better, but for $0.04 more per extra accepted result"


def test_a_price_on_failures_buys_no_work_for_a_dearer_lane_that_is_only_ahead_by_luck():
    found = versus("p" * 98 + "ww", Script("p" * 100, usd=0.02), failure_cost_usd=100)
    assert (found.deciding.verdict, found.decision) == ("within_margin", "challenger")


def test_a_price_on_failures_can_outweigh_a_cheaper_lanes_saving():
    lanes = "p" * 300, cheap("p" * 291 + "w" * 9)
    assert [versus(*lanes, failure_cost_usd=price).decision for price in (0.1, 1)] == ["specialist", "challenger"]


def test_a_lane_with_its_own_prompt_is_decided_on_with_whole_lanes():
    tuned = cheap(lane={"system": "Be exact."})
    assert "whole_lanes: true" in versus("p" * 40, tuned).obstacle.next_step
    found = versus("p" * 40, tuned, whole_lanes=True)
    assert (found.decision, found.comparison) == ("specialist", "operational-lane")


def by_type(rare):
    return lambda n: KEYED | {"task_type": "booking" if n < rare else "chat"}


@pytest.mark.parametrize(
    ("letters", "answer"),
    [("ww", "switch"), ("www", "unknown"), ("eee", "unknown"), ("wwwp", "switch"), ("w" * 10, "keep")],
)
def test_a_lane_that_loses_all_of_a_slice_waits_for_more_of_it(letters, answer):
    found = advice("p" * 300, cheap(letters.ljust(300, "p")), case=by_type(len(letters)))
    assert found.answer == answer and (answer == "switch" or "task_type is booking" in found.headline)


def test_rows_that_only_fill_a_slice_count_there_and_nowhere_else():
    def case(n):
        return by_type(10)(n) | {"top_up": 0 < n < 10}

    summary = decided(scripted({"base": "p" * 109, "new": cheap("w" * 10 + "p" * 99)}, case=case))
    assert (summary.lanes["new"].rate, summary.versus_baseline["new"].deciding.cases) == (0.99, 100)
    assert (summary.by_slice["task_type"]["booking"].cases, missing(summary.versus_baseline["new"])) == (10, ["slices"])


def test_a_lane_that_is_named_for_its_role_goes_by_its_model():
    lanes = {"current": Script("p" * 40, lane={"model": "lab/big-1"}), "new": cheap()}
    assert decided(scripted(lanes)).recommendation.headline == "Switch from big-1 to new"
