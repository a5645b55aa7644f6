import pytest
from bakeoff.reports.summarize import summarize
from pytest import approx

from support.scripted import Script, scripted

READY = {"data_path": "EU only, no retention", "rollback": "two wrong totals in a week"}
REVIEWED = [{"review_minutes": 1}]


def versus(base, candidate, **config):
    return summarize(scripted({"base": base, "new": candidate}, **config)).versus_baseline["new"]


def missing(assessment):
    return [gate.name for gate in assessment.missing_gates]


def cheap(outcomes="p" * 40, **changes):
    return Script(outcomes, **{"usd": 0.001} | changes)


def as_default(outcomes="p" * 40, *, lane=READY, marks=REVIEWED, reviewed=None, **config):
    base = Script("p" * len(outcomes), marks=marks, reviewed=reviewed)
    return versus(base, cheap(outcomes, lane=lane, marks=marks, reviewed=reviewed), hourly_rate_usd=60, **config)


def test_five_cases_that_both_lanes_pass_name_no_winner_and_say_what_would_settle_it():
    found = versus("ppppp", cheap("ppppp"))
    assert (found.eventual.verdict, found.decision) == ("undecided", "challenger")
    assert found.eventual.more_cases == 30
    assert found.eventual.more_cases_usd == approx(30 * (0.01 + 0.001))


@pytest.mark.parametrize(
    ("base", "new", "words"),
    [("pp", "ff", "new is behind, but"), ("ff", "pp", "new is ahead, but"), ("pf", "pf", "are too close to call")],
)
def test_a_wide_gap_on_few_cases_is_not_called_close(base, new, words):
    found = summarize(scripted({"base": base, "new": new})).versus_baseline["new"]
    assert found.eventual.verdict == "undecided" and words in " ".join(found.reasons)


def test_more_cases_have_no_price_when_a_charge_is_unknown():
    found = versus("ppppp", cheap("ppppp", usd=None)).eventual
    assert (found.more_cases, found.more_cases_usd) == (30, None)


def test_repeats_do_not_count_as_cases():
    found = versus("p" * 40, cheap(), repeats=8).eventual
    assert (found.cases, found.verdict) == (5, "undecided")


def test_repeats_are_averaged_within_their_case():
    found = versus("ppf" + "fff" + "ppp" + "ppp" + "ppp", "ppp" + "ppp" + "ppf" + "ppp" + "ppp", repeats=3).eventual
    assert (found.difference, *found.interval) == approx((0.2, -0.3678, 0.6492), abs=5e-5)
    assert (found.wins, found.losses) == (2, 1)


def test_lanes_are_compared_only_on_cases_that_both_have():
    found = versus("ffpp", "eepp").eventual
    assert (found.cases, found.difference, found.baseline_rate) == (2, 0, 1)


def test_first_tries_are_never_merged_with_retries():
    found = versus("p" * 40, cheap("r" * 40))
    assert (found.first_try.verdict, found.eventual.verdict) == ("worse", "within_margin")


def test_a_cheaper_lane_within_the_margin_is_a_specialist():
    found = versus("p" * 40, cheap())
    assert (found.decision, missing(found)) == ("specialist", ["reviewed_blind", "calibrated", "data_path", "rollback"])


def test_a_lane_that_meets_every_gate_is_the_default():
    found = as_default()
    assert found.decision == "default"
    assert all(gate.met for gate in found.gates)


@pytest.mark.parametrize(
    ("changes", "gates"),
    [
        ({"outcomes": "p" * 30 + "r" * 10}, ["first_try"]),
        ({"outcomes": "p" * 19, "margin": 0.2}, ["enough_cases", "reviewed_blind", "calibrated"]),
        ({"case": lambda n: {"kind": "ordinary"}}, ["all_kinds"]),
        ({"marks": [{"blind": False}]}, ["reviewed_blind"]),
        ({"reviewed": 19}, ["reviewed_blind", "calibrated"]),
        ({"outcomes": "p" * 38 + "ee", "margin": 0.2}, ["provider_errors"]),
        ({"lane": {"rollback": "ever wrong"}}, ["data_path"]),
        ({"lane": {"data_path": "EU"}}, ["rollback"]),
    ],
)
def test_each_gate_of_the_default_holds_a_lane_back(changes, gates):
    found = as_default(**changes)
    assert (found.decision, missing(found)) == ("specialist", gates)


@pytest.mark.parametrize(
    ("candidate", "gate"),
    [
        (cheap(usd=0.02), "cheaper"),
        (cheap(usd=0.01), "cheaper"),
        (cheap(usd=None), "cheaper"),
        (cheap(request={"reported_model": None}), "identity"),
        (cheap("p" * 38 + "ff"), "good_enough"),
    ],
)
def test_each_gate_of_the_specialist_holds_a_lane_back(candidate, gate):
    found = versus("p" * 40, candidate)
    assert (found.decision, missing(found)) == ("challenger", [gate])


def test_a_lane_that_the_user_vouches_for_is_shown_as_such():
    found = versus("p" * 40, cheap(request={"reported_model": None}, lane={"vouched": True}))
    assert found.decision == "specialist"
    assert any("You vouch" in reason for reason in found.reasons)


def test_answers_that_nothing_checked_earn_nothing():
    found = versus("p" * 40, cheap(), case=lambda n: {"checks": (), "unchecked": True})
    assert (found.decision, missing(found)) == ("challenger", ["good_enough"])


@pytest.mark.parametrize(
    ("candidate", "config", "gate"),
    [
        (cheap("p" * 20 + "f" * 20), {}, "not_worse"),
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


def test_a_persons_rejections_override_the_checks_and_both_stay_visible():
    found = versus("p" * 40, cheap(marks=[{"accepted": False}], reviewed=20))
    assert (found.checks_only.verdict, found.eventual.verdict, found.decision) == ("within_margin", "worse", "keep_out")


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


@pytest.mark.parametrize(
    ("outcomes", "decision"),
    [("p" * 99 + "e", "specialist"), ("p" * 80 + "e" * 20, "no_decision"), ("e" * 100, "no_decision")],
)
def test_errors_void_a_decision_only_if_they_could_change_the_verdict(outcomes, decision):
    assert versus("p" * 100, cheap(outcomes)).decision == decision


def test_an_early_stop_keeps_a_worse_lane_out():
    assert versus("p" * 8 + "f" * 392, cheap("f" * 8 + "s" * 392)).decision == "keep_out"


def test_a_stopped_lane_that_people_then_accept_is_not_promoted_on_part_of_the_cases():
    found = versus("p" * 100, cheap("f" * 40 + "s" * 60, marks=[{"accepted": True}]))
    assert (found.decision, missing(found)) == ("no_decision", ["few_errors"])


def test_each_task_type_gets_its_own_decision():
    found = versus("p" * 80, cheap("p" * 40 + "f" * 40), case=lambda n: {"task_type": "sums" if n < 40 else "law"})
    assert found.decision == "keep_out"
    assert {name: part.decision for name, part in found.by_task_type.items()} == {
        "sums": "specialist",
        "law": "keep_out",
    }


def test_the_sentence_names_job_harness_model_check_provider_and_review_cost():
    found = as_default(job="reading invoices", case=lambda n: {"verified": "Every total is right."})
    assert found.sentence == (
        "For reading invoices (40 cases), running new-model through the api harness on openrouter, with the equals "
        'check ("Every total is right") and 40 results reviewed and repaired in 40 minutes ($40.00 at $60.00 an hour), '
        "new earned the work of base as the default."
    )
    assert "the harness or its version" in found.voided_by
