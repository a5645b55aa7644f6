"""A reviewed random sample speaks for all cases."""

import io
import json
import os
from collections import Counter
from dataclasses import replace

import pytest
from bakeoff.reports.decision_page import decision_markdown
from bakeoff.reports.markdown_summary import summary_markdown
from bakeoff.reports.summarize import summarize
from bakeoff.scoring.inference import estimate
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.scoring.units import place_in_review
from pytest import approx
from rich.console import Console

from bakeoff.engine.collecting import collect
from bakeoff.reports.terminal import print_summary
from bakeoff.store.records import Mark
from bakeoff.store.results import Preflight
from support.scripted import Script, scripted
from support.simulation import PROXIES, simulate

READY = {"data_path": "EU", "rollback": "on complaints"}


def reviewed(results, places, verdict, seed=0):
    """With marks on the cases at these places of the review's order. `verdict` gets a result and its place."""
    order = sorted((case.name for case in results.comparison.cases), key=lambda name: place_in_review(name, seed))
    chosen = {order[place]: place for place in places}

    def marked(result):
        attempt, accepted = result.run.attempts[result.run.delivered].id, verdict(result, chosen[result.run.case])
        return replace(
            result, marks={attempt: (Mark(attempt=attempt, reviewer="one", at="", accepted=accepted, seed=seed),)}
        )

    return replace(results, cells=tuple(marked(one) if one.run.case in chosen else one for one in results.cells))


def all_pass(cases=300, **config):
    return scripted({"base": "p" * cases, "new": Script("p" * cases, usd=0.001, lane=READY)}, **config)


def rejects_new(count):
    return lambda result, place: result.run.lane == "base" or place >= count


def versus(results):
    return summarize(results).versus_baseline["new"]


def missing(found):
    return [gate.name for gate in found.missing_gates]


def test_the_estimate_follows_the_formula_on_a_case_worked_by_hand():
    """λ = (0.5 + 2) / (4 × 0.25 + 2) = 5/6. The residuals are 1/6, 1/6, 1, 0: SS(r) = 11/18, and SS(y) = 0.75."""
    proxy = dict(zip("abcdefgh", (1, 1, 0, 0, 1, 1, 0, 0), strict=True))
    found = estimate(proxy, dict(zip("abcd", (1, 1, 1, 0), strict=True)), dict.fromkeys(proxy, 1), lowest=0)
    assert found.value == approx(5 / 12 + 1 / 3)
    assert found.error_at(4) ** 2 == approx(2.75 / 3 / 8 + (1 / 4 - 1 / 8) * (11 / 18 + 2) / 3)


def test_ten_rejections_in_a_sample_of_twenty_outweigh_three_hundred_passes_and_every_output_says_so_first():
    results = reviewed(all_pass(), range(20), rejects_new(10))
    summary = summarize(results)
    found, lane = summary.versus_baseline["new"], summary.lanes["new"]
    assert (lane.eventual.rate, lane.calibrated.rate) == approx((290 / 300, 0.5))
    assert (found.deciding.basis, found.deciding.verdict, found.decision) == ("reviewers", "worse", "keep_out")
    assert (lane.calibrated.cost_per_accepted, found.deciding.cost.ratio) == approx((0.002, 0.2))
    print_summary(summary, Console(file=(terminal := io.StringIO()), width=200))
    for text in terminal.getvalue(), decision_markdown(results, summary), summary_markdown(results, summary):
        first = [line for line in text.splitlines() if line][1]
        assert "Your checks accept answers that reviewers reject: 10 in the sample" in first
        assert "Examples: case" in text and "no more reviews are needed" in " ".join(text.split())
    page = decision_markdown(results, summary)
    assert "reviewers would accept about 50% of the results of new" in page and "| First tries |" not in page


@pytest.mark.parametrize(
    ("places", "size"),
    [(range(19), None), (range(20), 20), ([*range(25), *range(26, 90)], 25), (range(1, 200), None)],
)
def test_the_sample_is_the_unbroken_start_of_the_order(places, size):
    found = versus(reviewed(all_pass(), places, rejects_new(0), seed=5)).calibrated
    assert (found and found.reviewed_cases) == size


def test_marks_on_picked_cases_correct_only_those_cells_and_ask_for_a_sample():
    summary = summarize(reviewed(all_pass(), range(5, 25), rejects_new(15)))
    found = summary.versus_baseline["new"]
    assert (found.calibrated, found.deciding.basis, found.deciding.difference) == (None, "checks", approx(-10 / 300))
    (warning,) = summary.warnings
    assert warning.kind == "no_sample" and "--sample 30 --unreviewed" in warning.next_step
    assert "--hide-checks" in warning.next_step


def test_with_every_case_reviewed_the_intervals_are_wilsons_and_tangos():
    summary = summarize(reviewed(all_pass(40), range(40), rejects_new(6)))
    found = summary.versus_baseline["new"]
    assert found.calibrated.interval == found.eventual.interval
    assert summary.lanes["new"].calibrated.interval == summary.lanes["new"].eventual.interval


def test_a_default_takes_about_thirty_agreeing_reviews_and_the_report_says_how_many_are_lacking():
    few = versus(reviewed(all_pass(), range(20), rejects_new(0)))
    assert (few.decision, few.deciding.basis, missing(few)) == ("specialist", "checks", ["calibrated"])
    assert "could be up to 14.2 points behind" in " ".join(few.rests_on)
    size = 20 + few.calibrated.more_reviews
    assert f"--sample {size} " in few.missing_gates[0].next_step
    assert versus(reviewed(all_pass(), range(size), rejects_new(0))).decision == "default"
    assert versus(reviewed(all_pass(), range(30), rejects_new(0))).decision == "default"


def test_checks_that_are_not_contradicted_earn_nothing_while_the_sample_is_beyond_the_margin():
    found = versus(reviewed(all_pass(), range(20), rejects_new(3)))
    assert (found.deciding.basis, found.deciding.verdict) == ("checks", "within_margin")
    assert (found.decision, missing(found)) == ("challenger", ["sample_within_margin"])


def test_a_sample_that_contradicts_both_lanes_alike_still_decides():
    found = versus(reviewed(all_pass(), range(30), lambda result, place: place % 2 == 0))
    assert (found.deciding.basis, found.deciding.candidate_rate) == ("reviewers", approx(0.5))


def test_checks_that_are_contradicted_decide_no_task_type_either():
    results = all_pass(case=lambda n: {"task_type": "ab"[n % 2]})
    parts = versus(reviewed(results, range(20), rejects_new(10))).by_task_type
    assert {part.decision for part in parts.values()} == {"challenger"}


@pytest.mark.parametrize("proxy", PROXIES)
def test_whatever_the_bias_the_interval_holds_and_a_lane_that_is_worse_by_the_margin_is_rarely_the_default(proxy):
    found = simulate(proxy, behind=0.1, sample=40, runs=250, cases=120)
    assert found["covered"] >= 0.93  # 95%, less what 250 runs can miss it by
    assert found["default"] <= 0.05


def test_the_simulation_can_give_a_default():
    assert simulate("Checks that agree with people", behind=0, sample=60, runs=20)["default"] > 0.5


SQUAD_MATCH = """
import json, re, string

def plain(text):
    text = text.lower().translate(str.maketrans("", "", string.punctuation))
    return re.sub(r"\\b(a|an|the)\\b", " ", text).split()

def match(output):
    return plain(output.answer) in map(plain, json.loads(output.row["accepted"]))
"""


def test_on_nq301_samples_of_sixty_find_what_people_found_on_all(project, reference_data):
    """With NQ301_SAMPLES=1000 and pytest's -s, it prints the figures of docs/decision.md."""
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
    assert [lane["passes"] for lane in summary["lanes"].values()] == [152, 38]
    assert summary["versus_baseline"][wordy]["decision"] == "keep_out"

    results, samples = collect(project.comparison(), Preflight()), int(os.environ.get("NQ301_SAMPLES", "100"))
    found, intervals = Counter(), []
    for seed in range(samples):
        marked = reviewed(results, range(60), lambda one, _: people[one.run.case, one.run.lane], seed)
        assessment = ScoredLanes(marked).assessments[wordy]
        low, high = assessment.pairing.calibrated.interval
        intervals.append([low, high])
        found.update({assessment.decision: 1, assessment.pairing.deciding.basis: 1})
        found.update(covered=low <= (213 - 219) / 298 <= high, width=high - low)
    print({name: total / samples for name, total in found.items()})
    assert found["covered"] >= 0.95 * samples and found["keep_out"] <= 0.05 * samples
    assert found["reviewers"] == samples

    drawn = sorted({case for case, _ in people}, key=lambda name: place_in_review(name, 0))[:60]
    labels = ({"id": case, "lane": lane, "accepted": people[case, lane]} for case in drawn for lane in (base, wordy))
    project.write("labels.jsonl", "\n".join(map(json.dumps, labels)))
    said = project.bakeoff("review", "--import", "labels.jsonl", "--random-sample", expect=0).said
    assert "ALERT Your checks reject answers that reviewers accept" in said
    assert project.summary()["versus_baseline"][wordy]["calibrated"]["interval"] == intervals[0]
