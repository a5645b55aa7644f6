from dataclasses import replace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from bakeoff.decision.summary import Summary
from bakeoff.store.results import Charge, Finding, HeadToHead, Preflight, Proof, Score
from support.scripted import Script, decided, scripted


def warnings(lanes, **config):
    return {warning.kind: warning for warning in decided(scripted(lanes, **config)).warnings}


def test_errors_stand_beside_the_rate_and_not_in_it():
    lane = decided(scripted({"only": "pppppprfee"})).lanes["only"]
    assert (lane.cells, lane.scored, lane.errors, lane.accepted, lane.retries.counted) == (10, 8, 2, 7, 2)
    assert (lane.retries.first_try_rate, lane.rate) == (6 / 8, 7 / 8)
    assert [(f.layer, f.detail, f.count) for f in lane.failures] == [
        ("provider", "server_error", 2),
        ("model", "wrong", 1),
    ]
    assert (lane.identity, lane.timing.latency_s.count, lane.timing.concurrency) == ("match", 8, (1,))


def test_a_case_weighs_the_same_however_many_of_its_repeats_were_scored():
    lane = decided(scripted({"only": "ppp" + "fee"}, repeats=3)).lanes["only"]
    assert lane.rate == 0.5
    assert [(rate.k, rate.cases, rate.pass_hat_k) for rate in lane.repeats] == [(1, 2, 0.5), (2, 1, 1), (3, 1, 1)]


def test_results_are_split_by_task_type():
    slices = decided(scripted({"only": "pfp"}, case=lambda n: {"task_type": "aab"[n]})).by_slice["task_type"]
    assert {name: part.lanes["only"].rate for name, part in slices.items()} == {"a": 0.5, "b": 1}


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
    summary = decided(replace(results, cells=cells))
    judge = summary.lanes["b"].judge
    assert (judge.mean_scores, judge.mean_share, judge.losses, judge.flip_rate) == ({"quality": 3}, 0.5, 1, 0.5)
    assert (summary.judge.charge_usd, summary.lanes["b"].cost_per_accepted) == (4, approx(0.01))


def test_reviewers_are_compared_with_each_other_and_with_the_checks():
    script = Script("ppff", marks=[{"reviewer": "one"}, {"reviewer": "two", "accepted": True}])
    found = decided(scripted({"a": script})).agreements
    assert [(each.raters, each.agreed, each.kappa) for each in found] == [
        (("checks", "people"), 4, 1),
        (("one", "two"), 2, 0),
    ]


def test_a_clean_comparison_has_no_warnings():
    assert warnings({"a": "ppf", "b": "prf"}) == {}


@pytest.mark.parametrize(
    ("script", "kind", "words"),
    [
        (Script("pp", lane={"effort": "high"}, request={"sent_effort": None}), "receipt", "effort high"),
        (Script("pp", lane={"host": "one"}, request={"host": "Two"}), "receipt", "broken pin"),
        (Script("pp", reply={"confinement": "off"}), "unconfined", "ran unconfined in 2 attempts"),
    ],
)
def test_a_fault_of_a_lane_is_a_warning_that_names_it(script, kind, words):
    warning = warnings({"a": "pp", "b": script})[kind]
    assert words in warning.message
    assert "b" in warning.lanes


def test_a_mix_of_hosts_is_flagged():
    one, other = (scripted({"a": Script("pp", request={"host": host})}) for host in ("One", "Two"))
    (warning,) = decided(replace(one, cells=(one.cells[0], other.cells[1]))).warnings
    assert (warning.kind, "One (1) and Two (1)" in warning.message) == ("mixed_hosts", True)


def test_unproved_checks_and_lint_findings_are_warnings():
    preflight = Preflight(
        proofs=(Proof(case="case0", status="unproved", lines=()), Proof(case="case1", status="proved", lines=())),
        findings=(Finding(level="warning", where="judge", message="it is a contestant"),),
    )
    found = warnings({"a": "pp"}, preflight=preflight)
    assert "the checks of case0 tell" in found["unproved_checks"].message
    assert found["lint"].message == "judge: it is a contestant"


def test_one_failure_three_times_points_at_the_assignment():
    twice, once = (Script(letters, output="no file") for letters in ("ffp", "fpp"))
    assert warnings({"a": twice, "b": once})["recurring_failure"].quote == "no file"
    assert warnings({"a": once, "b": once}) == {}
    assert warnings({"a": Script("fff", output="no file"), "b": "ppp"}) == {}


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.text("prfhes", min_size=6, max_size=6), min_size=1, max_size=3), st.sampled_from([1, 2, 3, 6]))
def test_any_outcomes_give_a_summary_that_adds_up_and_survives_json(outcomes, repeats):
    summary = decided(scripted({f"lane{n}": letters for n, letters in enumerate(outcomes)}, repeats=repeats))
    assert msgspec.json.decode(msgspec.json.encode(summary), type=Summary) == summary
    for lane in summary.lanes.values():
        assert lane.accepted <= lane.scored == lane.cells - lane.errors - lane.left
    assert all(gate.problem for one in summary.versus_baseline.values() if (gate := one.obstacle))
