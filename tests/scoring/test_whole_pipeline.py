"""From a config and a provider or public data to summary.json."""

import csv
import json
import re

import pytest
from pytest import approx

from bakeoff.store.marks import save_marks
from bakeoff.store.records import Mark, now
from bakeoff.store.store import Store
from support.provider import Answer, Raw


def read_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_rows(project, name, rows):
    project.write(name, "".join(f"{json.dumps(row)}\n" for row in rows))


def recorded(*models):
    return {model: {"model": model, "harness": "recorded", "answers": "answers.jsonl"} for model in models}


def mark(project, case, lane, **verdict):
    attempt = project.record("run", case, lane)["attempts"][-1]["id"]
    return Mark(attempt=attempt, at=now(), **{"reviewer": "one", "accepted": True} | verdict)


def test_gsm8k_gives_the_paired_difference_of_its_published_labels(project, reference_data):
    project.write("cases/gsm8k/rows.jsonl", (reference_data / "gsm8k/cases.jsonl").read_bytes())
    project.write("answers.jsonl", (reference_data / "gsm8k/answers.jsonl").read_bytes())
    check = {"kind": "number", "expected": "{{ expected }}", "extract": "A:(.*)"}
    project.case("gsm8k", "{{ question }}", [check], table="rows.jsonl")
    project.configure(lanes=recorded("175b_finetuning", "6b_verification"))
    project.run()
    summary = project.summary()
    found = summary["versus_baseline"]["6b_verification"]
    view = found["deciding"]
    assert (view["difference"], *view["interval"]) == approx((0.0432, 0.0151, 0.0715), abs=5e-5)
    assert (view["verdict"], view["wins"], view["losses"]) == ("better", 209, 152)
    assert (summary["comparison"], found["decision"]) == ("model-only", "challenger")
    assert "is better: at least 1.5 points ahead" in (project.results / "report.html").read_text()


def test_tau_airline_gives_its_published_pass_hat_k(project, reference_data):
    trials = read_rows(reference_data / "tau-airline/trials.jsonl")
    write_rows(project, "cases/tau/rows.jsonl", ({"id": trial["task_id"]} for trial in trials if trial["trial"] == 0))
    answers = ({"id": t["task_id"], "model": "gpt-4o", "repeat": t["trial"] + 1, "answer": t["reward"]} for t in trials)
    write_rows(project, "answers.jsonl", answers)
    project.case("tau", "Task {{ id }}", [{"kind": "number", "expected": "1"}], table="rows.jsonl")
    project.configure(lanes=recorded("gpt-4o"), repeats=4)
    project.run()
    summary = project.summary()
    rates = summary["lanes"]["gpt-4o"]["repeats"]
    assert [rate["pass_hat_k"] for rate in rates] == approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
    assert [rate["pass_at_k"] for rate in rates] == approx([0.420, 0.567, 0.660, 0.720], abs=5e-4)
    assert summary["comparison"] == "variance"


def test_llmbar_gives_its_kappas_with_its_labels_as_marks_and_its_verdicts_replayed(project, provider, reference_data):
    pairs = {pair["id"]: pair for pair in read_rows(reference_data / "llmbar/verdicts.jsonl")}

    def replay(call):
        first_is_better = pairs[re.search(r"natural-\d+", call.prompt)[0]][call.model] == 1
        score = {"quote": "ok", "reason": "As recorded.", "score": 1}
        return json.dumps({"scores": {"overall": score}, "acceptable": first_is_better})

    provider.respond = replay
    write_rows(project, "cases/llmbar/rows.jsonl", ({"id": name} for name in pairs))
    write_rows(project, "answers.jsonl", ({"id": name, "model": "first", "answer": "ok"} for name in pairs))
    project.case("llmbar", "Pair {{ id }}", table="rows.jsonl")
    project.write("cases/llmbar/rubric.md", "Is the first output the better one?")
    project.configure(lanes=recorded("first"))
    project.run()
    marks = [mark(project, f"llmbar/{name}", "first", accepted=pair["gold"] == 1) for name, pair in pairs.items()]
    save_marks(Store(project.evidence), marks)
    for order, kappa in ("verdict_order1", 0.8977), ("verdict_order2", 0.9179):
        project.configure(judge=project.lane(order))
        project.run()
        (found,) = (found for found in project.summary()["agreements"] if found["between"] == "judge_and_human")
        assert (found["answers"], found["kappa"]) == approx((100, kappa), abs=5e-5)


@pytest.fixture
def two_lanes(project):
    prices = {"dear": {"input": 100, "output": 100}, "cheap": {"input": 1, "output": 1}}
    project.configure(lanes={name: project.lane(name, price=price, resends=0) for name, price in prices.items()})
    return project


def test_repair_minutes_turn_a_cheaper_lane_into_a_dearer_one_with_no_new_call(two_lanes, provider):
    project = two_lanes
    project.configure(margin=0.2, hourly_rate_usd=60)
    provider.respond = lambda call: "ok" if call.model == "dear" else "OK"
    project.cases(16, checks=[{"kind": "equals", "expected": "ok", "ignore_case": True}])
    project.run()
    assert project.summary()["versus_baseline"]["cheap"]["decision"] == "specialist"
    provider.new_calls()
    repairs = {"dear": 0, "cheap": 2}
    marks = [mark(project, f"c{n:02}", lane, repair_minutes=repairs[lane]) for n in range(1, 17) for lane in repairs]
    save_marks(Store(project.evidence), marks)
    project.run()
    summary = project.summary()
    assert [lane["cost_per_accepted"] for lane in summary["lanes"].values()] == approx([0.003, 2.00003])
    assert summary["versus_baseline"]["cheap"]["decision"] == "challenger"
    with (project.results / "score-sheet.csv").open(newline="") as sheet:
        assert [float(row["human_repair_minutes"]) for row in csv.DictReader(sheet)] == [0, 32]
    assert provider.new_calls() == 0


def test_an_outage_stands_beside_the_rate_and_leaves_the_cost_known(two_lanes, provider):
    two_lanes.cases(10)
    provider.respond = lambda call: Raw(503) if call.model == "cheap" and call.prompt[-1] in "258" else "ok"
    two_lanes.run()
    lane = two_lanes.summary()["lanes"]["cheap"]
    assert (lane["accepted"], lane["scored"], lane["errors"], lane["provider_charge"]) == (7, 7, 3, approx(0.00021))
    assert "cheap: 3 provider errors" in (two_lanes.results / "DECISION.md").read_text()


def test_answers_that_were_cut_off_are_shown_apart_from_wrong_ones(two_lanes, provider):
    two_lanes.cases(3)
    provider.respond = lambda call: "no" if call.prompt.endswith("1") else Answer("", finish="length")
    two_lanes.run()
    failures = two_lanes.summary()["lanes"]["cheap"]["failures"]
    assert [(one["detail"], one["count"]) for one in failures] == [("cut_off", 2), ("wrong", 1)]


def test_one_model_behind_two_names_is_no_comparison_at_all(two_lanes, provider):
    two_lanes.cases(2)
    provider.respond = lambda call: Answer("ok", model="dear")
    two_lanes.run()
    assert two_lanes.summary()["versus_baseline"]["cheap"]["decision"] == "no_decision"
    assert "the same model served" in (two_lanes.results / "DECISION.md").read_text().split("##")[0]


def test_an_unreadable_answer_gets_every_field_wrong(two_lanes, provider):
    two_lanes.case("invoice", checks=[{"kind": "json", "expected": '{"total": 5, "currency": "EUR"}'}])
    provider.respond = lambda call: '{"total": 5, "currency": "USD"}' if call.model == "dear" else "Sorry."
    two_lanes.run()
    found = {
        name: {field: (count["right"], count["checked"]) for field, count in lane["fields"].items()}
        for name, lane in two_lanes.summary()["lanes"].items()
    }
    assert found == {"dear": {"total": (1, 1), "currency": (0, 1)}, "cheap": {"total": (0, 1), "currency": (0, 1)}}
