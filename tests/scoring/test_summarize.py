from dataclasses import replace

import msgspec
import pytest
from bakeoff.reports.summarize import summarize
from bakeoff.scoring.summary import Summary
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from bakeoff.store.results import Charge, Finding, HeadToHead, Preflight, Proof, Score
from support.scripted import Script, scripted


def warnings(lanes, **config):
    return {warning.kind: warning for warning in summarize(scripted(lanes, **config)).warnings}


def test_errors_stand_beside_the_rate_and_not_in_it():
    lane = summarize(scripted({"only": "pppppprfee"})).lanes["only"]
    assert (lane.cells, lane.scored, lane.errors, lane.first_try_passes, lane.passes, lane.rescued) == (
        10,
        8,
        2,
        6,
        7,
        1,
    )
    assert (lane.first_try.rate, lane.eventual.rate) == (6 / 8, 7 / 8)
    assert [(f.layer, f.detail, f.count) for f in lane.failures] == [
        ("provider", "server_error", 2),
        ("model", "wrong", 1),
    ]
    assert (lane.identity, lane.timing.latency_s.count, lane.timing.concurrency) == ("match", 8, (1,))


def test_a_case_weighs_the_same_however_many_of_its_repeats_were_scored():
    lane = summarize(scripted({"only": "ppp" + "fee"}, repeats=3)).lanes["only"]
    assert lane.eventual.rate == 0.5
    assert [(rate.k, rate.cases, rate.pass_hat_k) for rate in lane.repeats] == [(1, 2, 0.5), (2, 1, 1), (3, 1, 1)]


def test_results_are_split_by_task_type_and_kind():
    lane = summarize(scripted({"only": "pfp"}, case=lambda n: {"task_type": "aab"[n]})).lanes["only"]
    assert {name: part.accepted for name, part in lane.by_kind.items()} == {"ordinary": 1, "hard": 0, "ugly": 1}
    assert {name: part.eventual.rate for name, part in lane.by_task_type.items()} == {"a": 0.5, "b": 1}


def test_lanes_disagree_only_where_both_were_scored():
    (found,) = summarize(scripted({"a": "pppf", "b": "pfef"})).disagreements
    assert (found.case, found.accepted) == ("case1", {"a": (1, 1), "b": (0, 1)})


def test_the_judges_scores_flips_and_cost_stand_apart():
    results = scripted({"a": "pp", "b": "pp"})
    judged = [
        msgspec.structs.replace(
            result.judge,
            status="judged",
            scores=(Score(criterion="quality", score=score, minimum=1, maximum=5, quote=None, reason=""),),
            head_to_head=duel,
            charge=Charge(usd=1, known_usd=1, sources=("bill",)),
        )
        for result, score, duel in zip(
            results.cells,
            [5, 2, 5, 4],
            [None, HeadToHead(winner="tie", flipped=True), None, HeadToHead(winner="baseline", flipped=False)],
            strict=True,
        )
    ]
    cells = tuple(replace(result, judge=judge) for result, judge in zip(results.cells, judged, strict=True))
    summary = summarize(replace(results, cells=cells))
    judge = summary.lanes["b"].judge
    assert (judge.mean_scores, judge.mean_share, judge.losses, judge.flip_rate) == ({"quality": 3}, 0.5, 1, 0.5)
    assert (summary.judge.charge_usd, summary.lanes["b"].cost_per_accepted) == (4, approx(0.01))


def test_reviewers_are_compared_with_each_other_and_with_the_checks():
    script = Script("ppff", marks=[{"reviewer": "one"}, {"reviewer": "two", "accepted": True}])
    found = summarize(scripted({"a": script})).agreements
    assert [(each.raters, each.agreed, each.kappa) for each in found] == [
        (("checks", "people"), 4, 1),
        (("one", "two"), 2, 0),
    ]


def test_a_clean_comparison_has_no_warnings():
    assert warnings({"a": "ppf", "b": "prf"}) == {}


@pytest.mark.parametrize(
    ("script", "kind", "words"),
    [
        (Script("pp", request={"reported_model": "mini"}), "identity_mismatch", "asked for b-model but mini answered"),
        (Script("pp", request={"reported_model": None}), "identity_unverified", "which model answered for b"),
        (Script("pp", lane={"simulated": True}), "simulated", "of b are simulated"),
        (Script("pp", lane={"unranked": "no sanctioned route"}), "unranked", "no sanctioned route"),
        (Script("pe"), "errors", "1 of the 2 results of b"),
        (Script("ph"), "held_retries", "b is owed 1 retry"),
        (Script("fs"), "early_stop", "1 result to go"),
        (Script("pp", lane={"effort": "high"}, request={"sent_effort": None}), "receipt", "effort high"),
        (Script("pp", lane={"host": "one"}, request={"host": "Two"}), "receipt", "broken pin"),
        (Script("pp", reply={"confinement": "unavailable"}), "unconfined", "no sandbox"),
        (Script("pp", marks=[{}]), "uneven_review", "2 of 2 results of b but 0 of 2 of a"),
    ],
)
def test_a_fault_of_a_lane_is_a_warning_that_names_it(script, kind, words):
    warning = warnings({"a": "pp", "b": script})[kind]
    assert words in warning.message
    assert "b" in warning.lanes


def test_a_mix_of_hosts_is_flagged():
    one, other = (scripted({"a": Script("pp", request={"host": host})}) for host in ("One", "Two"))
    (warning,) = summarize(replace(one, cells=(one.cells[0], other.cells[1]))).warnings
    assert (warning.kind, "One (1) and Two (1)" in warning.message) == ("mixed_hosts", True)


def test_unproved_checks_and_lint_findings_are_warnings():
    preflight = Preflight(
        proofs=(Proof(case="case0", status="unproved", lines=()), Proof(case="case1", status="proved", lines=())),
        findings=(Finding(level="warning", where="judge", message="it is a contestant"),),
    )
    found = warnings({"a": "pp"}, preflight=preflight)
    assert "the checks of case0 tell" in found["unproved_checks"].message
    assert found["lint"].message == "judge: it is a contestant"


def test_a_narrow_win_among_several_candidates_is_flagged_and_a_wide_one_is_not():
    base, narrow, wide = "f" * 20, "p" * 4 + "f" * 16, "p" * 15 + "f" * 5
    assert "several_candidates" not in warnings({"base": base, "narrow": narrow})
    found = summarize(scripted({"base": base, "narrow": narrow, "wide": wide, "same": base})).warnings
    assert [warning.lanes for warning in found if warning.kind == "several_candidates"] == [("narrow",)]


def test_narrow_wins_share_one_warning():
    narrow = "p" * 4 + "f" * 16
    found = summarize(scripted({"base": "f" * 20, "one": narrow, "two": narrow, "same": "f" * 20})).warnings
    (warning,) = (warning for warning in found if warning.kind == "several_candidates")
    assert warning.lanes == ("one", "two") and 'one ("better") and two ("better")' in warning.message


def test_a_rerun_is_not_offered_as_the_cure_for_a_mismatch():
    assert "run again" in warnings({"only": "pe"})["errors"].next_step
    results = scripted({"only": "pe"})
    answered, failed = results.cells
    failure = msgspec.structs.replace(failed.run.failure, detail="identity_mismatch")
    swapped = replace(failed, run=msgspec.structs.replace(failed.run, failure=failure))
    found = summarize(replace(results, cells=(answered, swapped))).warnings
    assert ["change round" in warning.next_step for warning in found if warning.kind == "errors"] == [True]


def test_one_failure_three_times_points_at_the_assignment():
    assert warnings({"a": Script("fff", output="no file"), "b": "ppp"})["recurring_failure"].quote == "no file"
    assert warnings({"a": Script("ffp", output="no file"), "b": "ppp"}) == {}
    assert warnings({"a": Script("fff", output="no file"), "b": "ppp"}, repeats=3) == {}


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.text("prfhes", min_size=6, max_size=6), min_size=1, max_size=3), st.sampled_from([1, 2, 3, 6]))
def test_any_outcomes_give_a_summary_that_adds_up_and_survives_json(outcomes, repeats):
    summary = summarize(scripted({f"lane{n}": letters for n, letters in enumerate(outcomes)}, repeats=repeats))
    assert msgspec.json.decode(msgspec.json.encode(summary), type=Summary) == summary
    for lane in summary.lanes.values():
        assert lane.first_try_passes <= lane.passes <= lane.scored == lane.cells - lane.errors
    assert all(versus.reasons for versus in summary.versus_baseline.values())
