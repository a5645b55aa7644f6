"""A reviewed random sample speaks for all cases."""

import json
from collections import Counter
from dataclasses import replace

import pytest
from msgspec.structs import replace as amend
from pytest import approx

from bakeoff.decision.choice import Choice
from bakeoff.engine.collecting import collect
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.sample import place_in_review
from bakeoff.scoring.statistics import tango
from bakeoff.store.records import Mark
from bakeoff.store.results import Preflight, Score
from support.scripted import KEYED, Script, decided, missing, scripted
from support.simulation import PROXIES, one_review, switches

READY = {"data_path": "EU", "rollback": "on complaints"}
UNCHECKED = {"checks": (), "unchecked": True}


def reviewed(results, places, verdict, seed=0, lanes=None, **mark):
    """With marks on the cases at these places of the review's order.

    `verdict` gets a result and its place, and gives whether it is accepted, or more of the mark.
    """
    order = sorted((case.name for case in results.comparison.cases), key=lambda name: place_in_review(name, seed or 0))
    chosen = {order[place]: place for place in places}

    def marked(result):
        attempt, found = result.run.attempts[result.run.delivered].id, verdict(result, chosen[result.run.case])
        fields = found if isinstance(found, dict) else {"accepted": found}
        return replace(
            result, marks={attempt: (Mark(attempt=attempt, reviewer="one", at="", seed=seed, **fields | mark),)}
        )

    cells = (
        marked(one) if one.run.case in chosen and one.run.lane in (lanes or [one.run.lane]) else one
        for one in results.cells
    )
    return replace(results, cells=tuple(cells))


def all_pass(cases=300, case=lambda n: KEYED, **config):
    return scripted({"base": "p" * cases, "new": Script("p" * cases, usd=0.001, lane=READY)}, case=case, **config)


def rejects_new(count):
    return lambda result, place: result.run.lane == "base" or place >= count


def versus(results):
    return decided(results).versus_baseline["new"]


def alike(results, differing):
    """The lanes give the same answer on all but the first so many cases."""

    def same(result):
        attempts = tuple(amend(one, reply=amend(one.reply, answer="the same")) for one in result.run.attempts)
        return replace(result, run=amend(result.run, attempts=attempts))

    return replace(results, cells=tuple(one if n < 2 * differing else same(one) for n, one in enumerate(results.cells)))


def test_the_estimate_follows_the_formula_on_a_case_worked_by_hand():
    """The proxy is 0 throughout, so r = y. Of 20 marks 2 are -1: SS = 1.8, and S = (1.8 + 2) / 19 = 0.2."""
    found = versus(reviewed(all_pass(100), range(20), rejects_new(2))).deciding
    worth = 0.2 / (0.2 / 100 + (1 / 20 - 1 / 100) * 0.2)
    assert (worth, found.difference, found.interval) == (approx(20), approx(-0.1), approx(tango(0, 2, 20)))


def test_ten_rejections_in_a_sample_of_twenty_outweigh_three_hundred_passes():
    summary = decided(reviewed(all_pass(), range(20), rejects_new(10)))
    found, lane = summary.versus_baseline["new"], summary.lanes["new"]
    assert (lane.accepted, lane.rate, lane.calibrated.rate, lane.cost_per_accepted) == approx((290, 0.5, 0.5, 0.002))
    assert (found.deciding.basis, found.deciding.verdict, found.decision) == ("reviewers", "worse", "keep_out")
    assert summary.recommendation.reason.startswith("By a review of 20 cases, new is 50 points behind")


@pytest.mark.parametrize(("size", "rejected"), [(24, 2), (5, 1), (40, 1)])
def test_once_a_review_rejects_a_pass_peoples_interval_decides(size, rejected):
    found = decided(reviewed(all_pass(), range(size), rejects_new(rejected))).recommendation
    assert (found.answer, found.headline) == ("unknown", "Not known yet: new needs a review")
    assert size + found.more_reviews in (40, 80, 160)


def test_checks_that_let_one_candidates_bad_answers_through_speak_for_no_other():
    lanes = {"base": "p" * 300, "new": Script("p" * 300, usd=0.001), "other": Script("p" * 300, usd=0.002)}
    results = reviewed(scripted(lanes, case=lambda n: KEYED), range(20), rejects_new(10), lanes=["base", "new"])
    found = decided(results).recommendation
    assert (found.answer, found.nearest) == ("unknown", "other") and found.next_step.endswith("review --lane other")


def test_a_rejection_still_holds_after_new_cases_have_broken_the_sample():
    assert decided(reviewed(all_pass(), range(1, 80, 2), rejects_new(4))).recommendation.answer == "unknown"


@pytest.mark.parametrize(
    ("places", "size"),
    [(range(19), None), (range(20), 20), ([*range(25), *range(26, 90)], 25), (range(1, 200), None)],
)
def test_the_sample_is_the_unbroken_start_of_the_order(places, size):
    found = versus(reviewed(all_pass(), places, rejects_new(0), seed=5)).calibrated
    assert (found and found.reviewed_cases) == size


@pytest.mark.parametrize(("rejected", "answer"), [(1, "switch"), (10, "unknown")])
def test_labels_on_picked_cases_correct_only_those_cells_unless_they_show_a_leak(rejected, answer):
    summary = decided(reviewed(all_pass(), range(20), rejects_new(rejected), seed=None))
    found = summary.versus_baseline["new"]
    assert (found.calibrated, found.deciding.difference) == (None, approx(-rejected / 300))
    assert summary.recommendation.answer == answer


def test_with_every_case_reviewed_the_interval_is_tangos_and_rests_on_the_reviewers():
    summary = decided(reviewed(all_pass(6), range(6), rejects_new(1)))
    assert summary.versus_baseline["new"].deciding.interval == approx(tango(0, 1, 6))
    assert summary.recommendation.reason.startswith("By the reviewers")
    assert versus(reviewed(all_pass(6), range(6), rejects_new(0))).deciding.basis == "reviewers"


def test_the_review_that_a_switch_advises_makes_it_the_default():
    size = decided(all_pass(case=lambda n: KEYED)).recommendation.more_reviews
    few = versus(reviewed(all_pass(), range(size - 10), rejects_new(0)))
    assert (size, few.decision, few.deciding.basis, missing(few)) == (40, "specialist", "checks", ["reviewed"])
    assert versus(reviewed(all_pass(), range(size), rejects_new(0))).decision == "default"


@pytest.mark.parametrize(("differing", "size"), [(0, None), (5, None), (72, 20), (198, 30), (360, 40)])
@pytest.mark.parametrize("group", [1, 12])
def test_only_answers_that_differ_need_a_review(differing, size, group):
    def case(n):
        return UNCHECKED | {"group_column": "talk", "row": {"talk": str(n % (360 // group))}}

    results = alike(all_pass(360, case), differing)
    found = Choice(Scores(results)).assessments["new"]
    if size is None and (group == 1 or not differing):
        assert found.obstacle is None
        return
    names = [row.case.name for row in found.review.rows]
    assert found.obstacle and len(names) <= (size or differing)
    order = sorted((case.name for case in results.comparison.cases), key=lambda name: place_in_review(name, 0))
    assert decided(reviewed(results, map(order.index, names), rejects_new(0))).recommendation.answer == "switch"


def test_where_no_review_could_settle_it_more_cases_are_asked_for_first():
    found = decided(all_pass(12, lambda n: UNCHECKED)).recommendation
    assert (found.more_reviews, found.more_cases) == (None, 59) and "and a review" in found.next_step


def test_a_review_that_found_a_loss_allows_for_its_looks_and_one_that_found_none_stays_settled():
    results = all_pass(case=lambda n: UNCHECKED)
    clean, doubled = (Choice(Scores(reviewed(results, range(160), rejects_new(n)))).assessments["new"] for n in (0, 1))
    assert (clean.z, doubled.z) == approx((1.96, 2.394), abs=1e-3)  # three looks: at 40, 80 and 160


def test_a_sample_does_not_speak_for_a_critical_case_that_nobody_has_checked():
    last = max(range(300), key=lambda n: place_in_review(f"case{n}", 0))
    results = all_pass(case=lambda n: UNCHECKED | {"critical": n == last})
    found = decided(reviewed(results, range(40), lambda result, place: True)).recommendation
    assert (found.headline, found.more_reviews) == ("Not known yet: new may have failed a critical case", 1)
    assert decided(reviewed(results, [*range(40), 299], lambda result, place: True)).recommendation.answer == "switch"


def test_a_slices_few_errors_are_not_set_against_its_reviewed_rows_alone():
    lanes = {"base": "p" * 1000, "new": Script("e" * 6 + "p" * 994, usd=0.001)}
    results = scripted(lanes, case=lambda n: UNCHECKED | {"task_type": "a" if n < 150 else "b"})
    order = sorted(range(1000), key=lambda n: place_in_review(f"case{n}", 0))
    places = [place for place, n in enumerate(order) if n >= 6][:60]
    assert decided(reviewed(results, places, lambda result, place: True)).recommendation.answer == "switch"


def test_no_review_overrules_a_check_that_production_runs():
    results = scripted({"base": "p" * 40, "new": Script("w" * 40, usd=0.001, marks=[{"accepted": True}])})
    summary = decided(results)
    assert (summary.lanes["new"].accepted, summary.versus_baseline["new"].decision) == (0, "keep_out")


def test_a_samples_repair_minutes_speak_for_all_cases_and_the_time_of_the_review_for_none():
    lanes = {"base": Script("p" * 200, usd=0.2), "new": Script("p" * 200, usd=0.02)}

    def mark(result, place):
        return {"accepted": True, "repair_minutes": 1 if result.run.lane == "new" else None, "review_minutes": 3}

    summary = decided(reviewed(scripted(lanes, hourly_rate_usd=60), range(30), mark))
    assert [lane.cost_per_accepted for lane in summary.lanes.values()] == approx([0.2, 1.02])
    assert (summary.recommendation.answer, summary.comparison_cost.review_minutes) == ("keep", 180)


@pytest.mark.parametrize(
    ("size", "won", "lost", "answer"), [(40, 9, 9, "switch"), (40, 6, 11, "unknown"), (160, 16, 48, "keep")]
)
def test_peoples_preference_holds_the_switch_and_asks_for_more_while_it_looks_behind(size, won, lost, answer):
    def mark(result, place):
        is_better = place < won if result.run.lane == "new" else won <= place < won + lost
        return {"accepted": True, "preferred": is_better, "tied": place >= won + lost}

    summary = decided(reviewed(all_pass(case=lambda n: UNCHECKED), range(size), mark))
    liking, found = summary.versus_baseline["new"].preference, summary.recommendation
    assert (liking.wins, liking.losses, liking.basis, found.answer) == (won, lost, "reviewers", answer)
    assert found.more_reviews == (40 if answer == "unknown" else None)


@pytest.mark.parametrize(("size", "answer"), [(0, "keep"), (1, "keep"), (19, "keep"), (20, "switch")])
def test_the_judges_lower_scores_hold_until_people_have_compared_twenty_cases(size, answer):
    def judged(result):
        points = 5 if result.run.lane == "base" else 3
        scores = (Score(criterion="quality", score=points, minimum=1, maximum=5, quote="", reason=""),)
        return replace(result, judge=amend(result.judge, status="judged", acceptable=True, scores=scores))

    def mark(result, place):
        return {"accepted": True, "preferred": not place and result.run.lane == "base", "tied": place > 0}

    results = all_pass()
    results = reviewed(replace(results, cells=tuple(map(judged, results.cells))), range(size), mark)
    assert decided(results).recommendation.answer == answer


@pytest.mark.parametrize("proxy", PROXIES)
def test_whatever_the_bias_the_advice_leads_an_equal_lane_to_a_switch_and_no_clearly_worse_one(proxy):
    assert switches(proxy, behind=0, runs=10)[0] >= 0.8
    assert switches(proxy, behind=0.2, runs=10)[0] == 0


def test_a_review_of_conversations_seldom_lets_through_a_lane_that_is_worse_by_the_margin():
    covered, switched = one_review(groups=30, differing=0.2, bunched=0.25, runs=40)
    assert covered >= 0.85 and switched <= 0.1


SQUAD_MATCH = """
import json, re, string

def plain(text):
    text = text.lower().translate(str.maketrans("", "", string.punctuation))
    return re.sub(r"\\b(a|an|the)\\b", " ", text).split()

def match(output):
    return plain(output.answer) in map(plain, json.loads(output.row["accepted"]))
"""


def test_on_nq301_samples_of_sixty_find_what_people_found_on_all(project, reference_data):
    base, wordy = "fid-kd", "instructgpt-zero-shot"
    answers = [json.loads(line) for line in (reference_data / "nq301/answers.jsonl").read_bytes().splitlines()]
    people = {(f"nq/{row['id']}", row["model"]): row["human"] for row in answers}
    project.write("cases/nq/rows.jsonl", (reference_data / "nq301/cases.jsonl").read_bytes())
    project.write("answers.jsonl", (reference_data / "nq301/answers.jsonl").read_bytes())
    project.write("cases/nq/squad.py", SQUAD_MATCH)
    project.case("nq", "{{ question }}", [{"kind": "python", "call": "squad.py:match"}], table="rows.jsonl")
    project.configure(lanes={m: {"model": m, "harness": "recorded", "answers": "answers.jsonl"} for m in (base, wordy)})
    project.run()
    summary = project.summary()
    assert [lane["accepted"] for lane in summary["lanes"].values()] == [152, 38]
    assert summary["versus_baseline"][wordy]["decision"] == "keep_out"

    results, samples = collect(project.comparison(), Preflight()), 30
    found, intervals = Counter(), []
    for seed in range(samples):
        marked = reviewed(results, range(60), lambda one, _: people[one.run.case, one.run.lane], seed)
        assessment = Choice(Scores(marked)).assessments[wordy]
        low, high = assessment.table.interval(assessment.z)
        intervals.append([low, high])
        found.update({assessment.decision: 1, assessment.basis: 1})
        found.update(covered=low <= (213 - 219) / 298 <= high, width=high - low)
    assert found["covered"] >= 0.93 * samples and found["keep_out"] <= 0.05 * samples
    assert found["reviewers"] == samples

    drawn = sorted({case for case, _ in people}, key=lambda name: place_in_review(name, 0))[:60]
    labels = ({"id": case, "lane": lane, "accepted": people[case, lane]} for case in drawn for lane in (base, wordy))
    project.write("labels.jsonl", "\n".join(map(json.dumps, labels)))
    said = project.bakeoff("review", "--import", "labels.jsonl", "--random-sample", expect=0).said
    assert "By a review of" in said
    assert project.summary()["versus_baseline"][wordy]["calibrated"]["interval"] == intervals[0]
